"""The one GLM engine: a family's likelihood with Gaussian priors on the coefficients, its posterior and evidence.

The evidence is Laplace's approximation, which is exact for a gaussian response. Fitting each prior of a grid to
convergence would be slow. So one quadratic expansion gives a Newton step for all of them, each step is scored by the
true likelihood, and the next expansion is made at the best. It is accurate where that matters, among the likeliest
priors. On a long table the expansion itself scores the steps, and only the best is checked against the rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.chunks import Matrix, beside, weighted, whole
from sparseiso.core.errors import InputError
from sparseiso.design.sample import Covariates, Sample
from sparseiso.families.base import Family
from sparseiso.families.likelihood import Expansion, Likelihood, PenalisedLikelihood, Working, damped
from sparseiso.families.measures.tested import Forecast
from sparseiso.families.partial_likelihood import BaselineHazard
from sparseiso.linear.cholesky import solve_each

FLAT = 1e-8  # the prior precision of what is not penalised. It keeps a fit finite when the likelihood has no maximum
_MOST_TURNS = 14  # of `posterior`. Newton needs about half as many, but two priors can take turns at being the best
_SETTLED = 0.02  # a gain in log-likelihood, which would change a prior's weight by 2%
# Rows' worth of information. On a short table a fit's error is mostly noise, and on a long one mostly bias.
_SHORT, _LONG = 500, 2500
_HOPELESS = 12.0  # a deficit in log evidence, which leaves a prior a weight of 6e-6


@dataclass(frozen=True)
class Posterior:
    """`mean` is averaged over the priors."""

    mean: Floats
    precision: Floats  # of a prior that stands for them all
    value: float  # the penalised log-likelihood under the likeliest
    evidence: float


@dataclass(frozen=True)
class Regression:
    """A likelihood with what is always in the model, for any design. The parameters are the likelihood's own, then
    the covariates', and then the design's.
    """

    likelihood: Likelihood
    covariates: Floats
    offset: Floats
    restraint: Floats | float = 0.0  # the prior precision of each covariate's coefficient; see `separation.py`

    @property
    def n_free(self) -> int:
        """How many parameters come before a design's own."""
        return len(self.likelihood.start) + self.covariates.shape[1]

    @property
    def free_precision(self) -> Floats:
        """The prior precision of those parameters."""
        precision = np.full(self.n_free, FLAT)
        precision[len(self.likelihood.start) :] += self.restraint
        return precision

    @property
    def start(self) -> Floats:
        """Those parameters, where the covariates have no effect."""
        shift = self.likelihood.absorbing * np.average(self.offset, weights=self.likelihood.w)
        return np.r_[self.likelihood.start - shift, np.zeros(self.covariates.shape[1])]

    @cached_property
    def null(self) -> Floats:
        """Those parameters, fitted with no design."""
        return self.mode(np.empty((len(self.likelihood.w), 0)), np.empty(0), self.start)

    @cached_property
    def null_evidence(self) -> float:
        return self.posterior(np.empty((len(self.likelihood.w), 0)), np.empty((1, 0))).evidence

    @cached_property
    def length(self) -> float:
        """From 0 for a short table to 1 for a long one, by its rows' worth of information."""
        likelihood = self.likelihood
        if likelihood.w.sum() <= _SHORT:
            return 0.0
        curvature = self.working(np.empty((len(likelihood.w), 0)), self.null).curvature
        worth = min(likelihood.noise * curvature.sum(), likelihood.w.sum())
        return float(np.clip((worth - _SHORT) / (_LONG - _SHORT), 0, 1))

    @property
    def is_long(self) -> bool:
        """Whether the rows say so much that the likelihood is all but quadratic near any good fit."""
        return self.length == 1

    def split(self, design: Matrix, parameters: Floats) -> tuple[Floats, Floats]:
        """The link and the likelihood's own parameters, for one fit or for each row of several."""
        n_own = len(self.likelihood.start)
        link = weighted(design, parameters[..., self.n_free :])
        link += self.offset
        if self.n_free > n_own:
            link += parameters[..., n_own : self.n_free] @ self.covariates.T
        return link, parameters[..., :n_own]

    def values(self, design: Matrix, parameters: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):  # a wild step is simply not taken
            values = self.likelihood.values(*self.split(design, np.atleast_2d(parameters)))
        return np.where(np.isfinite(values), values, -np.inf)

    def expand(self, design: Matrix, parameters: Floats) -> Expansion:
        return self.likelihood.expand(beside(self.covariates, design), *self.split(design, parameters))

    def row_scores(self, design: Matrix, parameters: Floats) -> Floats:
        return self.likelihood.row_scores(whole(beside(self.covariates, design)), *self.split(design, parameters))

    def working(self, design: Matrix, parameters: Floats) -> Working:
        return self.likelihood.working(*self.split(design, parameters))

    def precisions(self, variances: Floats) -> Floats:
        """The prior precision of every parameter, from the variances of a design's coefficients."""
        free = np.broadcast_to(self.free_precision, (*variances.shape[:-1], self.n_free))
        return np.concatenate([free, np.maximum(1 / (self.likelihood.noise * variances), FLAT)], axis=-1)

    def at_null(self, design: Matrix) -> Floats:
        return np.r_[self.null, np.zeros(design.shape[1])]

    def mode(self, design: Matrix, variances: Floats, start: Floats | None = None) -> Floats:
        """The posterior mode under one prior, to full accuracy. An infinite variance leaves a coefficient free."""
        columns = whole(beside(self.covariates, design))
        objective = PenalisedLikelihood(self.likelihood, columns, self.precisions(variances), self.offset)
        return objective.maximise(self.at_null(design) if start is None else start)

    def _penalised(self, design: Matrix, precision: Floats, parameters: Floats) -> Floats:
        return self.values(design, parameters) - (precision * parameters**2).sum(axis=-1) / 2

    def posterior(self, design: Matrix, variances: Floats, start: Floats | None = None) -> Posterior:
        """`variances` has a row for each of several priors, which are equally likely."""
        precisions = self.precisions(variances)
        n_priors = len(precisions)
        parameters = self.at_null(design) if start is None else start
        is_long = self.is_long
        for turn in range(_MOST_TURNS):
            gradient, information = self.expand(design, parameters)
            pulls = gradient - precisions * parameters
            steps, log_determinants = solve_each(information, precisions, pulls)
            modes = parameters + steps
            scored = self.values(design, parameters if is_long else np.vstack([parameters, modes]))
            here = scored[0] - precisions @ parameters**2 / 2
            if is_long:
                values = here + (steps * pulls).sum(axis=1) / 2
            else:
                values = scored[1:] - (precisions * modes**2).sum(axis=1) / 2
            overshot = values < here
            values[overshot] = here[overshot]
            log_volume = (np.log(precisions).sum(axis=1) - log_determinants) / 2
            evidence = self.likelihood.profiled(values) + log_volume
            best = int(evidence.argmax())
            step = steps[best]
            modes[overshot] = parameters
            if self.likelihood.is_quadratic or step @ pulls[best] < 2 * _SETTLED or turn + 1 == _MOST_TURNS:
                break
            objective = partial(self._penalised, design, precisions[best])
            parameters = (
                damped(objective, parameters, step, here[best])[0] if overshot[best] or is_long else modes[best]
            )
            if turn >= 2:  # a prior that is stiffer than the best, and far behind, will not come back
                precisions = precisions[(evidence > evidence[best] - _HOPELESS) | (values >= values[best])]
        weights = np.exp(evidence - evidence[best])
        total = weights.sum()
        weights /= total
        precision = 1 / (weights @ (1 / precisions))
        return Posterior(weights @ modes, precision, values[best], float(evidence[best] + np.log(total / n_priors)))


def regression_of(sample: Sample) -> Regression:
    likelihood = sample.family.likelihood(sample.outcome, sample.counts)
    return Regression(likelihood, sample.given.Z, sample.given.offset / likelihood.unit)


@dataclass(frozen=True)
class LinkModel:
    own: Floats  # the likelihood's own parameters, such as the intercept
    slopes: Floats  # of the coded covariates
    baseline: BaselineHazard | None

    @classmethod
    def of(cls, regression: Regression, free: Floats, added: Floats) -> "LinkModel":
        """`free` are the regression's unpenalised parameters, and `added` is the predictors' part of its link."""
        likelihood = regression.likelihood
        n_own = len(likelihood.start)
        link = added + regression.covariates @ free[n_own:] + regression.offset
        return cls(
            likelihood.origin + likelihood.unit * free[:n_own],
            likelihood.unit * free[n_own:],
            likelihood.baseline(link),
        )

    def link(self, added: Floats, given: Covariates) -> Floats:
        return added + given.Z @ self.slopes + given.offset

    def forecast(self, family: Family[Any], added: Floats, given: Covariates) -> Forecast:
        forecast = replace(family.forecast(self.link(added, given), self.own), offset=given.offset)
        if (is_unexposed := np.isinf(given.offset)).any():
            if family.link_function.kind != "log":
                raise InputError(f"The offset is -inf, and family={family.name!r} has no prediction there. Mend it.")
            forecast = replace(forecast, value=np.where(is_unexposed, 0.0, forecast.value))
        return family.with_chances(forecast, self.baseline, given.stratum)
