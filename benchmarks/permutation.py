"""The permutation test's level, its power, and how far its p-value moves with the seed.

It uses only public calls, so it also runs on an earlier release.
"""

import time

import numpy as np
import pandas as pd
from harness import run

import sparseiso as si

NARROW = {"s": 2}
WIDE = {"s": 3, "screen": 12}


def table(X, y):
    return pd.DataFrame(X).add_prefix("g").assign(y=y)


def trend(rng):
    X = rng.normal(size=(100, 3))
    return table(X, 0.55 * X[:, 0] + rng.logistic(size=100) > 0), NARROW


def corner(rng):
    X = rng.normal(size=(100, 3))
    return table(X, 0.9 * (X[:, :2] > 0.3).all(axis=1) + rng.normal(size=100)), NARROW


def difference(rng):
    X = rng.normal(size=(100, 3))
    X[:, 1] = X[:, 0] + 0.3 * X[:, 1]
    return table(X, X[:, 1] - X[:, 0] + rng.normal(size=100)), NARROW | {"smooth": True}


def genes(count, shift, shared=0.0):
    """Two classes of 20, which differ in `count` of 500 columns. Those may share a common factor."""

    def draw(rng):
        X, y = rng.normal(size=(40, 500)), np.arange(40) % 2
        X[:, :count] = np.sqrt(1 - shared) * X[:, :count] + np.sqrt(shared) * rng.normal(size=(40, 1))
        X[:, :count] += shift * y[:, None]
        return table(X, y), WIDE

    return draw


def three_slopes(rng):
    X = rng.normal(size=(60, 300))
    return table(X, 0.6 * X[:, :3].sum(axis=1) + rng.normal(size=60)), WIDE


def confounded(rng):
    """No signal but the forced predictor's, which the others echo."""
    X = rng.normal(size=(80, 4))
    X[:, 1:] += X[:, :1]
    return table(X, X[:, 0] + rng.lognormal(size=80)), NARROW | {"include": ["g0"]}


def sites(rng):
    """No signal, but the predictors and the response each cluster in 12 sites of unequal size."""
    site = np.repeat(np.arange(12), rng.integers(4, 10, 12))
    values = rng.normal(size=(12, 4))[site] + rng.normal(size=(len(site), 4))
    return table(values[:, :3], values[:, 3]), NARROW | {"groups": site}


SIGNALS = {
    "100 rows, 3 columns: a trend in a risk": trend,
    "100 rows, 3 columns: a corner": corner,
    "100 rows, 3 columns: a difference of two that correlate": difference,
    "40 rows, 500 columns: one differs": genes(1, 1.6),
    "40 rows, 500 columns: three differ": genes(3, 1.25),
    "40 rows, 500 columns: 40 that correlate differ": genes(40, 1.0, shared=0.5),
    "60 rows, 300 columns: three slopes": three_slopes,
}
NULLS = {
    "100 rows, 3 columns, 10% events": lambda rng: (table(rng.normal(size=(100, 3)), np.arange(100) < 10), NARROW),
    "40 rows, 500 columns": genes(0, 0),
    "a forced predictor that the others echo, skewed noise": confounded,
    "12 sites of unequal size": sites,
}


def fitted(data, options, seed):
    return si.sparse_isoreg("y ~ .", data, **options, random_state=seed, n_jobs=1, progress=False)


def level():
    """200 studies of 9 permutations each, so the test is at 10%."""
    for name, draw in NULLS.items():
        found = [fitted(*draw(np.random.default_rng(seed)), seed).permutation_test(9).pvalue for seed in range(200)]
        yield {"design": name, "p at most 0.1": float(np.mean(np.array(found) <= 0.1))}


def power():
    """100 studies, each held against the permutations of all of them, which stand in for many of its own."""
    for name, draw in SIGNALS.items():
        fits = [fitted(*draw(np.random.default_rng(seed)), seed) for seed in range(100)]
        start = time.process_time()
        tests = [fit.permutation_test(2) for fit in fits]
        seconds = (time.process_time() - start) / 300
        # A loss is in the response's units, which differ between studies.
        units = [1 if "Bayes" in tests[0].summary().as_text() else np.var(fit.fittedvalues + fit.resid) for fit in fits]
        limit = np.quantile([test.null / unit for test, unit in zip(tests, units)], 0.05)
        found = np.mean([test.statistic / unit < limit for test, unit in zip(tests, units)])
        yield {"design": name, "power at 5%": float(found), "CPU ms per permutation": 1000 * seconds}


def seeds():
    """2, 4, 6 and 10 events of 50, at four doses."""
    data = table(np.repeat(range(4), 50), np.concatenate([np.arange(50) < events for events in (2, 4, 6, 10)]))
    found = np.array([fitted(data, {}, seed).permutation_test().pvalue for seed in range(20)])
    expected = np.sqrt(found.mean() * (1 - found.mean()) / 200)
    yield {
        "least p": found.min(),
        "mean": found.mean(),
        "most": found.max(),
        "SD": found.std(ddof=1),
        "by chance": expected,
    }


if __name__ == "__main__":
    run(__doc__, {"level": level, "power": power, "seeds": seeds})
