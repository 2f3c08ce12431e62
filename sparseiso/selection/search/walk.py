"""The depth-first walk over supports. It can stop at any node and go on from its path alone."""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.native.bits import LANES, at_most, lowest_bit
from sparseiso.native.jit import int16, int64, kernel, step
from sparseiso.native.vectors import TILE, aligned_zeros
from sparseiso.selection.search import bounds, sieve
from sparseiso.selection.search.bounds import Scratch, averaging, disjoint_pairs, max_flow
from sparseiso.selection.search.rows import Columns, Rows, bit_matrices, matrix_scratch
from sparseiso.selection.search.sieve import allow_for_later, seed_groups, sift, widen_groups

_WORK_PER_CALL = 4_000_000  # in words of bit matrix: some tens of milliseconds
_SURVIVORS_PER_CALL = 64
_TIED_STRENGTH = 0.501e-10  # a sum of correlations further than this from a rounded one does not round to it
_PASSES_BEFORE_WIDENING = 3

AFTER, CONTRARY, NAME = range(3)  # rows of Tree.facts
FIRST, STOP, SHARDS, SHARD = range(4)  # rows of Tree.levels


class Tree(NamedTuple):
    """Which supports to visit."""

    strength: Floats  # (m,)
    facts: Ints  # (3, m): the first candidate of the next column; the tie rule's other two facts
    # (4, s): a level takes candidates from FIRST, or after its parent if that is -1, to before STOP, and only
    # those with which the path's sum leaves SHARD on division by SHARDS.
    levels: Ints


class Cutoff(NamedTuple):
    """The last of the leaders, whom a support must beat."""

    tied: float  # a bound above this loses
    behind: float  # a bound above this loses unless it wins the tie
    strength: float
    n_contrary: int
    names: Ints


class Workspace(NamedTuple):
    matrices: Ints  # (s + 1, a, words): the AND of the path down to each level, and a spare
    kept: Ints  # (s, m) int16, padded: the sieve's bounds on each level's children
    scales: Floats  # (s,): what a loss of 1 counts in `kept`
    groups: Ints
    building: Ints
    trial: Ints  # (s,)
    survivors: Ints  # (capacity, s)
    floors: Floats  # (capacity,): their bounds


def allocate(columns: Columns, s: int) -> tuple[Workspace, Scratch]:
    (m, n), words = columns.ranks.shape, columns.root.shape[1]
    matrices = np.empty((s + 1, *columns.root.shape), np.int64)
    matrices[0] = columns.root
    workspace = Workspace(
        matrices,
        aligned_zeros((s, (m // TILE + 2) * TILE), np.int16),
        aligned_zeros((s,), np.float64),
        sieve.allocate(n),
        matrix_scratch(n, words),
        aligned_zeros((s,), np.int64),
        np.empty((_SURVIVORS_PER_CALL, s), np.int64),
        np.empty(_SURVIVORS_PER_CALL),
    )
    return workspace, bounds.allocate(n, words)


@kernel
def walk(
    rows: Rows, columns: Columns, tree: Tree, cutoff: Cutoff, path: Ints, space: Workspace, scratch: Scratch
) -> tuple[int, bool]:
    """Go on from `path`, where -1 is a level not begun. Returns the number of survivors, and whether all is done."""
    last = len(path) - 1
    depth, found, work, opened = int64(0), 0, 0, False
    while depth >= 0:
        stop = tree.levels[STOP, depth]
        if not opened:
            if path[depth] < 0:
                path[depth] = _first_child(tree, path, depth)
            work += _open(rows, columns, tree, cutoff, path, depth, space, scratch)
            opened = True
        c, limit = _next_child(tree, cutoff, path, depth, space)
        if c != path[depth]:
            for deeper in range(depth + 1, last + 1):
                path[deeper] = -1
        if c == stop:
            path[depth] = -1
            depth -= 1
            c = path[depth]
        else:
            left, right = space.matrices[depth], space.matrices[last + 1]
            if c < len(columns.held):
                right = columns.held[c]
            else:
                bit_matrices(columns.ranks[c:], rows.sources, space.matrices[last + 1 :], space.building)
            path[depth] = c
            work += left.size + 16
            if depth < last:
                depth, opened = depth + 1, False
                for line in range(left.shape[0]):
                    for word in range(left.shape[1]):
                        space.matrices[depth, line, word] = left[line, word] & right[line, word]
                continue
            floor, n_pairs = disjoint_pairs(rows, left, right, scratch, limit)
            if floor <= limit:
                work += 16 * left.size
                if rows.squared:
                    pooled = averaging(rows, left, right, scratch, n_pairs, limit)
                    floor = max(floor, pooled - rows.rounding * np.sqrt(abs(pooled)))
                else:
                    floor = max_flow(rows, left, right, scratch, n_pairs, limit)
            if floor <= limit:
                for level in range(last + 1):
                    space.survivors[found, level] = path[level]
                space.floors[found] = floor
                found += 1
        if depth >= 0:
            path[depth] = c + 1
            if found == len(space.floors) or work > _WORK_PER_CALL:
                return found, False
    return found, True


@step
def _first_child(tree: Tree, path: Ints, depth: int) -> int:
    return tree.levels[FIRST, depth] if tree.levels[FIRST, depth] >= 0 else tree.facts[AFTER, path[depth - 1]]


@step
def _open(
    rows: Rows, columns: Columns, tree: Tree, cutoff: Cutoff, path: Ints, depth: int, space: Workspace, scratch: Scratch
) -> int:
    """Sieve the children from path[depth] on. Returns the work done."""
    matrix, kept = space.matrices[depth], space.kept[depth]
    n_later = len(path) - 1 - depth
    start, stop = path[depth], tree.levels[STOP, depth] if n_later == 0 else len(tree.strength)
    space.scales[depth] = 0.0
    if tree.levels[FIRST, len(path) - 1] >= 0 and n_later > 0:  # later columns need not come from further on
        return 0
    total, n_pairs = disjoint_pairs(rows, matrix, matrix, scratch, np.inf)
    if total <= max(cutoff.behind, 1e-200):
        return matrix.size
    scale, whole = seed_groups(rows, scratch, n_pairs, space.groups)
    space.scales[depth] = scale
    # Above the last level every candidate's full sum is needed. At it, the bar is lower if all children lose ties.
    strength = 0.0
    for c in path:
        strength += tree.strength[min(c, len(tree.strength) - 1)]
    limit = cutoff.tied if strength > cutoff.strength - _TIED_STRENGTH else max(cutoff.behind, 0.0)
    bar = whole if n_later > 0 else int64(min(limit * scale, float(whole)))
    passed = 0
    for tile in range(start // TILE, (stop + TILE - 1) // TILE):
        wanted = (-1 << max(start - tile * TILE, 0)) & ~(-2 << min(stop - 1 - tile * TILE, TILE - 1))
        left = sift(columns.lanes, space.groups, n_pairs, False, tile, wanted, bar, kept)
        if left and n_later == 0:
            # Widening costs a few leaves, so it waits until a few candidates have passed.
            if passed < _PASSES_BEFORE_WIDENING:
                passed += _PASSES_BEFORE_WIDENING if left & (left - 1) else 1
                if passed < _PASSES_BEFORE_WIDENING:
                    continue
                widen_groups(rows, matrix, scratch, n_pairs, scale, space.groups)
            sift(columns.lanes, space.groups, n_pairs, True, tile, wanted, bar, kept)
    if n_later > 0:
        allow_for_later(kept[:stop], whole, n_later, start)
    return 4 * matrix.size + (stop - start) * n_pairs // 64


@step
def _next_child(tree: Tree, cutoff: Cutoff, path: Ints, depth: int, space: Workspace) -> tuple[int, float]:
    """The first child from path[depth] on that may beat the cutoff, or STOP; and the limit on its bound."""
    kept, scale, stop = space.kept[depth], space.scales[depth], tree.levels[STOP, depth]
    above = 0
    for level in range(depth):
        above += path[level]
        space.trial[level] = path[level]
    limit, c = cutoff.tied, path[depth]
    while c < stop:
        if scale > 0:
            c = _skip(kept, c, stop, int16(min(limit * scale, 32_767.0)))
            if c == stop:
                break
        space.trial[depth] = c
        own_limit = limit
        if limit > cutoff.behind and not _may_win_tie(tree, cutoff, space.trial, depth):
            own_limit = cutoff.behind
            if c == 0 or tree.facts[AFTER, c - 1] == c:  # a column's first sign: all later children lose ties too
                limit = own_limit
                if limit < 0:
                    break
        shards = tree.levels[SHARDS, depth]
        mine = shards == 1 or (above + c) % shards == tree.levels[SHARD, depth]
        if mine and (kept[c] / scale if scale > 0 else 0.0) <= own_limit:
            return c, own_limit
        c += 1
    return stop, limit


@step
def _skip(kept: Ints, c: int, stop: int, bar: int) -> int:
    """The first place from c on where `kept` is at most `bar`, or `stop`."""
    while c < stop:
        found = at_most(kept, c, bar)
        if found:
            return min(c + lowest_bit(found), stop)
        c += LANES
    return stop


@step
def _may_win_tie(tree: Tree, cutoff: Cutoff, trial: Ints, depth: int) -> bool:
    """Whether the tie rule's favourite among the supports that begin with trial[:depth + 1] may beat the cutoff."""
    strength, n_contrary = 0.0, 0
    for level in range(len(trial)):
        if level > depth:
            trial[level] = _first_child(tree, trial, level)
        strength += tree.strength[trial[level]]
        n_contrary += tree.facts[CONTRARY, trial[level]]
    if abs(strength - cutoff.strength) > _TIED_STRENGTH:
        return strength > cutoff.strength
    if strength > cutoff.strength + 0.99 * _TIED_STRENGTH:  # it could round either way
        return True
    if n_contrary != cutoff.n_contrary:
        return n_contrary < cutoff.n_contrary
    # Two sorted lists of names first differ at the smallest name that only one of them has.
    ours = theirs = 1 << 62
    for level in range(len(trial)):
        only_ours = only_theirs = True
        for other in range(len(trial)):
            only_ours &= tree.facts[NAME, trial[level]] != cutoff.names[other]
            only_theirs &= tree.facts[NAME, trial[other]] != cutoff.names[level]
        ours = min(ours, tree.facts[NAME, trial[level]]) if only_ours else ours
        theirs = min(theirs, cutoff.names[level]) if only_theirs else theirs
    return ours <= theirs
