"""A design of many rows, which is made a chunk at a time and never held whole.

Making a chunk in the processor's cache costs less than reading it back from memory. The functions here take a plain
array too, so their callers need not ask which they have.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats, Ints

CHUNK_ROWS = 4096  # in a chunk: 50 columns of them stay in the cache, and Python's own time is small beside theirs


@dataclass(frozen=True)
class Chunked:
    shape: tuple[int, int]
    rows: Callable[[slice | Ints], Floats]


Matrix = Floats | Chunked


def matrix_of(n_rows: int, n_columns: int, rows: Callable[[slice | Ints], Floats]) -> Matrix:
    return rows(slice(None)) if n_rows <= CHUNK_ROWS else Chunked((n_rows, n_columns), rows)


def rows_of(matrix: Matrix, rows: slice | Ints) -> Floats:
    """An array may be a stack of matrices."""
    return matrix.rows(rows) if isinstance(matrix, Chunked) else matrix[..., rows, :]


def in_chunks(matrix: Matrix) -> Iterator[tuple[slice, Floats]]:
    for start in range(0, max(matrix.shape[-2], 1), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        yield rows, rows_of(matrix, rows)


def whole(matrix: Matrix) -> Floats:
    if not isinstance(matrix, Chunked):
        return matrix
    held = np.empty(matrix.shape)
    for rows, chunk in in_chunks(matrix):
        held[rows] = chunk
    return held


def beside(left: Floats, right: Matrix) -> Matrix:
    if not left.shape[1]:
        return right
    if not isinstance(right, Chunked):
        return np.column_stack([left, right])
    return Chunked((len(left), left.shape[1] + right.shape[1]), lambda rows: np.hstack([left[rows], right.rows(rows)]))


def weighted(matrix: Matrix, coefficients: Floats) -> Floats:
    """The sum of the columns times the coefficients, or one such sum for each row of them."""
    if not isinstance(matrix, Chunked):
        return coefficients @ matrix.T
    return np.concatenate([coefficients @ chunk.T for _, chunk in in_chunks(matrix)], axis=-1)


def gram(chunk: Floats, w: Floats) -> Floats:
    """The columns' inner products, with a weight of 0 or more for each row."""
    rooted = chunk * np.sqrt(w)[:, None]
    return rooted.T @ rooted
