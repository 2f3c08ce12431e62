"""The depth-first walk over the tree of supports, which leaves those that no bound could rule out.

At each node it bounds all the children at once (`_open`), and then takes in turn those that are left (`_next_child`).
It goes down into a child above the last level. A child at the last level is a whole support: that is bounded on its
own, and survives if it could still beat the cutoff. Under squared loss its whole tile is bounded first.

The walk pauses often, so that Python can fit the survivors, lower the cutoff, and heed Ctrl-C and the time limit.
It goes on from its path alone, by opening the path's nodes again; so a search can be sent to another machine.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.native.bits import lowest_bit
from sparseiso.core.native.jit import hot_step, int64, kernel, step
from sparseiso.core.native.vectors import TILE, aligned_zeros
from sparseiso.exact.search import bounds, cover, matrices
from sparseiso.exact.search.bounds import (
    COVER,
    SIEVE,
    BoundScratch,
    Children,
    TileScratch,
    bound_branches,
    bound_by_cover,
    bound_last_columns,
    bound_support,
    bound_tile,
    has_tile_bound,
    is_due,
    note_cleared,
)
from sparseiso.exact.search.matrices import MatrixScratch, fill_matrices
from sparseiso.exact.search.rows import LONG, Columns, SortedRows
from sparseiso.exact.search.tree import TIED_STRENGTH, UNSET, Cutoff, Tree, first_child, may_win_tie

_WORK_PER_CALL = 4_000_000  # in words of bit matrix: some tens of milliseconds
_SURVIVORS_PER_CALL = 64  # only a buffer size: when it is full the walk returns to have them fitted


class Nodes(NamedTuple):
    """What is known of the node at each depth of the path, and of its children."""

    matrices: Ints  # (s, lines, words): the AND of the candidates above that depth
    n_ready: Ints  # (1,): how many of those are up to date. They are made only when a bound needs one
    alive: Ints  # (s, tiles): the set of children not ruled out
    kept: Ints  # (s, m) int16, padded: their bounds from the sieve
    scales: Floats  # (s,): what a loss of 1 counts in `kept`; 0 where the sieve did not run
    trial: Ints  # (s,): a support to put to the tie rule
    rebuilt: Ints  # (1, lines, words): the matrix of a candidate that is not held
    rebuilding: MatrixScratch


class Workspace(NamedTuple):
    nodes: Nodes
    bounding: BoundScratch
    tiles: TileScratch
    survivors: Ints  # (capacity, s)
    floors: Floats  # (capacity,): their bounds


def allocate(columns: Columns, tiles: TileScratch, s: int) -> Workspace:
    m, n = columns.ranks.shape
    n_tiles = m // TILE + 1
    nodes = Nodes(
        matrices=np.empty((s, *columns.root.shape), np.int64),
        n_ready=aligned_zeros((1,), np.int64),
        alive=aligned_zeros((s, n_tiles), np.int64),
        kept=aligned_zeros((s, n_tiles * TILE), np.int16),
        scales=aligned_zeros((s,), np.float64),
        trial=aligned_zeros((s,), np.int64),
        rebuilt=np.empty((1, *columns.root.shape), np.int64),
        rebuilding=matrices.allocate(n),
    )
    nodes.matrices[0] = columns.root
    return Workspace(
        nodes=nodes,
        tiles=tiles,
        bounding=bounds.allocate(n, columns.root.shape[1]),
        survivors=np.empty((_SURVIVORS_PER_CALL, s), np.int64),
        floors=np.empty(_SURVIVORS_PER_CALL),
    )


@kernel
def walk(
    rows: SortedRows, columns: Columns, tree: Tree, cutoff: Cutoff, path: Ints, space: Workspace
) -> tuple[int, bool]:
    """Go on from `path`, and leave it where to go on next. Returns the number of survivors, and whether all is done."""
    nodes = space.nodes
    nodes.n_ready[0] = 1
    by_tiles = has_tile_bound(space.tiles, cutoff.tied)
    depth = int64(0)
    n_found = work = tile_work = 0
    opened = False
    bounded_tile = UNSET
    while True:
        if not opened:
            work += _open(rows, columns, tree, cutoff, path, depth, by_tiles, space)
            opened = True
            bounded_tile = UNSET
        child, limit = _next_child(tree, cutoff, path, depth, nodes)
        _move_to(path, depth, child)
        if child == UNSET:  # none is left, so go back up
            if depth == 0:
                return n_found, True
            depth -= 1
        elif depth < len(path) - 1:  # not yet a whole support, so go down
            depth += 1
            nodes.n_ready[0] = min(nodes.n_ready[0], depth)
            opened = False
            continue
        elif by_tiles and child // TILE != bounded_tile:
            # The walk pauses for this work only between tiles, since it would have to bound the tile again.
            if tile_work > _WORK_PER_CALL or (n_found and len(rows.y) > LONG):
                return n_found, False
            bounded_tile = child // TILE
            alive = nodes.alive[depth, bounded_tile] & (-1 << (child % TILE))
            nodes.alive[depth, bounded_tile], spent = bound_tile(columns, path, alive, cutoff, space.tiles)
            tile_work += spent + len(rows.y)
            continue
        else:
            floor, spent = _bound_alone(rows, columns, path, limit, by_tiles, space)
            work += spent
            if floor <= limit:
                _copy(path, space.survivors[n_found])
                space.floors[n_found] = floor
                n_found += 1
        path[depth] += 1
        if n_found == len(space.floors) or work > _WORK_PER_CALL:
            return n_found, False


@hot_step
def _bound_alone(
    rows: SortedRows, columns: Columns, path: Ints, limit: float, by_tiles: bool, space: Workspace
) -> tuple[float, int]:
    """A bound on the path's own support, and the work done."""
    last = len(path) - 1
    tile_floor = space.tiles.floors[path[last] % TILE] if by_tiles else 0.0
    if by_tiles and (tile_floor > limit or len(rows.y) > LONG):
        return tile_floor, 16
    nodes = space.nodes
    if nodes.n_ready[0] <= last:
        _make_ready(rows, columns, path, last, nodes)
    above = nodes.matrices[last]
    own = nodes.rebuilt[0] if _rebuild_unless_held(rows, columns, path[last], nodes) else columns.held[path[last]]
    floor, spent = bound_support(rows, above, own, limit, space.bounding)
    return max(floor, tile_floor), spent + above.size + 16


@step
def _rebuild_unless_held(rows: SortedRows, columns: Columns, candidate: int, nodes: Nodes) -> bool:
    """Whether the candidate's matrix has had to be built, in `nodes.rebuilt`."""
    if candidate >= len(columns.held):
        fill_matrices(columns.ranks[candidate:], rows.sources, nodes.rebuilt, nodes.rebuilding)
    return candidate >= len(columns.held)


@step
def _make_ready(rows: SortedRows, columns: Columns, path: Ints, depth: int, nodes: Nodes) -> None:
    """Bring the matrices of the path's nodes up to date, down to `depth`."""
    for above in range(nodes.n_ready[0] - 1, depth):
        own = nodes.rebuilt[0] if _rebuild_unless_held(rows, columns, path[above], nodes) else columns.held[path[above]]
        _intersect(nodes.matrices[above], own, nodes.matrices[above + 1])
        nodes.n_ready[0] = above + 2


@hot_step
def _move_to(path: Ints, depth: int, child: int) -> None:
    """The levels below are kept only when the walk is finding its way back to where it paused."""
    if child != path[depth]:
        path[depth] = child
        for deeper in range(depth + 1, len(path)):
            path[deeper] = UNSET


@hot_step
def _copy(path: Ints, survivor: Ints) -> None:
    for level in range(len(path)):  # assigning to a slice may allocate, which kernels cannot
        survivor[level] = path[level]


@hot_step
def _intersect(left: Ints, right: Ints, both: Ints) -> None:
    for line in range(left.shape[0]):
        for word in range(left.shape[1]):
            both[line, word] = left[line, word] & right[line, word]


@hot_step
def _open(
    rows: SortedRows,
    columns: Columns,
    tree: Tree,
    cutoff: Cutoff,
    path: Ints,
    depth: int,
    by_tiles: bool,
    space: Workspace,
) -> int:
    """Bound the children of the node at `depth`, from path[depth] on. Returns the work done."""
    nodes = space.nodes
    if path[depth] == UNSET:
        path[depth] = first_child(tree, path, depth)
    last = len(path) - 1
    # Above the last level the later candidates are sifted too, since they may be the columns that follow.
    stop = tree.levels[last].stop if depth == last else len(tree.candidates)
    children = Children(path[depth], stop, nodes.alive[depth], nodes.kept[depth])
    _fill_set(children.alive, children.start, children.stop)
    nodes.scales[depth] = 0.0
    if depth == last:
        return _open_last(rows, columns, path, children, cutoff, _limit_for_all(tree, cutoff, path), by_tiles, space)
    if tree.levels[last].first != UNSET or (by_tiles and len(rows.y) > LONG):
        return 16  # the later columns need not come from further on, or the matrix would cost more than it saves
    _make_ready(rows, columns, path, depth, nodes)
    nodes.scales[depth], work = bound_branches(
        rows, columns.lanes, nodes.matrices[depth], children, last - depth, cutoff.behind, cutoff.tied, space.bounding
    )
    return work


@hot_step
def _open_last(
    rows: SortedRows,
    columns: Columns,
    path: Ints,
    children: Children,
    cutoff: Cutoff,
    limit: float,
    by_tiles: bool,
    space: Workspace,
) -> int:
    """The sieve, and then the cover. One that a stronger bound follows runs only while it spares that enough work."""
    nodes, tallies, last = space.nodes, space.tiles.tallies, len(path) - 1
    matrix = nodes.matrices[last]
    tiles = children.alive[children.start // TILE : (children.stop + TILE - 1) // TILE]
    by_cover = cover.can_see(space.tiles.covering, limit)
    work = 16
    if not (by_tiles or by_cover) or (matrix.size <= 8 * len(rows.y) * len(tiles) and is_due(tallies[SIEVE])):
        _make_ready(rows, columns, path, last, nodes)
        nodes.scales[last], work = bound_last_columns(
            rows, columns.lanes, matrix, children, cutoff.behind, limit, by_cover, space.bounding
        )
        note_cleared(tallies[SIEVE], tiles, by_cover)
    if by_cover and (not by_tiles or is_due(tallies[COVER])):
        work += bound_by_cover(columns, path, children, limit, space.tiles)
        note_cleared(tallies[COVER], tiles, False)
    return work


@hot_step
def _fill_set(members: Ints, start: int, stop: int) -> None:
    """Make a set hold just the numbers from `start` to before `stop`. Words before that of `start` are never read."""
    for word in range(start // 64, len(members)):
        members[word] = -1 if word < stop // 64 else 0
    members[stop // 64] = (1 << (stop % 64)) - 1
    members[start // 64] &= -1 << (start % 64)


@hot_step
def _limit_for_all(tree: Tree, cutoff: Cutoff, path: Ints) -> float:
    """The limit for every last column from the path's own on. It is lower if even that one is too weak to win a tie."""
    strength = 0.0
    for c in path:
        strength += tree.candidates[min(c, len(tree.candidates) - 1)].strength  # a finished level is past the end
    if strength > cutoff.strength - TIED_STRENGTH:
        return cutoff.tied
    return max(cutoff.behind, 0.0)


@step
def _next_child(tree: Tree, cutoff: Cutoff, path: Ints, depth: int, nodes: Nodes) -> tuple[int, float]:
    """The first child from path[depth] on that may beat the cutoff, or UNSET; and the limit on its bound."""
    level = tree.levels[depth]
    scale = nodes.scales[depth]
    path_sum = 0
    for above in range(depth):
        path_sum += path[above]
        nodes.trial[above] = path[above]
    limit = cutoff.tied
    child = path[depth]
    while child < level.stop:
        ahead = nodes.alive[depth, child // 64] >> (child % 64)
        if not ahead:
            child += 64 - child % 64
            continue
        child += lowest_bit(ahead)
        if child >= level.stop:
            break
        nodes.trial[depth] = child
        own_limit = limit
        if limit > cutoff.behind and not may_win_tie(tree, cutoff, nodes.trial, depth):
            own_limit = cutoff.behind
            is_first_sign = child == 0 or tree.candidates[child - 1].next_column == child
            if is_first_sign:  # then all later children lose ties too
                limit = cutoff.behind
                if limit < 0:
                    break
        floor = nodes.kept[depth, child] / scale if scale > 0 else 0.0
        if floor <= own_limit and (level.n_shards == 1 or (path_sum + child) % level.n_shards == level.shard):
            return child, own_limit
        child += 1
    return UNSET, limit
