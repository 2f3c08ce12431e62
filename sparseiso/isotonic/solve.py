"""Exact isotonic regression and classification in the coordinate order.

A block of points is split at its mean by a minimum cut. The fit lies above that mean on the upper part and at
or below it on the rest, so the two parts are solved apart. A block that does not split is one level of the fit.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparseiso.core.jit import int64, kernel, step
from sparseiso.core.sample import Floats, Ints, near_one
from sparseiso.isotonic.cut import LEVEL, MASS, QUEUE, Network, allocate, upper_set

_POINTS_PER_CALL = 20_000  # the kernel comes back this often, for Ctrl-C and the time limit
_TOTAL_MASS = 2.0**61


class Blocks(NamedTuple):
    """Distinct points, arranged so that each unsolved block is a run of `members`."""

    points: Ints  # (m, s)
    sums: Floats  # (m, 2): weight, and weight times response
    members: Ints  # (m,)
    spans: Ints  # (m, 2): a stack of the unsolved runs
    ranges: Floats  # (m, 2): the least and greatest value that each may take
    values: Floats  # (m,): the answer
    gathered: Ints  # (m, s): scratch


def isotonic_regression(ranks: Ints, y: Floats, w: Floats, poll: Callable[[], None] = lambda: None) -> Floats:
    """The weighted least-squares fit that increases with every row of `ranks` (s, n).

    `poll` is called now and then, and may raise to give up.
    """
    return _solve(ranks, y, w, False, poll)


def isotonic_classes(ranks: Ints, y: Floats, w: Floats) -> Floats:
    """An increasing 0/1 labelling that gets the least weight of the 0/1 response wrong."""
    return _solve(ranks, y, w, True, lambda: None)


def _solve(ranks: Ints, y: Floats, w: Floats, classify: bool, poll: Callable[[], None]) -> Floats:
    ranks = np.ascontiguousarray(ranks, np.int32)
    s, n = ranks.shape
    codes = np.zeros(n, np.int64)
    _z_codes(ranks, codes)
    points, sums, point_of = np.empty((n, s), np.int32), np.zeros((n, 2)), np.empty(n, np.int64)
    w = near_one(w)
    m = _merge(ranks, np.argsort(codes, kind="stable"), w, w * y, points, sums, point_of)
    blocks = Blocks(
        points, sums, np.arange(m), np.empty((m, 2), np.int64), np.empty((m, 2)), np.empty(m), np.empty_like(points)
    )
    blocks.spans[0] = 0, m
    blocks.ranges[0] = y.min(), y.max()
    unsolved, arcs_per_point = 1, 8
    network = allocate(m, s, arcs_per_point)
    while True:
        unsolved, out_of_arcs = _partition(blocks, unsolved, classify, network)
        if not unsolved:
            return blocks.values[point_of]
        if out_of_arcs:
            arcs_per_point *= 2
            network = allocate(m, s, arcs_per_point)
        poll()


@kernel
def _z_codes(ranks: Ints, codes: Ints) -> None:
    """Interleave the leading bits of each row's ranks, every column stretched to the same range."""
    s, n = ranks.shape
    columns = min(s, 62)
    bits = min(62 // columns, 21)
    for k in range(columns):
        top = 0
        for i in range(n):
            top = max(top, ranks[k, i])
        stretch = (1 << bits) / (top + 1)
        for i in range(n):
            value = int64(ranks[k, i] * stretch)
            for bit in range(bits):
                codes[i] |= ((value >> bit) & 1) << (bit * columns + k)


@kernel
def _merge(ranks: Ints, order: Ints, w: Floats, wy: Floats, points: Ints, sums: Floats, point_of: Ints) -> int:
    """Pool rows that are equal and adjacent in `order`, and return the number of points.

    Equal rows that are not adjacent stay apart, and the cut still keeps them together.
    """
    m = 0
    for i in order:
        new = m == 0
        for k in range(len(ranks)):
            points[m, k] = ranks[k, i]
            new = new or points[m - 1, k] != ranks[k, i]
        m += new
        point_of[i] = m - 1
        sums[m - 1, 0] += w[i]
        sums[m - 1, 1] += wy[i]
    return m


@kernel
def _partition(blocks: Blocks, unsolved: int, classify: bool, network: Network) -> tuple[int, bool]:
    """Split blocks for a while. Returns how many are left, and whether the network needs more arcs."""
    done = 0
    while unsolved > 0 and done < _POINTS_PER_CALL:
        top = unsolved - 1
        start, stop = blocks.spans[top, 0], blocks.spans[top, 1]
        low, high = blocks.ranges[top, 0], blocks.ranges[top, 1]
        members = blocks.members[start:stop]
        done += len(members)
        # Clipping keeps the fit monotone to the last bit, whatever the rounding of the means.
        level = 0.5 if classify else min(max(_mean(blocks.sums, members), low), high)
        _load(blocks, members, level, network)
        if not upper_set(blocks.gathered[: len(members)], network):
            return unsolved, True
        n_lower = _lower_first(members, network)
        splits = not classify and 0 < n_lower < len(members)
        # Rounding can leave a crumb of mass unmatched, and with it a split between equal means.
        if splits and _mean(blocks.sums, members[n_lower:]) > _mean(blocks.sums, members[:n_lower]):
            blocks.spans[top, 1], blocks.ranges[top, 1] = start + n_lower, level
            blocks.spans[unsolved, 0], blocks.spans[unsolved, 1] = start + n_lower, stop
            blocks.ranges[unsolved, 0], blocks.ranges[unsolved, 1] = level, high
            unsolved += 1
        else:
            for i in range(len(members)):
                blocks.values[members[i]] = np.float64(i >= n_lower) if classify else level
            unsolved -= 1
    return unsolved, False


@step
def _mean(sums: Floats, members: Ints) -> float:
    weight = total = 0.0
    for point in members:
        weight += sums[point, 0]
        total += sums[point, 1]
    return total / weight


@step
def _load(blocks: Blocks, members: Ints, level: float, network: Network) -> None:
    """Gather a block's points, and give each its weighted excess over `level` as a whole number."""
    total = 0.0
    for point in members:
        total += abs(blocks.sums[point, 1] - level * blocks.sums[point, 0])
    for i in range(len(members)):
        excess = blocks.sums[members[i], 1] - level * blocks.sums[members[i], 0]
        network.nodes[MASS, i] = int64(excess / total * _TOTAL_MASS) if total > 0 else 0
        for k in range(blocks.points.shape[1]):
            blocks.gathered[i, k] = blocks.points[members[i], k]


@step
def _lower_first(members: Ints, network: Network) -> int:
    """Move the points outside the upper set to the front, keeping both parts in order. Returns their number."""
    n_lower = n_upper = 0
    for i in range(len(members)):
        if network.nodes[LEVEL, i] < 0:
            members[n_lower] = members[i]
            n_lower += 1
        else:
            network.nodes[QUEUE, n_upper] = members[i]
            n_upper += 1
    for i in range(n_upper):
        members[n_lower + i] = network.nodes[QUEUE, i]
    return n_lower
