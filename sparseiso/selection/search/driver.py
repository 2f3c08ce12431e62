"""Runs the search: first incumbents, then the shards in rounds until they are done or time is up."""

import numpy as np
from joblib import delayed

from sparseiso.core.parallel import Deadline, Workers
from sparseiso.selection.problem import Problem, Solution, SolverWork, isotonic_loss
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
    terrain, leaders = Terrain(problem), Leaders(n_best)
    # One support is fitted whatever the time limit, so that there is always an answer.
    leaders.offer([entry(problem, problem.favourite(), problem.evaluate(problem.favourite()))])
    work = count_supports(problem) * len(problem.y)
    if work >= LOCAL_SEARCH_WORK and problem.s - problem.n_forced > 2:
        leaders.offer(local_search(terrain, deadline))
    shards = split(problem, workers.count() if work >= PARALLEL_WORK else 1)
    shards = _run(terrain, shards, leaders, deadline, workers)
    ranked = leaders.entries
    supports = tuple(problem.support(known.choice, known.loss) for known in ranked)
    n_tied = sum(known.relative == ranked[0].relative for known in ranked)
    if all(shard.done for shard in shards):
        return Solution(supports, supports[0].loss, "optimal", SolverWork("search"), n_tied), ranked
    stopped = SolverWork("search", share_ruled_out=_share(problem, shards))
    floor = min(_unavoidable_loss(problem) * problem.unit, supports[0].loss)
    return Solution(supports, floor, "time_limit", stopped, n_tied), ranked


def _run(terrain: Terrain, shards: list[Shard], leaders: Leaders, deadline: Deadline, workers: Workers) -> list[Shard]:
    """Threads share `leaders` as they go. Other workers get a copy, which is merged after each round."""
    local = len(shards) == 1 or workers.share_memory()
    seconds = _ROUND_SECONDS if local else _REMOTE_ROUND_SECONDS
    if local:
        terrain.tables  # noqa: B018 (built once, before the threads start)
    with workers.bar("supports ruled out") as show:
        while not deadline.passed and (active := [shard for shard in shards if not shard.done]):
            jobs = [(terrain, shard, leaders, seconds, deadline.left) for shard in active]
            if local and len(jobs) == 1:
                results = [advance(*jobs[0])]
            else:
                results = workers.pool(batch_size=1, max_nbytes=None)(delayed(advance)(*job) for job in jobs)
            shards = [shard for shard in shards if all(shard is not other for other in active)]
            for shard, found in results:
                shards.append(shard)
                leaders.offer(found.entries)
            show(_share(terrain.problem, shards))
    return shards


def _share(problem: Problem, shards: list[Shard]) -> float:
    return float(np.mean([share_done(problem, shard) for shard in shards]))


def _unavoidable_loss(problem: Problem) -> float:
    """A bound for every support: the loss of the first rows under the order of all candidates at once."""
    if len(problem.ranks) > 2000:  # no two rows will be comparable
        return 0.0
    rows = slice(0, min(2000, 200_000 // len(problem.ranks)))
    return isotonic_loss(problem.ranks[:, rows], problem.y[rows], problem.w[rows], problem.loss)
