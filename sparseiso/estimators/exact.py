"""The paper's estimators: orient, screen, select, and fit exactly. A two-stage selection is a heuristic."""

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.parallel import Deadline
from sparseiso.estimators.fit import Fit
from sparseiso.estimators.precondition import precondition
from sparseiso.estimators.predictor import ExactPredictor, Member
from sparseiso.estimators.screening import screen
from sparseiso.estimators.settings import Settings
from sparseiso.sample.sample import Sample
from sparseiso.solvers.isotonic.monotone import fit_monotone
from sparseiso.solvers.selection.ipir import solve_ipir
from sparseiso.solvers.selection.lpsr import solve_lpsr
from sparseiso.solvers.selection.problem import Problem, Solution, Support, pose
from sparseiso.solvers.selection.slpsr import solve_slpsr
from sparseiso.solvers.selection.warmup import warm_up


def fit(settings: Settings, sample: Sample) -> Fit:
    warm_up()
    deadline = Deadline(settings.time_limit)
    guide, target = precondition(sample, settings.s) if settings.precondition else (sample, sample)
    candidates = screen(settings, guide)
    solution = select(settings, pose(candidates, guide.y, guide.w, settings.loss, settings.s), deadline)
    members, fitted = zip(*(_fit_support(target, support) for support in solution.ranked[: settings.average]))
    predictor = ExactPredictor(members, settings.rule)
    return Fit(solution, predictor, candidates.column, target, np.mean(fitted, axis=0))


def select(settings: Settings, problem: Problem, deadline: Deadline) -> Solution:
    if settings.method == "ipir":
        return solve_ipir(problem, settings.n_best, settings.solver, settings.presolve, deadline, settings.workers)
    if settings.method == "lpsr":
        return solve_lpsr(problem, deadline)
    return solve_slpsr(problem, settings.seed if settings.method == "slpsr-batch" else None)


def _fit_support(sample: Sample, support: Support) -> tuple[Member, Floats]:
    function, fitted = fit_monotone(sample.X[:, support.columns] * support.signs, sample.y, sample.w)
    return Member(support.columns, support.signs, function), fitted
