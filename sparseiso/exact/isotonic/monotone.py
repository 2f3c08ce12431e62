"""A fitted monotone function, and the three rules that extend it to new points."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.ranks import midrank_shares, rank_columns
from sparseiso.estimation.solution import Rule
from sparseiso.exact.isotonic.frontier import Frontier, blend, frontier, highest_level, minimal_rows
from sparseiso.exact.isotonic.solve import isotonic_regression

_CHUNK_ROWS = 50_000  # only a chunk size


@dataclass(frozen=True)
class Monotone:
    """A function that increases with each of s coordinates."""

    levels: Floats  # the distinct fitted values, ascending
    knots: tuple[Floats, ...]  # each coordinate's distinct training values
    shares: tuple[Floats, ...]  # their mid-rank shares
    lower: Floats  # (k, s): the lowest rows of each level
    lower_level: Ints
    upper: Floats  # the highest rows of each level, from the top level down
    upper_level: Ints

    @cached_property
    def _frontiers(self) -> tuple[Frontier, Frontier]:
        return (
            frontier(self._ranks(self.lower, "left"), self._shares(self.lower), self.lower_level),
            frontier(
                -self._ranks(self.upper, "left"), -self._shares(self.upper), len(self.levels) - 1 - self.upper_level
            ),
        )

    def _ranks(self, points: Floats, side: Literal["left", "right"]) -> Ints:
        return np.array([np.searchsorted(knots, x, side) for knots, x in zip(self.knots, points.T)]).T.copy()

    def _shares(self, points: Floats) -> Floats:
        return np.column_stack([np.interp(x, *axis) for x, axis in zip(points.T, zip(self.knots, self.shares))])

    def predict(self, points: Floats, rule: Rule = "blend") -> Floats:
        """Values at finite `points` (n, s), in memory that does not grow with n."""
        out = np.empty(len(points))
        for start in range(0, len(points), _CHUNK_ROWS):
            rows = slice(start, start + _CHUNK_ROWS)
            out[rows] = self._predict(np.array(points[rows], np.float64, order="C"), rule)
        return out

    def _predict(self, points: Floats, rule: Rule) -> Floats:
        lower, upper = self._frontiers
        span = np.zeros((2, len(points)), np.int64)
        if rule != "max":
            highest_level(lower, self._ranks(points, "right") - 1, span[0])
        if rule != "min":
            highest_level(upper, -self._ranks(points, "left"), span[1])
            span[1] = len(self.levels) - 1 - span[1]
        if rule != "blend":
            return self.levels[span[int(rule == "max")]]
        shares, out = self._shares(points), np.empty(len(points))
        both = np.array([shares, -shares], order="C")
        blend(lower, upper, self.levels.copy(), both, span, np.empty((2, len(self.levels))), out)
        return out


def fit_monotone(points: Floats, y: Floats, w: Floats) -> tuple[Monotone, Floats]:
    """The weighted least-squares increasing function of `points` (n, s), and its values there."""
    ranks = rank_columns(points)
    fitted = isotonic_regression(ranks, y, w)
    levels, level = np.unique(fitted, return_inverse=True)
    lower, upper = minimal_rows(points, level), minimal_rows(-points, -level)
    function = Monotone(
        levels=levels,
        knots=tuple(np.unique(x) for x in points.T),
        shares=tuple(midrank_shares(r, w) for r in ranks),
        lower=points[lower],
        lower_level=level[lower],
        upper=points[upper],
        upper_level=level[upper],
    )
    return function, fitted


def comparable_share(points: Floats, w: Floats, most_rows: int = 1000) -> float:
    """The weighted share of pairs of different rows of which one is at or below the other.

    A long table is judged on evenly spaced rows.
    """
    rows = np.lexsort(points.T)[:: -(-len(points) // most_rows)]
    w = w[rows] / w[rows].max()
    below = np.ones((len(rows), len(rows)), bool)
    for x in points[rows].T:
        below &= x[:, None] <= x
    pairs = w.sum() ** 2 - w @ w
    return float((w @ (below | below.T) @ w - w @ w) / pairs) if pairs > 0 else 1.0
