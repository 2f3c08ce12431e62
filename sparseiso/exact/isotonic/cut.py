"""The heaviest upper set of points in the coordinate order, by a minimum cut.

Points of positive mass are sources, the others sinks, and flow may go from a source to any sink at or above
it. After a maximum flow, what the unspent sources can still reach is the upper set of greatest mass.

The sources are drained one at a time, from the top down. A source, the *root*, first fills the sinks above it. Then it
searches breadth first: up to the full sinks, and back to the sources that filled them, which may send their flow
elsewhere. If it finds no room, no later search can find any among the points that it reached. They are in the upper
set, and are never searched again.

The edges are never listed, since there can be n² of them: a search asks a tree of the sinks for the next one above a
source. Masses are int64, so the flow is exact and always ends.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import LANES
from sparseiso.core.native.jit import hot_step, int64, step
from sparseiso.exact.isotonic import tree as sink_tree
from sparseiso.exact.isotonic.tree import gather_up, next_above, tag, tighten, untag

_HAS_ROOM, _FULL = 1, 2  # a sink's tag in the tree. One that has been reached has none


class Network(NamedTuple):
    nodes: Ints  # (9, n): the rows are named below
    arcs: Ints  # (capacity, 3): the flow into each sink, as linked lists
    tree: Ints


# Rows of Network.nodes. The first five are indexed by point. CURSOR is a source's place in the tree, before which no
# sink above it has room; and a sink's first arc. A point that is REACHED has the point before it on the path as its
# PARENT, and a source has the ARC between the two. QUEUE lists the sources reached, and LEAVES the sinks.
MASS, REACHED, CURSOR, PARENT, ARC, SINKS, ROOTS, QUEUE, LEAVES = range(9)
SOURCE, FLOW, NEXT = range(3)  # columns of Network.arcs


def allocate(n: int, s: int, arcs_per_point: int) -> Network:
    return Network(np.empty((9, n), np.int64), np.empty((arcs_per_point * n, 3), np.int64), sink_tree.allocate(n, s))


def search_orders(points: Ints) -> Ints:
    """(2, n): the order in which sinks are filled, and that in which sources are drained, for points in Z-order.

    A source should come before those below it, and leave them the sinks that they can use. With two columns this can
    be done so well that no flow is ever sent elsewhere. With more, Z-order keeps the tree's corners tight.
    """
    if points.shape[1] == 2:
        return np.array([np.argsort(points[:, 0]), np.argsort(-points[:, 1])])
    return np.array([np.arange(len(points)), np.argsort(-(points @ (1 / (points.max(axis=0) + 1))))])


@step
def upper_set(points: Ints, network: Network) -> bool:
    """Mark the heaviest upper set of `points` (n, s) as REACHED, given MASS. False if the arcs ran out.

    SINKS and ROOTS each list all the points, in the orders of `search_orders`.
    """
    nodes, tree = network.nodes, network.tree
    n_sinks = int64(0)
    for i in range(len(points)):
        nodes[REACHED, i] = False
        nodes[CURSOR, i] = LANES if nodes[MASS, i] > 0 else -1
        sink = nodes[SINKS, n_sinks] = nodes[SINKS, i]
        n_sinks += nodes[MASS, sink] <= 0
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
    for root in nodes[ROOTS, : len(points)]:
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
    n_sources = n_expanded = n_leaves = node = int64(0)
    source = above_whom = sink = root
    arc = int64(-1)
    while nodes[MASS, root] > 0:
        if source >= 0:  # a source looks for room as soon as it is reached
            used = _fill(root, source, points, network, first_leaf, used)
            if used < 0:
                return used
            if source == root or arcs[nodes[ARC, source], FLOW]:  # or else another sink may lead to it
                nodes[QUEUE, n_sources], nodes[REACHED, source] = source, True
                n_sources += 1
            source = -1
        elif arc >= 0:  # back to the next source that fills the sink
            if arcs[arc, FLOW] and not nodes[REACHED, arcs[arc, SOURCE]]:
                source = arcs[arc, SOURCE]
                nodes[PARENT, source], nodes[ARC, source] = sink, arc
            arc = arcs[arc, NEXT]
        elif node:  # up to the next full sink
            node = next_above(tree, first_leaf, points[above_whom], node, _FULL)
            if node:
                untag(tree[-1], node)
                nodes[LEAVES, n_leaves] = node
                n_leaves += 1
                sink = nodes[SINKS, node - first_leaf]
                nodes[PARENT, sink] = above_whom
                arc = nodes[CURSOR, sink]
        elif n_expanded < n_sources:
            above_whom = nodes[QUEUE, n_expanded]
            n_expanded += 1
            node = LANES if nodes[MASS, root] == before or _capacity(root, above_whom, nodes, arcs) else 0
        else:
            break
    _end_search(nodes[MASS, root] == before, n_sources, n_leaves, network, first_leaf)
    return used


@hot_step
def _end_search(is_stuck: bool, n_sources: int, n_leaves: int, network: Network, first_leaf: int) -> None:
    """Leave the points that a search reached in the upper set if it was stuck, and else free them for the next."""
    nodes, _, tree = network
    for k in range(n_sources):
        nodes[REACHED, nodes[QUEUE, k]] = is_stuck
    for k in range(n_leaves):
        node = nodes[LEAVES, k]
        if is_stuck:
            nodes[REACHED, nodes[SINKS, node - first_leaf]] = True
            tighten(tree, node)
        else:
            tag(tree[-1], node, _FULL)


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
