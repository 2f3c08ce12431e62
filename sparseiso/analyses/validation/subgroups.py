"""A model's measures within subgroups of the tested rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Ints
from sparseiso.core.errors import InputError
from sparseiso.design.aligned import KeptTable, aligned
from sparseiso.families.base import Family
from sparseiso.families.measures.tested import Tested

_FEW_NUMBERS = 10  # a numeric column with more distinct values is cut at its quartiles
_MOST_SUBGROUPS = 200


@dataclass(frozen=True)
class Whence:
    """Where the rows of a sample are in the user's table."""

    table: KeptTable
    index: pd.Index  # of all its rows
    places: Ints

    def subgroups(self, column: Any) -> pd.Series:
        is_values = pd.api.types.is_list_like(column) and not isinstance(column, tuple)
        values = (aligned("column", column, self.index) if is_values else self.table.column(column)).iloc[self.places]
        if pd.api.types.is_numeric_dtype(values) and values.nunique() > _FEW_NUMBERS:
            return pd.qcut(values, 4, duplicates="drop")
        if values.nunique() > _MOST_SUBGROUPS:
            raise InputError(
                f"The column has {values.nunique():,} levels, and the limit for subgroups is {_MOST_SUBGROUPS}. "
                "Merge some, and pass the values."
            )
        return values


def by_subgroup(family: Family[Any], tested: Tested[Any], subgroups: pd.Series, names: list[str]) -> pd.DataFrame:
    """`names` are those of the measures. Rows with no subgroup make one of their own, labelled NaN."""
    codes, levels = pd.factorize(subgroups, sort=True, use_na_sentinel=False)
    ends = {name: ("ci" if name == "error" else name) for name in names}
    columns = {name: [name, f"{end}_lower", f"{end}_upper"] for name, end in ends.items()}
    rows = []
    for code in range(len(levels)):
        own = tested.take(codes[tested.row] == code)
        row: dict[str, float] = {"rows": len(np.unique(own.row))}
        try:
            measures = family.measures(own) if row["rows"] > 1 else {}
        except InputError:  # such as no events
            measures = {}
        for name, measure in measures.items():
            row |= dict(zip(columns[name], (measure.value, *measure.interval(own, 0.05))))
        rows.append(row)
    index = pd.Index(levels, name=subgroups.name)
    return pd.DataFrame(rows, index, ["rows", *(column for own in columns.values() for column in own)])
