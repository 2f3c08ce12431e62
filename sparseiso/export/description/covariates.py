"""What a block of covariates adds to the linear predictor, as nodes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.design.covariates.columns import Block, Contrast, CovariateCoding, Number, Part, Spline
from sparseiso.export.description.nodes import Lookup, Node, Variables, apply, curve, finite, product, total

_ROUNDING = 1e-10  # a smaller share of a spline's size is an error of arithmetic


def block_parts(
    coding: CovariateCoding, slopes: Floats, raw: Sequence[Node], variables: Variables
) -> Iterator[tuple[Block, Node]]:
    """Each block, with its part. `raw` are the covariates' variables."""
    row = np.zeros((1, len(raw)))
    ends = np.cumsum([0, *(block.columns(row).shape[1] for block in coding.formula.blocks)])
    weights, centres = np.zeros((2, ends[-1]))
    weights[coding.kept], centres[coding.kept] = coding.standardised_slopes(slopes) / coding.scale, coding.centre
    for block, start, stop in zip(coding.formula.blocks, ends, ends[1:]):
        own = weights[start:stop]
        added = _combination(block.parts, own, raw, variables)
        yield block, total([added, float(-own @ centres[start:stop])])


def _combination(parts: Sequence[Part], weights: Floats, raw: Sequence[Node], variables: Variables) -> Node:
    """The weighted sum of the products of the parts' columns, with the last part's running fastest."""
    first, *others = parts
    if others:
        width = first.columns(np.zeros((1, len(raw)))).shape[1]
        return total(
            product([_combination([first], unit, raw, variables), _combination(others, row, raw, variables)])
            for unit, row in zip(np.eye(width), weights.reshape(width, -1))
        )
    if isinstance(first, Number):
        return product([float(weights[0]), raw[first.variable]])
    if isinstance(first, Contrast):
        codes = tuple(map(float, range(len(first.matrix))))
        return Lookup(raw[first.variable], codes, tuple((first.matrix @ weights).tolist()), None)
    if first.function == "te":
        return _combination(first.arguments, _unconstrained(first, len(raw)) @ weights, raw, variables)
    return _spline(first, weights, variables.keep(_combination(first.arguments, np.ones(1), raw, variables)), variables)


def _unconstrained(tensor: Spline, n_variables: int) -> Floats:
    """The matrix that takes the products of its margins' columns to its own columns."""
    widths = [margin.columns(np.zeros((1, n_variables))).shape[1] for margin in tensor.arguments]
    units = tuple(Contrast("", k, np.eye(width), ()) for k, width in enumerate(widths))
    cells = np.indices(widths).reshape(len(widths), -1).T.astype(float)
    return replace(tensor, arguments=units).columns(cells)  # type: ignore[arg-type]


def _spline(spline: Spline, weights: Floats, x: Node, variables: Variables) -> Node:
    """Exactly: the sum of a polynomial for each interval between knots, in the share of it that lies below `x`."""

    def at(points: Floats) -> Floats:
        return replace(spline, arguments=(Number("", 0),)).columns(points[:, None]) @ weights

    knots = np.unique(spline.state["_all_knots"])
    low, high, span = float(knots[0]), float(knots[-1]), float(np.ptp(knots))
    if spline.function == "cc":
        turns = apply("floor", apply("divide", apply("subtract", x, low), span))
        x = variables.keep(apply("subtract", x, apply("multiply", span, turns)))
    degree = spline.options.get("degree", 3)
    shares = (np.arange(degree + 1) + 0.5) / (degree + 1)
    pieces = [np.polyfit(shares, at(start + shares * width), degree) for start, width in zip(knots, np.diff(knots))]
    reached = float(pieces[0][-1])
    added: list[Node] = [reached, finite(x) if degree == 0 else 0.0]
    for start, stop, piece in zip(knots, knots[1:], pieces):
        if abs(jump := piece[-1] - reached) > _ROUNDING * np.abs(pieces).max():
            added.append(apply("multiply", jump, apply(">=", x, start)))
        share = variables.keep(curve(x, (start, stop), (0, 1)))
        rise: Node = 0.0
        for coefficient in piece[:-1]:
            rise = product([share, total([coefficient, rise])])
        added.append(rise)
        reached = piece.sum()
    if spline.function == "cr":  # which goes on in a straight line
        below, _, above = np.diff(at(np.array([low - span, low, high, high + span]))) / span
        added.append(apply("multiply", below, apply("least", apply("subtract", x, low), 0.0)))
        added.append(apply("multiply", above, apply("greatest", apply("subtract", x, high), 0.0)))
    return total(added)
