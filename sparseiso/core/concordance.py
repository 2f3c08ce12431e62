"""Weighted counts of pairs of rows, in O(n log n) a column."""

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.native.jit import kernel


def distinct_pairs(values: Floats | Ints, w: Floats) -> float:
    """The weight of the pairs of rows whose values differ. A pair weighs the product of its rows' weights."""
    mass = np.bincount(np.unique(values, return_inverse=True)[1], w)
    return float(mass[1:] @ np.cumsum(mass)[:-1])


def concordant_pairs(ranks: Ints, y: Floats, w: Floats) -> Floats:
    """For each row of `ranks`, the weight of the pairs with y_i > y_j that it orders alike. A tie counts half."""
    order = np.argsort(y)
    starts = np.flatnonzero(np.diff(y[order], prepend=-np.inf, append=np.inf))
    counts = np.empty(len(ranks))
    scratch = np.empty((2, int(ranks.max()) + 2))
    _count(np.ascontiguousarray(ranks, np.int32), order, starts, w[order], scratch, counts)
    return counts


@kernel
def _count(ranks: Ints, order: Ints, starts: Ints, w: Floats, scratch: Floats, counts: Floats) -> None:
    """Sweep the groups of equal response upward, with the weight seen so far in a Fenwick tree over the ranks."""
    tree, seen = scratch[0], scratch[1]
    for k in range(len(ranks)):
        for rank in range(len(tree)):
            tree[rank] = seen[rank] = 0.0
        total = 0.0
        for group in range(len(starts) - 1):
            for i in range(starts[group], starts[group + 1]):
                node = ranks[k, order[i]] + 0
                below = seen[node] / 2
                while node > 0:
                    below += tree[node]
                    node &= node - 1
                total += w[i] * below
            for i in range(starts[group], starts[group + 1]):
                node = ranks[k, order[i]] + 1
                seen[node - 1] += w[i]
                while node < len(tree):
                    tree[node] += w[i]
                    node += node & -node
        counts[k] = total
