"""The contract between the estimator and the solvers, and the tie rule."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints, near_one, standardised
from sparseiso.estimation.solution import (
    DECIMALS,
    Loss,
    Relaxation,
    Solution,
    SolverWork,
    Support,
    natural_signs,
)
from sparseiso.exact.isotonic.solve import isotonic_classes, squared_loss

Choice = tuple[int, ...]  # positions among a problem's candidates, ascending
LOSS_DIGITS = 11  # significant digits to which losses are compared


def rounded_loss(loss: float) -> float:
    """Two losses tie if they round alike. Their own size sets the scale, so an outlier that both fit hides nothing."""
    return float(f"{loss:.{LOSS_DIGITS - 1}e}")


class TieKey(NamedTuple):
    """Among equal losses the smaller key wins."""

    weakness: float  # minus the sum of absolute rank correlations
    n_contrary: int
    names: tuple[int, ...]
    contrary: tuple[bool, ...]


@dataclass(frozen=True)
class Problem:
    """Choose s candidates of distinct columns, one from each forced column, with the least isotonic loss.

    A candidate is a column with a sign. They are held in the tie rule's order with the forced columns first,
    and a column's two signs are adjacent. So the order of the user's columns is already forgotten.
    """

    ranks: Ints  # (m, n) int32, signed so that the fit increases with each
    column: Ints  # (m,) in the sample
    sign: Ints
    strength: Floats  # absolute rank correlation
    contrary: Bools  # the sign opposes the correlation
    name: Ints  # place of the column's name in sorted order
    y: Floats  # in [-1, 1]; 0 or 1 for misclassification
    w: Floats
    unit: float  # what a loss of 1 here is in the user's units
    weight_unit: float  # the same for a weight of 1
    loss: Loss
    s: int
    n_forced: int

    @cached_property
    def starts(self) -> Ints:
        """The first candidate of each column, and then m."""
        return np.flatnonzero(np.diff(self.column, prepend=-1, append=-1))

    @cached_property
    def group(self) -> Ints:
        """For each candidate, its column's index in `starts`."""
        return np.repeat(np.arange(self.d), np.diff(self.starts))

    @property
    def d(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def scale(self) -> float:
        """The loss of a constant, which makes losses free of units; 1 if that is 0."""
        return null_loss(self.y, self.w, self.loss) or 1.0

    def evaluate(
        self, choice: Sequence[int], poll: Callable[[], None] = lambda: None, limit: float = math.inf
    ) -> float:
        """A support's loss. Infinity may be given for one whose relative loss is over `limit`."""
        return isotonic_loss(self.ranks[list(choice)], self.y, self.w, self.loss, poll, limit * self.scale)

    def relative(self, loss: float) -> float:
        return rounded_loss(loss / self.scale)

    def tie_key(self, choice: Iterable[int]) -> TieKey:
        rows = sorted((int(self.name[c]), bool(self.contrary[c]), float(self.strength[c])) for c in choice)
        names, contrary, strength = zip(*rows)
        return TieKey(-round(sum(strength), DECIMALS), sum(contrary), names, contrary)

    def support(self, choice: Iterable[int], loss: float) -> Support:
        columns, signs = zip(*sorted((int(self.column[c]), int(self.sign[c])) for c in choice))
        return Support(columns, signs, loss * self.unit)

    def by_column(self, values: Floats) -> Floats:
        """A value for each candidate, summed over each column's signs, with the columns ascending."""
        return np.bincount(self.group, values)[np.argsort(self.column[self.starts[:-1]])].astype(np.float64)

    def heuristic(self, choice: Sequence[int], relaxation: Relaxation, finished: bool = True) -> Solution:
        ranked = (self.support(choice, self.evaluate(choice)),)
        return Solution(
            ranked, math.nan, "heuristic" if finished else "time_limit", SolverWork("linprog"), 1, relaxation
        )

    def unavoidable_loss(self) -> float:
        """A bound for every support: the loss of the first rows under the order of all candidates at once."""
        if len(self.ranks) > 2000:  # no two rows will be comparable
            return 0.0
        rows = slice(0, min(2000, 200_000 // len(self.ranks)))
        return isotonic_loss(self.ranks[:, rows], self.y[rows], self.w[rows], self.loss)

    def favourite(self) -> Choice:
        """The support that wins every tie."""
        return tuple(self.starts[: self.s].tolist())


def isotonic_loss(
    ranks: Ints, y: Floats, w: Floats, loss: Loss, poll: Callable[[], None] = lambda: None, limit: float = math.inf
) -> float:
    """The least loss of a function that increases with each row of `ranks`; with no rows, of a constant.

    Infinity may be given for a loss over `limit`.
    """
    if not len(ranks):
        return null_loss(y, w, loss)
    if loss == "squared":
        return squared_loss(ranks, y, w, limit, poll)
    return float(w @ (y - isotonic_classes(ranks, y, w)) ** 2)


def null_loss(y: Floats, w: Floats, loss: Loss) -> float:
    if loss == "squared":
        from_heaviest = y - y[w.argmax()]  # so that neither an offset nor one heavy row costs the mean its digits
        return float(w @ (from_heaviest - w @ from_heaviest / w.sum()) ** 2)
    return float(min(w @ y, w @ (1 - y)))


@dataclass(frozen=True, slots=True)
class Candidates:
    """Columns that may be selected, before their order and signs are laid out. Each array has a row a column."""

    ranks: Ints
    column: Ints
    correlation: Floats
    sign: Ints  # 1, -1, or 0 for both
    forced: Bools
    name: Ints


def pose(candidates: Candidates, y: Floats, w: Floats, loss: Loss, s: int) -> Problem:
    """Lay the candidates out in the tie rule's order, and scale the response and the weights."""
    natural = natural_signs(candidates.correlation)
    strength = np.abs(candidates.correlation)
    opposed = candidates.sign == -natural
    order = np.lexsort((candidates.name, opposed, -strength.round(DECIMALS), ~candidates.forced))
    order = np.repeat(order, np.where(candidates.sign[order] == 0, 2, 1))
    contrary = opposed[order] | (np.diff(order, prepend=-1) == 0)
    sign = np.where(contrary, -natural[order], natural[order])
    ranks = candidates.ranks[order]
    np.subtract(ranks.max(axis=1, keepdims=True), ranks, out=ranks, where=sign[:, None] < 0)
    scaled_y, span = (y, 1.0) if loss == "misclassification" else standardised(y)
    scaled_w = near_one(w)
    weight_unit = float(w.max() / scaled_w.max())
    return Problem(
        ranks=ranks,
        column=candidates.column[order],
        sign=sign,
        strength=strength[order],
        contrary=contrary,
        name=candidates.name[order],
        y=scaled_y,
        w=scaled_w,
        unit=span * span * weight_unit,
        weight_unit=weight_unit,
        loss=loss,
        s=s,
        n_forced=int(candidates.forced.sum()),
    )
