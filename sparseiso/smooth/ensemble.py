"""Many supports and an additive model, averaged; and the few supports that best stand in for that average."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sparseiso.core.arrays import Floats, Ints, logistic
from sparseiso.linear.regression import Regression
from sparseiso.smooth.adaptive import adaptive_shape
from sparseiso.smooth.approximation import approximated, likeliest, on_the_rows, warm_started
from sparseiso.smooth.basis import ColumnBasis
from sparseiso.smooth.shapes import additive_shape, support_shape
from sparseiso.smooth.supports import FreeFit, MonotoneFit, PriorSigns
from sparseiso.smooth.surface import Surface, combine

# Log evidence is divided by this in a weight. It overstates how sure one can be, since no support is the truth.
TEMPER = 5.0
_ADDITIVE_SHARE = 0.6  # the additive model's weight in the average: a fixed choice, not estimated from the data
_CLEAR_LEAD = 30  # log evidence by which a model of all the candidates halves the share of the supports
_NEGLIGIBLE = 1e-3  # a model of less weight is not worth constraining
_MOST_DOUBT = 0.9  # so that a fit to noise is still not quite flat, and its directions can be seen
_LEAST_GUIDANCE = 0.5  # the average's share in the response that a sparse fit is given, on a narrow table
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
    basis: Sequence[ColumnBasis]
    prior_signs: PriorSigns
    shortlist: Sequence[Ints]
    interactions: bool
    adapts: bool  # whether the average has a model with a prior for each block
    averages: bool  # whether several of the `sparse` fits will be averaged, and so need one sign and true weights

    @cached_property
    def supports(self) -> list[FreeFit]:
        shapes = (support_shape([self.basis[k] for k in columns], self.interactions) for columns in self.shortlist)
        fits = [FreeFit(self.regression, shape, columns) for shape, columns in zip(shapes, self.shortlist)]
        if not self.regression.is_long:
            return fits
        fits[0] = warm_started(fits[0])
        return fits if self.averages or len(fits) == 1 else approximated(fits)

    def _adaptive(self, regression: Regression, columns: Ints) -> FreeFit:
        shape, mode, price = adaptive_shape(regression, [self.basis[k] for k in columns], self.interactions)
        return FreeFit(regression, shape, columns, mode, price)

    @cached_property
    def _whole(self) -> tuple[list[FreeFit], Floats]:
        """The models of all the candidates, and their weights in the average."""
        columns = np.arange(len(self.basis))
        fits = [FreeFit(self.regression, additive_shape(self.basis), columns)]
        if self.regression.is_long:
            fits = [warm_started(fits[0], self.supports[likeliest(self.supports)])]
        if self.adapts:
            fits.append(self._adaptive(self.regression, columns))
        evidence = [fit.evidence for fit in fits]
        lead = max(max(evidence) - max(fit.evidence for fit in self.supports), 0)
        weights = (1 - (1 - _ADDITIVE_SHARE) / (1 + (lead / _CLEAR_LEAD) ** 2)) * weights_of(evidence)
        kept = weights > _NEGLIGIBLE
        return [fit for fit, keep in zip(fits, kept) if keep], weights[kept]

    @cached_property
    def _free_average(self) -> list[tuple[float, FreeFit]]:
        """The average before any constraint, as weights and fits."""
        whole, shares = self._whole
        weights = weights_of([fit.evidence for fit in self.supports]) * (1 - shares.sum())
        return [*zip(weights, self.supports), *zip(shares, whole)]

    def _agreed(self) -> PriorSigns:
        """One sign for each candidate: the stated one, or else that of its slope in the average."""
        slopes = np.zeros(len(self.basis))
        for weight, fit in self._free_average:
            slopes[fit.columns] += weight * fit.slopes
        signs = self.prior_signs.following(slopes)
        return PriorSigns(signs, signs)

    def averaged(self) -> tuple[list[MonotoneFit], Mixture]:
        """The supports, ranked, and their average with the additive model. All agree on each sign."""
        agreed = self._agreed()
        fits = ranked([fit.best_signed(agreed) for fit in self.supports])
        whole, shares = self._whole
        weights = np.r_[(1 - shares.sum()) * weights_of([fit.evidence for fit in fits]), shares]
        return fits, Mixture([*fits, *(fit.best_signed(agreed) for fit in whole)], weights)

    def sparse(self, count: int, wide: float) -> list[MonotoneFit]:
        """The `count` best supports, chosen and fitted on a blend of the response and the average's fit of it.

        The average is the less noisy, so this favours a support that says what many columns say. `wide` runs from 0 to
        1 as the columns come to outnumber the rows. A long table has little noise to lose, and the average would only
        bring its own bias, so its share fades to nothing there.
        """
        if len(self.shortlist) == 1:
            return [self._refined(self.regression, self.supports[0].best_signed(self.prior_signs))]
        prior_signs = self._agreed() if self.averages else self.prior_signs
        guided, unranked = self.regression, self.supports
        if not self.regression.is_long:
            guidance = _LEAST_GUIDANCE + wide * (_MOST_GUIDANCE - _LEAST_GUIDANCE)
            guided = self._guided(guidance * (1 - self.regression.length))
            unranked = [replace(fit, regression=guided) for fit in unranked]
        best: list[MonotoneFit] = []
        # A constraint can only cost evidence, so a support that trails without one need not be constrained.
        fits = {tuple(fit.columns): fit for fit in unranked}
        for fit in sorted(fits.values(), key=lambda fit: -round(fit.evidence, 6)):
            if len(best) == count and fit.evidence < best[-1].evidence:
                break
            best = ranked([*best, fit.best_signed(prior_signs)])[:count]
        leader = fits[tuple(best[0].columns)]
        if (true := on_the_rows(leader)) is not leader:
            best[0] = replace(true.best_signed(prior_signs), evidence=best[0].evidence)
        return [self._refined(guided, best[0]), *best[1:]]

    def _refined(self, regression: Regression, fit: MonotoneFit) -> MonotoneFit:
        """Unless its columns are all plain, a support's fit is mixed by evidence with one that adapts to them."""
        if all(self.basis[k].is_plain for k in fit.columns):
            return fit
        signs = np.zeros(len(self.basis), int)
        signs[fit.columns] = fit.signs
        fits = [fit, self._adaptive(regression, fit.columns).best_signed(PriorSigns(signs, signs))]
        mixture = Mixture(fits, weights_of([found.evidence for found in fits]))
        return replace(fit, free=mixture.free, surface=mixture.surface(1.0)[1])

    def doubted(self, mixture: Mixture, n_chosen: int, n_columns: int) -> Mixture:
        """A chosen support, shrunk toward no predictors by what the choice flatters it.

        The best of m candidates has about log m of evidence by luck, so that is where the odds of any signal are even.
        And each predictor was luckier still if the candidates were the best of many more columns.
        """
        evidence = max(fit.evidence for fit in self.supports)
        luck = n_chosen / 2 * np.log(max(n_columns / len(self.basis), 1))
        earned = max(evidence, 1.0) / (max(evidence, 1.0) + luck)
        doubt = _MOST_DOUBT * (1 - earned * float(logistic(evidence - np.log(len(self.basis)))))
        first = mixture.fits[0]
        flat = combine([(0.0, np.arange(len(first.columns)), first.surface)])[1]
        return mixture.joined_by(replace(first, free=self.regression.null, surface=flat), doubt)

    def _guided(self, guidance: float) -> Regression:
        shares = np.array([share for share, _ in self._free_average])
        links, owns = zip(*(fit.fitted for _, fit in self._free_average))
        likelihood = self.regression.likelihood.guided(shares @ np.array(links), shares @ np.array(owns), guidance)
        return replace(self.regression, likelihood=likelihood)
