"""Simulated studies for the tests of effects."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import sparseiso as si
from sparseiso import sparse_isoreg

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SLOPES = {"gaussian": 1, "binomial": 1, "ordinal": 1, "poisson": 0.5, "cox": 1}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::sparseiso.SparseIsoWarning")


def noise(n, names, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, len(names))), columns=list(names))


def effects(formula, data, s=None, n_splits=3, **arguments):
    return si.sparse_isoreg(formula, data, s, smooth=True, n_jobs=1, **arguments).effects(n_splits=n_splits)


def trial_with_empty_cells():
    rng = np.random.default_rng(2)
    cells = [("ctl", "none"), ("ctl", "lo"), ("A", "lo"), ("A", "hi"), ("B", "lo"), ("B", "hi")]
    data = pd.DataFrame(cells * 20, columns=["arm", "dose"]).assign(x=rng.integers(0, 2, 120), z=rng.normal(size=120))
    return data.assign(y=data.x + data.z + (data.arm == "B") * (1 + 3 * (data.dose == "hi")) + rng.normal(size=120))


def every_term(n=400, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 4)), columns=["x", "u", "noise", "age"]).assign(
        g=rng.choice(list("abc"), n, p=[0.4, 0.3, 0.3])
    )
    lacks = rng.random(n) < 0.25
    link = 2.0 * (data.g == "b") + np.where(lacks, 2, data.x) - (data.u - 0.7) ** 2 / 2
    time = rng.exponential(np.exp(-link))
    return data.assign(
        x=data.x.mask(lacks),
        y=link + rng.normal(size=n),
        sick=1 * (link > rng.logistic(size=n)),
        grade=np.digitize(link + rng.logistic(size=n), [-1, 1]),
        visits=rng.poisson(np.exp(link / 2)),
        time=time.clip(max=5),
        event=1 * (time < 5),
    )


def with_every_term(response="y", **options):
    return sparse_isoreg(f"{response} ~ g + x + free(u) + noise", every_term(), missing="level", **options)


def study(n=300, d=4, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, d))).add_prefix("g")
    stage = pd.Categorical(rng.choice(["I", "II", "III"], n), ["I", "II", "III"], ordered=True)
    data = data.assign(age=rng.uniform(30, 80, n), arm=rng.choice(["drug", "placebo"], n), stage=stage)
    link = data.g0 + (data.age - 55) ** 2 / 400 + 0.5 * (data.arm == "placebo") + np.array([0, 0.2, 1])[stage.codes]
    return data.assign(y=link + rng.normal(size=n))


def text(report):
    return " ".join(report.summary().as_text().split())


def neighbours(n, seed):
    """g0 is the cause, and `near` its neighbour."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 60))).add_prefix("g")
    return data.assign(near=data.g0 + 0.4 * rng.normal(size=n), y=data.g0 + rng.normal(size=n))


@cache
def study_fit():
    return si.sparse_isoreg("y ~ g0 + stage", study(), adjust="age + I(age**2) + arm")
