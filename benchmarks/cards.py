"""Score cards beside their fits and beside FasterRisk, which needs the package fasterrisk.

Under numpy 2.3 or later, its one call of `tostring` must be changed to `tobytes`.

docs/evidence/accuracy.md has the method.
"""

from itertools import islice

import numpy as np
import pandas as pd
from accuracy import in_parallel, skill_of
from harness import read, run, timed
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from splits import BINARY, NUMERIC, splits

import sparseiso as si

SPLITS = 3
SCREENED = 20  # columns, whose deciles FasterRisk is given


def fasterrisk(known, y, new):
    from fasterrisk import fasterrisk as package

    columns = known.rank().corrwith(pd.Series(y, known.index)).abs().nlargest(SCREENED).index
    cuts = [(name, cut) for name in columns for cut in known[name].quantile(np.arange(1, 10) / 10).unique()]
    cuts = [(name, cut) for name, cut in cuts if cut < known[name].max()]
    X, new_X = (np.column_stack([rows[name] <= cut for name, cut in cuts]) * 1.0 for rows in (known, new))
    search = package.RiskScoreOptimizer(X, 2 * y - 1, k=6, parent_size=3, select_top_m=10, maxAttempts=10)
    search.optimize()
    multiplier, intercept, points = search.get_models(model_index=0)
    return expit((intercept + new_X @ points) / multiplier)


def held_out(folder, name):
    data = read(folder, name)
    y = data.pop(data.columns[0]).to_numpy(float)
    parts, seconds = [], []
    for number, (train, test) in enumerate(islice(splits(len(y), y if name in BINARY else None), SPLITS)):
        known, new = data.iloc[train], data.iloc[test]
        fit = si.sparse_isoreg("response ~ .", known.assign(response=y[train]), 3, smooth=True, n_best=1, n_jobs=1)
        found = {"the fit": fit.predict(new)} | {f"{k} lines": fit.scorecard(k).predict(new) for k in (3, 6, 9)}
        if name in BINARY:
            found["FasterRisk, 6 lines"] = fasterrisk(known, y[train], new)
        seconds.append(timed(fit.scorecard, 6)[0])
        parts.append(pd.DataFrame(found).assign(split=number, y=y[test], constant=y[train].mean()))
    return skill_of(pd.concat(parts, ignore_index=True)), max(seconds)


def skill(folder):
    for title, names in {"15 binary sets": BINARY, "13 numeric sets": NUMERIC}.items():
        skills, seconds = zip(*in_parallel(held_out, folder, names).values())
        means = pd.DataFrame(skills).mean().map("{:.1f}".format).to_dict()
        yield {"data": title, "slowest card, s": max(seconds)} | means


def long_tables(folder):
    """Half of each table trains a fit of six predictors, and the other half tests it."""
    diamonds = read(folder, "diamonds")
    dear = diamonds.pop("price") > 3500 * diamonds["carat"] ** 1.5 + 700
    for name, data in {"diamonds": diamonds.assign(dear=dear).iloc[:, ::-1], "cells": read(folder, "cells")}.items():
        response = data.columns[0]
        fit = si.sparse_isoreg(f"{response} ~ .", data[::2], 6, smooth=True)
        seconds, card = timed(fit.scorecard, 40, 100)
        areas = [roc_auc_score(data[response][1::2], model.predict(data[1::2])) for model in (fit, card)]
        yield {"data": name, "the fit's AUC": f"{areas[0]:.4f}", "the card's": f"{areas[1]:.4f}", "s": seconds}


if __name__ == "__main__":
    run(__doc__, {"skill": skill, "long_tables": long_tables}, needs_data=True)
