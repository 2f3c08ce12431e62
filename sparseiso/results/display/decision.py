"""The decision curve."""

from itertools import cycle
from typing import TYPE_CHECKING

import pandas as pd

from sparseiso.results.display import plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BELOW_ZERO = 0.15  # of the greatest benefit: enough to show harm, while treating all falls without bound
_RIVALS = ("--", "-.", ":", (0, (6, 1, 1, 1, 1, 1)), (0, (9, 3)))


def decision_curves(table: pd.DataFrame, subject: str, event: str, ax: "Axes | None") -> "Axes":
    """`table` is that of `net_benefit`. The curve of `subject` stands out."""
    ax = plots.axes(ax, f"threshold probability of {plots.label(event)}", "net benefit", 4.4)
    # The constant only switches from treating all to treating none, and both are drawn.
    models = [name for name in table if name not in ("all", "none", "constant") or name == subject]
    rivals = zip(cycle(plots.COLOURS[1:]), cycle(_RIVALS))
    drawn = []
    for name in models:
        colour, dashes = (plots.BLUE, "-") if name == subject else next(rivals)
        width, order = (2.0, 3) if name == subject else (1.2, 2)
        drawn += ax.plot(table.index, table[name], color=colour, ls=dashes, lw=width, zorder=order)
    drawn += ax.plot(table.index, table["all"], color=plots.GREY, lw=1.2, zorder=1)
    drawn += ax.plot(table.index, table["none"], color="black", lw=0.8, zorder=1)
    top = max(table.max().max(), table.index[0])
    ax.set(xlim=(0, table.index[-1] + table.index[0]), ylim=(-_BELOW_ZERO * top, 1.05 * top))
    caveat = "gaps: no treated row was followed that long" if table[models].isna().any().any() else None
    names = [*map(plots.label, models), "treat all", "treat none"]
    ax.legend(drawn, names, title=caveat, title_fontsize="small", frameon=False, fontsize="small", handlelength=3)
    ax.set_title("held-out rows", fontsize="medium")
    return ax
