"""Exact sparse isotonic regression for wide data. Start with `sparse_isoreg`."""

from sparseiso import datasets, highdim
from sparseiso.analyses.checks.result import Checks
from sparseiso.analyses.consistency.curve import LearningCurve
from sparseiso.analyses.consistency.theorems import BoundReport
from sparseiso.analyses.effects.result import Effects
from sparseiso.analyses.intervals.prediction import Prediction
from sparseiso.analyses.permutation import PermutationTest
from sparseiso.analyses.risk_groups.result import RiskGroups
from sparseiso.analyses.stability import Stability
from sparseiso.analyses.validation.scores import Scores
from sparseiso.analyses.validation.validation import Validation
from sparseiso.api.compare import compare
from sparseiso.api.isoreg import cv_sparse_isoreg, sparse_isoreg
from sparseiso.api.results.card import ScoreCard
from sparseiso.api.results.fit import SparseIsoResults
from sparseiso.api.results.loading import load
from sparseiso.api.results.side_by_side import summary_col
from sparseiso.api.tuning import Tuning
from sparseiso.core.errors import (
    ComparabilityWarning,
    DegeneracyWarning,
    DirectionWarning,
    ExtrapolationWarning,
    InputError,
    MissingDataWarning,
    SeparationWarning,
    SolverError,
    SparseIsoWarning,
    TimeLimitWarning,
)
from sparseiso.datasets.simulation import Simulation
from sparseiso.highdim.results import LinearResults
from sparseiso.model.equation import Equation
from sparseiso.model.rules import Rules
from sparseiso.report.tables import Summary

__version__ = "0.3.0"

__all__ = [
    "BoundReport",
    "Checks",
    "ComparabilityWarning",
    "DegeneracyWarning",
    "DirectionWarning",
    "Effects",
    "Equation",
    "ExtrapolationWarning",
    "InputError",
    "LearningCurve",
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
