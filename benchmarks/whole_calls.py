"""Times one whole call, with whichever sparseiso is on the path, and prints JSON. long_tables.py runs it for two trees.

It uses only public names, so that it runs on every release. Its arguments are FOLDER, JOB and optionally n_jobs.
"""

import json
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import timed, with_peak

import sparseiso as si

TIME_LIMIT = 120
SQUARED = {"loss": "squared"}


def from_csv(name, folder):
    """Left as read_csv gives it, with a block for each column."""
    return pd.read_csv(folder / f"{name}.csv.gz")


def bundled(name, folder):
    return si.datasets.load(name)


def normal(n, d, slope, folder):
    """Two columns have the slope. With 0.52 they explain 35% of the variance."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    y = pd.Series(slope * (X[:, 7] + X[:, d // 2]) + rng.normal(size=n), name="y")
    return pd.concat([y, pd.DataFrame(X).add_prefix("g")], axis=1)


def long_noise(share, folder):
    """Three columns, and a response that has nothing to do with them: a number, or a class with this share."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(120_000, 4)), columns=["y", "a", "b", "c"])
    return data if share is None else data.assign(y=1 * (rng.random(len(data)) < share))


def simulated(n, d, s, folder):
    data = si.datasets.simulate(n, d, s).data
    return data[["y", *data.columns.drop("y")]]


BREAST = partial(from_csv, "breast_er")
BCRABL = partial(from_csv, "all_bcrabl")
JOBS = {  # the data, whose first column is the response; s; and other arguments
    "breast_pairs": (BREAST, 2, SQUARED),
    "planted_pairs": (partial(normal, 400, 2000, 0.52), 2, {}),
    "noise_pairs": (partial(normal, 400, 2000, 0), 2, {}),
    "breast_triples": (BREAST, 3, {"screen": 500, **SQUARED}),
    "noise_triples": (partial(normal, 400, 300, 0), 3, {}),
    "rows_300": (partial(simulated, 300, 50, 3), 3, {}),
    "rows_3000": (partial(simulated, 3000, 50, 3), 3, {}),
    "rows_30000": (partial(simulated, 30_000, 50, 3), 3, {}),
    "binned_triples": (BREAST, 3, {"screen": 300, "bins": 4, **SQUARED}),
    "bcrabl_pairs": (BCRABL, 2, SQUARED),
    "bcrabl_pairs_classes": (BCRABL, 2, {}),
    "bcrabl_triples": (BCRABL, 3, {"screen": 1000, **SQUARED}),
    "breast_pairs_classes": (BREAST, 2, {}),
    "breast_triples_classes": (BREAST, 3, {"screen": 500}),
    "alzheimer": (partial(bundled, "alzheimer_csf"), 3, SQUARED),
    "alzheimer_classes": (partial(bundled, "alzheimer_csf"), 3, {}),
    "columns_500": (partial(simulated, 300, 500, 3), 3, {}),
    "columns_20000": (partial(simulated, 100, 20_000, 2), 2, {}),
    "long_noise": (partial(long_noise, None), 3, {}),
    "long_noise_pairs": (partial(normal, 5000, 300, 0), 2, {}),
    "rare_class": (partial(long_noise, 0.01), 3, {}),
    "breast_1000": (BREAST, 3, {"screen": 1000, **SQUARED}),
    "breast_1000_classes": (BREAST, 3, {"screen": 1000}),
    "diamonds": (partial(bundled, "diamonds"), 3, {}),
    "diamonds_increasing": (partial(bundled, "diamonds"), 3, {"direction": "increasing"}),
}
VALIDATIONS = {"breast_1000_folds": "breast_1000_classes"}  # ten folds of another job's fit


def measure(folder, job, n_jobs=-1):
    """A call of under a second is the median of five."""
    make, s, arguments = JOBS[VALIDATIONS.get(job, job)]
    arguments = arguments | {"n_jobs": n_jobs}
    data = make(folder)
    si.sparse_isoreg("y ~ .", normal(30, 20, 0, folder), 2)  # the kernels are loaded
    call = partial(
        si.sparse_isoreg, f"{data.columns[0]} ~ .", data, s, time_limit=TIME_LIMIT, progress=False, **arguments
    )
    seconds, fit = timed(call)
    if job in VALIDATIONS:
        si.sparse_isoreg("y ~ .", normal(30, 20, 0, folder), 2).cross_validate()  # scikit-learn is imported
        seconds, _ = timed(fit.cross_validate, cv=10)
    elif seconds < 1:
        seconds, fit = timed(call, repeats=5)
    return {"seconds": seconds, "status": fit.status, "supports": fit.supports["terms"].tolist()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(with_peak(measure, Path(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:]))))
