"""The bound from cells, for 64 last columns at once, under squared loss, where every column has only a few values.

With `bins=4`, three columns cut the rows into 64 cells, and the fit is constant on each. So the rows of a cell can be
pooled into one mass and one weight. Then the ascent of ascent.py runs on the grid, from each cell to its neighbours
above.

Why rounding cannot make it false
---------------------------------
The bound is sum(w y²), less the cells' sum of mass² / weight. Only that second sum is rounded, and only upward.
A row's weight is rounded down to a whole number, and its mass to the nearest, so that rows are pooled exactly in int32.
The cells are in float32, where an operation is off by at most eps of a mass or a flow. A mass is at most the cell's
weight times the greatest value, and a flow grows by at most twice that in a sweep. The root of the sum is a norm, so
the norm of all these errors is added to it.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.native.bits import Records, lowest_bit, record
from sparseiso.core.native.jit import hot_step, int64, step, uint64
from sparseiso.core.native.vectors import (
    TILE,
    add,
    aligned_zeros,
    convert,
    divide,
    full,
    lanes_at_most,
    load,
    maximum,
    minimum,
    multiply,
    store,
    subtract,
    subtract_saturating,
)
from sparseiso.exact.search.rows import SortedRows

# Past this the grid is too large to sweep cheaply. It and the number of sweeps change only the speed.
MOST_CELLS = 512
_SWEEPS = 12
_FULL = 2**20  # the greatest weight or mass of a row
_RUN = 1024  # rows whose sums fit in an int32
_EPS = float(np.finfo(np.float32).eps)
_ROW = record(start=np.uint32, weight=np.int32, mass=np.int32, cell=np.uint32)  # `start` is the row times TILE


class CellScratch(NamedTuple):
    n_levels: int  # of a column; 0 if this bound is not used
    squares: float  # sum(w y²) about the mean, rounded down
    unit: float  # a relative loss of 1 in the cells' squares, less what float32 could take from those
    distance: float  # the norm of the errors before any sweep, as the root of a relative loss
    drift: float  # t sweeps add at most t (t + 2) times this
    node: Ints  # (s,): the path's first s - 1 columns when the rows were last sorted
    rows: Records  # (n,) _ROW, with their cells under the node's columns
    sorted_rows: Records  # the same, by cell
    ends: Ints  # (cells + 1,): where each cell's rows end in `sorted_rows`
    weights: Floats  # (cells, TILE) float32
    masses: Floats  # (cells, TILE) float32
    flows: Floats  # (s, cells, TILE) float32: from each cell to the next along each column
    totals: Floats  # (TILE,) float32


def allocate(rows: SortedRows, n_levels: int, s: int) -> CellScratch:
    n = len(rows.y) if n_levels else 0
    n_cells = n_levels**s
    whole = np.zeros(n, _ROW)
    squares = unit = distance = drift = 0.0
    if n:
        centred = rows.y - np.average(rows.y, weights=rows.w)
        shares = rows.w / rows.w.max()
        largest = float(np.abs(shares * centred).max()) or 1.0
        y, w = centred / largest, _FULL * shares
        whole["start"] = TILE * np.arange(n)
        whole["weight"] = np.floor(w)
        whole["mass"] = (whole["weight"] * y).round()
        unit = float(_FULL / rows.w.max() / largest**2)
        n_runs = n // _RUN + 1
        # Each count of operations is doubled, which also covers the float64 arithmetic here.
        greatest_value = np.abs(whole["mass"] / np.maximum(whole["weight"], 1)).max()
        one_operation = _EPS * float(greatest_value * np.sqrt(w.sum() / unit))
        distance = float(np.sqrt(w @ (y - whole["mass"] / w) ** 2 / unit)) + 2 * n_runs * one_operation
        drift = 2 * s * one_operation
        squares = float(w @ y**2 / unit) * (1 - _EPS)
        unit *= 1 - (n_cells + 2 * n_runs + 4) * _EPS
    return CellScratch(
        n_levels=n_levels,
        squares=squares,
        unit=unit,
        distance=distance,
        drift=drift,
        node=np.full(s, -1, np.int64),
        rows=whole,
        sorted_rows=np.empty_like(whole),
        ends=np.empty(n_cells + 1, np.int64),
        weights=aligned_zeros((n_cells, TILE), np.float32),
        masses=aligned_zeros((n_cells, TILE), np.float32),
        flows=aligned_zeros((s, n_cells, TILE), np.float32),
        totals=aligned_zeros((TILE,), np.float32),
    )


@hot_step
def can_see(scratch: CellScratch, limit: float) -> bool:
    """Whether a loss of `limit` is well above what the bound gives up to rounding."""
    return limit > 10 * scratch.distance


@step
def cell_bound(
    lanes: Ints, path: Ints, tile: int, alive: int, limit: float, floors: Floats, scratch: CellScratch
) -> tuple[int, int]:
    """As `ascent_bound`."""
    _sort_rows(lanes, path, scratch)
    _pool(lanes, tile, scratch)
    n_cells = len(scratch.weights)
    for turn in range(_SWEEPS + 1):
        stride = int64(1)
        for column in range(len(path) if turn else 0):  # before any sweep, the bound is the loss within the cells
            _sweep_along(column, stride, turn == 1, scratch)
            stride *= scratch.n_levels
        total = full(0.0, np.float32)
        for cell in range(n_cells):
            mass = load(scratch.masses, cell * TILE)
            weight = maximum(load(scratch.weights, cell * TILE), full(1.0, np.float32))  # an empty cell has no mass
            total = add(total, multiply(mass, divide(mass, weight)))
        store(scratch.totals, 0, total)
        distance = scratch.distance + turn * (turn + 2) * scratch.drift
        least = max(np.sqrt(max(scratch.squares - limit, 0.0)) - distance, 0.0) ** 2 * scratch.unit
        alive &= lanes_at_most(full(least, np.float32), total)
        if not alive:
            break
    left = alive
    while left:
        lane = lowest_bit(left)
        left &= left - 1
        floors[lane] = max(scratch.squares - (np.sqrt(scratch.totals[lane] / scratch.unit) + distance) ** 2, 0.0)
    return alive, 8 * (len(scratch.rows) + (turn + 1) * len(path) * n_cells)


@hot_step
def _sort_rows(lanes: Ints, path: Ints, scratch: CellScratch) -> None:
    """Sort the rows by their cell under the node's columns, unless that was the last node too."""
    is_same = True
    for depth in range(len(path) - 1):
        is_same &= scratch.node[depth] == path[depth]
        scratch.node[depth] = path[depth]
    if is_same:
        return
    rows, ends = scratch.rows, scratch.ends
    for cell in range(len(ends)):
        ends[cell] = 0
    for depth in range(len(path) - 1):
        levels = lanes[path[depth] // TILE, 0, :, path[depth] % TILE]
        n_levels = scratch.n_levels if depth else 0
        for row in range(uint64(len(rows))):
            rows[row].cell = rows[row].cell * n_levels + levels[row]
    for row in range(uint64(len(rows))):
        ends[uint64(rows[row].cell + 1)] += 1
    for cell in range(1, len(ends) // scratch.n_levels + 1):
        ends[cell] += ends[cell - 1]
    for row in range(uint64(len(rows))):
        place = ends[rows[row].cell]
        ends[rows[row].cell] = place + 1
        scratch.sorted_rows[uint64(place)] = rows[row]


@hot_step
def _pool(lanes: Ints, tile: int, scratch: CellScratch) -> None:
    """Split each of the node's cells by the level of each lane's column."""
    ranks = 2 * tile * lanes.shape[2] * TILE
    start = 0
    for cell in range(len(scratch.weights) // scratch.n_levels):
        stop = scratch.ends[cell]
        for first in range(start, max(stop, start + 1), _RUN):
            run = scratch.sorted_rows[first : min(first + _RUN, stop)]
            _pool_run(run, lanes, ranks, cell, first == start, scratch)
        start = stop


@hot_step
def _pool_run(run: Records, lanes: Ints, ranks: int, cell: int, is_first: bool, scratch: CellScratch) -> None:
    """A level's sums are those up to it, less those up to the one before. So the last level needs no pass."""
    weight_before = mass_before = full(0, np.int32)
    all_weight = all_mass = 0
    for level in range(scratch.n_levels):
        weight, mass = full(all_weight, np.int32), full(all_mass, np.int32)
        if level == 0 or level < scratch.n_levels - 1:
            weight = mass = full(0, np.int32)
            all_weight = all_mass = 0
            for k in range(uint64(len(run))):
                row = run[k]
                # 1 up to this level, and else 0. As a product it compiles to fewer steps than `where` does.
                below = subtract_saturating(full(level + 1, np.uint8), load(lanes, ranks + row.start))
                inside = convert(minimum(below, full(1, np.uint8)), np.int32)
                weight = add(weight, multiply(inside, full(row.weight, np.int32)))
                mass = add(mass, multiply(inside, full(row.mass, np.int32)))
                all_weight += row.weight
                all_mass += row.mass
        place = (cell * scratch.n_levels + level) * TILE
        new_weight = convert(subtract(weight, weight_before), np.float32)
        new_mass = convert(subtract(mass, mass_before), np.float32)
        store(scratch.weights, place, new_weight if is_first else add(new_weight, load(scratch.weights, place)))
        store(scratch.masses, place, new_mass if is_first else add(new_mass, load(scratch.masses, place)))
        weight_before, mass_before = weight, mass


@hot_step
def _sweep_along(column: int, stride: int, is_first: bool, scratch: CellScratch) -> None:
    """Make each cell's value meet its neighbour's along one column, or take back their flow.

    An empty cell moves nothing.
    """
    n_cells = len(scratch.weights)
    none = full(0.0, np.float32)
    for cell in range(n_cells):
        if cell // stride % scratch.n_levels == scratch.n_levels - 1:
            continue
        source = cell * TILE
        sink = (cell + stride) * TILE
        edge = (column * n_cells + cell) * TILE
        high = load(scratch.masses, source)
        low = load(scratch.masses, sink)
        source_weight = load(scratch.weights, source)
        sink_weight = load(scratch.weights, sink)
        excess = subtract(multiply(high, sink_weight), multiply(low, source_weight))
        wanted = divide(excess, maximum(add(source_weight, sink_weight), full(1.0, np.float32)))
        flow = none if is_first else load(scratch.flows, edge)
        moved = maximum(wanted, subtract(none, flow))
        store(scratch.flows, edge, add(flow, moved))
        store(scratch.masses, source, subtract(high, moved))
        store(scratch.masses, sink, add(low, moved))
