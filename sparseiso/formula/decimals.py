"""A narrow float as the decimal that was typed.

Stata and Parquet store 1.3 as a float32, which widens to 1.2999999523. Read so, it would fail a cut printed as
``>= 1.3``, and differ from the same value in a CSV. So it is read as the shortest decimal that rounds to it, which is
``float(str(x))``. That costs a microsecond a value, so nearly all are found by rounding to 6, 7, 8 and 9 digits.
"""

from functools import cache
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats

_AT_ONCE = 16_384  # only a chunk size, which fits in the processor's cache
_POWERS = np.array([float(10**k) for k in range(23)])  # those that float64 holds exactly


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
