"""Whether a marginal direction is wrong, given the other selected predictors.

A lower loss with the sign reversed is no evidence by itself: reversing one of two correlated columns leaves few rows
comparable, and then anything fits. So the predictor's partial slope must also be clearly of the other sign.
"""

import numpy as np

from sparseiso.core.arrays import Bools, Floats, as_counts, near_one, standardised
from sparseiso.core.ranks import midrank_shares, rank_columns
from sparseiso.sample.sample import Sample
from sparseiso.solvers.selection.problem import Support, isotonic_loss

_CLEARLY = 3.0  # standard errors
_MOST_WAVES = 4  # cosines for each other predictor, so that its curvature is not put down to this one
_ROWS_PER_TERM = 5  # a rule of thumb: with fewer rows, fewer cosines are used
_MOST_ROWS = 5000  # a cap on the work: a longer table is thinned evenly


def misdirected(sample: Sample, support: Support, estimated: Bools) -> list[int]:
    """The columns of `support` whose sign was `estimated` and should be reversed."""
    columns = np.array(support.columns)
    if len(columns) < 2 or not estimated[columns].any():
        return []
    points = sample.X[:, columns] * support.signs
    rows = np.lexsort(points.T)[:: -(-sample.n // _MOST_ROWS)]
    points = points[rows]
    y = standardised(sample.y[rows])[0]
    w = near_one(sample.w[rows])
    ranks = rank_columns(np.column_stack([y, points]))
    shares = np.column_stack([midrank_shares(column, w)[column] for column in ranks])
    counts = as_counts(sample.w[rows])
    suspects = [
        k
        for k in np.flatnonzero(estimated[columns])
        if _partial_z(shares[:, 0], shares[:, k + 1], np.delete(shares[:, 1:], k, axis=1), counts) < -_CLEARLY
    ]
    if not suspects:
        return []
    points[:, suspects] *= -1
    fits_better = isotonic_loss(rank_columns(points), y, w, "squared") < isotonic_loss(ranks[1:], y, w, "squared")
    return columns[suspects].tolist() if fits_better else []


def _partial_z(y: Floats, x: Floats, others: Floats, counts: Floats) -> float:
    """The slope of y on x, given curves in the others, over its robust standard error. All are rank shares."""
    n_waves = int(np.clip(len(y) // (_ROWS_PER_TERM * others.shape[1]) - 1, 0, _MOST_WAVES))
    waves = [np.cos(np.pi * k * others) for k in range(1, n_waves + 1)]
    root = np.sqrt(counts)[:, None]
    given = root * np.column_stack([np.ones(len(y)), others, *waves])
    both = root * np.column_stack([x, y])
    x, y = (both - given @ np.linalg.lstsq(given, both, rcond=None)[0]).T
    spare_rows = counts.sum() - given.shape[1] - 1
    if spare_rows < 3 or x @ x < 1e-12 * counts.sum():
        return 0.0
    residuals = y - x * (x @ y) / (x @ x)
    variance = ((x * residuals) ** 2 / np.maximum(counts, 1)).sum() * counts.sum() / spare_rows
    return float(x @ y / np.sqrt(variance + 1e-24))
