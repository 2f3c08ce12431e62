"""The speed of resampling, and whether its answers are honest."""

import numpy as np
import pandas as pd
from harness import read, run, timed

import sparseiso as si


def speed(folder):
    fit = si.sparse_isoreg("impaired ~ .", si.datasets.load("alzheimer_csf"), 3, screen=20, progress=False)
    seconds = {
        method.__name__: timed(method)[0] for method in (fit.cross_validate, fit.stability, fit.permutation_test)
    }
    yield seconds | {"together, s": sum(seconds.values())}


def honesty(folder):
    fits = []
    for seed in range(100):
        data = (
            pd.DataFrame(np.random.default_rng(seed).normal(size=(40, 2000)))
            .add_prefix("g")
            .assign(y=np.arange(40) % 2)
        )
        fits.append(si.sparse_isoreg("y ~ .", data, 3, screen=20, solver="search", progress=False))
    validations = [fit.cross_validate() for fit in fits]
    covered = []
    for seed in range(100):
        data = si.datasets.simulate(600, 20, random_state=seed).data
        frame = si.sparse_isoreg("y ~ .", data[:100], 3, solver="search").get_prediction(data[100:]).summary_frame(0.1)
        covered.append(data["y"][100:].between(frame["obs_ci_lower"], frame["obs_ci_upper"]).mean())
    golub = si.sparse_isoreg("AML ~ .", read(folder, "golub"), 3, screen=20, progress=False)
    for label, value in {
        "noise: training error": np.mean([fit.objective / 40 for fit in fits]),
        "noise: cross-validated error": np.mean([validation.error for validation in validations]),
        "noise: 95% intervals that hold 0.5": np.mean([v.conf_int()[0] <= 0.5 <= v.conf_int()[1] for v in validations]),
        "golub: p-value of 199 permutations": golub.permutation_test().pvalue,
        "simulation: coverage of 90% intervals": np.mean(covered),
    }.items():
        yield {"check": label, "value": float(value)}


if __name__ == "__main__":
    run(__doc__, {"speed": speed, "honesty": honesty}, needs_data=True)
