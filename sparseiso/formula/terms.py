"""Predictors and responses: what is needed to compute them again from any data frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError, listing
from sparseiso.formula import coding
from sparseiso.formula.coding import Label
from sparseiso.formula.expression import Expression
from sparseiso.formula.frame import Frame, is_plain_number, quoted

Source = str | Expression  # a column's name, or code


def read(source: Source, frame: Frame) -> pd.Series:
    if isinstance(source, str):
        return frame[source]
    return source.evaluate(frame).set_axis(frame.data.index).rename(source.name)


def columns_of(source: Source) -> tuple[str, ...]:
    return (source,) if isinstance(source, str) else source.columns


class Term(NamedTuple):
    """One ordered predictor."""

    name: str
    source: Source
    levels: tuple[Label, ...] | None = None  # of a factor, lowest first
    indicator: int | None = None  # for C(x), the level that counts as 1

    @property
    def learnt(self) -> bool:
        """Whether the training data had a say in what the term means."""
        return self.indicator is not None or (isinstance(self.source, Expression) and bool(self.source.transforms))

    def values(self, frame: Frame) -> Floats:
        return self.encode(read(self.source, frame))

    def encode(self, column: pd.Series) -> Floats:
        if self.levels is None:
            values = coding.numbers(column, self.name)
            coding.refuse_infinite(values, self.name, column.index)
            return values
        return self.from_codes(self.codes(column))

    def codes(self, column: pd.Series) -> Floats:
        name = self.source if isinstance(self.source, str) else self.name
        return coding.level_codes(column, self.levels or (), name)

    def from_codes(self, codes: Floats) -> Floats:
        return codes if self.indicator is None else np.where(np.isnan(codes), np.nan, codes == self.indicator)


def term_matrix(terms: Sequence[Term], frame: Frame) -> Floats:
    """The terms' values, (n, d), with NaN for missing. Plain numeric columns are taken as one block."""
    dtypes = frame.data.dtypes.tolist()
    block = {
        k: frame.position[term.name]
        for k, term in enumerate(terms)
        if term.source == term.name and term.levels is None and term.name in frame and term.name not in frame.duplicates
        if is_plain_number(dtypes[frame.position[term.name]])
    }
    X = np.empty((len(frame), len(terms)))
    slots = list(block)
    positions = list(block.values())
    width = max(8, 500_000 // max(len(frame), 1))
    for start in range(0, len(block), width):
        part = slots[start : start + width]
        values = frame.data.iloc[:, positions[start : start + width]].to_numpy(dtype=np.float64)
        X[:, slice(part[0], part[-1] + 1) if part[-1] - part[0] < len(part) else part] = values
        for k in np.flatnonzero(
            (np.abs(values) >= 2.0**53).any(axis=0)
        ).tolist():  # infinite, or too large: look closely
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


@dataclass(frozen=True)
class Response:
    """A number, a survival time, or two classes, which are fitted as the indicator of the positive one."""

    name: str
    source: Source
    classes: tuple[Any, Any] | None = None  # negative, positive
    units: tuple[float, float] = (0.0, 1.0)  # what fitted values of 0 and 1 are shown as
    event: Source | None = None  # for Surv(time, event), where `source` is the time

    def values(self, frame: Frame) -> Floats:
        levels = None if self.classes is None else tuple(coding.plain(label) for label in self.classes)
        values = Term(self.name, self.source, levels).values(frame)
        if self.event is not None and (negative := values < 0).any():
            raise InputError(
                f"{self.name} has the negative time {values[negative][0]:g} at row {frame.data.index[negative][0]}. "
                "Times must be 0 or more."
            )
        return values

    def events(self, frame: Frame) -> Floats | None:
        """1 for an event, 0 for a censored time and NaN for missing; None unless this is a survival response."""
        if self.event is None:
            return None
        column = read(self.event, frame)
        if others := [level for level in coding.observed_levels(column) if level not in (0, 1)]:
            example = f"{quoted(columns_of(self.event)[0])} == {coding.plain(others[-1])!r}"
            advice = f"Say which value is an event, as in {example}." if len(others) < 6 else "The time comes first."
            raise InputError(
                f"The event in {self.name} must be 0 or 1, or boolean, but has {listing(others)}. {advice}"
            )
        return coding.numbers(column, self.name)

    def in_units(self, fitted: Floats) -> Floats:
        return self.units[0] + self.stretch * fitted

    @property
    def stretch(self) -> float:
        return self.units[1] - self.units[0]


def learn_response(name: str, source: Source, values: pd.Series, positive: object) -> Response:
    """Decide what kind of response `values` is. They are the rows that will be fitted."""
    levels = coding.observed_levels(values)
    if len(levels) == 1:
        raise InputError(
            f"The response {name!r} is constant: every usable row has {listing(levels)}. There is nothing to explain; "
            "check the column and the rows that were dropped."
        )
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    numeric = not categorical and coding.holds_numbers(values)
    if len(levels) == 2:
        return _binary_response(name, source, levels, numeric, positive)
    if not numeric:
        coding.refuse_misspelt(levels, name)
    if not numeric and (categorical or not coding.looks_like_numbers(levels)):
        raise InputError(
            f"The response {name!r} has {len(levels):,} classes ({listing(levels)}), and only two can be fitted. Mend "
            f"any misspelt labels, or compare one class with the rest, as in I({name} == "
            f"{coding.plain(levels[-1])!r}), or give ordered classes numeric scores."
        )
    if positive is not None:
        raise InputError(f"positive={positive!r} needs a two-valued response, but {name!r} has {len(levels):,} values.")
    return Response(name, source)


def _binary_response(name: str, source: Source, levels: list[Any], numeric: bool, positive: object) -> Response:
    if positive is not None:
        known = [coding.plain(level) for level in levels]
        if coding.plain(positive) not in known:
            raise InputError(f"positive={positive!r} is not a class of {name!r}. Use one of {listing(levels)}.")
        if coding.plain(positive) == known[0]:
            levels = levels[::-1]
    if not numeric or set(levels) == {0, 1}:
        return Response(name, source, (levels[0], levels[1]))
    coding.refuse_infinite(np.array(levels, float), name, pd.Index(["values"] * 2))
    return Response(name, source, (levels[0], levels[1]), (float(levels[0]), float(levels[1])))
