"""The ascent's arithmetic for rows of equal weight: a row's value, and an edge's flow, are one byte a lane.

The response is scaled to run from 0 to 255 and held as a byte plus a whole number of 128ths. Only the bytes move. A
move leaves both values between where they were, so neither can wrap. The sum of squares is taken in whole numbers,
and is exact.

A flow is stored as one more than it is, and as 0 in a lane that may not use the edge, which saves storing those lanes
apart. A flow that wraps is only understated, or closes its edge, so less can be moved.
"""

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.native.bits import Records
from sparseiso.core.native.jit import step, uint64
from sparseiso.core.native.vectors import (
    TILE,
    add,
    add_saturating,
    average,
    convert,
    dot_halves,
    full,
    lanes_at_most,
    load,
    minimum,
    multiply,
    pair_up,
    store,
    subtract,
    subtract_saturating,
    where,
)
from sparseiso.exact.search.edges import usable_lanes

PARTS = 128  # of a byte's unit, in which the rest of a response is held
_RUN = 8192  # pairs of rows whose squares add up within an int32


@step
def start(values: Ints, responses: Ints) -> None:
    for row in range(len(responses)):
        store(values, row * TILE, full(responses[row], np.uint8))


@step
def first_visits(
    values: Ints, flows: Ints, edges: Records, lanes: Ints, tile: int, first: int, stop: int, keeps_flows: bool
) -> None:
    """Close half of each edge's gap, in the lanes that may use it.

    Closing it all would leave the rows nothing for their other edges.
    """
    for k in range(uint64(first), uint64(stop)):
        source = edges[k].source
        sink = edges[k].sink
        high = load(values, source)
        low = load(values, sink)
        using = usable_lanes(lanes, tile, source, sink)
        moved = where(using, subtract_saturating(high, average(high, average(high, low))))
        if keeps_flows:
            store(flows, k * uint64(TILE), where(using, add(moved, full(1, np.uint8))))
        store(values, source, subtract(high, moved))
        store(values, sink, add(low, moved))


@step
def sweep(values: Ints, flows: Ints, edges: Records, stop: int) -> None:
    """Make each edge's two values meet, or take back its flow until they do or none is left."""
    one = full(1, np.uint8)
    for k in range(uint64(stop)):
        source = edges[k].source
        sink = edges[k].sink
        high = load(values, source)
        low = load(values, sink)
        stored = load(flows, k * uint64(TILE))
        highest = add_saturating(high, subtract(stored, one))
        moved = where(lanes_at_most(one, stored), subtract(high, minimum(average(high, low), highest)))
        store(flows, k * uint64(TILE), add(stored, moved))
        store(values, source, subtract(high, moved))
        store(values, sink, add(low, moved))


@step
def squares(values: Ints, fractions: Ints, totals: Floats) -> None:
    """Each lane's sum of (value + fraction / PARTS)², without the fractions' own squares, which no move changes."""
    total = full(0.0, np.float64)
    for first in range(0, len(fractions), _RUN):  # two rows at a time, which processors multiply and add in one step
        wholes = parts = full(0, np.int32)
        for pair in range(uint64(first), uint64(min(first + _RUN, len(fractions)))):
            start = pair * uint64(2 * TILE)
            both = pair_up(load(values, start), load(values, start + uint64(TILE)))
            wholes = add(wholes, dot_halves(both, both))
            parts = add(parts, dot_halves(both, full(fractions[pair], np.int32)))
        total = add(total, convert(wholes, np.float64))
        total = add(total, multiply(convert(parts, np.float64), full(2 / PARTS, np.float64)))
    store(totals, 0, total)
