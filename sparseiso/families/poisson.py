"""Counts, with a log link. An exposure enters as ``offset(np.log(exposure))``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.families.base import Facts, Words
from sparseiso.families.likelihood import Likelihood, MeanLikelihood
from sparseiso.families.log_link import LogLink, finite_log

# A rate times its exposure is whole but for rounding, which in single precision is a few parts in ten million.
_ROUNDING = 1e-6
_MOST_ROUNDING = 0.01  # so that a large count's fraction is still noticed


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

    def likelihood(self, outcome: Floats, w: Floats) -> Likelihood:
        return _LogLinear(outcome, w)

    def deviance(self, outcome: Floats, mean: Floats) -> Floats:
        return 2 * (outcome * (finite_log(outcome) - finite_log(mean)) - outcome + mean)


class _LogLinear(MeanLikelihood):
    """Its value is minus half the deviance."""

    heavy_tailed = True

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
        return max(pearson, super().dispersion(pearson))

    def profiled(self, value: Floats) -> Floats:
        """A quasi-likelihood, with the dispersion at its best value, which is at least 1."""
        n = self.w.sum()
        dispersion = np.maximum(-2 * value / n, 1)
        return value / dispersion - n / 2 * np.log(dispersion)
