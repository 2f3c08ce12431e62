"""What `effects` reports of each term: the values that are compared, and the user's names for them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparseiso.analyses.effects.question import CovariateTerm, Question, Variable, clusters, stand_ins
from sparseiso.core.arguments import number_between
from sparseiso.core.errors import InputError, listing
from sparseiso.design.coding import level_places
from sparseiso.design.covariates.changes import Covariate, covariates_of
from sparseiso.design.design import Design
from sparseiso.design.frame import suggest
from sparseiso.design.term_info import Row, TermInfo, predictor_terms
from sparseiso.estimation.solution import Support
from sparseiso.linear.curves import MOST_LEVELS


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
    terms, covariates = predictor_terms(design, support.columns), list(covariates_of(design))
    wanted = _checked(contrasts, [*terms, *(covariate.info for covariate in covariates)])
    signs = dict(zip(support.columns, support.signs))
    alike = stand_ins(design.sample, [term.places[0] for term in terms])
    alike = [others * (len(term.places) == 1) for term, others in zip(terms, alike)]
    joined = clusters([term.places + others for term, others in zip(terms, alike)])
    variables, labels = [], []
    for term, others, cluster in zip(terms, alike, joined):
        variable, own = _of_predictor(term, wanted)
        sign = 0 if term.is_factor else signs[term.places[0]]
        variables.append(replace(variable, sign=sign, stand_ins=others, cluster=cluster))
        labels.append(own)
    coded = [_of_covariate(covariate, wanted) for covariate in covariates]
    return Question(tuple(variables), tuple(term for term, _ in coded)), labels + [own for _, own in coded]


def _of_predictor(term: TermInfo, wanted: Mapping[str, tuple[float, float]]) -> tuple[Variable, TermLabels]:
    if not len(term.values):
        raise InputError(f"Every value of {term.name!r} is missing, so it has no effect to estimate. Leave it out.")
    most = MOST_LEVELS if term.term.unordered else None
    is_default = term.name not in wanted
    ends = (term.contrasts(most) if is_default else [wanted[term.name]]) + term.missing_contrast
    steps = term.steps * is_default
    levels = (
        np.r_[term.levels(most), np.setdiff1d(wanted.get(term.name, []), term.levels(most))] if term.is_factor else None
    )
    grid = term.grid if levels is None else np.sort(levels)
    variable = Variable(
        term.places,
        levels=levels,
        ends=np.array(ends),
        spans_range=is_default,
        steps=np.array(steps).reshape(-1, 2),
        grid=grid,
        background=(term.values, term.weights),
    )
    rows = [term.row(*pair) for pair in ends], [term.row(*pair, by_level=True) for pair in steps]
    return variable, TermLabels(term.name, *rows, list(map(term.shown, grid)), term.has_levels)


def _of_covariate(covariate: Covariate, wanted: Mapping[str, tuple[float, float]]) -> tuple[CovariateTerm, TermLabels]:
    term, hypotheses = covariate.info, covariate.hypotheses
    pairs = [wanted[term.name]] if term.name in wanted else term.contrasts()
    unknown = np.full(hypotheses.shape[1], np.nan)
    found = covariate.changes([*pairs, *((None, value) for value in term.grid)])
    changes, points = np.split(np.array([unknown if own is None else own for own in found]), [len(pairs)])
    rows = [term.row(*pair) for pair in pairs]
    return CovariateTerm(changes, points, hypotheses), TermLabels(
        term.name, rows, [], list(map(term.shown, term.grid)), term.has_levels
    )


def _checked(contrasts: object, terms: list[TermInfo]) -> dict[str, tuple[float, float]]:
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
    return {str(name): _coded(terms[names.index(str(name))], pair) for name, pair in contrasts.items()}


def _coded(term: TermInfo, pair: Any) -> tuple[float, float]:
    """The user's two values."""
    observed = term.values
    if term.has_levels:
        codes: list[Any] = level_places(pair, term.term.levels or ())
        if unseen := [label for label, code in zip(pair, codes) if code not in observed.tolist()]:
            raise InputError(
                f"contrasts gives {listing(unseen)} for {term.name!r}, whose levels in the training rows are "
                f"{listing(map(term.shown, observed))}."
            )
    else:
        name, least, most = f"A value in contrasts[{term.name!r}]", observed[0], observed[-1]
        codes = [int(end) if isinstance(end, bool | np.bool_) else end for end in pair]
        codes = [number_between(name, end, least, most, closed=True) for end in codes]
    if codes[0] == codes[1]:
        raise InputError(f"contrasts gives the same value twice for {term.name!r}. Give a low and a high one.")
    return float(codes[0]), float(codes[1])
