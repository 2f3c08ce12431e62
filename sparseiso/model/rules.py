"""A fit's min rule as thresholds that a reader can apply by hand."""

import ast
import re
from decimal import ROUND_FLOOR, Context, Decimal

import numpy as np
import pandas as pd

from sparseiso.core.arguments import number_between
from sparseiso.core.arrays import Floats, is_positive
from sparseiso.core.errors import InputError
from sparseiso.design.terms import Term
from sparseiso.exact.isotonic.frontier import minimal_rows
from sparseiso.families.abilities import TwoClasses, require
from sparseiso.model.model import Model
from sparseiso.model.record import Record
from sparseiso.report.tables import Summary, Table

_OPPOSITES = {">=": "<", "<=": ">", "==": "!=", "!=": "==", ">": "<=", "<": ">="}


class Rules(pd.DataFrame):
    """A DataFrame of threshold rules, as returned by `SparseIsoResults.rules`.

    The first ``rule`` that holds applies. The other column is its ``prediction``, ``probability`` or ``class``.

    Examples
    --------
    >>> import sparseiso as si
    >>> data = {"dose": [1, 2, 3, 4], "cured": ["no", "no", "yes", "yes"]}
    >>> fit = si.sparse_isoreg("cured ~ dose", data)
    >>> fit.rules(threshold=0.5).to_numpy().tolist()
    [['if dose >= 3', 'yes'], ['otherwise', 'no']]
    """

    @property
    def _constructor(self) -> type["Rules"]:
        return Rules

    def summary(self) -> Summary:
        """Report the rules as a table that keeps names as text in every format.

        Returns
        -------
        Summary
            Print it, or convert it to HTML, LaTeX or CSV.
        """
        note = "Take the first rule that holds. This is the min rule: the lowest monotone extension of the fit."
        return Summary("Threshold Rules", [Table.of_frame(self, index=None)], [note])


def _smooth_only(model: Model, record: Record) -> str | None:
    """What about this fit an exact one cannot have."""
    family = model.response.family
    if record.adjust or not (family.losses or record.stand_in):
        return "adjust" if record.adjust else f"family={family.name!r}"
    if record.own_effect is not None:
        return "missing='level'"
    free = [name for name, way in record.directions.items() if way == "free"]
    return f"a factor or a free predictor, such as {free[0]!r}," if free else None


def rules(model: Model, record: Record, threshold: object) -> Rules:
    function = model.predictor.staircase
    if function is None:
        advice = "For rules, fit with average=1 and smooth=False."
        if cause := _smooth_only(model, record):
            advice = f"Rules need an exact fit, and {cause} has only the smooth one. Use scorecard() or tidy()."
        raise InputError(f"An averaged or smoothed fit is not a list of thresholds. {advice}")
    values, rows = function.levels[function.lower_level], np.flatnonzero(function.lower_level > 0)[::-1]
    outcomes: list[object] = [*values[rows], function.levels[0]]
    heading = model.response.family.words.prediction
    if threshold is not None:
        classes = require(model.response.family, TwoClasses, f"threshold={threshold!r}").labels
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
        if set(sign * knots) <= {0, 1}:
            if value == min(sign, 0):  # which 0 and 1 both meet
                return ""
            if statement := _statement(term, holds=sign > 0):
                return statement
        below = knots[knots < value].max(initial=-np.inf)
        # As few digits from six as keep every training value on its own side.
        rounded = (float(Context(digits, ROUND_FLOOR).plus(Decimal(str(value)))) for digits in range(6, 18))
        shown = sign * next(number for number in rounded if number > below) + 0.0
        return f"{term.name} {operator} {str(shown).removesuffix('.0')}"
    allowed = [level for code, level in enumerate(term.levels) if sign * code >= value]
    if len(allowed) == len(term.levels):
        return ""
    return f"{term.name} {'is' if len(allowed) == 1 else operator} {term.levels[int(sign * value)]}"


def _statement(term: Term, holds: bool) -> str | None:
    """For a term such as ``I(age >= 30)``, that it holds or that it does not: ``age >= 30`` or ``age < 30``."""
    if isinstance(term.source, str) or term.indicator is not None:
        return None
    text = term.name[2:-1].strip() if re.fullmatch(r"I\(.*\)", term.name, re.DOTALL) else term.name
    # Quoted names and other alphabets are masked, so that the text parses and every character keeps its place.
    masked = re.sub(r"`[^`]*`|[^ -~]", lambda match: "_" * len(match[0]), text)
    try:
        node = ast.parse(masked, mode="eval").body
    except SyntaxError:
        return None
    if isinstance(node, ast.Compare) and len(node.ops) == 1:
        operator = re.compile("|".join(_OPPOSITES)).search(masked, node.left.end_col_offset or 0)
        if operator:
            return text if holds else text[: operator.start()] + _OPPOSITES[operator[0]] + text[operator.end() :]
    if isinstance(getattr(node, "op", None), ast.BitAnd | ast.BitOr | ast.Invert):
        return f"({text})" if holds else f"not ({text})"
    return None
