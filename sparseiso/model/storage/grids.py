"""The smoothed fit of format 1. Nothing fits one any more, but a stored one must predict exactly what it did.

It is half a mean of isotonic fits on shifted grids of bins, and half a linear or logistic trend. Frozen.
"""

from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.estimation.solution import Rule
from sparseiso.exact.isotonic.monotone import Monotone


@dataclass(frozen=True)
class Grid:
    edges: tuple[Floats, ...]  # for each coordinate, the values at which a new bin starts
    function: Monotone  # of the bins' numbers

    def predict(self, points: Floats, rule: Rule) -> Floats:
        cells = [np.searchsorted(cuts, x, side="right") for cuts, x in zip(self.edges, points.T)]
        return self.function.predict(np.column_stack(cells).astype(float), rule)


@dataclass(frozen=True)
class GridsAndTrend:
    grids: tuple[Grid, ...]
    intercept: float
    slopes: Floats
    logit: bool
    low: Floats  # the trend is flat outside these
    high: Floats

    def predict(self, points: Floats, rule: Rule) -> Floats:
        link = self.intercept + np.clip(points, self.low, self.high) @ self.slopes
        trend = np.exp(-np.logaddexp(0, -link)) if self.logit else link
        return (np.mean([grid.predict(points, rule) for grid in self.grids], axis=0) + trend) / 2
