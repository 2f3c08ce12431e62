"""Damped Newton's method on a family's likelihood: the one fitter of GLMs, Cox models and ordinal models."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.families.likelihood import Likelihood

_MOST_STEPS = 50  # separated classes, the slowest case, gain one unit of log odds a step, and a float resolves 37
_MOST_HALVINGS = 30  # by then a step is a billionth of Newton's
_ROUNDING = 1e-12  # the relative error of a sum over many rows; a smaller loss is no reason to halve a step
TOLERANCE = 1e-9  # twice the expected gain in log-likelihood. The last step is still taken, which squares the error


@dataclass(frozen=True)
class PenalisedLikelihood:
    """``log-likelihood - sum(precision * parameters**2) / 2``.

    The parameters are the likelihood's own, and then the design's coefficients. With a `MeanLikelihood` the design
    may be a stack (fits, n, k), and the parameters are then (fits, own + k).
    """

    likelihood: Likelihood
    design: Floats
    precision: Floats
    offset: Floats | float = 0.0

    def split(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The linear predictor, and the likelihood's own parameters."""
        n_own = len(self.likelihood.start)
        return self.offset + (self.design @ parameters[..., n_own:, None])[..., 0], parameters[..., :n_own]

    def value(self, parameters: Floats) -> Floats:
        """An entry for each fit."""
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):  # a wild step is simply not taken
            values = self.likelihood.values(*map(np.atleast_2d, self.split(parameters)))
            return np.where(np.isfinite(values), values - parameters**2 @ self.precision / 2, -np.inf)

    def maximise(self, start: Floats, tolerance: float = TOLERANCE) -> Floats:
        """The maximum or, where there is none, the point at which the gains became negligible."""
        parameters, value = start, None
        for _ in range(_MOST_STEPS):
            gradient, information = self.likelihood.expand(self.design, *self.split(parameters))
            gradient = gradient - self.precision * parameters
            step = np.linalg.solve(information + np.diag(self.precision), gradient[..., None])[..., 0]
            if self.likelihood.is_quadratic or (step * gradient).sum(axis=-1).max() < tolerance:
                return parameters + step
            parameters, value = damped(self.value, parameters, step, self.value(parameters) if value is None else value)
        return parameters


def damped(
    objective: Callable[[Floats], Floats], parameters: Floats, step: Floats, before: Floats
) -> tuple[Floats, Floats]:
    """The parameters and the objective after a step that is halved until it gains.

    Undamped, one outlier can throw Newton's method far off.
    """
    for _ in range(_MOST_HALVINGS):
        after = objective(parameters + step)
        worse = (after < before - _ROUNDING * np.abs(before)).reshape(*step.shape[:-1], 1)
        if not worse.any():
            return parameters + step, after
        step = np.where(worse, step / 2, step)
    return np.where(worse, parameters, parameters + step), np.maximum(before, after)
