"""The paper's two-stage selections. LPSR scores every column in one linear programme; S-LPSR keeps one per round.

The paper's n²d slacks reduce to one a pair, so the programme minimises ``sum(w_i w_j max(0, 1 - q_ij @ v))``.
Even that is too large to write out. Pairs are therefore pooled into groups with one constraint each, the mean of
their own, which can only lower the optimum. A group whose pairs fall on both sides of the constraint at the
solution is split, and when none does, the solution is optimal for the whole programme.

linprog is given the dual, which has a row for each column and a boxed variable for each group.

With that sum no pair's constraint can be over-satisfied, so each slack is ``1 - q @ v`` and the programme is
linear in v alone: its gains are the columns' counts of concordant pairs. A pair that is tied in a column counts
half, which is the paper's programme when there are no ties; strict counts would never choose a boolean column.
"""

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.concordance import concordant_pairs, distinct_pairs
from sparseiso.core.errors import InputError, SolverError
from sparseiso.core.native.jit import kernel
from sparseiso.core.parallel import Deadline
from sparseiso.estimation.solution import DECIMALS, Relaxation, Solution
from sparseiso.exact.problem import Problem

MAX_CELLS = 60_000_000  # pairs of rows times candidates
MAX_CANDIDATES = 2000  # a round limit on the width of the linear programme
_SLACK = 1e-9  # a shortfall smaller than this is rounding
_SCORE_DECIMALS = 7  # linprog's own accuracy
_HEAVY_TIES = 0.2  # the share of pairs tied in a column from which LPSR is biased against it
_GAIN_SCALE = 1e5  # lifts a difference in the last compared decimal above linprog's tolerance of 1e-7


def solve_lpsr(problem: Problem, deadline: Deadline) -> Solution:
    pairs = int(distinct_pairs(problem.y, np.ones(len(problem.y))))
    if pairs * max(problem.d, 10) > MAX_CELLS or problem.d > MAX_CANDIDATES:
        raise InputError(
            f"method='lpsr' would have {pairs:,} pairs of rows on {problem.d:,} candidates. Its limits are "
            f"{MAX_CANDIDATES:,} candidates, {MAX_CELLS // 10:,} pairs and {MAX_CELLS:,} for their product. "
            "Use screen=, method='slpsr' or method='ipir'."
        )
    v, objective, finished = _optimise(problem, deadline)
    v = v.round(_SCORE_DECIMALS) + 0.0
    order = np.argsort(-v, kind="stable")  # candidates are in the tie rule's order, and forced ones come first
    all_pairs = distinct_pairs(np.arange(len(problem.w)), problem.w)
    tied = [distinct_pairs(ranks, problem.w) < (1 - _HEAVY_TIES) * all_pairs for ranks in problem.ranks]
    relaxation = Relaxation(
        scores=problem.by_column(v),
        objective=objective * problem.weight_unit**2,
        settled_by_ties=bool(problem.n_forced < problem.s < len(v) and v[order[problem.s - 1]] == v[order[problem.s]]),
        tied_columns=tuple(sorted(problem.column[tied].tolist())),
    )
    return problem.heuristic(sorted(order[: problem.s].tolist()), relaxation, finished)


def _optimise(problem: Problem, deadline: Deadline) -> tuple[Floats, float, bool]:
    """The best v found, its objective, and whether it is optimal."""
    # Which optimal vertex comes back depends on the input's order, so rows are sorted and equal ones merged.
    y_rank = np.unique(problem.y, return_inverse=True)[1]
    rows, merged = np.unique(np.column_stack([y_rank, problem.ranks.T]), axis=0, return_inverse=True)
    ranks, w = np.ascontiguousarray(rows[:, 1:], np.int32), np.bincount(merged.ravel(), problem.w)
    n_lower = np.searchsorted(rows[:, 0], rows[:, 0])
    high = np.repeat(np.arange(len(w)), n_lower)
    pairs = np.column_stack([high, np.arange(len(high)) - (np.cumsum(n_lower) - n_lower)[high]])
    forced = np.arange(problem.d) < problem.n_forced
    # The paper leaves out a pair that no column separates; one that a forced column separates costs nothing.
    pairs = pairs[(_margins(ranks, pairs, np.ones(problem.d)) > 0) & (_margins(ranks, pairs, forced * 1.0) == 0)]
    weight, group = w[pairs].prod(axis=1), np.unique(pairs[:, 0], return_inverse=True)[1]
    v = best = (np.arange(problem.d) < problem.s) * 1.0
    least = np.inf
    solved = not len(pairs) or problem.s in (problem.n_forced, problem.d)
    for turn in range(len(pairs) + 2):
        shortfall = 1 - _margins(ranks, pairs, v)
        short, over = shortfall > _SLACK, shortfall < -_SLACK
        value = float(weight[short] @ shortfall[short])
        mixed = np.bincount(group, short) * np.bincount(group, over) > 0
        if solved or value == 0 or (turn > 0 and not mixed.any()):
            return v, value, True
        if value < least:
            best, least = v, value
        group = np.where(mixed[group] & short, len(mixed) + np.cumsum(mixed)[group] - 1, group)
        sums = np.zeros((int(group.max()) + 1, problem.d))
        _pool(ranks, pairs, weight, group, sums)
        free = _solve_pooled(sums[:, ~forced], np.bincount(group, weight) * 1.0, problem.s - problem.n_forced, deadline)
        if free is None:
            break
        v = np.concatenate([np.ones(problem.n_forced), free])
    return best, least, False


def _solve_pooled(sums: Floats, weight: Floats, s: int, deadline: Deadline) -> Floats | None:
    """v for groups of the given total weight, and weighted sums of q. None if time ran out."""
    from scipy import sparse
    from scipy.optimize import linprog

    if deadline.passed:
        return None
    d = sums.shape[1]
    # The variables are a multiplier for each group, one for sum(v) = s, and one for each v <= 1.
    matrix = sparse.hstack([sparse.csc_array((sums / weight[:, None]).T), np.ones((d, 1)), -sparse.eye_array(d)])
    low = np.concatenate([np.zeros(len(weight)), [-np.inf], np.zeros(d)])
    high = np.concatenate([weight / weight.mean(), np.full(d + 1, np.inf)])
    result = linprog(
        np.concatenate([-np.ones(len(weight)), [-s], np.ones(d)]),
        A_ub=matrix,
        b_ub=np.zeros(d),
        bounds=np.column_stack([low, high]),
        options={"presolve": False, "time_limit": max(deadline.left, 1e-3), "dual_feasibility_tolerance": _SLACK},
    )
    if result.status == 1:
        return None
    if result.status != 0:
        raise SolverError(f"linprog failed in LPSR: {result.message} Use method='slpsr' or method='ipir'.")
    return np.clip(-result.ineqlin.marginals, 0, 1)


def _margins(ranks: Ints, pairs: Ints, v: Floats) -> Floats:
    """q @ v for each pair."""
    used, out = np.flatnonzero(v), np.empty(len(pairs))
    _dot(np.ascontiguousarray(ranks[:, used]), pairs, v[used], out)
    return out


@kernel
def _dot(ranks: Ints, pairs: Ints, v: Floats, out: Floats) -> None:
    for p in range(len(pairs)):
        high, low = ranks[pairs[p, 0]], ranks[pairs[p, 1]]
        total = 0.0
        for k in range(len(v)):
            total += v[k] * (high[k] > low[k])
        out[p] = total


@kernel
def _pool(ranks: Ints, pairs: Ints, weight: Floats, group: Ints, sums: Floats) -> None:
    for p in range(len(pairs)):
        high, low, row = ranks[pairs[p, 0]], ranks[pairs[p, 1]], sums[group[p]]
        for k in range(len(row)):
            row[k] += weight[p] * (high[k] > low[k])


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
