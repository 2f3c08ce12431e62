"""The heaviest upper set of points in the coordinate order, by a minimum cut.

Points of positive mass are sources, the others sinks, and flow may go from a source to any sink at or above
it. After a maximum flow, what the unspent sources can still reach is the upper set of greatest mass.

The sources are drained one at a time, from the top down. A source, the *root*, first fills the sinks above it. Then it
searches breadth first: up to the full sinks, and back to the sources that filled them, which may send their flow
elsewhere. If it finds no room, no later search can find any among the points that it reached. They are in the upper
set, and are never searched again.

The edges are never listed, since there can be n² of them: a search asks a tree of the sinks for the next one above a
source. Points arrive in Z-order, which keeps the tree's corners tight and most searches short. Masses are int64, so
the flow is exact and always ends.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import LANES
from sparseiso.core.native.jit import hot_step, int64, step
from sparseiso.solvers.isotonic import tree as sink_tree
from sparseiso.solvers.isotonic.tree import gather_up, next_above, tag, tighten, untag

_HAS_ROOM, _FULL = 1, 2  # a sink's tag in the tree. One that has been reached has none


class Network(NamedTuple):
    nodes: Ints  # (8, n): the rows are named below
    arcs: Ints  # (capacity, 3): the flow into each sink, as linked lists
    tree: Ints


# Rows of Network.nodes. The first five are indexed by point. CURSOR is a source's place in the tree, before which no
# sink above it has room; and a sink's first arc. A point that is REACHED has the point before it on the path as its
# PARENT, and a source has the ARC between the two. QUEUE lists the sources reached, and LEAVES the sinks.
MASS, REACHED, CURSOR, PARENT, ARC, SINKS, QUEUE, LEAVES = range(8)
SOURCE, FLOW, NEXT = range(3)  # columns of Network.arcs


def allocate(n: int, s: int, arcs_per_point: int) -> Network:
    return Network(np.empty((8, n), np.int64), np.empty((arcs_per_point * n, 3), np.int64), sink_tree.allocate(n, s))


@step
def upper_set(points: Ints, network: Network) -> bool:
    """Mark the heaviest upper set of `points` (n, s) as REACHED, given MASS. False if the arcs ran out."""
    nodes, tree = network.nodes, network.tree
    n_sinks = int64(0)
    for i in range(len(points)):
        nodes[REACHED, i] = False
        nodes[CURSOR, i] = LANES if nodes[MASS, i] > 0 else -1
        nodes[SINKS, n_sinks] = i
        n_sinks += nodes[MASS, i] <= 0
    first_leaf = int64(LANES)
    while first_leaf < n_sinks:
        first_leaf *= LANES
    for j in range(n_sinks):
        sink = nodes[SINKS, j]
        for k in range(points.shape[1]):
            tree[k, first_leaf + j] = points[sink, k]
        tree[-1, first_leaf + j] = _HAS_ROOM if nodes[MASS, sink] < 0 else _FULL
    for k in range(len(tree)):
        gather_up(tree, k, first_leaf, n_sinks)
    used = int64(0)
    for root in range(len(points) - 1, -1, -1):
        while nodes[MASS, root] > 0 and not nodes[REACHED, root]:
            used = _search(root, points, network, first_leaf, used)
            if used < 0:
                return False
    return True


@hot_step
def _search(root: int, points: Ints, network: Network, first_leaf: int, used: int) -> int:
    """Send what `root` can along one tree of shortest paths. Returns the arcs in use, or -1 if they ran out."""
    nodes, arcs, tree = network
    before = nodes[MASS, root]
    nodes[QUEUE, 0], nodes[REACHED, root] = root, True
    n_sources = int64(1)
    n_expanded = n_filled = n_leaves = node = int64(0)
    source = root
    while nodes[MASS, root] > 0 and used >= 0:
        if n_filled < n_sources:  # each source looks for room as soon as it is reached
            used = _fill(root, nodes[QUEUE, n_filled], points, network, first_leaf, used)
            n_filled += 1
        elif node:
            node = next_above(tree, first_leaf, points[source], node, _FULL)
            if node:
                untag(tree[-1], node)
                nodes[LEAVES, n_leaves] = node
                n_leaves += 1
                n_sources = _reach(nodes[SINKS, node - first_leaf], source, nodes, arcs, n_sources)
        elif n_expanded < n_sources:
            source = nodes[QUEUE, n_expanded]
            n_expanded += 1
            node = LANES if nodes[MASS, root] == before or _capacity(root, source, nodes, arcs) else 0
        else:
            break
    is_stuck = nodes[MASS, root] == before
    for k in range(n_sources):
        nodes[REACHED, nodes[QUEUE, k]] = is_stuck
    for k in range(n_leaves):
        node = nodes[LEAVES, k]
        if is_stuck:
            nodes[REACHED, nodes[SINKS, node - first_leaf]] = True
            tighten(tree, node)
        else:
            tag(tree[-1], node, _FULL)
    return used


@hot_step
def _reach(sink: int, parent: int, nodes: Ints, arcs: Ints, n_sources: int) -> int:
    """Queue the sources that fill a sink, unless they have been reached. Returns the length of the queue."""
    nodes[PARENT, sink] = parent
    arc = nodes[CURSOR, sink]
    while arc >= 0:
        source = arcs[arc, SOURCE]
        if arcs[arc, FLOW] > 0 and not nodes[REACHED, source]:
            nodes[REACHED, source], nodes[PARENT, source], nodes[ARC, source] = True, sink, arc
            nodes[QUEUE, n_sources] = source
            n_sources += 1
        arc = arcs[arc, NEXT]
    return n_sources


@hot_step
def _capacity(root: int, source: int, nodes: Ints, arcs: Ints) -> int:
    """How much of the root's mass the path to `source` can still carry."""
    amount = nodes[MASS, root]
    while source != root:
        amount = min(amount, arcs[nodes[ARC, source], FLOW])
        source = nodes[PARENT, nodes[PARENT, source]]
    return amount


@hot_step
def _fill(root: int, last: int, points: Ints, network: Network, first_leaf: int, used: int) -> int:
    """Send the root's mass along the path to the source `last`, and on to sinks with room. Returns as `_search`."""
    nodes, arcs, tree = network
    while nodes[CURSOR, last]:
        node = nodes[CURSOR, last] = next_above(tree, first_leaf, points[last], nodes[CURSOR, last], _HAS_ROOM)
        amount = _capacity(root, last, nodes, arcs) if node else 0
        if not amount:
            break
        source, sink = last, nodes[SINKS, node - first_leaf]
        amount = min(amount, -nodes[MASS, sink])
        nodes[MASS, root] -= amount
        nodes[MASS, sink] += amount
        has_room = nodes[MASS, sink] < 0
        while True:
            arc = nodes[CURSOR, sink]
            if arc < 0 or arcs[arc, SOURCE] != source:
                if used == len(arcs):
                    return -1
                arcs[used, SOURCE], arcs[used, FLOW], arcs[used, NEXT] = source, 0, arc
                arc = nodes[CURSOR, sink] = used
                used += 1
            arcs[arc, FLOW] += amount
            if source == root:
                break
            arcs[nodes[ARC, source], FLOW] -= amount
            sink = nodes[PARENT, source]
            source = nodes[PARENT, sink]
        if has_room:
            break
        untag(tree[-1], node)
        tag(tree[-1], node, _FULL)
    return used
