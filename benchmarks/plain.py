"""The yardstick: every support in turn on one core, on the search's own bit matrices, with early exit."""

import numba
import numpy as np

from sparseiso.core.native.bits import lowest_bit
from sparseiso.exact.search import rows
from sparseiso.exact.search.matrices import allocate, fill_matrices


def matrices(problem):
    layout, columns = rows.lay_out(problem)
    held = np.empty((problem.d, *columns.root.shape), np.int64)
    fill_matrices(columns.ranks, layout.sources, held, allocate(len(problem.y)))
    held &= columns.root
    return held


@numba.njit(inline="always")
def matching(left, right, best, free, seen, owner, partner, parent, queue):
    """The size of a maximum matching in left & right, or `best` as soon as it gets that far."""
    lines, words = left.shape
    for word in range(words):
        free[word] = -1
    size = 0
    for i in range(lines):
        partner[i] = -1
        for word in range(words):
            bits = left[i, word] & right[i, word] & free[word]
            if bits:
                free[word] ^= bits & -bits
                partner[i] = j = 64 * word + lowest_bit(bits)
                owner[j] = i
                size += 1
                break
        if size >= best:
            return best
    for word in range(words):
        seen[word] = 0
    for root in range(lines):
        queue[0], head, tail, end = root, 0, int(partner[root] < 0), -1
        while head < tail and end < 0:
            i = queue[head]
            head += 1
            for word in range(words):
                bits = left[i, word] & right[i, word] & ~seen[word]
                seen[word] |= bits
                while bits and end < 0:
                    j = 64 * word + lowest_bit(bits)
                    parent[j] = i
                    if free[word] & bits & -bits:
                        end = j
                        free[word] ^= bits & -bits
                    queue[tail] = owner[j]
                    tail += 1
                    bits &= bits - 1
        if end >= 0:
            size += 1
            if size >= best:
                return best
            for word in range(words):
                seen[word] = 0
            while end >= 0:
                owner[end] = i = parent[end]
                partner[i], end = end, partner[i]
    return size


@numba.njit(_nrt=False)
def _least_loss(held, s, prefix, scratch):
    free, seen, owner, partner, parent, queue = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4], scratch[5]
    d, best = len(held), held.shape[1]
    for a in range(d):
        for b in range(a + 1, d) if s == 3 else range(a, a + 1):
            for line in range(prefix.shape[0]):
                for word in range(prefix.shape[1]):
                    prefix[line, word] = held[a, line, word] & held[b, line, word]
            for c in range(b + 1, d):
                best = matching(prefix, held[c], best, free, seen, owner, partner, parent, queue)
    return best


def least_loss(problem):
    """The fewest rows misclassified by any support of size 2 or 3."""
    held = matrices(problem)
    scratch = np.zeros((6, held.shape[1] + 64 * held.shape[2] + 1), np.int64)
    return _least_loss(held, problem.s, np.empty_like(held[0]), scratch)
