"""From what the predictors add to the link, to a prediction: the covariates, the intercept and any baseline hazard."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats, as_counts
from sparseiso.core.errors import InputError
from sparseiso.families.base import Family
from sparseiso.families.partial_likelihood import BaselineHazard
from sparseiso.metrics.tested import Forecast
from sparseiso.sample.covariates import Covariates
from sparseiso.sample.sample import Sample
from sparseiso.solvers.smooth.regression import Regression


def regression_of(sample: Sample) -> Regression:
    likelihood = sample.family.likelihood(sample.outcome, as_counts(sample.w))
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
