"""Arguments that give one value a row: a column's name, an array, or a Series matched by label.

They are kept as codes, not values, so that a pickled fit carries no identifiers.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.errors import InputError, listing
from sparseiso.design import coding
from sparseiso.design.frame import Frame, is_plain_number, quoted, readable
from sparseiso.design.terms import Source, columns_of

_CELLS_AT_ONCE = 500_000  # only a chunk size


def aligned(argument: str, value: Any, index: pd.Index) -> pd.Series:
    """An array or a Series, on the data's index."""
    return readable(_on_index(argument, value, index))


def _on_index(argument: str, value: Any, index: pd.Index) -> pd.Series:
    if not isinstance(value, pd.Series):
        if np.shape(value) != (len(index),):
            raise InputError(
                f"{argument} has shape {np.shape(value)}, but the data has {len(index):,} rows. Give one value a row."
            )
        return pd.Series(value if hasattr(value, "dtype") else list(value), index=index)
    if value.index.equals(index):
        return value
    if not value.index.is_unique:
        raise InputError(f"{argument} has repeated index labels, so it cannot be aligned with the data. Give an array.")
    if len(absent := index[~index.isin(value.index)]):
        raise InputError(
            f"{argument} is not aligned with the data: it lacks the index labels {listing(absent)}. Give it the "
            "data's index, or pass an array to match by position."
        )
    return value.reindex(index)


class KeptTable:
    """The user's table, for naming a column of it later. It is not copied, and a pickle leaves it out."""

    def __init__(self, data: object = None) -> None:
        if isinstance(data, pd.DataFrame):
            data = data.copy(deep=False)
        self._data = dict(data) if isinstance(data, dict) else data

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptTable, ()

    def column(self, name: Any) -> pd.Series:
        if self._data is None:
            raise InputError(f"The table that held {name!r} is not in a pickle. Pass the column's values instead.")
        return readable(Frame(self._data, "the data")[str(name)])


def read_weights(weights: object, frame: Frame, argument: str = "weights") -> Floats:
    """A weight for each row, NaN where missing."""
    if weights is None:
        return np.ones(len(frame))
    column = frame[weights] if isinstance(weights, str) else aligned(argument, weights, frame.data.index)
    name = f"{argument}={weights}" if isinstance(weights, str) else argument
    w = coding.numbers(column, name)
    coding.refuse_infinite(w, name, column.index)
    if (negative := w < 0).any():
        row = int(negative.argmax())
        raise InputError(f"{name} has the negative value {w[row]:g} at row {column.index[row]}. It must be 0 or more.")
    return w


def group_codes(groups: Any, index: pd.Index, rows: Ints) -> Ints:
    """A code for the group of each of the given rows."""
    codes = pd.factorize(aligned("groups", groups, index).iloc[rows])[0]
    if (codes < 0).any():
        raise InputError(f"groups is missing at row {index[rows[np.argmin(codes)]]}. Give every fitted row a group.")
    return codes


def refuse_as_groups(name: str, predictors: Iterable[Source]) -> None:
    if any(name in columns_of(source) for source in predictors):
        raise InputError(
            f"groups={name!r} is not a column that the formula left unused. Leave it out of the predictors with "
            f"'- {quoted(name)}', or pass its values."
        )


def spare_codes(frame: Frame, used: Collection[str]) -> dict[str, np.ndarray]:
    """For each unused column, a code a row: equal where the values are, and -1 where missing."""
    codes = {}
    numeric = defaultdict(list)
    for name in frame.names:
        if name in used or name in frame.duplicates:
            continue
        dtype = frame.dtypes[frame.position[name]]
        if is_plain_number(dtype):
            numeric[dtype].append(name)
            continue
        # Lists and the like cannot be groups, and each library says so with an error of its own.
        with suppress(Exception):
            codes[name] = _codes(frame[name])
    for names in numeric.values():
        codes |= _numeric_codes(frame, names)
    return codes


def _numeric_codes(frame: Frame, names: list[str]) -> dict[str, np.ndarray]:
    """Columns of one dtype, taken in blocks because there may be tens of thousands."""
    # Most have no ties. Those share one array, in memory and in a pickle.
    all_different = np.arange(len(frame))
    codes = {}
    width = max(1, _CELLS_AT_ONCE // len(frame))
    for start in range(0, len(names), width):
        part = names[start : start + width]
        block = frame.data.iloc[:, [frame.position[name] for name in part]].to_numpy().T
        ordered = np.sort(block, axis=1)
        untied = np.asarray((ordered[:, 1:] > ordered[:, :-1]).all(axis=1))
        for name, values, is_untied in zip(part, block, untied):
            codes[name] = all_different if is_untied else _codes(values)
    return codes


def _codes(values: pd.Series | np.ndarray) -> np.ndarray:
    codes, levels = pd.factorize(values)
    return codes.astype(np.min_scalar_type(-len(levels) - 1))
