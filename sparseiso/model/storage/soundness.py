"""Kernels do not check their indices, so the parts of a loaded function must be seen to fit together."""

from typing import Any

import numpy as np

from sparseiso.design.covariates.columns import SPLINES, Spline
from sparseiso.exact.isotonic.monotone import Monotone
from sparseiso.exact.predictor import Member
from sparseiso.model.model import Stored
from sparseiso.model.storage.grids import Grid


def checked(built: Any) -> Any:
    """An object that was read from a file; or a ValueError."""
    if isinstance(built, Monotone) and not _corners_fit(built):
        raise ValueError("its corner rows do not match its levels")
    if isinstance(built, Member) and isinstance(built.function, Monotone):
        _same(len(built.columns), len(built.function.knots))
    if isinstance(built, Grid):
        _same(len(built.edges), len(built.function.knots))
    if isinstance(built, Spline) and (built.function not in SPLINES or not all(key[0] == "_" for key in built.state)):
        raise ValueError("it has a spline that is not known")
    if isinstance(built, Stored):
        _same(len(built.model.terms), len(built.model.predictor.used))
        _same(len(built.roles), 0 if built.classes else len(built.record.supports[0].terms))
    return built


def _same(count: int, other: int) -> None:
    if count != other:
        raise ValueError("its predictors do not match its fit")


def _corners_fit(function: Monotone) -> bool:
    s = len(function.knots)
    sound = len(function.shares) == s and function.levels.dtype == np.float64
    for corners, level in ((function.lower, function.lower_level), (function.upper, function.upper_level[::-1])):
        sound &= corners.shape == (len(level), s) and bool((np.diff(level) >= 0).all())
        sound &= np.array_equal(np.unique(level), np.arange(len(function.levels))) and len(level) > 0
    return sound
