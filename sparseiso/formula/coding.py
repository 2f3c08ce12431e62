"""Turning one column into ordered numbers, the same way when fitting and when predicting."""

import re
import unicodedata
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError, listing
from sparseiso.formula.frame import quoted

Label = str | float | int | bool

_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
_TIME_KINDS = ("datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period")
_NUMBER_LIKE = re.compile(r"\s*[<>≤≥=~(']*\s*[-+−]?[$€£]?\s*[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?\s*[-%$€£)]?\s*")


def plain(label: Any) -> Label:
    """A category as a built-in value, by which it is matched and stored."""
    label = label.item() if isinstance(label, np.number | np.bool_) else label
    return label if isinstance(label, bool | int | float) else str(label)


def holds_numbers(values: pd.Series) -> bool:
    return bool(pd.api.types.infer_dtype(values) in _NUMBER_KINDS or values.isna().all())


def numbers(values: pd.Series, name: str) -> Floats:
    """A column that must hold numbers, with NaN for missing."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    if not holds_numbers(values):
        _refuse_times(values, name)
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
        return sorted(found, key=str)


def predictor_levels(values: pd.Series, name: str) -> tuple[Label, ...] | None:
    """The ordered levels of a factor, or None for numbers. Anything without an order is refused."""
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    if categorical and values.cat.ordered:
        return tuple(plain(level) for level in values.cat.categories)
    if not categorical and holds_numbers(values):
        return None
    _refuse_times(values, name)
    levels = observed_levels(values)
    if not categorical and looks_like_numbers(levels):
        raise _text_error(values, name)
    refuse_misspelt(levels, name)
    if len(levels) <= 2:
        return tuple(plain(level) for level in levels)
    if len(levels) > 0.9 * values.count() and not categorical:
        raise InputError(
            f"{name!r} is text with {len(levels):,} different values ({listing(levels, 3)}), like an identifier. Leave "
            f"it out with '- {quoted(name)}' in the formula, or make it the index."
        )
    raise InputError(
        f"{name!r} is a factor with {len(levels):,} levels and no order ({listing(levels)}). Order it with "
        f"pandas.Categorical(..., ordered=True), write C({quoted(name)}) for an indicator of each level, or leave it "
        f"out with '- {quoted(name)}'."
    )


def covariate_levels(values: pd.Series, name: str, as_levels: bool) -> tuple[Label, ...] | None:
    """The levels that occur, or None for numbers. A covariate needs no order, and booleans are levels, as in patsy."""
    labelled = (
        as_levels or isinstance(values.dtype, pd.CategoricalDtype) or pd.api.types.infer_dtype(values) == "boolean"
    )
    if not labelled and holds_numbers(values):
        return None
    levels = observed_levels(values)
    if not labelled:
        _refuse_times(values, name)
        if looks_like_numbers(levels):
            raise _text_error(values, name)
    refuse_misspelt(levels, name)
    return tuple(map(plain, levels))


def level_codes(values: pd.Series, levels: Sequence[Label], name: str) -> Floats:
    """Each value's place among `levels`, with NaN for missing."""
    codes, found = pd.factorize(values)
    place = {level: k for k, level in enumerate(levels)}
    if unseen := [label for label in map(plain, found) if label not in place]:
        raise InputError(
            f"{name!r} has {listing(unseen)}, which the fit has not seen; it knows {listing(levels)}. Recode such "
            "values, or set them to NaN."
        )
    return np.array([*(place[plain(label)] for label in found), np.nan], dtype=np.float64)[codes]


def refuse_misspelt(levels: Sequence[Any], name: str) -> None:
    """Explain a two-valued column that has more values only because a label was typed in two ways."""
    folded = {unicodedata.normalize("NFKC", str(level)).strip().casefold() for level in levels[:20]}
    if len(folded) <= 2 < len(levels):
        raise InputError(
            f"{name!r} has the labels {list(map(str, levels[:6]))!a}, some of which differ only in spaces, case or "
            "Unicode form. Make them one, for example with .str.normalize('NFKC').str.strip().str.lower()."
        )


def looks_like_numbers(levels: Sequence[Any]) -> bool:
    """Whether text is a column of numbers that was read badly. Two bands such as '<50' and '>=50' are not."""
    like = [level for level in levels if isinstance(level, Real) or _NUMBER_LIKE.fullmatch(str(level))]
    bands = len(levels) == 2 and all(str(level)[:1] in "<>≤≥" for level in levels)
    return 2 * len(like) >= len(levels) > 0 and not bands


def _refuse_times(values: pd.Series, name: str) -> None:
    if pd.api.types.infer_dtype(values) in _TIME_KINDS:
        raise InputError(
            f"{name!r} holds dates or times, such as {values.dropna().iloc[0]}. Convert it to a number, such as days "
            f"since a start, or leave it out with '- {quoted(name)}' in the formula."
        )


def _text_error(values: pd.Series, name: str) -> InputError:
    text = values.dropna()
    unreadable = text[pd.to_numeric(text.astype(str), errors="coerce").isna().to_numpy()]
    if unreadable.empty:
        return InputError(
            f"{name!r} holds numbers as text, such as {str(text.iloc[0])!r}; a stray row in the file, such as one of "
            "units, can cause that. Skip the row, or convert with pandas.to_numeric, or with .astype('category') for "
            "labels."
        )
    return InputError(
        f"{name!r} should hold numbers, but has the text {str(unreadable.iloc[0])!r} at row {unreadable.index[0]} "
        f"({len(unreadable):,} such of {len(text):,}). Read the file with the right decimal=, thousands= or "
        f"na_values=, or mend the values and convert with pandas.to_numeric; or leave it out with '- {quoted(name)}'."
    )
