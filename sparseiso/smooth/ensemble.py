"""Many supports and an additive model, averaged; and the few supports that best stand in for that average."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.smooth.basis import Basis, additive_shape, support_shape
from sparseiso.smooth.regression import Regression
from sparseiso.smooth.supports import FreeFit, Leanings, MonotoneFit
from sparseiso.smooth.surface import Surface, combine

TEMPER = 5.0  # evidence is divided by this in a weight. It overstates how sure one can be, since no support is the truth
_NEGLIGIBLE = 1e-3
ADDITIVE = 0.5


def weights_of(evidence: Sequence[float]) -> Floats:
    weights = np.exp((np.array(evidence) - max(evidence)) / TEMPER)
    return weights / weights.sum()


def ranked(fits: Sequence[MonotoneFit]) -> list[MonotoneFit]:
    """Best first. The sort is stable, so among equals the shortlist's order stands."""
    return sorted(fits, key=lambda fit: -round(fit.evidence, 6))


@dataclass(frozen=True)
class Mixture:
    """A weighted mean of monotone fits, on the scale of the link."""

    fits: Sequence[MonotoneFit]
    weights: Floats

    @property
    def free(self) -> Floats:
        return self.weights @ np.array([fit.free for fit in self.fits])

    def surface(self) -> tuple[Ints, Surface]:
        return combine([(weight, fit.columns, fit.surface) for weight, fit in zip(self.weights, self.fits)])


@dataclass(frozen=True)
class Ensemble:
    regression: Regression
    basis: Basis
    leanings: Leanings
    shortlist: Sequence[Ints]

    @cached_property
    def supports(self) -> list[FreeFit]:
        return self._fitted(self.regression)

    @cached_property
    def additive(self) -> FreeFit:
        m = len(self.basis.knots)
        return FreeFit(self.regression, self.basis, additive_shape(m), np.arange(m))

    def _fitted(self, regression: Regression) -> list[FreeFit]:
        return [FreeFit(regression, self.basis, support_shape(len(columns)), columns) for columns in self.shortlist]

    def _free_shares(self) -> list[tuple[float, FreeFit]]:
        weights = weights_of([fit.posterior.evidence for fit in self.supports]) * (1 - ADDITIVE)
        return [*zip(weights, self.supports), (ADDITIVE, self.additive)]

    def averaged(self) -> tuple[list[MonotoneFit], Mixture]:
        """The supports, ranked, and their average with the additive model. All agree on each sign."""
        slopes = np.zeros(len(self.basis.knots))
        for weight, fit in self._free_shares():
            slopes[fit.columns] += weight * fit.slopes
        signs = self._signs(slopes)
        agreed = Leanings(signs, signs)
        fits = ranked([fit.signed(signs[fit.columns], agreed) for fit in self.supports])
        weights = np.r_[(1 - ADDITIVE) * weights_of([fit.evidence for fit in fits]), ADDITIVE]
        return fits, Mixture([*fits, self.additive.signed(signs, agreed)], weights)

    def _signs(self, slopes: Floats) -> Ints:
        found = np.where(slopes * self.leanings.marginal < 0, -self.leanings.marginal, self.leanings.marginal)
        return np.where(self.leanings.stated == 0, found, self.leanings.stated)

    def sparse(self, values: Floats) -> list[MonotoneFit]:
        """The supports, each with its own signs, ranked and fitted on the mean of the response and the average's fit.

        The average is the less noisy, so this favours the support that says what many columns say.
        """
        if len(self.shortlist) == 1:
            return [self.supports[0].best_signed(self.leanings)]
        mixture = self.averaged()[1]
        columns, surface = mixture.surface()
        guided = self.regression.likelihood.guided(surface.at(values[:, columns]), mixture.free)
        return ranked([fit.best_signed(self.leanings) for fit in self._fitted(replace(self.regression, likelihood=guided))])
