"""Finding the next point above a given one, without listing the pairs.

The points are the leaves of a heap with LANES children to a node: node 1 is the root, and node p's children start at
``LANES * p``. A tree is an int32 table with a column for each node. Its first rows hold the top corner of everything
below the node. Its last row holds tags, a bit for each kind of leaf below. One vector comparison a row tests all
of a node's children.
"""

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import LANES, at_least, lowest_bit, sharing_a_bit
from sparseiso.core.native.jit import hot_step, step, uint64

_SHIFT, _LAST = LANES.bit_length() - 1, LANES - 1  # node >> _SHIFT is its parent, node & _LAST its place


def allocate(n: int, s: int) -> Ints:
    first_leaf = LANES
    while first_leaf < n:
        first_leaf *= LANES
    return np.empty((s + 1, first_leaf + n + 2 * LANES), np.int32)


@step
def gather_up(tree: Ints, k: int, first_leaf: int, count: int) -> None:
    """Fill row k's inner nodes from its `count` leaves: the union of tags, or else the greatest coordinate."""
    row, first, tags = tree[k], first_leaf, k == len(tree) - 1
    while first > 1:
        parents = max(1, (count + _LAST) >> _SHIFT)
        for node in range(first + count, first + (parents << _SHIFT)):
            row[node] = 0
        for parent in range(first >> _SHIFT, (first >> _SHIFT) + parents):
            value = 0
            for child in range(parent << _SHIFT, (parent + 1) << _SHIFT):
                value = value | row[child] if tags else max(value, row[child])
            row[parent] = value
        first, count = first >> _SHIFT, parents


@hot_step
def _following(node: int) -> int:
    """The first node after everything below `node`; 0 at the end of the tree."""
    while node & _LAST == _LAST:
        node >>= _SHIFT
    return 0 if node == 1 else node + 1


@hot_step
def _above(tree: Ints, first: int, point: Ints, kind: int) -> int:
    """A bit for each of the siblings from `first` on that has this tag, and its corner at or above `point`."""
    stride = tree.shape[1]
    found = sharing_a_bit(tree, len(point) * stride + first, kind)
    for k in range(len(point)):
        found &= at_least(tree, k * stride + first, point[k])
    return found


@hot_step
def next_above(tree: Ints, first_leaf: int, point: Ints, node: int, kind: int) -> int:
    """The first leaf, from `node` on, that has the tag `kind` and is at or above `point`; 0 when there is none.

    A search of the whole tree starts from node LANES.
    """
    while node:
        siblings = node & ~_LAST
        found = _above(tree, siblings, point, kind) & (-1 << (node & _LAST))
        # Most corners just above the leaves promise in vain, so these are tried without coming back for each.
        while found and siblings < first_leaf <= siblings << _SHIFT:
            first = (siblings + lowest_bit(found)) << _SHIFT
            leaves = _above(tree, first, point, kind)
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
def tag(tags: Ints, node: int, kind: int) -> None:
    """Put a leaf, which has no tag, into the searches for this one."""
    while node > 1 and not tags[uint64(node)] & kind:
        tags[uint64(node)] |= kind
        node >>= _SHIFT


@hot_step
def untag(tags: Ints, node: int) -> None:
    """Take a leaf, which has one tag, out of all searches."""
    kind = tags[uint64(node)]
    while node > 1:
        tags[uint64(node)] &= ~kind
        if sharing_a_bit(tags, node & ~_LAST, kind):
            break
        node >>= _SHIFT


@step
def tighten(tree: Ints, leaf: int) -> None:
    """Take a leaf that will never be tagged again out of the corners above it."""
    for k in range(len(tree) - 1):
        node = leaf
        corner = 0
        while node >= LANES:
            was_top = tree[k, node] == tree[k, node >> _SHIFT] != corner
            tree[k, node] = corner
            if not was_top:
                break
            node >>= _SHIFT
            for child in range(node << _SHIFT, (node + 1) << _SHIFT):
                corner = max(corner, tree[k, uint64(child)])
