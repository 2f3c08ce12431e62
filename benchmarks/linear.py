"""The p >> N methods: speed, survival on dlbcl_surv, and whether pre-conditioning helps sparse_isoreg."""

import numpy as np
import pandas as pd
from harness import read, run, timed
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, ShuffleSplit, StratifiedShuffleSplit
from statsmodels.duration.hazard_regression import PHReg

import sparseiso as si
from sparseiso.families.times import Times
from sparseiso.linear.wide.components import cox_scores

SURVIVAL = "Surv(time, event) ~ ."


def phreg_scores(X, time, event):
    models = (PHReg(time + 1, x[:, None], status=event) for x in X.T)
    return np.array([model.score(np.zeros(1))[0] / np.sqrt(-model.hessian(np.zeros(1))[0, 0]) for model in models])


def refit_ridge(X, y, alphas):
    folds = list(KFold(10, shuffle=True, random_state=0).split(X))
    return min(
        alphas, key=lambda a: sum(((Ridge(a).fit(X[i], y[i]).predict(X[j]) - y[j]) ** 2).sum() for i, j in folds)
    )


def speed(folder):
    data = read(folder, "dlbcl_surv")
    X, time, event = data.iloc[:, 2:].to_numpy(), data["time"].to_numpy(), data["event"].to_numpy(bool)
    rows, w = Times(time, event, np.zeros(len(time), int)), np.ones(len(time))
    ours, scores = timed(lambda: cox_scores(X - X.mean(axis=0), rows.likelihood(w, breslow=True)), repeats=3)
    theirs, expected = timed(phreg_scores, X, time, event)
    assert np.allclose(scores, expected)
    yield {
        "job": "7,399 Cox scores, against a PHReg loop",
        "ours, s": ours,
        "theirs, s": theirs,
        "ratio": theirs / ours,
    }
    rng, alphas = np.random.default_rng(0), np.geomspace(1, 1e6, 100)
    X = rng.normal(size=(100, 20_000)) + 0.2 * rng.normal(size=(100, 1))
    y = X.mean(axis=1) * 5 + rng.normal(size=100)
    wide = pd.DataFrame(X).add_prefix("g").assign(y=y)
    ours, fit = timed(si.highdim.ridge, "y ~ .", wide, alphas, standardize=False, repeats=3)
    theirs, alpha = timed(refit_ridge, X, y, alphas)
    assert alpha == fit.settings["alpha"]
    yield {"job": "ridge, against refitting `Ridge`", "ours, s": ours, "theirs, s": theirs, "ratio": theirs / ours}
    seconds, fit = timed(si.highdim.supervised_pc, SURVIVAL, data, progress=False)
    yield {"job": "`supervised_pc`, tuned by cross-validation", "ours, s": seconds, "theirs, s": "", "ratio": ""}
    yield {
        "job": "its `cross_validate()`, tuning anew in each fold",
        "ours, s": timed(fit.cross_validate)[0],
        "theirs, s": "",
        "ratio": "",
    }


def survival(folder):
    data = read(folder, "dlbcl_surv")
    methods = {
        "`supervised_pc`": lambda rows: si.highdim.supervised_pc(SURVIVAL, rows, progress=False),
        "`supervised_pc(n_features=27, n_components=1)`": lambda rows: si.highdim.supervised_pc(SURVIVAL, rows, 27, 1),
        "`sparse_isoreg(s=3, screen=20, precondition=True)`": lambda rows: si.sparse_isoreg(
            SURVIVAL, rows, 3, screen=20, precondition=True
        ),
    }
    splits = list(ShuffleSplit(15, test_size=80, random_state=0).split(data))
    for name, method in methods.items():
        found = pd.Series([method(data.iloc[a]).evaluate(data.iloc[b]).measures["concordance"] for a, b in splits])
        yield {"method": name, "mean test concordance": found.mean(), "standard deviation": found.std()}


def latent_recovery(folder):
    """100 rows and 1,000 columns, of which the first 20 load on the latent variable and the first 3 most."""
    loadings = np.r_[[2.0] * 3, [1.0] * 17, np.zeros(980)]
    for noise in (1, 2, 3):
        found = {False: [], True: []}
        for seed in range(100):
            rng = np.random.default_rng(seed)
            latent = rng.normal(size=100)
            data = pd.DataFrame(np.outer(latent, loadings) + rng.normal(size=(100, 1000))).add_prefix("g")
            data["y"] = latent + noise * rng.normal(size=100)
            for flag, picks in found.items():
                fit = si.sparse_isoreg("y ~ .", data, 3, screen=50, precondition=flag, solver="search", n_best=1)
                picks += [int(name[1:]) for name in fit.selected]
        yield {"noise sd": noise} | {
            f"{label}, {'pre-conditioned' if flag else 'plain'}": f"{np.mean(np.array(picks) < last):.0%}"
            for label, last in [("loaded", 20), ("strongest 3", 3)]
            for flag, picks in found.items()
        }


def bridge_accuracy(folder):
    for name in ["wdbc", "alzheimer_csf", "golub", "all_bcrabl", "breast_er", "hitters", "diabetes"]:
        data = read(folder, name)
        binary = data.iloc[:, 0].nunique() == 2
        splitter = (StratifiedShuffleSplit if binary else ShuffleSplit)(20, test_size=0.25, random_state=0)
        methods = ["ipir", "ipir-preconditioned"]
        table = si.compare(
            f"{data.columns[0]} ~ .", data, methods=methods, screen=20, cv=splitter, progress=False
        ).table
        yield {"data": name} | (100 * (1 - table["error"] if binary else table["rsquared"])).to_dict()


if __name__ == "__main__":
    run(__doc__, {section.__name__: section for section in (speed, survival, latent_recovery, bridge_accuracy)}, True)
