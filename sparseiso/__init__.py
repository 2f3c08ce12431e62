"""Exact sparse isotonic regression for wide data. Start with `sparse_isoreg`."""

from sparseiso import datasets, highdim
from sparseiso.api.compare import compare
from sparseiso.api.isoreg import cv_sparse_isoreg, sparse_isoreg
from sparseiso.core.errors import (
    ComparabilityWarning,
    DegeneracyWarning,
    DirectionWarning,
    InputError,
    MissingDataWarning,
    SeparationWarning,
    SolverError,
    SparseIsoWarning,
    TimeLimitWarning,
)
from sparseiso.results.isotonic import load
from sparseiso.results.side_by_side import summary_col

__version__ = "0.1.0"

__all__ = [
    "ComparabilityWarning",
    "DegeneracyWarning",
    "DirectionWarning",
    "InputError",
    "MissingDataWarning",
    "SeparationWarning",
    "SolverError",
    "SparseIsoWarning",
    "TimeLimitWarning",
    "compare",
    "cv_sparse_isoreg",
    "datasets",
    "highdim",
    "load",
    "sparse_isoreg",
    "summary_col",
]
