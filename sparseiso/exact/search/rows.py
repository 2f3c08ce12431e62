"""The tables that the bounds read, built once for a problem.

Only a pair with ``y[i] > y[j]`` and i at or below j can force a loss. Call i a source and j a sink. With the rows
in ascending order of response, a source's possible sinks are the first bits of its line in a bit matrix.

Memory stays linear in n and d. A long table is dealt into blocks and only pairs within a block get a bit, which
weakens the bounds and leaves them valid. Only the leading candidates' matrices are kept; the rest are rebuilt
when a bound needs them. On a long table under squared loss that is seldom, so none is kept.
"""

import math
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.native.bits import Records
from sparseiso.core.native.jit import hot_step, int64, kernel, uint64
from sparseiso.core.native.vectors import TILE, WORDS, aligned_zeros, lanes_at_most, load
from sparseiso.core.parallel import Mapper, in_turn
from sparseiso.core.ranks import rank_columns
from sparseiso.exact.problem import Problem
from sparseiso.exact.search import matrices

MAX_BLOCK_ROWS = 8192  # a block's ranks must fit in int16, and its bit matrix grows as the square
HELD_BYTES = 256 << 20  # only a cap on memory: the bit matrices past it are made when needed
LONG = 1024  # rows. Past this a matrix is large beside the rows themselves, and squared loss does without where it can
FEW_LEVELS = 10  # where no column has more values, squared loss is bounded most quickly by cells
_HELD_FOR_PAIRS = 512  # a search with s <= 2 uses most matrices only once
_CROSSED_BYTES = 128 << 20  # only a cap on memory
_ROWS_PER_NODE = 8  # with fewer nodes, making the table of all pairs takes longer than it saves
_CELLS_PER_PART = 100_000  # only a chunk size
_LOW_BITS = np.array([(1 << count) - 1 for count in range(64)] + [-1], np.int64)  # entry k has its k lowest bits set


class SortedRows(NamedTuple):
    """Rows in blocks, each in ascending order of response, so that a source's sinks come first in its block."""

    y: Floats
    w: Floats  # scaled so that losses come out relative
    sources: Records  # (lines,) matrices.SOURCE, from the last row to the first
    squared: bool
    rounding: float  # times the root of a bound from pooling: what its arithmetic can be off by


class Columns(NamedTuple):
    """The order that each of the m candidates gives the sorted rows, in five forms."""

    whole_ranks: Ints  # (m, n) int32: the problem's own, in its order of rows
    order: Ints  # (n,): where each sorted row is in that order
    ranks: Ints  # (m, n) int16, within blocks
    lanes: Ints  # (tiles, 2, n, TILE) uint8: each row's rank as a source, then as a sink, with a lane a candidate
    crossed: Ints  # (sources, sinks, tiles), padded: the lanes that leave each pair out of order; empty if not of use
    held: Ints  # (h, lines, words): bit matrices of the first h candidates
    root: Ints  # (lines, words): the matrix of no columns, which has every sink of lower response


def lay_out(problem: Problem, each: Mapper = in_turn) -> tuple[SortedRows, Columns]:
    """`each` may build the parts of the tables on several threads."""
    m, n = problem.ranks.shape
    size = block_rows(n)
    order = _row_order(problem, size)
    rows, root = _rows(problem, order, size)
    n_held = min(m, m if problem.s > 2 else _HELD_FOR_PAIRS, HELD_BYTES // max(root.nbytes, 1))
    if n > LONG and rows.squared and problem.s <= 3:
        n_held = 0
    ranks = np.empty((m, n), np.int16)
    held = np.empty((n_held, *root.shape), np.int64)
    lanes = aligned_zeros((m // TILE + 1, 2, n, TILE), np.uint8)
    stride = TILE * math.ceil(_CELLS_PER_PART / (n * TILE))

    def build(first: int) -> None:
        part = slice(first, first + stride)
        whole = problem.ranks[part].take(order, axis=1)
        _fill_lanes(whole, lanes[first // TILE :])
        for start in range(0, n, size):
            block = whole[:, start : start + size]
            ranks[part, start : start + size] = block if n <= size else rank_columns(block.T)
        matrices.fill_matrices(ranks[part], rows.sources, held[part], matrices.allocate(n))

    each(build, range(0, m, stride))
    crossed = aligned_zeros(_crossed_shape(problem, rows, len(lanes)), np.int64)
    _cross(lanes, crossed)
    return rows, Columns(problem.ranks, order, ranks, lanes, crossed, held, root)


def _crossed_shape(problem: Problem, rows: SortedRows, n_tiles: int) -> tuple[int, ...]:
    """Empty unless cover.py's bound is valid, and its table fits in memory and has enough nodes to pay for it."""
    n, n_sinks = len(rows.y), int((rows.y == rows.y.min()).sum())
    shape = n - n_sinks, n_sinks, WORDS * math.ceil(n_tiles / WORDS)
    is_valid = problem.s in (2, 3) and np.ptp(rows.w) == 0 and (rows.y[n_sinks:] == rows.y.max()).all()
    n_nodes = math.comb(problem.d - problem.n_forced, max(problem.s - problem.n_forced - 1, 0))
    pays = _ROWS_PER_NODE * n_nodes >= n and not (rows.squared and problem.ranks.max() < FEW_LEVELS)
    return shape if is_valid and pays and 8 * math.prod(shape) <= _CROSSED_BYTES else (0, 0, 0)


@kernel
def _cross(lanes: Ints, crossed: Ints) -> None:
    n_sources, n_sinks, _ = crossed.shape
    for source in range(n_sources):
        for tile in range(len(lanes)):
            as_source, as_sink = load(lanes[tile, 0], (n_sinks + source) * TILE), lanes[tile, 1]
            for sink in range(n_sinks):
                crossed[source, sink, tile] = lanes_at_most(as_source, load(as_sink, sink * TILE))


def _rows(problem: Problem, order: Ints, size: int) -> tuple[SortedRows, Ints]:
    """The rows, and the root's bit matrix."""
    y = problem.y[order]
    blocks = np.split(y, range(size, len(y), size))
    n_below = np.concatenate([np.searchsorted(block, block) for block in blocks])  # rows of lower response
    source = np.flatnonzero(n_below)[::-1]
    words = max(1, math.ceil(n_below.max() / 64))
    root = _LOW_BITS[np.clip(n_below[source, None] - 64 * np.arange(words), 0, 64)]
    sources = np.empty(len(source), matrices.SOURCE)
    sources["row"] = source
    sources["first_word"] = source // size * (size // 64)
    sources["n_words"] = (n_below[source] + 63) // 64
    w = problem.w[order] / problem.scale
    # Pooling rounds a row's value at most 200 n times. By Cauchy and Schwarz, errors e in the values move the bound
    # by at most twice its root times the root of sum(w e²).
    rounding = 400 * len(y) * np.finfo(float).eps * float(np.sqrt(w @ y**2))
    return SortedRows(y, w, sources, problem.loss == "squared", rounding), root


@kernel
def _fill_lanes(ranks: Ints, lanes: Ints) -> None:
    for c in range(len(ranks)):
        squeeze(ranks[c], lanes[c // TILE, 0, :, c % TILE], lanes[c // TILE, 1, :, c % TILE])


@hot_step
def squeeze(ranks: Ints, as_source: Ints, as_sink: Ints) -> int:
    """The bounds wait on memory, so ranks are squeezed into a byte: rounded up as a source, and down as a sink.

    That may hide a pair that is out of order but never invents one, so a bound stays valid. Returns the greatest byte.
    """
    top = 1
    for i in range(uint64(len(ranks))):
        top = max(top, ranks[i])
    factor = (255 << 32) // int64(max(top, 255))  # with 32 binary places
    for i in range(uint64(len(ranks))):
        as_source[i] = (ranks[i] * factor + 0xFFFFFFFF) >> 32
        as_sink[i] = (ranks[i] * factor) >> 32
    return min(top, 255)


def block_rows(n: int) -> int:
    """As large as keeps a bit matrix near 16 MB: a multiple of 64, and small enough for int16 ranks."""
    return int(np.clip((128 << 20) // n // 64 * 64, 1024, MAX_BLOCK_ROWS))


def _row_order(problem: Problem, size: int) -> Ints:
    """Ascending response within blocks. Ties go by height in the leading columns, which suits greedy matching."""
    n = len(problem.y)
    height = problem.ranks[problem.starts[:-1][:32]].sum(axis=0)
    # A random block is a small copy of the whole table, whichever columns order it.
    block = np.zeros(n, int) if n <= size else np.random.default_rng(0).permutation(n) // size
    return np.lexsort((height, problem.y, block))
