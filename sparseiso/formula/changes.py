"""The contrasts for which covariates are reported: a low to a high value, or a reference level to each other level."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError, listing
from sparseiso.formula.covariates import Contrast, CovariateCoding, variables_of
from sparseiso.formula.design import Design
from sparseiso.formula.frame import Frame
from sparseiso.formula.terms import Term, columns_of, term_matrix
from sparseiso.inference.roles import contrast
from sparseiso.sample.sample import Sample

_BACKGROUND_ROWS = 2000  # a cap on the work: a longer table is thinned evenly to this many


class Change(NamedTuple):
    name: str
    low: object
    high: object
    in_columns: Floats  # the mean change in the coded covariates


def shown(term: Term, value: float) -> object:
    """A coded value, as the user knows it."""
    return float(value) if term.levels is None or term.indicator is not None else term.levels[int(value)]


@dataclass(frozen=True)
class Covariate:
    """Variables that are made from the same columns, such as age and I(age**2), and so move together."""

    terms: tuple[Term, ...]  # the plain column first, if there is one
    places: tuple[int, ...]  # of those among the covariates' variables
    pairs: tuple[tuple[float, float], ...]  # the values that are compared by default
    coding: CovariateCoding
    raw: Floats  # of the training rows, imputed
    w: Floats

    def row_name(self, high: float) -> str:
        term = self.terms[0]
        return term.name if len(self.pairs) == 1 else f"{term.name}[{shown(term, high)}]"

    def columns_at(self, value: float | None) -> Floats:
        """The mean of the coded covariates, with this one set to `value` in every row, or left as it is.

        So the effect of a covariate that is in an interaction is a mean over the rows.
        """
        background = slice(None, None, -(-len(self.raw) // _BACKGROUND_ROWS))
        changed = self.raw[background].copy()
        if value is not None:
            changed[:, self.places] = self._variables_at(value)
        return np.average(self.coding.apply(changed).Z, axis=0, weights=self.w[background])

    def _variables_at(self, value: float) -> Floats:
        lead, rows = self.terms[0], np.flatnonzero(self.raw[:, self.places[0]] == value)
        if len(rows):
            return self.raw[rows[0], self.places]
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
    raw = design.preparation.fill(design.sample.X[:0], design.sample.raw)[1]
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
        yield Covariate(terms, tuple(places), tuple(pairs), coding, raw, w)


def covariate_changes(design: Design) -> Iterator[Change]:
    for covariate in covariates_of(design):
        term = covariate.terms[0]
        for low, high in covariate.pairs:
            change = covariate.columns_at(high) - covariate.columns_at(low)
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
