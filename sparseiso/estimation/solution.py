"""What a selection returns, whichever solver made it; and the words for its choices."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sparseiso.core.arrays import Floats, Ints

Rule = Literal["blend", "min", "max"]
RULES: tuple[Rule, ...] = ("blend", "min", "max")
Loss = Literal["squared", "misclassification"]
Status = Literal["optimal", "time_limit", "heuristic"]
DECIMALS = 10  # to which correlations and scores are compared
Solver = Literal["auto", "cbc", "search"]
SOLVERS: tuple[Solver, ...] = ("auto", "cbc", "search")


@dataclass(frozen=True, slots=True)
class Support:
    columns: tuple[int, ...]  # ascending
    signs: tuple[int, ...]
    loss: float  # in the units of the response and the weights; for a smooth fit, minus the log evidence
    weight: float | None = None  # for a smooth fit


@dataclass(frozen=True, slots=True)
class SolverWork:
    solver: Literal["search", "cbc", "linprog", "evidence"]
    presolve_kept: int | None = None  # columns handed to CBC by the search
    share_ruled_out: float | None = None  # of all supports, when the search was stopped
    trouble: str | None = None  # what went wrong in CBC, if the search had to answer alone


@dataclass(frozen=True, slots=True)
class Relaxation:
    """What a two-stage method's linear programmes found."""

    scores: Floats  # v, for the candidate columns in ascending order
    objective: float | None = None
    settled_by_ties: bool = False
    tied_columns: tuple[int, ...] = ()  # so heavily tied that the programme is biased against them


@dataclass(frozen=True, slots=True)
class Solution:
    ranked: tuple[Support, ...]  # best first
    lower_bound: float
    status: Status
    work: SolverWork
    n_tied: int = 1  # how many of `ranked` share the best loss
    relaxation: Relaxation | None = None


def natural_signs(correlation: Floats) -> Ints:
    """The sign of each correlation, where 0 means increasing."""
    return np.where(correlation.round(DECIMALS) < 0, -1, 1)
