"""Counts, with a log link. An exposure enters as ``offset(np.log(exposure))``."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.families.abilities import Intervals, Numeric
from sparseiso.families.base import Facts, LinkFunction, Words
from sparseiso.families.calibration import calibration_intercept, calibration_slope
from sparseiso.families.likelihood import Likelihood, MeanLikelihood
from sparseiso.metrics.measure import Measure, mean_of, share_removed, skewed
from sparseiso.metrics.tested import Forecast, Tested

_LARGEST_LINK = 100.0
# A rate times its exposure is whole but for rounding, which in single precision is a few parts in ten million.
_ROUNDING = 1e-6
_MOST_ROUNDING = 0.01  # so that a large count's fraction is still noticed


@dataclass(frozen=True)
class Poisson(Numeric, Intervals):
    name = "poisson"
    link_function = LinkFunction("log", "log mean", _LARGEST_LINK)
    words = Words(
        error="mean Poisson deviance",
        score="Poisson deviance",
        interval="Student",
        prediction="expected count",
        linear="Poisson",
        effect="rate ratio",
    )
    is_whole = True
    interval_power = 0.5  # a count's spread grows as its root

    @property
    def interval_range(self) -> tuple[float, float]:
        return 0.0, math.inf

    def outcome(self, columns: Sequence[Floats], labels: Sequence[Any]) -> Floats:
        given = columns[0]
        counts = np.round(given)
        if (
            wrong := (counts < 0) | (np.abs(given - counts) > np.clip(_ROUNDING * counts, _ROUNDING, _MOST_ROUNDING))
        ).any():
            row = int(wrong.argmax())
            kind = "negative count" if given[row] < 0 else "fraction"
            raise InputError(
                f"{self.response!r} has the {kind} {given[row]:.12g} at row {labels[row]}. family='poisson' needs "
                "whole numbers of 0 or more. For a rate, give the count and adjust='offset(np.log(exposure))'."
            )
        return np.abs(counts)  # never -0

    def counts(self, outcome: Floats) -> dict[str, Any]:
        return {"total": int(outcome.sum())}

    def facts(self, counts: Mapping[str, Any]) -> Facts:
        return (("Total count", counts["total"]),)

    def axis_label(self) -> str:
        return f"expected {self.response}"

    def likelihood(self, outcome: Floats, w: Floats) -> Likelihood:
        return _LogLinear(outcome, w)

    def inverse_link(self, link: Floats) -> Floats:
        return np.exp(np.clip(link, -_LARGEST_LINK, _LARGEST_LINK))

    def forecast(self, link: Floats, own: Floats) -> Forecast:
        return Forecast(self.inverse_link(link + own[0]))

    def error(self, tested: Tested[Floats]) -> Measure:
        return skewed(mean_of(_deviance(tested.outcome, tested.predicted), tested), tested)

    def measures(self, tested: Tested[Floats]) -> dict[str, Measure]:
        error = self.error(tested)
        likelihood = self.likelihood(tested.outcome, tested.w)
        exposure = np.exp(tested.offset - tested.offset.max())
        rate = (tested.w * tested.outcome).sum() / (tested.w * exposure).sum()
        null = mean_of(_deviance(tested.outcome, rate * exposure), tested)
        return {
            "error": error,
            "deviance_explained": share_removed(error, null, tested),
            "mean_absolute_error": mean_of(np.abs(tested.outcome - tested.predicted), tested),
            "calibration_slope": calibration_slope(likelihood, _log(tested.predicted), tested.offset, tested),
            "calibration_intercept": calibration_intercept(likelihood, _log(tested.predicted), tested),
        }

    def score(self, tested: Tested[Floats]) -> float:
        return self.error(tested).value

    def statistics(self, outcome: Floats, w: Floats, fitted: Floats) -> dict[str, float]:
        dispersion = np.average((outcome - fitted) ** 2 / fitted, weights=w)
        return {"deviance": float(w @ _deviance(outcome, fitted)), "dispersion": float(dispersion)}


def _log(values: Any) -> Floats:
    """The logarithm, kept finite at 0, where it is always multiplied by 0."""
    return np.log(np.maximum(values, 1e-300))


def _deviance(counts: Floats, mean: Any) -> Floats:
    return 2 * (counts * (_log(counts) - _log(mean)) - counts + mean)


class _LogLinear(MeanLikelihood):
    """Its value is minus half the deviance."""

    heavy_tailed = True

    def __init__(self, y: Floats, w: Floats) -> None:
        super().__init__(y, w)
        self._saturated = y * _log(y) - y
        self.noise = float(np.clip(np.exp(-self.start[0]), 0.05, 3))

    def first_intercept(self) -> float:
        return float(np.log((self.w @ self.y + 0.5) / self.w.sum()))

    def row_values(self, link: Floats) -> Floats:
        return self.y * link - np.exp(link) - self._saturated

    def moments(self, link: Floats) -> tuple[Floats, Floats]:
        mean = np.exp(link)
        return mean, mean

    def dispersion(self, pearson: float) -> float:
        return max(pearson, super().dispersion(pearson))

    def profiled(self, value: Floats) -> Floats:
        """A quasi-likelihood, with the dispersion at its best value, which is at least 1."""
        n = self.w.sum()
        dispersion = np.maximum(-2 * value / n, 1)
        return value / dispersion - n / 2 * np.log(dispersion)
