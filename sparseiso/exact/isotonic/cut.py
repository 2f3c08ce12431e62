"""The heaviest upper set of points in the coordinate order, by a minimum cut.

Points of positive mass are sources, the others sinks, and flow may go from a source to any sink at or above
it. After a maximum flow, the mass that found no room is trapped in the upper set of greatest mass.

The flow is found by push and relabel. Every point has a *label*, which is at most the number of full sinks that mass
must pass on its way from there to one with room. A source pushes its mass to the sinks above it that have its own
label. A full sink makes room by handing mass back to its *feeders* of lower label, which must then push it elsewhere. A
point that can do no more takes the next label. So the labels remember where there is no room, and no region is searched
twice for the same reason. When no sink is left with some label, all those with higher ones are cut off from any room:
they are in the upper set.

The edges are never listed, since there can be n² of them: a source asks a tree of the sinks for the next one above it.
Masses are int64, so the flow is exact and always ends.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import LANES, Record, Records, record
from sparseiso.core.native.jit import hot_step, int64, step, uint64
from sparseiso.exact.isotonic import tree as sink_tree
from sparseiso.exact.isotonic.tree import gather_up, next_above, relabel, remove

MASS, IS_UPPER, SINKS, ROOTS = range(4)  # rows of Network.nodes. The first two are indexed by point
_NONE = -1  # the end of a linked list
# The first leaf of the tree that may be above a source, and the first that may still take its mass at this label; 0 for
# none. And the next waiting source of its label.
_SOURCE = record(label=np.int32, first=np.int32, cursor=np.int32, next=np.int32)
# A sink's label is kept in the tree. The arcs into it are in two linked lists: `lower` starts those whose feeders may
# have a lower label than its own, and `same` the others.
_SINK = record(room=np.int64, lower=np.int32, same=np.int32, place=np.int32)
_ARC = record(flow=np.int64, source=np.int32, next=np.int32)
# Where the sinks of a label start in `by_label`; and its first source that has mass to push.
_LABEL = record(start=np.int32, waiting=np.int32)
# The tree's first leaf; the greatest label of a sink, and of a waiting source; the arcs ever used, and the first free.
_STATE = record(first_leaf=np.int64, top=np.int64, highest=np.int64, n_arcs=np.int64, free=np.int64)


class Network(NamedTuple):
    nodes: Ints  # (4, n)
    sources: Records  # (n,) _SOURCE, by point
    sinks: Records  # (n,) _SINK, in the order of the tree's leaves
    arcs: Records  # _ARC
    labels: Records  # (n + 3,) _LABEL
    by_label: Ints  # (n,): the sinks in ascending order of label, each at its `place`; then those cut off
    state: Records  # (1,) _STATE
    tree: Ints


def allocate(n: int, s: int, arcs_per_point: int) -> Network:
    return Network(
        nodes=np.empty((4, n), np.int64),
        sources=np.empty(n, _SOURCE),
        sinks=np.empty(n, _SINK),
        arcs=np.empty(arcs_per_point * n, _ARC),
        labels=np.empty(n + 3, _LABEL),
        by_label=np.empty(n, np.int32),
        state=np.empty(1, _STATE),
        tree=sink_tree.allocate(n, s),
    )


def search_orders(points: Ints) -> Ints:
    """(2, n): the order in which sinks are filled, and that in which sources are drained, for points in Z-order.

    In the first, a point must come after all that are below it.

    A source should come before those below it, and leave them the sinks that they can use. With two columns this can
    be done so well that no flow is ever sent elsewhere. With more, Z-order keeps the tree's corners tight.
    """
    if points.shape[1] == 2:
        return np.array([np.argsort(points[:, 0], kind="stable"), np.argsort(-points[:, 1])])
    return np.array([np.arange(len(points)), np.argsort(-(points @ (1 / (points.max(axis=0) + 1))))])


@step
def upper_set(points: Ints, network: Network) -> bool:
    """Mark the heaviest upper set of `points` (n, s) in IS_UPPER, given MASS. False if the arcs ran out.

    SINKS and ROOTS each list all the points, in the orders of `search_orders`. A source is left with its trapped MASS.
    """
    nodes, labels, state = network.nodes, network.labels, network.state[0]
    _begin(points, network)
    for root in nodes[ROOTS, : len(points)]:
        if nodes[MASS, root] > 0:
            _wait(root, network)
        while state.highest >= 0:  # the highest first, so that small amounts gather on their way down
            source = labels[uint64(state.highest)].waiting
            if source == _NONE:
                state.highest -= 1
                continue
            labels[uint64(state.highest)].waiting = network.sources[uint64(source)].next
            if not _drain(source, points[uint64(source)], network):
                return False
    for i in range(len(points)):
        nodes[IS_UPPER, i] |= nodes[MASS, i] > 0
    return True


@hot_step
def _begin(points: Ints, network: Network) -> None:
    """No flow, and every label 0."""
    nodes, tree, state = network.nodes, network.tree, network.state[0]
    n_sinks = int64(0)
    for i in range(len(points)):
        nodes[IS_UPPER, i] = False
        network.labels[i].waiting = _NONE
        n_sinks += nodes[MASS, i] <= 0
    first_leaf = int64(LANES)
    while first_leaf < n_sinks:
        first_leaf *= LANES
    n_before = 0
    for i in range(len(points)):
        point = nodes[SINKS, uint64(n_before)] = nodes[SINKS, i]
        own = network.sources[uint64(point)]
        own.label = 0
        own.first = own.cursor = first_leaf + n_before if n_before < n_sinks else 0
        n_before += nodes[MASS, uint64(point)] <= 0
    for j in range(n_sinks):
        point, sink = uint64(nodes[SINKS, j]), network.sinks[j]
        sink.room, sink.lower, sink.same = -nodes[MASS, point], _NONE, _NONE
        network.by_label[j] = sink.place = j
        for k in range(points.shape[1]):
            tree[k, uint64(first_leaf + j)] = points[point, k]
        tree[-1, uint64(first_leaf + j)] = 0
    for k in range(len(tree)):
        gather_up(tree[k], first_leaf, n_sinks)
    network.labels[0].start, network.labels[1].start = 0, n_sinks
    state.first_leaf, state.top, state.highest, state.n_arcs, state.free = first_leaf, 0, -1, 0, _NONE


@hot_step
def _wait(source: int, network: Network) -> None:
    own, state = network.sources[uint64(source)], network.state[0]
    label = network.labels[uint64(own.label)]
    own.next, label.waiting = label.waiting, source
    state.highest = max(state.highest, own.label)


@hot_step
def _drain(source: int, point: Ints, network: Network) -> bool:
    """Push a source's mass until it is gone or trapped. False if the arcs ran out."""
    masses, own, state = network.nodes[MASS], network.sources[uint64(source)], network.state[0]
    while masses[uint64(source)] and own.label <= state.top:
        leaf = own.cursor = next_above(network.tree, state.first_leaf, point, own.label, own.cursor)
        if not leaf:
            own.label += 1
            own.cursor = own.first
            continue
        sink = network.sinks[uint64(leaf - state.first_leaf)]
        amount = min(masses[uint64(source)], sink.room)
        sink.room -= amount
        if own.label:
            amount = _hand_back(sink, masses[uint64(source)], own.label, network)
        masses[uint64(source)] -= amount
        if amount and not _feed(sink, source, amount, network):
            return False
        if not sink.room and sink.lower == _NONE:
            _raise_sink(leaf, own.label, network)
    return True


@hot_step
def _hand_back(sink: Record, wanted: int, label: int, network: Network) -> int:
    """Return up to `wanted` to a sink's feeders of lower label than its own, and say how much that was."""
    masses, state = network.nodes[MASS], network.state[0]
    left = wanted
    while sink.lower != _NONE:
        k = sink.lower
        arc = network.arcs[uint64(k)]
        if network.sources[uint64(arc.source)].label >= label:
            sink.lower, arc.next, sink.same = arc.next, sink.same, k
            continue
        if not left:
            break
        if not masses[uint64(arc.source)]:
            _wait(int64(arc.source), network)
        amount = min(left, arc.flow)
        masses[uint64(arc.source)] += amount
        arc.flow -= amount
        left -= amount
        if arc.flow:
            break
        sink.lower, arc.next, state.free = arc.next, state.free, k
    return wanted - left


@hot_step
def _feed(sink: Record, source: int, amount: int, network: Network) -> bool:
    """False if the arcs ran out."""
    arcs, state = network.arcs, network.state[0]
    if sink.same == _NONE or arcs[uint64(sink.same)].source != source:
        k = state.free
        if k != _NONE:
            state.free = arcs[uint64(k)].next
        elif state.n_arcs < len(arcs):
            k = state.n_arcs
            state.n_arcs += 1
        else:
            return False
        arc = arcs[uint64(k)]
        arc.flow, arc.source, arc.next, sink.same = 0, source, sink.same, k
    arcs[uint64(sink.same)].flow += amount
    return True


@hot_step
def _raise_sink(leaf: int, label: int, network: Network) -> None:
    """Give a sink the label after `label`. If it was the last with that one, cut off all the sinks from there on."""
    sinks, labels, by_label, state = network.sinks, network.labels, network.by_label, network.state[0]
    j = leaf - state.first_leaf
    sink, following = sinks[uint64(j)], labels[uint64(label + 1)]
    sink.lower, sink.same = sink.same, _NONE
    if label == state.top:
        state.top += 1
        labels[uint64(label + 2)].start = following.start
    following.start -= 1  # it changes places with the last sink of its old label
    other = by_label[uint64(sink.place)] = by_label[uint64(following.start)]
    sinks[uint64(other)].place = sink.place
    by_label[uint64(following.start)], sink.place = j, following.start
    relabel(network.tree[-1], leaf)
    if labels[uint64(label)].start == following.start:
        for j in by_label[following.start : labels[uint64(state.top + 1)].start]:
            _mark_upper(j, network)
            if label:  # or else nothing is left to search
                remove(network.tree, state.first_leaf + j)
        state.top = label - 1


@hot_step
def _mark_upper(j: int, network: Network) -> None:
    """Put a sink and its feeders in the upper set."""
    nodes, sink = network.nodes, network.sinks[uint64(j)]
    nodes[IS_UPPER, uint64(nodes[SINKS, uint64(j)])] = True
    for k in (sink.lower, sink.same):
        while k != _NONE:
            nodes[IS_UPPER, uint64(network.arcs[uint64(k)].source)] = True
            k = network.arcs[uint64(k)].next
