"""Checked settings, which suit any sample with the same columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from sparseiso.core.arrays import Ints
from sparseiso.core.parallel import SERIAL, Workers
from sparseiso.estimation.solution import Loss, Rule, Solver

Method = Literal["ipir", "lpsr", "slpsr", "slpsr-batch"]
METHODS: tuple[Method, ...] = ("ipir", "lpsr", "slpsr", "slpsr-batch")


@dataclass(frozen=True)
class Settings:
    """Columns are positions in the sample. The defaults here are those of every public function."""

    s: int
    signs: Ints  # (d,): values of screening.SIGNS
    name_order: Ints  # (d,): the place of each name in sorted order, for the tie rule
    loss: Loss
    method: Method = "ipir"
    include: tuple[int, ...] = ()
    screen: int | None = None
    bins: int | None = None
    smooth: bool = False
    interactions: bool = True
    precondition: bool = False
    n_best: int = 10
    average: int = 1
    average_all: bool = False  # every shortlisted support, and an additive model
    rule: Rule = "blend"
    solver: Solver = "auto"
    presolve: bool = True
    time_limit: float | None = 60
    seed: int = 0
    workers: Workers = SERIAL

    def for_refits(self) -> Self:
        """The same estimator, without the work that only a summary needs."""
        return replace(self, solver="search", presolve=True, n_best=self.average, workers=SERIAL)

    def among(self, columns: Sequence[int] | Ints) -> Self:
        """The same selection, for a sample that has only these columns. They hold any that are forced."""
        columns = list(columns)
        include = tuple(map(columns.index, self.include))
        return replace(self, signs=self.signs[columns], name_order=self.name_order[columns], include=include)

    def on(self, columns: Sequence[int]) -> Self:
        """The same kind of fit with no selection, for a sample that has only these columns."""
        columns = list(columns)
        plain = type(self)(len(columns), self.signs[columns], self.name_order[columns], self.loss, time_limit=None)
        return replace(plain, smooth=self.smooth, interactions=self.interactions, rule=self.rule).for_refits()
