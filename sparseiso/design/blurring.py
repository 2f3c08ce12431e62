"""More rows like a sample's own, by the smoothed bootstrap (Silverman, 1986)."""

import numpy as np

from sparseiso.core.arrays import Bools, Floats
from sparseiso.core.ranks import rank_shares

_FEW_VALUES = 20  # a column with no more is a count or a code, and every value that it can take has been seen
_LEAST_SHARE = 1e-6  # a row of tiny weight must not get an infinite score


def blurred(X: Floats, w: Floats, is_number: Bools, copies: int) -> Floats:
    """`copies` of X, one under another, with noise added to each number's normal scores.

    The noise is correlated as the scores are, so the copies stay where rows could be, and each column's distribution
    is kept.
    """
    from scipy.special import ndtr, ndtri

    n, d = X.shape
    width = (4 / (d + 2) / n) ** (1 / (d + 4))  # Silverman's rule
    known, shares = ~np.isnan(X), np.full(X.shape, 0.5)
    for k in np.flatnonzero(is_number & known.any(axis=0)):
        shares[known[:, k], k] = rank_shares(X[known[:, k], k, None], w[known[:, k]])[:, 0]
    scores = ndtri(shares.clip(_LEAST_SHARE, 1 - _LEAST_SHARE))
    root = np.linalg.qr(scores * np.sqrt(w / w.sum())[:, None], mode="r")
    noise = np.random.default_rng(0).normal(size=(copies, n, len(root))) @ root
    moved = ndtr(np.sqrt(1 - width**2) * scores + width * noise)
    more = np.tile(X, (copies, 1, 1))
    for k in np.flatnonzero(is_number):
        values, first = np.unique(X[known[:, k], k], return_index=True)
        if len(values) > _FEW_VALUES:
            more[:, known[:, k], k] = np.interp(moved[:, known[:, k], k], shares[known[:, k], k][first], values)
    return more.reshape(-1, d)
