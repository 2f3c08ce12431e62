"""The columns that can stand in for a predictor, and so split its votes (Mandozzi and Bühlmann, 2016).

The response plays no part in which they are.
"""

from collections.abc import Sequence

import numpy as np

from sparseiso.core.ranks import rank_columns, rank_correlations
from sparseiso.sample.preparation import medians
from sparseiso.sample.sample import Sample

LEAST_CORRELATION = 0.7  # of ranks: such a column shares half of the predictor's variance
_MOST_ROWS = 5000  # which give a correlation to within 0.01


def stand_ins(sample: Sample, columns: Sequence[int]) -> list[tuple[int, ...]]:
    """For each of `columns`, the most alike first. A factor has no order, so it neither has nor is one."""
    rows = sample.take(np.arange(0, sample.n, -(-sample.n // _MOST_ROWS)))
    X, missing = rows.X, np.isnan(rows.X)
    if missing.any():
        X = np.where(missing, medians(np.nan_to_num(X), ~missing * rows.w[:, None]), X)
    ranks = rank_columns(X)
    is_number = sample.n_levels == 0
    found = []
    for column in columns:
        alike = np.abs(rank_correlations(ranks, X[:, column], rows.w)) * (is_number & is_number[column])
        alike[column] = 0
        found.append(tuple(np.argsort(-alike, kind="stable")[: (alike >= LEAST_CORRELATION).sum()].tolist()))
    return found
