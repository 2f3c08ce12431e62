"""The rows of a problem laid out for the bounds, and their order as bits.

Only a pair with ``y[i] > y[j]`` and i at or below j can force a loss. Call i a source and j a sink. A column's
bit matrix has a line for each source and a bit for each sink that is at or above it, and a support's matrix is
the AND of its columns'.

Memory stays linear in n and d. A long table is dealt into blocks and only pairs within a block get a bit, which
weakens the bounds and leaves them valid. Only the leading candidates' matrices are kept; the rest are rebuilt
on the rare occasions that they pass the sieve.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.jit import kernel
from sparseiso.core.ranks import rank_columns
from sparseiso.core.sample import Floats, Ints
from sparseiso.core.vectors import TILE, aligned_zeros
from sparseiso.selection.problem import Problem

BLOCK_ROWS = 2048  # a multiple of 64, and small enough for int16 ranks
HELD_BYTES = 256 << 20
_HELD_FOR_PAIRS = 512  # a search of pairs uses most matrices only once


class Rows(NamedTuple):
    """Rows in blocks, each in ascending order of response, so that a sink's bit is its row number."""

    y: Floats
    w: Floats  # scaled so that losses come out relative
    sources: Ints  # (a, 2): the row, and the word at which its block starts; highest response first
    squared: bool


class Columns(NamedTuple):
    ranks: Ints  # (m, n) int16, within blocks
    lanes: Ints  # (m / TILE, n, bytes): the same for the sieve, which waits on memory, so in as few bytes as they need
    held: Ints  # (h, a, words): bit matrices of the first h candidates
    root: Ints  # (a, words): the sinks of lower response


def lay_out(problem: Problem) -> tuple[Rows, Columns]:
    n = len(problem.y)
    order = _row_order(problem)
    y, ranks = problem.y[order], np.empty(problem.ranks.shape, np.int16)
    n_below = np.empty(n, np.int64)
    for start in range(0, n, BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        part = problem.ranks[:, order[block]]
        ranks[:, block] = part if n <= BLOCK_ROWS else rank_columns(part.T)
        n_below[block] = np.searchsorted(y[block], y[block])
    source = np.flatnonzero(n_below)[::-1]
    words = max(1, -(-int(n_below.max()) // 64))
    lower = np.arange(64 * words) < n_below[source, None]
    root = np.packbits(lower, axis=1, bitorder="little").view("<i8").astype(np.int64)
    sources = np.column_stack([source, source // BLOCK_ROWS * (BLOCK_ROWS // 64)]).astype(np.int64)
    rows = Rows(y, problem.w[order] / problem.scale, np.ascontiguousarray(sources), problem.loss == "squared")
    most = len(ranks) if problem.s > 2 else _HELD_FOR_PAIRS
    held = np.empty((min(len(ranks), most, HELD_BYTES // max(root.nbytes, 1)), *root.shape), np.int64)
    bit_matrices(ranks, rows.sources, held, matrix_scratch(n, words))
    return rows, Columns(ranks, _in_tiles(ranks), held, root)


def _in_tiles(ranks: Ints) -> Ints:
    (m, n), (whole, rest) = ranks.shape, divmod(len(ranks), TILE)
    lanes = aligned_zeros((whole + 1, n, TILE), np.uint8 if ranks.max() < 256 else np.uint16)
    lanes[:whole] = ranks[: m - rest].reshape(whole, TILE, n).transpose(0, 2, 1)
    lanes[whole, :, :rest] = ranks[m - rest :].T
    return lanes.view(np.uint8)


def _row_order(problem: Problem) -> Ints:
    """Ascending response within blocks. Ties go by height in the leading columns, which suits greedy matching."""
    n = len(problem.y)
    height = problem.ranks[problem.starts[:-1][:32]].sum(axis=0)
    # A random block is a small copy of the whole table, whichever columns order it.
    block = np.zeros(n, int) if n <= BLOCK_ROWS else np.random.default_rng(0).permutation(n) // BLOCK_ROWS
    return np.lexsort((height, problem.y, block))


def matrix_scratch(n: int, words: int) -> Ints:
    return np.empty((4, n + words), np.int64)


@kernel
def bit_matrices(ranks: Ints, sources: Ints, matrices: Ints, scratch: Ints) -> None:
    """Fill `matrices` (h, a, words) for the first h rows of `ranks`, sweeping each from its top rank down."""
    first, following, line, above = scratch[0], scratch[1], scratch[2], scratch[3]
    n = ranks.shape[1]
    for i in range(n):
        line[i] = -1
    for a in range(len(sources)):
        line[sources[a, 0]] = a
    for c in range(len(matrices)):
        for i in range(len(above)):
            first[i], above[i] = -1, 0
        for i in range(n):
            following[i] = first[ranks[c, i]]
            first[ranks[c, i]] = i
        for rank in range(n - 1, -1, -1):
            i = first[rank]
            while i >= 0:
                above[i >> 6] |= 1 << (i & 63)
                i = following[i]
            i = first[rank]
            while i >= 0:
                if line[i] >= 0:
                    for word in range(matrices.shape[2]):
                        matrices[c, line[i], word] = above[sources[line[i], 1] + word]
                i = following[i]
