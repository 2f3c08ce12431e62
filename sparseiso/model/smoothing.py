"""A stiffer monotone fit, and choosing among the best supports by it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sparseiso.core.arrays import Floats, as_counts
from sparseiso.isotonic.grids import GridAverage, fit_grids
from sparseiso.isotonic.monotone import Rule
from sparseiso.linear.trend import Trend, fit_trend
from sparseiso.model.predictor import Member
from sparseiso.sample.sample import Sample
from sparseiso.selection.problem import DECIMALS, Candidates, Solution, Support, null_loss

SHORTLIST = 25  # supports among which a smoothed fit chooses
_WEAKNESS_ROWS = 30  # what a smoothed fit pays for a predictor of no rank correlation, in variances of the response


@dataclass(frozen=True)
class GridsAndTrend:
    grids: GridAverage
    trend: Trend

    def predict(self, points: Floats, rule: Rule) -> Floats:
        return (self.grids.predict(points, rule) + self.trend.predict(points)) / 2


def fit_smoothly(sample: Sample, support: Support) -> tuple[Member, Floats]:
    points = sample.X[:, support.columns] * support.signs
    w = as_counts(sample.w)
    grids, fitted = fit_grids(points, sample.y, w)
    trend = fit_trend(replace(sample, X=points, w=w))
    return Member(support.columns, support.signs, GridsAndTrend(grids, trend)), (fitted + trend.predict(points)) / 2


def smooth_and_rerank(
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
