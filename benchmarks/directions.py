"""Estimated directions in the exact fit, beside the signs of the marginal correlations."""

import numpy as np
import pandas as pd
from harness import read, run, timed
from splits import BINARY, NUMERIC, splits

import sparseiso as si

DIRECTION = {False: "increasing", True: "decreasing"}


def marginal_signs(data):
    ranks = data.rank()
    return ranks.drop(columns="response").corrwith(ranks["response"]).round(10).lt(0).map(DIRECTION).to_dict()


def both_skills(known, new, **settings):
    for direction in (marginal_signs(known), "auto"):
        fit = si.sparse_isoreg("response ~ .", known, 3, direction=direction, n_best=1, solver="search", **settings)
        errors = new["response"] - fit.predict(new), new["response"] - known["response"].mean()
        yield 100 * (1 - (errors[0] ** 2).mean() / (errors[1] ** 2).mean())


def table(folder, name):
    data = read(folder, name)
    y = data.pop(data.columns[0]).to_numpy(float)
    return data.copy().assign(response=y)


def skill(folder):
    """On the splits of accuracy.py. Sets on which no split differs are counted in the mean, and not listed."""
    means = {}
    for name in BINARY + NUMERIC:
        data = table(folder, name)
        parts = splits(len(data), data["response"] if name in BINARY else None)
        found = [list(both_skills(data.iloc[train], data.iloc[test], screen=20, n_jobs=1)) for train, test in parts]
        means[name] = marginal, auto = np.mean(found, axis=0).tolist()
        if marginal != auto:
            yield {"data": name, "marginal signs": marginal, "auto": auto}
    yield {"data": "**all 28**"} | dict(zip(["marginal signs", "auto"], np.mean(list(means.values()), axis=0).tolist()))


def diamonds(folder):
    data = table(folder, "diamonds")
    for name, columns in {"five": ["carat", "color", "clarity", "cut", "depth", "response"], "all nine": data}.items():
        for n in (200, 600, 2000):
            drawn = [data[list(columns)].sample(n + 3000, random_state=seed) for seed in range(8)]
            found = pd.DataFrame([both_skills(rows[:n], rows[n:], n_jobs=1) for rows in drawn])
            yield {
                "candidates": name,
                "rows": n,
                "marginal signs": found[0].mean(),
                "auto": found[1].mean(),
                "auto, worst of 8": found[1].min(),
            }


def cost(folder):
    """Where no sign is in doubt, the whole call beside the same call without the look for doubts."""
    from unittest.mock import patch

    from sparseiso.exact import estimator

    for name, s in [("alzheimer_csf", 3), ("all_bcrabl", 2), ("breast_er", 2), ("saheart", 3), ("hmda", 3)]:
        data = table(folder, name)
        seconds = []
        for _ in range(5):
            with patch.object(estimator, "AUTO", None):  # no sign counts as estimated
                without = timed(si.sparse_isoreg, "response ~ .", data, s, n_jobs=1)[0]
            seconds.append((without, timed(si.sparse_isoreg, "response ~ .", data, s, n_jobs=1)[0]))
        without, auto = np.min(seconds, axis=0).tolist()
        yield {"data": name, "s": s, "without": without, "auto": auto, "ratio": auto / without}


if __name__ == "__main__":
    run(__doc__, {"skill": skill, "diamonds": diamonds, "cost": cost}, needs_data=True)
