"""More rows like a sample's own, by the smoothed bootstrap (Silverman, 1986)."""

import numpy as np

from sparseiso.core.arrays import Bools, Floats
from sparseiso.core.ranks import rank_shares

_FEW_VALUES = 20  # a column with no more is a count or a code, and every value that it can take has been seen


def blurred(X: Floats, w: Floats, is_number: Bools, copies: int) -> Floats:
    """`copies` of X, one under another, with noise added to each number's normal scores. Its distribution is kept."""
    from scipy.special import ndtr, ndtri

    n, d = X.shape
    width = (4 / (d + 2) / n) ** (1 / (d + 4))  # Silverman's rule
    rng = np.random.default_rng(0)
    more = np.tile(X, (copies, 1, 1))
    for k in np.flatnonzero(is_number):
        known = ~np.isnan(X[:, k])
        values, first = np.unique(X[known, k], return_index=True)
        if len(values) > _FEW_VALUES:
            shares = rank_shares(X[known, k, None], w[known])[:, 0]
            scores = np.sqrt(1 - width**2) * ndtri(shares) + width * rng.normal(size=(copies, len(shares)))
            more[:, known, k] = np.interp(ndtr(scores), shares[first], values)
    return more.reshape(-1, d)
