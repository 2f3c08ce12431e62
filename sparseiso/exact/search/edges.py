"""Edges for the ascent: pairs of rows that a node's one or two columns put in order, and whose responses fall.

There are about n² of them, and a few n do nearly all the good: those with a large fall, between rows that are close.
With the rows sorted by the first column, a pair `lag` places apart *costs* `lag` plus a constant, plus its distance in
any second column. It is listed once its squared fall is large for that cost. Each *stage* lowers the bar, and is listed
only when a tile needs it.

For one lag the pairs are two runs of the sorted rows, so they are tested 64 at a time. All the lags of one run are
listed together, so that the rows of nearby edges stay in the processor's first cache. Any edges give a valid bound,
so only the test of their order must be right; the rest is for speed.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import Records, count_bits, lowest_bit, record
from sparseiso.core.native.jit import hot_step, int64, step, uint64
from sparseiso.core.native.vectors import (
    TILE,
    add_saturating,
    convert,
    full,
    lanes_at_most,
    load,
    minimum,
    multiply,
    subtract_saturating,
)
from sparseiso.exact.search.rows import Columns

_NEAREST_COST = (
    4,
    10,
)  # under one column and two. It keeps the nearest pairs from seeming free; it changes only the speed
# Under one column, falls of up to about two standard deviations of a difference are all seen. Under two, a list serves
# few tiles, and the far lags cost more to scan than they give.
_LAGS_PER_REACH = (8, 6)
_MOST_LAGS = 1024  # caps the table of listed pairs, which has a column for each lag
_TOP = 65535  # the greatest uint16
_BATCH = 4  # edges written before asking whether there are more, since the processor cannot foresee the answer
EDGE = record(source=np.uint32, sink=np.uint32)  # rows, times TILE
# The columns whose edges are listed; the stages and the lags listed so far; and the cost of a byte of the second rank.
_LISTED = record(first=np.int64, second=np.int64, n_stages=np.int64, n_lags=np.int64, stride=np.float64)


class EdgeScratch(NamedTuple):
    edges: Records  # EDGE
    ends: Ints  # (stages + 1,): the number of edges before each stage
    listed: Records  # (1,) _LISTED
    sorted_rows: Ints  # (n, padded) uint32: the rows times TILE, by the first column
    counts: Ints  # (n + 1,) for that sort
    in_order: Ints  # (3, n, padded) uint8: each sorted row's response, and its second rank as a source and as a sink
    taken: Ints  # (words, lags): the pairs that are listed already
    found: Ints  # (lags,): the new pairs of the run in hand
    shuffled: Ints  # (n,): the order in which tied rows are taken


def allocate(n: int, n_stages: int, capacity: int) -> EdgeScratch:
    listed = np.zeros(1, _LISTED)
    listed["first"] = -1
    return EdgeScratch(
        edges=np.empty(capacity + TILE + _BATCH, EDGE),
        ends=np.zeros(n_stages + 1, np.int64),
        listed=listed,
        sorted_rows=np.zeros(n + 2 * TILE, np.uint32),
        counts=np.empty(n + 1, np.int64),
        in_order=np.full((3, n + 2 * TILE), 255, np.uint8),  # no response falls to the padding's
        taken=np.empty((n // TILE + 1, min(n, _MOST_LAGS)), np.int64),
        found=np.empty(_MOST_LAGS, np.int64),
        shuffled=np.random.default_rng(0).permutation(n),
    )


@step
def begin(columns: Columns, responses: Ints, first: int, second: int, scratch: EdgeScratch) -> None:
    """Make the list that of these columns, where `second` is -1 for none. If it is theirs already, it is kept."""
    listed = scratch.listed[0]
    if listed.first == first and listed.second == second:
        return
    rows = scratch.sorted_rows[: len(responses)]
    if listed.first != first:
        _sort_rows(columns.whole_ranks[first], columns.order, scratch)
        for place in range(len(rows)):
            scratch.in_order[0, place] = responses[uint64(rows[place] // TILE)]
    top = 1
    for place in range(len(rows)):
        for side in range(2):
            rank = columns.lanes[second // TILE, side, uint64(rows[place] // TILE), second % TILE] if second >= 0 else 0
            scratch.in_order[1 + side, place] = rank
            top = max(top, rank)
    listed.first = first
    listed.second = second
    listed.n_stages = listed.n_lags = 0
    listed.stride = span(len(rows)) / top


@step
def span(n: int) -> float:
    """The cost of the whole range of a second column."""
    return min(max(100.0, n / 2), 400.0)


@step
def _sort_rows(ranks: Ints, order: Ints, scratch: EdgeScratch) -> None:
    """A counting sort."""
    counts = scratch.counts
    for rank in range(len(counts)):
        counts[rank] = 0
    for rank in ranks:
        counts[uint64(rank + 1)] += 1
    for rank in range(1, len(counts)):
        counts[rank] += counts[rank - 1]
    for row in scratch.shuffled:
        rank = uint64(ranks[uint64(order[uint64(row)])])
        scratch.sorted_rows[uint64(counts[rank])] = TILE * row
        counts[rank] += 1


@step
def list_stage(size: float, variance: float, scratch: EdgeScratch) -> None:
    """List the next stage, which brings the edges to about `size` a row. `variance` is of a row about its fit."""
    listed = scratch.listed[0]
    n = len(scratch.shuffled)
    # The cost at which a fall of one standard deviation is listed. Counting the pairs within it gives these.
    reach = size if listed.second < 0 else max(np.sqrt(size * span(n) / 3), 2 * size)
    price = max(variance, 1.0) / (reach or 1.0)  # of a unit of cost, in squared falls
    n_lags = int64(min(_LAGS_PER_REACH[int64(listed.second >= 0)] * reach, 255 * 255 / price))
    n_lags = min(n_lags, scratch.taken.shape[1] - 1)
    count = scratch.ends[listed.n_stages]
    for start in range(0, n, TILE):
        for lag in range(listed.n_lags + 1, n_lags + 1):
            scratch.taken[uint64(start // TILE), uint64(lag)] = 0
        n_inside = min(n_lags, n - 1 - start)
        _find_pairs(start, n_inside, price, price * listed.stride, scratch)
        count = _write_edges(start, n_inside, count, scratch)
    listed.n_lags = max(listed.n_lags, n_lags)
    listed.n_stages += 1
    scratch.ends[listed.n_stages] = count


@hot_step
def _find_pairs(start: int, n_lags: int, price: float, price_of_rank: float, scratch: EdgeScratch) -> None:
    """Put in `found` the new pairs from 64 sorted rows whose squared fall pays for their cost."""
    in_order = scratch.in_order
    taken = scratch.taken[start // TILE]
    width = in_order.shape[1]
    per_rank = int64(min(price_of_rank + 1, _TOP))
    farthest = full(min(_TOP // per_rank, 255), np.uint8)  # so that the product cannot wrap
    nearest = _NEAREST_COST[int64(scratch.listed[0].second >= 0)]
    responses = load(in_order, start)
    as_source = load(in_order, width + start)
    for lag in range(1, n_lags + 1):
        least = full(int64(min(price * (nearest + lag) + 1, _TOP)), np.uint16)
        fall = convert(subtract_saturating(responses, load(in_order, start + lag)), np.uint16)
        as_sink = load(in_order, 2 * width + start + lag)
        distance = convert(minimum(subtract_saturating(as_sink, as_source), farthest), np.uint16)
        needed = add_saturating(least, multiply(distance, full(per_rank, np.uint16)))
        found = lanes_at_most(as_source, as_sink) & lanes_at_most(needed, multiply(fall, fall)) & ~taken[uint64(lag)]
        taken[uint64(lag)] |= found
        scratch.found[uint64(lag)] = found


@hot_step
def _write_edges(start: int, n_lags: int, count: int, scratch: EdgeScratch) -> int:
    """Add the pairs in `found` to the list, while there is room. Returns the number of edges."""
    rows = scratch.sorted_rows[start:]
    for lag in range(1, n_lags + 1):
        if count + TILE + _BATCH > len(scratch.edges):
            break
        found = scratch.found[uint64(lag)]
        batch = uint64(count)
        count += count_bits(found)
        while True:
            for k in range(uint64(_BATCH)):
                place = uint64(lowest_bit(found))  # with none left, an edge is written but not counted
                edge = scratch.edges[batch + k]
                edge.source = rows[place]
                edge.sink = rows[place + uint64(lag)]
                found &= found - 1
            if not found:
                break
            batch += uint64(_BATCH)
    return count


@hot_step
def usable_lanes(lanes: Ints, tile: int, source: int, sink: int) -> int:
    """The lanes of a tile whose column, too, puts an edge's source at or below its sink."""
    table = lanes.shape[2] * TILE
    return lanes_at_most(load(lanes, 2 * tile * table + source), load(lanes, (2 * tile + 1) * table + sink))
