"""How often the 95% band of a calibration plot holds the true calibration curve, on awkward data.

The curve is checked at the 2nd, 10th, 20th, ..., 90th and 98th percentiles of each study's predictions. The models are
miscalibrated on purpose. The width is the band's median over those points, in standard deviations of the outcome.
"""

import numpy as np
from harness import run
from scipy.special import expit, ndtr

from sparseiso.families.cox import Cox, Times
from sparseiso.families.measures.reliability import reliability
from sparseiso.families.measures.tested import Forecast, Tested

STUDIES = 150
PERCENTILES = [2, *range(10, 100, 10), 98]
SHARE, POSITIVE, ANY = (0.0, 1.0), (0.0, np.inf), (-np.inf, np.inf)


def study(predicted, outcome, limits, truth, *, w=None, known=None, site=None, n_train=np.inf):
    """The band, the predictions, the true curve as a function of them, and the outcome's spread."""
    rows = np.arange(len(predicted))
    w = np.ones(len(rows)) if w is None else w
    tested = Tested(outcome, w, Forecast(predicted), rows, rows if site is None else site, 0 * rows, n_train)
    curve = reliability(predicted, outcome * 1.0, w if known is None else known, tested, limits)
    return curve, predicted, truth, outcome.std()


def classes(rng, n, centre=0.0, spread=1.0, truth=lambda p: p**1.3, weighted=False, step=None):
    link = rng.normal(centre, spread, n)
    risk = expit(link if step is None else step * np.round(link / step))
    return study(risk, rng.random(n) < truth(risk), SHARE, truth, w=rng.lognormal(size=n) if weighted else None)


def sites(rng, sizes):
    """Each site shifts the probit. The true curve is that of all sites together."""
    site = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.normal(size=len(site))
    event = x + rng.normal(0, 0.6, len(sizes))[site] + rng.normal(0, 0.8, len(site)) > 0
    return study(ndtr(x), event, SHARE, lambda p: p, site=site)


def survival(rng, n, censoring):
    """The event by time 1."""
    hazard = np.exp(rng.normal(-1, 0.8, n))
    time, left = rng.exponential(1 / (1.3 * hazard)), rng.exponential(1 / censoring, n)
    outcome, rows = Times(np.minimum(time, left), time <= left, np.zeros(n, int)), np.arange(n)
    tested = Tested(outcome, np.ones(n), Forecast(hazard), rows, rows, 0 * rows, np.inf)
    is_case, known, _ = Cox("y").at_time(1).ranked_cases(tested)
    return study(-np.expm1(-hazard), is_case, SHARE, lambda p: 1 - (1 - p) ** 1.3, known=known)


def numbers(rng, n, noise):
    x = rng.normal(size=n)
    return study(x, 0.8 * x + noise(n), ANY, lambda p: 0.8 * p)


def amounts(rng, n, centre, draw):
    mean = rng.lognormal(centre, 0.8, n)
    return study(mean, draw(mean**0.8), POSITIVE, lambda p: p**0.8)


def cross_validated(rng, n, slopes):
    """Least squares in five folds. The true curve is the mean of the five models' own."""
    X = rng.normal(size=(n, len(slopes)))
    y = X @ slopes + rng.normal(size=n)
    fold = np.arange(n) % 5
    fits = np.array([np.linalg.lstsq(X[fold != k], y[fold != k])[0] for k in range(5)])
    shrinkage = np.mean(fits @ slopes / (fits**2).sum(axis=1))
    return study((X * fits[fold]).sum(axis=1), y, ANY, lambda p: shrinkage * p, n_train=0.8 * n)


DESIGNS = {
    "two classes, 100 rows": lambda rng: classes(rng, 100),
    "two classes, 3,000 rows": lambda rng: classes(rng, 3000),
    "about 10 events in 500 rows, skewed risks": lambda rng: classes(rng, 500, -4, 1.4, lambda p: 0.5 * p),
    "a useless model, 300 rows": lambda rng: classes(rng, 300, truth=lambda p: 0.3 + 0 * p),
    "a few distinct risks, 300 rows": lambda rng: classes(rng, 300, step=1.0),
    "lognormal weights, 300 rows": lambda rng: classes(rng, 300, weighted=True),
    "40 sites of 10": lambda rng: sites(rng, [10] * 40),
    "5 sites of 100": lambda rng: sites(rng, [100] * 5),
    "a site of 200, 20 of 10": lambda rng: sites(rng, [200] + [10] * 20),
    "survival, 300 rows, 63% lost by the time": lambda rng: survival(rng, 300, 1.0),
    "numbers, 50 rows": lambda rng: numbers(rng, 50, lambda n: rng.normal(size=n)),
    "numbers, 300 rows, little noise": lambda rng: numbers(rng, 300, lambda n: rng.normal(0, 0.1, n)),
    "numbers, 300 rows, lognormal noise": lambda rng: numbers(rng, 300, lambda n: rng.lognormal(size=n) - np.e**0.5),
    "overdispersed counts, 300 rows": lambda rng: amounts(rng, 300, 0, lambda m: rng.poisson(rng.gamma(0.5, 2 * m))),
    "amounts, 85% zeros, 500 rows": lambda rng: amounts(rng, 500, 0, lambda m: rng.gamma(rng.poisson(m / 7), 7)),
    "cross-validated, 150 rows, 10 predictors": lambda rng: cross_validated(rng, 150, np.full(10, 0.2)),
}


def coverage():
    for name, design in DESIGNS.items():
        rng = np.random.default_rng(0)
        held, widths = [], []
        for _ in range(STUDIES):
            curve, predicted, truth, spread = design(rng)
            at = np.percentile(predicted, PERCENTILES, method="nearest")
            low, high = np.interp(at, curve.at, curve.low), np.interp(at, curve.at, curve.high)
            held.append((low <= truth(at)) & (truth(at) <= high))
            widths.append(np.median(high - low) / spread)
        by_point = np.mean(held, axis=0)
        shares = {"mean coverage": f"{by_point.mean():.0%}", "at the worst point": f"{by_point.min():.0%}"}
        yield {"design": name} | shares | {"width": f"{np.median(widths):.2f}"}


if __name__ == "__main__":
    run(__doc__, {"coverage": coverage})
