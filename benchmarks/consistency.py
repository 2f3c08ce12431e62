"""How well `learning_curve` forecasts from a pilot of 200 rows. docs/evidence/simulations.md has the design."""

from functools import cache

import numpy as np
import pandas as pd
from accuracy import in_parallel
from harness import read, run, timed
from scipy.optimize import curve_fit

import sparseiso as si

WORKED_ON = ["abalone", "diamonds", "electricity", "cells"]
SET_ASIDE = ["ames", "bikeshare", "developer_pay", "self_rated_health", "spam"]
KINDS = {"exact": {"solver": "search"}, "smooth": {"smooth": True}}
PILOT, SIZES, N_PILOTS, N_SIMULATIONS = 200, [800, 2000], 2, 8
MOST_COLUMNS = 15  # of a table, to save time


def long_table(folder, name):
    data = read(folder, name).select_dtypes("number").dropna().sample(frac=1, random_state=0)[:2500]
    y = data.pop(data.columns[0])
    strongest = data.corrwith(y, method="spearman").abs().nlargest(MOST_COLUMNS).index
    return data[strongest].assign(response=y).reset_index(drop=True)


def fitted(data, kind, s=3, **more):
    return si.sparse_isoreg("response ~ .", data, s, n_best=1, n_jobs=1, progress=False, **KINDS[kind], **more)


def error_at(data, kind, size, repeats):
    """What ten folds of so many rows would give on average: that of a fit to nine tenths of them, on all other rows."""
    errors = []
    for part in range(repeats):
        rows = data.iloc[np.roll(range(len(data)), part * len(data) // repeats)]
        known, new = rows[: int(0.9 * size)], rows[int(0.9 * size) :]
        predicted = fitted(known, kind).predict(new)
        errors.append((((predicted >= 0.5) if data["response"].nunique() == 2 else predicted) - new["response"]) ** 2)
    return float(np.mean(errors))


def power_law(pilot, kind):
    """a + b n^-c, through the errors of the pilot's subsamples."""
    sizes = np.array([40, 70, 110, 170])
    errors = np.array([error_at(pilot, kind, size, 6) for size in sizes])
    law = lambda n, a, b, c: a + b * (n / 40) ** -c  # noqa: E731
    found = curve_fit(law, sizes, errors / errors[0], (0.5, 0.5, 0.5), bounds=(0, (2, 5, 2)), maxfev=10_000)[0]
    return {size: errors[0] * law(size, *found) for size in (PILOT, *SIZES)}


def forecasts(folder, job):
    name, kind = job
    data = long_table(folder, name)
    y = data["response"]
    point = (min(y.mean(), 1 - y.mean()) if y.nunique() == 2 else y.var()) / 100  # of skill
    real = {size: error_at(data, kind, size, 20 if size == PILOT else 10) for size in (PILOT, *SIZES)}
    rows = []
    for number in range(N_PILOTS):
        pilot = data[number * PILOT : (number + 1) * PILOT]
        curve, law = fitted(pilot, kind).learning_curve([PILOT, *SIZES], N_SIMULATIONS), power_law(pilot, kind)
        table = curve.table
        for size in SIZES:
            gain = (real[PILOT] - real[size]) / point
            rows.append(
                {
                    "data": name,
                    "fit": kind,
                    "rows": size,
                    "real gain": gain,
                    "simulation": abs((table["error"][PILOT] - table["error"][size]) / point - gain),
                    "power law": abs((law[PILOT] - law[size]) / point - gain),
                    "no change": abs(gain),
                    "band holds, %": 100 * (table["ci_lower"][size] <= real[size] <= table["ci_upper"][size]),
                }
            )
    return pd.DataFrame(rows)


@cache
def all_forecasts(folder):
    return pd.concat(in_parallel(forecasts, folder, [(name, kind) for name in WORKED_ON + SET_ASIDE for kind in KINDS]))


def gains(folder):
    """The mean absolute error of each forecast of the gain in skill."""
    found = all_forecasts(folder)
    for tables, part in {"all nine": found, "five set aside": found[found["data"].isin(SET_ASIDE)]}.items():
        for (kind, size), means in part.drop(columns="data").groupby(["fit", "rows"]).mean().iterrows():
            yield {"tables": tables, "fit": kind, "rows": int(size)} | means.to_dict()


def known_truth(size, slope, is_binary, seed):
    """Three of twelve columns matter, and neighbours correlate at 0.5."""
    rng = np.random.default_rng([seed, size])
    X = rng.normal(size=(size, 12)) @ np.linalg.cholesky(0.5 ** np.abs(np.subtract.outer(range(12), range(12)))).T
    link = slope * (X[:, 1] + np.tanh(2 * X[:, 5]) - 0.7 * X[:, 9])
    response = 2 * link > rng.logistic(size=size) if is_binary else link + rng.normal(size=size)
    return pd.DataFrame(X).add_prefix("g").assign(response=1.0 * response)


def recoveries(_, job):
    kind, *design = job
    sizes = [PILOT, 4 * PILOT]
    found = [
        [fitted(known_truth(n, *design, seed), kind).selected == ["g1", "g5", "g9"] for seed in range(40)]
        for n in sizes
    ]
    real = np.mean(found, axis=1)
    curves = [fitted(known_truth(PILOT, *design, 100 + k), kind).learning_curve(sizes, 10) for k in range(10)]
    return np.r_[real, np.mean([np.abs(curve.table["recovery"] - real) for curve in curves], axis=0)]


def recovery(folder):
    jobs = [(kind, slope, is_binary) for kind in KINDS for slope in (0.35, 0.7) for is_binary in (False, True)]
    found = pd.DataFrame(in_parallel(recoveries, folder, jobs), ["real", "real, 4 times", "error", "error, 4 times"]).T
    for job, row in [*found.iterrows(), (("mean",), found.mean())]:
        yield {"fit, slope, two classes": ", ".join(map(str, job))} | row.to_dict()


def speed(folder):
    fit = si.sparse_isoreg("impaired ~ .", si.datasets.load("alzheimer_csf"), 3, progress=False)
    folds = timed(fit.cross_validate, repeats=3)[0]
    report = timed(lambda: fit.consistency_bound().summary())[0]
    yield {"cross_validate, s": folds, "the report, s": report, "ratio": report / folds}


if __name__ == "__main__":
    run(__doc__, {section.__name__: section for section in (gains, recovery, speed)}, needs_data=True)
