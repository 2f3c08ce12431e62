"""Many supports and an additive model, averaged; and the few supports that best stand in for that average."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sparseiso.core.arrays import Floats, Ints, logistic
from sparseiso.solvers.smooth.basis import Basis, additive_shape, support_shape
from sparseiso.solvers.smooth.regression import Regression
from sparseiso.solvers.smooth.supports import FreeFit, MonotoneFit, PriorSigns
from sparseiso.solvers.smooth.surface import Surface, combine

# Log evidence is divided by this in a weight. It overstates how sure one can be, since no support is the truth.
TEMPER = 5.0
_ADDITIVE_SHARE = 0.6  # the additive model's weight in the average: a fixed choice, not estimated from the data
_MOST_DOUBT = 0.9  # so that a fit to noise is still not quite flat, and its directions can be seen
_LEAST_GUIDANCE = 0.5  # the average's share in the response that a sparse fit is given, on a long table
_MOST_GUIDANCE = 0.75  # and on a wide one, where more of what a support seems to explain is luck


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

    def surface(self, unit: float) -> tuple[Ints, Surface]:
        """The columns that the mean uses, and the mean times `unit`."""
        return combine([(unit * weight, fit.columns, fit.surface) for weight, fit in zip(self.weights, self.fits)])

    def among(self, columns: Ints) -> "Mixture":
        return Mixture([fit.among(columns) for fit in self.fits], self.weights)

    def joined_by(self, fit: MonotoneFit, share: float) -> "Mixture":
        return Mixture([*self.fits, fit], np.r_[(1 - share) * self.weights, share])


@dataclass(frozen=True)
class Ensemble:
    regression: Regression
    basis: Basis
    prior_signs: PriorSigns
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

    @cached_property
    def _free_average(self) -> list[tuple[float, FreeFit]]:
        """The average before any constraint, as weights and fits."""
        weights = weights_of([fit.evidence for fit in self.supports]) * (1 - _ADDITIVE_SHARE)
        return [*zip(weights, self.supports), (_ADDITIVE_SHARE, self.additive)]

    def _agreed(self) -> PriorSigns:
        """One sign for each candidate: the stated one, or else that of its slope in the average."""
        slopes = np.zeros(len(self.basis.knots))
        for weight, fit in self._free_average:
            slopes[fit.columns] += weight * fit.slopes
        signs = self.prior_signs.following(slopes)
        return PriorSigns(signs, signs)

    def averaged(self) -> tuple[list[MonotoneFit], Mixture]:
        """The supports, ranked, and their average with the additive model. All agree on each sign."""
        agreed = self._agreed()
        fits = ranked([fit.best_signed(agreed) for fit in self.supports])
        weights = np.r_[(1 - _ADDITIVE_SHARE) * weights_of([fit.evidence for fit in fits]), _ADDITIVE_SHARE]
        return fits, Mixture([*fits, self.additive.best_signed(agreed)], weights)

    def sparse(self, count: int, wide: float, agreeing: bool) -> list[MonotoneFit]:
        """The `count` best supports, chosen and fitted on a blend of the response and the average's fit of it.

        The average is the less noisy, so this favours a support that says what many columns say. `wide` runs from 0 to
        1 as the columns come to outnumber the rows. If `agreeing`, a column has the same sign in every support.
        """
        if len(self.shortlist) == 1:
            return [self.supports[0].best_signed(self.prior_signs)]
        prior_signs = self._agreed() if agreeing else self.prior_signs
        guidance = _LEAST_GUIDANCE + wide * (_MOST_GUIDANCE - _LEAST_GUIDANCE)
        best: list[MonotoneFit] = []
        # A constraint can only cost evidence, so a support that trails without one need not be constrained.
        for fit in sorted(self._fitted(self._guided(guidance)), key=lambda fit: -round(fit.evidence, 6)):
            if len(best) == count and fit.evidence < best[-1].evidence:
                break
            best = ranked([*best, fit.best_signed(prior_signs)])[:count]
        return best

    def doubted(self, mixture: Mixture) -> Mixture:
        """A chosen support, shrunk toward no predictors by the chance that there is no signal at all.

        The best of m candidates has about log m of evidence by luck, so that is where the odds are even.
        """
        doubt = _MOST_DOUBT * float(
            logistic(np.log(len(self.basis.knots)) - max(fit.evidence for fit in self.supports))
        )
        first = mixture.fits[0]
        flat = replace(
            first.surface,
            curves=0 * first.surface.curves,
            tables=0 * first.surface.tables,
            trends=0 * first.surface.trends,
        )
        return mixture.joined_by(replace(first, free=self.regression.null, surface=flat), doubt)

    def _guided(self, guidance: float) -> Regression:
        shares = np.array([share for share, _ in self._free_average])
        links, owns = zip(*(self.regression.split(fit.design, fit.posterior.mean) for _, fit in self._free_average))
        likelihood = self.regression.likelihood.guided(shares @ np.array(links), shares @ np.array(owns), guidance)
        return replace(self.regression, likelihood=likelihood)
