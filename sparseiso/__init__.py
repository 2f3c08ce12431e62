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
from sparseiso.datasets.simulation import Simulation
from sparseiso.results.bound_report import BoundReport
from sparseiso.results.checks import Checks
from sparseiso.results.display.tables import Summary
from sparseiso.results.effects import Effects
from sparseiso.results.isotonic import SparseIsoResults, load
from sparseiso.results.linear import LinearResults
from sparseiso.results.permutation import PermutationTest
from sparseiso.results.prediction import Prediction
from sparseiso.results.rules import Rules
from sparseiso.results.scorecard import ScoreCard
from sparseiso.results.scores import Scores
from sparseiso.results.side_by_side import summary_col
from sparseiso.results.stability import Stability
from sparseiso.results.survival import RiskGroups
from sparseiso.results.tuning import Tuning
from sparseiso.results.validation import Validation

__version__ = "0.3.0"

__all__ = [
    "BoundReport",
    "Checks",
    "ComparabilityWarning",
    "DegeneracyWarning",
    "DirectionWarning",
    "Effects",
    "InputError",
    "LinearResults",
    "MissingDataWarning",
    "PermutationTest",
    "Prediction",
    "RiskGroups",
    "Rules",
    "ScoreCard",
    "Scores",
    "SeparationWarning",
    "Simulation",
    "SolverError",
    "SparseIsoResults",
    "SparseIsoWarning",
    "Stability",
    "Summary",
    "TimeLimitWarning",
    "Tuning",
    "Validation",
    "compare",
    "cv_sparse_isoreg",
    "datasets",
    "highdim",
    "load",
    "sparse_isoreg",
    "summary_col",
]
