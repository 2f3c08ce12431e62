"""Runs the search: first leaders, then the shards in rounds until they are done or time is up."""

from dataclasses import replace
from functools import partial

import numpy as np

from sparseiso.core.parallel import Deadline, Mapper, Workers
from sparseiso.selection.problem import Problem, Solution, SolverWork
from sparseiso.selection.search.leaders import Entry, Leaders, entry
from sparseiso.selection.search.local import local_search
from sparseiso.selection.search.shard import Shard, Terrain, advance, count_supports, share_done, split

# Thresholds on supports times rows. They choose how the work is done, and never change a finished answer.
PARALLEL_WORK = 2_000_000
LOCAL_SEARCH_WORK = 50_000_000
_ROUND_SECONDS = 0.5
_REMOTE_ROUND_SECONDS = 5.0  # a round elsewhere starts by receiving the ranks and rebuilding the tables


def search(problem: Problem, n_best: int, deadline: Deadline, workers: Workers) -> tuple[Solution, list[Entry]]:
    """The solution, and its ranked supports as positions among the candidates."""
    terrain = Terrain(problem)
    leaders = Leaders(n_best)
    # One support is fitted whatever the time limit, so that there is always an answer.
    leaders.offer([entry(problem, problem.favourite(), problem.evaluate(problem.favourite()))])
    work = count_supports(problem) * len(problem.y)
    if work < PARALLEL_WORK:
        workers = replace(workers, n_jobs=1)
    shares_memory = workers.count() == 1 or workers.share_memory()
    with workers.rounds(deadline) as each, workers.bar("supports ruled out") as show:
        if shares_memory:
            terrain.tables(each)
        if work >= LOCAL_SEARCH_WORK and problem.s - problem.n_forced > 2:
            leaders.offer(local_search(terrain, deadline))
        shards = split(problem, min(workers.count(), problem.d))
        seconds = _ROUND_SECONDS if shares_memory else _REMOTE_ROUND_SECONDS
        while not deadline.passed and not all(shard.done for shard in shards):
            shards = _round(each, terrain, shards, leaders, seconds, deadline)
            show(_share(problem, shards))
    ranked = leaders.entries
    supports = tuple(problem.support(known.choice, known.loss) for known in ranked)
    n_tied = sum(known.relative == ranked[0].relative for known in ranked)
    if all(shard.done for shard in shards):
        return Solution(supports, supports[0].loss, "optimal", SolverWork("search"), n_tied), ranked
    stopped = SolverWork("search", share_ruled_out=_share(problem, shards))
    floor = min(problem.unavoidable_loss() * problem.unit, supports[0].loss)
    return Solution(supports, floor, "time_limit", stopped, n_tied), ranked


def _round(
    each: Mapper, terrain: Terrain, shards: list[Shard], leaders: Leaders, seconds: float, deadline: Deadline
) -> list[Shard]:
    """Threads share `leaders` as they go. Other workers get a copy, which is merged afterwards."""
    finished = [shard for shard in shards if shard.done]
    active = [shard for shard in shards if not shard.done]
    results = each(partial(advance, terrain, leaders=leaders, seconds=seconds, deadline=deadline), active)
    for _, found in results:
        leaders.offer(found.entries)
    advanced = [shard for shard, _ in results]
    unreached = active[len(results) :]  # when the time ran out
    return finished + advanced + unreached


def _share(problem: Problem, shards: list[Shard]) -> float:
    return float(np.mean([share_done(problem, shard) for shard in shards]))
