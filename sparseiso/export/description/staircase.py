"""An exact fit as nodes, under each of the rules of `solvers/isotonic/monotone.py`."""

from collections.abc import Sequence

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.errors import InputError
from sparseiso.exact.isotonic.monotone import Monotone
from sparseiso.exact.predictor import ExactPredictor, Member
from sparseiso.export.description.nodes import Blend, Node, apply, curve, product, total
from sparseiso.export.description.reading import Reader
from sparseiso.export.sql.query import MOST_CHARACTERS, size_error

_MOST_ARGUMENTS = 100  # of one call; SQLite takes 127
# About how many characters of SQL go to a coordinate of a corner, by rule; and to a knot of the blend rule.
_PER_COORDINATE, _PER_KNOT = {"min": 60, "max": 60, "blend": 35}, 130


def staircase(predictor: ExactPredictor, reader: Reader) -> Node:
    """The mean of the members, under the predictor's rule."""
    functions = [member.function for member in predictor.members if isinstance(member.function, Monotone)]
    if len(functions) < len(predictor.members):
        raise InputError(
            "This model is a smoothed grid from a file of format 1, which has no rules to write out. "
            "Fit it again with smooth=True."
        )
    _refuse_long(predictor, functions)
    places = {column: k for k, column in enumerate(predictor.used)}
    members = []
    for member, function in zip(predictor.members, functions):
        own = [places[column] for column in member.columns]
        if predictor.rule == "blend":
            members.append(_blend(member, function, own, reader))
        else:
            members.append(_bound(member, function, own, reader, 1 if predictor.rule == "min" else -1))
    return product([1 / len(members), total(members)])


def _refuse_long(predictor: ExactPredictor, functions: Sequence[Monotone]) -> None:
    """Before any work that grows with the fit."""
    knots = {k: len(x) for member, f in zip(predictor.members, functions) for k, x in zip(member.columns, f.knots)}
    lower, upper = sum(f.lower.size for f in functions), sum(f.upper.size for f in functions)
    counts = {"min": lower, "max": upper, "blend": lower + upper}
    sizes = {rule: count * _PER_COORDINATE[rule] for rule, count in counts.items()}
    sizes["blend"] += _PER_KNOT * sum(knots.values())
    if sizes[predictor.rule] > MOST_CHARACTERS:
        advice = "Fit it with smooth=True, or use scorecard()."
        if rules := [f"rule={rule!r}" for rule, size in sizes.items() if size <= MOST_CHARACTERS]:
            advice += f" Or pass {' or '.join(rules)}, which predicts otherwise between the training rows."
        raise size_error(sizes[predictor.rule], advice)


def _bound(member: Member, function: Monotone, places: Sequence[int], reader: Reader, side: int) -> Node:
    """For side 1, the highest level with a corner at or below the row, and else the lowest. For -1, the reverse."""
    corners, levels = (function.lower, function.lower_level) if side > 0 else (function.upper, function.upper_level)
    last = 0 if side > 0 else len(function.levels) - 1
    gaps = [np.diff(knots, prepend=-np.inf, append=np.inf) for knots in function.knots]
    at = [np.searchsorted(knots, values) for knots, values in zip(function.knots, corners.T)]
    nearest = np.column_stack([np.minimum(gap[1:], gap[:-1])[knot] for gap, knot in zip(gaps, at)])
    rules: list[Node] = []
    for k in np.argsort(-side * levels, kind="stable")[: np.count_nonzero(levels != last)]:
        tests = [
            reader.compared(place, ">=" if sign == side else "<=", sign * cut, distance)
            for place, sign, cut, distance in zip(places, member.signs, corners[k], nearest[k])
        ]
        rules.append(apply("if", product(tests), function.levels[levels[k]], None))
    rules.append(float(function.levels[last]))
    while len(rules) > 1:
        runs = [rules[start : start + _MOST_ARGUMENTS] for start in range(0, len(rules), _MOST_ARGUMENTS)]
        rules = [apply("coalesce", *run) if len(run) > 1 else run[0] for run in runs]
    return rules[0]


def _blend(member: Member, function: Monotone, places: Sequence[int], reader: Reader) -> Node:
    if len(function.levels) == 1:
        return float(function.levels[0])
    axes = list(zip(function.knots, function.shares))
    shares = [
        reader.keep(curve(reader.values[place], sign * knots[::sign], own[::sign]))
        for place, sign, (knots, own) in zip(places, member.signs, axes)
    ]
    top = len(function.levels) - 1
    corners = []
    for side, points, levels in (1, function.lower, function.lower_level), (-1, function.upper, function.upper_level):
        at = np.column_stack([np.interp(x, *axis) for x, axis in zip(points.T, axes)])
        own = levels if side > 0 else top - levels
        for start, stop, corner in zip(_hidden_up_to(side * points, own).tolist(), own.tolist(), at.tolist()):
            steps = (start, stop - 1) if side > 0 else (top - stop, top - start - 1)
            corners += [(side, *steps, *corner)] * (start < stop)
    rises = tuple(np.diff(function.levels).tolist())
    return total([float(function.levels[0]), Blend(tuple(shares), rises, tuple(corners))])


def _hidden_up_to(corners: Floats, levels: Ints) -> Ints:
    """For each, the highest lesser level with a corner below it. Up to that level, the other corner is nearer."""
    columns = np.ascontiguousarray(corners.T)
    found = np.zeros_like(levels)
    for k, (corner, level) in enumerate(zip(corners, levels)):
        found[k] = levels[(columns <= corner[:, None]).all(axis=0) & (levels < level)].max(initial=0)
    return found
