"""The paper's estimators: orient, screen, select, and fit exactly. A two-stage selection is a heuristic."""

from dataclasses import replace

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.parallel import Deadline
from sparseiso.estimators.directions import PartialSlopes, predicts_better
from sparseiso.estimators.fit import Fit
from sparseiso.estimators.precondition import precondition
from sparseiso.estimators.predictor import ExactPredictor, Member
from sparseiso.estimators.screening import AUTO, screen
from sparseiso.estimators.settings import Settings
from sparseiso.sample.sample import Sample
from sparseiso.solvers.isotonic.monotone import fit_monotone
from sparseiso.solvers.selection.ipir import solve_ipir
from sparseiso.solvers.selection.lpsr import solve_lpsr
from sparseiso.solvers.selection.problem import Candidates, Problem, Solution, Support, pose
from sparseiso.solvers.selection.slpsr import solve_slpsr
from sparseiso.solvers.selection.warmup import warm_up


def fit(settings: Settings, sample: Sample) -> Fit:
    warm_up()
    deadline = Deadline(settings.time_limit)
    guide, target = precondition(sample, settings.s) if settings.precondition else (sample, sample)
    candidates = screen(settings, guide)
    solution, doubted = _orient_and_select(settings, candidates, guide, deadline)
    members, fitted = zip(*(_fit_support(target, support) for support in solution.ranked[: settings.average]))
    predictor = ExactPredictor(members, settings.rule)
    return Fit(solution, predictor, candidates.column, target, np.mean(fitted, axis=0), doubted=doubted)


def _orient_and_select(
    settings: Settings, candidates: Candidates, rows: Sample, deadline: Deadline
) -> tuple[Solution, tuple[int, ...]]:
    """The selection, after any signs are reversed; and the selected columns whose signs remain in doubt."""

    def solve(signed: Candidates) -> Solution:
        return select(settings, pose(signed, rows.y, rows.w, settings.loss, settings.s), deadline)

    solution = solve(candidates)
    is_estimated = settings.signs[candidates.column] == AUTO
    if settings.s == 1 or not is_estimated.any() or solution.ranked[0].loss == 0:  # then no row opposes the signs
        return solution, ()
    slopes = PartialSlopes.of(candidates, rows.y, rows.w)
    refused = []
    for by_anchors in (True, False):
        best = solution.ranked[0]
        opposed = is_estimated & (slopes.against_anchors(settings.s) if by_anchors else slopes.against_support(best))
        if not opposed.any() or opposed.tolist() in refused:
            continue
        reversed_signs = replace(slopes.candidates, sign=np.where(opposed, -1, 1) * slopes.candidates.sign)
        other = solve(reversed_signs)
        if predicts_better(candidates, rows.y, rows.w, other.ranked[0], best):
            solution, slopes = other, replace(slopes, candidates=reversed_signs)
            is_estimated = is_estimated & ~opposed
        else:
            refused.append(opposed.tolist())
    doubted = is_estimated & slopes.against_support(solution.ranked[0]) if refused else []
    return solution, tuple(candidates.column[doubted].tolist())


def select(settings: Settings, problem: Problem, deadline: Deadline) -> Solution:
    if settings.method == "ipir":
        return solve_ipir(problem, settings.n_best, settings.solver, settings.presolve, deadline, settings.workers)
    if settings.method == "lpsr":
        return solve_lpsr(problem, deadline)
    return solve_slpsr(problem, settings.seed if settings.method == "slpsr-batch" else None)


def _fit_support(sample: Sample, support: Support) -> tuple[Member, Floats]:
    function, fitted = fit_monotone(sample.X[:, support.columns] * support.signs, sample.y, sample.w)
    return Member(support.columns, support.signs, function), fitted
