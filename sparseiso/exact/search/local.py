"""Good first leaders: add one column at a time, then swap one at a time."""

from sparseiso.core.parallel import Deadline, OutOfTime
from sparseiso.exact.problem import Choice
from sparseiso.exact.search.leaders import Entry, Leaders, entry
from sparseiso.exact.search.shard import SearchSpace, advance, extensions

_BEAM = 3  # supports kept at each step; it changes no finished answer


def local_search(search_space: SearchSpace, deadline: Deadline) -> list[Entry]:
    """A few good supports, none of which a single swap improves if there was time."""
    problem = search_space.problem
    beam: list[Choice] = [problem.favourite()[: problem.n_forced]]
    leaders = Leaders(_BEAM)
    for size in range(problem.n_forced + 1, problem.s + 1):
        leaders = Leaders(_BEAM)
        for fixed in beam:
            _extend(search_space, fixed, leaders, deadline)
        beam = [known.choice for known in leaders.entries] or beam
        if deadline.passed and size < problem.s:
            return _completed(search_space, beam[0])
    tried: set[Choice] = set()
    while not deadline.passed:
        choices = [known.choice for known in leaders.entries]
        drops = (choice[:k] + choice[k + 1 :] for choice in choices for k in range(problem.n_forced, problem.s))
        untried = next((fixed for fixed in drops if fixed not in tried), None)
        if untried is None:
            break
        tried.add(untried)
        _extend(search_space, untried, leaders, deadline)
    return leaders.entries


def _extend(search_space: SearchSpace, fixed: Choice, leaders: Leaders, deadline: Deadline) -> None:
    if not deadline.passed:
        advance(search_space, extensions(search_space.problem, fixed), leaders, deadline.left, deadline)


def _completed(search_space: SearchSpace, partial: Choice) -> list[Entry]:
    """A partial support filled up with the most correlated columns, if it can be fitted in a moment."""
    problem = search_space.problem
    taken = set(problem.column[list(partial)])
    others = [c for c in problem.favourite() if problem.column[c] not in taken]
    choice = tuple(sorted([*partial, *others][: problem.s]))
    try:
        return [entry(problem, choice, problem.evaluate(choice, Deadline(0.2).check))]
    except OutOfTime:
        return []
