"""The functions of each column, and the priors on their coefficients.

A column has its standardised value, and cosines of (mostly) its rank share. Each function is known by its values at
the column's knots and is linear between them, so monotonicity can be checked, and the fit stored, at the knots alone.
A pair of columns has the product of the two values, and three products of their slowest cosines.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.solvers.smooth.surface import locate

KNOTS = 13  # for each column; odd, so that one is at the median. A choice of resolution, not a derived value
WAVES = 4  # cosines for each column: few, so that a curve can bend but not follow noise
_VALUE_SHARE = 0.3  # of the cosines' argument; the rest is the rank share. On ranks alone they cannot bend in a tail
# The knots' quantiles are closer in the tails, where the values lie far apart.
_EVEN = np.linspace(0, 1, KNOTS)
_QUANTILES = (0.4 * _EVEN + 0.3 * (1 - np.cos(np.pi * _EVEN))).round(10)
_FENCE = 8  # a value this many inter-decile ranges beyond the deciles is an outlier, and counts as lying there

# For a pair: which function of the first column, which of the second, and the share of the prior variance.
PRODUCTS = np.array([[0, 0], [1, 1], [1, 2], [2, 1]])
_PRODUCT_SHARES = np.array([0.5, 1, 0.25, 0.25])  # the wavier products are given less
_MOST_WITH_ALL_PRODUCTS = 5  # predictors; past this a pair has only the product of its values
_MOST_WITH_PAIRS = 10  # and past this the fit is additive

_SIZES = (0.03, 0.15, 0.75, 4, 20)  # the prior variance of a slope, in units of the noise variance
_BENDS = ((0, 0), (0.1, 0.01), (1, 0.01), (1, 0.2))  # that of the curves and of the pairs, as shares of it
_FLAT_SIZES = (300, 1e4)  # for lines only: nearly collinear columns need large slopes that cancel
_ADDITIVE_SIZES = (0.001, 0.003, 0.01, 0.03, 0.15, 0.75, 4)  # from lower, as many slopes share the signal
_ADDITIVE_WAVES = 2  # fewer than WAVES, since this model holds many columns at once
_ABSENT = 1e-12  # the variance of a function that a prior leaves out


@dataclass(frozen=True)
class Basis:
    """Arrays have a first axis by column. A column with few values repeats its last knot."""

    knots: Floats  # (m, KNOTS)
    at_knots: Floats  # (m, KNOTS, 1 + WAVES)
    at_rows: Floats  # (m, n, 1 + WAVES)
    trend: Floats  # (m, 1 + WAVES): each function's least-squares slope on the first cosine, reversed to rise

    @classmethod
    def of(cls, X: Floats, w: Floats) -> "Basis":
        knots, at_knots, at_rows = zip(*(_column(x, w) for x in X.T))
        trend = [-(w * rows[:, 1]) @ rows / ((w @ rows[:, 1] ** 2) or 1.0) for rows in at_rows]
        return cls(np.array(knots), np.array(at_knots), np.array(at_rows), np.array(trend))


def _column(x: Floats, w: Floats) -> tuple[Floats, Floats, Floats]:
    values, which = np.unique(x, return_inverse=True)
    mass = np.bincount(which, w) / w.sum()
    through = np.cumsum(mass).round(10)
    knots = _knots(values, through)
    lower, fraction = locate(knots, x)
    share = np.interp(knots, values, through - mass / 2)
    value = (knots - knots[0]) / ((knots[-1] - knots[0]) or 1.0)
    share = (1 - _VALUE_SHARE) * share + _VALUE_SHARE * value
    at_knots = np.column_stack([value, *(np.cos(np.pi * k * share) for k in range(1, WAVES + 1))])
    at_rows = at_knots[lower] + fraction[:, None] * (at_knots[lower + 1] - at_knots[lower])
    centre = w @ at_rows / w.sum()
    scale = np.ones(1 + WAVES)
    scale[0] = np.sqrt(w @ (at_rows[:, 0] - centre[0]) ** 2 / w.sum()) or 1.0
    return knots, (at_knots - centre) / scale, (at_rows - centre) / scale


def _knots(values: Floats, through: Floats) -> Floats:
    """Quantiles. `through` is the share of the weight at or below each distinct value."""
    if len(values) > KNOTS:
        quantiles = values[np.searchsorted(through, _QUANTILES)]
        # Where many rows tie, quantiles repeat; the spare knots go evenly among the distinct values.
        spare = KNOTS - len(np.unique(quantiles))
        spread = values[np.linspace(0, len(values) - 1, spare + 2).round().astype(int)]
        knots = np.union1d(quantiles, spread)
    else:
        knots = values
    low, high = values[np.searchsorted(through, [0.1, 0.9])]
    if high > low:
        knots = np.unique(knots.clip(low - _FENCE * (high - low), high + _FENCE * (high - low)))
    return np.pad(knots, (0, KNOTS - len(knots)), mode="edge")


@dataclass(frozen=True, eq=False)
class Shape:
    """Which functions a model of s columns has: those of each column in turn, and then those of each pair."""

    s: int
    n_own: int  # functions a column
    pairs: Ints  # (P, 2)
    products: Ints  # (functions a pair, 2): rows of PRODUCTS
    variances: Floats  # (priors, functions)

    def design(self, basis: Basis, columns: Ints) -> Floats:
        rows = basis.at_rows[columns]
        own = rows[:, :, : self.n_own].transpose(1, 0, 2).reshape(rows.shape[1], -1)
        first, second = self.products.T
        return np.column_stack([own, *(rows[j][:, first] * rows[k][:, second] for j, k in self.pairs)])

    def tables(self, at_knots: Floats, coefficients: Floats) -> tuple[Floats, Floats]:
        """The function at the knots: a curve a column (s, KNOTS), and a table a pair (P, KNOTS, KNOTS)."""
        own = coefficients[: self.s * self.n_own].reshape(self.s, self.n_own, 1)
        shared = coefficients[self.s * self.n_own :].reshape(len(self.pairs), 1, len(self.products))
        first = at_knots[self.pairs[:, 0]][:, :, self.products[:, 0]]
        second = at_knots[self.pairs[:, 1]][:, :, self.products[:, 1]]
        return (at_knots[:, :, : self.n_own] @ own)[:, :, 0], (first * shared) @ second.transpose(0, 2, 1)


def own_variances(size: float, bend: float, n_waves: int) -> Floats:
    """The prior variances of one column's functions."""
    return np.maximum(size * np.r_[1, bend / np.arange(1, n_waves + 1) ** 2], _ABSENT)


@cache
def support_shape(s: int) -> Shape:
    pairs = np.array(list(combinations(range(s), 2)) if s <= _MOST_WITH_PAIRS else [], int).reshape(-1, 2)
    products = PRODUCTS if s <= _MOST_WITH_ALL_PRODUCTS else PRODUCTS[:1]
    shares = _PRODUCT_SHARES[: len(products)] * 2 / max(s - 1, 2)  # a column's interactions add up alike for any s
    grid = [(size, *bends) for size in _SIZES for bends in _BENDS] + [(size, 0, 0) for size in _FLAT_SIZES]
    variances = [
        np.r_[np.tile(own_variances(size, bend, WAVES), s), np.tile(size * interaction * shares, len(pairs))]
        for size, bend, interaction in grid
    ]
    return Shape(s, 1 + WAVES, pairs, products, np.maximum(variances, _ABSENT))


@cache
def additive_shape(m: int) -> Shape:
    grid = [(size, bend) for size in _ADDITIVE_SIZES for bend in (0, 1)] + [(size, 0) for size in _FLAT_SIZES]
    variances = [np.tile(own_variances(size, bend, _ADDITIVE_WAVES), m) for size, bend in grid]
    return Shape(m, 1 + _ADDITIVE_WAVES, np.empty((0, 2), int), PRODUCTS[:0], np.array(variances))
