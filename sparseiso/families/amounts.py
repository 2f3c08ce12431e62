"""Amounts, such as costs, with a log link: gamma if they are all positive, and Tweedie if some are 0.

Both are quasi-likelihoods, whose variance is an unknown dispersion times a power of the mean. The fit of the mean is
consistent whatever the true power. The likelihood sees the amounts over a scale of their own, so nothing depends on
their units, and the evidence integrates the dispersion out, as for a gaussian response.
"""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.errors import InputError
from sparseiso.families.base import Facts, Words
from sparseiso.families.likelihood import Likelihood, MeanLikelihood, Working
from sparseiso.families.log_link import LogLink

_WIDEST = 1e30  # amounts this far from 1 leave room for their effects within the link's limit
_LEAST_MEAN = 1e-100  # stands for the mean of rows that are all 0
_LEAST_CURVATURE = 1e-3  # of its expectation. A tiny amount has almost none, and would send Newton's step too far
_MOST_NOISE = 3.0  # as for rare counts: rare amounts are no reason to expect larger ratios
# Where most amounts are 0, a Tweedie deviance over its dispersion is not the number of rows, but about this many times
# the number of positive ones: 2.5 with 74% zeros, and 3.2 with 95%.
_ROWS_PER_POSITIVE = 3.0


def _words(name: str) -> Words:
    return Words(
        error=f"mean {name} deviance",
        score=f"{name} deviance",
        interval="Student",
        prediction="expected amount",
        linear=name,
        effect="ratio of means",
    )


class _Amounts(LogLink):
    is_skewed = True

    def _refuse(self, wrong: Bools, amounts: Floats, labels: Sequence[Any], advice: str) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(f"{self.response!r} is {amounts[row] + 0.0:.12g} at row {labels[row]}. {advice}")

    def outcome(self, columns: Sequence[Floats], labels: Sequence[Any]) -> Floats:
        advice = f"family={self.name!r} cannot take a negative amount. Mend the row, or use family='gaussian'."
        self._refuse(columns[0] < 0, columns[0], labels, advice)
        return np.abs(columns[0])  # never -0

    def check(self, outcome: Floats) -> None:
        largest = outcome.max()
        if largest == 0:
            raise InputError(f"{self.response!r} is 0 in every row, so it has no ratios. Use rows with some amounts.")
        if largest > _WIDEST or largest < 1 / _WIDEST:
            raise InputError(
                f"The largest {self.response!r} is {largest:.3g}, and family={self.name!r} needs it between "
                f"{1 / _WIDEST:g} and {_WIDEST:g}. Change its units."
            )


@dataclass(frozen=True)
class Gamma(_Amounts):
    name = "gamma"
    words = _words("gamma")
    variance_power = 2.0
    interval_power = 0.001  # all but the logarithm

    def outcome(self, columns: Sequence[Floats], labels: Sequence[Any]) -> Floats:
        amounts = super().outcome(columns, labels)
        advice = "family='gamma' needs positive amounts. For amounts with zeros, use family='tweedie'."
        self._refuse(amounts == 0, amounts, labels, advice)
        return amounts

    def likelihood(self, outcome: Floats, w: Floats) -> Likelihood:
        return _GammaLikelihood(outcome, w)

    def deviance(self, outcome: Floats, mean: Floats) -> Floats:
        return _gamma_deviance(np.log(outcome / mean))


@dataclass(frozen=True)
class Tweedie(_Amounts):
    name = "tweedie"
    words = _words("Tweedie")
    variance_power = 1.5  # midway from Poisson to gamma, and the usual default in insurance
    interval_power = 1 - variance_power / 2

    def strata(self, outcome: Floats) -> Ints | None:
        """So that each fold has its share of the positive amounts, where they are the fewer."""
        is_positive = outcome > 0
        return is_positive.astype(np.intp) if is_positive.mean() < 0.5 else None

    def counts(self, outcome: Floats) -> dict[str, Any]:
        return {"zeros": int((outcome == 0).sum())}

    def facts(self, counts: Mapping[str, Any]) -> Facts:
        return ("Zeros", counts["zeros"]), ("Tweedie power", f"{self.variance_power:g}")

    def likelihood(self, outcome: Floats, w: Floats) -> Likelihood:
        return _TweedieLikelihood(outcome, w)

    def deviance(self, outcome: Floats, mean: Floats) -> Floats:
        deviance = _tweedie_deviance(outcome, np.sqrt(np.maximum(mean, _LEAST_MEAN)))
        return np.where(outcome == mean, 0.0, deviance)  # a 0 that is predicted exactly


def _gamma_deviance(log_ratio: Floats) -> Floats:
    """From the log of the amount over its mean."""
    return 2 * (np.expm1(log_ratio) - log_ratio)


def _tweedie_deviance(amounts: Floats, root_mean: Floats) -> Floats:
    """At the power 1.5 it is a square, so nothing cancels in a close fit."""
    return 4 * (np.sqrt(amounts) - root_mean) ** 2 / root_mean


class _PowerVariance(MeanLikelihood):
    """Its value is minus half the deviance of the rescaled amounts.

    Their mean is the square of the share that is positive. That is 1 for gamma. A rare Tweedie amount then carries
    about as much information as a rare count, which is what the prior on a level with only zeros expects.
    """

    heavy_tailed = True
    power: ClassVar[float]

    def __init__(self, amounts: Floats, w: Floats) -> None:
        self._positive = float(np.average(amounts > 0, weights=w)) or 1.0  # a fold may have only zeros
        scale = float(np.average(amounts, weights=w)) / self._positive**2 or 1.0
        super().__init__(amounts / scale, w)
        self.origin = math.log(scale)
        self.noise = min(1 / self._positive, _MOST_NOISE)

    @property
    def residual_unit(self) -> float:
        return math.exp(self.origin * (1 - self.power / 2))

    def first_intercept(self) -> float:
        return 2 * math.log(self._positive)

    def with_response(self, y: Floats) -> MeanLikelihood:
        other = copy.copy(self)
        other.y = y
        return other

    def moments(self, link: Floats) -> tuple[Floats, Floats]:
        return np.exp(link), np.exp(self.power * link)

    def _terms(self, link: Floats, own: Floats) -> tuple[Floats, Floats]:
        """The score is the first less the second, which is the first's expectation."""
        link = link + own
        return self.w * self.y * np.exp((1 - self.power) * link), self.w * np.exp((2 - self.power) * link)

    def working(self, link: Floats, own: Floats) -> Working:
        seen, expected = self._terms(link, own)
        return Working(seen - expected, expected)

    def observed(self, link: Floats, own: Floats) -> Working:
        seen, expected = self._terms(link, own)
        curvature = (self.power - 1) * seen + (2 - self.power) * expected
        return Working(seen - expected, np.maximum(curvature, _LEAST_CURVATURE * expected))

    def dispersion(self, pearson: float) -> float:
        return pearson

    def profiled(self, value: Floats) -> Floats:
        n = self.w.sum() * min(1.0, _ROWS_PER_POSITIVE * self._positive)
        return -n / 2 * np.log(np.maximum(-2 * value / n, 1e-20))


class _GammaLikelihood(_PowerVariance):
    power = Gamma.variance_power

    def row_values(self, link: Floats) -> Floats:
        return -_gamma_deviance(np.log(self.y) - link) / 2


class _TweedieLikelihood(_PowerVariance):
    power = Tweedie.variance_power

    def row_values(self, link: Floats) -> Floats:
        return -_tweedie_deviance(self.y, np.exp(link / 2)) / 2
