"""Runs the search: first leaders, then the shards in rounds until they are done or time is up."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sparseiso.core.parallel import Deadline, Mapper, Workers
from sparseiso.estimation.solution import Solution, SolverWork
from sparseiso.exact.problem import Problem
from sparseiso.exact.search.certificate import Round, certify
from sparseiso.exact.search.leaders import Entry, Leaders, entry
from sparseiso.exact.search.local import local_search
from sparseiso.exact.search.shard import (
    SearchSpace,
    Shard,
    advance,
    count_supports,
    deal_survivors,
    is_off_course,
    mean_share_done,
    split,
)

# Thresholds on supports times rows. They choose how the work is done, and never change a finished answer.
PARALLEL_WORK = 2_000_000
LOCAL_SEARCH_WORK = 50_000_000
_SHORT = 300  # rows; more than this do not count toward LOCAL_SEARCH_WORK
_CERTIFYING_SHARE = 0.25  # of the time limit
_OFF_COURSE = 1.5  # the time that a search still needs at its latest pace, over the time left
_ROUND_SECONDS = 0.5  # how often progress and pace are looked at
_REMOTE_ROUND_SECONDS = 5.0  # a round elsewhere starts by receiving the ranks and rebuilding the tables


def search(problem: Problem, n_best: int, deadline: Deadline, workers: Workers) -> tuple[Solution, list[Entry]]:
    """The solution, and its ranked supports as positions among the candidates."""
    search_space = SearchSpace(problem)
    leaders = Leaders(n_best)
    # One support is fitted whatever the time limit, so that there is always an answer.
    leaders.offer([entry(problem, problem.favourite(), problem.evaluate(problem.favourite()))])
    work = count_supports(problem) * len(problem.y)
    if work < PARALLEL_WORK:
        workers = replace(workers, n_jobs=1)
    shares_memory = workers.count() == 1 or workers.share_memory()
    with workers.rounds(deadline) as each, workers.bar("supports ruled out") as show:
        if shares_memory:
            search_space.tables(each)
        # On a long table the local search's own exact fits cost more than they save, unless the supports are very many.
        if (
            count_supports(problem) * min(len(problem.y), _SHORT) >= LOCAL_SEARCH_WORK
            and problem.s - problem.n_forced > 2
        ):
            leaders.offer(local_search(search_space, deadline))
        one_round = partial(_round, each, search_space, deadline)
        seconds = _ROUND_SECONDS if shares_memory else _REMOTE_ROUND_SECONDS
        shards = split(problem, min(workers.count(), problem.d))
        shards, proved = _run(problem, shards, leaders, one_round, seconds, deadline, show)
    ranked = leaders.entries
    supports = tuple(problem.support(known.choice, known.loss) for known in ranked)
    n_tied = sum(known.relative == ranked[0].relative for known in ranked)
    if all(shard.done for shard in shards):
        return Solution(supports, supports[0].loss, "optimal", SolverWork("search"), n_tied), ranked
    stopped = SolverWork("search", share_ruled_out=mean_share_done(problem, shards))
    floor = max(problem.unavoidable_loss(), proved * problem.scale) * problem.unit
    return Solution(supports, min(floor, supports[0].loss), "time_limit", stopped, n_tied), ranked


def _run(
    problem: Problem,
    shards: list[Shard],
    leaders: Leaders,
    one_round: Round,
    seconds: float,
    deadline: Deadline,
    show: Callable[[float], object],
) -> tuple[list[Shard], float]:
    """The shards when they are done or time is up; and what `certify` proved, or 0."""
    reserve = _CERTIFYING_SHARE * deadline.left if deadline.left < math.inf else 0.0
    seconds = min(seconds, reserve or seconds)
    proved = share = 0.0
    while not deadline.passed and not all(shard.done for shard in shards):
        before = share
        shards = one_round(shards, leaders, seconds)
        deal_survivors(shards)
        share = mean_share_done(problem, shards)
        show(share)
        # Near the end, a search that is not on course to finish turns to a lower bound, once.
        is_near_end = deadline.left < reserve + seconds / 2
        if is_near_end and is_off_course(before, share, seconds, _OFF_COURSE * deadline.left):
            proved = certify(problem, shards, leaders, one_round, deadline)
            reserve = -math.inf
    return shards, proved


def _round(
    each: Mapper, search_space: SearchSpace, deadline: Deadline, shards: list[Shard], leaders: Leaders, seconds: float
) -> list[Shard]:
    """Threads share `leaders` as they go. Other workers get a copy, which is merged afterwards."""
    finished = [shard for shard in shards if shard.done]
    active = [shard for shard in shards if not shard.done]
    results = each(partial(advance, search_space, leaders=leaders, seconds=seconds, deadline=deadline), active)
    for _, found in results:
        leaders.offer(found.entries)
    advanced = [shard for shard, _ in results]
    unreached = active[len(results) :]  # when the time ran out
    return finished + advanced + unreached
