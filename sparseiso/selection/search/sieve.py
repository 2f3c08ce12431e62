"""Lower bounds for all children of a node at once.

Take disjoint pairs that the node's columns leave out of order. A child's column keeps a pair out of order when
``rank[source] <= rank[sink]``, and the kept pairs' losses add up to a bound. That is one vector comparison
a pair for a whole tile of candidates.

A column keeps about half of the pairs. Where that is not enough, each pair is widened into a group of up to
WIDTH pairs that share no row with any other group, and counts if the column keeps any one of them.
"""

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.native.jit import hot_step, int64, step, uint64
from sparseiso.native.vectors import TILE, add, lanes_at_most, maximum, store, where_at_most, zeros
from sparseiso.selection.search.bounds import DEAD, FREE, GROUP, LINE, SEEN, SINK, STAMP, Scratch, first_sink, pair_loss
from sparseiso.selection.search.rows import Rows

WIDTH = 4
_FULL_SCALE = 32_000  # whole-number losses add up to at most this, to fit int16


def allocate(n: int) -> Ints:
    """Room for the groups: (group, member, [source, sink, whole-number loss])."""
    return np.empty((n // 2 + WIDTH, WIDTH, 3), np.int64)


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
    for g in range(n_pairs, n_pairs + WIDTH):  # padding, since single pairs are taken WIDTH at a time
        groups[g, 0, 0] = groups[g, 0, 1] = groups[g, 0, 2] = 0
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
            j = first_sink(rows.sources, matrix, matrix, line, free) if size[g] == member else -1
            if j >= 0:
                free[j >> 6] ^= 1 << (j & 63)
                _join(rows, groups, size, g, rows.sources[line, 0], j, scale)
            elif size[g] == member:
                j = scratch.ints[SINK, g]
                unfilled[j >> 6] |= 1 << (j & 63)
                wanting[j >> 6] |= int64(member == 1) << (j & 63)
                scratch.ints[GROUP, j] = g
    for line in range(len(matrix)):  # each free source joins a group's sink, if it can one that is still a lone pair
        i = rows.sources[line, 0]
        j = first_sink(rows.sources, matrix, matrix, line, unfilled) if free[i >> 6] >> (i & 63) & 1 else -1
        if j >= 0:
            j = max(j, first_sink(rows.sources, matrix, matrix, line, wanting))
            g = scratch.ints[GROUP, j]
            _join(rows, groups, size, g, i, j, scale)
            wanting[j >> 6] &= ~(1 << (j & 63))
            unfilled[j >> 6] ^= int64(size[g] == WIDTH) << (j & 63)


@step
def _join(rows: Rows, groups: Ints, size: Ints, g: int, i: int, j: int, scale: float) -> None:
    units = int64(pair_loss(rows, i, j) * scale * (1 + 1e-14))
    groups[g, size[g], 0], groups[g, size[g], 1], groups[g, size[g], 2] = i, j, min(units, groups[g, 0, 2])
    size[g] += 1


@hot_step
def sift(lanes: Ints, groups: Ints, count: int, wide: bool, tile: int, wanted: int, bar: int, kept: Ints) -> int:
    """Set one tile of `kept` to the whole-number loss that each candidate keeps, of single pairs or of whole groups.

    Returns those of the `wanted` lanes, as bits, that stay at or below `bar`; it stops as soon as there are none.
    """
    total, n = zeros(), lanes.shape[2]
    sources, sinks = 2 * tile * n * TILE, (2 * tile + 1) * n * TILE
    g, left = 0, wanted
    while g < count and left:
        best = zeros()
        for k in range(WIDTH):
            group, member = (uint64(g), uint64(k)) if wide else (uint64(g + k), uint64(0))
            source, sink = sources + TILE * groups[group, member, 0], sinks + TILE * groups[group, member, 1]
            loss = where_at_most(lanes, source, sink, groups[group, member, 2])
            best = maximum(best, loss) if wide else add(best, loss)
        total = add(total, best)
        left = lanes_at_most(total, bar) & wanted
        g += 1 if wide else WIDTH
    store(kept, tile * TILE, total)
    return left


@step
def allow_for_later(kept: Ints, whole: int, n_later: int, start: int) -> None:
    """Lower kept[start:] by what `n_later` more columns, taken from further on, could break at most."""
    most = 0
    for c in range(len(kept) - 1, start - 1, -1):
        broken = whole - kept[c]
        kept[c] = max(0, kept[c] - n_later * most)
        most = max(most, broken)
