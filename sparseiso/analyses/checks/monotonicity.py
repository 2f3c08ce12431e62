"""A test that a predictor's effect never goes against its direction.

The predictor is cut into bins, and each bin gets an effect of its own, given the other terms. A monotone function has
monotone means over bins, whatever its shape, whereas a spline fitted to a hinge or a step dips beside the bend. Each
run of bins is set against each later run of the same length, and the statistic is the largest t against the direction.
It is referred to a flat effect, which is the monotone one that gives the most alarms.
"""

from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats, Ints, mean_one, sum_by
from sparseiso.core.ranks import quantile_bins, rank_columns
from sparseiso.design.sample import Sample
from sparseiso.linear.contrasts import Estimates, estimate
from sparseiso.linear.curves import informative_rows

_FEWEST_BINS, _MOST_BINS = 3, 8  # three can show a hump; eight make 50 comparisons, and more would dilute them
_ROWS_PER_BIN = 20  # informative ones; with fewer, a bin's log odds are far from normal
_GROUPS_PER_BIN = 4  # for a predictor that is constant in groups. A bin of one group has no variance to be seen
_DRAWS = 20_000  # of the largest t under a flat effect, which give a p-value of 0.05 to within 0.003
_FEWEST_EXCEEDING = 20  # draws. Past that the count is too coarse, and Bonferroni's bound is close
_ROUNDING = 1e-6  # of the largest effect. A response with no noise has standard errors below the fit's own accuracy


@dataclass(frozen=True)
class MonotoneTest:
    statistic: float
    pvalue: float  # NaN if the rows say nothing
    pvalue_along: float  # of the same test against the other direction
    centres: Floats  # each bin's median
    shares: Floats  # of the weight
    effects: Estimates  # of each bin, less their mean


def monotonicity(rows: Sample, x: Floats, sign: int, curve: Floats, others: Floats) -> MonotoneTest | None:
    """`curve` and `others` are the columns of x and of the other predictors. None if x has under two values."""
    seen = ~np.isnan(x)
    if len(np.unique(x[seen])) < 2:
        return None
    rows, x, curve, others = rows.take(seen), x[seen], curve[seen], others[seen]
    w = mean_one(rows.w)
    bins = np.unique(quantile_bins(rank_columns(x[:, None]), w, _n_bins(rows, x))[0], return_inverse=True)[1]
    shares = np.bincount(bins, w) / w.sum()
    if (n_bins := len(shares)) < 2:
        return None
    spread = np.sqrt(shares * (1 - shares))
    indicators = ((np.eye(n_bins) - shares) / spread)[bins, 1:]
    design = np.column_stack([indicators, _within_bins(curve, bins, w), others])
    comparisons = _comparisons(shares)
    of_bins = np.vstack([comparisons, np.eye(n_bins) - shares])
    padding = (rows.given.Z.shape[1], design.shape[1] - n_bins + 1)
    found = estimate(rows, design, np.pad((of_bins / spread)[:, 1:], ((0, 0), padding)))

    known = np.isfinite(found.error)
    error = np.maximum(found.error, _ROUNDING * np.abs(found.value[known]).max(initial=0) + 1e-300)
    usable = np.flatnonzero(known[: len(comparisons)])
    shares_lost = found.missing_information
    rises = Estimates(sign * found.value[usable], error[usable], found.df[usable], shares_lost[usable])
    effects = Estimates(found.value[-n_bins:], error[-n_bins:], found.df[-n_bins:], shares_lost[-n_bins:])
    centres = np.array([np.median(x[bins == k]) for k in range(n_bins)])
    if not len(usable):
        return MonotoneTest(np.nan, np.nan, np.nan, centres, shares, effects)
    least = [rises.pvalue(np.full(len(usable), side)).min() for side in (-1.0, 1.0)]
    against, along = _allowing_for_choice(least, comparisons[usable], shares)
    return MonotoneTest(float((-rises.value / rises.error).max()), against, along, centres, shares, effects)


def _n_bins(rows: Sample, x: Floats) -> int:
    count = int(np.clip(informative_rows(rows) // _ROWS_PER_BIN, _FEWEST_BINS, _MOST_BINS))
    if rows.groups is None:
        return count
    n_values = len(np.unique(np.column_stack([rows.groups, x]), axis=0))
    return min(count, max(n_values // _GROUPS_PER_BIN, 2))


def _within_bins(curve: Floats, bins: Ints, w: Floats) -> Floats:
    """What a curve adds to the bins. Left out, it would be taken up by correlated terms, and bias the bins' effects."""
    means = sum_by(bins, w[:, None] * curve, bins.max() + 1) / np.bincount(bins, w)[:, None]
    columns, sizes, _ = np.linalg.svd((curve - means[bins]) / np.sqrt(len(w)), full_matrices=False)
    return columns[:, sizes > 1e-5] * np.sqrt(len(w))


def _comparisons(shares: Floats) -> Floats:
    """(comparisons, bins): the mean of a run of bins, less that of an earlier run of the same length."""
    places = np.arange(len(shares))
    found = []
    for length in range(1, len(shares) // 2 + 1):
        runs = [
            shares * ((start <= places) & (places < start + length)) for start in places[: len(shares) - length + 1]
        ]
        means = [run / run.sum() for run in runs]
        found += [later - earlier for k, earlier in enumerate(means) for later in means[k + length :]]
    return np.array(found)


def _allowing_for_choice(pvalues: list[float], comparisons: Floats, shares: Floats) -> list[float]:
    """For each p-value, the chance that some comparison has one as small, if the bins are independent and level."""
    from scipy.special import ndtri

    if len(comparisons) == 1:
        return pvalues
    loadings = comparisons / np.sqrt(shares)
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    largest = (loadings @ np.random.default_rng(0).standard_normal((len(shares), _DRAWS))).max(axis=0)
    exceeding = [max(int((largest >= -ndtri(pvalue)).sum()), _FEWEST_EXCEEDING) for pvalue in pvalues]
    return [min(count / _DRAWS, len(comparisons) * pvalue) for count, pvalue in zip(exceeding, pvalues)]
