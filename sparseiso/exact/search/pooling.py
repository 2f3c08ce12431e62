"""The bound from pooling, for one support under squared loss.

Every row has a value, at first its response. Moving mass along an arc, from a source to a sink above it, lowers the
one value and raises the other. However much is moved, the fall in the weighted sum of squared values is at most the
isotonic loss: this is coordinate ascent on the dual problem, so it may stop at any moment.

The first arcs are the disjoint pairs. Each pass sweeps the arcs so far, which also takes back what went too far, and
then gives each source one more arc, to the lowest value above it.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.native.bits import Record, Records, lowest_bit, record
from sparseiso.core.native.jit import hot_step, int64, step, uint64
from sparseiso.exact.search.rows import SortedRows

# Caps on the work for one support. The bound is valid wherever it stops, so they change only the speed.
_PASSES = 8
_SINKS_SAMPLED = 16
_ARC = record(source=np.uint64, sink=np.uint64, moved=np.float64)


class PoolingScratch(NamedTuple):
    values: Floats  # (n,)
    arcs: Records  # _ARC


def allocate(n: int) -> PoolingScratch:
    return PoolingScratch(np.empty(n), np.empty(_PASSES * n, _ARC))


@step
def pooling_bound(
    rows: SortedRows, left: Ints, right: Ints, pairs: Records, scratch: PoolingScratch, limit: float
) -> float:
    """A bound on the squared loss of ``left & right``, less what rounding could have added. Stops above `limit`."""
    values, arcs = scratch
    for i in range(len(values)):
        values[i] = rows.y[i]
    n_arcs = len(pairs)
    for k in range(n_arcs):
        _lay_arc(arcs[k], pairs[k].source, pairs[k].sink)
    total = 0.0
    word = int64(0)
    for turn in range(_PASSES):
        before = total
        for _ in range(turn + 1 if turn < 2 else 3):
            for k in range(n_arcs):
                total += _pool(values, rows.w, arcs[k])
        for line in range(len(left)):
            if total > limit or n_arcs == len(arcs):
                return total - rows.rounding * np.sqrt(abs(total))
            source = rows.sources[line]
            sink, word = _lowest_sink(source, left[line], right[line], values, word)
            if sink != source.row:
                _lay_arc(arcs[n_arcs], source.row, sink)
                total += _pool(values, rows.w, arcs[n_arcs])
                n_arcs += 1
        if total + 3 * (total - before) < limit < np.inf:  # the gains shrink too fast to get there
            break
    return total - rows.rounding * np.sqrt(abs(total))


@hot_step
def _lay_arc(arc: Record, source: int, sink: int) -> None:
    arc.source = source
    arc.sink = sink
    arc.moved = 0.0


@hot_step
def _lowest_sink(source: Record, left: Ints, right: Ints, values: Floats, word: int) -> tuple[int, int]:
    """The row of least value among a source and the sinks on its line ``left & right``; and the last word read.

    On a long line a sample is nearly as good. It starts after `word`, where the last one ended, to spread the load.
    """
    lowest = source.row
    least = values[uint64(lowest)]
    n_seen = 0
    for _ in range(source.n_words):
        if n_seen >= _SINKS_SAMPLED:
            break
        word = word + 1 if word + 1 < source.n_words else 0
        bits = left[uint64(word)] & right[uint64(word)]
        while bits:
            sink = 64 * (source.first_word + word) + lowest_bit(bits)
            bits &= bits - 1
            n_seen += 1
            value = values[uint64(sink)]
            lowest = sink if value < least else lowest
            least = min(least, value)
    return lowest, word


@hot_step
def _pool(values: Floats, w: Floats, arc: Record) -> float:
    """Move mass along an arc until its two values meet, or back until none is on it. Returns the bound's gain."""
    source = arc.source
    sink = arc.sink
    gap = values[source] - values[sink]
    source_slack = 1 / w[source]  # how far a unit of mass moves the value
    sink_slack = 1 / w[sink]
    amount = max(gap / (source_slack + sink_slack), -arc.moved)
    arc.moved += amount
    values[source] -= amount * source_slack
    values[sink] += amount * sink_slack
    return amount * (2 * gap - amount * (source_slack + sink_slack))
