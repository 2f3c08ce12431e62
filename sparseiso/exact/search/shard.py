"""A part of the search that can be advanced for a while, anywhere, and handed back."""

import math
import threading
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import Records
from sparseiso.core.native.vectors import aligned_zeros
from sparseiso.core.parallel import Deadline, Mapper, OutOfTime, in_turn
from sparseiso.exact.problem import Choice, Problem, TieKey
from sparseiso.exact.search.ascent import Rounded, round_response
from sparseiso.exact.search.bounds import allocate_tiles
from sparseiso.exact.search.leaders import Leaders, entry
from sparseiso.exact.search.rows import Columns, SortedRows, lay_out
from sparseiso.exact.search.tree import LEVEL, UNSET, Tree, describe_candidates
from sparseiso.exact.search.walk import Workspace, allocate, walk


class SearchSpace:
    """A problem with the tables that the walk reads. The tables are rebuilt, not sent, on another machine."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.candidates = describe_candidates(problem)
        self._tables: tuple[SortedRows, Columns] | None = None
        self._workspaces: dict[tuple[int, int], Workspace] = {}

    def tables(self, each: Mapper = in_turn) -> tuple[SortedRows, Columns]:
        self._tables = self._tables or lay_out(self.problem, each)
        return self._tables

    @cached_property
    def _rounded(self) -> Rounded:
        return round_response(self.tables()[0])

    @cached_property
    def _n_levels(self) -> int:
        return int(self.problem.ranks.max()) + 1

    def workspace(self, s: int) -> Workspace:
        """This thread's, for supports of s columns. It is kept, since fresh memory is slow to touch."""
        key = threading.get_ident(), s
        if key not in self._workspaces:
            rows, columns = self.tables()
            tiles = allocate_tiles(rows, columns, self._rounded, self._n_levels, s)
            self._workspaces[key] = allocate(columns, tiles, s)
        return self._workspaces[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return SearchSpace, (self.problem,)


class Survivor(NamedTuple):
    """A support that no bound ruled out. Survivors sort most promising first."""

    floor: float
    tie: TieKey
    choice: Choice


@dataclass
class Shard:
    levels: Records  # (s,) LEVEL: its part of the tree
    path: Ints  # (s,): where the walk goes on
    walked: bool = False
    pending: list[Survivor] = field(default_factory=list)  # not yet fitted, best last

    @property
    def done(self) -> bool:
        return self.walked and not self.pending


def _whole_shard(first: list[int], stop: list[int]) -> Shard:
    """Every support whose levels lie in these ranges, with the walk not begun."""
    levels = np.zeros(len(first), LEVEL)
    levels["first"] = first
    levels["stop"] = stop
    levels["n_shards"] = 1
    path = aligned_zeros((len(first),), np.int64)
    path[:] = UNSET
    return Shard(levels, path)


def split(problem: Problem, count: int) -> list[Shard]:
    """Disjoint shards that cover all supports. They interleave, so each starts among the promising ones."""
    s = problem.s
    first = [0] + [UNSET] * (s - 1)
    # A forced level has one column to take. Any other must leave a column for each level below it.
    last_columns = [depth if depth < problem.n_forced else problem.d - s + depth for depth in range(s)]
    stop = [problem.starts[column + 1] for column in last_columns]
    # Dividing above the last level leaves each node's last columns together, to be sifted once.
    dividing = s - 2 if s - problem.n_forced >= 2 else s - 1
    shards = [_whole_shard(first, stop) for _ in range(count)]
    for index, shard in enumerate(shards):
        shard.levels["n_shards"][dividing] = count
        shard.levels["shard"][dividing] = index
    return shards


def extensions(problem: Problem, fixed: Choice) -> Shard:
    """The supports made of `fixed` and any one candidate that is not forced."""
    first = [*fixed, problem.starts[problem.n_forced]]
    stop = [*(c + 1 for c in fixed), len(problem.column)]
    return _whole_shard(first, stop)


def advance(
    search_space: SearchSpace, shard: Shard, leaders: Leaders, seconds: float, deadline: Deadline
) -> tuple[Shard, Leaders]:
    """Work on a shard for about `seconds`. An exact fit under way then may go on until the deadline."""
    problem = search_space.problem
    rows, columns = search_space.tables()
    pause = Deadline(min(seconds, deadline.left))
    tree = Tree(search_space.candidates, shard.levels)
    space = search_space.workspace(len(shard.path))
    while not shard.done:
        if shard.pending:
            try:
                _fit_next(problem, shard, leaders, deadline)
            except OutOfTime:
                break
        else:
            n_found, shard.walked = walk(rows, columns, tree, leaders.cutoff(), shard.path, space)
            shard.pending = sorted(_survivors(problem, space, n_found), reverse=True)
        if pause.passed:
            break
    return shard, leaders


def _survivors(problem: Problem, space: Workspace, n_found: int) -> list[Survivor]:
    survivors = []
    for floor, choice in zip(space.floors[:n_found].tolist(), np.sort(space.survivors[:n_found]).tolist()):
        tie = problem.tie_key(choice)
        if len(set(tie.names)) == len(choice):  # `extensions` may offer a column that is fixed already
            rounded = float(f"{floor:.13e}")  # so that the tie rule, and not rounding, orders equal bounds
            survivors.append(Survivor(rounded, tie, tuple(choice)))
    return survivors


def _fit_next(problem: Problem, shard: Shard, leaders: Leaders, deadline: Deadline) -> None:
    floor, tie, choice = shard.pending[-1]
    if leaders.may_enter(floor, tie) and all(choice != known.choice for known in leaders.entries):
        loss = problem.evaluate(choice, deadline.check, leaders.cutoff().tied)
        if loss < math.inf:
            leaders.offer([entry(problem, choice, loss)])
    shard.pending.pop()


def deal_survivors(shards: list[Shard]) -> None:
    """Share out the survivors that wait to be fitted.

    On a long table they are most of the work, and one shard may hold them all.
    """
    waiting = sorted((survivor for shard in shards for survivor in shard.pending), reverse=True)
    for index, shard in enumerate(shards):
        shard.pending = waiting[index :: len(shards)]


def count_supports(problem: Problem) -> int:
    """The number of supports, counting a set of columns once whatever its signs."""
    return math.comb(problem.d - problem.n_forced, problem.s - problem.n_forced)


def mean_share_done(problem: Problem, shards: list[Shard]) -> float:
    return float(np.mean([_share_done(problem, shard) for shard in shards]))


def _share_done(problem: Problem, shard: Shard) -> float:
    """About what share of its supports a shard has dealt with."""
    if shard.walked:
        return 1 - len(shard.pending) / (count_supports(problem) + len(shard.pending))
    remaining = 0
    begun = [int(c) for c in shard.path[problem.n_forced :] if c != UNSET]
    for level, c in enumerate(begun):
        if c < len(problem.group):
            columns_left = problem.d - int(problem.group[c])
            if level < len(begun) - 1:  # the deeper levels count what is left under this column
                columns_left -= 1
            remaining += math.comb(columns_left, problem.s - problem.n_forced - level)
    return max(0.0, 1 - remaining / count_supports(problem)) if begun else 0.0


def is_off_course(before: float, share: float, seconds: float, allowed: float) -> bool:
    """Whether over `allowed` more seconds are needed, at the pace that the share done has risen from `before`."""
    return (1 - share) * seconds > allowed * (share - before)
