"""The effects that are wanted, and the columns through which each predictor enters the model that estimates them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sparseiso.core.arrays import Floats, as_counts
from sparseiso.inference.curves import Basis, Indicators, curves_of
from sparseiso.sample.sample import Sample


@dataclass(frozen=True)
class Variable:
    """A predictor, with an effect for each row of `ends`."""

    columns: tuple[int, ...]  # its own; or for C(x), the indicators of every level
    sign: int = 0  # 0 if it is tested on both sides
    levels: Floats | None = None  # of a factor: the codes that are not pooled, with the reference first
    # (effects, 2): a low and a high value. A high value of NaN asks for the effect of a missing value.
    ends: Floats = field(default_factory=lambda: np.empty((0, 2)))

    @property
    def n_predictors(self) -> int:
        """How many it counts as in a correction: one, or for C(x) its indicators but the first."""
        return max(len(self.columns) - 1, 1)

    def values(self, X: Floats) -> Floats:
        """From a table of its own columns."""
        return X[:, 0] if len(self.columns) == 1 else X @ np.arange(len(self.columns))


@dataclass(frozen=True)
class Question:
    """The effects of some predictors, and then those of the covariates."""

    variables: tuple[Variable, ...]
    covariate_changes: Floats  # (contrasts, coded covariates)

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(column for variable in self.variables for column in variable.columns)

    @property
    def n_predictors(self) -> int:
        return sum(variable.n_predictors for variable in self.variables)

    @property
    def owners(self) -> list[int]:
        """For each effect of a predictor, the place of its variable."""
        return [k for k, variable in enumerate(self.variables) for _ in variable.ends]

    @property
    def shares(self) -> Floats:
        """For each effect of a predictor, its share of one predictor's level of significance."""
        return np.array([self.variables[k].n_predictors / len(self.variables[k].ends) for k in self.owners])

    @property
    def size(self) -> int:
        return len(self.owners) + len(self.covariate_changes)


def values_of(variables: Sequence[Variable], X: Floats) -> list[Floats]:
    """X holds the variables' columns only, in their order."""
    starts = np.cumsum([len(variable.columns) for variable in variables])[:-1]
    return [variable.values(part) for variable, part in zip(variables, np.split(X, starts, axis=1))]


def bases_of(question: Question, values: Sequence[Floats], rows: Sample) -> list[Basis]:
    """Indicators for each factor, and a curve for each other predictor."""
    numbers = [x for variable, x in zip(question.variables, values) if variable.levels is None]
    n_indicators = sum(len(v.levels) - 1 - v.n_predictors for v in question.variables if v.levels is not None)
    curves = iter(curves_of(numbers, rows, question.n_predictors, max(n_indicators, 0)))
    return [
        next(curves) if variable.levels is None else Indicators.of(x, as_counts(rows.w), variable.levels)
        for variable, x in zip(question.variables, values)
    ]
