"""The best supports found so far, under the tie rule."""

import bisect
import math
import threading
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sparseiso.selection.problem import DECIMALS, Choice, Problem, TieKey
from sparseiso.selection.search.walk import Cutoff

_HALF_STEP = 0.5 * 10.0**-DECIMALS
_ROUNDING = 1e-12  # allowed for in a bound's arithmetic
_LOCK = threading.Lock()  # kept outside the class, so that leaders can be sent to another machine


class Entry(NamedTuple):
    relative: float
    tie: TieKey
    choice: Choice
    loss: float


def entry(problem: Problem, choice: Choice, loss: float) -> Entry:
    return Entry(problem.relative(loss), problem.tie_key(choice), choice, loss)


class Leaders:
    """A ranked list of at most `size` entries, which threads may share."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.entries: list[Entry] = []

    def offer(self, entries: Iterable[Entry]) -> None:
        with _LOCK:
            ranked = self.entries.copy()
            for new in entries:
                place = bisect.bisect_left(ranked, new[:3])
                if place == len(ranked) or ranked[place].choice != new.choice:
                    ranked.insert(place, new)
            self.entries = ranked[: self.size]

    def may_enter(self, floor: float, tie: TieKey) -> bool:
        """Whether a support that is not here yet, with at least this relative loss, could get in."""
        ranked, least = self.entries, round(floor - _ROUNDING, DECIMALS)
        return len(ranked) < self.size or (least, tie) < ranked[-1][:2]

    def cutoff(self) -> Cutoff:
        ranked = self.entries
        if len(ranked) < self.size:
            return Cutoff(math.inf, math.inf, 0.0, 0, np.empty(0, np.int64))
        last = ranked[-1]
        tied, behind = last.relative + _HALF_STEP + _ROUNDING, last.relative - _HALF_STEP + _ROUNDING
        return Cutoff(tied, behind, -last.tie.weakness, last.tie.n_contrary, np.array(last.tie.names, np.int64))
