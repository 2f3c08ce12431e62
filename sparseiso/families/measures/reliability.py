"""The isotonic calibration curve (CORP: Dimitriadis, Gneiting and Jordan, 2021), and a pointwise band for it.

The curve is the isotonic regression of the outcome on the prediction. The band comes from a Bayesian bootstrap, in
which each independent unit gets an exponential weight. Alone, that fails where it matters most: a stretch with no
events has none in any draw, and so a band of no width. So the upper limit at a point is found as if one more row lay
there with a high outcome, and the lower limit with a low one. For a single share this gives Clopper and Pearson's
interval. The band is also widened by the draws' own bias. `benchmarks/calibration.py` measures the coverage.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.families.measures.measure import Information, jackknife
from sparseiso.families.measures.tested import Tested

_TAIL = 0.025  # on each side of a 95% band
_DRAWS = 400  # ten in each tail
_SEED = 0  # the same predictions always give the same figure
_BY_RANK, _BY_VALUE = 40, 20  # the band's cells: more than a figure can show, both where rows are dense and in a tail


@dataclass(frozen=True)
class Reliability:
    """Both are read by linear interpolation."""

    predicted: Floats  # the corners of the curve
    observed: Floats
    at: Floats  # where the band was found
    low: Floats
    high: Floats


def reliability(
    predicted: Floats, outcome: Floats, w: Floats, tested: Tested[Any], limits: tuple[float, float]
) -> Reliability:
    """`tested` has each row once, and gives the groups. `limits` are the outcome's range. A weight may be 0."""
    from scipy.optimize import isotonic_regression

    kept = w > 0
    predicted, outcome, w = predicted[kept], outcome[kept], w[kept] / w.max()
    distinct, place = np.unique(predicted, return_inverse=True)
    mass = np.bincount(place, w)
    fit = isotonic_regression(np.bincount(place, w * outcome) / mass, weights=mass)
    corners = np.union1d(fit.blocks[:-1], fit.blocks[1:] - 1)

    cell = _cells(distinct, predicted)[place]
    at = np.bincount(cell, w * predicted) / np.bincount(cell, w)
    curve = np.interp(at, distinct, fit.x)
    extremes = _extremes(cell, outcome, outcome - fit.x[place], curve, limits)
    low, high = curve, curve
    # A few groups may agree by chance, so the band is never narrower than for independent rows.
    for units in (tested.row, tested.unit) if tested.is_grouped else (tested.row,):
        unit = np.unique(units[kept], return_inverse=True)[1]
        if not unit.any():  # nothing shows how the curve varies
            low, high = np.full_like(at, limits[0]), np.full_like(at, limits[1])
            break
        lower, upper = _bootstrap(cell, unit, outcome, w, curve, extremes)
        stretch = np.sqrt(tested.inflation) * (1.0 if units is tested.row else _for_few_groups(unit, w))
        middle = (lower + upper) / 2
        low = np.minimum(low, middle + stretch * (lower - middle))
        high = np.maximum(high, middle + stretch * (upper - middle))
    return Reliability(distinct[corners], fit.x[corners], at, low.clip(*limits), high.clip(*limits))


def _cells(distinct: Floats, predicted: Floats) -> Ints:
    """For each distinct prediction, its cell. The two ends have their own, so that the band spans the curve."""
    if len(distinct) <= _BY_RANK + _BY_VALUE:
        return np.arange(len(distinct))
    by_rank = np.quantile(predicted, np.arange(1, _BY_RANK) / _BY_RANK)
    edges = np.sort(np.r_[by_rank, np.linspace(distinct[1], distinct[-1], _BY_VALUE)])
    return np.unique(edges.searchsorted(distinct, "right"), return_inverse=True)[1]


def _extremes(
    cell: Ints, outcome: Floats, residuals: Floats, curve: Floats, limits: tuple[float, float]
) -> tuple[Floats, Floats]:
    """For each cell, the low and the high outcome of the added row.

    They are the ends of a finite range. Otherwise the high one is the highest seen at this prediction or a lower one,
    and at least a large residual above the curve; and the low one likewise.
    """
    if np.isfinite(limits).all():
        return np.full_like(curve, limits[0]), np.full_like(curve, limits[1])
    sides = residuals[residuals < 0], residuals[residuals > 0]
    # Twice the mean of a side is 1.6 standard deviations of normal noise: about its 5th or 95th percentile.
    below, above = (2 * side.sum() / max(1, len(side)) for side in sides)
    least, most = curve + below, curve + above
    np.minimum.at(least, cell, outcome)
    np.maximum.at(most, cell, outcome)
    return np.minimum.accumulate(least[::-1])[::-1].clip(*limits), np.maximum.accumulate(most).clip(*limits)


def _bootstrap(
    cell: Ints, unit: Ints, outcome: Floats, w: Floats, curve: Floats, extremes: tuple[Floats, Floats]
) -> tuple[Floats, Floats]:
    from scipy.sparse import csr_array

    rng = np.random.default_rng(_SEED)
    by_unit = csr_array((np.r_[w, w * outcome], (np.r_[cell, cell + cell.max() + 1], np.r_[unit, unit])))
    sums = np.array([by_unit @ rng.standard_exponential(by_unit.shape[1]) for _ in range(_DRAWS)])
    mass, total = np.hsplit(sums, 2)
    added = rng.standard_exponential(_DRAWS) * (w @ w / w.sum())
    least, most = extremes
    # The lower limit is the upper one of the picture turned upside down.
    lower = -_raised(mass[:, ::-1], -total[:, ::-1], added, -least[::-1])[:, ::-1]
    upper = _raised(mass, total, added, most)
    # Where the truth is flat an isotonic fit is too steep, and the draws, being fits of it, are steeper still.
    bias = _raised(mass, total, 0 * added, most).mean(axis=0) - curve
    low = np.quantile(lower, _TAIL, axis=0) - np.maximum(bias, 0)
    return low, np.quantile(upper, 1 - _TAIL, axis=0) - np.minimum(bias, 0)


def _raised(mass: Floats, total: Floats, added: Floats, most: Floats) -> Floats:
    """For each draw and cell, the isotonic fit there if that cell had one more row, of weight `added`.

    The fit is the greatest, over the starts of a run of cells that holds this one, of the least mean over its ends.
    The added row is in every such run, so one table of means serves all cells. It takes the `most` of the run's end.
    """
    masses, totals = (np.vstack([np.zeros(len(added)), part.T.cumsum(axis=0)]) for part in (mass, total))
    raised = totals[1:] + np.outer(most, added)
    fit = np.full(raised.shape, -np.inf)
    for start in range(len(fit)):
        means = (raised[start:] - totals[start]) / (masses[start + 1 :] - masses[start] + added)
        fit[start:] = np.maximum(fit[start:], np.minimum.accumulate(means[::-1])[::-1])
    return fit.T


def _for_few_groups(unit: Ints, w: Floats) -> float:
    """Student's quantile over the normal one, and what the Bayesian bootstrap's variance lacks of the unbiased one."""
    from scipy import stats

    df = jackknife(w, [Information(w)], unit).df
    return float(stats.t.isf(_TAIL, df) / stats.norm.isf(_TAIL) * np.sqrt(1 + 2 / df))
