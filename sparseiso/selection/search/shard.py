"""A part of the search that can be advanced for a while, anywhere, and handed back."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.parallel import Deadline, Mapper, OutOfTime, in_turn
from sparseiso.native.vectors import aligned_zeros
from sparseiso.selection.problem import Choice, Problem, TieKey
from sparseiso.selection.search.leaders import Leaders, entry
from sparseiso.selection.search.rows import Columns, Rows, lay_out
from sparseiso.selection.search.walk import FIRST, SHARD, SHARDS, STOP, Tree, allocate, walk


class Terrain:
    """A problem with the tables that the walk reads. The tables are rebuilt, not sent, on another machine."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.facts = np.array([problem.starts[problem.group + 1], problem.contrary, problem.name], np.int64)
        self._tables: tuple[Rows, Columns] | None = None

    def tables(self, each: Mapper = in_turn) -> tuple[Rows, Columns]:
        self._tables = self._tables or lay_out(self.problem, each)
        return self._tables

    def __reduce__(self) -> tuple[Any, ...]:
        return Terrain, (self.problem,)


@dataclass
class Shard:
    levels: Ints  # see Tree.levels
    path: Ints
    walked: bool = False
    pending: list[tuple[float, TieKey, Choice]] = field(default_factory=list)  # survivors not yet fitted, best last

    @property
    def done(self) -> bool:
        return self.walked and not self.pending


def _levels(s: int) -> Ints:
    levels = np.zeros((4, s), np.int64)
    levels[SHARDS] = 1
    return levels


def _unbegun(s: int) -> Ints:
    path = aligned_zeros((s,), np.int64)
    path[:] = -1
    return path


def split(problem: Problem, count: int) -> list[Shard]:
    """Disjoint shards that cover all supports. They interleave, so each starts among the promising ones."""
    s, forced = problem.s, problem.n_forced
    shards = []
    for index in range(count):
        levels = _levels(s)
        levels[FIRST] = [0] + [-1] * (s - 1)
        levels[STOP] = problem.starts[[t + 1 if t < forced else problem.d - s + t + 1 for t in range(s)]]
        dividing = s - 2 if s - forced >= 2 else s - 1
        levels[SHARDS, dividing], levels[SHARD, dividing] = count, index
        shards.append(Shard(levels, _unbegun(s)))
    return shards


def extensions(problem: Problem, fixed: Choice) -> Shard:
    """The supports made of `fixed` and any one candidate that is not forced."""
    levels = _levels(len(fixed) + 1)
    levels[FIRST] = [*fixed, problem.starts[problem.n_forced]]
    levels[STOP] = [*(c + 1 for c in fixed), len(problem.column)]
    return Shard(levels, _unbegun(len(fixed) + 1))


def advance(
    terrain: Terrain, shard: Shard, leaders: Leaders, seconds: float, deadline: Deadline
) -> tuple[Shard, Leaders]:
    """Work on a shard for about `seconds`. An exact fit under way then may go on until the deadline."""
    problem, (rows, columns) = terrain.problem, terrain.tables()
    pause = Deadline(min(seconds, deadline.left))
    tree = Tree(problem.strength, terrain.facts, shard.levels)
    space, scratch = allocate(columns, len(shard.path))
    while not shard.done:
        if shard.pending:
            try:
                _fit_next(problem, shard, leaders, deadline)
            except OutOfTime:
                break
        else:
            found, shard.walked = walk(rows, columns, tree, leaders.cutoff(), shard.path, space, scratch)
            survivors = zip(space.floors[:found].tolist(), np.sort(space.survivors[:found]).tolist())
            pending = [(float(f"{floor:.13e}"), problem.tie_key(choice), tuple(choice)) for floor, choice in survivors]
            # `extensions` may offer a column that is fixed already.
            shard.pending = sorted((p for p in pending if len(set(p[1].names)) == len(p[2])), reverse=True)
        if pause.passed:
            break
    return shard, leaders


def _fit_next(problem: Problem, shard: Shard, leaders: Leaders, deadline: Deadline) -> None:
    floor, tie, choice = shard.pending[-1]
    if leaders.may_enter(floor, tie) and all(choice != known.choice for known in leaders.entries):
        leaders.offer([entry(problem, choice, problem.evaluate(choice, deadline.check))])
    shard.pending.pop()


def count_supports(problem: Problem) -> int:
    """The number of supports, counting a set of columns once whatever its signs."""
    return math.comb(problem.d - problem.n_forced, problem.s - problem.n_forced)


def share_done(problem: Problem, shard: Shard) -> float:
    """About what share of its supports a shard has dealt with."""
    if shard.walked:
        return 1 - len(shard.pending) / (count_supports(problem) + len(shard.pending))
    remaining = 0
    begun = [int(c) for c in shard.path[problem.n_forced :] if c >= 0]
    for level, c in enumerate(begun):
        if c < len(problem.group):
            columns_left = problem.d - int(problem.group[c]) - (level < len(begun) - 1)
            remaining += math.comb(columns_left, problem.s - problem.n_forced - level)
    return max(0.0, 1 - remaining / count_supports(problem)) if begun else 0.0
