"""The level of `effects` for gamma and Tweedie responses, in prespecified studies of 200 rows.

`x` is normal and `treated` is true for a fifth; both raise the mean. `idle` does nothing, and correlates with `x`.
"""

import numpy as np
import pandas as pd
from harness import run

import sparseiso as si

STUDIES = 400
N = 200
SLOPES = pd.Series({"x": 0.5, "treated": 0.5, "idle": 0.0})


def compound(rng, mean, dispersion):
    """Tweedie's law at the power 1.5: a Poisson number of exponential amounts."""
    return rng.gamma(rng.poisson(2 * np.sqrt(mean) / dispersion), dispersion * np.sqrt(mean) / 2)


def lognormal(rng, mean, spread):
    return mean * rng.lognormal(-(spread**2) / 2, spread, len(mean))


CASES = {
    ("gamma", "shape 2"): lambda rng, mean: rng.gamma(2, mean / 2),
    ("gamma", "lognormal, log SD 1.5"): lambda rng, mean: lognormal(rng, mean, 1.5),
    ("gamma", "variance power 1"): lambda rng, mean: rng.gamma(2 * mean, 0.5),
    ("gamma", "20 groups"): lambda rng, mean: rng.gamma(2, mean / 2),
    ("tweedie", "35% zeros"): lambda rng, mean: compound(rng, mean, 2),
    ("tweedie", "95% zeros"): lambda rng, mean: compound(rng, mean, 40),
    ("tweedie", "lognormal or 0, variance power 2"): lambda rng, mean: (
        lognormal(rng, mean, 1) * 2 * (rng.random(len(mean)) < 0.5)
    ),
    ("tweedie", "20 groups"): lambda rng, mean: compound(rng, mean, 2),
}


def one_study(family, case, seed):
    rng = np.random.default_rng([seed, list(CASES).index((family, case))])
    grouped = "groups" in case
    group = np.arange(N) // (10 if grouped else 1)
    x = (rng.normal(size=N)[group] + rng.normal(size=N)) / np.sqrt(2)
    data = pd.DataFrame({"x": x, "treated": 1.0 * (group % 5 == 0), "idle": 0.5 * x + rng.normal(size=N)})
    mean = np.exp(data @ SLOPES).to_numpy()
    if grouped:
        mean = lognormal(rng, np.ones(N), 0.5)[group] * mean
    data = data.assign(y=CASES[family, case](rng, mean), group=group)
    fit = si.sparse_isoreg(
        "y ~ x + treated + idle", data, family=family, groups="group" if grouped else None, n_jobs=1, progress=False
    )
    table = fit.effects().table.loc[SLOPES.index]
    truth = SLOPES * (table["high"].astype(float) - table["low"].astype(float))
    covered = (table["ci_lower"] <= truth) & (truth <= table["ci_upper"])
    return {
        "idle has p < 0.05": table["pvalue"]["idle"] < 0.05,
        "covers x": covered["x"],
        "covers treated": covered["treated"],
        "finds x": table["pvalue"]["x"] < 0.05,
    }


def effects():
    for family, case in CASES:
        shares = pd.DataFrame([one_study(family, case, seed) for seed in range(STUDIES)]).mean()
        yield {"family": family, "noise": case} | shares.map("{:.1%}".format).to_dict()


if __name__ == "__main__":
    run(__doc__, {"effects": effects})
