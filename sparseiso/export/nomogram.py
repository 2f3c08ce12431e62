"""A nomogram of an additive fit: read each term's points from the top axis, add them, and read the prediction below.

This module finds what each axis says, and `rulers.py` chooses the ticks and draws them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.design.covariates.columns import CovariateCoding, variables_of
from sparseiso.design.design import Design
from sparseiso.design.frame import Frame
from sparseiso.design.terms import Term, columns_of, term_matrix
from sparseiso.export import rulers
from sparseiso.export.rulers import WIDTH, Scale
from sparseiso.families.abilities import CompetingRisks, Labelled, Survival, TwoClasses
from sparseiso.model.model import Model
from sparseiso.model.terms import NamedTerm, contributions, named_terms, of_training_rows, smooth_predictor
from sparseiso.smooth.surface import SmoothPredictor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GRID = 2001  # values at which a curve is evaluated: far finer than a page can show
_NEGLIGIBLE = 1.0  # points; terms that together span less are left out, since no ruler reads so finely
_LEAST_CHANCE = 0.001  # a probability's axis ends this far from 0 and 1


@dataclass(frozen=True)
class _Axis:
    name: str
    values: Floats  # ascending, in the user's units; or the codes of `levels`
    variables: Floats  # the term's, at each value; then a row for a missing value, if the term has one
    levels: tuple[str, ...] | None = None
    is_whole: bool = False


def nomogram(model: Model, design: Design | None, times: Sequence[float], ax: "Axes | None") -> "Axes":
    """`times` are those of a survival model's axes. A loaded model has no design."""
    terms = _additive_terms(model)
    axes = [_axis(model, term, design, name) for term, name in zip(terms, _plain_columns(model, terms))]
    parts = _parts(model, terms, axes)
    per_point = max(map(np.ptp, parts), default=0.0) / WIDTH
    if not per_point:
        raise InputError("This fit predicts the same for every row, so it has no nomogram. See summary().")
    spans = np.array([np.ptp(part) for part in parts]) / per_point
    order = np.argsort(spans)
    hidden = set(order[spans[order].cumsum() < _NEGLIGIBLE].tolist())
    at_zero = sum(part.min() + np.ptp(part) / 2 * (k in hidden) for k, part in enumerate(parts))
    scales = [
        _term_scale(axis, (part - part.min()) / per_point)
        for k, (axis, part) in enumerate(zip(axes, parts))
        if k not in hidden
    ]
    low, high = 0.0, spans.sum()
    if design is not None:  # few rows are extreme in every term at once
        links = of_training_rows(model, design).iloc[:, 1:].sum(axis=1)
        low, high = np.clip((np.array([links.min(), links.max()]) - at_zero) / per_point, low, high)
    totals = np.linspace(*rulers.round_ends(low, high), _GRID)
    below = [Scale("Total points", totals, np.linspace(0, WIDTH, _GRID), is_points=True)]
    below += _prediction_scales(model, at_zero + per_point * totals, times)
    note = f"Not shown: {len(hidden)} of the terms, which together span less than one point." if hidden else ""
    return rulers.draw(scales, below, note, ax)


def _additive_terms(model: Model) -> list[NamedTerm]:
    if not isinstance(model.predictor, SmoothPredictor):
        raise InputError(
            "A nomogram needs a sum of terms, and an exact fit is one step function of all its predictors. Fit it "
            "again with smooth=True, interactions=False."
        )
    for pair in model.predictor.surface.pairs:
        if pair.values.any():
            raise InputError(
                f"A nomogram needs a sum of terms, but {model.terms[pair.first].name!r} and "
                f"{model.terms[pair.second].name!r} act together in this fit. Fit it again with interactions=False."
            )
    terms = named_terms(model)
    owner = {k: term.name for term in terms if term.kind != "predictor" for k in term.places}
    if isinstance(coding := model.inputs.preparation.coding, CovariateCoding):
        for block in coding.formula.blocks:
            if len({owner[k] for part in block.parts for k in variables_of(part)}) > 1:
                raise InputError(
                    f"A nomogram needs a sum of terms, but {block.term!r} is an interaction. Take it out of adjust=."
                )
    return terms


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


def _axis(model: Model, term: NamedTerm, design: Design | None, column: str | None) -> _Axis:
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
    return _Axis(name, values, found, levels, not (observed % 1 > 0).any())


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
        raise InputError(f"A nomogram has no axis for {term.name!r}, whose columns enter adjust= in several ways.")
    if seen is not None:
        return _grid(seen.min(), seen.max())[:, None]
    if variable.levels is not None and len(term.places) == 1:
        return np.arange(len(variable.levels) if variable.indicator is None else 2.0, dtype=float)[:, None]
    if term.kind == "predictor":
        return _grid(*smooth_predictor(model, "A nomogram").surface.mains[term.places[0]].knots[[0, -1]])[:, None]
    raise InputError(f"A loaded model does not hold the range of {term.name!r}. Draw the nomogram from the fit itself.")


def _parts(model: Model, terms: list[NamedTerm], axes: list[_Axis]) -> list[Floats]:
    """What each term adds along its axis. Terms are additive, so all can run along their axes in the same rows."""
    n_rows = max((len(axis.variables) for axis in axes), default=0)
    X, raw = np.zeros((n_rows, len(model.terms))), np.zeros((n_rows, len(model.inputs.covariates)))
    for term, axis in zip(terms, axes):
        (X if term.kind == "predictor" else raw)[:, term.places] = np.resize(axis.variables, (n_rows, len(term.places)))
    parts = contributions(model, *model.inputs.preparation.fill(X, raw))
    return [part[: len(axis.variables)] for part, axis in zip(parts.T, axes)]


def _term_scale(axis: _Axis, points: Floats) -> Scale:
    count = len(axis.values)
    levels = None if axis.levels is None else tuple(axis.levels[int(code)] for code in axis.values)
    missing = float(points[-1]) if len(points) > count else None
    return Scale(axis.name, axis.values, points[:count], levels, missing, axis.is_whole)


def _prediction_scales(model: Model, links: Floats, times: Sequence[float]) -> list[Scale]:
    """`links` are the sums of the terms, evenly across the page."""
    predictor = smooth_predictor(model, "A nomogram")
    family = predictor.family
    forecast = family.forecast(links, predictor.link_model.own)
    chances: dict[str, Floats] = {}
    if isinstance(family, TwoClasses):
        chances[family.axis_label()] = forecast.value
    elif isinstance(family, Labelled):
        at_least = family.probabilities(forecast)[:, ::-1].cumsum(axis=1)[:, ::-1]
        chances = {f"P({family.response} ≥ {level})": p for level, p in zip(family.labels[1:], at_least.T[1:])}
    elif isinstance(family, Survival) and (baseline := predictor.baseline) is not None:
        for stratum, name in enumerate(_strata(model)):
            known = np.array([time for time in times if time <= baseline.follow_up[stratum]])
            survival = baseline.survival(links, np.full(len(links), stratum), known)
            label, shares = (
                ("Incidence by", 1 - survival) if isinstance(family, CompetingRisks) else ("Survival at", survival)
            )
            chances |= {f"{label} {time:g}{name}": p for time, p in zip(known, shares.T)}
    across = np.linspace(0, WIDTH, len(links))
    scales = []
    for name, chance in chances.items():
        shown = np.flatnonzero((chance > _LEAST_CHANCE) & (chance < 1 - _LEAST_CHANCE))
        shown = shown[np.argsort(chance[shown])]
        if len(shown) > 1:
            scales.append(Scale(name, chance[shown], across[shown], is_prediction=True))
    return scales or [Scale(family.axis_label(), family.in_units(forecast.value), across, is_prediction=True)]


def _strata(model: Model) -> list[str]:
    """What follows an axis's name, for each stratum."""
    coding = model.inputs.preparation.coding
    variables = (
        [model.inputs.covariates[k] for k in coding.formula.strata] if isinstance(coding, CovariateCoding) else []
    )
    names = [""]
    for variable in variables:
        column = ", ".join(columns_of(variable.source))
        names = [f"{name}, {column} = {level}" for name in names for level in variable.levels or ()]
    return names
