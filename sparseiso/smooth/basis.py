"""The functions of each column.

A number has its standardised value, cosines of (mostly) its rank share, and a step at each value that many rows tie at.
Far out in a tail its value stops at a fence, and a line of the tail's own takes over, so that rows there can follow a
trend and yet cannot bend the rest.

A factor has an indicator a level, or one column of scores if it has many levels. Either may have an indicator of a
missing value, where its other functions are those of the median. Each function is known by its values at the column's
nodes, so monotonicity can be checked, and the fit stored, at the nodes alone.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.design.sample import Sample
from sparseiso.linear.numbers import MOST_INDICATORS, LevelScores
from sparseiso.linear.residuals import Residuals
from sparseiso.smooth.surface import locate

# The resolution of a monotone column, which can bend but not follow noise; and of a free one, which can follow the
# hours of a day. The numbers of knots are odd, so that one is at the median.
_KNOTS, _FREE_KNOTS = 13, 25
WAVES, _FREE_WAVES = 4, 16
_VALUE_SHARE = 0.3  # of the cosines' argument; the rest is the rank share. On ranks alone they cannot bend in a tail
_FENCE = 8  # a tail starts this many inter-decile ranges beyond the deciles
_MOST_TAILS = 2  # on each side: a long tail, and wild values beyond even that
# A value gets a step if over a twentieth of the rows tie at it, and that is over three times the usual share.
_TIED_SHARE, _TIED_RATIO = 0.05, 3
_MOST_ROWS_IN_DOUBLE = 300_000  # past this the functions would fill the memory, and are kept to seven digits
# The kinds of function. Each kind of one column is a block, which may be given a prior variance of its own.
LINE, WAVE, STEP, TAIL, LEVEL, MISSING = range(6)
_ROWS_PER_NUISANCE = 10  # with fewer rows a function, the other candidates would absorb the levels' effects


@dataclass(frozen=True, eq=False)
class ColumnBasis:
    knots: Floats
    at_nodes: Floats  # (knots + 1, functions)
    at_rows: Floats  # (n, functions), centred
    kinds: Ints  # of each function
    trend: Floats  # each function's least-squares slope on the first cosine, reversed to rise; 0 for a factor
    is_free: bool

    @cached_property
    def waves(self) -> Ints:
        """For each function, which cosine it is, counting from 1; 0 if it is none."""
        return np.cumsum(self.kinds == WAVE) * (self.kinds == WAVE)

    @property
    def is_number(self) -> bool:
        return bool(self.kinds[0] == LINE)

    @property
    def is_plain(self) -> bool:
        """Whether it is monotone, and has no missing values."""
        return not self.is_free and self.kinds[-1] != MISSING


def _distribution(x: Floats, w: Floats) -> tuple[Floats, Floats, Floats, float]:
    """The distinct values; each one's share of the weight; the share at or below it; and the median."""
    missing = np.isnan(x)
    values, which = np.unique(np.zeros(1) if missing.all() else x[~missing], return_inverse=True)
    mass = np.ones(1) if missing.all() else np.bincount(which, w[~missing]) / w[~missing].sum()
    through = np.cumsum(mass).round(10)
    median = values[np.searchsorted(through, 0.5)] / 2 + values[np.searchsorted(through, 0.5, "right")] / 2
    return values, mass, through, median


def line_basis(x: Floats, w: Floats, is_free: bool) -> ColumnBasis:
    """The first function of `number_basis` alone, which is much quicker to find."""
    values, _, through, median = _distribution(x, w)
    fences = _fences(values, through)
    knots, (low, high) = np.unique(fences), fences[_MOST_TAILS : _MOST_TAILS + 2]
    line = (np.r_[knots, median, np.where(np.isnan(x), median, x)].clip(low, high) - low) / (high - low or 1.0)
    at_nodes, at_rows = np.split(line[:, None], [len(knots) + 1])
    line -= w @ at_rows / w.sum()
    line /= np.sqrt(w @ at_rows**2 / w.sum()) if high > low else 1.0
    return ColumnBasis(knots, at_nodes, at_rows, np.array([LINE]), np.ones(1), is_free)


def number_basis(x: Floats, w: Floats, is_free: bool = False) -> ColumnBasis:
    missing = np.isnan(x)
    values, mass, through, median = _distribution(x, w)
    knots, tied = _knots(values, mass, through, is_free)
    fences = _fences(values, through)
    knots = np.union1d(knots, fences)
    stretches = np.diff(fences)
    lines = (knots[:, None].clip(fences[:-1], fences[1:]) - fences[:-1]) / np.where(stretches > 0, stretches, 1.0)
    value, tails = lines[:, _MOST_TAILS], lines[:, (stretches > 0) & (np.arange(len(stretches)) != _MOST_TAILS)]
    share = (1 - _VALUE_SHARE) * np.interp(knots, values, through - mass / 2) + _VALUE_SHARE * value
    n_waves = min(_FREE_WAVES, max(len(knots) - 1, 2)) if is_free else WAVES
    waves = np.cos(np.pi * np.arange(1, n_waves + 1) * share[:, None])
    at_knots = np.column_stack([value, waves, knots[:, None] == tied, tails])
    kinds = np.repeat([LINE, WAVE, STEP, TAIL], [1, n_waves, len(tied), tails.shape[1]])
    at_nodes = np.vstack([at_knots, [np.interp(median, knots, function) for function in at_knots.T]])
    if missing.any():
        at_nodes = np.column_stack([at_nodes, np.arange(len(at_nodes)) == len(knots)])
        kinds = np.append(kinds, MISSING)
    lower, fraction = locate(knots, x)
    rises = np.diff(at_nodes, axis=0).T.take(lower, axis=1)
    rises *= fraction
    rises += at_nodes.T.take(lower, axis=1)
    at_rows = rises.T
    centre = w @ at_rows / w.sum()
    at_nodes -= centre
    at_rows -= centre
    for line in np.flatnonzero((kinds == LINE) | (kinds == TAIL)):
        spread = np.sqrt(w @ at_rows[:, line] ** 2 / w.sum()) if len(knots) > 1 else 1.0
        at_nodes[:, line] /= spread
        at_rows[:, line] /= spread
    trend = -(w * at_rows[:, 1]) @ at_rows / ((w @ at_rows[:, 1] ** 2) or 1.0) * (kinds != MISSING)
    kept = at_rows if len(x) <= _MOST_ROWS_IN_DOUBLE else at_rows.astype(np.float32)
    return ColumnBasis(knots, at_nodes, kept, kinds, trend, is_free)


def _knots(values: Floats, mass: Floats, through: Floats, is_free: bool) -> tuple[Floats, Floats]:
    """Quantiles, and the values that get a step. `through` is the share of the weight at or below each value."""
    count = _FREE_KNOTS if is_free else _KNOTS
    knots, tied = values, np.empty(0, int)
    if len(values) > count:
        even = np.linspace(0, 1, count)
        # The quantiles are closer in the tails, where the values lie far apart.
        quantiles = values[np.searchsorted(through, (0.4 * even + 0.3 * (1 - np.cos(np.pi * even))).round(10))]
        # Where many rows tie, quantiles repeat; the spare knots go evenly among the distinct values.
        spare = count - len(np.unique(quantiles))
        knots = np.union1d(quantiles, values[np.linspace(0, len(values) - 1, spare + 2).round().astype(int)])
    if len(values) > _KNOTS:
        tied = np.flatnonzero(mass.round(10) > max(_TIED_SHARE, _TIED_RATIO / len(values)))
        tied = tied if is_free else tied[(tied == 0) | (tied == len(values) - 1)]  # only those can be monotone
        knots = np.union1d(knots, values[np.clip(np.r_[tied - 1, tied, tied + 1], 0, len(values) - 1)])
    return knots, values[tied]


def _fences(values: Floats, through: Floats) -> Floats:
    """The ends of the lower tails, the bulk and the upper tails, ascending. A tail that has no rows has no length."""
    low, high = values[np.searchsorted(through, [0.1, 0.9])]
    return np.array([*-_upper_fences(-values[::-1], -high, -low)[::-1], *_upper_fences(values, low, high)])


def _upper_fences(values: Floats, low: float, high: float) -> Floats:
    """A stretch ends at the last value within `_FENCE` times its typical value's distance from the lower decile."""
    fences = np.full(_MOST_TAILS + 1, values[-1])
    beyond, typical = values[values > high], high
    for k in range(_MOST_TAILS):
        if not len(beyond):
            break
        if k or high == low:
            typical = beyond[(len(beyond) - 1) // 2]
        fences[k] = values[values <= typical + _FENCE * (typical - low)][-1]
        beyond = values[values > fences[k]]
    return fences


def factor_basis(codes: Floats, n_levels: int, w: Floats, residuals: Residuals) -> ColumnBasis:
    """A level that no row has, like one that is new, gets the mean over the rows."""
    nodes = np.where(np.isnan(codes), n_levels + 1, codes).astype(int)
    mass = np.bincount(nodes, w, n_levels + 2) / w.sum()
    seen = np.flatnonzero(mass)
    if len(seen) > MOST_INDICATORS:
        scores = LevelScores.of(codes, n_levels, residuals)
        at_nodes, at_rows = scores.by_node[:, None], scores.left_out[:, None]
        centre = w @ at_rows / w.sum()
        spread = np.sqrt(w @ (at_rows - centre) ** 2 / w.sum()) + 1e-300
        at_nodes, at_rows = (at_nodes - mass @ at_nodes) / spread, (at_rows - centre) / spread
    else:
        at_nodes = (np.arange(len(mass))[:, None] == seen) - mass[seen]
        at_rows = at_nodes[nodes]
    at_nodes[mass == 0] = 0
    kinds = np.full(at_nodes.shape[1], LEVEL)
    return ColumnBasis(np.arange(n_levels + 1.0), at_nodes, at_rows, kinds, np.zeros(len(kinds)), True)


def bases(sample: Sample, is_free: Bools, residuals: Residuals) -> list[ColumnBasis]:
    """A factor of many levels comes last, since its scores are of what the other columns leave."""
    w = sample.counts
    basis: dict[int, ColumnBasis] = {}
    for k in np.argsort(sample.n_levels, kind="stable").tolist():
        if not (n_levels := sample.n_levels[k]):
            basis[k] = number_basis(sample.X[:, k], w, bool(is_free[k]))
            continue
        others = [column.at_rows[:, column.waves <= WAVES] for column in basis.values() if n_levels > MOST_INDICATORS]
        given = np.column_stack([np.empty((sample.n, 0)), *others])[:, : int(w.sum()) // _ROWS_PER_NUISANCE]
        basis[k] = factor_basis(sample.X[:, k], n_levels, w, residuals.with_columns(given))
    return [basis[k] for k in range(len(basis))]
