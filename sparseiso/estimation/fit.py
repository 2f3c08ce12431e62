"""What an estimator returns."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

from sparseiso.core.arrays import Floats, Ints
from sparseiso.design.sample import Covariates, Sample
from sparseiso.estimation.solution import Rule, Solution, Support
from sparseiso.families.measures.tested import Forecast
from sparseiso.families.partial_likelihood import BaselineHazard


class Predictor(Protocol):
    """A fitted function of some of the sample's columns, exact or smooth."""

    @property
    def used(self) -> list[int]:
        """The columns that predictions depend on, ascending."""

    @property
    def directions(self) -> dict[int, int]:
        """The sign of each used column."""

    @property
    def rule(self) -> Rule:
        """How it predicts between the training rows."""

    @property
    def baseline(self) -> BaselineHazard | None:
        """Of a Cox model."""

    @property
    def staircase(self) -> Any:
        """The step function, if it is one exact fit; else None."""

    def by(self, rule: Rule) -> Self:
        """The same fit under another rule."""

    def forecast(self, values: Floats, given: Covariates) -> Forecast:
        """`values` holds the used columns only."""


@dataclass(frozen=True)
class Weighing:
    """What a smooth fit chose among."""

    n_supports: int
    n_considered: int  # the columns that those were drawn from
    has_net: bool = False  # whether an elastic net joined the average


@dataclass(frozen=True)
class Fit:
    solution: Solution
    predictor: Predictor
    candidates: Ints  # the columns left after screening, ascending
    target: Sample  # what was fitted: the sample, or the same rows with a stand-in score as the response
    fitted: Floats
    weighing: Weighing | None = None  # of a smooth fit
    doubted: tuple[int, ...] = ()  # selected columns whose partial slopes oppose their estimated signs
    parts: tuple["Fit", ...] = ()  # for several classes, the fit of each against the rest

    @property
    def best(self) -> Support:
        return self.solution.ranked[0]

    @property
    def stopped(self) -> bool:
        return self.solution.status == "time_limit"

    def forecast(self, rows: Sample) -> Forecast:
        return self.predictor.forecast(rows.X[:, self.predictor.used], rows.given)
