"""Unpenalised curves and indicators, from which effects are estimated.

A curve is a restricted cubic spline with knots at quantiles. For a skewed predictor the spline is in a shifted
logarithm that makes it about symmetric, and the predictor itself is one more column. So a linear and a logarithmic
effect are both fitted without bias, and an effect hardly depends on whether the user took logs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sparseiso.core.arrays import Floats, mean_one
from sparseiso.design.sample import Sample

MOST_LEVELS = 30  # of a factor, that get an effect each; a longer table would not be read
ROWS_PER_FUNCTION = 20  # with more functions than this allows, odds and hazard ratios are biased away from 1
_USUAL_FUNCTIONS = 5  # fewer leave a hinge or a step biased at 400 rows
_SKEWED = 1.5  # the ratio of the distances from the median to the two outer deciles; noise in 200 rows seldom gives it
_FENCE = 8  # a value this many inter-decile ranges beyond the deciles counts as lying there, as in the smooth fit
_LEAST_SHIFT = 0.05  # of the median's distance from the least value, so that the least is no outlier on the log scale


@dataclass(frozen=True)
class Curve:
    origin: float
    unit: float  # negative for a predictor that is skewed to the left
    fences: tuple[float, float]
    is_logged: bool
    knots: Floats  # on the spline's scale; none for a line
    # These make the columns orthonormal over the rows, and drop any that are redundant. At first there are none.
    whitening: Floats = field(default_factory=lambda: np.empty((1, 0)))
    centre: Floats = field(default_factory=lambda: np.zeros(1))

    @classmethod
    def of(cls, x: Floats, w: Floats, n_functions: int) -> "Curve":
        """For the observed values of x, with at most `n_functions` columns."""
        w = w[~np.isnan(x)]
        x = x[~np.isnan(x)]
        if not len(x) or x.min() == x.max():
            return cls(0.0, 1.0, (0.0, 0.0), False, np.empty(0))
        n_functions = min(n_functions, len(np.unique(x)) - 1)
        curve = _scale_of(x, w, may_log=n_functions > 1)
        curve = replace(curve, knots=_knots(curve._scaled(x)[1], w, n_functions + 1 - curve.is_logged))
        columns = curve._functions(x)
        centre = w @ columns / w.sum()
        spread = np.sqrt(w @ (columns - centre) ** 2 / w.sum()) + 1e-300
        weighted = (columns - centre) / spread * np.sqrt(w / w.sum())[:, None]
        _, sizes, directions = np.linalg.svd(weighted, full_matrices=False)
        kept = sizes > 1e-5
        return replace(curve, whitening=directions[kept].T / sizes[kept] / spread[:, None], centre=centre)

    def at(self, x: Floats) -> Floats:
        """The columns, which average 0 over the rows. NaN where x is."""
        return (self._functions(x) - self.centre) @ self.whitening

    def _scaled(self, x: Floats) -> tuple[Floats, Floats]:
        """The predictor in the curve's own units, and on the spline's scale."""
        line = (np.clip(x, *self.fences) - self.origin) / self.unit
        return line, np.log1p(np.maximum(line, 0)) + np.minimum(line, 0) if self.is_logged else line

    def _functions(self, x: Floats) -> Floats:
        line, t = self._scaled(x)
        columns = [t, line] if self.is_logged else [t]
        if len(self.knots) > 2:
            cubes = np.maximum(t[:, None] - self.knots, 0) ** 3
            bends = (cubes[:, :-1] - cubes[:, -1:]) / (self.knots[-1] - self.knots[:-1])
            columns += list((bends[:, :-1] - bends[:, -1:]).T)  # these differences are linear beyond the last knot
        return np.column_stack(columns)


@dataclass(frozen=True)
class Indicators:
    """A standardised column for each of a factor's levels but the reference, and one for all other levels together."""

    levels: Floats  # codes, the reference first
    curves: tuple[Curve, ...]

    @classmethod
    def of(cls, codes: Floats, w: Floats, levels: Floats) -> "Indicators":
        return cls(levels, tuple(Curve.of(column, w, 1) for column in _indicators(codes, levels).T))

    def at(self, codes: Floats) -> Floats:
        """NaN where the code is. A level that none of the rows had has no column."""
        return np.column_stack([curve.at(x) for curve, x in zip(self.curves, _indicators(codes, self.levels).T)])


Basis = Curve | Indicators


def _indicators(codes: Floats, levels: Floats) -> Floats:
    columns = np.column_stack([codes[:, None] == levels[1:], ~np.isin(codes, levels)])
    return np.where(np.isnan(codes)[:, None], np.nan, columns)


def _quantiles(x: Floats, w: Floats, levels: Floats | list[float]) -> Floats:
    return np.quantile(x, levels, weights=w, method="inverted_cdf")


def _scale_of(x: Floats, w: Floats, may_log: bool) -> Curve:
    low, median, high = _quantiles(x, w, [0.1, 0.5, 0.9])
    reach = _FENCE * (high - low) or np.inf
    fences = low - reach, high + reach
    x = x.clip(*fences)
    short, long = sorted([median - low, high - median])
    if not may_log or long <= _SKEWED * short:
        return Curve(median, float(np.ptp(x)), fences, False, np.empty(0))
    side = 1 if high - median > median - low else -1
    edge = x.min() if side == 1 else x.max()
    distances = np.abs(x - edge)
    # The logarithm of the distance from this pole puts the median midway between the outer deciles.
    pole = median - side * short * (long / (long - short))
    shift = max(side * (edge - pole), _LEAST_SHIFT * float(np.median(distances[distances > 0])))
    return Curve(edge, side * shift, fences, True, np.empty(0))


def _knots(t: Floats, w: Floats, count: int) -> Floats:
    """Harrell's quantiles. Where ties make some of them equal, those of the distinct values."""
    outer = 0.1 if count <= 3 else 0.05
    levels = np.linspace(outer, 1 - outer, count)
    knots = np.unique(_quantiles(t, w, levels))
    return knots if len(knots) == count else np.unique(np.quantile(np.unique(t), levels))


def curves_of(numbers: Sequence[Floats], rows: Sample, n_predictors: int, n_indicators: int) -> list[Curve]:
    """A curve for each of `numbers`, with as many functions as the rows can carry among `n_predictors`."""
    w = mean_one(rows.w)
    first = rows.tables[0]
    one, informative = rows.take(first), informative_rows(rows)
    # The bias must shrink with the standard error, which takes functions as the fifth root of the rows.
    most = max(_USUAL_FUNCTIONS, round(1.5 * informative**0.2))
    # The covariates' and the factors' columns draw on the same rows, though they may not take more than half.
    spare = max(informative - ROWS_PER_FUNCTION * (rows.given.Z.shape[1] + n_indicators), informative / 2)
    curves = []
    for x in numbers:
        share = min(spare, _independent_values(x[first], one)) / n_predictors
        # A second function is worth having early, since a skewed predictor needs it.
        count = max(share // ROWS_PER_FUNCTION, 1 + (share >= ROWS_PER_FUNCTION / 2))
        curves.append(Curve.of(x, w, int(min(count, most))))
    return curves


def informative_rows(rows: Sample) -> int:
    """A rare class, or few events, leaves less to learn from than the rows suggest."""
    rows = rows.take(rows.tables[0])
    informative = rows.n if rows.strata is None else 2 * (rows.n - int(np.bincount(rows.strata).max()))
    return min(max(informative, 2 * rows.family.n_events(rows.outcome)), rows.n)


def _independent_values(x: Floats, rows: Sample) -> float:
    """From the number of groups, for a predictor that is constant within them, up to the number of observed rows."""
    observed = ~np.isnan(x)
    if rows.groups is None or not observed.any():
        return float(observed.sum())
    ranks = np.unique(x[observed], return_inverse=True)[1]
    group = np.unique(rows.groups[observed], return_inverse=True)[1]
    within = ranks - (np.bincount(group, ranks) / np.bincount(group))[group]
    return float(group.max() + 1 + within @ within / (ranks.var() or 1.0))
