"""The one owner of how a term is reported: its name, levels, reference, default contrast and grid.

The summary, `tidy`, `effects`, the plots and the equation all ask here, so they cannot disagree. Everything rests on
the observed values of the training rows: an imputed value is not one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.design.design import Design
from sparseiso.design.terms import Term, main_levels, shown

_GRID = np.linspace(0.02, 0.98, 25)  # quantiles: enough to draw a curve, and clear of the outliers
_FEW_LEVELS = 10  # of an ordered factor, that get a row each
_FEW_NUMBERS = 6  # distinct values, that are taken for the levels of a grade


class Row(NamedTuple):
    """Two values of a term that are compared, as the user knows them."""

    name: str
    low: object
    high: object


@dataclass(frozen=True)
class TermInfo:
    """Values are coded: a number, a level's place, or NaN for a missing value."""

    term: Term
    places: tuple[int, ...]  # its columns among the predictors, or among the covariates' variables
    values: Floats  # the distinct observed ones, ascending
    weights: Floats  # of each
    is_factor: bool  # whether each level is compared with a reference
    stated_reference: float | None = None  # by C() or by a covariate's contrast
    is_covariate: bool = False
    has_missing_effect: bool = False

    @classmethod
    def of(cls, term: Term, places: Sequence[int], x: Floats, w: Floats, **more: Any) -> "TermInfo":
        known = ~np.isnan(x)
        values, which = np.unique(x[known], return_inverse=True)
        return cls(
            term, tuple(places), values, 1.0 * np.bincount(which, w[known]), **{"is_factor": term.unordered} | more
        )

    @classmethod
    def of_column(cls, design: Design, column: int) -> "TermInfo":
        rows = design.unprepared
        has_missing_effect = rows.recipe.keeps_missing and bool(np.isnan(rows.X[:, column]).any())
        return cls.of(design.terms[column], [column], rows.X[:, column], rows.w, has_missing_effect=has_missing_effect)

    @property
    def name(self) -> str:
        return self.term.name

    @property
    def has_levels(self) -> bool:
        """Whether its values are labels."""
        return self.term.levels is not None and self.term.indicator is None

    def quantiles(self, levels: Any) -> Floats:
        return np.quantile(self.values, levels, weights=self.weights, method="inverted_cdf")

    @property
    def reference(self) -> float:
        """A factor's commonest level, unless one was stated; for any other term, the median."""
        if self.stated_reference is not None:
            return self.stated_reference
        return float(self.values[self.weights.argmax()] if self.is_factor else self.quantiles(0.5))

    @property
    def ends(self) -> tuple[float, float]:
        """The 10th and the 90th percentile, or the extremes where those are equal."""
        low, high = self.quantiles([0.1, 0.9]).tolist()
        return (low, high) if low < high else (float(self.values[0]), float(self.values[-1]))

    def levels(self, most: int | None = None) -> Floats:
        """The reference, and then in their order the others of the `most` commonest."""
        commonest = main_levels(self.values, self.weights, most or len(self.values))
        return np.r_[self.reference, np.setdiff1d(commonest, self.reference)]

    def contrasts(self, most_levels: int | None = None) -> list[tuple[float, float]]:
        """The values that are compared by default. A factor with one observed level is compared with itself."""
        if not self.is_factor:
            return [self.ends]
        reference, *others = self.levels(most_levels).tolist()
        return [(reference, level) for level in others or [reference]]

    @property
    def missing_contrast(self) -> list[tuple[float, float]]:
        return [(self.reference, np.nan)] * self.has_missing_effect

    @property
    def steps(self) -> list[tuple[float, float]]:
        """For an ordered term of few values: from the lowest to each other."""
        most = _FEW_NUMBERS if self.term.levels is None else _FEW_LEVELS
        is_graded = not self.is_factor and 2 < len(self.values) <= most
        return [(self.values[0], value) for value in self.values[1:]] if is_graded else []

    @property
    def grid(self) -> Floats:
        """Where its curve is reported: observed values only."""
        return self.values if self.is_factor or len(self.values) <= _FEW_LEVELS else np.unique(self.quantiles(_GRID))

    def shown(self, value: float) -> object:
        if np.isnan(value):
            return "(missing)" if "missing" in (self.term.levels or ()) else "missing"  # a level may have that name
        return shown(self.term, value)

    def row(self, low: float, high: float, by_level: bool = False) -> Row:
        """A level, a step or a missing value is named after it, unless it is a covariate's only other level."""
        level = self.shown(high)
        is_level = self.is_factor and not (self.is_covariate and len(self.values) == 2)
        label = level if self.has_levels or np.isnan(high) else f"{high:g}"
        return Row(
            f"{self.name}[{label}]" if by_level or is_level or np.isnan(high) else self.name, self.shown(low), level
        )

    def columns_at(self, values: Floats) -> Floats:
        """A predictor's columns at each of these values."""
        codes = values[:, None]
        return (
            codes if len(self.places) == 1 else np.where(np.isnan(codes), np.nan, codes == np.arange(len(self.places)))
        )


def predictor_terms(design: Design, columns: Sequence[int]) -> list[TermInfo]:
    """The indicators of one C(x) make one factor, against its first level, if all of them are among the `columns`."""
    together: dict[object, list[int]] = {}
    for column in columns:
        term = design.terms[column]
        together.setdefault(column if term.indicator is None else term.whole_name, []).append(column)
    found = []
    for places in together.values():
        term, rows = design.terms[places[0]], design.unprepared
        if len(places) == len(term.levels or ()) > 1:
            codes = rows.X[:, places] @ np.arange(len(places))
            whole = term._replace(name=term.whole_name, indicator=None)
            has_missing_effect = TermInfo.of_column(design, places[0]).has_missing_effect
            more = {"is_factor": True, "stated_reference": 0.0, "has_missing_effect": has_missing_effect}
            found.append(TermInfo.of(whole, places, codes, rows.w, **more))
        else:
            found += [TermInfo.of_column(design, column) for column in places]
    return found
