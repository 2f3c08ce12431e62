"""How a description reads a table: each term's value, and the columns that the user must supply."""

import math
from dataclasses import replace
from typing import Any

from sparseiso.design.coding import spelt
from sparseiso.design.covariates.columns import CovariateCoding
from sparseiso.design.terms import Term
from sparseiso.export.description.nodes import Field, Lookup, Node, TableColumn, Variables, apply, finite
from sparseiso.export.description.translate import Translation, Translator
from sparseiso.model.model import Model

_LAST_BITS = 8  # how many units in the last place two libraries' logarithms and powers may differ by


class Reader:
    """`values` and `raw` are the predictors and the covariates' variables, with missing values filled as in Python."""

    def __init__(self, model: Model[Any], variables: Variables) -> None:
        self._variables = variables
        self.keep = variables.keep
        self._rounded: set[Node] = set()
        self._ranges = model.ranges
        self.fields: dict[str, Field] = {}
        self.checks: list[Node] = []  # each is 0, or null for a row that Python refuses
        preparation = model.inputs.preparation
        self.values = [
            self._read(term, None if preparation.fills is None else preparation.fills[k], preparation.keeps_missing)
            for k, term in enumerate(model.terms)
        ]
        fills, coding = preparation.covariate_fills, preparation.coding
        formula = coding.formula if isinstance(coding, CovariateCoding) else None
        self.offsets = formula.offsets if formula else ()  # places in `raw`
        self.exposures = formula.pure_offsets if formula and model.response.family.link_function.kind == "log" else []
        self.raw = [
            self._read(term, None if fills is None else fills[k], False, k in self.exposures)
            for k, term in enumerate(model.inputs.covariates)
        ]

    def compared(self, place: int, test: str, cut: float, nearest: float = math.inf) -> Node:
        """A predictor against a cut. If its last bits are in doubt, a value that near the cut is taken to be at it.

        `nearest` is the distance to a value that must not be.
        """
        x = self.values[place]
        slack = min(_LAST_BITS * math.ulp(cut), nearest / 4) if x in self._rounded and cut else 0.0
        return apply(test, x, cut - slack if test in (">=", "<") else cut + slack)

    def _read(self, term: Term, fill: float | None, keeps_missing: bool, is_exposure: bool = False) -> Node:
        keep, is_rounded = self.keep, False
        may_be_missing = keeps_missing or fill is not None
        levels = None if term.levels is None else tuple(map(spelt, term.levels))
        if isinstance(term.source, str):
            found = Translation(TableColumn(term.source), apply("is null", TableColumn(term.source)))
            fields = [Field(term.source, levels, may_be_new=term.if_new is not None)]
        else:
            translator = Translator(term.source, self._variables)
            found, fields = translator.translate(), translator.fields()
            is_rounded = translator.is_rounded
            if isinstance(found.value, TableColumn) and levels is not None:
                fields = [Field(found.value.name, levels, may_be_new=term.if_new is not None)]
        for field in fields:
            self._note(replace(field, may_be_missing=field.may_be_missing or may_be_missing))
        value = found.value
        if levels is not None:
            codes = tuple(float(k if term.indicator is None else k == term.indicator) for k in range(len(levels)))
            value = Lookup(value, levels, codes, term.if_new)
        value = keep(value)
        check = finite(apply("greatest", value, 0.0) if is_exposure else value)  # an exposure may be 0
        self.checks.append(apply("if", found.missing, 0.0, check) if may_be_missing else check)
        value = value if fill is None else keep(apply("coalesce", value, fill))
        if is_rounded:
            self._rounded.add(value)
        return value

    def _note(self, field: Field) -> None:
        """A column that several terms read must suit them all."""
        known = self.fields.get(field.name, field)
        closed = [one.levels for one in (known, field) if one.levels is not None and not one.may_be_new]
        named = tuple(dict.fromkeys((*(known.levels or ()), *(field.levels or ()))))
        levels = closed[0] if closed else named or None
        self.fields[field.name] = Field(
            field.name,
            levels,
            self._ranges.get(field.name) if levels is None else None,
            known.may_be_missing and field.may_be_missing,
            levels is not None and not closed,
        )
