"""The paper's estimators: orient, screen, select, and fit exactly. A two-stage selection is a heuristic."""

from typing import TYPE_CHECKING

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.parallel import Deadline
from sparseiso.isotonic.monotone import fit_monotone
from sparseiso.model import steps
from sparseiso.model.fit import Fit
from sparseiso.model.precondition import precondition
from sparseiso.model.predictor import Member, Predictor
from sparseiso.model.screening import screen
from sparseiso.model.smoothing import SHORTLIST, smooth_and_rerank
from sparseiso.sample.sample import Sample
from sparseiso.selection.ipir import solve_ipir
from sparseiso.selection.lpsr import solve_lpsr
from sparseiso.selection.problem import Problem, Solution, Support, pose
from sparseiso.selection.slpsr import solve_slpsr
from sparseiso.selection.warmup import warm_up

if TYPE_CHECKING:
    from sparseiso.model.estimator import Estimator


def fit(estimator: "Estimator", sample: Sample) -> Fit:
    warm_up()
    deadline = Deadline(estimator.time_limit)
    guide, target, taken = precondition(sample, estimator.s) if estimator.precondition else (sample, sample, [])
    candidates, screening = screen(estimator, guide)
    taken += screening
    solution = select(estimator, pose(candidates, guide.y, guide.w, estimator.loss, estimator.s), deadline)
    if estimator.smooth:
        solution, fits = smooth_and_rerank(target, solution, candidates, estimator.n_best)
        taken.append(steps.smoothed_on_grids(max(SHORTLIST, estimator.average)))
    else:
        fits = [_fit_support(target, support) for support in solution.ranked[: estimator.average]]
    members, fitted = zip(*fits[: estimator.average])
    if len(members) > 1:
        taken.append(steps.averaged(len(members)))
    predictor = Predictor(members, estimator.rule)
    return Fit(solution, predictor, candidates.column, target, np.mean(fitted, axis=0), tuple(taken))


def select(estimator: "Estimator", problem: Problem, deadline: Deadline) -> Solution:
    if estimator.method == "ipir":
        n_best = max(SHORTLIST, estimator.average) if estimator.smooth else estimator.n_best
        return solve_ipir(problem, n_best, estimator.solver, estimator.presolve, deadline, estimator.workers)
    if estimator.method == "lpsr":
        return solve_lpsr(problem, deadline)
    return solve_slpsr(problem, estimator.seed if estimator.method == "slpsr-batch" else None)


def _fit_support(sample: Sample, support: Support) -> tuple[Member, Floats]:
    function, fitted = fit_monotone(sample.X[:, support.columns] * support.signs, sample.y, sample.w)
    return Member(support.columns, support.signs, function), fitted
