"""Lower bounds for all children of a node at once.

Take disjoint pairs that the node's columns leave out of order. A child's column keeps a pair out of order when
``rank[source] <= rank[sink]``, and the kept pairs' losses add up to a bound. That is one vector comparison
a pair for a whole tile of candidates.

A column keeps about half of the pairs. Where that is not enough, each pair is widened into a group of up to
WIDTH pairs that share no row with any other group, and counts if the column keeps any one of them.
"""

import numpy as np

from sparseiso.core.jit import int64, step
from sparseiso.core.sample import Ints
from sparseiso.core.vectors import TILE, add, lanes_at_most, maximum, store, where_at_most, zeros
from sparseiso.selection.search.bounds import DEAD, FREE, GROUP, LINE, SEEN, SINK, STAMP, Scratch, first_sink, pair_loss
from sparseiso.selection.search.rows import Rows

WIDTH = 4
_FULL_SCALE = 32_000  # whole-number losses add up to at most this, to fit int16


def allocate(n: int) -> Ints:
    """Room for the groups: (group, member, [source, sink, whole-number loss])."""
    return np.empty((n // 2 + 1, WIDTH, 3), np.int64)


@step
def seed_groups(rows: Rows, scratch: Scratch, n_pairs: int, groups: Ints) -> tuple[float, int]:
    """One group for each disjoint pair. Returns what a loss of 1 counts as a whole number, and the groups' sum."""
    largest = total = 0.0
    for g in range(n_pairs):
        loss = pair_loss(rows, rows.sources[scratch.ints[LINE, g], 0], scratch.ints[SINK, g])
        largest = max(largest, loss)
        total += loss
    # Equal losses, the usual case for a binary response, come out whole, so rounding down costs them nothing.
    steps = _FULL_SCALE * largest / total
    scale = (np.floor(steps) if steps >= 1 else steps) / largest
    whole = 0
    for g in range(n_pairs):
        i, j = rows.sources[scratch.ints[LINE, g], 0], scratch.ints[SINK, g]
        units = int64(pair_loss(rows, i, j) * scale * (1 + 1e-14))
        whole += units
        for member in range(WIDTH):
            groups[g, member, 0], groups[g, member, 1], groups[g, member, 2] = i, j, units
    return scale, whole


@step
def widen_groups(rows: Rows, matrix: Ints, scratch: Scratch, n_pairs: int, scale: float, groups: Ints) -> None:
    """Give each group more pairs, made of one of its two rows and a row that no group uses yet."""
    free, wanting, unfilled = scratch.bits[FREE], scratch.bits[SEEN], scratch.bits[DEAD]
    size = scratch.ints[STAMP]
    for word in range(len(free)):
        wanting[word] = unfilled[word] = 0
    for g in range(n_pairs):
        size[g] = 1
    for member in range(1, WIDTH):  # in turns, each group's source takes a free sink
        for g in range(n_pairs):
            line = scratch.ints[LINE, g]
            j = first_sink(matrix, matrix, line, rows.sources[line, 1], free) if size[g] == member else -1
            if j >= 0:
                free[j >> 6] ^= 1 << (j & 63)
                _join(rows, groups, size, g, rows.sources[line, 0], j, scale)
            elif size[g] == member:
                j = scratch.ints[SINK, g]
                unfilled[j >> 6] |= 1 << (j & 63)
                wanting[j >> 6] |= int64(member == 1) << (j & 63)
                scratch.ints[GROUP, j] = g
    for line in range(len(matrix)):  # each free source joins a group's sink, if it can one that is still a lone pair
        i, start = rows.sources[line, 0], rows.sources[line, 1]
        j = first_sink(matrix, matrix, line, start, unfilled) if free[i >> 6] >> (i & 63) & 1 else -1
        if j >= 0:
            j = max(j, first_sink(matrix, matrix, line, start, wanting))
            g = scratch.ints[GROUP, j]
            _join(rows, groups, size, g, i, j, scale)
            wanting[j >> 6] &= ~(1 << (j & 63))
            unfilled[j >> 6] ^= int64(size[g] == WIDTH) << (j & 63)


@step
def _join(rows: Rows, groups: Ints, size: Ints, g: int, i: int, j: int, scale: float) -> None:
    units = int64(pair_loss(rows, i, j) * scale * (1 + 1e-14))
    groups[g, size[g], 0], groups[g, size[g], 1], groups[g, size[g], 2] = i, j, min(units, groups[g, 0, 2])
    size[g] += 1


@step
def sift(lanes: Ints, groups: Ints, count: int, width: int, tile: int, wanted: int, bar: int, kept: Ints) -> int:
    """Set one tile of `kept` to the whole-number loss that each candidate keeps, using `width` pairs of a group.

    Returns those of the `wanted` lanes, as bits, that stay at or below `bar`; it stops as soon as there are none.
    """
    total, n = zeros(), lanes.shape[2]
    sources, sinks = 2 * tile * n * TILE, (2 * tile + 1) * n * TILE
    for g in range(count):
        best = zeros()
        for k in range(width):
            source, sink = sources + TILE * groups[g, k, 0], sinks + TILE * groups[g, k, 1]
            best = maximum(best, where_at_most(lanes, source, sink, groups[g, k, 2]))
        total = add(total, best)
        if g & 3 == 3 and not lanes_at_most(total, bar) & wanted:
            break
    store(kept, tile * TILE, total)
    return lanes_at_most(total, bar) & wanted


@step
def allow_for_later(kept: Ints, whole: int, n_later: int, start: int) -> None:
    """Lower kept[start:] by what `n_later` more columns, taken from further on, could break at most."""
    most = 0
    for c in range(len(kept) - 1, start - 1, -1):
        broken = whole - kept[c]
        kept[c] = max(0, kept[c] - n_later * most)
        most = max(most, broken)
