"""The heaviest upper set of points in the coordinate order, by a minimum cut.

Points of positive mass are sources, the others sinks, and flow may go from a source to any sink at or above
it. After a maximum flow, what the unspent sources can still reach is the upper set of greatest mass.

The edges are never listed, since there can be n² of them. The sinks are the leaves of a binary tree whose
nodes hold the top corner of everything below, and Dinic's algorithm asks that tree for the next sink above a
source. Points arrive in Z-order, which keeps the corners tight and makes the first phase a good greedy
matching. Masses are int64, so the flow is exact and always ends.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.jit import int64, step
from sparseiso.core.sample import Ints

_LEVEL_BITS = 62
_UNSEEN = 1 << _LEVEL_BITS


class Tree(NamedTuple):
    """A binary heap over the sinks: node 1 is the root, and sink j is node ``leaves + j``."""

    corner: Ints  # (nodes, s)
    tags: Ints  # (nodes,) a bit for each search level that occurs below the node


class Network(NamedTuple):
    nodes: Ints  # (8, n): the rows are named below
    arcs: Ints  # (capacity, 3): the flow into each sink, as linked lists


# Rows of Network.nodes. MASS, LEVEL, CURSOR and FIRST_ARC are indexed by point.
MASS, LEVEL, CURSOR, FIRST_ARC, SINKS, QUEUE, PATH_SINK, PATH_ARC = range(8)
SOURCE, FLOW, NEXT = range(3)


def allocate(n: int, s: int, arcs_per_point: int) -> tuple[Tree, Network]:
    nodes = 2 << n.bit_length()
    return (
        Tree(np.empty((nodes, s), np.int32), np.empty(nodes, np.int64)),
        Network(np.empty((8, n), np.int64), np.empty((arcs_per_point * n, 3), np.int64)),
    )


@step
def upper_set(points: Ints, tree: Tree, network: Network) -> bool:
    """Mark the heaviest upper set of `points` (n, s) by LEVEL >= 0, given MASS. False if the arcs ran out."""
    nodes = network.nodes
    n = len(points)
    n_sinks = int64(0)
    for i in range(n):
        nodes[FIRST_ARC, i] = -1
        if nodes[MASS, i] <= 0:
            nodes[SINKS, n_sinks] = i
            n_sinks += 1
    leaves = int64(1)
    while leaves < n_sinks:
        leaves *= 2
    for k in range(points.shape[1]):
        for j in range(leaves):
            tree.corner[leaves + j, k] = points[nodes[SINKS, j], k] if j < n_sinks else -1
        for node in range(leaves - 1, 0, -1):
            tree.corner[node, k] = max(tree.corner[2 * node, k], tree.corner[2 * node + 1, k])
    used = int64(0)
    while _label(points, tree, network, leaves, n_sinks):
        for i in range(n - 1, -1, -1):
            if nodes[MASS, i] > 0:
                used = _drain(i, points, tree, network, leaves, used)
                if used < 0:
                    return False
    return True


@step
def _next_above(point: Ints, tree: Tree, leaves: int, node: int, tag: int) -> int:
    """The first leaf, from `node` on, that carries `tag` and is at or above `point`; 0 when there is none."""
    while True:
        inside = tree.tags[node] & tag != 0
        if inside:
            for k in range(len(point)):
                inside &= tree.corner[node, k] >= point[k]
        if inside:
            if node >= leaves:
                return node
            node *= 2
        else:
            while node & 1:
                node >>= 1
            if node == 0:
                return 0
            node += 1


@step
def _untag(tags: Ints, node: int) -> None:
    tags[node] = 0
    while node > 1 and tags[node >> 1] != tags[node] | tags[node ^ 1]:
        tags[node >> 1] = tags[node] | tags[node ^ 1]
        node >>= 1


@step
def _label(points: Ints, tree: Tree, network: Network, leaves: int, n_sinks: int) -> bool:
    """Give each point its distance from the unspent sources, or -1. Whether a sink with room was reached."""
    nodes, arcs = network
    tree.tags[0] = 0  # so that a search from node 0 finds nothing
    for node in range(1, 2 * leaves):
        tree.tags[node] = _UNSEEN
    head = tail = 0
    for i in range(len(points)):
        nodes[LEVEL, i] = -1
        if nodes[MASS, i] > 0:
            nodes[LEVEL, i] = 0
            nodes[QUEUE, tail] = i
            tail += 1
    room = False
    while head < tail:
        i = nodes[QUEUE, head]
        head += 1
        nodes[CURSOR, i] = 1
        node = _next_above(points[i], tree, leaves, nodes[CURSOR, i], int64(_UNSEEN))
        while node:
            _untag(tree.tags, node)
            j = nodes[SINKS, node - leaves]
            nodes[LEVEL, j] = nodes[LEVEL, i]
            room |= nodes[MASS, j] < 0
            arc = nodes[CURSOR, j] = nodes[FIRST_ARC, j]
            while arc >= 0:
                if arcs[arc, FLOW] > 0 and nodes[LEVEL, arcs[arc, SOURCE]] < 0:
                    nodes[LEVEL, arcs[arc, SOURCE]] = nodes[LEVEL, i] + 1
                    nodes[QUEUE, tail] = arcs[arc, SOURCE]
                    tail += 1
                arc = arcs[arc, NEXT]
            node = _next_above(points[i], tree, leaves, node, int64(_UNSEEN))
    for j in range(leaves):
        level = nodes[LEVEL, nodes[SINKS, j]] if j < n_sinks else -1
        tree.tags[leaves + j] = 1 << (level % _LEVEL_BITS) if level >= 0 else 0
    for node in range(leaves - 1, 0, -1):
        tree.tags[node] = tree.tags[2 * node] | tree.tags[2 * node + 1]
    return room


@step
def _drain(root: int, points: Ints, tree: Tree, network: Network, leaves: int, used: int) -> int:
    """Send what `root` can along shortest paths. Returns the number of arcs in use, or -1 if they ran out.

    A source's CURSOR is its place in the tree, and a sink's is its place in its list of arcs. Levels share tags
    beyond _LEVEL_BITS, which does no harm: a sink is untagged only from its own level.
    """
    nodes, arcs = network
    depth = int64(0)
    nodes[QUEUE, 0] = root
    while depth >= 0 and nodes[MASS, root] > 0:
        i = nodes[QUEUE, depth]
        node = _next_above(points[i], tree, leaves, nodes[CURSOR, i], 1 << (depth % _LEVEL_BITS))
        if node == 0:
            nodes[LEVEL, i] = -1
            depth -= 1
            continue
        nodes[CURSOR, i] = node
        j = nodes[PATH_SINK, depth] = nodes[SINKS, node - leaves]
        if nodes[LEVEL, j] != depth:
            nodes[CURSOR, i] = node + 1 if node + 1 < 2 * leaves else 0
            continue
        if nodes[MASS, j] < 0:
            if used + depth >= len(arcs):
                return -1
            used = _augment(network, depth, used)
            depth = 0
            continue
        arc = nodes[CURSOR, j]
        while arc >= 0 and (arcs[arc, FLOW] == 0 or nodes[LEVEL, arcs[arc, SOURCE]] != depth + 1):
            arc = arcs[arc, NEXT]
        nodes[CURSOR, j] = nodes[PATH_ARC, depth] = arc
        if arc < 0:
            _untag(tree.tags, node)
        else:
            depth += 1
            nodes[QUEUE, depth] = arcs[arc, SOURCE]
    return used


@step
def _augment(network: Network, depth: int, used: int) -> int:
    """Push as much as fits along the path in QUEUE, PATH_SINK and PATH_ARC. Returns the arcs in use."""
    nodes, arcs = network
    amount = min(nodes[MASS, nodes[QUEUE, 0]], -nodes[MASS, nodes[PATH_SINK, depth]])
    for t in range(depth):
        amount = min(amount, arcs[nodes[PATH_ARC, t], FLOW])
    nodes[MASS, nodes[QUEUE, 0]] -= amount
    nodes[MASS, nodes[PATH_SINK, depth]] += amount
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
