"""The left-hand side: which family it is, and how to read it from any data frame."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arguments import one_of
from sparseiso.core.arrays import Bools, Floats
from sparseiso.core.errors import InputError, listing
from sparseiso.design import coding
from sparseiso.design.frame import Frame, quoted
from sparseiso.design.repeats import shares_of_events
from sparseiso.design.terms import Source, columns_of, read
from sparseiso.families import by_name, ordinal
from sparseiso.families.abilities import Labelled, Survival, TwoClasses, labels_of, require
from sparseiso.families.base import Family
from sparseiso.families.binomial import Binomial
from sparseiso.families.cox import Cox, FineGray
from sparseiso.families.gaussian import Gaussian
from sparseiso.families.multinomial import MAX_CLASSES, Multinomial
from sparseiso.families.ordinal import Ordinal
from sparseiso.families.poisson import Poisson, Rate, is_fraction

# These words only choose the example in a message. No status is ever read by them.
_EVENT = re.compile(r"dead|death|deceased|died|event|fail|progress|recur|relaps|^(yes|y|true|1)$", re.IGNORECASE)
_NO_EVENT = re.compile(r"(?<![a-z])(no|non|not|never|without)|free|censor|alive|living", re.IGNORECASE)
_UNNAMED = (FineGray.name, Rate.name)
_MOST_STATUSES = 7  # a column with more values is probably the time
_MOST_CAUSES = 30  # the same, where cause= says that there are several


@dataclass(frozen=True)
class Response:
    family: Family[Any]
    sources: tuple[Source, ...]  # one; cbind()'s two counts; or Surv()'s one or two times and then the event
    statuses: tuple[Any, ...] = ()  # with competing risks: the censored one or None, the cause, and the others
    is_grouped: bool = False  # whether a row holds several trials of two classes, as cbind() or as a share
    classes: tuple[Any, ...] = ()  # all of the column's, where the family is one of them against the rest

    @property
    def name(self) -> str:
        return self.family.response

    def outcome(self, frame: Frame, idle: Bools | None = None) -> Any:
        """The family's outcome, with NaN for missing. The `idle` rows have no weight, and may hold any label."""
        if isinstance(self.family, Survival):
            *times, status = self.sources
            columns = [*(self._values(time, frame) for time in times), self._events(status, frame)]
        elif self.is_grouped:
            return shares_of_events(self.sources, frame)
        else:
            columns = [self._values(self.sources[0], frame, idle)]
        return self.family.outcome(columns, frame.data.index)

    def _values(self, source: Source, frame: Frame, idle: Bools | None = None) -> Floats:
        column = read(source, frame)
        name = source if isinstance(source, str) else source.name
        levels = self.classes or labels_of(self.family)
        if levels is None:
            values = coding.numbers(column, name)
            coding.refuse_infinite(values, name, column.index)
        else:
            if idle is not None:
                column = column.where(~idle | column.isin(levels).to_numpy(dtype=bool))
            values = coding.level_codes(column, levels, name)
        if self.classes:
            return is_class(values, self.classes.index((labels_of(self.family) or ())[1]))
        return values

    def _events(self, source: Source, frame: Frame) -> Floats:
        """1 for an event, 0 for a censored time, 2 or more for a competing event and NaN for missing."""
        column = read(source, frame)
        if self.statuses:
            skipped = self.statuses[0] is None
            return skipped + coding.level_codes(column, self.statuses[skipped:], str(column.name))
        statuses = coding.observed_levels(column)
        if others := [status for status in statuses if status not in (0, 1)]:
            raise InputError(
                f"The event in {self.name} must be 0 or 1, or boolean, but has {listing(others)}. "
                f"{_status_advice(quoted(columns_of(source)[0]), statuses)}"
            )
        return coding.numbers(column, self.name)


def is_class(codes: Floats, code: int) -> Floats:
    return np.where(np.isnan(codes), np.nan, codes == code)


def _status_advice(column: str, statuses: list[Any]) -> str:
    """The example names a value only where it is plain which is the event: the wrong one would invert the model."""
    if len(statuses) > _MOST_STATUSES:
        return "The time comes first."
    texts = [str(coding.spelt(status)) for status in statuses]
    events = [status for status, text in zip(statuses, texts) if _EVENT.search(text) and not _NO_EVENT.search(text)]
    if statuses in ([2], [1, 2], [0, 1, 2]):  # as R's survival package codes a death
        events = statuses[-1:]
    example = _in_code(events[0]) if len(events) == 1 else "<that value>"
    advice = f"Say which value is an event, as in {column} == {example}."
    if len(statuses) > 2:
        advice += (
            " Other causes are then censored, so if they compete with the event, 1 - S(t) overstates its risk. To "
            f"allow for them, write Surv(time, {column}, cause={example}, censored=<the value for censored>). For the "
            f"time to any cause, write {column} != <the value for censored>."
        )
    return advice


def _statuses(name: str, column: pd.Series, used: Bools, cause: Any, censored: Any = 0) -> tuple[Any, ...]:
    """Every value but these two is a competing event, so a slip in either must not pass."""
    seen = [coding.spelt(status) for status in coding.observed_levels(column)]
    if len(seen) > _MOST_CAUSES:
        raise InputError(f"The status in {name} has {len(seen):,} different values. The time comes first.")
    if coding.spelt(cause) not in map(coding.spelt, coding.observed_levels(column[used])):
        raise InputError(f"No fitted row of {name} has the status cause={cause!r}. Use one of {listing(seen)}.")
    named = tuple(None if value is None else coding.spelt(value) for value in (censored, cause))
    if named[0] == named[1]:
        raise InputError(f"{name} has {cause!r} both as its cause and as censored=. Give censored= another value.")
    if censored is not None and named[0] not in seen:
        raise InputError(
            f"No row of {name} has the status censored={censored!r}; it has {listing(seen)}. Give censored= the value "
            "that marks a censored time, or write censored=None if no time is censored."
        )
    coding.refuse_near_equal(seen, name)
    declared = map(coding.spelt, column.cat.categories) if isinstance(column.dtype, pd.CategoricalDtype) else seen
    return (*named, *(status for status in declared if status not in named))


def is_grouped(name: str, sources: list[Source], frame: Frame, wanted: object) -> bool:
    """Whether the response is cbind(events, others), or shares that are to be binomial."""
    if len(sources) > 1:
        return name.startswith("cbind(")
    if not isinstance(wanted, str) or wanted != Binomial.name:
        return False
    column = read(sources[0], frame)
    if isinstance(column.dtype, pd.CategoricalDtype) or not coding.holds_numbers(column):
        return False
    shares = coding.numbers(column, name)
    return bool(((shares > 0) & (shares < 1)).any() and not (shares > 1).any())


def grouped_response(name: str, sources: list[Source], positive: object, wanted: object) -> Response:
    if wanted not in ("auto", Binomial.name):
        raise InputError(f"family={wanted!r} does not suit the response {name!r}, which is binomial. Leave it out.")
    if positive is not None:
        raise InputError(
            f"positive={positive!r} does not suit {name!r}, which already counts the events. Leave it out."
        )
    return Response(Binomial(name, (0, 1)), tuple(sources), is_grouped=True)


def learn_response(
    name: str,
    sources: list[Source],
    frame: Frame,
    used: Bools,
    positive: object,
    wanted: object,
    causes: dict[str, Any],
    has_weights: bool,
) -> Response:
    """Decide the family of a response that is not grouped, from the rows that will be fitted."""
    # The formula asks for Fine and Gray's model, and the weights for a rate, so family= has no name for them.
    wanted = one_of("family", wanted, ("auto", *(known for known in by_name() if known not in _UNNAMED)))
    family: Family[Any]
    if len(sources) == 1:
        family = _family_of(name, read(sources[0], frame)[used], positive, wanted)
    else:
        family = FineGray(name) if causes else Cox(name, has_entry=len(sources) == 3)
    if wanted not in ("auto", Cox.name if causes else family.name):
        needs = {"binomial": "two values, or shares with their trials as weights=", "cox": "Surv(time, event)"}
        advice = "Use family='auto'."
        if isinstance(family, Multinomial) and wanted != Cox.name:
            written = quoted(name) if isinstance(sources[0], str) else name
            advice += f" For one class against the rest, write I({written} == {family.labels[-1]!r})."
            kind = "two values" if wanted == Binomial.name else "numbers"
            needs = {wanted: f"{kind}, and there are {len(family.labels)} classes"}
        raise InputError(
            f"family={wanted!r} does not suit the response {name!r}: it needs {needs.get(wanted, 'one value a row')}. "
            f"{advice}"
        )
    if has_weights and wanted == Poisson.name:
        values = coding.numbers(read(sources[0], frame), name)[used]
        family = Rate(name) if is_fraction(values).any() or not values.round().any() else family
    if positive is not None:
        require(family, TwoClasses, f"positive={positive!r}")
    statuses = _statuses(name, read(sources[-1], frame), used, **causes) if causes else ()
    return Response(family, tuple(sources), statuses)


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
        # A declared level with no rows here is still on the scale, and other data may have it.
        if ordered and len(values.cat.categories) <= ordinal.MAX_LEVELS:
            levels = list(values.cat.categories)
        return _ordered_levels(name, levels, ordered or numeric)
    kind = by_name().get(wanted)
    if kind and not issubclass(kind, Labelled | Survival) and (numeric or len(levels) == 2):
        return kind(name)
    if len(levels) == 2 and wanted != Multinomial.name:
        return _two_classes(name, levels, numeric, positive)
    if not numeric:
        coding.refuse_times(values, name)
        coding.refuse_misspelt(levels, name)
    if wanted != Multinomial.name and (numeric or (not categorical and coding.looks_like_numbers(levels))):
        return Gaussian(name)
    if len(levels) > MAX_CLASSES:
        raise InputError(
            f"The response {name!r} has {len(levels):,} classes ({listing(levels)}), and the limit is {MAX_CLASSES}. "
            "Merge the rare ones; or, if they are numbers or have an order, convert them."
        )
    return Multinomial(name, tuple(levels))


def _in_code(label: Any) -> str:
    """A label as a formula compares with it."""
    label = coding.plain(label)
    return f"pd.{label!r}" if isinstance(label, pd.Interval | pd.Timestamp | pd.Timedelta) else repr(label)


def _ordered_levels(name: str, levels: list[Any], has_order: bool) -> Ordinal:
    if not has_order:
        raise InputError(
            f"family='ordinal' needs to know the order of {listing(levels)}. Make {name!r} a "
            "pandas.Categorical(..., ordered=True)."
        )
    if len(levels) > ordinal.MAX_LEVELS:
        raise InputError(
            f"The response {name!r} has {len(levels):,} levels, and an ordinal one may have {ordinal.MAX_LEVELS}. "
            "Merge levels, or fit it as a number."
        )
    return Ordinal(name, tuple(levels))


def _two_classes(name: str, levels: list[Any], numeric: bool, positive: object) -> Binomial:
    if positive is not None:
        [place] = coding.level_places([positive], levels)
        if place is None:
            raise InputError(f"positive={positive!r} is not a class of {name!r}. Use one of {listing(levels)}.")
        if place == 0:
            levels = levels[::-1]
    if not numeric or set(levels) == {0, 1}:
        return Binomial(name, (levels[0], levels[1]))
    coding.refuse_infinite(np.array(levels, float), name, pd.Index(["values"] * 2))
    return Binomial(name, (levels[0], levels[1]), (float(levels[0]), float(levels[1])))
