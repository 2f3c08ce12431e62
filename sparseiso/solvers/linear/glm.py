"""Least squares and logistic regression with a quadratic penalty, for many small designs at once."""

from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats, logistic

_NEWTON_STEPS = 100


@dataclass(frozen=True)
class Linear:
    """A fitted linear model, in the columns' own units."""

    intercept: float
    slopes: Floats
    logit: bool

    def predict(self, X: Floats) -> Floats:
        link = self.intercept + X @ self.slopes
        return logistic(link) if self.logit else link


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

    def model(self, intercept: float, slopes: Floats, logit: bool) -> Linear:
        """The model with these coefficients on the scaled columns."""
        own = slopes / self.scale
        return Linear(float(intercept - self.mean @ own), own, logit)


def fit_designs(
    Z: Floats, y: Floats, w: Floats, logit: bool, penalty: float, start: Floats | None = None
) -> tuple[Floats, Floats]:
    """Minimise ``deviance + penalty * |slopes|²`` for each design in Z (m, n, k), with a free intercept.

    The deviance of least squares is the residual sum of squares. Returns the coefficients (m, 1 + k), intercept
    first, and the minima.
    """
    m, n, k = Z.shape
    A = np.concatenate([np.ones((m, n, 1)), Z], axis=2)
    At = A.transpose(0, 2, 1)
    # The trace of a penalty on the intercept keeps a one-class sample solvable.
    ridge = np.array([1e-12 * logit * w.sum(), *[max(penalty, 1e-12 * w.sum())] * k])

    def objective(theta: Floats) -> tuple[Floats, Floats]:
        link = (A @ theta[..., None])[..., 0]
        deviance = 2 * (np.logaddexp(0, link) - y * link) if logit else (y - link) ** 2
        return deviance @ w + theta**2 @ ridge, link

    theta = np.zeros((m, k + 1)) if start is None else start
    value, link = objective(theta)
    for _ in range(_NEWTON_STEPS if logit else 1):
        mean = logistic(link) if logit else link
        curvature = w * mean * (1 - mean) if logit else np.broadcast_to(w, link.shape)
        gradient = (At @ (w * (y - mean))[..., None])[..., 0] - ridge * theta
        step = np.linalg.solve((At * curvature[:, None]) @ A + np.diag(ridge), gradient[..., None])[..., 0]
        for _ in range(30):
            new_value, link = objective(theta + step)
            if not (worse := new_value > value * (1 + 1e-12)).any():
                break
            step[worse] /= 2
        theta, settled, value = theta + step, (value - new_value <= 1e-11 * value).all(), new_value
        if settled:
            break
    return theta, value
