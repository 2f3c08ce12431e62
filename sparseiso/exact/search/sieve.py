"""The sieve: a bound for all children of a node, a tile of 64 at once, for either loss.

Take disjoint pairs that the node's columns leave out of order. A child's column keeps a pair out of order when
``rank[source] <= rank[sink]``, and the kept pairs' losses add up to a bound. That is one vector comparison a pair for
a whole tile. Losses are counted in whole units, rounded down, so that the sums fit in int16 lanes.
`scale` is the units in a loss of 1, and `bar` is the limit in units. To keep a pair is bad for a child: it adds loss.

A column keeps about half of the pairs. Where that is not enough, each pair is widened into a group of up to
_WIDTH pairs that share no row with any other group, and counts if the column keeps any one of them.
"""

from typing import Any, NamedTuple

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import Record, Records, clear_bit, has_bit, record, set_bit
from sparseiso.core.native.jit import hot_step, int64, step, uint64
from sparseiso.core.native.vectors import TILE, add, aligned_zeros, full, lanes_at_most, load, maximum, store, where
from sparseiso.exact.search.matrices import first_sink
from sparseiso.exact.search.pairs import pair_loss
from sparseiso.exact.search.rows import SortedRows

_WIDTH = 4  # a column that keeps half of the pairs keeps one of four 15 times in 16
_FULL_SCALE = 32_000  # the units of all groups add up to at most this
_ROUND_UP = 1 + 1e-14  # so that a loss of a whole number of units is not rounded down to one fewer
_MEMBER = record(source=np.int64, sink=np.int64, units=np.int64)  # a pair in a group, and its loss


class WideningScratch(NamedTuple):
    sizes: Ints  # the number of members of each group
    group_of_sink: Ints  # (n,): for the sinks in `open_sinks`
    open_sinks: Ints  # the set of sinks whose group is not full
    alone: Ints  # the set of sinks whose group is still one pair


def allocate_groups(n: int) -> Records:
    """(groups, _WIDTH). A group's first member is its disjoint pair, which also fills any places left over."""
    return np.empty((n // 2 + _WIDTH, _WIDTH), _MEMBER)


def allocate_widening(n: int, set_words: int) -> WideningScratch:
    return WideningScratch(
        sizes=np.empty(n, np.int64),
        group_of_sink=np.empty(n, np.int64),
        open_sinks=aligned_zeros((set_words,), np.int64),
        alone=aligned_zeros((set_words,), np.int64),
    )


@step
def seed_groups(rows: SortedRows, pairs: Records, total: float, groups: Records) -> tuple[float, int]:
    """A group for each pair; `total` is their loss. Returns the units in a loss of 1, and the units of all groups."""
    largest = 0.0
    for g in range(len(pairs)):
        largest = max(largest, pair_loss(rows, pairs[g].source, pairs[g].sink))
    # Equal losses, the usual case for a binary response, come out whole, so rounding down costs them nothing.
    steps = _FULL_SCALE * largest / total
    scale = (np.floor(steps) if steps >= 1 else steps) / largest
    all_units = 0
    for g in range(len(pairs)):
        source = pairs[g].source
        sink = pairs[g].sink
        units = int64(pair_loss(rows, source, sink) * scale * _ROUND_UP)
        all_units += units
        for place in range(_WIDTH):
            member = groups[g, place]
            member.source = source
            member.sink = sink
            member.units = units
    for g in range(len(pairs), len(pairs) + _WIDTH):  # padding, since single pairs are taken _WIDTH at a time
        member = groups[g, 0]
        member.source = member.sink = member.units = 0
    return scale, all_units


@step
def widen_groups(
    rows: SortedRows,
    matrix: Ints,
    pairs: Records,
    unpaired: Ints,
    scale: float,
    groups: Records,
    scratch: WideningScratch,
) -> None:
    """Give each group more pairs, made of one of its two rows and a row from the set `unpaired`, which is used up."""
    sizes, group_of_sink, open_sinks, alone = scratch
    for word in range(len(alone)):
        open_sinks[word] = alone[word] = 0
    for g in range(len(pairs)):
        sizes[g] = 1
    for size in range(1, _WIDTH):  # in turns, each group's source takes an unpaired sink
        for g in range(len(pairs)):
            if sizes[g] != size:
                continue
            pair = pairs[g]
            sink = first_sink(rows.sources, matrix, matrix, pair.line, unpaired)
            if sink >= 0:
                clear_bit(unpaired, sink)
                _join(rows, groups[g, 0], groups[g, size], pair.source, sink, scale)
                sizes[g] += 1
            else:
                group_of_sink[pair.sink] = g
                set_bit(open_sinks, pair.sink)
                if size == 1:
                    set_bit(alone, pair.sink)
    for line in range(len(matrix)):  # each unpaired source joins a group's sink, by preference one still alone
        source = rows.sources[line].row
        if not has_bit(unpaired, source):
            continue
        sink = first_sink(rows.sources, matrix, matrix, line, open_sinks)
        if sink < 0:
            continue
        sink = max(sink, first_sink(rows.sources, matrix, matrix, line, alone))
        g = group_of_sink[sink]
        _join(rows, groups[g, 0], groups[g, sizes[g]], source, sink, scale)
        sizes[g] += 1
        clear_bit(alone, sink)
        if sizes[g] == _WIDTH:
            clear_bit(open_sinks, sink)


@hot_step
def _join(rows: SortedRows, first: Record, member: Record, source: int, sink: int, scale: float) -> None:
    """A new member counts for no more than its group's first, so that the sums stay within _FULL_SCALE."""
    member.source = source
    member.sink = sink
    member.units = min(int64(pair_loss(rows, source, sink) * scale * _ROUND_UP), first.units)


@hot_step
def _if_kept(lanes: Ints, as_source: int, as_sink: int, pair: Record) -> Any:
    """The pair's units, in the lanes that leave it out of order."""
    kept = lanes_at_most(load(lanes, as_source + TILE * pair.source), load(lanes, as_sink + TILE * pair.sink))
    return where(kept, full(pair.units, np.int16))


@hot_step
def sift_pairs(lanes: Ints, groups: Records, n_groups: int, tile: int, alive: int, bar: int, kept: Ints) -> int:
    """Set one tile of `kept` to the units that each candidate keeps of the disjoint pairs.

    Returns those of the lanes `alive`, as bits, that stay at or below `bar`. It stops as soon as there are none.
    """
    as_source = 2 * tile * lanes.shape[2] * TILE  # where the tile's two tables start in `lanes`
    as_sink = as_source + lanes.shape[2] * TILE
    total = full(0, np.int16)
    g = 0
    passing = alive
    while g < n_groups and passing:
        for k in range(_WIDTH):
            pair = groups[uint64(g + k), 0]
            units = _if_kept(lanes, as_source, as_sink, pair)
            total = add(total, units)
        passing = lanes_at_most(total, full(bar, np.int16)) & alive
        g += _WIDTH
    store(kept, tile * TILE, total)
    return passing


@hot_step
def sift_groups(lanes: Ints, groups: Records, n_groups: int, tile: int, alive: int, bar: int, kept: Ints) -> int:
    """As `sift_pairs`, but a candidate keeps of each widened group the best member that it leaves out of order."""
    as_source = 2 * tile * lanes.shape[2] * TILE
    as_sink = as_source + lanes.shape[2] * TILE
    total = full(0, np.int16)
    g = 0
    passing = alive
    while g < n_groups and passing:
        best = full(0, np.int16)
        for place in range(_WIDTH):
            pair = groups[uint64(g), place]
            units = _if_kept(lanes, as_source, as_sink, pair)
            best = maximum(best, units)
        total = add(total, best)
        passing = lanes_at_most(total, full(bar, np.int16)) & alive
        g += 1
    store(kept, tile * TILE, total)
    return passing


@step
def allow_for_later(kept: Ints, start: int, stop: int, all_units: int, n_later: int, bar: float, alive: Ints) -> None:
    """Lower kept[start:stop] by what `n_later` more columns, taken from further on, could put in order at most.

    Candidates that are still above `bar` leave the set `alive`.
    """
    most_mended = 0
    for c in range(stop - 1, start - 1, -1):
        mended = all_units - kept[c]
        kept[c] = max(0, kept[c] - n_later * most_mended)
        most_mended = max(most_mended, mended)
        if kept[c] > bar:
            clear_bit(alive, c)
