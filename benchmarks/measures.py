"""How often the 95% intervals of validation measures hold the truth, with few groups and with leverage.

A fixed model is judged on simulated cohorts. Each site shifts the outcome and has its own slope. The truth is the
measure on 4,000 sites of 25 rows. The last column is a paired difference in error between two equally good models.
"""

import numpy as np
from harness import run
from scipy.special import expit

from sparseiso.families.binomial import Binomial
from sparseiso.families.cox import Cox, Times
from sparseiso.families.gaussian import Gaussian
from sparseiso.families.measures.measure import paired
from sparseiso.families.measures.tested import Forecast, Tested
from sparseiso.families.poisson import Poisson

STUDIES = 400
DESIGNS = {
    "200 rows, no groups": [1] * 200,
    "40 sites of 5": [5] * 40,
    "8 sites of 25": [25] * 8,
    "3 sites of 60": [60] * 3,
    "a site of 100, 20 of 5": [100] + [5] * 20,
    "sites of 200, 3, 3, 3, 3": [200, 3, 3, 3, 3],
}
FAMILIES = {
    "gaussian": (Gaussian("y"), "rsquared"),
    "binomial": (Binomial("y", (0, 1)), "auc"),
    "poisson": (Poisson("y"), "deviance_explained"),
    "cox": (Cox("y"), "concordance"),
}


def cohort(name, sizes, rng):
    """The held-out predictions of two models, each of which sees one of two like predictors."""
    site = np.repeat(np.arange(len(sizes)), sizes)
    n = len(site)
    x = rng.normal(size=(2, n))
    slopes = rng.normal(0.5, 0.15, (2, len(sizes)))[:, site]
    link = (slopes * x).sum(axis=0) + rng.normal(0, 0.4, len(sizes))[site]
    if name == "gaussian":
        outcome, predicted = link + rng.normal(size=n), x / 2
    elif name == "binomial":
        outcome, predicted = rng.binomial(1, expit(link)) * 1.0, expit(x / 2)
    elif name == "poisson":
        outcome, predicted = rng.poisson(np.exp(link)) * 1.0, np.exp(x / 2 + 0.2)
    else:
        time, censoring = rng.exponential(np.exp(-link)), rng.exponential(2, n)
        outcome, predicted = Times(np.minimum(time, censoring), time <= censoring, np.zeros(n, int)), x / 2
    rows = np.arange(n)
    return [Tested(outcome, np.ones(n), Forecast(values), rows, site, 0 * rows, np.inf) for values in predicted]


def coverage():
    for name, (family, discrimination) in FAMILIES.items():
        rng = np.random.default_rng(0)
        truth = family.measures(cohort(name, [25] * 4000, rng)[0])
        keys = {"error": "error", "discrimination": discrimination, "slope": "calibration_slope"}
        for design, sizes in DESIGNS.items():
            held = []
            for _ in range(STUDIES):
                ours, theirs = cohort(name, sizes, rng)
                found = family.measures(ours)
                ends = [(*found[key].interval(ours, 0.05), truth[key].value) for key in keys.values()]
                ends.append((*paired(found["error"], family.error(theirs), ours, 0.05)[1:3], 0))
                held.append([low <= value <= high for low, high, value in ends])
            shares = [f"{share:.0%}" for share in np.mean(held, axis=0)]
            yield {"family": name, "design": design} | dict(zip([*keys, "difference"], shares))


if __name__ == "__main__":
    run(__doc__, {"coverage": coverage})
