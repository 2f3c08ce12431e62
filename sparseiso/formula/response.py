"""The left-hand side: which family it is, and how to read it from any data frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arguments import one_of
from sparseiso.core.arrays import Bools, Floats
from sparseiso.core.errors import InputError, listing
from sparseiso.families import ordinal
from sparseiso.families.base import Family
from sparseiso.families.binomial import Binomial
from sparseiso.families.cox import Cox
from sparseiso.families.gaussian import Gaussian
from sparseiso.families.ordinal import Ordinal
from sparseiso.families.poisson import Poisson
from sparseiso.formula import coding
from sparseiso.formula.frame import Frame, quoted
from sparseiso.formula.terms import Source, Term, columns_of, read


@dataclass(frozen=True)
class Response:
    family: Family[Any]
    sources: tuple[Source, ...]  # one; or for Surv(time, event) those two

    @property
    def name(self) -> str:
        return self.family.response

    def outcome(self, frame: Frame, idle: Bools | None = None) -> Any:
        """The family's outcome, with NaN for missing. The `idle` rows have no weight, and may hold any label."""
        column = read(self.sources[0], frame)
        levels = self.family.levels
        if levels is not None:
            if idle is not None:
                column = column.where(~idle | column.isin(levels).to_numpy(dtype=bool))
            levels = tuple(map(coding.plain, levels))
        values = Term(self.name, self.sources[0], levels).encode(column)
        events = [self._events(source, frame) for source in self.sources[1:]]
        return self.family.outcome([values, *events], frame.data.index)

    def _events(self, source: Source, frame: Frame) -> Floats:
        """1 for an event, 0 for a censored time and NaN for missing."""
        column = read(source, frame)
        if others := [level for level in coding.observed_levels(column) if level not in (0, 1)]:
            example = f"{quoted(columns_of(source)[0])} == {coding.plain(others[-1])!r}"
            advice = f"Say which value is an event, as in {example}." if len(others) < 6 else "The time comes first."
            raise InputError(
                f"The event in {self.name} must be 0 or 1, or boolean, but has {listing(others)}. {advice}"
            )
        return coding.numbers(column, self.name)


FAMILIES = ("auto", "gaussian", "binomial", "ordinal", "poisson", "cox")  # the default first


def learn_response(
    name: str, sources: list[Source], frame: Frame, used: Bools, positive: object, wanted: object
) -> Response:
    """The one place that decides the family, from the rows that will be fitted."""
    wanted = one_of("family", wanted, FAMILIES)
    family = Cox(name) if len(sources) == 2 else _family_of(name, read(sources[0], frame)[used], positive, wanted)
    if wanted not in ("auto", family.name):
        needs = {"binomial": "two values", "cox": "Surv(time, event)"}.get(wanted, "one value a row")
        raise InputError(f"family={wanted!r} does not suit the response {name!r}: it needs {needs}. Use family='auto'.")
    if positive is not None:
        family.classes(f"positive={positive!r}")
    return Response(family, tuple(sources))


def _family_of(name: str, values: pd.Series, positive: object, wanted: str) -> Family[Any]:
    levels = coding.observed_levels(values)
    if len(levels) == 1:
        raise InputError(
            f"The response {name!r} is constant: every usable row has {listing(levels)}. There is nothing to explain; "
            "check the column and the rows that were dropped."
        )
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    numeric = not categorical and coding.holds_numbers(values)
    ordered = categorical and values.cat.ordered
    if wanted == "ordinal" or (wanted == "auto" and ordered and len(levels) > 2):
        return _ordered_levels(name, levels, ordered or numeric)
    if wanted in ("gaussian", "poisson") and (numeric or len(levels) == 2):
        return Gaussian(name) if wanted == "gaussian" else Poisson(name)
    if len(levels) == 2:
        return _two_classes(name, levels, numeric, positive)
    if not numeric:
        coding.refuse_misspelt(levels, name)
    if not numeric and (categorical or not coding.looks_like_numbers(levels)):
        raise InputError(
            f"The response {name!r} has {len(levels):,} classes ({listing(levels)}), and only two can be fitted. Mend "
            f"any misspelt labels, or compare one class with the rest, as in I({name} == "
            f"{coding.plain(levels[-1])!r}), or, if they have an order, make them an ordered pandas.Categorical."
        )
    return Gaussian(name)


def _ordered_levels(name: str, levels: list[Any], has_order: bool) -> Ordinal:
    if not has_order:
        raise InputError(
            f"family='ordinal' needs to know the order of {listing(levels)}. Make {name!r} a "
            "pandas.Categorical(..., ordered=True)."
        )
    if len(levels) > ordinal.MAX_LEVELS:
        raise InputError(
            f"The response {name!r} has {len(levels):,} levels, and an ordinal one may have {ordinal.MAX_LEVELS}. "
            "Merge "
            "levels, or fit it as a number."
        )
    return Ordinal(name, tuple(levels))


def _two_classes(name: str, levels: list[Any], numeric: bool, positive: object) -> Binomial:
    if positive is not None:
        known = [coding.plain(level) for level in levels]
        if coding.plain(positive) not in known:
            raise InputError(f"positive={positive!r} is not a class of {name!r}. Use one of {listing(levels)}.")
        if coding.plain(positive) == known[0]:
            levels = levels[::-1]
    if not numeric or set(levels) == {0, 1}:
        return Binomial(name, (levels[0], levels[1]))
    coding.refuse_infinite(np.array(levels, float), name, pd.Index(["values"] * 2))
    return Binomial(name, (levels[0], levels[1]), (float(levels[0]), float(levels[1])))
