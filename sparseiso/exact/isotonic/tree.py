"""Finding the next point above a given one, without listing the pairs.

The points are the leaves of a heap with LANES children to a node: node 1 is the root, and node p's children start at
``LANES * p``. A tree is an int32 table with a column for each node, which holds the top corner of everything below the
node. Its first rows are the coordinates, and its last is minus the point's label. One vector comparison a row tests all
of a node's children.
"""

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import LANES, at_least, lowest_bit
from sparseiso.core.native.jit import hot_step, int32, step, uint64
from sparseiso.core.native.vectors import aligned_zeros

_SHIFT, _LAST = LANES.bit_length() - 1, LANES - 1  # node >> _SHIFT is its parent, node & _LAST its place
_NOTHING = int32(-(2**31))  # the corner of a node with no point below it


def allocate(n: int, s: int) -> Ints:
    first_leaf = LANES
    while first_leaf < n:
        first_leaf *= LANES
    return aligned_zeros((s + 1, first_leaf + (n // LANES + 2) * LANES), np.int32)


@hot_step
def _corner(row: Ints, parent: int) -> int:
    corner = _NOTHING
    for place in range(uint64(LANES)):
        corner = max(corner, row[uint64(parent << _SHIFT) + place])
    return corner


@step
def gather_up(row: Ints, first_leaf: int, count: int) -> None:
    """Fill a row's inner nodes from its `count` leaves."""
    first = first_leaf
    while first > 1:
        parents = max(1, (count + _LAST) >> _SHIFT)
        for node in range(first + count, first + (parents << _SHIFT)):
            row[uint64(node)] = _NOTHING
        for parent in range(first >> _SHIFT, (first >> _SHIFT) + parents):
            row[uint64(parent)] = _corner(row, parent)
        first, count = first >> _SHIFT, parents


@hot_step
def _following(node: int) -> int:
    """The first node after everything below `node`; 0 at the end of the tree."""
    while node & _LAST == _LAST:
        node >>= _SHIFT
    return 0 if node == 1 else node + 1


@hot_step
def _above(tree: Ints, first: int, point: Ints, label: int) -> int:
    """A bit for each of the siblings from `first` on whose corner is at or above `point`, with at most this label."""
    stride = tree.shape[1]
    found = at_least(tree, len(point) * stride + first, -label)
    for k in range(len(point)):
        found &= at_least(tree, k * stride + first, point[k])
    return found


@hot_step
def next_above(tree: Ints, first_leaf: int, point: Ints, label: int, node: int) -> int:
    """The first leaf, from `node` on, that is at or above `point` and has at most this label; 0 when there is none."""
    while node:
        siblings = node & ~_LAST
        found = _above(tree, siblings, point, label) & (-1 << (node & _LAST))
        # Most corners just above the leaves promise in vain, so these are tried without coming back for each.
        while found and siblings < first_leaf <= siblings << _SHIFT:
            first = (siblings + lowest_bit(found)) << _SHIFT
            leaves = _above(tree, first, point, label)
            if leaves:
                return first + lowest_bit(leaves)
            found &= found - 1
        if found:
            node = siblings + lowest_bit(found)
            if node >= first_leaf:
                return node
            node <<= _SHIFT
        else:
            node = _following(node >> _SHIFT)
    return 0


@hot_step
def relabel(labels: Ints, node: int) -> None:
    """Add 1 to a leaf's label. `labels` is the tree's last row."""
    old = labels[uint64(node)]
    while node >= LANES:
        is_last = at_least(labels, node & ~_LAST, old) == 1 << (node & _LAST)
        labels[uint64(node)] = old - 1
        if not is_last:
            break
        node >>= _SHIFT


@hot_step
def remove(tree: Ints, leaf: int) -> None:
    """Take a leaf out of all searches, and out of the corners above it."""
    for k in range(len(tree)):
        row, node, corner = tree[k], leaf, _NOTHING
        while True:
            was_top = node >> _SHIFT >= LANES and row[uint64(node)] == row[uint64(node >> _SHIFT)] != corner
            row[uint64(node)] = corner
            if not was_top:
                break
            node >>= _SHIFT
            corner = _corner(row, node)
