"""A fitted smooth function, as tables of its values at the knots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats, Ints

_REACH = 0.5  # how far past its knots a column's trend goes on, as a share of their range


def locate(knots: Floats, x: Floats) -> tuple[Ints, Floats]:
    """For each value, the knot below it and the share of the way to the next. Beyond the knots, the nearest."""
    lower = np.clip(np.searchsorted(knots, x) - 1, 0, max(np.searchsorted(knots, knots[-1]) - 1, 0))
    width = knots[lower + 1] - knots[lower]
    inside = np.clip(x, knots[0], knots[-1]) - knots[lower]
    return lower, np.divide(inside, width, out=np.zeros(len(x)), where=width > 0)


@dataclass(frozen=True)
class Surface:
    """A sum of a curve for each of m columns and a table for each of P pairs, each linear between the knots."""

    knots: Floats  # (m, K)
    curves: Floats  # (m, K)
    pairs: Ints  # (P, 2)
    tables: Floats  # (P, K, K)
    trends: Floats  # (m, 2): what each column adds per range of its knots, below them and above them

    @classmethod
    def flat(cls) -> "Surface":
        """Of no columns."""
        return cls(np.empty((0, 2)), np.empty((0, 2)), np.empty((0, 2), int), np.empty((0, 2, 2)), np.empty((0, 2)))

    def at(self, values: Floats) -> Floats:
        """The function at each row of `values` (n, m)."""
        total = np.zeros(len(values))
        places = [locate(knots, x) for knots, x in zip(self.knots, values.T)]
        for knots, curve, trend, x, (lower, fraction) in zip(self.knots, self.curves, self.trends, values.T, places):
            total += _between(curve[lower], curve[lower + 1], fraction)
            if (span := knots[-1] - knots[0]) > 0:
                total -= trend[0] * np.clip(knots[0] - x, 0, _REACH * span) / span
                total += trend[1] * np.clip(x - knots[-1], 0, _REACH * span) / span
        for (j, k), table in zip(self.pairs, self.tables):
            row, down = places[j]
            column, across = places[k]
            near = _between(table[row, column], table[row, column + 1], across)
            far = _between(table[row + 1, column], table[row + 1, column + 1], across)
            total += _between(near, far, down)
        return total


def _between(start: Floats, end: Floats, fraction: Floats) -> Floats:
    return start + fraction * (end - start)


def with_trends(knots: Floats, curves: Floats, pairs: Ints, tables: Floats) -> Surface:
    """Beyond the knots a curve goes on at its mean slope, or at its last one if gentler. So a line stays one."""
    trends = np.zeros((len(knots), 2))
    for column, (x, curve) in enumerate(zip(knots, curves)):
        curve = curve + tables[pairs[:, 0] == column].mean(axis=2).sum(axis=0)
        curve = curve + tables[pairs[:, 1] == column].mean(axis=1).sum(axis=0)
        if len(steps := np.flatnonzero(np.diff(x))):
            ends = steps[[0, -1]]
            rise = curve[-1] - curve[0]
            trends[column] = np.clip(
                np.diff(curve)[ends] * ((x[-1] - x[0]) / np.diff(x)[ends]), min(rise, 0), max(rise, 0)
            )
    return Surface(knots, curves, pairs, tables, trends)


def combine(parts: Sequence[tuple[float, Ints, Surface]]) -> tuple[Ints, Surface]:
    """The weighted sum of surfaces, each given with its weight and its columns; and the columns of the sum."""
    used = np.unique(np.concatenate([columns for _, columns, _ in parts]))
    n_knots = parts[0][2].knots.shape[1]
    knots, curves = np.zeros((2, len(used), n_knots))
    trends = np.zeros((len(used), 2))
    tables: dict[tuple[int, ...], Floats] = {}
    for weight, columns, surface in parts:
        places = np.searchsorted(used, columns)
        knots[places] = surface.knots
        curves[places] += weight * surface.curves
        trends[places] += weight * surface.trends
        for pair, table in zip(map(tuple, places[surface.pairs].tolist()), surface.tables):
            tables[pair] = tables.get(pair, 0.0) + weight * table
    pairs = np.array(list(tables), int).reshape(-1, 2)
    return used, Surface(knots, curves, pairs, np.array(list(tables.values())).reshape(-1, n_knots, n_knots), trends)
