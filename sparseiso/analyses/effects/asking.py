"""What `effects` reports of each term: the values that are compared, and the user's names for them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sparseiso.analyses.effects.question import CovariateTerm, Question, Variable, clusters, stand_ins
from sparseiso.core.arguments import number_between
from sparseiso.core.arrays import Floats, sum_by
from sparseiso.core.errors import InputError, listing
from sparseiso.design.coding import level_places
from sparseiso.design.covariates.changes import Covariate, covariates_of
from sparseiso.design.design import Design
from sparseiso.design.frame import suggest
from sparseiso.design.preparation import medians
from sparseiso.design.terms import Term, contrast, shown
from sparseiso.estimation.solution import Support
from sparseiso.linear.curves import main_levels

_GRID = np.linspace(0.02, 0.98, 25)  # quantiles: enough to draw a curve, and clear of the outliers
_FEW_LEVELS = 10  # of an ordered factor, that get a row each
_FEW_NUMBERS = 6  # distinct values, that are taken for the levels of a grade


class Row(NamedTuple):
    name: str
    low: object
    high: object


@dataclass(frozen=True)
class TermLabels:
    """In the order of the term's contrasts."""

    name: str
    effects: list[Row]
    steps: list[Row]
    grid: list[object]
    has_levels: bool


def question_of(design: Design, support: Support, contrasts: object) -> tuple[Question, list[TermLabels]]:
    """The labels are for each predictor, and then each covariate."""
    plain = list(_variables(design, support))
    terms = [_term_of(design, variable) for variable in plain]
    covariates = list(covariates_of(design))
    wanted = _checked(contrasts, [*terms, *(covariate.terms[0] for covariate in covariates)])
    alike = stand_ins(design.sample, [variable.columns[0] for variable in plain])
    plain = [replace(own, stand_ins=others * (own.levels is None)) for own, others in zip(plain, alike)]
    joined = clusters([own.columns + own.stand_ins for own in plain])
    variables = tuple(
        _with_contrasts(design, replace(variable, cluster=cluster), term, wanted)
        for variable, term, cluster in zip(plain, terms, joined)
    )
    labels = [_labels(design, variable, term) for variable, term in zip(variables, terms)]
    coded = [_of_covariate(design, covariate, wanted) for covariate in covariates]
    return Question(variables, tuple(term for term, _ in coded)), labels + [own for _, own in coded]


def _variables(design: Design, support: Support) -> Iterator[Variable]:
    """The indicators of C(x) make one factor, if all of them are in the fit."""
    together: dict[object, list[int]] = {}
    for column in support.columns:
        term = design.terms[column]
        together.setdefault(column if term.indicator is None else term.whole_name, []).append(column)
    signs = dict(zip(support.columns, support.signs))
    for columns in together.values():
        if len(columns) == len(design.terms[columns[0]].levels or ()) > 1:
            yield Variable(tuple(columns), levels=np.arange(len(columns), dtype=float))
        else:
            yield from (Variable((column,), signs[column]) for column in columns)


def _term_of(design: Design, variable: Variable) -> Term:
    term = design.terms[variable.columns[0]]
    return term if len(variable.columns) == 1 else term._replace(name=term.whole_name, indicator=None)


def _has_levels(term: Term) -> bool:
    return term.levels is not None and term.indicator is None


def _with_contrasts(design: Design, variable: Variable, term: Term, wanted: Mapping[str, Any]) -> Variable:
    x, w = variable.values(design.unprepared.X[:, variable.columns]), design.sample.w
    observed = ~np.isnan(x)
    if not observed.any():
        raise InputError(f"Every value of {term.name!r} is missing, so it has no effect to estimate. Leave it out.")
    x, w = x[observed], w[observed]
    values, which = np.unique(x, return_inverse=True)
    levels = main_levels(x, w) if term.unordered else variable.levels
    steps = []
    if levels is not None:
        # A factor with one observed level gets a row all the same, which says that its effect is unknown.
        ends, usual = [(levels[0], level) for level in levels[len(levels) > 1 :]], levels[0]
    elif term.levels is None:
        ends, usual = [tuple(contrast(x, w))], medians(x[:, None], w[:, None])[0]
    else:
        ends, usual = [tuple(contrast(x, w))], np.quantile(x, 0.5, weights=w, method="inverted_cdf")
    if term.name in wanted:
        ends = [_coded(term, wanted[term.name], values)]
        levels = None if levels is None else np.r_[levels, np.setdiff1d(ends, levels)]
    elif levels is None and 2 < len(values) <= (_FEW_NUMBERS if term.levels is None else _FEW_LEVELS):
        steps = [(values[0], value) for value in values[1:]]
    if design.sample.recipe.keeps_missing and not observed.all():
        ends.append((usual, np.nan))
    return replace(
        variable,
        levels=levels,
        ends=np.array(ends),
        spans_range=term.name not in wanted,
        steps=np.array(steps).reshape(-1, 2),
        grid=_grid(x, w) if levels is None else levels,
        background=(values, sum_by(which, w[:, None], len(values))[:, 0]),
    )


def _grid(x: Floats, w: Floats) -> Floats:
    """Observed values only."""
    values = np.unique(x)
    return values if len(values) <= _FEW_LEVELS else np.unique(np.quantile(x, _GRID, weights=w, method="inverted_cdf"))


def _labels(design: Design, variable: Variable, term: Term) -> TermLabels:
    def row(low: float, high: float, by_level: bool) -> Row:
        if np.isnan(high):
            label = "(missing)" if "missing" in (term.levels or ()) else "missing"  # a level may have that name
            return Row(f"{term.name}[{label}]", shown(term, low), label)
        name, level = term.name, shown(term, high)
        if len(variable.columns) > 1:
            name = design.names[variable.columns[int(high)]]
        elif by_level:
            name += f"[{level}]" if _has_levels(term) else f"[{level:g}]"
        return Row(name, shown(term, low), level)

    effects = [row(low, high, variable.levels is not None) for low, high in variable.ends]
    steps = [row(low, high, True) for low, high in variable.steps]
    return TermLabels(term.name, effects, steps, [shown(term, value) for value in variable.grid], _has_levels(term))


def _of_covariate(design: Design, covariate: Covariate, wanted: Mapping[str, Any]) -> tuple[CovariateTerm, TermLabels]:
    assert design.sample.raw is not None
    term, x = covariate.terms[0], design.sample.raw[:, covariate.places[0]]
    x, w = x[~np.isnan(x)], design.sample.w[~np.isnan(x)]
    pairs = [_coded(term, wanted[term.name], np.unique(x))] if term.name in wanted else covariate.pairs
    grid = _grid(x, w) if term.levels is None else np.unique(x)
    hypotheses = covariate.hypotheses
    unknown = np.full(hypotheses.shape[1], np.nan)
    found = covariate.changes([*pairs, *((None, value) for value in grid)])
    changes, points = np.split(np.array([unknown if own is None else own for own in found]), [len(pairs)])
    rows = [Row(covariate.row_name(high), shown(term, low), shown(term, high)) for low, high in pairs]
    labels = TermLabels(term.name, rows, [], [shown(term, value) for value in grid], _has_levels(term))
    return CovariateTerm(changes, points, hypotheses), labels


def _checked(contrasts: object, terms: list[Term]) -> dict[str, Any]:
    if contrasts is None:
        return {}
    if not isinstance(contrasts, Mapping):
        raise InputError(f"contrasts={contrasts!r} cannot be used. Give a dict, such as {{'age': (50, 60)}}.")
    names = [term.name for term in terms]
    for name, pair in contrasts.items():
        if str(name) not in names:
            raise InputError(
                f"contrasts names {name!r}, which is neither a selected predictor nor a covariate. "
                f"{suggest(str(name), names)}"
            )
        if not isinstance(pair, tuple | list | np.ndarray) or np.shape(np.array(pair, object)) != (2,):
            raise InputError(f"contrasts gives {pair!r} for {name!r}. Give two of its values, as (low, high).")
    return {str(name): pair for name, pair in contrasts.items()}


def _coded(term: Term, pair: Any, observed: Floats) -> tuple[float, float]:
    """The user's two values. `observed` are the training rows' distinct ones, ascending."""
    if term.levels is not None and _has_levels(term):
        codes: list[Any] = level_places(pair, term.levels)
        if unseen := [label for label, code in zip(pair, codes) if code not in observed.tolist()]:
            raise InputError(
                f"contrasts gives {listing(unseen)} for {term.name!r}, whose levels in the training rows are "
                f"{listing(shown(term, code) for code in observed)}."
            )
    else:
        name, least, most = f"A value in contrasts[{term.name!r}]", observed[0], observed[-1]
        codes = [int(end) if isinstance(end, bool | np.bool_) else end for end in pair]
        codes = [number_between(name, end, least, most, closed=True) for end in codes]
    if codes[0] == codes[1]:
        raise InputError(f"contrasts gives the same value twice for {term.name!r}. Give a low and a high one.")
    return float(codes[0]), float(codes[1])
