"""IPIR: the search, CBC, or the search as CBC's presolve."""

from dataclasses import replace
from typing import Literal

import numpy as np

from sparseiso.core.errors import SolverError
from sparseiso.core.parallel import Deadline, Workers
from sparseiso.core.sample import Ints
from sparseiso.selection import cbc
from sparseiso.selection.problem import Problem, Solution, SolverWork
from sparseiso.selection.search.driver import search

Solver = Literal["auto", "cbc", "search"]
SOLVERS: tuple[Solver, ...] = ("auto", "cbc", "search")

# solver="auto" uses CBC up to these sizes, at which it adds about half a second.
_AUTO_ROWS = 1000
_AUTO_CONSTRAINTS = {"misclassification": 4000, "squared": 1500}
_AUTO_SPARE_CANDIDATES = 3  # beyond the s that must be chosen


def solve_ipir(
    problem: Problem, n_best: int, solver: Solver, presolve: bool, deadline: Deadline, workers: Workers
) -> Solution:
    if not presolve:
        return _whole_programme(problem, deadline)
    if solver == "cbc":
        cbc.check_size(problem, problem.s)
    solution, ranked = search(problem, n_best, deadline, workers)
    if solver == "search" or solution.status != "optimal":
        return solution
    optima = [known.choice for known in ranked[: solution.n_tied]]
    # The tie rule has already put every other optimum behind these, so they can be left out when too many tie.
    while len(np.unique(optima)) > problem.s + _AUTO_SPARE_CANDIDATES:
        optima.pop()
    kept = np.unique(optima)
    if solver == "auto" and not _quick_for_cbc(problem, kept):
        return solution
    answer = cbc.solve(problem, kept, optima, deadline)
    if not answer.proved:  # the search's proof stands
        return solution
    if abs(answer.loss - ranked[0].loss) > cbc.TOLERANCE:
        raise SolverError(
            f"CBC reached {answer.loss:.9g} and the presolve {ranked[0].loss:.9g}, both on the scaled response. "
            "They must agree; please report this."
        )
    return replace(solution, work=SolverWork("cbc", presolve_kept=len(np.unique(problem.column[kept]))))


def _quick_for_cbc(problem: Problem, kept: Ints) -> bool:
    """Judged by size and never by a clock, so that the same call always takes the same route."""
    if len(problem.y) > _AUTO_ROWS or not cbc.available():
        return False
    return len(cbc.constraints(problem, kept)[0]) <= _AUTO_CONSTRAINTS[problem.loss]


def _whole_programme(problem: Problem, deadline: Deadline) -> Solution:
    cbc.check_size(problem, len(problem.column))
    answer = cbc.solve(problem, np.arange(len(problem.column)), [problem.favourite()], deadline)
    return Solution(
        (problem.support(answer.choice, answer.loss),),
        answer.lower_bound * problem.unit,
        "optimal" if answer.proved else "time_limit",
        SolverWork("cbc"),
    )
