"""Predictors and responses: what is needed to compute them again from any data frame."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Floats
from sparseiso.design import coding
from sparseiso.design.coding import Label
from sparseiso.design.expressions.expression import Expression
from sparseiso.design.frame import Frame

Source = str | Expression  # a column's name, or code


def read(source: Source, frame: Frame) -> pd.Series:
    if isinstance(source, str):
        return frame[source]
    return source.evaluate(frame).set_axis(frame.data.index).rename(source.name)


def columns_of(source: Source) -> tuple[str, ...]:
    return (source,) if isinstance(source, str) else source.columns


class Term(NamedTuple):
    """One predictor, or one variable of the covariates."""

    name: str
    source: Source
    levels: tuple[Label, ...] | None = None  # of a factor, lowest first
    indicator: int | None = None  # for C(x), the level that counts as 1
    unordered: bool = False  # a factor as one predictor. A level that is new gets the code after the last
    average: float | None = None  # the value for a new level, of an indicator or of at most two levels in no order

    @property
    def if_new(self) -> float | None:
        """Its value for a level that the fit has not seen, or None if that is refused."""
        return float(len(self.levels or ())) if self.unordered else self.average

    @property
    def learnt(self) -> bool:
        """Whether the training data had a say in what the term means."""
        return self.indicator is not None or (isinstance(self.source, Expression) and bool(self.source.transforms))

    @property
    def whole_name(self) -> str:
        """Its name; or for an indicator, that of its C(x)."""
        return self.name if self.indicator is None else self.name.partition(")[")[0] + ")"

    def values(self, frame: Frame) -> Floats:
        return self.encode(read(self.source, frame))

    def encode(self, column: pd.Series) -> Floats:
        if self.levels is None:
            values = coding.numbers(column, self.name)
            coding.refuse_infinite(values, self.name, column.index)
            return values
        return self.from_codes(self.codes(column))

    def codes(self, column: pd.Series) -> Floats:
        if self.if_new is not None:
            return coding.factor_codes(column, self.levels or ())
        name = self.source if isinstance(self.source, str) else self.name
        return coding.level_codes(column, self.levels or (), name)

    def from_codes(self, codes: Floats) -> Floats:
        values = codes if self.indicator is None else np.where(np.isnan(codes), np.nan, codes == self.indicator)
        return values if self.average is None else np.where(codes == len(self.levels or ()), self.average, values)


def with_averages(terms: Sequence[Term], frame: Frame, X: Floats, w: Floats) -> tuple[Term, ...]:
    """The predictors, ready for new levels. The effect of a 0/1 code is a line, so its mean has the average effect."""

    def averaged(term: Term, x: Floats) -> Term:
        if term.indicator is None and getattr(read(term.source, frame).dtype, "ordered", False):
            return term
        known = ~np.isnan(x) & (w > 0)
        return term._replace(average=float(np.average(x[known], weights=w[known] / w.max()))) if known.any() else term

    return tuple(
        averaged(term, X[:, k]) if term.levels and not term.unordered else term for k, term in enumerate(terms)
    )


def term_matrix(terms: Sequence[Term], frame: Frame) -> Floats:
    """The terms' values, (n, d), with NaN for missing. Plain numeric columns are taken as one block."""
    block = {
        k: frame.position[term.name]
        for k, term in enumerate(terms)
        if term.source == term.name and term.levels is None and term.name in frame and term.name not in frame.duplicates
        if frame.is_plain[frame.position[term.name]]
    }
    X = np.empty((len(frame), len(terms)))
    slots = list(block)
    positions = list(block.values())
    for run in frame.parts(len(block)):
        part = slots[run]
        values = frame.floats(positions[run])
        X[:, slice(part[0], part[-1] + 1) if part[-1] - part[0] < len(part) else part] = values
        is_suspect = (np.abs(values) >= 2.0**53).any(axis=0)  # infinite, or too large: to be looked at closely
        for k in np.flatnonzero(is_suspect).tolist():
            del block[part[k]]
    coded: Term | None = None  # The indicators of one C(x) stand together, and share its codes.
    for k, term in enumerate(terms):
        if term.indicator is not None:
            if coded is None or term.source is not coded.source or term.levels is not coded.levels:
                coded = term
                codes = term.codes(read(term.source, frame))
            X[:, k] = term.from_codes(codes)
        elif k not in block:
            X[:, k] = term.values(frame)
    return X


def shown(term: Term, value: float) -> object:
    """A coded value, as the user knows it."""
    return float(value) if term.levels is None or term.indicator is not None else term.levels[int(value)]


def main_levels(codes: Floats, w: Floats, most: int) -> Floats:
    """The commonest observed code, and then in their order the others of the `most` commonest."""
    observed = ~np.isnan(codes)
    levels, which = np.unique(codes[observed], return_inverse=True)
    kept = levels[np.argsort(-np.bincount(which, w[observed]), kind="stable")[:most]]
    return np.r_[kept[:1], np.sort(kept[1:])]


def covariate_groups(variables: Sequence[Term], places: Iterable[int]) -> list[list[int]]:
    """Variables that are made from the same columns, such as age and I(age**2), are one term. A plain column leads."""
    together: dict[frozenset[str], list[int]] = {}
    for k in dict.fromkeys(places):
        together.setdefault(frozenset(columns_of(variables[k].source)), []).append(k)
    return [sorted(group, key=lambda k: not isinstance(variables[k].source, str)) for group in together.values()]
