"""A measurement, judged by squared error."""

import math
from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats, near_one, standardised
from sparseiso.families.base import Family, Words
from sparseiso.measures.measure import Measure, mean_of, mean_square, share_removed
from sparseiso.measures.tested import Tested


@dataclass(frozen=True)
class Gaussian(Family[Floats]):
    name = "gaussian"
    words = Words("mean squared", "squared error", "Student", "prediction", "linear")
    losses = ("squared",)
    diagnostics = ("residuals",)
    interval_range = (-math.inf, math.inf)

    def error(self, tested: Tested[Floats]) -> Measure:
        return mean_square(tested.outcome - tested.predicted, tested)

    def measures(self, tested: Tested[Floats]) -> dict[str, Measure]:
        error = self.error(tested)
        y = tested.outcome - tested.outcome[0]  # so that a constant has a spread of exactly 0
        spread = mean_of((y - np.average(y, weights=tested.w)) ** 2, tested)
        return {"error": error, "rsquared": share_removed(error, spread, tested)}

    def statistics(self, outcome: Floats, w: Floats, fitted: Floats) -> dict[str, float]:
        return least_squares(outcome, w, fitted)


def least_squares(y: Floats, w: Floats, fitted: Floats, stretch: float = 1.0) -> dict[str, float]:
    """R-squared, found on a scale where no square is too small or too large for a float; and the sum of squares."""
    scaled, unit = standardised(y)
    scaled -= scaled[w.argmax()]
    scaled_w = near_one(w)
    total = float(scaled_w @ (scaled - np.average(scaled, weights=scaled_w)) ** 2)
    left = float(scaled_w @ ((y - fitted) / unit) ** 2)
    return {"rsquared": 1 - left / total if total else math.nan, "ssr": float(w @ (y - fitted) ** 2) * stretch**2}
