"""Whether predictions are as extreme as they should be, and right on average: a regression of the outcome on their
link.
"""

import math
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.families.likelihood import Likelihood, PenalisedLikelihood
from sparseiso.families.measures.measure import Information, Measure
from sparseiso.families.measures.tested import Tested

_TOLERANCE = 1e-14  # in log-likelihood per unit of weight: tight, so that only a diverging fit is left with a step
_CONVERGED = 1e-7  # a relative step. One that diverges keeps steps of a few per cent
_ROUNDING = 1e-12  # relative: what is left of a constant after an offset is added and taken away


def calibration_slope(likelihood: Likelihood, link: Floats, offset: Floats, tested: Tested[Any]) -> Measure:
    """The coefficient of the link, which should be 1. Under 1, the predictions are too extreme.

    The `offset` within the link was not fitted, so its own coefficient is held at 1. So is that of each fold's mean:
    a fold that tests high outcomes was trained on low ones, and a slope between folds would be negative on that
    account alone.
    """
    fitted = link - offset
    rounding = _ROUNDING * max(1.0, np.abs(link).max(), np.abs(offset).max()) if offset.any() else 0.0
    if all(np.ptp(fitted[rows]) <= rounding for rows in tested.by_fold):
        return Measure.unknown(tested)
    level = np.zeros(len(link))
    for rows in tested.by_fold:
        level[rows] = np.average(fitted[rows], weights=tested.w[rows])
    level -= level[0]
    return _last_coefficient(likelihood, (fitted - level)[:, None], offset + level, tested)


def calibration_intercept(likelihood: Likelihood, link: Floats, tested: Tested[Any]) -> Measure:
    """The intercept when the slope is held at 1, which should be 0. Above 0, the predictions are too low."""
    return _last_coefficient(likelihood, np.empty((len(link), 0)), link, tested)


def _last_coefficient(likelihood: Likelihood, design: Floats, offset: Floats, tested: Tested[Any]) -> Measure:
    """Unknown where the likelihood has no maximum, as when the classes are separated."""
    start = np.r_[likelihood.start - likelihood.absorbing * offset.mean(), np.zeros(design.shape[1])]
    objective = PenalisedLikelihood(likelihood, design, np.zeros(len(start)), offset)
    try:
        parameters = objective.maximise(start, _TOLERANCE * likelihood.w.mean())
        fitted = objective.split(parameters)
        gradient, information = likelihood.expand(design, *fitted)
        inverse = np.linalg.inv(information)
    except np.linalg.LinAlgError:
        return Measure.unknown(tested)
    step = inverse @ gradient
    if np.linalg.det(information) <= 0 or not np.abs(step).max() < _CONVERGED * (1 + np.abs(parameters).max()):
        return Measure.unknown(tested)
    influence = likelihood.row_scores(design, *fitted) @ inverse[-1]
    by_row = Information(likelihood.working(*fitted).curvature, design[:, 0] if design.size else None)
    coefficient = float(parameters[-1] + step[-1])
    return Measure(coefficient, influence, tested.effective_rows(tested.w), (by_row,), limits=(-math.inf, math.inf))
