"""Lower bounds for all children of a node at once.

Take disjoint pairs that the node's columns leave out of order. A child's column keeps a pair out of order when
``rank[source] <= rank[sink]``, and the kept pairs' losses add up to a bound. That is one comparison a pair, in a
loop over the candidates that compiles to 16-bit vector instructions.

A column keeps about half of the pairs. Where that is not enough, each pair is widened into a group of up to
WIDTH pairs that share no row with any other group, and counts if the column keeps any one of them.
"""

import numpy as np

from sparseiso.core.jit import int16, int64, step, uint64
from sparseiso.core.sample import Ints
from sparseiso.selection.search.bounds import FREE, GROUP, LINE, SEEN, SINK, Scratch, first_sink, pair_loss
from sparseiso.selection.search.rows import Rows

WIDTH = 4
_FULL_SCALE = 32_000  # whole-number losses add up to at most this, to fit int16
_TILE = 2048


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
    for g in range(n_pairs, n_pairs + WIDTH):
        groups[g, 0, 0] = groups[g, 0, 1] = groups[g, 0, 2] = 0
    return scale, whole


@step
def widen_groups(rows: Rows, matrix: Ints, scratch: Scratch, n_pairs: int, scale: float, groups: Ints) -> None:
    """Give each group more pairs, made of one of its two rows and a row that no group uses yet."""
    free, wanting = scratch.bits[FREE], scratch.bits[SEEN]
    for member in range(1, WIDTH):
        for word in range(len(wanting)):
            wanting[word] = 0
        for turn in range(n_pairs + len(matrix)):
            # First each group's source looks for a free sink; then each free source for a group that found none.
            own = turn < n_pairs
            line = scratch.ints[LINE, turn] if own else turn - n_pairs
            i = rows.sources[line, 0]
            if not (own or free[i >> 6] >> (i & 63) & 1):
                continue
            j = first_sink(matrix, matrix, line, rows.sources[line, 1], free if own else wanting)
            if j >= 0:
                g, joined = (turn, j) if own else (scratch.ints[GROUP, j], i)
                free[joined >> 6] &= ~(1 << (joined & 63))
                wanting[j >> 6] &= ~(1 << (j & 63))
                groups[g, member, 0], groups[g, member, 1] = i, j
                groups[g, member, 2] = min(groups[g, 0, 2], int64(pair_loss(rows, i, j) * scale * (1 + 1e-14)))
            elif own:
                j = scratch.ints[SINK, turn]
                wanting[j >> 6] |= 1 << (j & 63)
                scratch.ints[GROUP, j] = turn


@step
def _kept(lanes: Ints, pair: tuple[int, int, int], c: int) -> int:
    return pair[2] if lanes[pair[0], c] <= lanes[pair[1], c] else int16(0)


@step
def _pair(groups: Ints, g: int, member: int) -> tuple[int, int, int]:
    # Unsigned indices spare the check for negative ones, which would stop the loops from being vectorised.
    return uint64(groups[g, member, 0]), uint64(groups[g, member, 1]), int16(groups[g, member, 2])


@step
def sift(lanes: Ints, groups: Ints, count: int, wide: bool, start: int, stop: int, kept: Ints) -> None:
    """Set kept[start:stop] to the whole-number loss that each candidate keeps, of single pairs or of groups."""
    for tile in range(start, stop, _TILE):
        low, high = uint64(tile), uint64(min(tile + _TILE, stop))
        for c in range(low, high):
            kept[c] = 0
        across, within = int64(not wide), int64(wide)
        for g in range(0, count, 1 if wide else WIDTH):
            p, q = _pair(groups, g, 0 * within), _pair(groups, g + across, within)
            r, t = _pair(groups, g + 2 * across, 2 * within), _pair(groups, g + 3 * across, 3 * within)
            if wide:
                for c in range(low, high):
                    kept[c] += max(_kept(lanes, p, c), _kept(lanes, q, c), _kept(lanes, r, c), _kept(lanes, t, c))
            else:
                for c in range(low, high):
                    kept[c] += _kept(lanes, p, c) + _kept(lanes, q, c) + _kept(lanes, r, c) + _kept(lanes, t, c)


@step
def allow_for_later(kept: Ints, whole: int, n_later: int, start: int) -> None:
    """Lower kept[start:] by what `n_later` more columns, taken from further on, could break at most."""
    most = 0
    for c in range(len(kept) - 1, start - 1, -1):
        broken = whole - kept[c]
        kept[c] = max(0, kept[c] - n_later * most)
        most = max(most, broken)
