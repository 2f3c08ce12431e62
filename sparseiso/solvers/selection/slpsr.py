"""S-LPSR: s rounds of LPSR with ``sum(v) = 1``, each keeping one column.

With that sum no pair's constraint can be over-satisfied, so each slack is ``1 - q @ v`` and the programme is
linear in v alone: its gains are the columns' counts of concordant pairs. A pair that is tied in a column counts
half, which is the paper's programme when there are no ties; strict counts would never choose a boolean column.
"""

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.concordance import concordant_pairs, distinct_pairs
from sparseiso.core.errors import InputError, SolverError
from sparseiso.solvers.selection.problem import DECIMALS, Problem, Relaxation, Solution

_GAIN_SCALE = 1e5  # lifts a difference in the last compared decimal above linprog's tolerance of 1e-7


def solve_slpsr(problem: Problem, seed: int | None = None) -> Solution:
    """With a seed, the batch method: the rows are dealt at random, and each round has its own."""
    n = len(problem.y)
    if seed is None:
        gains = [concordance(problem, slice(None))] * problem.s
    elif n < 2 * problem.s:
        raise InputError(
            f"method='slpsr-batch' needs 2 rows for each of s={problem.s} batches, but has {n}. Use 'slpsr'."
        )
    else:
        batches = np.array_split(np.random.default_rng(seed).permutation(n), problem.s)
        gains = [concordance(problem, batch) for batch in batches]
    chosen: list[int] = []
    for turn, gain in enumerate(gains):
        # A forced column's round only settles its sign. Taking a column also rules out its negation.
        free = problem.group == turn if turn < problem.n_forced else ~np.isin(problem.group, problem.group[chosen])
        chosen.append(_round(problem, gain, free))
    v = np.zeros(len(problem.column))
    v[chosen] = 1
    return problem.heuristic(sorted(chosen), Relaxation(problem.by_column(v)))


def concordance(problem: Problem, rows: Ints | slice) -> Floats:
    """Each candidate's share of concordant pairs."""
    y, w = problem.y[rows], problem.w[rows]
    return concordant_pairs(problem.ranks[:, rows], y, w) / (distinct_pairs(y, w) or 1.0)


def _round(problem: Problem, gain: Floats, free: Bools) -> int:
    from scipy.optimize import linprog

    candidates = np.flatnonzero(free)
    gain = gain[candidates].round(DECIMALS)
    # HiGHS's presolve is quadratic in the length of a single row.
    result = linprog(-_GAIN_SCALE * gain, A_eq=np.ones((1, len(gain))), b_eq=[1], options={"presolve": False})
    if result.status != 0:
        raise SolverError(f"linprog failed in a round of S-LPSR: {result.message}")
    optimal = candidates[gain >= gain[result.x.argmax()]]
    return min(optimal.tolist(), key=lambda c: problem.tie_key([c]))
