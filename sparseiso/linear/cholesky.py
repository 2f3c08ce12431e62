"""Many small linear systems that differ only on the diagonal, solved side by side.

The priors are the last axis of every array, so each step of Cholesky's method is one vector operation for all of them.
That is several times faster than a LAPACK call for each, and this is most of a smooth fit's arithmetic.
"""

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.native.jit import kernel, uint64

_LARGEST = 120  # equations; past about this, the blocked method of LAPACK is the faster
_JITTER = 1e-11  # as a share of the diagonal, since LAPACK fails on a pivot that rounding has left negative
_LEAST_PIVOT = 1e-15  # as a share of its diagonal entry; rounding can leave less, or less than nothing


def solve_each(matrix: Floats, diagonals: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Solve (matrix + diag) x = target for each row of `diagonals` and `targets`: each x, and each log determinant."""
    count, size = diagonals.shape
    if size > _LARGEST:
        return _one_by_one(matrix, diagonals, targets)
    solutions = np.array(targets.T, order="C")
    pivots = np.array((diagonals + matrix.diagonal()).T, order="C")
    lower = np.empty((size, size, count))
    _factorise(np.ascontiguousarray(matrix), pivots, lower, np.empty((size, count)))
    _substitute(lower, pivots, solutions)
    return solutions.T, np.log(pivots).sum(axis=0)


def _one_by_one(matrix: Floats, diagonals: Floats, targets: Floats) -> tuple[Floats, Floats]:
    from scipy.linalg import cho_factor, cho_solve

    solutions, log_determinants = np.empty(targets.shape), np.empty(len(targets))
    for k, (diagonal, target) in enumerate(zip(diagonals, targets)):
        factor = cho_factor(matrix + np.diag(diagonal + _JITTER * matrix.diagonal()), check_finite=False)
        solutions[k] = cho_solve(factor, target, check_finite=False)
        log_determinants[k] = 2 * np.log(factor[0].diagonal()).sum()
    return solutions, log_determinants


@kernel
def _factorise(matrix: Floats, pivots: Floats, lower: Floats, scaled: Floats) -> None:
    """L D L', with L's unit diagonal left out.

    `pivots` comes as the diagonals and leaves as D. `scaled` is a row of L D.
    """
    count = uint64(pivots.shape[1])
    for i in range(uint64(len(matrix))):
        for j in range(i):
            for prior in range(count):
                scaled[j, prior] = matrix[i, j]
            for k in range(j):
                for prior in range(count):
                    scaled[j, prior] -= scaled[k, prior] * lower[j, k, prior]
        for prior in range(count):
            scaled[i, prior] = pivots[i, prior]
        for j in range(i):
            for prior in range(count):
                lower[i, j, prior] = scaled[j, prior] / pivots[j, prior]
                scaled[i, prior] -= scaled[j, prior] * lower[i, j, prior]
        for prior in range(count):
            pivots[i, prior] = max(scaled[i, prior], _LEAST_PIVOT * pivots[i, prior])


@kernel
def _substitute(lower: Floats, pivots: Floats, x: Floats) -> None:
    size, count = x.shape
    for i in range(size):
        for j in range(i):
            for prior in range(count):
                x[i, prior] -= lower[i, j, prior] * x[j, prior]
    for i in range(size - 1, -1, -1):
        for prior in range(count):
            x[i, prior] /= pivots[i, prior]
        for j in range(i + 1, size):
            for prior in range(count):
                x[i, prior] -= lower[j, i, prior] * x[j, prior]
