"""The contrasts for which covariates are reported, and which of them the training rows can estimate.

An empty cell of an interaction, or a factor nested in another, makes a column redundant, and the coding leaves it out.
Which one goes depends on the order of the terms and levels. No fitted value does, but a contrast's value can, and that
contrast is then not estimable (Searle, 1971).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Bools, Floats, Ints, sum_by
from sparseiso.core.errors import InputError, listing
from sparseiso.design.covariates.columns import Block, Contrast, CovariateCoding, variables_of
from sparseiso.design.design import Design
from sparseiso.design.frame import Frame
from sparseiso.design.sample import Sample
from sparseiso.design.term_info import TermInfo
from sparseiso.design.terms import Term, covariate_groups, shown, term_matrix

_ROUNDING = 1e-6  # relative to a column's spread
_BACKGROUND_ROWS = 2000  # a cap on the work: past this many distinct rows, neighbours are pooled


@dataclass(frozen=True)
class Aliasing:
    """Its methods take an entry for each of the formula's columns, kept or not, and answer in the model's columns."""

    coding: CovariateCoding
    raw: Floats  # of the training rows, imputed

    def contrast(self, change: Floats) -> Floats | None:
        """None unless the change moves each redundant column as it would in the training rows."""
        coded = change[self.coding.kept] / self.coding.scale @ self._rotation
        loadings, spread = self._loadings
        implied = coded @ loadings
        is_estimable = np.abs(change[self._dropped] - implied) <= _ROUNDING * (spread + np.abs(implied))
        return coded if is_estimable.all() else None

    def hypotheses(self, own: Bools) -> Floats:
        """Independent contrasts, which are all 0 if the `own` columns add nothing to the others."""
        from scipy.linalg import null_space

        slopes = self._rotation[own[self.coding.kept]]
        loadings, spread = self._loadings
        shared = (slopes @ loadings / np.where(spread > 0, spread, 1))[:, ~own[self._dropped]]
        shared = shared[:, (np.abs(shared) > _ROUNDING).any(axis=0)]
        return null_space(shared.T, _ROUNDING).T @ slopes if shared.size else slopes

    @cached_property
    def _rotation(self) -> Floats:
        return self.coding.standardised_slopes(np.eye(len(self.coding.kept)))

    @cached_property
    def _dropped(self) -> Ints:
        return np.setdiff1d(np.arange(self.coding.formula.columns(self.raw[:1]).shape[1]), self.coding.kept)

    @cached_property
    def _loadings(self) -> tuple[Floats, Floats]:
        """Each redundant column's coefficients on the model's columns, within strata; and its spread."""
        if not len(self._dropped):
            return np.empty((len(self.coding.kept), 0)), np.empty(0)
        given, dropped = self.coding.apply(self.raw), self.coding.formula.columns(self.raw)[:, self._dropped]
        columns = np.column_stack([given.Z, dropped - dropped[0]])
        _, stratum, sizes = np.unique(given.stratum, return_inverse=True, return_counts=True)
        columns -= (sum_by(stratum, columns, len(sizes)) / sizes[:, None])[stratum]
        model, redundant = np.split(columns, [len(self.coding.kept)], axis=1)
        return np.linalg.lstsq(model, redundant)[0], np.ptp(dropped, axis=0)


@dataclass(frozen=True)
class Covariate:
    """Variables that are made from the same columns, such as age and I(age**2), and so move together."""

    info: TermInfo
    terms: tuple[Term, ...]  # of each of its places
    aliasing: Aliasing
    w: Floats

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
        return any(k in self.info.places for part in block.parts for k in variables_of(part))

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
        others = {k for part in parts for k in variables_of(part)} - set(self.info.places)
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
            raw[:, self.info.places] = self._variables_at(value)
        means = np.zeros(len(self._own))
        blocks = filter(self._is_in, self.aliasing.coding.formula.blocks)
        means[self._own] = np.concatenate([np.average(block.columns(raw), axis=0, weights=w) for block in blocks])
        return means

    def _variables_at(self, value: float) -> Floats:
        raw = self.aliasing.raw
        lead, rows = self.terms[0], np.flatnonzero(raw[:, self.info.places[0]] == value)
        if len(rows):
            return raw[rows[0], self.info.places]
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
    for places in covariate_groups(design.covariates, [k for part in parts for k in variables_of(part)]):
        terms = tuple(design.covariates[k] for k in places)
        is_factor = terms[0].levels is not None
        codings = [part for part in parts if isinstance(part, Contrast) and part.variable == places[0]]
        reference = float(_reference(codings)) if is_factor else None
        x = design.sample.raw[:, places[0]]
        info = TermInfo.of(terms[0], places, x, w, is_factor=is_factor, stated_reference=reference, is_covariate=True)
        yield Covariate(info, terms, aliasing, w)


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
