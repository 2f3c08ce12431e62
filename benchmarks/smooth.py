"""The speed of the smooth fit."""

from functools import partial

import numpy as np
import pandas as pd
from harness import in_new_process, run, timed
from sklearn.linear_model import LassoCV

import sparseiso as si


def table(n, d, binary=False):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    y = X[:, 0] + np.tanh(2 * X[:, 1]) - X[:, 2] + rng.normal(size=n)
    return pd.DataFrame(X).add_prefix("g").assign(y=y > 0 if binary else y)


def seconds(data, s=3, formula="y ~ .", repeats=3):
    call = partial(timed, si.sparse_isoreg, formula, data, s, repeats=repeats)
    return {"smooth, s": call(smooth=True)[0], "all, s": call(average="all")[0]}


def against_the_lasso():
    for binary in (False, True):
        data = table(300, 2000, binary)
        theirs = timed(LassoCV().fit, data.drop(columns="y").to_numpy(), data["y"].to_numpy(float))[0]
        yield {"300 x 2,000": "binary" if binary else "numeric"} | seconds(data) | {"LassoCV, s": theirs}


def growth():
    for n, d, s in [
        (300, 2000, 3),
        (3000, 2000, 3),
        (30_000, 2000, 3),
        (300, 20_000, 3),
        (300, 2000, 10),
        (300, 2000, 50),
    ]:
        yield {"n": n, "d": d, "s": s} | seconds(table(n, d), s, repeats=1 if n > 3000 else 3)


def _diamonds():
    return seconds(si.datasets.load("diamonds"), formula="price ~ .")


def diamonds():
    yield in_new_process(_diamonds)


if __name__ == "__main__":
    run(__doc__, {section.__name__: section for section in (against_the_lasso, growth, diamonds)})
