"""The bound from disjoint pairs, for either loss. It is the cheapest, and the others start from its pairs.

A source and a sink above it cannot both keep their response, so the two force a loss. Pairs that share no row force
the sum of their losses. Any such pairs will do, so they are taken greedily.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import Records, clear_bit, has_bit, record
from sparseiso.core.native.jit import hot_step, int64, step, uint64
from sparseiso.core.native.vectors import aligned_zeros
from sparseiso.exact.search.matrices import first_sink
from sparseiso.exact.search.rows import SortedRows

_PAIR = record(line=np.int64, source=np.int64, sink=np.int64)


class PairScratch(NamedTuple):
    pairs: Records  # _PAIR: what the last call of `pair_bound` found
    unpaired: Ints  # the set of rows in none of them


def allocate(n: int, set_words: int) -> PairScratch:
    return PairScratch(np.empty(n, _PAIR), aligned_zeros((set_words,), np.int64))


@hot_step
def pair_loss(rows: SortedRows, source: int, sink: int) -> float:
    """The least loss of two rows that are out of order: they meet at their mean, or the lighter one is wrong."""
    source_weight = rows.w[uint64(source)]
    sink_weight = rows.w[uint64(sink)]
    if rows.squared:
        gap = rows.y[uint64(source)] - rows.y[uint64(sink)]
        return source_weight * sink_weight / (source_weight + sink_weight) * (gap * gap)
    return sink_weight if sink_weight < source_weight else source_weight


@step
def pair_bound(rows: SortedRows, left: Ints, right: Ints, scratch: PairScratch, limit: float) -> tuple[float, int]:
    """Pair rows of ``left & right`` until their loss passes `limit`. Returns that loss, and the number of pairs."""
    unpaired = scratch.unpaired
    for word in range(len(unpaired)):
        unpaired[word] = -1
    total = 0.0
    n_pairs = int64(0)
    for line in range(len(left)):
        source = rows.sources[line].row
        if not has_bit(unpaired, source):
            continue
        sink = first_sink(rows.sources, left, right, line, unpaired)
        if sink < 0:
            continue
        clear_bit(unpaired, source)
        clear_bit(unpaired, sink)
        pair = scratch.pairs[uint64(n_pairs)]
        pair.line = line
        pair.source = source
        pair.sink = sink
        n_pairs += 1
        total += pair_loss(rows, source, sink)
        if total > limit:
            break
    return total, n_pairs
