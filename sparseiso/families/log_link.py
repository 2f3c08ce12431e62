"""What counts and amounts share: a log link, and a variance that is a power of the mean."""

import math
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.families.abilities import Intervals, Numeric
from sparseiso.families.base import LinkFunction, Noise
from sparseiso.families.measures.calibration import calibration_intercept, calibration_slope
from sparseiso.families.measures.measure import Measure, mean_of, observed_expected, share_removed, skewed
from sparseiso.families.measures.tested import Forecast, Tested

_LARGEST_LINK = 100.0  # a mean of 3e43, whose powers are still finite


class LogLink(Numeric, Intervals):
    """A subclass gives its `name`, `words`, `variance_power`, `likelihood` and `deviance`."""

    link_function = LinkFunction("log", "log mean", _LARGEST_LINK)
    variance_power: ClassVar[float]

    @abstractmethod
    def deviance(self, outcome: Floats, mean: Floats) -> Floats:
        """Each row's, at a dispersion of 1."""

    @property
    def interval_range(self) -> tuple[float, float]:
        return 0.0, math.inf

    def axis_label(self) -> str:
        return f"expected {self.response}"

    def inverse_link(self, link: Floats) -> Floats:
        return np.exp(np.clip(link, -_LARGEST_LINK, _LARGEST_LINK))

    def forecast(self, link: Floats, own: Floats) -> Forecast:
        return Forecast(self.inverse_link(link + own[0]))

    def draw(self, truth: Forecast, noise: Noise[Floats]) -> Floats:
        ratios, means = noise.from_like_rows(truth.value, noise.held_out.outcome / noise.held_out.predicted)
        return truth.value * ratios / np.where(means > 0, means, 1)

    def error(self, tested: Tested[Floats]) -> Measure:
        return skewed(mean_of(self.deviance(tested.outcome, tested.predicted), tested), tested)

    def measures(self, tested: Tested[Floats]) -> dict[str, Measure]:
        error = self.error(tested)
        likelihood = self.likelihood(tested.outcome, tested.w)
        link = finite_log(tested.predicted) - likelihood.origin
        exposure = np.exp(tested.offset - tested.offset.max())
        pull = tested.w * exposure ** (1 - self.variance_power)
        rate = (pull * tested.outcome).sum() / (pull * exposure).sum()  # the constant of least deviance
        null = mean_of(self.deviance(tested.outcome, rate * exposure), tested)
        return {
            "error": error,
            "deviance_explained": share_removed(error, null, tested),
            "mean_absolute_error": mean_of(np.abs(tested.outcome - tested.predicted), tested),
            "calibration_slope": calibration_slope(likelihood, link, tested.offset, tested),
            "calibration_intercept": calibration_intercept(likelihood, link, tested),
            "observed_expected": observed_expected(tested.outcome, tested.predicted, tested),
        }

    def score(self, tested: Tested[Floats]) -> float:
        return self.error(tested).value

    def statistics(self, outcome: Floats, w: Floats, fitted: Floats) -> dict[str, float]:
        dispersion = np.average((outcome - fitted) ** 2 / fitted**self.variance_power, weights=w)
        return {"deviance": float(w @ self.deviance(outcome, fitted)), "dispersion": float(dispersion)}


def finite_log(values: Any) -> Floats:
    """The logarithm, kept finite at 0, where it is always multiplied by 0."""
    return np.log(np.maximum(values, 1e-300))
