"""Awkward designs for `effects`, in every family. docs/evidence/simulations.md describes them.

Each has the candidates x, which has an effect; and a, which has none. Rows of a group are tied together by a
Gaussian copula, which leaves each row's own law, and so the true effects, as they are.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, logit, ndtr

FAMILIES = ("gaussian", "binomial", "ordinal", "poisson", "cox")
N = 300
CORRELATION = 0.3  # within a group
RARE = (1, 2, 3, 5, 10)


class Study(NamedTuple):
    formula: str  # up to the predictors
    data: pd.DataFrame
    arguments: dict
    shapes: dict  # the true function of each variable that has an effect


def line(x):
    return 0.6 * x


def draw(family, link, uniform, rng, rare=False):
    """The response's name in a formula, and its columns."""
    if family == "cox":
        lived = -np.log(uniform) * np.exp(-link)
        followed = rng.exponential(0.06 if rare else 3, len(link))
        return "Surv(time, event)", {"time": np.minimum(lived, followed), "event": lived < followed}
    link = link - 2.8 * rare
    y = {
        "gaussian": lambda: link + (-np.log1p(-uniform) if rare else stats.norm.ppf(uniform)),
        "binomial": lambda: uniform > expit(-link),
        "ordinal": lambda: np.digitize(link + logit(uniform), [0, 1] if rare else [-1, 0.3, 1.5]),
        "poisson": lambda: stats.poisson.ppf(uniform, np.exp(link)),
    }
    return "y", {"y": y[family]()}


def study(design, family, seed):
    rng = np.random.default_rng([seed, DESIGNS.index(design), FAMILIES.index(family)])
    data = pd.DataFrame(rng.normal(size=(N, 2)), columns=["x", "a"])
    arguments = {"family": family}
    shapes = {"x": line}
    noise = rng.normal(size=N)
    if design == "rare levels":
        site = np.r_[np.repeat([f"of {k}" for k in RARE], RARE), rng.choice(["A", "B"], N - sum(RARE))]
        data = data.assign(site=site, a=1.0 * (rng.permutation(N) < rng.integers(1, 11)))
        arguments["adjust"] = "site"
    elif "group" in design:
        sizes = {"8 groups": [37] * 7, "20 groups": [15] * 19, "40 groups": [7] * 39, "a dominant group": [5] * 15}
        group = np.searchsorted(np.cumsum(sizes[design]), np.arange(N), "right")
        between = rng.normal(size=(3, group.max() + 1))[:, group]
        data = data.assign(x=between[0], a=between[1], group=group)
        noise = np.sqrt(CORRELATION) * between[2] + np.sqrt(1 - CORRELATION) * noise
        arguments["groups"] = "group"
    elif design in ("log effect", "hinge effect"):
        data = data.assign(x=np.exp(data["x"]), a=np.exp(0.5 * data["x"] + 0.87 * data["a"]))
        shapes["x"] = (lambda x: 0.9 * np.log(x)) if design == "log effect" else lambda x: np.maximum(np.log(x), 0)
    left, response = draw(family, shapes["x"](data["x"].to_numpy()), ndtr(noise), rng, design == "few events")
    if design == "informative missing":
        y = -response["time"] if family == "cox" else response["y"] * 1.0
        data["a"] = np.exp(data["a"]).mask(rng.random(N) < np.where(y > np.quantile(y, 0.4), 0.6, 0.1))
        arguments["missing"] = "impute"
    return Study(left, data.assign(**response), arguments, shapes)


DESIGNS = [
    *("rare levels", "8 groups", "20 groups", "40 groups", "a dominant group"),
    *("log effect", "hinge effect", "informative missing", "few events"),
]


def levels(tables, tests):
    """Over the studies: the share of false claims by a row, and by a whole term; and of x's intervals that cover."""
    rows = pd.concat(tables)
    x = rows.loc[["x"]]
    selected = rows.index[rows["selected_share"].notna()]
    claims = (_worst(pd.concat(found), selected) / len(tables) for found in (tables, tests))
    return *claims, ((x["ci_lower"] <= x["truth"]) & (x["truth"] <= x["ci_upper"])).mean()


def _worst(rows, selected):
    """The most claims of one null row. After a selection, the null predictors count together."""
    claims = (rows.drop("x", errors="ignore")["pvalue"] < 0.05).groupby(level=0).sum()
    return max([claims[claims.index.isin(selected)].sum(), *claims[~claims.index.isin(selected)]])
