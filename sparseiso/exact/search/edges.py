"""Edges, for the ascent and the cover: pairs of rows that a node's columns put in order, and whose responses fall.

There are about n² of them, and a few n do nearly all the good: those with a large fall, between rows that are close.
With the rows sorted by the first column, a pair `lag` places apart *costs* `lag`, plus its distance in any second
column. It is listed once its fall, less a margin, pays a *price* for each unit of that cost. Each *stage* lowers the
price, and is listed only when a tile needs it.

For one lag the pairs are two *runs* of 64 sorted rows, which are compared at once. Any edges give a valid bound, so
only the tests of their order and of their fall must be right; the rest is for speed.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import Records, lowest_bit, record
from sparseiso.core.native.jit import hot_step, int64, step, uint64
from sparseiso.core.native.vectors import TILE, aligned_zeros, full, lanes_at_most, load, subtract
from sparseiso.exact.search.rows import Columns, squeeze

# These change only the speed, so long as the margin is at most 1: see _TOP.
_MARGIN, _GREATEST_FALL = 0.8, 3.0  # in standard deviations. Lags that only a greater fall pays for are not scanned
_MOST_LAGS = 1024  # caps the table of listed pairs, which has a word for each run and lag
_RUNS = 8  # listed together: few enough that the rows of nearby edges stay in the processor's cache
_PATIENCE = 8  # tiles that end at their first test, before the test is tried a turn sooner
_SETBACK = 2  # of those, undone by a tile that does not

_TOP = 16_000  # of a height. A margin and a cost take less than twice that off it, so it stays within an int16
EDGE = record(source=np.uint32, sink=np.uint32)  # rows, times TILE
FOR_ASCENT, FOR_COVER = range(2)  # who uses the list: each has stages of its own
_MOST_STAGES = 16  # in a user's schedule
# The list's columns and user; the stages and the lags listed so far; and the greatest byte of the second rank.
_LISTED = record(first=np.int64, second=np.int64, user=np.int64, n_stages=np.int64, n_lags=np.int64, top=np.int64)
_FOUND = record(pairs=np.int64, source=np.uint32, sink=np.uint32)  # as bits, from two runs that start at these places


class EdgeScratch(NamedTuple):
    """A row's *place* is where the first column puts it."""

    edges: Records  # EDGE
    ends: Ints  # (stages + 1,): the number of edges before each stage
    listed: Records  # (1,) _LISTED
    by_place: Ints  # (3, n) int32: the row times TILE, its number in the problem, and its second rank
    in_bytes: Ints  # (3, n, padded) uint8, by place: its response, and its second rank as a source and as a sink
    heights: Ints  # (n, padded) int16, by place: its response plus the price of its second rank
    taken: Ints  # (runs + _RUNS, lags): the pairs that are listed already; then the new pairs of the runs in hand
    found: Records  # _FOUND: those new pairs again, without the empty words
    counts: Ints  # (n + 1,) for sorting
    shuffled: Ints  # (n,): the order in which tied rows are taken
    sufficed: Ints  # (2,): for each user, the turn of its schedule at which to test first, times _PATIENCE


def allocate(n: int, capacity: int) -> EdgeScratch:
    listed = np.zeros(1, _LISTED)
    listed["first"] = -1
    n_runs, n_lags = n // TILE + 1, min(n, _MOST_LAGS)
    heights = aligned_zeros(((n_runs + 1) * TILE,), np.int16)
    heights[:] = 2 * _TOP  # nothing falls to the padding
    return EdgeScratch(
        edges=np.empty(capacity, EDGE),
        ends=np.zeros(_MOST_STAGES + 1, np.int64),
        listed=listed,
        by_place=np.zeros((3, n), np.int32),
        in_bytes=aligned_zeros((3, len(heights)), np.uint8),
        heights=heights,
        taken=np.empty((n_runs + _RUNS, n_lags), np.int64),
        found=np.empty(_RUNS * n_lags + 1, _FOUND),
        counts=np.empty(n + 1, np.int64),
        shuffled=np.random.default_rng(0).permutation(n),
        sufficed=aligned_zeros((2,), np.int64),
    )


@step
def begin(columns: Columns, responses: Ints, path: Ints, user: int, scratch: EdgeScratch) -> None:
    """Make the list that of the node above the last of a path of two or three. If it is already, it is kept."""
    first, second = path[0], path[1] if len(path) > 2 else -1
    listed, by_place = scratch.listed[0], scratch.by_place
    if listed.user != user:
        listed.user, listed.n_stages, listed.n_lags = user, 0, 0
    if listed.first == first and listed.second == second:
        return
    if listed.first != first:
        _sort_rows(columns.whole_ranks[first], columns.order, responses, scratch)
    if second >= 0:
        ranks = columns.whole_ranks[second]
        for place in range(uint64(len(responses))):
            by_place[2, place] = ranks[uint64(by_place[1, place])]
    listed.top = squeeze(by_place[2], scratch.in_bytes[1], scratch.in_bytes[2])
    listed.first, listed.second = first, second
    listed.n_stages = listed.n_lags = 0


@hot_step
def _sort_rows(ranks: Ints, order: Ints, responses: Ints, scratch: EdgeScratch) -> None:
    """A counting sort."""
    counts = scratch.counts
    for rank in range(len(counts)):
        counts[rank] = 0
    for rank in ranks:
        counts[uint64(rank + 1)] += 1
    for rank in range(1, len(counts)):
        counts[rank] += counts[rank - 1]
    for row in scratch.shuffled:
        number = order[uint64(row)]
        rank = uint64(ranks[uint64(number)])
        place = uint64(counts[rank])
        counts[rank] += 1
        scratch.by_place[0, place], scratch.by_place[1, place] = TILE * row, number
        scratch.in_bytes[0, place] = responses[uint64(row)]


@step
def list_stage(size: float, variance: float, scratch: EdgeScratch) -> None:
    """List the next stage, which brings the edges to about `size` a row.

    `size` must be at least a quarter, or heights could wrap; or 0, for an empty stage.
    `variance` is of a row about its fit.
    """
    listed = scratch.listed[0]
    n = len(scratch.shuffled)
    count = scratch.ends[listed.n_stages]
    if size:
        span = min(max(100.0, n / 3), 300.0) if listed.second >= 0 else 0.0  # the cost of a second column's whole range
        # The cost that a fall of one standard deviation pays for. Counting the pairs within it gives these.
        reach = np.sqrt(3 * size * span) if span else 3 * size
        deviation = min(np.sqrt(max(variance, 1.0)), 128.0)
        price, margin = deviation / reach, _MARGIN * deviation
        n_lags = min(int64(min(_GREATEST_FALL * deviation, 255 - margin) / price) + 1, scratch.taken.shape[1] - 1)
        # A pair has paid for its distance in the second column if its height still falls.
        unit = _TOP / (255 + price * span)
        per_byte, per_rank = np.float32(unit), np.float32(unit * price * span / listed.top)
        for place in range(uint64(n)):
            scratch.heights[place] = per_byte * scratch.in_bytes[0, place] + per_rank * scratch.in_bytes[1, place]
        for first in range(0, n, _RUNS * TILE):
            for start in range(first, min(first + _RUNS * TILE, n), TILE):
                _find_pairs(start, n_lags, int64(unit * margin) + 1, int64(unit * price + 0.5), scratch)
            count = _write_edges(_gather_pairs(first, n_lags, scratch), count, scratch)
        listed.n_lags = max(listed.n_lags, n_lags)
    listed.n_stages += 1
    scratch.ends[listed.n_stages] = count


@hot_step
def _find_pairs(start: int, n_lags: int, margin: int, price: int, scratch: EdgeScratch) -> None:
    """Note the new pairs from the run at `start` whose fall in height pays for the margin and their lag.

    The margin is at least 1, and the sink's second rank is not the lower. So the response itself falls, on which the
    cover relies to find the pair in its table.
    """
    in_bytes, heights = scratch.in_bytes, scratch.heights
    taken, fresh = scratch.taken[start // TILE], scratch.taken[start // TILE % _RUNS - _RUNS]
    for lag in range(uint64(scratch.listed[0].n_lags + 1), uint64(n_lags + 1)):
        taken[lag] = 0
    as_source = load(in_bytes[1], start)
    highest = subtract(load(heights, start), full(margin, np.int16))
    for lag in range(uint64(1), uint64(min(n_lags + 1, len(scratch.shuffled) - start))):
        highest = subtract(highest, full(price, np.int16))
        sinks = start + int64(lag)
        pairs = lanes_at_most(as_source, load(in_bytes[2], sinks)) & lanes_at_most(load(heights, sinks), highest)
        fresh[lag] = pairs & ~taken[lag]
        taken[lag] |= pairs


@hot_step
def _gather_pairs(first: int, n_lags: int, scratch: EdgeScratch) -> int:
    """Put in `found` the new pairs of the runs from place `first` on, the nearest first. Returns its entries."""
    fresh = scratch.taken[-_RUNS:]
    n_found = uint64(0)
    for lag in range(1, n_lags + 1):
        for run in range(min(_RUNS, (len(scratch.shuffled) - lag - first + TILE - 1) // TILE)):
            found = scratch.found[n_found]
            pairs = found.pairs = fresh[run, uint64(lag)]
            found.source, found.sink = first + run * TILE, first + run * TILE + lag
            n_found += uint64(pairs != 0)
    return int64(n_found)


@hot_step
def _write_edges(n_found: int, count: int, scratch: EdgeScratch) -> int:
    """Add the pairs in `found` to the list, while there is room. Returns the number of edges.

    Each round takes one pair from every entry. So the processor need not guess how many an entry holds; and edges that
    follow one another seldom share a row, so that a visit to one need not wait for the one before.
    """
    rows, found = scratch.by_place[0], scratch.found
    while n_found and count + n_found <= len(scratch.edges):
        edges = scratch.edges[count:]
        n_left = uint64(0)
        for k in range(uint64(n_found)):
            pairs, source, sink = found[k].pairs, found[k].source, found[k].sink
            place = uint64(lowest_bit(pairs))
            edges[k].source, edges[k].sink = rows[source + place], rows[sink + place]
            pairs &= pairs - 1
            found[n_left].pairs, found[n_left].source, found[n_left].sink = pairs, source, sink
            n_left += uint64(pairs != 0)
        count += n_found
        n_found = int64(n_left)
    return count


@hot_step
def first_test(scratch: EdgeScratch) -> int:
    """The turn of the user's schedule at which about two tiles in three have lately ended. Tests wait until then."""
    return scratch.sufficed[scratch.listed[0].user] // _PATIENCE


@hot_step
def note_end(turn: int, scratch: EdgeScratch) -> None:
    sufficed, user = scratch.sufficed, scratch.listed[0].user
    if turn == sufficed[user] // _PATIENCE:
        sufficed[user] = max(sufficed[user] - 1, 0)
    else:
        sufficed[user] = min(sufficed[user] + _SETBACK, _PATIENCE * (turn + 1) - 1)


@hot_step
def usable_lanes(lanes: Ints, tile: int, source: int, sink: int) -> int:
    """The lanes of a tile whose column, too, puts an edge's source at or below its sink."""
    table = lanes.shape[2] * TILE
    return lanes_at_most(load(lanes, 2 * tile * table + source), load(lanes, (2 * tile + 1) * table + sink))
