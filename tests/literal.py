"""The paper's linear programmes, written out in full: a slack for every pair and column."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog


def programme(X, y, total, w=None, ones=(), zeros=(), seconds=np.inf):
    """Algorithm 2 with sum(v) = total and some v fixed. Returns the optimum and v, or None if time ran out."""
    d = X.shape[1]
    w = np.ones(len(y)) if w is None else w
    i, j = np.nonzero((y[:, None] > y) & (X[:, None] > X).any(axis=2))
    q = sparse.csr_array((X[i] > X[j]) * 1.0)
    pair, column = q.nonzero()
    slacks = sparse.csr_array((np.ones(len(pair)), (pair, pair * d + column)), shape=(len(i), len(i) * d))
    result = linprog(
        np.concatenate([np.zeros(d), np.repeat(w[i] * w[j], d)]),
        A_ub=-sparse.hstack([q, slacks]),
        b_ub=-np.ones(len(i)),
        A_eq=sparse.hstack([np.ones((1, d)), sparse.csr_array((1, len(i) * d))]),
        b_eq=[total],
        bounds=[(k in ones, k not in zeros) for k in range(d)] + [(0, None)] * (len(i) * d),
        options={"time_limit": seconds},
    )
    return (result.fun, result.x[:d]) if result.status == 0 else None
