"""Corner rows: the few training rows that decide every prediction.

A lower frontier holds, for each level of the fit, its rows with no other row of that level below them. An upper
frontier is the same thing with every coordinate and the order of the levels reversed, so one code serves both.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.native.bits import LANES, at_most, lowest_bit
from sparseiso.core.native.jit import kernel, step

_RUN = 32  # corners to a bounding box


class Frontier(NamedTuple):
    shares: Floats  # (k, s) mid-rank shares, in ascending order of level
    level: Ints  # (k,)
    starts: Ints  # (levels + 1,): where each level begins
    share_boxes: Floats  # (k / _RUN, s): the least of each run of corners, to skip it whole
    ranks: Ints  # (s, k) int32, in descending order of level, padded to whole vectors


def minimal_rows(points: Floats, level: Ints) -> Ints:
    """The rows of `points` (n, s) with no other row of their level at or below them, by ascending level."""
    order = np.lexsort((*points.T, level))
    keep = np.empty(len(order), np.int64)
    count = _minimal(np.ascontiguousarray(points[order], np.float64), level[order].astype(np.int64), keep)
    return order[keep[:count]]


def frontier(ranks: Ints, shares: Floats, level: Ints) -> Frontier:
    shares, (k, s) = np.array(shares, np.float64, order="C"), ranks.shape
    padded = np.full((s, -(-k // LANES) * LANES), np.iinfo(np.int32).max, np.int32)
    padded[:, :k] = ranks[::-1].T
    starts = np.searchsorted(level, np.arange(level[-1] + 2))
    return Frontier(shares, level.astype(np.int64), starts, np.minimum.reduceat(shares, np.arange(0, k, _RUN)), padded)


@step
def _gap(corners: Floats, i: int, point: Floats) -> float:
    """How far `point` must rise in every coordinate to be at or above corner i; at most 0 if it is."""
    gap = -np.inf
    for k in range(len(point)):
        gap = max(gap, corners[i, k] - point[k])
    return gap


@kernel
def _minimal(points: Floats, level: Ints, keep: Ints) -> int:
    count = first = 0
    for i in range(len(points)):
        if i > 0 and level[i] != level[i - 1]:
            first = count
        other = count - 1
        while other >= first and _gap(points, keep[other], points[i]) > 0:
            other -= 1
        if other < first:
            keep[count] = i
            count += 1
    return count


@kernel
def highest_level(corners: Frontier, points: Ints, out: Ints) -> None:
    """For each point, given as ranks (n, s), the highest level with a corner at or below it; 0 where there is none."""
    stride = corners.ranks.shape[1]
    for row in range(len(points)):
        out[row] = 0
        for start in range(0, stride, LANES):
            found = -1
            for k in range(points.shape[1]):
                found &= at_most(corners.ranks, k * stride + start, points[row, k])
            if found:
                out[row] = corners.level[len(corners.level) - 1 - start - lowest_bit(found)]
                break


@step
def _distances(corners: Frontier, point: Floats, low: int, high: int, out: Floats) -> None:
    """out[b], for low < b <= high, is the least gap from `point` to a corner of level b or more."""
    least = np.inf
    i = corners.starts[high]
    while i < len(corners.level):
        stop = min((i // _RUN + 1) * _RUN, len(corners.level))
        if _gap(corners.share_boxes, i // _RUN, point) < least:
            for corner in range(i, stop):
                least = min(least, _gap(corners.shares, corner, point))
        i = stop
    out[high] = least
    for b in range(high - 1, low, -1):
        for corner in range(corners.starts[b], corners.starts[b + 1]):
            least = min(least, _gap(corners.shares, corner, point))
        out[b] = least


@kernel
def blend(
    lower: Frontier, upper: Frontier, levels: Floats, shares: Floats, span: Ints, gaps: Floats, out: Floats
) -> None:
    """The blend rule. shares: (2, n, s), the points and their negatives. span: (2, n), the other rules' levels."""
    top = len(levels) - 1
    for row in range(len(out)):
        low, high = span[0, row], span[1, row]
        value = levels[low]
        if low < high:
            _distances(lower, shares[0, row], low, high, gaps[0])
            _distances(upper, shares[1, row], top - high, top - low, gaps[1])
            for b in range(low + 1, high + 1):
                p, q = gaps[0, b], gaps[1, top - b + 1]
                value += (levels[b] - levels[b - 1]) * (1.0 if p <= 0 else 0.0 if q <= 0 else q / (p + q))
        out[row] = min(value, levels[high])
