"""The bound from a flow, for one support under misclassification.

Each positive row (a source) may send up to its weight to negative rows above it (sinks), and each of those may take
up to its own. Of two such rows one must be wrong, so any flow is a bound, and the greatest is the loss itself.

The flow starts along the disjoint pairs, and then grows along paths. A path leaves a source with weight to spare and
ends at an unsaturated sink. On the way it may enter a saturated one, whose sender then takes that much elsewhere.
Sources are known here by their lines in the bit matrix.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import Records, clear_bit, lowest_bit, record
from sparseiso.core.native.jit import hot_step, int64, step
from sparseiso.core.native.vectors import aligned_zeros
from sparseiso.exact.search.matrices import first_sink
from sparseiso.exact.search.rows import SortedRows

_ARCS_PER_ROW = 8  # only a buffer size: when it is full the flow stops, and is still a bound
# The weight that a row can still send or take; and the latest arc into it, or -1.
_ROW = record(spare=np.float64, first_arc=np.int64)
# What a line sends to a sink; and the next arc into the same sink, or -1.
_ARC = record(line=np.int64, amount=np.float64, next_arc=np.int64)
# The search for a path that last reached a line: from line `parent`, through `sink`, and back along the line's `arc`.
_VISIT = record(search=np.int64, parent=np.int64, sink=np.int64, arc=np.int64)
# Of 64 sinks, as bits: those that this search has not met, and those that no failed search has met.
# What a failed search met leads nowhere, whatever flows later.
_SINKS = record(unmet=np.int64, hopeful=np.int64)


class FlowScratch(NamedTuple):
    rows: Records  # (n,) _ROW
    arcs: Records  # _ARC
    visits: Records  # (lines,) _VISIT
    queue: Ints  # (lines,): those that this search has reached
    unsaturated: Ints  # the set of sinks that can take more
    sinks: Records  # _SINKS, for each word of a set


def allocate(n: int, set_words: int) -> FlowScratch:
    return FlowScratch(
        rows=np.empty(n, _ROW),
        arcs=np.empty(_ARCS_PER_ROW * n, _ARC),
        visits=np.empty(n, _VISIT),
        queue=np.empty(n, np.int64),
        unsaturated=aligned_zeros((set_words,), np.int64),
        sinks=aligned_zeros((set_words,), _SINKS),
    )


@step
def flow_bound(rows: SortedRows, left: Ints, right: Ints, pairs: Records, scratch: FlowScratch, limit: float) -> float:
    """A bound on the weight that ``left & right`` misclassifies. Stops above `limit`, or when the arcs run short."""
    for i in range(len(rows.w)):
        scratch.rows[i].spare = rows.w[i]
        scratch.rows[i].first_arc = -1
        scratch.visits[i].search = -1
    for word in range(len(scratch.unsaturated)):
        scratch.unsaturated[word] = -1
        scratch.sinks[word].hopeful = -1
    total = 0.0
    n_arcs = int64(0)
    n_pairs_sent = 0
    n_lines_done = int64(0)
    while n_lines_done < len(left) and total <= limit and n_arcs + len(left) < len(scratch.arcs):
        if n_pairs_sent < len(pairs):  # a pair is a path of one step
            origin = last = pairs[n_pairs_sent].line
            sink = pairs[n_pairs_sent].sink
            n_pairs_sent += 1
        else:
            origin = last = n_lines_done
            sink = -1
            if scratch.rows[rows.sources[origin].row].spare > 0:
                # Every path found adds an arc, so their number tells this search from those before.
                last, sink = _find_path(rows.sources, left, right, scratch, origin, n_arcs)
            if sink < 0:
                n_lines_done += 1
                continue
        amount, n_arcs = _send(scratch, rows.sources[origin].row, origin, last, sink, n_arcs)
        total += amount
    return total


@hot_step
def _send(scratch: FlowScratch, source: int, origin: int, line: int, sink: int, n_arcs: int) -> tuple[float, int]:
    """Fill the path from row `source`, on line `origin`, to `line` and `sink`. Returns the amount, and `n_arcs` now."""
    rows = scratch.rows
    arcs = scratch.arcs
    amount = min(rows[source].spare, rows[sink].spare)
    back = line
    while back != origin:
        amount = min(amount, arcs[scratch.visits[back].arc].amount)
        back = scratch.visits[back].parent
    rows[source].spare -= amount
    rows[sink].spare -= amount
    if rows[sink].spare <= 0:
        clear_bit(scratch.unsaturated, sink)
    while True:
        arc = arcs[n_arcs]
        arc.line = line
        arc.amount = amount
        arc.next_arc = rows[sink].first_arc
        rows[sink].first_arc = n_arcs
        n_arcs += 1
        if line == origin:
            return amount, n_arcs
        visit = scratch.visits[line]
        arcs[visit.arc].amount -= amount
        line = visit.parent
        sink = visit.sink


@step
def _find_path(
    sources: Records, left: Ints, right: Ints, scratch: FlowScratch, origin: int, search: int
) -> tuple[int, int]:
    """The last line and the sink of a shortest path from `origin`; or -1, -1. The visits lead back from there."""
    first_word = sources[origin].first_word
    sinks = scratch.sinks[first_word:]
    for word in range(left.shape[1]):
        sinks[word].unmet = sinks[word].hopeful
    scratch.visits[origin].search = search
    scratch.queue[0] = origin
    n_queued = 1
    n_done = 0
    while n_done < n_queued:
        line = scratch.queue[n_done]
        n_done += 1
        sink = first_sink(sources, left, right, line, scratch.unsaturated)
        if sink >= 0:
            return line, sink
        for word in range(left.shape[1]):  # its sinks are all full, so go on to their senders
            fresh = left[line, word] & right[line, word] & sinks[word].unmet
            sinks[word].unmet ^= fresh
            while fresh:
                sink = 64 * (first_word + word) + lowest_bit(fresh)
                fresh &= fresh - 1
                k = scratch.rows[sink].first_arc
                while k >= 0:
                    arc = scratch.arcs[k]
                    visit = scratch.visits[arc.line]
                    if arc.amount > 0 and visit.search != search:
                        visit.search = search
                        visit.parent = line
                        visit.sink = sink
                        visit.arc = k
                        scratch.queue[n_queued] = arc.line
                        n_queued += 1
                    k = arc.next_arc
    for word in range(left.shape[1]):
        sinks[word].hopeful = sinks[word].unmet
    return -1, -1
