"""Looking columns up by the name that a formula gives them, and reading a narrow float as the decimal typed.

Stata and Parquet store 1.3 as a float32, which widens to 1.2999999523. Read so, it would fail a cut printed as
``>= 1.3``, and differ from the same value in a CSV. So it is read as the shortest decimal that rounds to it, which is
``float(str(x))``. That costs a microsecond a value, so nearly all are found by rounding to 6, 7, 8 and 9 digits.
"""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache, cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Bools, Floats
from sparseiso.core.errors import InputError, listing

_CELLS_AT_ONCE = 4_000_000  # only a chunk size: 32 MB of floats
_AT_ONCE = 16_384  # only a chunk size, which fits in the processor's cache
_POWERS = np.array([float(10**k) for k in range(23)])  # those that float64 holds exactly


class Frame:
    """A user's table as a DataFrame, which is only ever read. Labels that are not text are known by their text."""

    def __init__(self, data: object, argument: str = "data") -> None:
        self.data = _as_pandas(data, argument)
        self.argument = argument
        self.names = [str(label) for label in self.data.columns.tolist()]
        self.position = {name: k for k, name in enumerate(self.names)}
        repeats = Counter(self.names) if len(self.position) < len(self.names) else {}
        self.duplicates = [name for name, count in repeats.items() if count > 1]
        self._kept_places: dict[int, int] = {}
        self._kept = np.empty((len(self), 0))

    @cached_property
    def dtypes(self) -> list[Any]:
        return list(self.data.dtypes.tolist())

    @cached_property
    def is_plain(self) -> list[bool]:
        """For each column, whether it holds plain numbers."""
        return [is_plain_number(dtype) for dtype in self.dtypes]

    def floats(self, positions: list[int]) -> Floats:
        """Plain numeric columns as one array."""
        floats = self._widened(positions)
        dtypes = [self.dtypes[position] for position in positions]
        for narrow in filter(is_narrow, set(dtypes)):
            places = np.flatnonzero([dtype == narrow for dtype in dtypes])
            floats.T[places] = decimals(floats.T[places].astype(narrow))
        return floats

    def gaps(self, positions: list[int]) -> Bools:
        """Where plain numeric columns are missing."""
        return np.isnan(self._widened(positions))

    def _widened(self, positions: list[int]) -> Floats:
        """A copy of the columns as float64.

        `read_csv` gives each column a block of its own, and pandas is slow to pass over thousands. So the last
        reading is kept, and the table is read whole if most of it is wanted.
        """
        if not all(position in self._kept_places for position in positions):
            is_whole = 2 * len(positions) > len(self.names) and all(self.is_plain)
            kept = range(len(self.names)) if is_whole else positions
            self._kept = (self.data if is_whole else self.data.take(positions, axis=1)).to_numpy(dtype=np.float64)
            self._kept_places = {position: place for place, position in enumerate(kept)}
        return self._kept[:, [self._kept_places[position] for position in positions]]

    def parts(self, n_columns: int) -> list[slice]:
        """So many columns, cut into runs that are small enough to read as floats at once."""
        width = max(8, _CELLS_AT_ONCE // max(len(self), 1))
        return [slice(start, start + width) for start in range(0, n_columns, width)]

    def __contains__(self, name: str) -> bool:
        return name in self.position

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, name: str) -> pd.Series:
        self.require(name)
        self.refuse_duplicates([name])
        return readable(self.data.iloc[:, self.position[name]])

    def part(self, rows: np.ndarray, names: Collection[str]) -> "Frame":
        """Some rows of some columns. The other columns are not touched, since pandas cannot index every dtype."""
        positions = [self.position[name] for name in names]
        if all(_native(self.dtypes[k]) is self.dtypes[k] and not _is_view(self.dtypes[k]) for k in positions):
            return Frame(self.data.iloc[:, positions][rows], self.argument)
        # pandas 2 can pick big-endian columns only one at a time, and no rows of an Arrow view.
        columns = pd.concat([readable(self.data.iloc[:, k]).reset_index(drop=True) for k in positions], axis=1)
        return Frame(columns.set_axis(self.data.index)[rows], self.argument)

    def require(self, name: str) -> None:
        if name not in self:
            raise InputError(f"{self.argument} has no column {name!r}. {self._advice(name)}")

    def refuse_duplicates(self, used: Collection[str]) -> None:
        if repeated := [name for name in self.duplicates if name in used]:
            raise InputError(
                f"{self.argument} has duplicate column names: {listing(repeated)}. Rename or drop the repeats."
            )

    def _advice(self, name: str) -> str:
        for label in self.names[:3]:
            for separator in ";\t|, ":
                if label.count(separator) > (separator == " ") and name in label.replace('"', "").split(separator):
                    return (
                        f"The name is inside the label {label[:60]!r}, so the file was split wrongly. "
                        f"Read it with sep={separator!r}."
                    )
        if name in self.data.index.names:
            return "It is the index; data.reset_index() makes it a column."
        first_rows = (column.iloc[:10].tolist() for _, column in islice(self.data.items(), 1000))
        if any(str(value) == name for values in first_rows for value in values):
            return (
                "The name is among the first rows' values, so the header is further down. Read the file with header=."
            )
        return suggest(name, self.names)


def _as_pandas(data: Any, argument: str) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    library = type(data).__module__.partition(".")[0]
    try:
        if is_polars(data):
            return _from_polars(data)
        if isinstance(data, pd.Series):
            return data.to_frame().T.infer_objects()
        if isinstance(data, Mapping):
            one_row = not any(map(pd.api.types.is_list_like, data.values()))
            return pd.DataFrame([dict(data)] if one_row else dict(data))
    except (ValueError, TypeError, ImportError) as error:
        raise InputError(
            f"{argument} could not be made into a pandas DataFrame: {error}. Mend that, or pass a DataFrame."
        ) from error
    raise InputError(
        f"{argument} must be a pandas or polars DataFrame, or a dict of columns, not {library}.{type(data).__name__}. "
        "Build one with pandas.DataFrame, or read a file with pandas.read_csv."
    )


def is_polars(data: object) -> bool:
    return type(data).__module__.partition(".")[0] == "polars" and type(data).__name__ == "DataFrame"


def _from_polars(data: Any) -> pd.DataFrame:
    """Through Arrow, but for what that loses: 128-bit integers, and before polars 1.44 the order of an Enum."""
    import polars as pl  # installed, or there would be no such table

    apart = {}
    for name, dtype in data.schema.items():
        if isinstance(dtype, pl.Enum):
            apart[name] = pd.Categorical(data[name].to_list(), dtype.categories.to_list(), ordered=True)
        elif "Int128" in str(dtype):  # signed or not, and also inside a list or a struct
            apart[name] = pd.Series(data[name].to_list(), dtype=object)
    placeholders = [data[name].is_null() for name in apart]
    # As numpy arrays, whole numbers with a missing value would become floats and lose digits.
    table = data.with_columns(placeholders).to_pandas(use_pyarrow_extension_array=True)
    for name, values in apart.items():
        table[name] = values
    return table


def is_plain_number(dtype: object) -> bool:
    """Whether columns of this dtype need no care, and so can be read many at a time."""
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub" and dtype.isnative


def readable(values: pd.Series) -> pd.Series:
    """The same values, in a dtype of which pandas knows the missing values and the order. Floats have 64 bits."""
    if isinstance(values.dtype, pd.ArrowDtype):
        values = _from_arrow(values)
    values = _with_decimals(values)
    if isinstance(values.dtype, np.dtype):
        return values if values.dtype.isnative else values.astype(_native(values.dtype))
    if values.dtype.kind == "f" and not isinstance(values.dtype, pd.SparseDtype):
        # Arrow and nullable floats can hold a NaN that is not a null, which isna() does not see.
        floats = values.to_numpy(dtype=np.float64, na_value=np.nan)
        if np.isnan(floats).sum() > values.isna().sum():
            return values.mask(np.isnan(floats))
    return values


def _with_decimals(values: pd.Series) -> pd.Series:
    dtype = values.dtype
    if is_narrow(dtype):
        floats = decimals(values.to_numpy(dtype=storage_of(dtype), na_value=np.nan))
        wide = pd.Series(floats, values.index, name=values.name)
        return wide if isinstance(dtype, np.dtype | pd.SparseDtype) else wide.astype("Float64")
    if isinstance(dtype, pd.CategoricalDtype) and is_narrow(dtype.categories.dtype):
        return values.cat.rename_categories(_with_decimals(dtype.categories.to_series()).to_numpy(dtype=np.float64))
    if pd.api.types.is_object_dtype(dtype) and not {np.float32, np.float16}.isdisjoint(map(type, values.to_numpy())):
        return pd.Series(list(map(as_typed, values.to_numpy())), values.index, object, values.name)
    return values


def _native(dtype: Any) -> Any:
    return dtype.newbyteorder("=") if isinstance(dtype, np.dtype) and not dtype.isnative else dtype


def _is_view(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and "_view" in str(dtype)


def _from_arrow(values: pd.Series) -> pd.Series:
    import pyarrow as pa  # installed, or there would be no such column

    arrow_type = values.dtype.pyarrow_dtype
    # pandas can do next to nothing with a view.
    plain_type = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}.get
    if not pa.types.is_dictionary(arrow_type):
        wanted = plain_type(str(arrow_type))
        return values if wanted is None else _arrow_series(pa.array(values).cast(wanted), values)
    value_type = plain_type(str(arrow_type.value_type), arrow_type.value_type)
    array = pa.array(values).cast(pa.dictionary(arrow_type.index_type, value_type, arrow_type.ordered))
    if arrow_type.ordered:
        return array.to_pandas().set_axis(values.index).rename(values.name)
    # The order of an unordered dictionary is an accident of which value came first.
    return _arrow_series(array.cast(value_type), values)


def _arrow_series(array: Any, like: pd.Series) -> pd.Series:
    return pd.Series(pd.arrays.ArrowExtensionArray(array), like.index, name=like.name)


def suggest(name: str, names: Collection[str]) -> str:
    """A sentence that offers the nearest name."""
    folded = {other.casefold().strip(): other for other in names}
    nearest = difflib.get_close_matches(name.casefold().strip(), folded, n=1)
    if not nearest:
        return f"The names are {listing(names)}." if names else "There are none."
    match = folded[nearest[0]]
    return f"Did you mean {match!r}?" + ("" if quoted(match) == match else f" In a formula it is {quoted(match)}.")


def quoted(name: str) -> str:
    """A column's name as a formula needs it."""
    if re.fullmatch(r"[^\W\d][\w.]*", name):
        return name
    return f"Q({name!r})" if "`" in name else f"`{name}`"


def is_narrow(dtype: Any) -> bool:
    """Whether a dtype of numpy or pandas holds float32 or float16."""
    return getattr(dtype, "kind", None) == "f" and storage_of(dtype).itemsize < 8


def storage_of(dtype: Any) -> np.dtype:
    """The numpy dtype behind a nullable, Arrow or sparse one."""
    return np.dtype(getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)))


def as_typed(value: Any) -> Any:
    """A narrow scalar or array as float64 decimals; anything else as it is."""
    if isinstance(value, np.floating | np.ndarray) and is_narrow(value.dtype):
        return decimals(np.asarray(value))[()]
    return value


def decimals(values: np.ndarray) -> Floats:
    """An array of float32 or float16, as float64."""
    if values.itemsize == 2:
        return np.asarray(_every_half()[values.astype(np.float16).view(np.uint16)])
    flat = values.ravel()
    found = np.empty(len(flat))
    for start in range(0, len(flat), _AT_ONCE):
        found[start : start + _AT_ONCE] = _shortest(flat[start : start + _AT_ONCE])
    return found.reshape(values.shape)


@cache
def _every_half() -> Floats:
    return _through_text(np.arange(2**16, dtype=np.uint16).view(np.float16))


def _through_text(values: np.ndarray) -> Floats:
    distinct, which = np.unique(values, return_inverse=True)
    return np.array([float(np.format_float_scientific(value)) for value in distinct])[which]


def _shortest(single: np.ndarray) -> Floats:
    with np.errstate(all="ignore"):
        wide = single.astype(np.float64)
        exponent = np.floor(np.log10(np.abs(wide)))
        in_reach = (exponent >= -14) & (exponent <= 21)  # of the exact powers of ten
        places = np.where(in_reach, 5 - exponent, 0).astype(np.intp)
        has_large = places.min() < 0
        found = wide
        for extra in (3, 2, 1, 0):  # Nine digits always suffice, and a decimal of under six is found with six.
            up = _POWERS.take(places + extra, mode="clip")
            if has_large:
                down = _POWERS.take(-places - extra, mode="clip")
                rounded = np.rint(wide * up / down) * down / up
            else:
                rounded = np.rint(wide * up) / up
            found = np.where(rounded.astype(np.float32) == single, rounded, found)
    if (far := ~in_reach & np.isfinite(exponent)).any():
        found[far] = _through_text(single[far])
    return found
