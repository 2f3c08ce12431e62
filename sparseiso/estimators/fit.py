"""What an estimator returns."""

from dataclasses import dataclass

from sparseiso.core.arrays import Floats, Ints
from sparseiso.estimators.predictor import Predictor
from sparseiso.metrics.tested import Forecast
from sparseiso.sample.sample import Sample
from sparseiso.solvers.selection.problem import Solution, Support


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

    @property
    def best(self) -> Support:
        return self.solution.ranked[0]

    @property
    def stopped(self) -> bool:
        return self.solution.status == "time_limit"

    def forecast(self, rows: Sample) -> Forecast:
        return self.predictor.forecast(rows.X[:, self.predictor.used], rows.given)
