"""Sections of inference.py: covariates after a selection, few candidates, stand-ins, and bands.

docs/evidence/simulations.md has the designs.
"""

from functools import partial

import awkward
import numpy as np
import pandas as pd
from accuracy import in_parallel
from harness import read

import sparseiso as si

SPLITS = 4  # for speed
SLOPE = {"gaussian": 0.5, "binomial": 0.9, "ordinal": 0.9, "poisson": 0.3, "cox": 0.5}  # per standard deviation
SHAPES = {
    "line": lambda z: z,
    "log": lambda z: z,  # of the predictor exp(z)
    "hinge": lambda z: 1.7 * np.maximum(z, 0) - 0.7,
    "tanh": lambda z: 1.2 * np.tanh(3 * z),
    "weak bend": lambda z: 0.4 * z + 0.1 * z**2,
}


def columns(rng, n, d, correlation=0.5):
    """Normal, with this correlation between neighbours."""
    X = rng.normal(size=(n, d))
    for k in range(1, d):
        X[:, k] = correlation * X[:, k - 1] + np.sqrt(1 - correlation**2) * X[:, k]
    return pd.DataFrame(X).add_prefix("g")


def fitted(family, data, link, rng, s, right=".", **more):
    left, response = awkward.draw(family, np.asarray(link), rng.random(len(data)), rng)
    data = data.assign(**response)
    quick = {"family": family, "smooth": True, "n_best": 1, "n_jobs": 1, "progress": False}
    return si.sparse_isoreg(f"{left} ~ {right}", data, s, random_state=int(rng.integers(2**31)), **quick, **more), left


def _cell(study, cell):
    count, *design = cell
    rows = [study(np.random.default_rng([seed, *repr(design).encode()]), *design) for seed in range(count)]
    return pd.DataFrame(rows, dtype=float).mean()


def _table(study, headings, cells):
    for (_, *design), means in in_parallel(_cell, study, cells).items():
        yield dict(zip(headings, design)) | {
            key: f"{mean:.2f}" if "width" in key else f"{100 * mean:.1f}" for key, mean in means.items()
        }


def covariate_study(rng, family, d):
    """A randomised treatment, and an age that correlates at 0.3 with a true predictor."""
    data = columns(rng, 300, d)
    data = data.assign(treated=rng.integers(0, 2, 300), age=0.3 * data["g2"] + 0.95 * rng.normal(size=300))
    link = SLOPE[family] * (data["g2"] - data["g5"] + data["treated"] + data["age"] / 2)
    fit, left = fitted(family, data, link, rng, 3, adjust="treated + age")
    found = fit.effects(n_splits=SPLITS).table.loc[["treated", "age"]]
    true_model = fit.update(formula=f"{left} ~ treated", adjust="age + g2 + g5", s=1)
    best = true_model.effects().table.loc[found.index]
    truth = SLOPE[family] * (found["high"] - found["low"]) / [1, 2]
    covered = (found["ci_lower"] <= truth) & (truth <= found["ci_upper"])
    width = (found["ci_upper"] - found["ci_lower"]) / (best["ci_upper"] - best["ci_lower"])
    return covered.add_suffix(" covered").to_dict() | width.add_suffix(" width").to_dict()


def covariates(folder):
    cells = [(200, family, d) for family in ("gaussian", "binomial", "cox") for d in (8, 100)]
    cells.append((200, "gaussian", 1000))
    return _table(covariate_study, ["family", "candidates"], cells)


def few_study(rng, family, slope):
    data = columns(rng, 300, 8)
    effects = fitted(family, data, slope * (data["g2"] + data["g5"]), rng, 3)[0].effects(n_splits=1)
    real = effects.table.index.isin(["g2", "g5"] if slope else [])
    claimed = effects.table["pvalue"] < 0.05
    return {
        "power": claimed[real].sum() / 2,
        "false claim": claimed[~real].any(),
        "by the whole curve": (effects.tests["pvalue"][~real] < 0.05).any(),
    }


def few_candidates(folder):
    cells = [(1000, "gaussian", 0.25), *((300, family, 0.0) for family in SLOPE)]
    return _table(few_study, ["family", "slope"], cells)


def stand_in_study(rng, family, d, has_signal):
    data = columns(rng, 300, d, 0.9)
    true = {"g1", f"g{d // 2 + 10}" if d > 20 else "g1"} if has_signal else set()
    effects = fitted(family, data, SLOPE[family] * data[list(true)].sum(axis=1), rng, 3)[0].effects(n_splits=SPLITS)
    claimed = [set(members) for members in effects.clusters["members"][effects.clusters["pvalue"] < 0.05]]
    alone = set(effects.table.index[effects.table["pvalue"] < 0.05])
    return {
        "false cluster": any(not members & true for members in claimed),
        "found in a cluster": len(true & set().union(*claimed)) / max(len(true), 1),
        "found alone": len(true & alone) / max(len(true), 1),
        "wrong predictor alone": bool(alone - true),
    }


def stand_ins(folder):
    cells = [(200, family, d, True) for family in ("gaussian", "binomial") for d in (12, 100)]
    cells += [(200, "gaussian", d, False) for d in (12, 100)]
    return _table(stand_in_study, ["family", "candidates", "signal"], cells)


def cluster_seeds(folder):
    """One study of each size, whose true predictor is g1, under 20 seeds and the default 50 splits."""
    for d in (12, 100):
        rng = np.random.default_rng(d)
        data = columns(rng, 200, d, 0.9)
        data["y"] = 0.35 * data["g1"] + rng.normal(size=200)
        fit = partial(si.sparse_isoreg, "y ~ .", data, 1, smooth=True, n_best=1, n_jobs=1, progress=False)
        found = [fit(random_state=seed).effects().clusters["pvalue"].iloc[0] for seed in range(20)]
        yield {"candidates": d} | dict(zip(["least p", "median", "greatest"], np.quantile(found, [0, 0.5, 1])))


def all_bcrabl(folder):
    for seed in range(3):
        fit = si.sparse_isoreg("BCRABL ~ .", read(folder, "all_bcrabl"), 3, smooth=True, random_state=seed)
        clusters = fit.effects().clusters
        yield {"seed": seed} | clusters.loc[clusters["selected_share"].idxmax()].to_dict()


def band_study(rng, family, d):
    """For each shape, the mean pointwise coverage of three predictors' bands, where those are bounded."""
    row = {}
    for name, shape in SHAPES.items():
        z = columns(rng, 400, d, 0.0)
        parts = SLOPE[family] * shape(z.iloc[:, :3])
        fit = fitted(family, np.exp(z) if name == "log" else z, parts.sum(axis=1), rng, 3)[0]
        curves = fit.effects(n_splits=2).curves
        curves = curves[curves["term"].isin(list(parts)) & np.isfinite(curves["ci_upper"])]
        at = np.log(curves["value"]) if name == "log" else curves["value"]
        truth = SLOPE[family] * shape(at) - parts.mean()[curves["term"]].to_numpy()
        row[name] = ((curves["ci_lower"] <= truth) & (truth <= curves["ci_upper"])).mean()
    return row


def bands(folder):
    cells = [(50 if d == 3 else 15, family, d) for d in (3, 8, 60) for family in SLOPE]
    return _table(band_study, ["family", "candidates"], cells)


SECTIONS = (covariates, few_candidates, stand_ins, cluster_seeds, all_bcrabl, bands)
