"""Counts, with a log link. An exposure enters as ``offset(np.log(exposure))``, or as the weight of a rate."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparseiso.core.arrays import Bools, Floats
from sparseiso.core.errors import InputError
from sparseiso.families.base import Facts, Noise, Words
from sparseiso.families.likelihood import Likelihood, MeanLikelihood
from sparseiso.families.log_link import LogLink, finite_log
from sparseiso.families.measures.tested import Forecast

# A rate times its exposure is whole but for rounding, which in single precision is a few parts in ten million.
_ROUNDING = 1e-6
_MOST_ROUNDING = 0.01  # so that a large count's fraction is still noticed


def is_fraction(values: Floats) -> Bools:
    nearest = np.round(values)
    return np.abs(values - nearest) > np.clip(_ROUNDING * nearest, _ROUNDING, _MOST_ROUNDING)


@dataclass(frozen=True)
class Poisson(LogLink):
    name = "poisson"
    words = Words(
        error="mean Poisson deviance",
        score="Poisson deviance",
        interval="Student",
        prediction="expected count",
        linear="Poisson",
        effect="rate ratio",
    )
    variance_power = 1.0
    is_whole = True
    interval_power = 0.5  # a count's spread grows as its root

    def outcome(self, columns: Sequence[Floats], labels: Sequence[Any]) -> Floats:
        given = columns[0]
        self._refuse(given < -_ROUNDING, "negative count", given, labels)
        self._refuse(is_fraction(given), "fraction", given, labels)
        return np.abs(np.round(given))  # never -0

    def _refuse(self, wrong: Bools, kind: str, given: Floats, labels: Sequence[Any]) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f"{self.response!r} has the {kind} {given[row]:.12g} at row {labels[row]}. family='poisson' needs "
                "whole numbers of 0 or more. For a rate, give its exposure as weights=, or give the count and "
                "adjust='offset(np.log(exposure))'."
            )

    def counts(self, outcome: Floats) -> dict[str, Any]:
        return {"total": int(outcome.sum())}

    def facts(self, counts: Mapping[str, Any]) -> Facts:
        return (("Total count", counts["total"]),)

    def likelihood(self, outcome: Floats, w: Floats) -> Likelihood:
        return _LogLinear(outcome, w)

    def draw(self, truth: Forecast, noise: Noise[Floats]) -> Floats:
        """A negative binomial count, whose variance is the held-out dispersion times its mean."""
        from scipy.stats import nbinom

        if not self.is_whole:
            return super().draw(truth, noise)
        known = noise.held_out
        dispersion = max(((known.outcome - known.predicted) ** 2).sum() / known.predicted.sum(), 1.001)
        return np.asarray(nbinom.ppf(noise.chance, truth.value / (dispersion - 1), 1 / dispersion))

    def deviance(self, outcome: Floats, mean: Floats) -> Floats:
        return 2 * (outcome * (finite_log(outcome) - finite_log(mean)) - outcome + mean)


@dataclass(frozen=True)
class Rate(Poisson):
    """Counts per unit of exposure, where the exposure is the weight. ``family="poisson"`` asks for it."""

    name = "poisson rate"
    words = replace(Poisson.words, prediction="expected rate")
    is_whole = False
    is_skewed = True

    def outcome(self, columns: Sequence[Floats], labels: Sequence[Any]) -> Floats:
        self._refuse(columns[0] < 0, "negative rate", columns[0], labels)
        return np.abs(columns[0])

    def counts(self, outcome: Floats) -> dict[str, Any]:
        return {}

    def facts(self, counts: Mapping[str, Any]) -> Facts:
        return ()

    def likelihood(self, outcome: Floats, w: Floats) -> Likelihood:
        return _RateLikelihood(outcome, w)


class _LogLinear(MeanLikelihood):
    """Its value is minus half the deviance."""

    heavy_tailed = True
    _least_dispersion = 1.0

    def __init__(self, y: Floats, w: Floats) -> None:
        super().__init__(y, w)
        self._saturated = y * finite_log(y) - y
        self.noise = float(np.clip(np.exp(-self.start[0]), 0.05, 3))

    def first_intercept(self) -> float:
        return float(np.log((self.w @ self.y + 0.5) / self.w.sum()))

    def row_values(self, link: Floats) -> Floats:
        return self.y * link - np.exp(link) - self._saturated

    def moments(self, link: Floats) -> tuple[Floats, Floats]:
        mean = np.exp(link)
        return mean, mean

    def dispersion(self, pearson: float) -> float:
        return max(pearson, self._least_dispersion * super().dispersion(pearson))

    def profiled(self, value: Floats) -> Floats:
        """A quasi-likelihood, with the dispersion at its best value, which for counts is at least 1."""
        n = self.w.sum()
        dispersion = np.maximum(-2 * value / n, self._least_dispersion)
        return value / dispersion - n / 2 * np.log(dispersion)


class _RateLikelihood(_LogLinear):
    """Weights are relative, so a rate times its weight is a count only up to a factor, which the data must tell.

    Where some rows have no event, the least positive product is taken to be one event. Where none has 0 the counts
    are large, and the dispersion is estimated freely. So neither the rate's units nor the exposure's matter.
    """

    def __init__(self, rates: Floats, w: Floats) -> None:
        events = (rates * w)[rates * w > 0]
        one_event = float(events.min()) if len(events) else 1.0
        super().__init__(rates / one_event, w)
        self.origin = math.log(one_event)
        self._least_dispersion = 1.0 if (rates == 0).any() else 1e-20

    @property
    def residual_unit(self) -> float:
        return math.exp(self.origin / 2)

    def with_response(self, y: Floats) -> MeanLikelihood:
        other = copy.copy(self)
        other.y, other._saturated = y, y * finite_log(y) - y
        return other
