"""Linear models of any family, with a quadratic penalty on scaled columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.families.base import Family
from sparseiso.families.likelihood import TOLERANCE, Likelihood, PenalisedLikelihood

_LEAST_PENALTY = 1e-12  # per unit of weight: just above rounding, so that collinear columns or one class can be solved


@dataclass(frozen=True)
class Linear:
    """A fitted linear model, in the columns' own units."""

    intercept: float
    slopes: Floats
    family: Family[Any]

    def predict(self, X: Floats) -> Floats:
        return self.family.inverse_link(self.intercept + X @ self.slopes)


@dataclass(frozen=True)
class Scaling:
    mean: Floats
    scale: Floats  # inf for a constant column, which so becomes exactly 0

    @classmethod
    def of(cls, X: Floats, w: Floats, standardize: bool = True) -> "Scaling":
        mean = w @ X / w.sum()
        scale = np.sqrt(w @ (X - mean) ** 2 / w.sum()) if standardize else np.ones(len(mean))
        return cls(mean, np.where((np.ptp(X, axis=0) > 0) & (scale > 0), scale, np.inf))

    def apply(self, X: Floats) -> Floats:
        return (X - self.mean) / self.scale

    def model(self, intercept: float, slopes: Floats, family: Family[Any]) -> Linear:
        """The model with these coefficients on the scaled columns."""
        own = slopes / self.scale
        return Linear(float(intercept - self.mean @ own), own, family)


def fit_glm(likelihood: Likelihood, Z: Floats, penalty: float, start: Floats | None = None) -> tuple[Floats, Floats]:
    """Minimise ``deviance + penalty * |slopes|²`` for a design (n, k), or for each of a stack (fits, n, k).

    The deviance of least squares is the residual sum of squares. Returns the coefficients, with the intercept first
    as in `start`, and the penalised log-likelihoods. A partial likelihood has an intercept of 0.
    """
    n_own = len(likelihood.start)
    least = _LEAST_PENALTY * likelihood.w.sum()
    objective = PenalisedLikelihood(likelihood, Z, np.array([least] * n_own + [max(penalty, least)] * Z.shape[-1]))
    theta = np.zeros((*Z.shape[:-2], 1 + Z.shape[-1])) if start is None else start / likelihood.unit
    parameters = objective.maximise(theta[..., 1 - n_own :], TOLERANCE * likelihood.w.mean())
    theta[..., 1 - n_own :] = parameters * likelihood.unit
    theta[..., 0] += likelihood.origin
    return theta, objective.value(parameters)
