"""Exact isotonic regression and classification in the coordinate order.

A block of points is split at its mean by a minimum cut. The fit lies above that mean on the upper part and at
or below it on the rest, so the two parts are solved apart. A block that does not split is one level of the fit.

Weights may span many decades, and a response may have a large offset or a wild outlier. Two things keep a heavy row's
rounding from drowning a light row's mass. A mean is refined from the differences to it, and what is left of it is
carried apart. And a mass above the cut's own value is capped, which moves no cut and leaves the small ones more digits.

The search often needs to know only that a loss is over its limit. The loss is sum(w y²) - sum(w fit²), and a block's
fit has the block's mean and lies between the levels of the cuts around it. So its squares exceed those of its mean
by at most weight (high - mean) (mean - low), its *slack*. Splitting the blocks of most slack first soon settles the
question, and spares the cuts through nearly flat blocks, which are the slowest.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints, near_one
from sparseiso.core.native.bits import Record, Records, record
from sparseiso.core.native.jit import hot_step, int64, kernel, step
from sparseiso.exact.isotonic.cut import IS_UPPER, MASS, ROOTS, SINKS, Network, allocate, search_orders, upper_set

_POINTS_PER_CALL = 20_000  # the kernel comes back this often, for Ctrl-C and the time limit
_TOTAL_MASS = 2.0**61  # masses are whole numbers, so that the cut is exact; their sums must fit in an int64
_COARSE_MASS = 2**20  # a mass below this has lost most of its digits
_NOISE = 1e-15  # of a sum, as a share of its terms' sizes
_SLACK_SHARE = 0.6  # of the greatest slack: a pass leaves the blocks with less. It changes only the speed
WEIGHT, TOTAL, MEAN = range(3)  # columns of a table of sums: weight, weight times response, and their ratio
_PAUSED, _OUT_OF_ARCS, _SOLVED, _OVER_LIMIT = range(4)  # why the kernel came back
# A block: its run of `members`, the least and greatest value that it may take, and what `_mean` gives for it.
_BLOCK = record(
    start=np.int64,
    stop=np.int64,
    low=np.float64,
    high=np.float64,
    mean=np.float64,
    remainder=np.float64,
    weight=np.float64,
    is_solved=np.bool_,
)
# A pass over the blocks: their number, the one in hand, and the least slack of those that it splits.
_PASS = record(n_blocks=np.int64, place=np.int64, least_slack=np.float64)


class Blocks(NamedTuple):
    """Distinct points, arranged so that each block is a run of `members`."""

    points: Ints  # (m, s)
    sums: Floats  # (m, 3)
    members: Ints  # (3, m): in Z-order, and in the two `search_orders`
    places: Ints  # (m,): each point's place in Z-order, within the block being cut
    table: Records  # (m,) _BLOCK
    progress: Records  # (1,) _PASS
    values: Floats  # (m,): the answer
    gathered: Ints  # (m, s): the points of the block being cut
    excesses: Floats  # (m,): their weighted excess over its level


def isotonic_regression(ranks: Ints, y: Floats, w: Floats, poll: Callable[[], None] = lambda: None) -> Floats:
    """The weighted least-squares fit that increases with every row of `ranks` (s, n).

    `poll` is called now and then, and may raise to give up.
    """
    return _solve(ranks, y, w, False, poll, -math.inf)


def squared_loss(ranks: Ints, y: Floats, w: Floats, limit: float, poll: Callable[[], None]) -> float:
    """The loss of `isotonic_regression`; or infinity, if it is found on the way to be over `limit`."""
    # Each sum of squares has at most n terms, whose sizes add up to no more than a few times sum(w) max(y²).
    rounding = 32 * (len(y) + 16) * _NOISE * float(w.sum() * np.abs(y).max() ** 2)
    fitted = _solve(ranks, y, w, False, poll, (float(w @ y**2) - rounding - limit) / float(w.max()))
    return float(w @ (y - fitted) ** 2) if len(fitted) else math.inf


def isotonic_classes(ranks: Ints, y: Floats, w: Floats) -> Floats:
    """An increasing 0/1 labelling that gets the least weight of the 0/1 response wrong."""
    return _solve(ranks, y, w, True, lambda: None, -math.inf)


def _solve(ranks: Ints, y: Floats, w: Floats, classify: bool, poll: Callable[[], None], least_squares: float) -> Floats:
    """The fit; or an empty array, if sum(w fit²) / max(w) is found to be below `least_squares`."""
    ranks = np.ascontiguousarray(ranks, np.int32)
    s, n = ranks.shape
    points, sums, point_of = np.empty((n, s), np.int32), np.empty((n, 3)), np.empty(n, np.int64)
    w = near_one(w)
    m = _merge(ranks, _z_order(ranks), np.column_stack([w, w * y, y]), points, sums, point_of)
    table, progress = np.empty(m, _BLOCK), np.array([(1, 1, math.inf)], _PASS)
    members = np.vstack([np.arange(m), search_orders(points[:m])])
    places, gathered = np.empty(m, np.int64), np.empty_like(points)
    blocks = Blocks(points, sums, members, places, table, progress, np.empty(m), gathered, np.empty(m))
    table[0] = (0, m, y.min(), y.max(), *((0.5, 0.0, 0.0) if classify else _mean(sums, members[0])), False)
    arcs_per_point = 4
    network = allocate(m, s, arcs_per_point)
    while True:
        outcome = _partition(blocks, classify, least_squares * float(w.max()), network)
        if outcome == _SOLVED:
            return blocks.values[point_of]
        if outcome == _OVER_LIMIT:
            return np.empty(0)
        if outcome == _OUT_OF_ARCS:
            arcs_per_point *= 2
            network = allocate(m, s, arcs_per_point)
        poll()


def _z_order(ranks: Ints) -> Ints:
    """An order of the rows in which neighbours are close, equal rows are adjacent, and none follows one above it."""
    codes = np.zeros(ranks.shape[1], np.int64)
    bits = min(62 // len(ranks), 21)
    _z_codes(ranks, bits, codes)
    return np.argsort(codes) if ranks.max() < 2**bits else np.lexsort((*ranks, codes))


@kernel
def _z_codes(ranks: Ints, bits: int, codes: Ints) -> None:
    """Interleave the leading bits of each row's ranks, every column stretched to the same range."""
    columns, n = ranks.shape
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
    """Pool equal rows, which are adjacent in `order`, and return the number of points."""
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
def _partition(blocks: Blocks, classify: bool, least_squares: float, network: Network) -> int:
    """Split blocks for a while, and say why it stopped."""
    progress = blocks.progress[0]
    done = 0
    while done < _POINTS_PER_CALL:
        if progress.place == progress.n_blocks:
            if progress.least_slack == 0:
                return _SOLVED
            squares, all_slack, most_slack = _survey(blocks.table[: progress.n_blocks])
            if squares + all_slack < least_squares:
                return _OVER_LIMIT
            progress.place = 0
            progress.least_slack = _SLACK_SHARE * most_slack if squares < least_squares else 0.0
        block = blocks.table[progress.place]
        if block.is_solved or _slack(block) < progress.least_slack:
            progress.place += 1
            continue
        done += block.stop - block.start
        if not _split(blocks, block, classify, network):
            return _OUT_OF_ARCS
    return _PAUSED


@hot_step
def _slack(block: Record) -> float:
    return 0.0 if block.is_solved else block.weight * max((block.high - block.mean) * (block.mean - block.low), 0.0)


@hot_step
def _survey(table: Records) -> tuple[float, float, float]:
    """The weighted squares of the blocks' means, the sum of their slacks, and the greatest slack."""
    squares = all_slack = most_slack = 0.0
    for place in range(len(table)):
        block = table[place]
        squares += block.weight * block.mean * block.mean
        all_slack += _slack(block)
        most_slack = max(most_slack, _slack(block))
    return squares, all_slack, most_slack


@hot_step
def _split(blocks: Blocks, block: Record, classify: bool, network: Network) -> bool:
    """Make a block's upper part a new block, or else solve it. False if the arcs ran out."""
    members = blocks.members[0][block.start : block.stop]
    # Clipping keeps the fit monotone to the last bit, whatever the rounding of the means.
    level = block.mean if classify else min(max(block.mean, block.low), block.high)
    n_lower = len(members)
    if classify or len(members) > 1:
        if not _cut(blocks, block, level, block.remainder if level == block.mean else 0.0, network):
            return False
        for order in range(len(blocks.members)):
            n_lower = _lower_first(blocks.members[order][block.start : block.stop], blocks.places, network)
    if not classify and 0 < n_lower < len(members):
        upper = blocks.table[blocks.progress[0].n_blocks]
        upper.mean, upper.remainder, upper.weight = _mean(blocks.sums, members[n_lower:])
        mean, remainder, weight = _mean(blocks.sums, members[:n_lower])
        # Rounding can leave a crumb of mass unmatched, and with it a split between equal means.
        if upper.mean > mean:
            block.mean, block.remainder, block.weight = mean, remainder, weight
            upper.stop, upper.high, upper.is_solved = block.stop, block.high, False
            upper.start = block.stop = block.start + n_lower
            upper.low = block.high = level
            blocks.progress[0].n_blocks += 1
            return True
    for i in range(len(members)):
        blocks.values[members[i]] = np.float64(i >= n_lower) if classify else level
    block.is_solved = True
    return True


@kernel
def _mean(sums: Floats, members: Ints) -> tuple[float, float, float]:
    """The weighted mean, the remainder of it that a float cannot hold, and the weight."""
    if len(members) == 1:
        return sums[members[0], MEAN], 0.0, sums[members[0], WEIGHT]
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
        return plain, excess / weight, weight
    refined = plain + excess / weight
    excess = 0.0
    for point in members:
        excess += sums[point, WEIGHT] * (sums[point, MEAN] - refined)
    return refined, excess / weight, weight


@step
def _cut(blocks: Blocks, block: Record, level: float, remainder: float, network: Network) -> bool:
    """Mark the upper set of greatest weighted excess over level + remainder. False if the arcs ran out."""
    members = blocks.members[0][block.start : block.stop]
    masses = network.nodes[MASS]
    excesses = blocks.excesses
    total = 0.0
    for i in range(len(members)):
        point = members[i]
        blocks.places[point] = i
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
            network.nodes[SINKS, i] = blocks.places[blocks.members[1, block.start + i]]
            network.nodes[ROOTS, i] = blocks.places[blocks.members[2, block.start + i]]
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
def _lower_first(members: Ints, places: Ints, network: Network) -> int:
    """Move the points outside the upper set to the front, keeping both parts in order. Returns their number."""
    n_lower = n_upper = 0
    for i in range(len(members)):
        if not network.nodes[IS_UPPER, places[members[i]]]:
            members[n_lower] = members[i]
            n_lower += 1
        else:
            network.nodes[ROOTS, n_upper] = members[i]  # free until the next cut
            n_upper += 1
    for i in range(n_upper):
        members[n_lower + i] = network.nodes[ROOTS, i]
    return n_lower
