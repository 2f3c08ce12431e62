"""A forest plot of effects."""

from typing import TYPE_CHECKING

import pandas as pd

from sparseiso.display import plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def forest(table: pd.DataFrame, effect: str, is_ratio: bool, alpha: float, ax: "Axes | None") -> "Axes":
    """`table` is that of `Effects`, holding ratios if `is_ratio`."""
    return plots.intervals(table.rename(columns={"estimate": "error"}), effect, ax)
