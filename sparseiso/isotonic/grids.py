"""The mean of isotonic fits on several shifted grids of quantile bins. Each is monotone, so their mean is."""

from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.ranks import midrank_shares, rank_columns
from sparseiso.isotonic.monotone import Monotone, Rule, fit_monotone

_SHIFTS = (0.0, 0.25, 0.5, 0.75)  # of a bin's width


@dataclass(frozen=True)
class Grid:
    edges: tuple[Floats, ...]  # for each coordinate, the values at which a new bin starts
    function: Monotone  # of the bins' numbers


@dataclass(frozen=True)
class GridAverage:
    grids: tuple[Grid, ...]

    def predict(self, points: Floats, rule: Rule = "blend") -> Floats:
        return np.mean([grid.function.predict(_cells(points, grid.edges), rule) for grid in self.grids], axis=0)


def _cells(points: Floats, edges: tuple[Floats, ...]) -> Floats:
    return np.column_stack([np.searchsorted(cuts, x, side="right") for cuts, x in zip(edges, points.T)]).astype(float)


def fit_grids(points: Floats, y: Floats, w: Floats) -> tuple[GridAverage, Floats]:
    """The function, and its values at `points`. w counts rows."""
    # Bins narrow at the rate that suits a histogram in s dimensions.
    bins = int(np.clip(round(1.25 * w.sum() ** (1 / (points.shape[1] + 2))), 4, 50))
    axes = [(np.unique(x), midrank_shares(ranks, w)) for x, ranks in zip(points.T, rank_columns(points))]
    grids, fitted = [], np.zeros(len(y))
    for shift in _SHIFTS:
        edges = tuple(_edges(values, shares, (np.arange(1, bins + 1) - shift) / bins) for values, shares in axes)
        function, values = fit_monotone(_cells(points, edges), y, w)
        grids.append(Grid(edges, function))
        fitted += values / len(_SHIFTS)
    return GridAverage(tuple(grids)), fitted


def _edges(values: Floats, shares: Floats, cuts: Floats) -> Floats:
    """Half way between the training values on either side of each cut."""
    above = np.unique(np.searchsorted(shares.round(10), cuts.round(10)))
    above = above[(above > 0) & (above < len(values))]
    middle = values[above - 1] / 2 + values[above] / 2
    return np.where(middle > values[above - 1], middle, values[above])
