"""IPIR: the search, CBC, or the search as CBC's presolve."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.errors import InputError, SolverError
from sparseiso.core.parallel import Deadline, Workers
from sparseiso.estimation.solution import Solution, Solver, SolverWork
from sparseiso.exact import cbc
from sparseiso.exact.problem import Choice, Problem
from sparseiso.exact.search.driver import search

# solver="auto" uses CBC up to these sizes, at which it adds about half a second.
_AUTO_ROWS = 1000
_AUTO_CONSTRAINTS = {"misclassification": 4000, "squared": 1500}
_AUTO_SPARE_CANDIDATES = 3  # beyond the s that must be chosen
_CHECKING_SECONDS = 1.0  # what the search may take to check CBC, even past the time limit


def solve_ipir(
    problem: Problem, n_best: int, solver: Solver, presolve: bool, deadline: Deadline, workers: Workers
) -> Solution:
    if not presolve:
        return _whole_programme(problem, solver, deadline, workers)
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
    answer = _ask_cbc(problem, kept, optima, solver, deadline)
    if isinstance(answer, str):
        return _by_search_alone(solution, answer)
    if not answer.finished:
        return _by_search_alone(solution, "it was stopped by the time limit")
    if abs(answer.loss - ranked[0].loss) > cbc.tolerance(problem):
        disagreement = f"reached {answer.loss:.9g} and the presolve {ranked[0].loss:.9g}, both on the scaled response"
        refutes_search = problem.relative(problem.evaluate(answer.choice)) < ranked[0].relative
        if solver == "cbc" or refutes_search:
            raise SolverError(f"CBC {disagreement}. They must agree; please report this.")
        return _by_search_alone(solution, f"it {disagreement}")
    return replace(solution, work=SolverWork("cbc", presolve_kept=len(np.unique(problem.column[kept]))))


def _quick_for_cbc(problem: Problem, kept: Ints) -> bool:
    """Judged by size and never by a clock, so that the same call always takes the same route."""
    if len(problem.y) > _AUTO_ROWS or not cbc.available():
        return False
    return len(cbc.constraints(problem, kept)[0]) <= _AUTO_CONSTRAINTS[problem.loss]


def _ask_cbc(
    problem: Problem, kept: Ints, known: Sequence[Choice], solver: Solver, deadline: Deadline
) -> cbc.CbcResult | str:
    """CBC's answer, or a clause that says why there is none."""
    try:
        return cbc.solve(problem, kept, known, deadline)
    except SolverError as error:
        return str(error)
    except Exception as error:  # whatever a foreign library does, it must not cost the search's answer
        if solver == "cbc":
            raise
        return "its library could not be loaded" if isinstance(error, InputError) else f"it raised {error!r}"


def _by_search_alone(solution: Solution, trouble: str) -> Solution:
    return replace(solution, work=replace(solution.work, trouble=trouble))


def _whole_programme(problem: Problem, solver: Solver, deadline: Deadline, workers: Workers) -> Solution:
    """CBC with no presolve. What it calls optimal is then checked by the search, at a small share of the time."""
    cbc.check_size(problem, len(problem.column))
    answer = _ask_cbc(problem, np.arange(len(problem.column)), [problem.favourite()], solver, deadline)
    check_by = Deadline(max(deadline.left, _CHECKING_SECONDS))
    if isinstance(answer, str):
        return _by_search_alone(search(problem, 1, check_by, workers)[0], answer)
    support = problem.support(answer.choice, answer.loss)
    if answer.finished:
        checked, ranked = search(problem, 1, check_by, workers)
        if ranked[0].relative < problem.relative(answer.loss):
            return _by_search_alone(checked, "its tolerances let it end on a worse support")
        if checked.status == "optimal":
            return Solution((support,), support.loss, "optimal", SolverWork("cbc"))
    return Solution((support,), answer.lower_bound * problem.unit, "time_limit", SolverWork("cbc"))
