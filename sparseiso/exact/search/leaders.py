"""The best supports found so far, under the tie rule. The last of them sets the cutoff for the walk."""

import bisect
import math
import threading
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sparseiso.exact.problem import LOSS_DIGITS, Choice, Problem, TieKey, rounded_loss
from sparseiso.exact.search.tree import Cutoff

_ROUNDING = 1e-12  # the share of a bound that is allowed for its arithmetic
_LOCK = threading.Lock()  # kept outside the class, so that leaders can be sent to another machine


class Entry(NamedTuple):
    """A fitted support. Entries sort best first."""

    relative: float  # the loss as a share of a constant's, rounded so that near losses tie
    tie: TieKey
    choice: Choice
    loss: float


def entry(problem: Problem, choice: Choice, loss: float) -> Entry:
    return Entry(problem.relative(loss), problem.tie_key(choice), choice, loss)


class Leaders:
    """A ranked list of at most `size` entries, which threads may share. A support above `ceiling` is not sought."""

    def __init__(self, size: int, ceiling: float = math.inf) -> None:
        self.size = size
        self.ceiling = ceiling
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
        ranked = self.entries
        least = rounded_loss(floor * (1 - _ROUNDING))
        return floor <= self.ceiling and (len(ranked) < self.size or (least, tie) < ranked[-1][:2])

    def cutoff(self) -> Cutoff:
        """Until the list is full, only the ceiling cuts off."""
        ranked = self.entries
        best = ranked[0].relative if ranked else 1.0
        if len(ranked) < self.size or ranked[-1].relative > self.ceiling:
            return Cutoff(self.ceiling, self.ceiling, 0.0, 0, np.empty(0, np.int64), best)
        last = ranked[-1]
        tied, behind = _tying_losses(last.relative)
        return Cutoff(tied, behind, -last.tie.weakness, last.tie.n_contrary, np.array(last.tie.names, np.int64), best)


def _tying_losses(relative: float) -> tuple[float, float]:
    """A `Cutoff`'s `tied` and `behind`: the top and the bottom of the range of losses that round to `relative`.

    Both are raised a little, so that a bound that is too high by its own arithmetic drops nothing.
    """
    if relative == 0:
        return 0.0, -1.0
    allowance = relative * _ROUNDING
    # The two steps differ at a power of ten.
    step_up = 10.0 ** (math.floor(math.log10(relative + allowance)) + 1 - LOSS_DIGITS)
    step_down = 10.0 ** (math.floor(math.log10(relative - allowance)) + 1 - LOSS_DIGITS)
    return relative + step_up / 2 + allowance, relative - step_down / 2 + allowance
