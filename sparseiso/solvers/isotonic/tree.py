"""Finding the next point above a given one, without listing the pairs.

The points are the leaves of a heap with LANES children to a node: node 1 is the root, and node p's children start at
``LANES * p``. A tree is an int32 table with a column for each node. Its first rows hold the top corner of everything
below the node. Its last row holds tags, a bit for each kind of leaf below. One vector comparison a row tests all
of a node's children.
"""

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import LANES, at_least, lowest_bit, sharing_a_bit
from sparseiso.core.native.jit import hot_step, step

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


@step
def following(node: int) -> int:
    """The first node after everything below `node`; 0 at the end of the tree."""
    while node & _LAST == _LAST:
        node >>= _SHIFT
    return 0 if node == 1 else node + 1


@hot_step
def next_above(tree: Ints, first_leaf: int, point: Ints, node: int, tag: int) -> int:
    """The first leaf, from `node` on, that carries `tag` and is at or above `point`; 0 when there is none.

    A search of the whole tree starts from node LANES.
    """
    stride = tree.shape[1]
    while node:
        siblings = node & ~_LAST
        found = sharing_a_bit(tree, len(point) * stride + siblings, tag) & (-1 << (node & _LAST))
        for k in range(len(point)):
            found &= at_least(tree, k * stride + siblings, point[k])
        if found:
            node = siblings + lowest_bit(found)
            if node >= first_leaf:
                return node
            node <<= _SHIFT
        else:
            node = following(node >> _SHIFT)
    return 0


@step
def untag(tags: Ints, node: int) -> None:
    """Take a leaf, which has one tag, out of all searches."""
    tag = tags[node]
    while node > 1:
        tags[node] &= ~tag
        if sharing_a_bit(tags, node & ~_LAST, tag):
            break
        node >>= _SHIFT
