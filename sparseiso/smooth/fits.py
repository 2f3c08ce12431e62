"""The posterior on one set of columns, and the monotone fit that is nearest to it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.chunks import Matrix
from sparseiso.linear.regression import Posterior, Regression
from sparseiso.smooth.constraint import Monotonicity, nearest_monotone
from sparseiso.smooth.priors import Shape
from sparseiso.smooth.surface import Surface

_MOST_STEPS = 8  # Newton steps, and halvings of each; only a cap on the work
_SETTLED = 0.05  # the steps end when the quadratic approximation predicts the loss this closely


@dataclass(frozen=True)
class PriorSigns:
    """For each candidate, the sign that it must have, or else 0; and the sign that it has by itself.

    Both are 0 for a free column or a factor, which so never gets a sign.
    """

    stated: Ints
    marginal: Ints

    def among(self, columns: Ints) -> "PriorSigns":
        return PriorSigns(self.stated[columns], self.marginal[columns])

    def following(self, slopes: Floats) -> Ints:
        """The stated signs, and else those of the slopes. A slope of 0 leaves the column its own."""
        found = np.where(slopes * self.marginal < -1e-9, -self.marginal, self.marginal)
        return np.where(self.stated == 0, found, self.stated)


@dataclass(frozen=True)
class MonotoneFit:
    columns: Ints  # among the candidates
    signs: Ints
    evidence: float  # in logs, over that of no predictors, and less what the constraint costs
    free: Floats  # the parameters that come before the design's
    surface: Surface

    def among(self, columns: Ints) -> "MonotoneFit":
        """The same fit, where candidate k is now known as columns[k]."""
        return replace(self, columns=columns[self.columns])


@dataclass(frozen=True)
class FreeFit:
    """The posterior with no constraint, from which a monotone fit is made for any signs."""

    regression: Regression
    shape: Shape
    columns: Ints
    start: Floats | None = None  # parameters near the mode
    price: float = 0.0  # log evidence that the choice of the shape flatters

    @property
    def design(self) -> Matrix:
        """Built anew each time, since a long table's designs for all the supports would fill the memory."""
        return self.shape.design()

    @cached_property
    def posterior(self) -> Posterior:
        return self.regression.posterior(self.design, self.shape.variances, self.start)

    @property
    def fitted(self) -> tuple[Floats, Floats]:
        """The link, and the likelihood's own parameters."""
        return self.regression.split(self.design, self.posterior.mean)

    @property
    def evidence(self) -> float:
        return self.posterior.evidence - self.regression.null_evidence - self.price

    @cached_property
    def slopes(self) -> Floats:
        """Each column's mean slope, per standard deviation. The pairs' functions average about 0, and are left out."""
        coefficients = self.posterior.mean[self.regression.n_free :]
        parts = zip(self.shape.columns, self.shape.functions, self.shape.slices)
        return np.array([column.trend[functions] @ coefficients[own] for column, functions, own in parts])

    def monotone(self, prior_signs: PriorSigns) -> MonotoneFit:
        """Where no sign is stated, the better of the fits with the signs of its slopes and with the columns' own."""
        known = prior_signs.among(self.columns)
        tried = dict.fromkeys(tuple(known.following(slopes)) for slopes in (0 * self.slopes, self.slopes))
        return max((self._with_signs(np.array(signs)) for signs in tried), key=lambda fit: fit.evidence)

    def _with_signs(self, signs: Ints) -> MonotoneFit:
        monotonicity = Monotonicity(self.shape, signs)
        parameters, lost = self._constrained(monotonicity)
        posterior = self.posterior
        before, after = self.regression.likelihood.profiled(np.array([posterior.value, posterior.value - lost]))
        evidence = self.evidence - (before - after)
        n_free = self.regression.n_free
        surface = monotonicity.mended(parameters[n_free:])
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
        gradient: Floats = np.zeros(len(mean))
        for _ in range(_MOST_STEPS):
            metric = information + np.diag(precision)
            trial = nearest_monotone(point + np.linalg.solve(metric, gradient), metric, regression.n_free, monotonicity)
            step = trial - point
            expected = point_loss - gradient @ step + step @ metric @ step / 2
            found = loss(trial)
            as_expected = abs(found - expected) < _SETTLED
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
