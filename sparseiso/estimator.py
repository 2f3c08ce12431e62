"""The whole method on arrays: orient, screen, select, fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from sparseiso.core.parallel import Deadline, Workers
from sparseiso.core.ranks import rank_columns, rank_correlations
from sparseiso.core.sample import Floats, Ints, Sample
from sparseiso.isotonic.monotone import Monotone, Rule, fit_monotone
from sparseiso.selection.ipir import Solver, solve_ipir
from sparseiso.selection.lpsr import solve_lpsr
from sparseiso.selection.problem import DECIMALS, Candidates, Loss, Problem, Solution, natural_signs, pose
from sparseiso.selection.slpsr import solve_slpsr
from sparseiso.selection.warmup import warm_up

Method = Literal["ipir", "lpsr", "slpsr", "slpsr-batch"]
METHODS: tuple[Method, ...] = ("ipir", "lpsr", "slpsr", "slpsr-batch")

AUTO, BOTH = 2, 0
SIGNS = {"auto": AUTO, "increasing": 1, "decreasing": -1, "both": BOTH}


@dataclass(frozen=True)
class Options:
    """Checked settings. Columns are positions in the sample."""

    s: int
    method: Method
    signs: Ints  # (d,): values of SIGNS
    name_order: Ints  # (d,): the place of each name in sorted order, for the tie rule
    loss: Loss
    include: tuple[int, ...]
    screen: int | None
    n_best: int
    solver: Solver
    presolve: bool
    time_limit: float | None
    seed: int
    workers: Workers


@dataclass(frozen=True)
class Member:
    """The exact fit on one support."""

    columns: tuple[int, ...]
    signs: tuple[int, ...]
    function: Monotone  # of the signed columns


@dataclass(frozen=True)
class Predictor:
    """The mean of one or more members, best first."""

    members: tuple[Member, ...]

    @cached_property
    def used(self) -> list[int]:
        """The columns that predictions depend on, ascending."""
        return sorted({column for member in self.members for column in member.columns})

    def predict(self, values: Floats, rule: Rule = "blend") -> Floats:
        """Predictions from `values`, which holds the used columns only."""
        total = np.zeros(len(values))
        for member in self.members:
            points = values[:, np.searchsorted(self.used, member.columns)] * member.signs
            total += member.function.predict(points, rule)
        return total / len(self.members)


@dataclass(frozen=True)
class Estimate:
    solution: Solution
    predictor: Predictor
    fitted: Floats
    candidates: Ints  # the columns left after screening, ascending

    def predict(self, X: Floats) -> Floats:
        return self.predictor.predict(X[:, self.predictor.used])


def fit(sample: Sample, options: Options) -> Estimate:
    warm_up()
    deadline = Deadline(options.time_limit)
    candidates = _candidates(sample, options)
    problem = pose(candidates, sample.y, sample.w, options.loss, options.s)
    solution = _select(problem, options, deadline)
    best = solution.ranked[0]
    function, fitted = fit_monotone(sample.X[:, best.columns] * best.signs, sample.y, sample.w)
    return Estimate(solution, Predictor((Member(best.columns, best.signs, function),)), fitted, candidates.column)


def _select(problem: Problem, options: Options, deadline: Deadline) -> Solution:
    if options.method == "ipir":
        return solve_ipir(problem, options.n_best, options.solver, options.presolve, deadline, options.workers)
    if options.method == "lpsr":
        return solve_lpsr(problem, deadline)
    return solve_slpsr(problem, options.seed if options.method == "slpsr-batch" else None)


def _candidates(sample: Sample, options: Options) -> Candidates:
    """The screened columns, each with the signs that it may take."""
    ranks = rank_columns(sample.X)
    correlation = rank_correlations(ranks, sample.y, sample.w)
    forced = np.zeros(len(ranks), bool)
    forced[list(options.include)] = True
    keep = np.arange(len(ranks))
    if options.screen is not None and options.screen < len(ranks):
        keep = np.sort(
            np.lexsort((options.name_order, -np.abs(correlation).round(DECIMALS), ~forced))[: options.screen]
        )
        ranks = ranks[keep]
    signs = np.where(options.signs == AUTO, natural_signs(correlation), options.signs)
    return Candidates(ranks, keep, correlation[keep], signs[keep], forced[keep], options.name_order[keep])
