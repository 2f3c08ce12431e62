"""A measurement, judged by squared error."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sparseiso.core.arrays import Floats, near_one, standardised
from sparseiso.families.abilities import Intervals, Numeric
from sparseiso.families.base import LinkFunction, Noise, Words
from sparseiso.families.likelihood import Likelihood, MeanLikelihood
from sparseiso.families.measures.calibration import calibration_slope
from sparseiso.families.measures.measure import Measure, mean_of, mean_square, share_removed
from sparseiso.families.measures.tested import Forecast, Tested


@dataclass(frozen=True)
class Gaussian(Numeric, Intervals):
    name = "gaussian"
    link_function = LinkFunction("identity", "the response's units")
    words = Words(
        error="mean squared",
        score="squared error",
        interval="Student",
        prediction="prediction",
        linear="linear",
        effect="difference",
        is_ratio=False,
    )
    losses = ("squared",)
    widest_offset = math.inf

    def likelihood(self, outcome: Floats, w: Floats) -> Likelihood:
        scaled, unit = standardised(outcome)
        centred = scaled - np.average(scaled, weights=w)
        spread = math.sqrt(np.average(centred**2, weights=w)) or 1.0
        likelihood = _LeastSquares(centred / spread, w)
        likelihood.unit = unit * spread
        likelihood.origin = float(outcome[0] - unit * centred[0])
        return likelihood

    def forecast(self, link: Floats, own: Floats) -> Forecast:
        return Forecast(link + own[0])

    def draw(self, truth: Forecast, noise: Noise[Floats]) -> Floats:
        residuals, means = noise.from_like_rows(truth.value, noise.held_out.outcome - noise.held_out.predicted)
        return truth.value + residuals - means

    def training_loss(self, outcome: Floats, w: Floats, link: Floats, own: Floats) -> float:
        return float(w @ (outcome - link - own[0]) ** 2)

    def error(self, tested: Tested[Floats]) -> Measure:
        return mean_square(tested.outcome - tested.predicted, tested)

    def measures(self, tested: Tested[Floats]) -> dict[str, Measure]:
        error = self.error(tested)
        net = tested.outcome - tested.offset  # what is left for a model to explain
        y = net - net[0]  # so that a constant has a spread of exactly 0
        spread = mean_of((y - np.average(y, weights=tested.w)) ** 2, tested)
        unit = standardised(net)[1]
        likelihood = _LeastSquares((tested.outcome - net[0]) / unit, tested.w)
        slope = calibration_slope(likelihood, (tested.predicted - net[0]) / unit, tested.offset / unit, tested)
        return {
            "error": error,
            "rsquared": share_removed(error, spread, tested),
            "calibration_slope": slope,
            "calibration_intercept": replace(
                mean_of(tested.outcome - tested.predicted, tested), limits=(-math.inf, math.inf)
            ),
        }

    def statistics(self, outcome: Floats, w: Floats, fitted: Floats) -> dict[str, float]:
        return least_squares(outcome, w, fitted)


class _LeastSquares(MeanLikelihood):
    """Priors are relative to the noise's variance, so only the evidence depends on it, and integrates it out."""

    is_quadratic = True
    heavy_tailed = True

    def first_intercept(self) -> float:
        return 0.0

    def row_values(self, link: Floats) -> Floats:
        return -((self.y - link) ** 2) / 2

    def moments(self, link: Floats) -> tuple[Floats, Floats]:
        return link, np.ones(link.shape)

    def dispersion(self, pearson: float) -> float:
        return pearson

    def profiled(self, value: Floats) -> Floats:
        n = self.w.sum()
        return -n / 2 * np.log(np.maximum(-2 * value / n, 1e-20))


def least_squares(y: Floats, w: Floats, fitted: Floats, stretch: float = 1.0) -> dict[str, float]:
    """R-squared, found on a scale where no square is too small or too large for a float; and the sum of squares."""
    scaled, unit = standardised(y)
    scaled -= scaled[w.argmax()]
    scaled_w = near_one(w)
    total = float(scaled_w @ (scaled - np.average(scaled, weights=scaled_w)) ** 2)
    left = float(scaled_w @ ((y - fitted) / unit) ** 2)
    return {"rsquared": 1 - left / total if total else math.nan, "ssr": float(w @ (y - fitted) ** 2) * stretch**2}
