"""Each term of an additive fit as an axis: its values in the user's units, and what it adds at each.

The nomogram draws these, and the equation prints them.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.design.covariates.columns import CovariateCoding, variables_of
from sparseiso.design.design import Design
from sparseiso.design.frame import Frame
from sparseiso.design.terms import Term, columns_of, term_matrix
from sparseiso.model.model import Model
from sparseiso.model.terms import NamedTerm, contributions, named_terms, smooth_predictor
from sparseiso.smooth.surface import SmoothPredictor

_GRID = 2001  # values at which a curve is evaluated: far finer than a page can show


@dataclass(frozen=True)
class Axis:
    name: str
    values: Floats  # ascending, in the user's units; or the codes of `levels`
    variables: Floats  # the term's, at each value; then a row for a missing value, if the term has one
    levels: tuple[str, ...] | None = None
    is_whole: bool = False


def additive_terms(model: Model, purpose: str) -> list[NamedTerm]:
    if not isinstance(model.predictor, SmoothPredictor):
        raise InputError(
            f"{purpose} needs a sum of terms, and an exact fit is one step function of all its predictors. Fit it "
            "again with smooth=True, interactions=False."
        )
    for pair in model.predictor.surface.pairs:
        if pair.values.any():
            raise InputError(
                f"{purpose} needs a sum of terms, but {model.terms[pair.first].name!r} and "
                f"{model.terms[pair.second].name!r} act together in this fit. Fit it again with interactions=False."
            )
    terms = named_terms(model)
    owner = {k: term.name for term in terms if term.kind != "predictor" for k in term.places}
    if isinstance(coding := model.inputs.preparation.coding, CovariateCoding):
        for block in coding.formula.blocks:
            if len({owner[k] for part in block.parts for k in variables_of(part)}) > 1:
                raise InputError(
                    f"{purpose} needs a sum of terms, but {block.term!r} is an interaction. Take it out of adjust=."
                )
    return terms


def axes_of(model: Model, terms: list[NamedTerm], design: Design | None) -> list[Axis]:
    """A loaded model has no design."""
    return [_axis(model, term, design, name) for term, name in zip(terms, _plain_columns(model, terms))]


def _variables(model: Model, term: NamedTerm) -> list[Term]:
    return [(model.terms if term.kind == "predictor" else model.inputs.covariates)[k] for k in term.places]


def _plain_columns(model: Model, terms: list[NamedTerm]) -> Iterator[str | None]:
    """For each term, the one numeric column in whose units it can be drawn, as np.log(x) can in those of x."""
    uses = Counter(columns_of(term.variable.source) for term in terms)
    for term in terms:
        source = term.variable.source
        columns = columns_of(source)
        is_clear = len(columns) == 1 and (isinstance(source, str) or uses[columns] == 1)
        yield columns[0] if is_clear and columns[0] in model.ranges and term.variable.levels is None else None


def _axis(model: Model, term: NamedTerm, design: Design | None, column: str | None) -> Axis:
    variables, preparation = _variables(model, term), model.inputs.preparation
    is_predictor = term.kind == "predictor"
    if design is None:
        seen = None
        fills = preparation.fills if is_predictor else preparation.covariate_fills
        has_missing = fills is not None or (is_predictor and preparation.keeps_missing)
    else:
        rows = design.unprepared
        matrix = rows.X[:, model.predictor.used] if is_predictor else rows.raw
        assert matrix is not None
        seen = matrix[:, term.places]
        has_missing = bool(np.isnan(seen).any())
        seen = seen[~np.isnan(seen).any(axis=1)]
    levels = None
    if column is None:
        found = _own_values(model, term, seen)
        values, name = found[:, 0], term.variable.name
        observed = values if seen is None else seen[:, 0]
        if term.variable.levels is not None:
            levels = ("no", "yes") if term.variable.indicator is not None else tuple(map(str, term.variable.levels))
    else:
        values, name = _grid(*model.ranges[column]), column
        found = term_matrix(variables, Frame(pd.DataFrame({column: values}), "newdata"))
        observed = np.array(model.ranges[column])
        if design is not None and seen is not None:
            observed = design.originals.get(column, seen[:, 0])
        defined = ~np.isnan(found).any(axis=1)
        values, found = values[defined], found[defined]
    if has_missing:
        found = np.vstack([found, np.full(len(variables), np.nan)])
    return Axis(name, values, found, levels, not (observed % 1 > 0).any())


def _grid(low: float, high: float) -> Floats:
    """Closer together at the low end, where a log is steep."""
    return np.unique(np.clip(low + (high - low) * np.linspace(0, 1, _GRID) ** 2, low, high))


def _own_values(model: Model, term: NamedTerm, seen: Floats | None) -> Floats:
    """Rows of the term's variables, in the order of the first. `seen` has those of the training rows."""
    variable = term.variable
    if seen is not None and (variable.levels is not None or len(term.places) > 1):
        found = np.unique(seen, axis=0)
        if (np.diff(found[:, 0]) > 0).all():
            return found
        raise InputError(f"{term.name!r} has no one axis, since its columns enter adjust= in several ways.")
    if seen is not None:
        return _grid(seen.min(), seen.max())[:, None]
    if variable.levels is not None and len(term.places) == 1:
        return np.arange(len(variable.levels) if variable.indicator is None else 2.0, dtype=float)[:, None]
    if term.kind == "predictor":
        return _grid(*smooth_predictor(model, "An axis").surface.mains[term.places[0]].knots[[0, -1]])[:, None]
    raise InputError(f"A loaded model does not hold the range of {term.name!r}. Use the fit itself.")


def along(model: Model, terms: list[NamedTerm], axes: list[Axis]) -> list[Floats]:
    """What each term adds along its axis. Terms are additive, so all can run along their axes in the same rows."""
    n_rows = max((len(axis.variables) for axis in axes), default=0)
    X, raw = np.zeros((n_rows, len(model.terms))), np.zeros((n_rows, len(model.inputs.covariates)))
    for term, axis in zip(terms, axes):
        (X if term.kind == "predictor" else raw)[:, term.places] = np.resize(axis.variables, (n_rows, len(term.places)))
    parts = contributions(model, *model.inputs.preparation.fill(X, raw))
    return [part[: len(axis.variables)] for part, axis in zip(parts.T, axes)]


def stratum_names(model: Model) -> list[str]:
    """As each follows a name, with a comma first."""
    coding = model.inputs.preparation.coding
    variables = (
        [model.inputs.covariates[k] for k in coding.formula.strata] if isinstance(coding, CovariateCoding) else []
    )
    names = [""]
    for variable in variables:
        column = ", ".join(columns_of(variable.source))
        names = [f"{name}, {column} = {level}" for name in names for level in variable.levels or ()]
    return names
