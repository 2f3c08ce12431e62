"""The whole method on arrays: orient, screen, select, fit."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints, as_counts
from sparseiso.core.parallel import SERIAL, Deadline, Workers
from sparseiso.core.ranks import quantile_bins, rank_columns, rank_correlations
from sparseiso.isotonic.grids import GridAverage, fit_grids
from sparseiso.isotonic.monotone import Monotone, Rule, fit_monotone
from sparseiso.linear.precondition import preconditioned_response
from sparseiso.linear.trend import Trend, fit_trend
from sparseiso.sample.sample import Sample
from sparseiso.selection.ipir import Solver, solve_ipir
from sparseiso.selection.lpsr import solve_lpsr
from sparseiso.selection.problem import (
    DECIMALS,
    Candidates,
    Loss,
    Problem,
    Solution,
    Support,
    natural_signs,
    null_loss,
    pose,
)
from sparseiso.selection.slpsr import solve_slpsr
from sparseiso.selection.warmup import warm_up

Method = Literal["ipir", "lpsr", "slpsr", "slpsr-batch"]
METHODS: tuple[Method, ...] = ("ipir", "lpsr", "slpsr", "slpsr-batch")

AUTO, BOTH = 2, 0
SIGNS = {"auto": AUTO, "increasing": 1, "decreasing": -1, "both": BOTH}
SHORTLIST = 25  # supports among which a smoothed fit chooses
_WEAKNESS_ROWS = 30  # what a smoothed fit pays for a predictor of no rank correlation, in variances of the response


@dataclass(frozen=True)
class Options:
    """Checked settings. Columns are positions in the sample."""

    s: int
    signs: Ints  # (d,): values of SIGNS
    name_order: Ints  # (d,): the place of each name in sorted order, for the tie rule
    loss: Loss
    method: Method = "ipir"
    include: tuple[int, ...] = ()
    screen: int | None = None
    bins: int | None = None
    smooth: bool = False
    precondition: bool = False
    n_best: int = 1
    average: int = 1
    solver: Solver = "search"
    presolve: bool = True
    time_limit: float | None = None
    seed: int = 0
    workers: Workers = SERIAL

    def for_refits(self) -> "Options":
        """The same estimator, without the work that only a summary needs."""
        return replace(self, solver="search", presolve=True, n_best=self.average, workers=SERIAL)


@dataclass(frozen=True)
class Member:
    """The fit on one support, as a function of the signed columns. A smoothed one is half grids and half trend."""

    columns: tuple[int, ...]
    signs: tuple[int, ...]
    function: Monotone | GridAverage
    trend: Trend | None = None

    def predict(self, points: Floats, rule: Rule) -> Floats:
        values = self.function.predict(points, rule)
        return values if self.trend is None else (values + self.trend.predict(points)) / 2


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
            total += member.predict(values[:, np.searchsorted(self.used, member.columns)] * member.signs, rule)
        return total / len(self.members)


@dataclass(frozen=True)
class Estimate:
    solution: Solution
    predictor: Predictor
    fitted: Floats
    candidates: Ints  # the columns left after screening, ascending
    target: Floats  # what was fitted: the response, or for survival the supervised-PC risk score

    @property
    def selected(self) -> tuple[int, ...]:
        return self.solution.ranked[0].columns

    @property
    def stopped(self) -> bool:
        return self.solution.status == "time_limit"

    def predict(self, X: Floats) -> Floats:
        return self.predictor.predict(X[:, self.predictor.used])


def fit(sample: Sample, options: Options) -> Estimate:
    warm_up()
    deadline = Deadline(options.time_limit)
    guide = sample
    if options.precondition:
        guide = Sample(sample.X, preconditioned_response(sample, options.s), sample.w, binary=False)
        sample = sample if sample.event is None else guide
    candidates = _candidates(guide, options)
    solution = _select(pose(candidates, guide.y, guide.w, options.loss, options.s), options, deadline)
    if options.smooth:
        solution, fits = _smooth_and_rerank(sample, solution, candidates, options.n_best)
    else:
        fits = [_fit_exactly(sample, support) for support in solution.ranked[: options.average]]
    members, fitted = zip(*fits[: options.average])
    return Estimate(solution, Predictor(members), np.sum(fitted, axis=0) / len(fitted), candidates.column, sample.y)


def natural_loss(sample: Sample) -> Loss:
    return "misclassification" if sample.binary else "squared"


def screened(correlation: Floats, name_order: Ints, keep: int, forced: Bools | None = None) -> Ints:
    """The `keep` columns of largest absolute correlation, forced ones first; ascending."""
    keys = name_order, -np.abs(correlation).round(DECIMALS)
    return np.sort(np.lexsort(keys if forced is None else (*keys, ~forced))[:keep])


def _candidates(sample: Sample, options: Options) -> Candidates:
    """The screened columns, each with the signs that it may take."""
    ranks = rank_columns(sample.X)
    correlation = rank_correlations(ranks, sample.y, sample.w)
    forced = np.zeros(len(ranks), bool)
    forced[list(options.include)] = True
    keep = np.arange(len(ranks))
    if options.screen is not None and options.screen < len(ranks):
        keep = screened(correlation, options.name_order, options.screen, forced)
        ranks = ranks[keep]
    if options.bins is not None:
        ranks = quantile_bins(ranks, sample.w, options.bins)
    signs = np.where(options.signs == AUTO, natural_signs(correlation), options.signs)
    return Candidates(ranks, keep, correlation[keep], signs[keep], forced[keep], options.name_order[keep])


def _select(problem: Problem, options: Options, deadline: Deadline) -> Solution:
    if options.method == "ipir":
        n_best = max(SHORTLIST, options.average) if options.smooth else options.n_best
        return solve_ipir(problem, n_best, options.solver, options.presolve, deadline, options.workers)
    if options.method == "lpsr":
        return solve_lpsr(problem, deadline)
    return solve_slpsr(problem, options.seed if options.method == "slpsr-batch" else None)


def _fit_exactly(sample: Sample, support: Support) -> tuple[Member, Floats]:
    function, fitted = fit_monotone(sample.X[:, support.columns] * support.signs, sample.y, sample.w)
    return Member(support.columns, support.signs, function), fitted


def fit_smoothly(sample: Sample, support: Support) -> tuple[Member, Floats]:
    points, w = sample.X[:, support.columns] * support.signs, as_counts(sample.w)
    grids, fitted = fit_grids(points, sample.y, w)
    trend = fit_trend(replace(sample, X=points, w=w))
    return Member(support.columns, support.signs, grids, trend), (fitted + trend.predict(points)) / 2


def _smooth_and_rerank(
    sample: Sample, solution: Solution, candidates: Candidates, n_best: int
) -> tuple[Solution, list[tuple[Member, Floats]]]:
    """A stiffer fit flatters a support less than the exact one, so its loss is the better guide among the leaders.

    A column that helps the fit but is weak by itself is more often a fluke, hence a penalty, which fades with n.
    """
    fits = [fit_smoothly(sample, support) for support in solution.ranked]
    null = null_loss(sample.y, sample.w, "squared")
    places = np.searchsorted(candidates.column, [support.columns for support in solution.ranked])
    weakness = (1 - np.abs(candidates.correlation[places])).sum(axis=1)
    losses = np.array([sample.w @ (sample.y - fitted) ** 2 for _, fitted in fits])
    losses += _WEAKNESS_ROWS * weakness * null / as_counts(sample.w).sum()
    relative = (losses / (null or 1.0)).round(DECIMALS)
    order = np.argsort(relative, kind="stable")[:n_best]
    reranked = replace(
        solution,
        ranked=tuple(replace(solution.ranked[k], loss=float(losses[k])) for k in order),
        lower_bound=math.nan,
        status="time_limit" if solution.status == "time_limit" else "heuristic",
        n_tied=int((relative[order] == relative.min()).sum()),
    )
    return reranked, [fits[k] for k in order]
