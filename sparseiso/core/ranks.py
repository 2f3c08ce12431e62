"""Weighted ranks. A row of twice the weight counts as two copies of it."""

import numpy as np

from sparseiso.core.arrays import Floats, Ints, near_one
from sparseiso.core.native.jit import kernel

_CHUNK_CELLS = 250_000  # only a chunk size: 2 MB of floats


def rank_columns(X: Floats | Ints) -> Ints:
    """Each column's dense ranks, from 0, as the rows of a (d, n) int32 array."""
    n, d = X.shape
    ranks = np.empty((d, n), np.int32)
    width = max(8, _CHUNK_CELLS // n)
    for start in range(0, d, width):
        values = np.array(X[:, start : start + width].T, dtype=np.float64, order="C")
        _dense_ranks(values, np.argsort(values, axis=1), ranks[start : start + width])
    return ranks


def midrank_shares(ranks: Ints, w: Floats) -> Floats:
    """For each distinct value of one column, the share of weight below it plus half of its own."""
    mass = np.bincount(ranks, w)
    return (np.cumsum(mass) - mass / 2) / mass.sum()


def rank_shares(X: Floats, w: Floats) -> Floats:
    """Each value of X (n, d) as its mid-rank share within its column."""
    n, d = X.shape
    ranks = rank_columns(X)
    if w.min() == w.max() and (ranks.max(axis=1) == n - 1).all():  # no weights and no ties
        return (ranks.T + 0.5) / n
    cells = ranks + n * np.arange(d)[:, None]
    mass = np.bincount(cells.ravel(), np.tile(w / w.sum(), d), n * d).reshape(d, n)
    return (np.cumsum(mass, axis=1) - mass / 2).ravel()[cells].T


def quantile_bins(ranks: Ints, w: Floats, bins: int) -> Ints:
    """Each row of `ranks` cut into bins of about equal weight. One with no more values than bins is left alone."""
    binned = ranks.copy()
    for column in binned:
        if column.max() >= bins:
            place = np.minimum(np.floor((midrank_shares(column, w) * bins).round(10)), bins - 1)
            column[:] = np.unique(place, return_inverse=True)[1][column]
    return binned


def rank_correlations(ranks: Ints, y: Floats, w: Floats) -> Floats:
    """Spearman's correlation of each row of `ranks` with y; 0 where either is constant."""
    w = near_one(w)
    y_ranks = rank_columns(y[:, None])[0]
    mass = np.bincount(y_ranks, w)
    centred = (np.cumsum(mass) - mass / 2 - mass.sum() / 2)[y_ranks]
    covariance, variance = np.empty((2, len(ranks)))
    _rank_moments(ranks, w, w * centred, np.empty((2, len(y))), covariance, variance)
    scale = np.sqrt(variance * (w @ centred**2)) * (len(mass) > 1)
    return np.divide(covariance, scale, out=np.zeros(len(ranks)), where=scale > 0)


@kernel
def _dense_ranks(values: Floats, order: Ints, ranks: Ints) -> None:
    """Fill `ranks` from each row of `values` and its sorting order. All are (d, n)."""
    for k in range(values.shape[0]):
        rank = 0
        previous = values[k, order[k, 0]]
        for i in order[k]:
            # No tolerance: the solvers need a transitive order, and "nearly below" is not one.
            rank += values[k, i] > previous
            previous = values[k, i]
            ranks[k, i] = rank


@kernel
def _rank_moments(ranks: Ints, w: Floats, wy: Floats, sums: Floats, covariance: Floats, variance: Floats) -> None:
    """Weighted sums of each column's centred mid-ranks, times wy and squared. sums: (2, n) of scratch."""
    n = len(w)
    total = 0.0
    for i in range(n):
        total += w[i]
    for k in range(len(ranks)):
        top = 0
        for i in range(n):
            sums[0, i] = sums[1, i] = 0.0
        for i in range(n):
            sums[0, ranks[k, i]] += w[i]
            sums[1, ranks[k, i]] += wy[i]
            top = max(top, ranks[k, i])
        below = cross = square = 0.0
        for rank in range(top + 1):
            centred = below + (sums[0, rank] - total) / 2
            cross += centred * sums[1, rank]
            square += centred * centred * sums[0, rank]
            below += sums[0, rank]
        covariance[k] = cross
        variance[k] = square if top > 0 else 0.0
