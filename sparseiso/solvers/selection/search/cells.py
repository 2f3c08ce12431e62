"""The bound from cells, for 64 last columns at once, under squared loss, where every column has only a few values.

With `bins=4`, three columns cut the rows into 64 cells, and the fit is constant on each. So the rows of a cell can be
pooled into one mass and one weight. Then the ascent of ascent.py runs on the grid, from each cell to its neighbours
above.

It is in float64. Every value is a mean of responses, so an operation is off by at most eps of a cell's weight times the
greatest |y|. A cell takes part in fewer than n + 4096 of them. So 16 eps (n + 4096) sum(w) max(y²) covers
the bound's error.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.native.jit import hot_step, step, uint64
from sparseiso.core.native.vectors import (
    TILE,
    add,
    aligned_zeros,
    divide,
    full,
    lanes_at_most,
    load,
    maximum,
    multiply,
    store,
    subtract,
    where,
)
from sparseiso.solvers.selection.search.rows import SortedRows

# Past these the grid is too large to sweep cheaply. They and the number of sweeps change only the speed.
MOST_LEVELS = 10
MOST_CELLS = 512
_SWEEPS = 12
_EMPTY = 1e-290  # added to a weight before dividing by it


class CellScratch(NamedTuple):
    n_levels: int  # of a column; 0 if this bound is not used
    rounding: float  # the most that rounding could add to a bound
    squares: float  # sum(w y²), less `rounding`
    node: Ints  # (s,): the path's first s - 1 columns when the rows were last sorted
    cell_of_row: Ints  # (n,) under the node's columns
    sorted_rows: Ints  # (n,) by cell
    ends: Ints  # (cells + 1,): where each cell's rows end in `sorted_rows`
    weights: Floats  # (cells, TILE)
    masses: Floats  # (cells, TILE)
    flows: Floats  # (s, cells, TILE): from each cell to the next along each column


def allocate(rows: SortedRows, n_levels: int, s: int) -> CellScratch:
    n = len(rows.y) if n_levels else 0
    n_cells = n_levels**s
    rounding = 16 * np.finfo(float).eps * (n + 4096) * rows.w.sum() * np.abs(rows.y).max() ** 2
    return CellScratch(
        n_levels=n_levels,
        rounding=float(rounding),
        squares=float(rows.w @ rows.y**2 - rounding),
        node=np.full(s, -1, np.int64),
        cell_of_row=np.empty(n, np.int64),
        sorted_rows=np.empty(n, np.int64),
        ends=np.empty(n_cells + 1, np.int64),
        weights=aligned_zeros((n_cells, TILE), np.float64),
        masses=aligned_zeros((n_cells, TILE), np.float64),
        flows=aligned_zeros((s, n_cells, TILE), np.float64),
    )


@step
def cell_bound(
    rows: SortedRows, lanes: Ints, path: Ints, tile: int, alive: int, limit: float, floors: Floats, scratch: CellScratch
) -> tuple[int, int]:
    """As `ascent_bound`."""
    _sort_rows(lanes, path, scratch)
    _pool(rows, lanes, tile, scratch)
    n_cells = len(scratch.weights)
    for turn in range(_SWEEPS + 1):
        stride = 1
        for column in range(len(path) if turn else 0):  # before any sweep, the bound is the loss within the cells
            _sweep_along(column, stride, turn == 1, scratch)
            stride *= scratch.n_levels
        bound = full(scratch.squares, np.float64)
        for cell in range(n_cells):
            mass = load(scratch.masses, cell * TILE)
            weight = add(load(scratch.weights, cell * TILE), full(_EMPTY, np.float64))
            bound = subtract(bound, multiply(mass, divide(mass, weight)))
        alive &= lanes_at_most(bound, full(limit, np.float64))
        store(floors, 0, bound)
        if not alive:
            break
    return alive, 32 * (len(rows.y) + (turn + 1) * len(path) * n_cells)


@hot_step
def _sort_rows(lanes: Ints, path: Ints, scratch: CellScratch) -> None:
    """Sort the rows by their cell under the node's columns, unless that was the last node too."""
    is_same = True
    for depth in range(len(path) - 1):
        is_same &= scratch.node[depth] == path[depth]
        scratch.node[depth] = path[depth]
    if is_same:
        return
    ends = scratch.ends
    for cell in range(len(ends)):
        ends[cell] = 0
    for row in range(len(scratch.cell_of_row)):
        cell = 0
        for column in path[:-1]:
            cell = cell * scratch.n_levels + lanes[column // TILE, 0, row, column % TILE]
        scratch.cell_of_row[row] = cell
        ends[cell + 1] += 1
    for cell in range(1, len(ends)):
        ends[cell] += ends[cell - 1]
    for row in range(len(scratch.cell_of_row)):
        cell = scratch.cell_of_row[row]
        scratch.sorted_rows[ends[cell]] = row
        ends[cell] += 1


@hot_step
def _pool(rows: SortedRows, lanes: Ints, tile: int, scratch: CellScratch) -> None:
    """Split each of the node's cells by the level of each lane's column."""
    ranks = 2 * tile * lanes.shape[2] * TILE
    first = 0
    for cell in range(len(scratch.weights) // scratch.n_levels):
        for level in range(scratch.n_levels):
            here = full(level, np.uint8)
            weight = mass = full(0.0, np.float64)
            for row in scratch.sorted_rows[first : scratch.ends[cell]]:
                rank = load(lanes, ranks + row * TILE)
                inside = lanes_at_most(rank, here) & lanes_at_most(here, rank)
                weight = add(weight, where(inside, full(rows.w[uint64(row)], np.float64)))
                mass = add(mass, where(inside, full(rows.w[uint64(row)] * rows.y[uint64(row)], np.float64)))
            store(scratch.weights, (cell * scratch.n_levels + level) * TILE, weight)
            store(scratch.masses, (cell * scratch.n_levels + level) * TILE, mass)
        first = scratch.ends[cell]


@hot_step
def _sweep_along(column: int, stride: int, is_first: bool, scratch: CellScratch) -> None:
    """Make each cell's value meet its neighbour's along one column, or take back their flow.

    An empty cell moves nothing.
    """
    n_cells = len(scratch.weights)
    none = full(0.0, np.float64)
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
        wanted = divide(excess, add(add(source_weight, sink_weight), full(_EMPTY, np.float64)))
        flow = none if is_first else load(scratch.flows, edge)
        moved = maximum(wanted, subtract(none, flow))
        store(scratch.flows, edge, add(flow, moved))
        store(scratch.masses, source, subtract(high, moved))
        store(scratch.masses, sink, add(low, moved))
