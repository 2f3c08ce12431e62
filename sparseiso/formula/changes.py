"""The contrasts for which covariates are reported: a low to a high value, or a reference level to each other level."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.formula.adjust import variables_of
from sparseiso.formula.covariates import Contrast, CovariateCoding
from sparseiso.formula.design import Design
from sparseiso.formula.terms import Term, columns_of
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


def covariate_changes(design: Design) -> Iterator[Change]:
    """A covariate that is in an interaction is changed in every row, so its effect is a mean over the rows."""
    coding = design.preparation.coding
    if not isinstance(coding, CovariateCoding) or design.sample.raw is None:
        return
    raw = design.preparation.fill(design.sample.X[:0], design.sample.raw)[1]
    w = design.sample.w
    background = slice(None, None, -(-len(raw) // _BACKGROUND_ROWS))
    parts = [part for block in coding.formula.blocks for part in block.parts]
    # Variables made from the same columns, such as age and I(age**2), move together.
    together: dict[frozenset[str], list[int]] = {}
    for variable in dict.fromkeys(k for part in parts for k in variables_of(part)):
        together.setdefault(frozenset(columns_of(design.covariates[variable].source)), []).append(variable)

    def mean_columns(variables: list[int], lead: int, value: float) -> Floats:
        changed = raw[background].copy()
        changed[:, variables] = raw[(raw[:, lead] == value).argmax(), variables]
        return np.average(coding.apply(changed).Z, axis=0, weights=w[background])

    for variables in together.values():
        lead = min(variables, key=lambda k: not isinstance(design.covariates[k].source, str))
        term = design.covariates[lead]
        pairs = [tuple(contrast(design.sample.raw[:, lead], w))]
        if term.levels is not None:
            reference = _reference([part for part in parts if isinstance(part, Contrast) and part.variable == lead])
            pairs = [(reference, level) for level in range(len(term.levels)) if level != reference]
        for low, high in pairs:
            name = term.name if len(pairs) == 1 else f"{term.name}[{shown(term, high)}]"
            change = mean_columns(variables, lead, high) - mean_columns(variables, lead, low)
            yield Change(name, shown(term, low), shown(term, high), change)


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
