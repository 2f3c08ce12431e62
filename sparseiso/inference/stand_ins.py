"""The columns that can stand in for a predictor, and so split its votes (Mandozzi and Bühlmann, 2016).

The response plays no part in which they are.
"""

from collections.abc import Sequence

import numpy as np

from sparseiso.core.ranks import rank_columns, rank_correlations
from sparseiso.sample.preparation import medians
from sparseiso.sample.sample import Sample

LEAST_CORRELATION = 0.7  # of ranks: such a column shares half of the predictor's variance


def stand_ins(sample: Sample, columns: Sequence[int]) -> list[tuple[int, ...]]:
    """For each of `columns`, the most alike first. A factor has no order, so it neither has nor is one."""
    X, missing = sample.X, np.isnan(sample.X)
    if missing.any():
        X = np.where(missing, medians(np.nan_to_num(X), ~missing * sample.w[:, None]), X)
    ranks = rank_columns(X)
    is_number = sample.n_levels == 0
    found = []
    for column in columns:
        alike = np.abs(rank_correlations(ranks, X[:, column], sample.w)) * (is_number & is_number[column])
        alike[column] = 0
        found.append(tuple(np.argsort(-alike, kind="stable")[: (alike >= LEAST_CORRELATION).sum()].tolist()))
    return found


def clusters(neighbourhoods: Sequence[Sequence[int]]) -> list[tuple[int, ...]]:
    """Each is a predictor and its stand-ins. Those that overlap are joined, so that no column is in two clusters."""
    joined = []
    for own in neighbourhoods:
        members, size = dict.fromkeys(own), 0
        while len(members) > size:
            size = len(members)
            for other in neighbourhoods:
                if not members.keys().isdisjoint(other):
                    members |= dict.fromkeys(other)
        joined.append(tuple(members))
    return joined
