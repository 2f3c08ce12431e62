"""The smoothed fit of format 1. Nothing fits one any more, but a stored one must predict exactly what it did.

It is half a mean of isotonic fits on shifted grids of bins, and half a linear or logistic trend. Frozen.
"""

from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.estimators.steps import ALL_BOUNDS, Step
from sparseiso.solvers.isotonic.monotone import Monotone, Rule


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


def smoothed_on_grids(average: int) -> Step:
    note = (
        "The fit is smoothed: half a mean of isotonic fits on shifted grids, and half a monotone linear trend. "
        "Supports are ranked by its sum of squares plus a penalty on weak rank correlations. Compare 'loss if "
        "dropped' with the sum of squares alone."
    )
    chooser = f"the smoothed fit chose from the {max(25, average)} supports of least isotonic loss"
    return Step("smoothed", ALL_BOUNDS, "the fit is averaged or smoothed", note, chooser=chooser)
