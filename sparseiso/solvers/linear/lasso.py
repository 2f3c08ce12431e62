"""scikit-learn's lasso, with weights and in the columns' own units."""

from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.families.base import Family
from sparseiso.solvers.linear.glm import Linear, Scaling


def _centred(Z: Floats, target: Floats, w: Floats) -> tuple[Floats, Floats, float]:
    root, level = np.sqrt(w / w.mean()), float(np.average(target, weights=w))
    return np.asfortranarray(root[:, None] * Z), root * (target - level), level


def largest_penalty(Z: Floats, target: Floats, w: Floats) -> float:
    """The least penalty at which every slope is 0."""
    X, y, _ = _centred(Z, target, w)
    return float(np.abs(y @ X).max() / len(y)) or 1.0


def lasso_models(
    Z: Floats, scaling: Scaling, target: Floats, w: Floats, alphas: Floats, family: Family[Any], tolerance: float = 1e-4
) -> list[Linear]:
    """Minimise ``RSS / 2n + alpha * |slopes|₁`` on the centred columns Z, for each of the descending `alphas`."""
    from sklearn.linear_model import lasso_path

    X, y, level = _centred(Z, target, w)
    slopes = (
        lasso_path(X, y, alphas=alphas, tol=tolerance, max_iter=100_000)[1]
        if y.any()
        else np.zeros((Z.shape[1], len(alphas)))
    )
    return [scaling.model(level, column, family) for column in slopes.T]
