"""Lower bounds on the loss of one support, whose bit matrix is ``left & right``.

Each is the value of a feasible solution of the dual problem, so it may stop as soon as it passes `limit`.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.native.bits import lowest_bit
from sparseiso.native.jit import hot_step, int64, step, uint64
from sparseiso.native.vectors import aligned_zeros
from sparseiso.selection.search.rows import Rows

_AVERAGING_PASSES = 8
_SINKS_SAMPLED = 16


class Scratch(NamedTuple):
    bits: Ints  # (3, words of all blocks)
    ints: Ints  # (9, n)
    reals: Floats  # (n + arcs,): a value for each row, then the flow on each arc
    arcs: Ints  # (arcs, 2): for a flow, the source's line and the next arc into its sink; for pooling, the two rows


FREE, SEEN, DEAD = range(3)  # rows of Scratch.bits
LINE, SINK, QUEUE, STAMP, FIRST_ARC, VIA_ARC, VIA_SINK, PARENT, GROUP = range(9)  # rows of Scratch.ints


def allocate(n: int, words: int) -> Scratch:
    return Scratch(
        aligned_zeros((3, n // 64 + words + 1), np.int64),
        np.empty((9, n), np.int64),
        np.empty(9 * n),
        np.empty((8 * n, 2), np.int64),
    )


@hot_step
def pair_loss(rows: Rows, i: int, j: int) -> float:
    """The least loss of two rows that are out of order."""
    if rows.squared:
        return rows.w[i] * rows.w[j] / (rows.w[i] + rows.w[j]) * (rows.y[i] - rows.y[j]) ** 2
    return min(rows.w[i], rows.w[j])


@hot_step
def first_sink(sources: Ints, left: Ints, right: Ints, line: int, allowed: Ints) -> int:
    """The first sink on a line that has its bit in `allowed`; or -1."""
    at = uint64(line)
    start = sources[at, 1]
    for word in range(sources[at, 2]):
        bits = left[at, word] & right[at, word] & allowed[uint64(start + word)]
        if bits:
            return 64 * (start + word) + lowest_bit(bits)
    return -1


@step
def disjoint_pairs(rows: Rows, left: Ints, right: Ints, scratch: Scratch, limit: float) -> tuple[float, int]:
    """Pair rows greedily, each at most once. Returns the loss and the count; LINE, SINK and FREE hold the pairs."""
    free = scratch.bits[FREE]
    for word in range(len(free)):
        free[word] = -1
    total, count = 0.0, int64(0)
    for line in range(len(left)):
        i = rows.sources[line, 0]
        if free[uint64(i >> 6)] >> (i & 63) & 1:
            j = first_sink(rows.sources, left, right, line, free)
            if j >= 0:
                free[uint64(i >> 6)] ^= 1 << (i & 63)
                free[uint64(j >> 6)] ^= 1 << (j & 63)
                scratch.ints[LINE, uint64(count)], scratch.ints[SINK, uint64(count)] = line, j
                count += 1
                total += pair_loss(rows, i, j)
                if total > limit:
                    break
    return total, count


@step
def averaging(rows: Rows, left: Ints, right: Ints, scratch: Scratch, n_pairs: int, limit: float) -> float:
    """Squared loss: pool the disjoint pairs, then each source with the lowest value above it, a few times over.

    This is coordinate ascent on the dual. Sweeps over the pairs pooled so far take back what went too far.
    """
    values, arcs, n = scratch.reals, scratch.arcs, len(rows.y)
    for i in range(n):
        values[i] = rows.y[i]
    for arc in range(n_pairs):
        arcs[arc, 0], arcs[arc, 1] = rows.sources[scratch.ints[LINE, arc], 0], scratch.ints[SINK, arc]
        values[n + arc] = 0.0
    total, used, word = 0.0, n_pairs, 0
    for turn in range(_AVERAGING_PASSES):
        before = total
        for _ in range(1 + min(turn, 2)):
            for arc in range(used):
                total += _pool(values, rows.w, arcs, arc)
        for line in range(len(left)):
            if total > limit or used == len(arcs):
                return total
            i = lowest = rows.sources[line, 0]
            least = values[i]
            # On a long line a sample is nearly as good. Each starts where the last one ended, to spread the load.
            seen = 0
            for _ in range(rows.sources[line, 2]):
                if seen >= _SINKS_SAMPLED:
                    break
                word = word + 1 if word + 1 < rows.sources[line, 2] else 0
                bits = left[line, word] & right[line, word]
                while bits:
                    seen += 1
                    j = 64 * (rows.sources[line, 1] + word) + lowest_bit(bits)
                    bits &= bits - 1
                    value = values[uint64(j)]
                    lowest = j if value < least else lowest
                    least = min(least, value)
            if lowest != i:
                arcs[used, 0], arcs[used, 1], values[n + used] = i, lowest, 0.0
                total += _pool(values, rows.w, arcs, used)
                used += 1
        if total + 3 * (total - before) < limit < np.inf:  # the gains shrink too fast to get there
            break
    return total


@hot_step
def _pool(values: Floats, w: Floats, arcs: Ints, arc: int) -> float:
    """Move mass along an arc until its two values meet, or back until none is on it. Returns the dual's gain."""
    i, j, flow = uint64(arcs[arc, 0]), uint64(arcs[arc, 1]), uint64(len(w) + arc)
    gap, slack_i, slack_j = values[i] - values[j], 1 / w[i], 1 / w[j]
    amount = max(gap / (slack_i + slack_j), -values[flow])
    values[flow] += amount
    values[i] -= amount * slack_i
    values[j] += amount * slack_j
    return amount * (2 * gap - amount * (slack_i + slack_j))


@step
def max_flow(rows: Rows, left: Ints, right: Ints, scratch: Scratch, n_pairs: int, limit: float) -> float:
    """Misclassification: grow the disjoint pairs into a maximum flow from positive rows to negative rows above."""
    bits, ints, rest, arcs = scratch
    n = len(rows.y)
    for i in range(n):
        rest[i] = rows.w[i]
        ints[FIRST_ARC, i] = ints[STAMP, i] = -1
    for word in range(bits.shape[1]):
        bits[FREE, word] = bits[DEAD, word] = -1
    total, used, pair, root = 0.0, int64(0), 0, int64(0)
    while root < len(left) and total <= limit and used + len(left) < len(arcs):
        if pair < n_pairs:
            line, j = ints[LINE, pair], ints[SINK, pair]
            origin = line
            pair += 1
        else:
            origin = root
            line, j = _path(rows, left, right, scratch, root, used) if rest[rows.sources[root, 0]] > 0 else (-1, -1)
            if j < 0:
                root += 1
                continue
        amount = min(rest[rows.sources[origin, 0]], rest[j])
        back = line
        while back != origin:
            amount = min(amount, rest[n + ints[VIA_ARC, back]])
            back = ints[PARENT, back]
        total += amount
        rest[rows.sources[origin, 0]] -= amount
        rest[j] -= amount
        if rest[j] <= 0:
            bits[FREE, j >> 6] &= ~(1 << (j & 63))
        while True:
            arcs[used, 0], arcs[used, 1], rest[n + used] = line, ints[FIRST_ARC, j], amount
            ints[FIRST_ARC, j] = used
            used += 1
            if line == origin:
                break
            rest[n + ints[VIA_ARC, line]] -= amount
            line, j = ints[PARENT, line], ints[VIA_SINK, line]
    return total


@step
def _path(rows: Rows, left: Ints, right: Ints, scratch: Scratch, root: int, stamp: int) -> tuple[int, int]:
    """The last line and the sink of a shortest path from `root` to a sink with room; or -1, -1.

    Cleared bits of SEEN are sinks met in this search, and of DEAD in a failed one, which no later path can use.
    """
    bits, ints, rest, arcs = scratch
    start = rows.sources[root, 1]
    for word in range(start, start + left.shape[1]):
        bits[SEEN, word] = bits[DEAD, word]
    ints[QUEUE, 0], ints[STAMP, root] = root, stamp
    head, tail = 0, 1
    while head < tail:
        line = ints[QUEUE, head]
        head += 1
        j = first_sink(rows.sources, left, right, line, bits[FREE])
        if j >= 0:
            return line, j
        for word in range(left.shape[1]):
            fresh = left[line, word] & right[line, word] & bits[SEEN, start + word]
            bits[SEEN, start + word] ^= fresh
            while fresh:
                j = 64 * (start + word) + lowest_bit(fresh)
                fresh &= fresh - 1
                arc = ints[FIRST_ARC, j]
                while arc >= 0:
                    other = arcs[arc, 0]
                    if rest[len(rows.y) + arc] > 0 and ints[STAMP, other] != stamp:
                        ints[STAMP, other], ints[QUEUE, tail] = stamp, other
                        ints[PARENT, other], ints[VIA_ARC, other], ints[VIA_SINK, other] = line, arc, j
                        tail += 1
                    arc = arcs[arc, 1]
    for word in range(start, start + left.shape[1]):
        bits[DEAD, word] = bits[SEEN, word]
    return -1, -1
