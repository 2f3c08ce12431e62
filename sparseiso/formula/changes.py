"""The contrasts for which covariates are reported: a low to a high value, or a reference level to each other level."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Bools, Floats
from sparseiso.core.errors import InputError, listing
from sparseiso.formula.aliasing import Aliasing
from sparseiso.formula.covariates import Block, Contrast, CovariateCoding, variables_of
from sparseiso.formula.design import Design
from sparseiso.formula.frame import Frame
from sparseiso.formula.terms import Term, columns_of, term_matrix
from sparseiso.inference.roles import contrast
from sparseiso.sample.sample import Sample

_BACKGROUND_ROWS = 2000  # a cap on the work: past this many distinct rows, neighbours are pooled


class Change(NamedTuple):
    name: str
    low: object
    high: object
    in_columns: Floats | None  # the mean change in the coded covariates, if it is estimable


def shown(term: Term, value: float) -> object:
    """A coded value, as the user knows it."""
    return float(value) if term.levels is None or term.indicator is not None else term.levels[int(value)]


@dataclass(frozen=True)
class Covariate:
    """Variables that are made from the same columns, such as age and I(age**2), and so move together."""

    terms: tuple[Term, ...]  # the plain column first, if there is one
    places: tuple[int, ...]  # of those among the covariates' variables
    pairs: tuple[tuple[float, float], ...]  # the values that are compared by default
    aliasing: Aliasing
    w: Floats

    def row_name(self, high: float) -> str:
        term = self.terms[0]
        return term.name if len(self.pairs) == 1 else f"{term.name}[{shown(term, high)}]"

    def changes(self, pairs: Sequence[tuple[float | None, float]]) -> list[Floats | None]:
        """For each pair, the change in the coded covariates as this one goes from low to high; None if not estimable.

        It is a mean over the rows, which matters in an interaction. A low of None leaves each row its own value.
        """
        at = {value: self._columns_at(value) for value in {end for pair in pairs for end in pair}}
        return [self.aliasing.contrast(at[high] - at[low]) for low, high in pairs]

    @property
    def hypotheses(self) -> Floats:
        """Contrasts of the coded covariates, which are all 0 if this one adds nothing to the others."""
        return self.aliasing.hypotheses(self._own)

    def _is_in(self, block: Block) -> bool:
        return any(k in self.places for part in block.parts for k in variables_of(part))

    @cached_property
    def _own(self) -> Bools:
        """Which of the formula's columns it has a part in."""
        blocks, row = self.aliasing.coding.formula.blocks, self.aliasing.raw[:1]
        return np.repeat([self._is_in(block) for block in blocks], [block.columns(row).shape[1] for block in blocks])

    @cached_property
    def _background(self) -> tuple[Floats, Floats]:
        """Rows and weights that stand for the variables that it interacts with. Each cell of the factors has one."""
        raw = self.aliasing.raw
        parts = [part for block in self.aliasing.coding.formula.blocks if self._is_in(block) for part in block.parts]
        others = {k for part in parts for k in variables_of(part)} - set(self.places)
        if not others:
            return raw[:1], np.ones(1)
        factors = sorted(others & {part.variable for part in parts if isinstance(part, Contrast)})
        keys = raw[:, factors + sorted(others - set(factors))]
        distinct, first, which = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        opens = np.arange(len(first)) % -(-len(first) // _BACKGROUND_ROWS) == 0
        opens[1:] |= np.diff(distinct[:, : len(factors)], axis=0).any(axis=1)
        starts = np.flatnonzero(opens)
        middles = (starts + np.r_[starts[1:], len(first)]) // 2
        return raw[first[middles]], np.add.reduceat(np.bincount(which.ravel(), self.w), starts)

    def _columns_at(self, value: float | None) -> Floats:
        """The mean of the formula's columns, with this variable set to `value` in every row, or left as it is."""
        raw, w = (self.aliasing.raw, self.w) if value is None else self._background
        if value is not None:
            raw = raw.copy()
            raw[:, self.places] = self._variables_at(value)
        means = np.zeros(len(self._own))
        blocks = filter(self._is_in, self.aliasing.coding.formula.blocks)
        means[self._own] = np.concatenate([np.average(block.columns(raw), axis=0, weights=w) for block in blocks])
        return means

    def _variables_at(self, value: float) -> Floats:
        raw = self.aliasing.raw
        lead, rows = self.terms[0], np.flatnonzero(raw[:, self.places[0]] == value)
        if len(rows):
            return raw[rows[0], self.places]
        if len(self.terms) == 1:
            return np.array([value])
        if not isinstance(lead.source, str) or lead.levels is not None:
            raise InputError(
                f"{listing(term.name for term in self.terms)} move together, and no training row says what the others "
                f"are where the first is {shown(lead, value)!r}. Give contrasts a value that is in the data."
            )
        return term_matrix(self.terms, Frame(pd.DataFrame({lead.source: [value]}), "contrasts"))[0]


def covariates_of(design: Design) -> Iterator[Covariate]:
    coding = design.preparation.coding
    if not isinstance(coding, CovariateCoding) or design.sample.raw is None:
        return
    aliasing = Aliasing(coding, design.preparation.fill(design.sample.X[:0], design.sample.raw)[1])
    w = design.sample.w
    parts = [part for block in coding.formula.blocks for part in block.parts]
    together: dict[frozenset[str], list[int]] = {}
    for variable in dict.fromkeys(k for part in parts for k in variables_of(part)):
        together.setdefault(frozenset(columns_of(design.covariates[variable].source)), []).append(variable)
    for places in together.values():
        places.sort(key=lambda k: not isinstance(design.covariates[k].source, str))
        terms = tuple(design.covariates[k] for k in places)
        low, high = contrast(design.sample.raw[:, places[0]], w)
        pairs = [(low, high)]
        if terms[0].levels is not None:
            reference = _reference([p for p in parts if isinstance(p, Contrast) and p.variable == places[0]])
            pairs = [(reference, level) for level in range(len(terms[0].levels)) if level != reference]
        yield Covariate(terms, tuple(places), tuple(pairs), aliasing, w)


def covariate_changes(design: Design) -> Iterator[Change]:
    for covariate in covariates_of(design):
        term = covariate.terms[0]
        for (low, high), change in zip(covariate.pairs, covariate.changes(covariate.pairs)):
            yield Change(covariate.row_name(high), shown(term, low), shown(term, high), change)


def _reference(codings: list[Contrast]) -> int:
    """The level that a treatment contrast leaves at 0, or else the first."""
    return int((~codings[0].matrix.any(axis=1)).argmax()) if codings else 0


def as_observed(design: Design, rows: Sample, X: Floats, raw: Floats | None) -> Sample:
    """Prepared rows with their missing values put back, from the predictors and covariates as they were read."""
    rows = replace(rows, X=X)
    coding = design.preparation.coding
    if not isinstance(coding, CovariateCoding) or raw is None or not np.isnan(raw).any():
        return rows
    Z = rows.given.Z.copy()
    for column, (block, _) in zip(Z.T, coding.described(np.nan_to_num(raw[:1]))):
        column[np.isnan(raw[:, [k for part in block.parts for k in variables_of(part)]]).any(axis=1)] = np.nan
    return replace(rows, covariates=replace(rows.given, Z=Z))
