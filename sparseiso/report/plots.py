"""The plotting kit: charts of plain arrays, and grids of panels. Each draws on `ax`, or on a new figure.

The colours are Okabe and Ito's, and lines also differ in style, so that no chart depends on colour vision.
"""

from collections.abc import Collection, Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

import pandas as pd

from sparseiso.core.arrays import Floats
from sparseiso.report.escape import mathtext

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# All but the grey are from Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#8C8C8C"
COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
OUTSIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}  # for a legend
STYLES = ("-", "--", "-.", ":")  # so that curves differ without colour too
MOST_PANELS = 12  # four rows of them
ACROSS = 3  # panels in a row, to suit a page
_GAP_ACROSS = 0.12  # of a panel
_GAP_DOWN = 0.5  # with room for the ticks and the label
_LETTERS_ACROSS = 28  # that fit under a panel; labels that need more are slanted


def label(name: object, most: int = 40) -> str:
    """A user's name, shortened in the middle if need be, and safe from matplotlib's markup."""
    text = str(name)
    return mathtext(text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}")


def axes(ax: "Axes | None", x: str, y: str, height: float = 4.0, width: float = 6.4) -> "Axes":
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(width, height), layout="constrained")[1]
    ax.set(xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def beside(
    ax: "Axes", text: str, anchor: tuple[float, float], scales: Any, offset: tuple[float, float], **style: Any
) -> None:
    """Text outside the axes, `offset` points from an anchor. A constrained layout makes room for it."""
    ax.annotate(text, anchor, offset, xycoords=scales, textcoords="offset points", annotation_clip=False, **style)


def lines(ax: "Axes", curves: Mapping[str, tuple[Floats, Floats]]) -> "Axes":
    drawn = [
        ax.plot(x, y, color=colour, linestyle=dashes)[0]
        for (x, y), colour, dashes in zip(curves.values(), cycle(COLOURS), cycle(STYLES))
    ]
    # Labels are passed here, where matplotlib does not hide those that start with an underscore.
    ax.legend(drawn, [label(name) for name in curves], frameon=False, fontsize="small")
    return ax


def bars(values: pd.Series, what: str, ax: "Axes | None", marked: Collection[str] | None = None) -> "Axes":
    ax = axes(ax, what, "", 1.2 + 0.25 * len(values))
    colours = [BLUE if marked is None or name in marked else "#C8C8C8" for name in values.index]
    ax.barh(range(len(values)), values, color=colours, tick_label=[label(name) for name in values.index])
    ax.invert_yaxis()
    return ax


def intervals(table: pd.DataFrame, what: str, ax: "Axes | None") -> "Axes":
    ax = axes(ax, f"{what}, with 95% interval", "", 1.2 + 0.3 * len(table))
    ax.hlines(range(len(table)), table["ci_lower"], table["ci_upper"], color=BLUE)
    ax.plot(table["error"], range(len(table)), "o", color=BLUE)
    ax.set_yticks(range(len(table)), [label(name) for name in table.index])
    ax.set_ylim(len(table) - 0.5, -0.5)
    return ax


def error_by_size(table: pd.DataFrame, what: str, ax: "Axes | None") -> "Axes":
    ax = axes(ax, "s, the number of predictors", f"{what}, ± 1 standard error")
    settings = [f"bins={row.bins}, average={row.average}" for row in table.itertuples()]
    parts = [(name, part.sort_values("s")) for name, part in table.groupby(settings, sort=False)]
    for k, ((name, part), colour, dashes) in enumerate(zip(parts, cycle(COLOURS), cycle(STYLES))):
        x = part["s"] + 0.04 * (k - (len(parts) - 1) / 2)
        ax.errorbar(
            x, part["error"], part["se"], color=colour, ls=dashes, marker="o", label=name if len(parts) > 1 else None
        )
        if part["chosen"].any():
            ax.plot(
                x[part["chosen"]], part["error"][part["chosen"]], "o", ms=15, mfc="none", mec="black", label="chosen"
            )
    ax.set_xticks(table["s"].unique())
    ax.margins(y=0.2)
    ax.legend(frameon=False, fontsize="small")
    return ax


def null_distribution(null: Floats, observed: float, pvalue: float, what: str, ax: "Axes | None") -> "Axes":
    ax = axes(ax, what, "permutations")
    ax.hist(null, bins="sturges", color=GREY, label="permuted")
    ax.axvline(observed, color=ORANGE, lw=2, label=f"observed, p = {pvalue:.3g}")
    ax.margins(y=0.2)  # room for the legend
    ax.legend(frameon=False, fontsize="small")
    return ax


def paths(stagewise: pd.DataFrame, lasso: pd.DataFrame | None, ax: "Axes | None") -> "Axes":
    """Standardised slopes against their absolute sum. A predictor has one colour in both."""
    ax = axes(ax, "sum of absolute standardised slopes", "standardised slope")
    reach = stagewise.abs().sum(axis=1)
    names = stagewise.iloc[-1].abs().sort_values(ascending=False).index
    colours = dict(zip(names, COLOURS))
    drawn = [
        ax.plot(reach, stagewise[name], color=colours.get(name, "#C8C8C8"), lw=1.5, zorder=2 + (name in colours))[0]
        for name in names
    ]
    if lasso is not None:
        norms = lasso.abs().sum(axis=1)
        lasso = lasso.iloc[: int((norms <= reach.max()).sum()) + 1]
        for name in lasso.columns[lasso.any()]:
            ax.plot(norms[: len(lasso)], lasso[name], color=colours.get(name, "#C8C8C8"), lw=1, ls="--", zorder=1)
        ax.set_title("forward stagewise (solid) and the lasso (dashed)", fontsize="medium")
    ax.legend(
        drawn[: len(colours)],
        [label(name, 24) for name in colours],
        frameon=False,
        fontsize="small",
        **OUTSIDE,
    )
    return ax


def panels_for(count: int, ax: "Axes | None") -> list["Axes"]:
    """Axes with one vertical scale, on a new figure or in the place of `ax`."""
    import matplotlib.pyplot as plt

    if count == 1 and ax is not None:
        return [ax]
    across = min(count, ACROSS)
    down = -(-count // across)
    if ax is None:
        figure = plt.figure(figsize=(0.8 + 2.4 * across, 0.3 + 2.5 * down), layout="constrained")
        panels = [figure.add_subplot(down, across, k + 1) for k in range(count)]
    else:
        ax.set_axis_off()
        panels = [ax.inset_axes(_box(k, across, down)) for k in range(count)]
    for panel in panels[1:]:
        panel.sharey(panels[0])
    return panels


def _box(number: int, across: int, down: int) -> tuple[float, float, float, float]:
    """A panel's left, bottom, width and height, as shares of the axes that it divides."""
    row, column = divmod(number, across)
    width = 1 / (across + _GAP_ACROSS * (across - 1))
    height = 1 / (down + _GAP_DOWN * (down - 1))
    return column * width * (1 + _GAP_ACROSS), 1 - height - row * height * (1 + _GAP_DOWN), width, height


def fits_across(names: list[str]) -> bool:
    return len(names) * max(map(len, names)) <= _LETTERS_ACROSS


def name_levels(panel: "Axes", names: list[str], upright: bool) -> None:
    """Levels stand at 0, 1 and so on."""
    if upright:
        panel.set_xticks(range(len(names)), names, fontsize="small")
    else:
        panel.set_xticks(range(len(names)), names, rotation=55, ha="right", rotation_mode="anchor", fontsize="small")
    panel.set_xlim(-0.5, len(names) - 0.5)
