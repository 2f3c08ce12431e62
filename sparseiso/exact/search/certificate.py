"""A lower bound for a search that will not finish.

The same walk with a lower cutoff is much quicker, since the bounds pass it sooner. If it gets through all that the
search has left, then no support's loss is below that cutoff, or below the best that it found. So cutoffs are tried as
shares of the best loss: a half first, then higher ones while there is time, or lower ones if that was too slow.
"""

import copy
from collections.abc import Callable

from sparseiso.core.parallel import Deadline
from sparseiso.exact.problem import Problem
from sparseiso.exact.search.leaders import Leaders
from sparseiso.exact.search.shard import Shard, is_off_course, mean_share_done

_SHARES = (0.02, 0.1, 0.25, 0.5, 0.7, 0.85, 0.95)  # of the best loss: the cutoffs to try, from a half outward
_ROUNDS = 12  # into which the time is cut, so that a hopeless try is soon given up
_HOPELESS = 3.0  # the time that a try is on course to take, over the time left. The first supports are the slowest
Round = Callable[[list[Shard], Leaders, float], list[Shard]]  # advances the shards for some seconds


def certify(problem: Problem, shards: list[Shard], leaders: Leaders, one_round: Round, deadline: Deadline) -> float:
    """A relative loss such that no support is below both it and the best leader.

    Better supports may join the leaders.
    """
    proved = 0.0
    seconds = deadline.left / _ROUNDS
    place = _SHARES.index(0.5)
    tried: set[int] = set()
    while 0 <= place < len(_SHARES) and place not in tried and leaders.entries[0].relative > 0 and not deadline.passed:
        tried.add(place)
        under = Leaders(1, ceiling=_SHARES[place] * leaders.entries[0].relative)
        is_proved = _gets_through(problem, copy.deepcopy(shards), under, one_round, seconds, deadline)
        leaders.offer(under.entries)
        if is_proved:
            proved = max(proved, under.ceiling * (1 - 1e-9))  # less the rounding of a loss and of a bound
        place += 1 if is_proved else -1
    return proved


def _gets_through(
    problem: Problem, shards: list[Shard], under: Leaders, one_round: Round, seconds: float, deadline: Deadline
) -> bool:
    while not deadline.passed:
        before = mean_share_done(problem, shards)
        had = deadline.left
        shards = one_round(shards, under, seconds)
        if all(shard.done for shard in shards):
            return True
        share = mean_share_done(problem, shards)
        if is_off_course(before, share, had - deadline.left, _HOPELESS * deadline.left):
            break
    return False
