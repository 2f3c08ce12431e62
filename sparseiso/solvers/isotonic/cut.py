"""The heaviest upper set of points in the coordinate order, by a minimum cut.

Points of positive mass are sources, the others sinks, and flow may go from a source to any sink at or above
it. After a maximum flow, what the unspent sources can still reach is the upper set of greatest mass.

The edges are never listed, since there can be n² of them: Dinic's algorithm asks a tree of the sinks for the next
one above a source. Points arrive in Z-order, which keeps the tree's corners tight and makes the first phase a good
greedy matching. Masses are int64, so the flow is exact and always ends.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import LANES
from sparseiso.core.native.jit import int64, step
from sparseiso.solvers.isotonic import tree as sink_tree
from sparseiso.solvers.isotonic.tree import following, gather_up, next_above, untag

_LEVEL_TAGS = 30  # a sink's tag is its level; deeper levels share these


class Network(NamedTuple):
    nodes: Ints  # (8, n): the rows are named below
    arcs: Ints  # (capacity, 3): the flow into each sink, as linked lists
    tree: Ints


# Rows of Network.nodes. The first four are indexed by point. A source's CURSOR is its place in the tree, and a
# sink's is its place in its list of arcs.
MASS, LEVEL, CURSOR, FIRST_ARC, SINKS, QUEUE, PATH_SINK, PATH_ARC = range(8)
SOURCE, FLOW, NEXT = range(3)  # columns of Network.arcs


def allocate(n: int, s: int, arcs_per_point: int) -> Network:
    return Network(np.empty((8, n), np.int64), np.empty((arcs_per_point * n, 3), np.int64), sink_tree.allocate(n, s))


@step
def upper_set(points: Ints, network: Network) -> bool:
    """Mark the heaviest upper set of `points` (n, s) by LEVEL >= 0, given MASS. False if the arcs ran out."""
    nodes, tree = network.nodes, network.tree
    n_sinks = int64(0)
    for i in range(len(points)):
        nodes[FIRST_ARC, i] = -1
        nodes[SINKS, n_sinks] = i
        n_sinks += nodes[MASS, i] <= 0
    first_leaf = int64(LANES)
    while first_leaf < n_sinks:
        first_leaf *= LANES
    for k in range(points.shape[1]):
        for j in range(n_sinks):
            tree[k, first_leaf + j] = points[nodes[SINKS, j], k]
        gather_up(tree, k, first_leaf, n_sinks)
    used = int64(0)
    while _label(points, network, first_leaf, n_sinks):
        for i in range(len(points) - 1, -1, -1):
            if nodes[MASS, i] > 0:
                used = _drain(i, points, network, first_leaf, used)
                if used < 0:
                    return False
    return True


@step
def _label(points: Ints, network: Network, first_leaf: int, n_sinks: int) -> bool:
    """Give each point its distance from the unspent sources, or -1. Whether an unsaturated sink was reached."""
    nodes, arcs, tree = network
    tags, level, unseen = tree[-1], nodes[LEVEL], int64(1)
    for j in range(n_sinks):
        tags[first_leaf + j] = unseen
    gather_up(tree, len(tree) - 1, first_leaf, n_sinks)
    head = tail = 0
    for i in range(len(points)):
        level[i] = 0 if nodes[MASS, i] > 0 else -1
        nodes[QUEUE, tail] = i
        tail += level[i] + 1
    reached_sink = False
    while head < tail:
        i = nodes[QUEUE, head]
        head += 1
        node = nodes[CURSOR, i] = int64(LANES)
        while True:
            node = next_above(tree, first_leaf, points[i], node, unseen)
            if node == 0:
                break
            untag(tags, node)
            j = nodes[SINKS, node - first_leaf]
            level[j] = level[i]
            reached_sink |= nodes[MASS, j] < 0
            arc = nodes[CURSOR, j] = nodes[FIRST_ARC, j]
            while arc >= 0:
                source = arcs[arc, SOURCE]
                if arcs[arc, FLOW] > 0 and level[source] < 0:
                    level[source] = level[i] + 1
                    nodes[QUEUE, tail] = source
                    tail += 1
                arc = arcs[arc, NEXT]
    for j in range(n_sinks):
        depth = level[nodes[SINKS, j]]
        tags[first_leaf + j] = 1 << (depth % _LEVEL_TAGS) if depth >= 0 else 0
    gather_up(tree, len(tree) - 1, first_leaf, n_sinks)
    return reached_sink


@step
def _drain(root: int, points: Ints, network: Network, first_leaf: int, used: int) -> int:
    """Send what `root` can along shortest paths. Returns the number of arcs in use, or -1 if they ran out."""
    nodes, arcs, tree = network
    depth = int64(0)
    nodes[QUEUE, 0] = root
    while depth >= 0 and nodes[MASS, root] > 0:
        i = nodes[QUEUE, depth]
        node = next_above(tree, first_leaf, points[i], nodes[CURSOR, i], 1 << (depth % _LEVEL_TAGS))
        if node == 0:
            nodes[LEVEL, i] = -1
            depth -= 1
            continue
        nodes[CURSOR, i] = node
        j = nodes[PATH_SINK, depth] = nodes[SINKS, node - first_leaf]
        if nodes[LEVEL, j] != depth:  # a shallower sink that shares the tag
            nodes[CURSOR, i] = following(node)
            continue
        if nodes[MASS, j] < 0:
            if used + depth >= len(arcs):
                return -1
            used = _augment(nodes, arcs, depth, used)
            depth = 0
            continue
        arc = nodes[CURSOR, j]
        while arc >= 0 and (arcs[arc, FLOW] == 0 or nodes[LEVEL, arcs[arc, SOURCE]] != depth + 1):
            arc = arcs[arc, NEXT]
        nodes[CURSOR, j] = nodes[PATH_ARC, depth] = arc
        if arc < 0:
            untag(tree[-1], node)
        else:
            depth += 1
            nodes[QUEUE, depth] = arcs[arc, SOURCE]
    return used


@step
def _augment(nodes: Ints, arcs: Ints, depth: int, used: int) -> int:
    """Push as much as fits along the path in QUEUE, PATH_SINK and PATH_ARC. Returns the arcs in use."""
    root, end = nodes[QUEUE, 0], nodes[PATH_SINK, depth]
    amount = min(nodes[MASS, root], -nodes[MASS, end])
    for t in range(depth):
        amount = min(amount, arcs[nodes[PATH_ARC, t], FLOW])
    nodes[MASS, root] -= amount
    nodes[MASS, end] += amount
    for t in range(depth + 1):
        if t < depth:
            arcs[nodes[PATH_ARC, t], FLOW] -= amount
        i, j = nodes[QUEUE, t], nodes[PATH_SINK, t]
        arc = nodes[FIRST_ARC, j]
        if arc < 0 or arcs[arc, SOURCE] != i:
            arcs[used, SOURCE], arcs[used, FLOW], arcs[used, NEXT] = i, 0, arc
            arc = nodes[FIRST_ARC, j] = used
            used += 1
        arcs[arc, FLOW] += amount
    return used
