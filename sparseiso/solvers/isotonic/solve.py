"""Exact isotonic regression and classification in the coordinate order.

A block of points is split at its mean by a minimum cut. The fit lies above that mean on the upper part and at
or below it on the rest, so the two parts are solved apart. A block that does not split is one level of the fit.

Weights may span many decades, and a response may have a large offset or a wild outlier. Two things keep a heavy row's
rounding from drowning a light row's mass. A mean is refined from the differences to it, and what is left of it is
carried apart. And a mass above the cut's own value is capped, which moves no cut and leaves the small ones more digits.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints, near_one
from sparseiso.core.native.bits import Records, record
from sparseiso.core.native.jit import int64, kernel, step
from sparseiso.solvers.isotonic.cut import LEVEL, MASS, QUEUE, Network, allocate, upper_set

_POINTS_PER_CALL = 20_000  # the kernel comes back this often, for Ctrl-C and the time limit
_TOTAL_MASS = 2.0**61  # masses are whole numbers, so that the cut is exact; their sums must fit in an int64
_COARSE_MASS = 2**20  # a mass below this has lost most of its digits
_NOISE = 1e-15  # of a sum, as a share of its terms' sizes

WEIGHT, TOTAL, MEAN = range(3)  # columns of a table of sums: weight, weight times response, and their ratio

# An unsolved block: its run of `members`, the least and greatest value that it may take, and what `_mean` gives for it.
_BLOCK = record(start=np.int64, stop=np.int64, low=np.float64, high=np.float64, mean=np.float64, remainder=np.float64)


class Blocks(NamedTuple):
    """Distinct points, arranged so that each unsolved block is a run of `members`."""

    points: Ints  # (m, s)
    sums: Floats  # (m, 3)
    members: Ints  # (m,)
    stack: Records  # (m,) _BLOCK
    values: Floats  # (m,): the answer
    gathered: Ints  # (m, s): the points of the block being cut
    excesses: Floats  # (m,): their weighted excess over its level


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
    points, sums, point_of = np.empty((n, s), np.int32), np.empty((n, 3)), np.empty(n, np.int64)
    w = near_one(w)
    m = _merge(ranks, np.argsort(codes, kind="stable"), np.column_stack([w, w * y, y]), points, sums, point_of)
    blocks = Blocks(points, sums, np.arange(m), np.empty(m, _BLOCK), np.empty(m), np.empty_like(points), np.empty(m))
    mean, remainder = (0.5, 0.0) if classify else _mean(sums, blocks.members)
    blocks.stack[0] = (0, m, y.min(), y.max(), mean, remainder)
    unsolved = 1
    arcs_per_point = 8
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
def _merge(ranks: Ints, order: Ints, row_sums: Floats, points: Ints, sums: Floats, point_of: Ints) -> int:
    """Pool rows that are equal and adjacent in `order`, and return the number of points.

    Equal rows that are not adjacent stay apart, and the cut still keeps them together.
    """
    m = first = 0
    for last in range(len(order)):
        point_of[order[last]] = m
        ends = last + 1 == len(order)
        for k in range(len(ranks)):
            points[m, k] = ranks[k, order[last]]
            ends = ends or ranks[k, order[last + 1]] != points[m, k]
        if ends:
            rows = order[first : last + 1]
            sums[m, WEIGHT] = sums[m, TOTAL] = 0.0
            for i in rows:
                sums[m, WEIGHT] += row_sums[i, WEIGHT]
                sums[m, TOTAL] += row_sums[i, TOTAL]
            sums[m, MEAN] = _mean(row_sums, rows)[0]
            m += 1
            first = last + 1
    return m


@kernel
def _partition(blocks: Blocks, unsolved: int, classify: bool, network: Network) -> tuple[int, bool]:
    """Split blocks for a while. Returns how many are left, and whether the network needs more arcs."""
    done = 0
    while unsolved > 0 and done < _POINTS_PER_CALL:
        block = blocks.stack[unsolved - 1]
        members = blocks.members[block.start : block.stop]
        done += len(members)
        # Clipping keeps the fit monotone to the last bit, whatever the rounding of the means.
        level = block.mean if classify else min(max(block.mean, block.low), block.high)
        n_lower = len(members)
        if classify or len(members) > 1:
            if not _cut(blocks, members, level, block.remainder if level == block.mean else 0.0, network):
                return unsolved, True
            n_lower = _lower_first(members, network)
        if not classify and 0 < n_lower < len(members):
            upper = blocks.stack[unsolved]
            upper.mean, upper.remainder = _mean(blocks.sums, members[n_lower:])
            block.mean, block.remainder = _mean(blocks.sums, members[:n_lower])
            # Rounding can leave a crumb of mass unmatched, and with it a split between equal means.
            if upper.mean > block.mean:
                upper.stop = block.stop
                upper.high = block.high
                upper.start = block.stop = block.start + n_lower
                upper.low = block.high = level
                unsolved += 1
                continue
        for i in range(len(members)):
            blocks.values[members[i]] = np.float64(i >= n_lower) if classify else level
        unsolved -= 1
    return unsolved, False


@kernel
def _mean(sums: Floats, members: Ints) -> tuple[float, float]:
    """The weighted mean, and the remainder of it that a float cannot hold."""
    if len(members) == 1:
        return sums[members[0], MEAN], 0.0
    weight = total = 0.0
    for point in members:
        weight += sums[point, WEIGHT]
        total += sums[point, TOTAL]
    plain = total / weight
    excess = spread = 0.0
    for point in members:
        own = sums[point, WEIGHT] * (sums[point, MEAN] - plain)
        excess += own
        spread += abs(own)
    if abs(excess) <= _NOISE * spread:  # whole numbers keep their correctly rounded mean, so equal levels stay equal
        return plain, excess / weight
    refined = plain + excess / weight
    excess = 0.0
    for point in members:
        excess += sums[point, WEIGHT] * (sums[point, MEAN] - refined)
    return refined, excess / weight


@step
def _cut(blocks: Blocks, members: Ints, level: float, remainder: float, network: Network) -> bool:
    """Mark the upper set of greatest weighted excess over level + remainder. False if the arcs ran out."""
    masses = network.nodes[MASS]
    excesses = blocks.excesses
    total = 0.0
    for i in range(len(members)):
        point = members[i]
        for k in range(blocks.points.shape[1]):
            blocks.gathered[i, k] = blocks.points[point, k]
        excesses[i] = blocks.sums[point, WEIGHT] * ((blocks.sums[point, MEAN] - level) - remainder)
        total += abs(excesses[i])
    while True:
        flow = 0
        coarse = False
        for i in range(len(members)):
            excess = excesses[i]
            masses[i] = int64(excess / total * _TOTAL_MASS) if total > 0 else 0
            flow += max(masses[i], 0)
            coarse |= excess != 0 and abs(masses[i]) < _COARSE_MASS
        if not upper_set(blocks.gathered[: len(members)], network):
            return False
        if not (coarse and total > 0):
            return True
        for i in range(len(members)):
            flow -= max(masses[i], 0)
        share = 2 * (flow + len(members)) / _TOTAL_MASS  # above the cut's value, whatever was rounded away
        if share * len(members) > 0.01:  # a cap would gain few digits
            return True
        cap = share * total
        total = 0.0
        for i in range(len(members)):
            excesses[i] = min(max(excesses[i], -cap), cap)
            total += abs(excesses[i])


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
