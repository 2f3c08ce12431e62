"""The ascent's arithmetic for rows of unequal weight: a row's mass, weight times value, and a flow are an int32 a lane.

How much to move is worked out in floats and rounded, but what is moved is a whole number, so no mass is ever lost.
Masses start within ±FULL, and a move takes each only toward a mean of the values, so flows stay far from wrapping.
"""

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.native.bits import Records
from sparseiso.core.native.jit import hot_step, step, uint64
from sparseiso.core.native.vectors import TILE, add, convert, full, load, maximum, multiply, store, subtract, where

FULL = 2**22  # leaves nine bits of an int32 spare for the flows


@step
def start(masses: Ints, first_masses: Ints) -> None:
    for row in range(len(first_masses)):
        store(masses, row * TILE, full(first_masses[row], np.int32))


@hot_step
def _visit(masses: Ints, flows: Ints, w: Floats, edges: Records, usable: Ints, k: int, is_first: bool) -> None:
    source = edges[k].source
    sink = edges[k].sink
    high = load(masses, source)
    low = load(masses, sink)
    source_weight = w[source // np.uint32(TILE)]
    sink_weight = w[sink // np.uint32(TILE)]
    share = (0.5 if is_first else 1.0) / (source_weight + sink_weight)  # a first visit closes half of the gap
    wanted = subtract(
        multiply(convert(high, np.float32), full(share * sink_weight, np.float32)),
        multiply(convert(low, np.float32), full(share * source_weight, np.float32)),
    )
    none = full(0, np.int32)
    flow = none if is_first else load(flows, k * uint64(TILE))
    moved = where(usable[k], maximum(convert(wanted, np.int32), subtract(none, flow)))
    store(flows, k * uint64(TILE), add(flow, moved))
    store(masses, source, subtract(high, moved))
    store(masses, sink, add(low, moved))


@step
def visits(
    masses: Ints, flows: Ints, w: Floats, edges: Records, usable: Ints, first: int, stop: int, is_first: bool
) -> None:
    for k in range(uint64(first), uint64(stop)):
        _visit(masses, flows, w, edges, usable, k, is_first)


@step
def squares(masses: Ints, w: Floats, totals: Floats) -> None:
    """Each lane's sum of mass² / weight."""
    total = full(0.0, np.float64)
    for row in range(len(w)):
        mass = convert(load(masses, row * TILE), np.float64)
        total = add(total, multiply(multiply(mass, mass), full(1 / w[row], np.float64)))
    store(totals, 0, total)
