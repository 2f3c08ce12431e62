"""From a fitted model to its `Description`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sparseiso.design.coding import spelt
from sparseiso.design.covariates.columns import CovariateCoding, variables_of
from sparseiso.exact.predictor import ExactPredictor
from sparseiso.export.description.covariates import block_parts
from sparseiso.export.description.nodes import (
    Description,
    Field,
    Interpolation,
    Lookup,
    Node,
    Output,
    Variables,
    apply,
    curve,
    product,
    total,
)
from sparseiso.export.description.reading import Reader
from sparseiso.export.description.staircase import staircase
from sparseiso.families.abilities import Survival, labels_of, require
from sparseiso.families.base import Family
from sparseiso.families.binomial import SUREST
from sparseiso.model.card import COMPARISONS, CardPredictor, Condition
from sparseiso.model.classes import ClassesPredictor
from sparseiso.model.model import Model
from sparseiso.model.terms import named_terms
from sparseiso.smooth.surface import MainTerm, PairTerm, SmoothPredictor


def describe(model: Model[Any], times: Sequence[float] = (), line_names: Sequence[str] = ()) -> Description:
    """`times` are those of a survival model's risks, and `line_names` label a card's lines.

    An exact fit is described under its own rule, by corners that are training rows. Nothing else holds any.
    """
    variables = Variables()
    reader = Reader(model, variables)
    predictor, family = model.predictor, model.response.family
    if isinstance(predictor, ClassesPredictor):
        return _of_classes(model, reader, variables)
    points: Node = None
    parts: list[Output] = []
    more: list[Output] = []
    scale = family.link_function.scale
    if isinstance(predictor, ExactPredictor):
        fitted = total([staircase(predictor, reader), *reader.checks])
    else:
        if isinstance(predictor, CardPredictor):
            parts, scale = _lines(model, line_names, reader, variables), "points"
            points = variables.keep(total([float(predictor.base), *(part.value for part in parts), *reader.checks]))
            added = [product([float(predictor.per_point), points]), *(reader.raw[k] for k in reader.offsets)]
        else:
            parts, added = _terms(model, reader, reader.values, variables)
            added += reader.checks
        fitted, more = _inverse_link(family, added, predictor.link_model.own.tolist(), variables)
        for k in reader.exposures:
            fitted = product([apply(">", reader.raw[k], -math.inf), fitted])
        if len(times):
            fitted = variables.keep(fitted)
            more = _risks(model, fitted, times, reader, variables)
    origin, stretch = float(family.in_units(0.0)), float(family.stretch)
    is_probability = family.link_function.kind == "logit" and (origin, stretch) == (0, 1)
    prediction = Output(_label(family), total([origin, product([stretch, fitted])]), is_probability)
    fields = _fields(model, reader)
    return Description(
        model.response.name, fields, variables.nodes, tuple(parts), scale, prediction, points, tuple(more)
    )


def _of_classes(model: Model[Any], reader: Reader, variables: Variables) -> Description:
    predictor, family, keep = model.predictor, model.response.family, variables.keep
    links = []
    for member, slope, intercept in zip(predictor.members, predictor.softmax.slopes, predictor.softmax.intercepts):
        places = np.searchsorted(predictor.used, member.used)
        own = replace(
            model, predictor=member, inputs=replace(model.inputs, terms=tuple(model.terms[k] for k in places))
        )
        added = _terms(own, reader, [reader.values[k] for k in places], variables)[1]
        link = keep(total([float(member.link_model.own[0]), *added]))
        links.append(keep(curve(link, (-SUREST, SUREST), (intercept - slope * SUREST, intercept + slope * SUREST))))
    while_known = keep(total(reader.checks))
    highest = keep(total([_greatest(links, variables), while_known]))
    odds = [keep(apply("exp", apply("subtract", link, highest))) for link in links]
    labels, all_odds = tuple(map(spelt, labels_of(family) or ())), keep(total(odds))
    more = [
        Output(f"P({family.response} = {label})", apply("divide", own, all_odds), True)
        for label, own in zip(labels, odds)
    ]
    place: Node = float(len(links) - 1)
    for k in reversed(range(len(links) - 1)):
        place = apply("if", apply(">=", links[k], highest), float(k), place)
    prediction = Output(family.response, place)
    return Description(
        family.response, _fields(model, reader), variables.nodes, (), "", prediction, None, tuple(more), labels
    )


def _greatest(nodes: Sequence[Node], variables: Variables) -> Node:
    half = len(nodes) // 2
    return (
        variables.keep(apply("greatest", _greatest(nodes[:half], variables), _greatest(nodes[half:], variables)))
        if half
        else nodes[0]
    )


def _label(family: Family[Any]) -> str:
    return family.link_function.scale if isinstance(family, Survival) else family.axis_label()


def _fields(model: Model[Any], reader: Reader) -> tuple[Field, ...]:
    """Where a file has no training ranges, the outermost knots stand for them."""
    fields = dict(reader.fields)
    mains = model.predictor.surface.mains if isinstance(model.predictor, SmoothPredictor) else ()
    for term, main in zip(model.terms, mains):
        if isinstance(term.source, str) and term.levels is None and fields[term.source].range is None:
            fields[term.source] = replace(fields[term.source], range=(float(main.knots[0]), float(main.knots[-1])))
    return tuple(fields.values())


def _strata(model: Model[Any]) -> list[tuple[int, int]]:
    """Each variable of the strata, and its number of levels."""
    coding = model.inputs.preparation.coding
    return list(zip(coding.formula.strata, coding.formula.n_levels)) if isinstance(coding, CovariateCoding) else []


def _terms(
    model: Model[Any], reader: Reader, values: Sequence[Node], variables: Variables
) -> tuple[list[Output], list[Node]]:
    """Each term's part; and the same sum with nothing shared out, so that a pair stands in it once."""
    predictor, preparation = model.predictor, model.inputs.preparation
    mains, terms = predictor.surface.mains, named_terms(model)
    shares: list[list[Node]] = [[] for _ in terms]
    added: list[Node] = []

    def share(node: Node, owners: Sequence[int]) -> None:
        added.append(variables.keep(node))
        each = product([1 / len(owners), added[-1]])
        for owner in owners:
            shares[owner].append(each)

    for k, (main, x) in enumerate(zip(mains, values)):
        share(_main(main, x, preparation.keeps_missing), [k])
    for pair in predictor.surface.pairs:
        share(_pair(pair, mains, values, preparation.keeps_missing), [pair.first, pair.second])
    if isinstance(preparation.coding, CovariateCoding):
        owner = {k: j for j, term in enumerate(terms) if term.kind != "predictor" for k in term.places}
        for block, node in block_parts(preparation.coding, predictor.link_model.slopes, reader.raw, variables):
            share(node, sorted({owner[k] for part in block.parts for k in variables_of(part)}))
        for k in reader.offsets:
            share(reader.raw[k], [owner[k]])
    return [Output(term.name, variables.keep(total(own))) for term, own in zip(terms, shares)], added


def _main(main: MainTerm, x: Node, keeps_missing: bool) -> Node:
    known = curve(x, main.corners, main.at(main.corners))
    return apply("coalesce", known, main.values[-1]) if keeps_missing else known


def _pair(pair: PairTerm, mains: Sequence[MainTerm], values: Sequence[Node], keeps_missing: bool) -> Node:
    x, y, table = values[pair.first], values[pair.second], pair.values
    down, across = (tuple(mains[k].knots.tolist()) for k in (pair.first, pair.second))
    both = Interpolation((x, y), (down, across), tuple(table[:-1, :-1].ravel().tolist()))
    if not keeps_missing:
        return both
    return apply("coalesce", both, curve(x, down, table[:-1, -1]), curve(y, across, table[-1, :-1]), table[-1, -1])


def _lines(model: Model[Any], names: Sequence[str], reader: Reader, variables: Variables) -> list[Output]:
    lines, keeps_missing = model.predictor.conditions, model.inputs.preparation.keeps_missing
    names = list(names) or [model.terms[line.variable].name for line in lines]
    return [
        Output(name, variables.keep(_line(line, reader, keeps_missing)))
        for name, line in zip(names, lines, strict=True)
    ]


def _line(line: Condition, reader: Reader, keeps_missing: bool) -> Node:
    x, points = reader.values[line.variable], float(line.points)
    if line.test in COMPARISONS:
        known = apply("if", reader.compared(line.variable, line.test, line.cut), points, 0.0)
    else:
        inside, outside = (points, 0.0) if line.test == "in" else (0.0, points)
        known = Lookup(x, tuple(map(float, line.levels)), (inside,) * len(line.levels), outside)
    return apply("coalesce", known, points * line.if_missing) if keeps_missing else known


def _inverse_link(
    family: Family[Any], added: Sequence[Node], own: Sequence[float], variables: Variables
) -> tuple[Node, list[Output]]:
    """The prediction on the fitted scale, and each ordered level's probability."""
    kind, limit = family.link_function.kind, family.link_function.limit
    link = total([own[0] if family.has_intercept else 0.0, *added])
    link = variables.keep(link)
    if math.isfinite(limit):
        ends = (own[0] - limit, own[-1] + limit) if kind == "cumulative logit" else (-limit, limit)
        link = variables.keep(curve(link, ends, ends))
    if kind == "identity":
        return link, []
    if kind == "log":
        return apply("exp", link), []
    if kind == "logit":
        return _above(0.0, link), []
    above = [variables.keep(_above(threshold, link)) for threshold in own]
    chances = [apply("subtract", *pair) for pair in zip([1.0, *above], [*above, 0.0])]
    labels = [f"P({family.response} = {label})" for label in labels_of(family) or ()]
    return total([1.0, *above]), [Output(label, chance, True) for label, chance in zip(labels, chances)]


def _above(threshold: float, link: Node) -> Node:
    return apply("logistic", total([link, -threshold]))


def _risks(model: Model[Any], link: Node, times: Sequence[float], reader: Reader, variables: Variables) -> list[Output]:
    family, baseline = require(model.response.family, Survival, "times"), model.predictor.baseline
    stratum: Node = 0.0
    for k, count in _strata(model):
        stratum = total([product([float(count), stratum]) if stratum != 0 else 0.0, reader.raw[k]])
    seen = baseline.seen
    hazards = np.exp(baseline.log_hazards_at(np.array(times, float))[seen])
    stratum, relative = variables.keep(stratum), variables.keep(apply("exp", link))
    risks = []
    for time, by_stratum in zip(times, hazards.T.tolist()):
        hazard = Lookup(stratum, tuple(map(float, seen)), tuple(by_stratum), None) if _strata(model) else by_stratum[0]
        survival = apply("exp", apply("subtract", 0.0, product([hazard, relative])))
        risks.append(Output(f"{family.risk_name} by {time:g}", apply("subtract", 1.0, survival), True))
    return risks
