"""Accuracy on real data sets, with one setting for all. docs/evidence/accuracy.md has the method."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
import pandas as pd
import rivals
import statsmodels.api as sm
from harness import read, run
from scipy.special import logit
from splits import BINARY, NUMERIC, SET_ASIDE, splits
from threadpoolctl import threadpool_limits

import sparseiso as si
from sparseiso.design.design import build_design
from sparseiso.estimation.screening import by_strength
from sparseiso.linear.regression import regression_of
from sparseiso.linear.residuals import Residuals
from sparseiso.smooth.candidates import associations_in, candidates

OURS = {"exact": {"screen": 20, "solver": "search"}, "smooth": {"smooth": True}, "all": {"average": "all"}}
OURS |= {f"{key}, free": OURS[key] | {"direction": "free"} for key in ("smooth", "all")}


def in_parallel(function, folder, names):
    with ProcessPoolExecutor(initializer=_one_quiet_thread) as pool:
        return dict(zip(names, pool.map(partial(function, folder), names)))


def _one_quiet_thread():
    threadpool_limits(1)
    warnings.simplefilter("ignore")


def candidates_of(formula, data, **about_data):
    """The smooth fit's candidates for three predictors, which the rivals share."""
    design = build_design(formula, data, None, **about_data)
    residuals = Residuals.of(regression_of(design.sample))
    allowed = by_strength(associations_in(design.sample), design.name_order)
    return [design.names[k] for k in candidates(design.sample.X, residuals, allowed, allowed[:0], 3)]


def held_out(folder, name):
    """Every method's predictions in every split, beside the response and the training mean."""
    data = read(folder, name)
    y = data.pop(data.columns[0]).to_numpy(float)
    parts = []
    for number, (train, test) in enumerate(splits(len(y), y if name in BINARY else None)):
        known = data.iloc[train].assign(response=y[train])
        new = data.iloc[test]
        fits = {key: si.sparse_isoreg("response ~ .", known, 3, n_best=1, n_jobs=1, **own) for key, own in OURS.items()}
        found = {key: fit.predict(new).to_numpy() for key, fit in fits.items()}
        found |= rivals.predictions(
            known[data.columns], y[train], new, candidates_of("response ~ .", known), name in BINARY
        )
        parts.append(pd.DataFrame(found).assign(split=number, y=y[test], constant=y[train].mean()))
    return pd.concat(parts)


@cache
def everything(folder):
    return in_parallel(held_out, folder, BINARY + NUMERIC)


def skill_of(held):
    errors = (held.drop(columns=["split", "y"]).sub(held["y"], axis=0) ** 2).groupby(held["split"]).mean()
    return (100 * (1 - errors.div(errors.pop("constant"), axis=0))).mean()


def with_means(frame, means):
    """Rows from a frame with a column a data set."""
    for label, names in [*((name, [name]) for name in frame.columns), *means.items()]:
        yield {"data": label + (" *" if label in SET_ASIDE else "")} | frame[names].mean(axis=1).map(
            "{:.1f}".format
        ).to_dict()


def skill(folder):
    frame = pd.DataFrame({name: skill_of(held) for name, held in everything(folder).items()})
    frame = frame.loc[
        ["exact", "smooth", "smooth, free", "best 3", "all", "all, free", "boosting", "free boosting", "ridge", "lasso"]
    ]
    means = {
        "**15 binary**": BINARY,
        "**13 numeric**": NUMERIC,
        "**19 worked on**": [name for name in frame if name not in SET_ASIDE],
        "**9 set aside**": SET_ASIDE,
        "**all 28**": list(frame),
    }
    return with_means(frame, means)


def calibration(folder):
    """The slope of a logistic regression on the held-out log odds, pooled over each binary set's splits."""
    for method in ("smooth", "all"):
        held = [everything(folder)[name] for name in BINARY]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # one set may be separated perfectly
            fits = [sm.GLM(h["y"], sm.add_constant(logit(h[method])), sm.families.Binomial()).fit() for h in held]
        slopes = [fit.params.iloc[1] for fit in fits]
        nearest = min(np.minimum(h[method], 1 - h[method]).min() for h in held)
        yield {
            "fit": method,
            "median slope": np.median(slopes),
            "least": min(slopes),
            "on": BINARY[np.argmin(slopes)],
            "nearest to 0 or 1": nearest,
        }


if __name__ == "__main__":
    run(__doc__, {"skill": skill, "calibration": calibration}, needs_data=True)
