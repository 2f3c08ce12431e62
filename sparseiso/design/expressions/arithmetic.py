"""The one way in which a term differs from pandas: arithmetic is on numbers, not on bits.

In pandas ``True + True`` is ``True``, ``-u`` wraps when unsigned, a large product of int64 overflows, and ``np.log``
of a uint8 has three digits. Converting every column to floats would cure these, but break ``~p`` and ``a - t0`` near
2^60. So a term's columns are handed to it as `Column`, a Series that widens only when it is calculated with. That
also reaches the arithmetic inside the caller's own functions.
"""

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import numpy as np
import pandas as pd

_EXACT_IN_FLOATS = 2.0**53  # float64 holds every whole number below this
# The functions that give booleans from booleans, and those that can give whole numbers from whole numbers.
_KEEPS_BOOLEANS = {np.multiply, np.maximum, np.minimum, np.fmax, np.fmin, np.absolute}
_KEEPS_WHOLE = _KEEPS_BOOLEANS | {np.add, np.subtract, np.negative, np.positive, np.sign, np.floor, np.ceil}
_KEEPS_WHOLE |= {np.floor_divide, np.remainder, np.power, np.square}
_COMPARISONS = {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}
_ASSIGNED = ContextVar("assigned", default=False)  # whether the running term has assigned to a `Column`


class Column(pd.Series):
    """A Series whose booleans count, and whose whole numbers are exact or else become floats."""

    @property
    def _constructor(self) -> type["Column"]:
        return Column

    def _where(self, *arguments: Any, **options: Any) -> Any:
        """Where pandas carries out ``x[mask] = value``, and ``where``, ``mask`` and ``clip`` in place."""
        if options.get("inplace") or (len(arguments) > 2 and arguments[2]):
            _ASSIGNED.set(True)
        return super()._where(*arguments, **options)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        arithmetic = ufunc not in _COMPARISONS and ufunc.signature is None and ufunc.nout == 1
        takes_floats = any(loop.startswith("d" * ufunc.nin) for loop in ufunc.types)
        if method == "__call__" and not options and arithmetic and takes_floats and _numbers_by_row(self, operands):
            return _calculate(ufunc, operands, self.index)
        return super().__array_ufunc__(ufunc, method, *operands, **options)


def assigns_by_mask(run: Callable[[], object]) -> bool:
    """Whether `run` assigns to some rows of a `Column`. Such a term needs plain Series.

    pandas inverts the mask with ``-``, which on a `Column` is arithmetic, and so assigns to the wrong rows.
    """
    _ASSIGNED.set(False)
    with suppress(Exception):  # reported when the term is evaluated
        run()
    return _ASSIGNED.get()


def as_column(values: Any) -> Any:
    """One value a row as a `Column`; anything else as it is."""
    if isinstance(values, pd.Series) or (isinstance(values, np.ndarray) and values.ndim == 1):
        return Column(widened(pd.Series(values, copy=True)))
    return values


def widened(values: pd.Series) -> pd.Series:
    """Numbers in a dtype that numpy's functions take: its own, or a nullable one if any is missing."""
    kind = pd.api.types.infer_dtype(values)
    has_missing = values.hasnans
    if kind == "boolean":
        return values.astype("boolean" if has_missing else bool)
    if kind == "integer":
        present = values.dropna()
        largest = int(present.max()) if len(present) else 0
        smallest = int(present.min()) if len(present) else 0
        if smallest >= -(2**63) and largest < 2**63:
            return values.astype("Int64" if has_missing else np.int64)
        if smallest >= 0 and largest < 2**64:
            return values.astype("UInt64" if has_missing else np.uint64)
        return pd.Series(as_floats(values), values.index)
    if kind in ("floating", "mixed-integer-float", "integer-na", "decimal"):
        floats = pd.Series(as_floats(values), values.index)
        nullable = has_missing and not isinstance(values.dtype, np.dtype)
        return floats.astype("Float64") if nullable else floats
    return values


def as_floats(values: Any) -> np.ndarray:
    """float64, with NaN for every kind of missing value."""
    if not isinstance(values, pd.Series):
        return np.asarray(values, dtype=np.float64)
    present = values.notna().to_numpy()
    floats = np.full(len(values), np.nan)
    floats[present] = values.array[present].astype(np.float64)
    return floats


def _kind(operand: Any) -> str:
    """numpy's letter for the type: b, i, u or f for a number."""
    if isinstance(operand, bool | int | float):
        return "b" if isinstance(operand, bool) else "i" if isinstance(operand, int) else "f"
    return getattr(getattr(operand, "dtype", None), "kind", "O")


def _numbers_by_row(column: Column, operands: tuple[Any, ...]) -> bool:
    """Dates, text and operands that need aligning are left to pandas."""
    for operand in operands:
        if _kind(operand) not in "biuf" or np.shape(operand) not in ((), column.shape):
            return False
        if isinstance(operand, pd.Series) and not operand.index.equals(column.index):
            return False
    return True


def _calculate(ufunc: np.ufunc, operands: tuple[Any, ...], index: pd.Index) -> Column:
    floats = [as_floats(operand) for operand in operands]
    result = ufunc(*floats)
    kinds = {_kind(operand) for operand in operands}
    if "f" in kinds or ufunc not in _KEEPS_WHOLE:
        return Column(result, index)

    missing = np.any([np.broadcast_to(np.isnan(values), result.shape) for values in floats], axis=0)
    known = result[~missing]
    fits_int64 = (np.abs(known) < 2.0**63).all() and (known == np.floor(known)).all()
    if not fits_int64 or not np.isnan(result[missing]).all():
        return Column(result, index)

    whole = np.zeros(len(result), dtype=np.int64)
    if any((np.abs(values) >= _EXACT_IN_FLOATS).any() for values in [*floats, known]):
        # Python's integers have every digit.
        whole[~missing] = ufunc(*(_python_integers(operand, ~missing) for operand in operands))
    else:
        whole[~missing] = known
    exact = Column(pd.arrays.IntegerArray(whole, missing) if missing.any() else whole, index)
    if kinds == {"b"} and ufunc in _KEEPS_BOOLEANS:
        return exact.astype("boolean" if missing.any() else bool)
    return exact


def _python_integers(operand: Any, rows: np.ndarray) -> np.ndarray:
    values = operand[rows].tolist() if np.ndim(operand) else [operand]
    return np.array([int(value) for value in values], dtype=object)


def _operator(name: str, ufunc: np.ufunc, reflected: bool = False) -> Callable[..., Any]:
    def operate(self: Column, *others: Any) -> Any:
        operands = (*others, self) if reflected else (self, *others)
        if _numbers_by_row(self, operands):
            return _calculate(ufunc, operands, self.index)
        return getattr(pd.Series, name)(self, *others)

    return operate


def _method(name: str, ufunc: np.ufunc, reflected: bool = False) -> Callable[..., Any]:
    """The spelling ``a.add(b, fill_value=0)``."""

    def operate(self: Column, other: Any, *more: Any, fill_value: Any = None, **options: Any) -> Any:
        if more or options or not _numbers_by_row(self, (self, other)):
            return getattr(pd.Series, name)(self, other, *more, fill_value=fill_value, **options)
        operands = [self, Column(other, self.index)]
        if fill_value is not None:
            both_missing = operands[0].isna() & operands[1].isna()
            operands = [_filled(operand, fill_value, both_missing) for operand in operands]
        return _calculate(ufunc, tuple(operands[::-1] if reflected else operands), self.index)

    return operate


def _filled(operand: Column, fill_value: Any, except_rows: pd.Series) -> Column:
    counted: Any = +operand if _kind(fill_value) != "f" else operand * 1.0
    return counted.mask(counted.isna() & ~except_rows, fill_value)


def _define_arithmetic() -> None:
    binary: dict[str, np.ufunc] = {
        "add": np.add,
        "sub": np.subtract,
        "mul": np.multiply,
        "truediv": np.true_divide,
        "floordiv": np.floor_divide,
        "mod": np.remainder,
        "pow": np.power,
    }
    for name, ufunc in binary.items():
        setattr(Column, f"__{name}__", _operator(f"__{name}__", ufunc))
        setattr(Column, f"__r{name}__", _operator(f"__r{name}__", ufunc, reflected=True))
        setattr(Column, name, _method(name, ufunc))
        setattr(Column, f"r{name}", _method(f"r{name}", ufunc, reflected=True))
    for alias, name in {"subtract": "sub", "multiply": "mul"}.items():
        setattr(Column, alias, getattr(Column, name))
    for name, unary in {"__neg__": np.negative, "__pos__": np.positive}.items():
        setattr(Column, name, _operator(name, unary))


_define_arithmetic()
