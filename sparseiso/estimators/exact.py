"""The paper's estimators: orient, screen, select, and fit exactly. A two-stage selection is a heuristic."""

from typing import TYPE_CHECKING

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.parallel import Deadline
from sparseiso.estimators import steps
from sparseiso.estimators.fit import Fit
from sparseiso.estimators.precondition import precondition
from sparseiso.estimators.predictor import ExactPredictor, Member
from sparseiso.estimators.screening import screen
from sparseiso.sample.sample import Sample
from sparseiso.solvers.isotonic.monotone import fit_monotone
from sparseiso.solvers.selection.ipir import solve_ipir
from sparseiso.solvers.selection.lpsr import solve_lpsr
from sparseiso.solvers.selection.problem import Problem, Solution, Support, pose
from sparseiso.solvers.selection.slpsr import solve_slpsr
from sparseiso.solvers.selection.warmup import warm_up

if TYPE_CHECKING:
    from sparseiso.estimators.estimator import Estimator


def fit(estimator: "Estimator", sample: Sample) -> Fit:
    warm_up()
    deadline = Deadline(estimator.time_limit)
    guide, target, taken = precondition(sample, estimator.s) if estimator.precondition else (sample, sample, [])
    candidates, screening = screen(estimator, guide)
    taken += screening
    solution = select(estimator, pose(candidates, guide.y, guide.w, estimator.loss, estimator.s), deadline)
    members, fitted = zip(*(_fit_support(target, support) for support in solution.ranked[: estimator.average]))
    if len(members) > 1:
        taken.append(steps.averaged(len(members)))
    predictor = ExactPredictor(members, estimator.rule)
    return Fit(solution, predictor, candidates.column, target, np.mean(fitted, axis=0), tuple(taken))


def select(estimator: "Estimator", problem: Problem, deadline: Deadline) -> Solution:
    if estimator.method == "ipir":
        return solve_ipir(problem, estimator.n_best, estimator.solver, estimator.presolve, deadline, estimator.workers)
    if estimator.method == "lpsr":
        return solve_lpsr(problem, deadline)
    return solve_slpsr(problem, estimator.seed if estimator.method == "slpsr-batch" else None)


def _fit_support(sample: Sample, support: Support) -> tuple[Member, Floats]:
    function, fitted = fit_monotone(sample.X[:, support.columns] * support.signs, sample.y, sample.w)
    return Member(support.columns, support.signs, function), fitted
