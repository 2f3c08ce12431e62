"""Which bounds are tried, and in what order. Each bound has a file of its own; this is where it plugs in.

`bound_support` bounds one whole support. `bound_last_columns` bounds, a tile of 64 at a time, the supports that differ
only in their last column. `bound_branches` bounds the children of a node higher up, with all that lies below them.
With two classes, `bound_by_cover` follows `bound_last_columns`.
Under squared loss, `bound_tile` then takes each tile that is left, when the walk comes to it.

A bound may stop as soon as it passes its limit. It may be weak, but must never exceed the loss, even by rounding.
A *tile* is 64 consecutive candidates, compared in one vector operation; each has one *lane* of the vector.
`limit` is the bound above which a support is dropped, and `behind` the least that a limit can be: see `Cutoff`.
Work is counted in words of bit matrix, and only decides when the walk pauses.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.native.bits import Record, Records, record
from sparseiso.core.native.jit import hot_step, int64
from sparseiso.core.native.vectors import TILE, aligned_zeros
from sparseiso.exact.search import ascent, cells, cover, edges, flow, pairs, pooling, sieve
from sparseiso.exact.search.ascent import AscentScratch, Rounded, ascent_bound
from sparseiso.exact.search.cells import CellScratch, cell_bound
from sparseiso.exact.search.cover import CoverScratch, cover_bound
from sparseiso.exact.search.edges import EdgeScratch
from sparseiso.exact.search.flow import FlowScratch, flow_bound
from sparseiso.exact.search.pairs import PairScratch, pair_bound
from sparseiso.exact.search.pooling import PoolingScratch, pooling_bound
from sparseiso.exact.search.rows import FEW_LEVELS, Columns, SortedRows
from sparseiso.exact.search.sieve import (
    WideningScratch,
    allow_for_later,
    seed_groups,
    sift_groups,
    sift_pairs,
    widen_groups,
)
from sparseiso.exact.search.tree import Cutoff

_PASSES_BEFORE_WIDENING = 3  # widening costs about as much as a few supports
_ROWS_PER_PAIR = 16  # with more pairs than this, widening them costs more than the cover that may follow
_LEAST_LOSS = 1e-200  # the sieve's scale would overflow for less
_LEAST_WEIGHT = 1e-100  # over the greatest. Below it, products of weights could overflow in the bounds on tiles
_RETRY_EVERY = 48  # nodes, while a bound is clearing under a third of the tiles
NO_TILES, ASCENT, CELLS = range(3)  # which bound is taken on a whole tile
SIEVE, COVER = range(2)  # whose tally
# The tiles that a bound has lately been given and has cleared, and the nodes since it last ran.
_TALLY = record(given=np.float64, cleared=np.float64, n_skipped=np.int64)


class BoundScratch(NamedTuple):
    pairing: PairScratch
    pooling: PoolingScratch
    flow: FlowScratch
    groups: Records  # the sieve's
    widening: WideningScratch


class TileScratch(NamedTuple):
    """For the cover, and the bounds on a tile under squared loss. It holds what they read of the response, too."""

    method: int  # NO_TILES, ASCENT or CELLS
    rounded: Rounded
    listing: EdgeScratch
    ascending: AscentScratch
    pooled: CellScratch
    covering: CoverScratch
    floors: Floats  # (TILE,): the bounds of the last tile's lanes
    tallies: Records  # (2,) _TALLY


class Children(NamedTuple):
    """The children of one node that are to be bounded, and the places for what is learnt of them."""

    start: int
    stop: int
    alive: Ints  # the set of candidates not ruled out, a word a tile
    kept: Ints  # (m,) int16, padded: each one's bound from the sieve, in its units


def allocate(n: int, words: int) -> BoundScratch:
    set_words = n // 64 + words + 1  # a bit for each row, and room to read a whole line from the start of any block
    return BoundScratch(
        pairing=pairs.allocate(n, set_words),
        pooling=pooling.allocate(n),
        flow=flow.allocate(n, set_words),
        groups=sieve.allocate_groups(n),
        widening=sieve.allocate_widening(n, set_words),
    )


def allocate_tiles(rows: SortedRows, columns: Columns, rounded: Rounded, n_levels: int, s: int) -> TileScratch:
    """`n_levels` is the most values that any column has."""
    method = NO_TILES
    if rows.squared and s > 1 and rows.w.min() > _LEAST_WEIGHT * rows.w.max():
        if n_levels <= FEW_LEVELS and n_levels**s <= cells.MOST_CELLS:
            method = CELLS
        elif s <= 3:  # under more columns, too few pairs of rows are in order
            method = ASCENT
    covering = cover.allocate(rows, columns, s > 1)
    n_edges = ascent.most_edges(rounded) if method == ASCENT else cover.most_edges(covering)
    return TileScratch(
        method=method,
        rounded=rounded,
        listing=edges.allocate(len(rows.y) if n_edges else 0, n_edges),
        ascending=ascent.allocate(rounded, s, method == ASCENT),
        pooled=cells.allocate(rows, n_levels if method == CELLS else 0, s),
        covering=covering,
        floors=aligned_zeros((TILE,), np.float64),
        tallies=aligned_zeros((2,), _TALLY),
    )


@hot_step
def has_tile_bound(tiles: TileScratch, limit: float) -> bool:
    if tiles.method == CELLS:
        return cells.can_see(tiles.pooled, limit)
    return tiles.method == ASCENT and ascent.can_see(tiles.rounded, limit)


@hot_step
def bound_tile(columns: Columns, path: Ints, alive: int, cutoff: Cutoff, tiles: TileScratch) -> tuple[int, int]:
    """The lanes left in the tile of the path's last column, and the work done. Their bounds are put in `floors`."""
    tile = path[len(path) - 1] // TILE
    if tiles.method == CELLS:
        return cell_bound(columns.lanes, path, tile, alive, cutoff.tied, tiles.floors, tiles.pooled)
    return ascent_bound(tiles.rounded, columns, path, tile, alive, cutoff, tiles.floors, tiles.listing, tiles.ascending)


@hot_step
def bound_by_cover(columns: Columns, path: Ints, children: Children, limit: float, tiles: TileScratch) -> int:
    """Rule out the last columns whose cover passes `limit`. Returns the work done."""
    stop, alive = children.stop, children.alive
    return cover_bound(tiles.rounded.responses, columns, path, stop, alive, limit, tiles.listing, tiles.covering)


@hot_step
def is_due(tally: Record) -> bool:
    """Whether a bound has lately cleared enough tiles to pay for itself, or should be tried again."""
    tally.n_skipped += 1
    return 3 * tally.cleared >= tally.given or tally.n_skipped >= _RETRY_EVERY


@hot_step
def note_cleared(tally: Record, alive: Ints, all_or_none: bool) -> None:
    """Count the tiles, a word each in `alive`, that a bound has cleared. Older nodes count for less and less."""
    n_cleared = 0
    for lanes in alive:
        n_cleared += lanes == 0
    tally.n_skipped = 0
    tally.given = 0.75 * tally.given + len(alive)
    tally.cleared = 0.75 * tally.cleared + (0 if all_or_none and n_cleared < len(alive) else n_cleared)


@hot_step
def bound_support(rows: SortedRows, left: Ints, right: Ints, limit: float, scratch: BoundScratch) -> tuple[float, int]:
    """A bound on the support whose matrix is ``left & right``, cheapest first; and the work done."""
    floor, n_pairs = pair_bound(rows, left, right, scratch.pairing, limit)
    if floor > limit:
        return floor, 0
    found = scratch.pairing.pairs[:n_pairs]
    if rows.squared:
        floor = max(floor, pooling_bound(rows, left, right, found, scratch.pooling, limit))
    else:
        floor = flow_bound(rows, left, right, found, scratch.flow, limit)
    return floor, 16 * left.size


@hot_step
def bound_last_columns(
    rows: SortedRows,
    lanes: Ints,
    matrix: Ints,
    children: Children,
    behind: float,
    limit: float,
    by_cover: bool,
    scratch: BoundScratch,
) -> tuple[float, int]:
    """Rule out the last columns whose bound passes `limit`, under a node with this `matrix`.

    Returns the sieve's units in a loss of 1, or 0 if it did not run; and the work done.
    """
    start, stop, alive, kept = children
    groups = scratch.groups
    total, n_pairs = pair_bound(rows, matrix, matrix, scratch.pairing, np.inf)
    sieving = total > max(behind, _LEAST_LOSS)  # no child keeps more than all the pairs
    found = scratch.pairing.pairs[:n_pairs]
    scale = 0.0
    bar = int64(0)
    work = 2 * matrix.size
    if sieving:
        scale, all_units = seed_groups(rows, found, total, groups)
        bar = int64(min(limit * scale, float(all_units)))
        work = 5 * matrix.size + (stop - start) * n_pairs // 64
    may_widen = not by_cover or _ROWS_PER_PAIR * n_pairs < len(rows.y)
    n_passed = 0
    for tile in range(start // TILE, (stop + TILE - 1) // TILE):
        # Each bound on a tile takes the lanes that are left, as bits, and gives back those it could not rule out.
        left = alive[tile]
        if sieving:
            left = sift_pairs(lanes, groups, n_pairs, tile, left, bar, kept)
        if sieving and may_widen and left and n_passed < _PASSES_BEFORE_WIDENING:
            # Widening costs as much as a few supports, so it waits for a few to pass, or for two in one tile.
            n_passed += _PASSES_BEFORE_WIDENING if left & (left - 1) else 1
            if n_passed >= _PASSES_BEFORE_WIDENING:
                widen_groups(rows, matrix, found, scratch.pairing.unpaired, scale, groups, scratch.widening)
        if left and n_passed >= _PASSES_BEFORE_WIDENING:
            left = sift_groups(lanes, groups, n_pairs, tile, left, bar, kept)
        alive[tile] = left
    return scale, work


@hot_step
def bound_branches(
    rows: SortedRows,
    lanes: Ints,
    matrix: Ints,
    children: Children,
    n_later: int,
    behind: float,
    limit: float,
    scratch: BoundScratch,
) -> tuple[float, int]:
    """As `bound_last_columns`, for children that `n_later` more columns follow, all taken from further on."""
    start, stop, alive, kept = children
    total, n_pairs = pair_bound(rows, matrix, matrix, scratch.pairing, np.inf)
    if total <= max(behind, _LEAST_LOSS):
        return 0.0, 2 * matrix.size
    scale, all_units = seed_groups(rows, scratch.pairing.pairs[:n_pairs], total, scratch.groups)
    for tile in range(start // TILE, (stop + TILE - 1) // TILE):
        # Every candidate's full sum is needed, so the bar is one that none can pass.
        sift_pairs(lanes, scratch.groups, n_pairs, tile, alive[tile], all_units, kept)
    allow_for_later(kept, start, stop, all_units, n_later, limit * scale, alive)
    return scale, 5 * matrix.size + (stop - start) * n_pairs // 64
