"""The monotone fit on one set of columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.smooth.basis import Basis, Shape
from sparseiso.smooth.constraint import Monotonicity, project
from sparseiso.smooth.regression import Posterior, Regression
from sparseiso.smooth.surface import Surface, with_trends

REVERSAL = 3.0  # the log evidence that a sign must gain to oppose the column's own correlation
_MOST_STEPS = 8
_SETTLED = 0.05


@dataclass(frozen=True)
class Leanings:
    """For each candidate, the sign that it must have, or else 0; and the sign that it has by itself."""

    stated: Ints
    marginal: Ints


@dataclass(frozen=True)
class MonotoneFit:
    columns: Ints  # among the candidates, ascending
    signs: Ints
    evidence: float  # less what the signs cost
    free: Floats  # the parameters that come before the design's
    surface: Surface


@dataclass(frozen=True)
class FreeFit:
    """The posterior with no constraint, from which a monotone fit is made for any signs."""

    regression: Regression
    basis: Basis
    shape: Shape
    columns: Ints

    @property
    def design(self) -> Floats:
        """Built anew each time, since a long table's designs for all the supports would fill the memory."""
        return self.shape.design(self.basis, self.columns)

    @cached_property
    def posterior(self) -> Posterior:
        return self.regression.posterior(self.design, self.shape.variances)

    @cached_property
    def slopes(self) -> Floats:
        """Each column's mean slope, per standard deviation. The pairs' functions average about 0, and are left out."""
        own = self.posterior.mean[self.regression.n_free :][: self.shape.s * self.shape.n_own]
        return (self.basis.trend[self.columns, : self.shape.n_own] * own.reshape(self.shape.s, -1)).sum(axis=1)

    def best_signed(self, leanings: Leanings) -> MonotoneFit:
        """The better of the fits with the columns' own signs, and with the signs of their slopes here."""
        stated = leanings.stated[self.columns]
        marginal = np.where(stated == 0, leanings.marginal[self.columns], stated)
        joint = np.where((stated == 0) & (self.slopes * marginal < 0), -marginal, marginal)
        best = self.signed(marginal, leanings)
        if (joint != marginal).any() and self.posterior.evidence - _reversals(joint, self.columns, leanings) > best.evidence:
            other = self.signed(joint, leanings)
            return other if other.evidence > best.evidence else best
        return best

    def signed(self, signs: Ints, leanings: Leanings) -> MonotoneFit:
        monotonicity = Monotonicity(self.shape, self.basis.at_knots[self.columns], signs)
        parameters, lost = self._constrained(monotonicity)
        posterior = self.posterior
        before, after = self.regression.likelihood.profiled(np.array([posterior.value, posterior.value - lost]))
        evidence = posterior.evidence - (before - after) - _reversals(signs, self.columns, leanings)
        n_free = self.regression.n_free
        curves, tables = monotonicity.mended(parameters[n_free:])
        surface = with_trends(self.basis.knots[self.columns], curves, self.shape.pairs, tables)
        return MonotoneFit(self.columns, signs, float(evidence), parameters[:n_free], surface)

    def _constrained(self, monotonicity: Monotonicity) -> tuple[Floats, float]:
        """The monotone parameters that lose the least log posterior, and that loss, by projected Newton steps.

        The posterior mixes several priors. It is stood in for by one of them, tilted so that it peaks at the same mean.
        """
        regression = self.regression
        mean = self.posterior.mean
        precision = self.posterior.precision
        if monotonicity.worst(mean[regression.n_free :]) is None:
            return mean, 0.0
        design = self.design
        tilt, information = regression.expand(design, mean)
        peak = regression.values(design, mean)[0]

        def loss(parameters: Floats) -> float:
            away = parameters - mean
            return float(peak - regression.values(design, parameters)[0] + tilt @ away + precision @ away**2 / 2)

        best = regression.at_null(design)  # which is monotone, as is every point between two that are
        least = loss(best)
        point = mean
        point_loss = 0.0
        gradient = np.zeros(len(mean))
        for _ in range(_MOST_STEPS):
            metric = information + np.diag(precision)
            trial = project(point + np.linalg.solve(metric, gradient), metric, regression.n_free, monotonicity)
            step = trial - point
            expected = point_loss - gradient @ step + step @ metric @ step / 2
            found = loss(trial)
            as_expected = abs(found - expected) < _SETTLED + 0.1 * found * (point is mean)
            for _ in range(_MOST_STEPS):
                if found <= least:
                    best = trial
                    least = found
                    break
                trial = (trial + best) / 2
                found = loss(trial)
            if as_expected:
                break
            point = best
            point_loss = least
            gradient, information = regression.expand(design, point)
            gradient = gradient - tilt - precision * (point - mean)
        return best, max(least, 0.0)


def _reversals(signs: Ints, columns: Ints, leanings: Leanings) -> float:
    return REVERSAL * int(((leanings.stated[columns] == 0) & (signs != leanings.marginal[columns])).sum())
