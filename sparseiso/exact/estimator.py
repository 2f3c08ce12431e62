"""The paper's estimators: orient, screen, select, and fit exactly. A two-stage selection is a heuristic."""

from dataclasses import replace

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.parallel import Deadline
from sparseiso.core.ranks import quantile_bins, rank_columns, rank_correlations
from sparseiso.design.sample import Sample
from sparseiso.estimation.fit import Fit
from sparseiso.estimation.screening import AUTO, by_strength, precondition
from sparseiso.estimation.settings import Settings
from sparseiso.estimation.solution import Solution, Support, natural_signs
from sparseiso.exact.directions import PartialSlopes, predicts_better
from sparseiso.exact.ipir import solve_ipir
from sparseiso.exact.isotonic.monotone import fit_monotone
from sparseiso.exact.predictor import ExactPredictor, Member
from sparseiso.exact.problem import Candidates, Problem, pose
from sparseiso.exact.two_stage import solve_lpsr, solve_slpsr
from sparseiso.exact.warmup import warm_up


def screen(settings: Settings, sample: Sample) -> Candidates:
    """Orient, screen and bin."""
    ranks = rank_columns(sample.X)
    correlation = rank_correlations(ranks, sample.y, sample.w)
    signs = np.where(settings.signs == AUTO, natural_signs(correlation), settings.signs)
    forced = np.zeros(len(ranks), bool)
    forced[list(settings.include)] = True
    keep = np.arange(len(ranks))
    if settings.screen is not None and settings.screen < len(ranks):
        keep = np.sort(by_strength(correlation, settings.name_order, settings.include)[: settings.screen])
        ranks = ranks[keep]
    if settings.bins is not None:
        ranks = quantile_bins(ranks, sample.w, settings.bins)
    return Candidates(ranks, keep, correlation[keep], signs[keep], forced[keep], settings.name_order[keep])


def fit_exact(settings: Settings, sample: Sample) -> Fit:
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
