"""IPIR as the paper's integer programme, in python-mip with CBC.

Binary v picks s candidates, F in [0, 1] is the fit, and ``sum_k q(i, j, k) v_k >= F_i - F_j`` lets F fall from
row i to row j only if a chosen column has i above j. Only pairs with ``y_i > y_j`` are written: the others carry
no dual weight at the optimum, so the objective is the same without them.

CBC has no quadratic objective. For squared loss each row's loss is held from below by tangents. Tangents at a
support's exact fit make the master exact on that support, so the loop ends when CBC returns one twice.

CBC's tolerances are absolute, so beside an outlier or a heavy row it cannot tell close supports apart, and the bound
that it reports when stopped can be false. Neither its bound nor its word is therefore passed on unchecked.
"""

import importlib.util
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.errors import InputError, SolverError
from sparseiso.core.parallel import Deadline, OutOfTime
from sparseiso.exact.isotonic.solve import isotonic_regression
from sparseiso.exact.problem import Choice, Problem

TOLERANCE = 1e-6  # how nearly CBC is taken to meet a constraint
MAX_CELLS = 30_000_000  # pairs of rows times candidates


@dataclass(frozen=True, slots=True)
class CbcResult:
    choice: Choice
    loss: float
    lower_bound: float  # from our own arithmetic
    finished: bool  # CBC holds `choice` to be optimal, within `tolerance`


def tolerance(problem: Problem) -> float:
    """What CBC's optimum may be off by: each row's constraints hold only to TOLERANCE, on the scaled response."""
    return TOLERANCE * (1 + float(problem.w.sum())) * (float(np.ptp(problem.y)) or 1.0) ** 2


def available() -> bool:
    return importlib.util.find_spec("mip") is not None


def count_pairs(problem: Problem) -> int:
    _, counts = np.unique(problem.y, return_counts=True)
    return int(counts.sum() ** 2 - counts @ counts) // 2


def check_size(problem: Problem, n_candidates: int) -> None:
    if not available():
        raise InputError(
            "solver='cbc' needs python-mip, whose CBC has no build for some platforms and is not installed here. "
            "Use solver='search', which is exact too."
        )
    if count_pairs(problem) * n_candidates > MAX_CELLS:
        raise InputError(
            f"solver='cbc' would need {count_pairs(problem):,} pairs of rows on {n_candidates:,} candidates, and the "
            f"limit on their product is {MAX_CELLS:,}. Use solver='search', which is exact too."
        )


def constraints(problem: Problem, kept: Ints) -> tuple[Ints, Ints, Bools]:
    """Rows i and j, and q (pairs, candidates), of each pair that some support leaves out of order."""
    i, j = np.nonzero(problem.y[:, None] > problem.y)
    q = np.array([ranks[i] > ranks[j] for ranks in problem.ranks[kept]]).reshape(len(kept), len(i))
    starts = np.flatnonzero(np.diff(problem.column[kept], prepend=-1))
    can_violate = ~np.logical_and.reduceat(q, starts, axis=0)
    needed = (can_violate.sum(axis=0) >= problem.s) & can_violate[: problem.n_forced].all(axis=0)
    return i[needed], j[needed], q[:, needed].T


def solve(problem: Problem, kept: Ints, known: Sequence[Choice], deadline: Deadline) -> CbcResult:
    """The best support among the candidates `kept`. `known` are supports to start from, best first.

    A SolverError's message is a clause that says what CBC did.
    """
    best = known[0]
    loss = problem.evaluate(best)
    finished = False
    with suppress(OutOfTime):
        master = _Master(problem, kept, deadline)
        for start in known:
            master.make_exact(start)
        while not finished:
            choice, value = master.optimise(best)
            if choice is not None and (found := problem.evaluate(choice)) < loss:
                best = choice
                loss = found
            if choice is None or value is None:
                break
            finished = choice in master.exact or problem.loss != "squared" or value >= loss - TOLERANCE / 10
            if not finished:
                master.make_exact(choice, also_at_last_solution=True)
            elif abs(value - loss) > tolerance(problem):
                raise SolverError(
                    f"its optimum, {value:.9g}, is not the exact loss, {loss:.9g}, on the scaled response"
                )
    return CbcResult(best, loss, min(problem.unavoidable_loss(), loss), finished)


def _new_model() -> tuple[Any, Any]:
    """python-mip, and an empty model."""
    try:
        import mip

        return mip, mip.Model(solver_name="CBC")  # named, or python-mip prefers Gurobi
    except Exception as error:  # where CBC's library does not load, the import works and this raises a NameError
        raise InputError(
            f"CBC's library could not be loaded ({type(error).__name__}). Use solver='search', which is exact too."
        ) from error


class _Master:
    """The mixed-integer linear programme."""

    def __init__(self, problem: Problem, kept: Ints, deadline: Deadline) -> None:
        mip, self.model = _new_model()
        self.mip = mip
        self.problem = problem
        self.kept = kept
        self.deadline = deadline
        self.span = float(np.ptp(problem.y)) or 1.0
        self.y = (problem.y - problem.y.min()) / self.span if problem.loss == "squared" else problem.y
        self.exact: set[Choice] = set()
        self.model.verbose = 0
        self.v = [self.model.add_var(var_type=mip.BINARY) for _ in kept]
        self.F = [self.model.add_var(lb=0.0, ub=1.0) for _ in problem.y]
        self._add(self.v, [1.0] * len(kept), "=", problem.s)
        for group in np.unique(problem.group[kept]):
            signs = [self.v[k] for k in np.flatnonzero(problem.group[kept] == group)]
            self._add(signs, [1.0] * len(signs), "=" if group < problem.n_forced else "<", 1)
        for i, j, q in zip(*constraints(problem, kept)):
            separating = [self.v[k] for k in np.flatnonzero(q).tolist()]
            self._add([*separating, self.F[j], self.F[i]], [1.0] * (len(separating) + 1) + [-1.0], ">", 0)
        # The constant is kept out of the model, because CBC's bounds leave it out in some states.
        if problem.loss == "squared":
            self.losses = [self.model.add_var(lb=0.0) for _ in problem.y]
            self.constant, objective = 0.0, mip.LinExpr(self.losses, problem.w.tolist())
        else:
            self.constant = float(problem.w @ problem.y)
            objective = mip.LinExpr(self.F, (problem.w * (1 - 2 * problem.y)).tolist())
        self.model.objective = mip.minimize(objective)

    def _add(self, variables: list[Any], coefficients: list[float], sense: str, bound: float) -> None:
        self.deadline.check()
        self.model.add_constr(self.mip.LinExpr(variables, coefficients, const=-float(bound), sense=sense))

    def make_exact(self, choice: Choice, also_at_last_solution: bool = False) -> None:
        problem = self.problem
        self.exact.add(choice)
        if problem.loss == "squared":
            if also_at_last_solution:
                self._add_tangents(np.array([variable.x for variable in self.F]))
            self._add_tangents(isotonic_regression(problem.ranks[list(choice)], self.y, problem.w))

    def _add_tangents(self, at: Floats) -> None:
        for loss, F, y, a in zip(self.losses, self.F, self.y.tolist(), at.tolist()):
            if abs(a - y) > 1e-9:
                self._add([loss, F], [1.0, 2 * (y - a)], ">", y * y - a * a)

    def optimise(self, start: Choice) -> tuple[Choice | None, float | None]:
        """CBC's support if it has one, and its optimum if it finished."""
        self.deadline.check()
        model, states = self.model, self.mip.OptimizationStatus
        model.start = [(variable, float(c in start)) for variable, c in zip(self.v, self.kept)]
        model.max_mip_gap, model.max_mip_gap_abs = 0.0, TOLERANCE / 100  # the default gap is 1e-4
        status = model.optimize(max_seconds=self.deadline.left)
        if status not in (states.OPTIMAL, states.FEASIBLE):
            # On an early time-out the bound is +1.8e308, and the status may even be INFEASIBLE.
            if status == states.NO_SOLUTION_FOUND or self.deadline.passed:
                return None, None
            raise SolverError(f"it ended with status {status.name}")
        choice = tuple(int(c) for variable, c in zip(self.v, self.kept) if round(variable.x))
        if len(choice) != self.problem.s:
            raise SolverError(f"it chose {len(choice)} predictors, not {self.problem.s}")
        if status != states.OPTIMAL or self.deadline.passed:
            return choice, None
        return choice, (self.constant + model.objective_value) * self.span**2
