"""Bit matrices: which rows a set of columns leaves out of order.

A matrix has a line for each source and a bit for each sink that is at or above it. A support's matrix is the AND of
its columns'. The bounds take it as two factors, ``left & right``, because most stop before they have read it all.

A *row* is a row of the data, and a *line* one of a matrix. A *word* is 64 bits, and a *set* of rows is an array of
words with a bit for each row. A line covers only its source's *block* of rows: see rows.py.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import Records, lowest_bit, record, set_bit
from sparseiso.core.native.jit import hot_step, kernel, uint64

# The source on a line: its row, the word at which its block starts in a set of rows, and the line's words in use.
SOURCE = record(row=np.int64, first_word=np.int64, n_words=np.int64)
# The line of a row, or -1 if it is no source; and the next row of the same rank, or -1.
_ROW = record(line=np.int64, next_of_rank=np.int64)


class MatrixScratch(NamedTuple):
    rows: Records  # (n,) _ROW
    first_of_rank: Ints  # (n,): a row of each rank, or -1
    above: Ints  # the set of rows at or above the rank in hand


def allocate(n: int) -> MatrixScratch:
    return MatrixScratch(np.empty(n, _ROW), np.empty(n, np.int64), np.empty(n // 64 + 1, np.int64))


@kernel
def fill_matrices(ranks: Ints, sources: Records, matrices: Ints, scratch: MatrixScratch) -> None:
    """Fill `matrices` (h, lines, words) for the first h rows of `ranks`, sweeping each from its top rank down."""
    rows, first_of_rank, above = scratch
    n = ranks.shape[1]
    for i in range(n):
        rows[i].line = -1
    for line in range(len(sources)):
        rows[sources[line].row].line = line
    for c in range(len(matrices)):
        for word in range(len(above)):
            above[word] = 0
        for rank in range(n):
            first_of_rank[rank] = -1
        for i in range(n):
            rank = uint64(ranks[c, i])
            rows[i].next_of_rank = first_of_rank[rank]
            first_of_rank[rank] = i
        for rank in range(n - 1, -1, -1):
            # Rows of equal rank are above one another, so all of them join the set before any is given its line.
            i = first_of_rank[rank]
            while i >= 0:
                set_bit(above, i)
                i = rows[i].next_of_rank
            i = first_of_rank[rank]
            while i >= 0:
                line = rows[i].line
                if line >= 0:
                    first_word = sources[line].first_word
                    for word in range(sources[line].n_words):
                        matrices[c, line, word] = above[uint64(first_word + word)]
                i = rows[i].next_of_rank


@hot_step
def first_sink(sources: Records, left: Ints, right: Ints, line: int, allowed: Ints) -> int:
    """The first sink on a line of ``left & right`` that is in the set `allowed`; or -1."""
    at = uint64(line)  # spares each look-up the test for a negative index
    first_word = sources[at].first_word
    for word in range(sources[at].n_words):
        bits = left[at, word] & right[at, word] & allowed[uint64(first_word + word)]
        if bits:
            return 64 * (first_word + word) + lowest_bit(bits)
    return -1
