"""Turning one column into ordered numbers, the same way when fitting and when predicting.

They are known by their shape, since pandas' parser also takes labels such as "May", "T1" and "3rd" for dates.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError, listing
from sparseiso.core.limits import check_level_count
from sparseiso.design.frame import as_typed, quoted

Label = str | float | int | bool
_IDENTIFIER_SHARE = 0.9  # levels over rows. Above this, hardly any level is seen twice
# The names that pandas' infer_dtype gives.
_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
_TIME_KINDS = ("datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period")
# Text that was probably meant as a number: "<0.5", "$1,200", "12%".
_NUMBER_LIKE = re.compile(r"\s*[<>≤≥=~(']*\s*[-+−]?[$€£]?\s*[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?\s*[-%$€£)]?\s*")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?", re.ASCII)
_TRUTH = {"false": False, "true": True}
_BAND = re.compile(
    r"\s*(?:[<>≤≥]=?\s*-?[\d.,]+|-?[\d.,]+\s*(?:\+|(?:[-–]|to)\s*<?[\d.,]+))\s*%?\s*"
)  # <=20, 20-50, 50+
_DAY, _MONTH, _YEAR = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])", r"(?:1[6-9]|2[01])\d\d"
_NAMED = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)\.?"
)
_GAP = r"[-/., ]{0,2}"
_NTH = rf"{_DAY}(?:st|nd|rd|th)?"
_SHAPES = (
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
    rf"{_YEAR}\d{{4}}(?=[t ]\d)",  # 20240131T1030
    rf"{_DAY}[-/.] ?{_DAY}[-/.] ?{_YEAR}",
    rf"{_DAY}[-/]{_DAY}[-/]\d\d",
    rf"(?=\d\d\.\d\d){_DAY}\.{_MONTH}\.\d\d",  # but not the version 1.2.10
    rf"(?:{_NTH}{_GAP}{_NAMED}|{_NAMED}{_GAP}{_NTH}[-/., ]){_GAP}(?:{_YEAR}|\d\d)",
    rf"{_YEAR}{_GAP}{_NAMED}(?:{_GAP}{_DAY})?",
    # Months, quarters and weeks.
    rf"{_NAMED}(?:{_GAP}{_YEAR}|-\d\d)|{_MONTH}/{_YEAR}|{_YEAR}(?:[-/](?=\d\d){_MONTH}|m{_MONTH})",
    rf"{_YEAR}[- ]?(?:q[1-4]|w\d\d?)|q[1-4][- ]?{_YEAR}",
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_TIME = r"(?:t|:|,? +(?:at )?)\d\d?(?:[:.]?\d\d|\s?[ap]m).{0,40}"
_DATE = re.compile(rf"(?:{_WEEKDAY})?(?:{'|'.join(_SHAPES)})(?:{_TIME})?", re.IGNORECASE)
_MOST_TRIED = 1000  # only a cap on the work


def plain(label: Any) -> Any:
    """A category as a saved model holds it: itself if a file can give it back, and else its text."""
    label = as_typed(label).item() if isinstance(label, np.number | np.bool_ | np.bytes_) else label
    if isinstance(label, pd.Interval):
        return str(label) if isinstance(plain(label.left), str) else label
    is_time = isinstance(label, pd.Timedelta) or (isinstance(label, pd.Timestamp) and label.tz is None)
    return label if is_time or isinstance(label, bool | int | float | bytes) else str(label)


def spelt(label: Any) -> Label:
    """A category as a number or as text, by which it is matched. So b'low' is 'low', and an interval is '(0, 5]'."""
    label = plain(label)
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace")
    return label if isinstance(label, bool | int | float) else str(label)


def holds_numbers(values: pd.Series) -> bool:
    return bool(pd.api.types.infer_dtype(values) in _NUMBER_KINDS or values.isna().all())


def numbers(values: pd.Series, name: str) -> Floats:
    """A column that must hold numbers, with NaN for missing."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    if not holds_numbers(values):
        if all(str(label).lower() in _TRUTH for label in values.dropna()):
            return level_codes(values, (False, True), name)
        refuse_times(values, name)
        raise _text_error(values, name)
    present = values.notna().to_numpy()
    floats = np.full(len(values), np.nan)
    floats[present] = values[present].to_numpy(dtype=np.float64)
    large = np.isfinite(floats) & (np.abs(floats) >= 2.0**53)
    if large.any() and len(np.unique(floats[large])) < values[large].nunique():
        raise InputError(
            f"{name!r} holds whole numbers, such as {values[large].iloc[0]}, that are too large to tell apart as "
            "floats. Subtract their minimum first."
        )
    return floats


def refuse_infinite(values: Floats, name: str, index: pd.Index) -> None:
    if (infinite := np.isinf(values)).any():
        row = int(infinite.argmax())
        raise InputError(
            f"{name!r} is {values[row]} at row {index[row]}. Replace infinite values with finite ones, or with NaN "
            "to have the rows treated as missing."
        )


def observed_levels(values: pd.Series) -> list[Any]:
    """The values that occur, in the order of the categories or else sorted."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return list(values.cat.remove_unused_categories().cat.categories)
    try:
        found = values.dropna().unique().tolist()
    except (TypeError, NotImplementedError):
        raise InputError(
            f"{values.name!r} holds values such as {listing(values.dropna().iloc[:1])}, which are neither numbers nor "
            "labels. Leave it out of the formula, or make a column of one value a row from it."
        ) from None
    try:
        return sorted(found)
    except TypeError:
        # Joined tables can hold one label both as bytes and as text.
        return sorted({spelt(label): label for label in found}.values(), key=lambda label: str(spelt(label)))


def predictor_levels(values: pd.Series, name: str) -> tuple[tuple[Label, ...] | None, bool]:
    """The levels of a factor, or None for numbers; and whether there are three or more, in no order."""
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    if categorical and values.cat.ordered:
        return tuple(map(spelt, values.cat.categories)), False
    if not categorical and holds_numbers(values):
        return None, False
    otherwise = f" Or leave it out with '- {quoted(name)}' in the formula."
    refuse_times(values, name, otherwise)
    levels = observed_levels(values)
    if not categorical and looks_like_numbers(levels):
        raise _text_error(values, name, otherwise)
    if len(levels) > 2:
        _check_factor(levels, values, name)
    return tuple(map(spelt, levels)), len(levels) > 2


def _check_factor(levels: Sequence[Any], values: pd.Series, name: str) -> None:
    refuse_misspelt(levels, name)
    if len(levels) > _IDENTIFIER_SHARE * values.count():
        kind = "a categorical" if isinstance(values.dtype, pd.CategoricalDtype) else "text"
        raise InputError(
            f"{name!r} is {kind} with {len(levels):,} different values ({listing(levels, 3)}), like an identifier. "
            f"Leave it out with '- {quoted(name)}' in the formula, or make it the index."
        )
    check_level_count(repr(name), len(levels))
    refuse_near_equal(levels, name)


def refuse_near_equal(levels: Sequence[Any], name: str) -> None:
    spellings = defaultdict(list)
    for level in levels:
        spellings["".join(_folded(level).split())].append(level)
    if alike := [level for same in spellings.values() if len(same) > 1 for level in same]:
        raise _misspelt_error(alike, name)


def covariate_levels(values: pd.Series, name: str, as_levels: bool) -> tuple[Label, ...] | None:
    """The levels that occur, or None for numbers. A covariate needs no order, and booleans are levels, as in patsy."""
    labelled = (
        as_levels or isinstance(values.dtype, pd.CategoricalDtype) or pd.api.types.infer_dtype(values) == "boolean"
    )
    if not labelled and holds_numbers(values):
        return None
    levels = observed_levels(values)
    if not labelled:
        refuse_times(values, name)
        if looks_like_numbers(levels):
            raise _text_error(values, name)
    refuse_misspelt(levels, name)
    return tuple(map(spelt, levels))


def level_codes(values: pd.Series, levels: Sequence[Any], name: str) -> Floats:
    """Each value's place among `levels`, with NaN for missing."""
    codes, found = pd.factorize(values)
    places = level_places(found, levels)
    if unseen := [spelt(label) for label, place in zip(found, places) if place is None]:
        advice = "Recode such values, or set them to NaN."
        if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered:
            advice = (
                "Merge each with a neighbouring level. Or, for an ordered predictor or with family='ordinal', declare "
                "it among the categories of the training column and fit again."
            )
        raise InputError(
            f"{name!r} has {listing(unseen)}, which the fit has not seen; it knows {listing(map(spelt, levels))}. "
            f"{advice}"
        )
    return np.array([*places, np.nan], dtype=np.float64)[codes]


def factor_codes(values: pd.Series, levels: Sequence[Any]) -> Floats:
    """As `level_codes`, but every level that is new gets the code after the last."""
    codes, found = pd.factorize(values)
    places = level_places(found, levels)
    return np.array([*(len(levels) if place is None else place for place in places), np.nan], dtype=np.float64)[codes]


def level_places(labels: Iterable[Any], levels: Sequence[Any]) -> list[int | None]:
    """Where each label is among `levels`, if anywhere. A saved model may hold b'low' as the text "b'low'"."""
    labels = list(labels)
    place = {spelt(level): k for k, level in enumerate(levels)}
    place = {str(level): k for k, level in enumerate(levels) if isinstance(level, bytes)} | place
    found = [place.get(spelt(label), place.get(str(label)) if isinstance(label, bytes) else None) for label in labels]
    if None not in found:
        return found
    # A file's reader chooses a column's type from the values in it, so "2" may come back as 2 or 2.0, and 2 as "2".
    alike = defaultdict(list)
    for k, level in enumerate(map(spelt, levels)):
        for value in _values_of(level):
            alike[value].append(k)

    def retyped(label: Any) -> int | None:
        is_text = isinstance(spelt(label), str) and not isinstance(label, Decimal)
        places = alike.get(_value_of(spelt(label)), ())
        # As text, "01" is not "1". As a number it could be either, and so is neither.
        places = [k for k in places if not (is_text and isinstance(spelt(levels[k]), str))]
        return places[0] if len(places) == 1 else None

    return [retyped(label) if known is None else known for label, known in zip(labels, found)]


def _value_of(label: Label) -> Label:
    """The number or the boolean that a file's reader would make of a label, if any."""
    if not isinstance(label, str):
        return label
    text = label.strip().lower()
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() and len(text) < 40 else float(text)
    return _TRUTH.get(text, label)


def _values_of(level: Label) -> set[Label]:
    """A saved model may hold a float32 level as 0.10000000149, where its column now reads 0.1."""
    if isinstance(level, float) and abs(level) < 2.0**127 and float(np.float32(level)) == level:
        return {level, as_typed(np.float32(level))}
    return {_value_of(level)}


def refuse_misspelt(levels: Sequence[Any], name: str) -> None:
    """Explain a two-valued column that has more values only because a label was typed in two ways."""
    if len(set(map(_folded, levels[:20]))) <= 2 < len(levels):
        raise _misspelt_error(levels, name)


def _folded(level: Any) -> str:
    return unicodedata.normalize("NFKC", str(spelt(level))).strip().rstrip(".").casefold()


def _misspelt_error(levels: Sequence[Any], name: str) -> InputError:
    return InputError(
        f"{name!r} has the labels {list(map(str, levels[:6]))!a}, some of which differ only in spaces, case, type, "
        "Unicode form or a full stop. Make them one, for example with "
        ".str.normalize('NFKC').str.strip(' .').str.lower()."
    )


def looks_like_numbers(levels: Sequence[Any]) -> bool:
    """Whether text is a column of numbers that was read badly. Two bands such as '<50' and '>=50' are not."""
    like = [level for level in levels if isinstance(level, Real) or _NUMBER_LIKE.fullmatch(str(level))]
    bands = len(levels) == 2 and all(str(level)[:1] in "<>≤≥" for level in levels)
    return 2 * len(like) >= len(levels) > 0 and not bands


def refuse_times(values: pd.Series, name: str, otherwise: str = "") -> None:
    """`otherwise` is a second way out, for a column that the model can do without."""
    kind = pd.api.types.infer_dtype(values)
    if kind not in _TIME_KINDS:
        if kind != "categorical":
            _refuse_dates_as_text(values, name, otherwise)
        return
    conversion = (
        "divide it by pandas.Timedelta(days=1) for days"
        if kind.startswith("timedelta")
        else "for days since a start, use (column - start).dt.days"
    )
    raise InputError(
        f"{name!r} holds dates or times, such as {values.dropna().iloc[0]}. Convert it to a number: "
        f"{conversion}.{otherwise}"
    )


def _refuse_dates_as_text(values: pd.Series, name: str, otherwise: str) -> None:
    """Two values are a 0/1 code, whatever they say."""
    labels = [str(spelt(level)) for level in observed_levels(values)]
    if len(labels) > 2 and (date := date_among(labels)):
        raise InputError(
            f"{name!r} holds dates as text, such as {date!r}. Convert it to a number: for days since a start, use "
            "(pandas.to_datetime(column) - start).dt.days, with dayfirst=True or format= if the day comes first. If a "
            f"few dates only name batches, write C({quoted(name)}).{otherwise}"
        )


def _text_error(values: pd.Series, name: str, otherwise: str = "") -> InputError:
    text = values.dropna().astype(object).map(lambda label: str(spelt(label)))
    unreadable = text[pd.to_numeric(text, errors="coerce").isna().to_numpy()]
    if unreadable.empty:
        return InputError(
            f"{name!r} holds numbers as text, such as {text.iloc[0]!r}; a stray row in the file, such as one of "
            "units, can cause that. Skip the row, or convert with pandas.to_numeric, or with .astype('category') for "
            "labels."
        )
    kinds = unreadable.unique().tolist()
    if any(map(_BAND.fullmatch, kinds)):
        advice = (
            "If its values are bands, give their order with pandas.Categorical(column, categories=[...], "
            "ordered=True). If this is a limit of detection, put a number in its place and convert with "
            "pandas.to_numeric."
        )
    elif any(character.isdigit() for kind in kinds for character in kind):
        advice = (
            "Read the file with the right decimal=, thousands= or na_values=, or mend the values and convert with "
            "pandas.to_numeric."
        )
    else:  # Only here is it safe to coerce, which would turn a number such as '1,5' into a missing value.
        advice = (
            "If such text means a missing value, convert with pandas.to_numeric(column, errors='coerce'), or read the "
            f"file with na_values=[{listing(kinds)}]."
        )
    return InputError(
        f"{name!r} should hold numbers, but has the text {unreadable.iloc[0]!r} at row {unreadable.index[0]} "
        f"({len(unreadable):,} such of {len(text):,}). {advice}{otherwise}"
    )


def date_among(labels: Sequence[str]) -> str | None:
    """One of the labels, if most of them are dates. The rest may be words such as "unknown"."""
    tried = labels[:: 1 + len(labels) // _MOST_TRIED]
    dates = [label for label in tried if _DATE.fullmatch(label.strip())]
    return dates[0] if 2 * len(dates) > len(tried) else None
