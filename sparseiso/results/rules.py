"""A fit's min rule as thresholds that a reader can apply by hand."""

from decimal import ROUND_FLOOR, Context, Decimal

import numpy as np
import pandas as pd

from sparseiso.core.arguments import number_between
from sparseiso.core.arrays import Floats, is_positive
from sparseiso.core.errors import InputError
from sparseiso.display.tables import Summary, Table
from sparseiso.formula.terms import Term
from sparseiso.isotonic.frontier import minimal_rows
from sparseiso.records.model import Model


class Rules(pd.DataFrame):
    """A DataFrame of rules, whose ``summary()`` gives text, HTML, LaTeX and CSV."""

    @property
    def _constructor(self) -> type["Rules"]:
        return Rules

    def summary(self) -> Summary:
        note = "Take the first rule that holds. This is the min rule: the lowest monotone extension of the fit."
        return Summary("Threshold Rules", [Table.of_frame(self, index=None)], [note])


def rules(model: Model, threshold: object) -> Rules:
    function = model.predictor.staircase
    if function is None:
        raise InputError(
            "An averaged or smoothed fit is not a list of thresholds. For rules, fit with average=1 and smooth=False."
        )
    values, rows = function.levels[function.lower_level], np.flatnonzero(function.lower_level > 0)[::-1]
    outcomes: list[object] = [*values[rows], function.levels[0]]
    heading = model.response.family.words.prediction
    if threshold is not None:
        classes = model.response.family.classes(f"threshold={threshold!r}")
        positive = is_positive(values, number_between("threshold", threshold, 0, 1, closed=True))
        rows = np.flatnonzero(positive & ~positive.all())
        rows = rows[minimal_rows(function.lower[rows], np.zeros(len(rows), int))]
        heading, outcomes = "class", [*[classes[1]] * len(rows), classes[int(positive.all())]]
    texts = []
    for corner in function.lower[rows]:
        conditions = map(_condition, model.terms, model.predictor.directions.values(), corner, function.knots)
        texts.append("if " + (" and ".join(filter(None, conditions)) or "anything"))
    return Rules({"rule": [*texts, "otherwise"], heading: outcomes})


def _condition(term: Term, sign: int, value: float, knots: Floats) -> str:
    """`value` and `knots` are signed, so the condition is always that the signed term is at least `value`."""
    operator = ">=" if sign > 0 else "<="
    if term.levels is None or term.indicator is not None:
        below = knots[knots < value].max(initial=-np.inf)
        # As few digits from six as keep every training value on its own side.
        rounded = (float(Context(digits, ROUND_FLOOR).plus(Decimal(str(value)))) for digits in range(6, 18))
        shown = sign * next(number for number in rounded if number > below) + 0.0
        return f"{term.name} {operator} {str(shown).removesuffix('.0')}"
    allowed = [level for code, level in enumerate(term.levels) if sign * code >= value]
    if len(allowed) == len(term.levels):
        return ""
    return f"{term.name} {'is' if len(allowed) == 1 else operator} {term.levels[int(sign * value)]}"
