"""The columns that a formula leaves unused, kept so that ``groups=`` can name one after the fit.

They are kept as codes, not values, so that a pickled fit carries no identifiers.
"""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd

from sparseiso.formula.frame import Frame, is_plain_number

_CELLS_AT_ONCE = 500_000  # only a chunk size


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
