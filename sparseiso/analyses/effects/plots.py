"""The forest plot of effects, and each term's curve with its band."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Floats
from sparseiso.report import plots
from sparseiso.report.plots import ACROSS, BLUE, GREY, fits_across, label, name_levels, panels_for
from sparseiso.report.tables import NOT_BOUNDED, cell, p_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ENDS = ["estimate", "ci_lower", "ci_upper"]
_WIDEST_RATIO = 1e4  # an estimate beyond this comes from separation, and would squeeze the others to a point
_REACH = 4.0  # how many times the typical row's distance from no effect an interval may stretch the axis
_MOST_TICKS = 7  # more would crowd their labels
_LETTER = 0.6  # the width of a digit, in font sizes
_FEW_VALUES = 6  # up to this many numbers are drawn as points, since nothing lies between them
_MOST_LEVELS = 15  # more labels would overlap
_BAND_REACH = 3.0  # how many times the largest estimate's size a band may stretch the axis


def forest(table: pd.DataFrame, effect: str, is_ratio: bool, alpha: float, ax: "Axes | None") -> "Axes":
    """`table` is that of `Effects`, holding ratios if `is_ratio`."""
    contrasts = zip(table.index, table["low"], table["high"])
    names = [f"{label(name, 28)} ({_end(low)} → {_end(high)})" for name, low, high in contrasts]
    width = 6 + 0.08 * max(map(len, names))  # long names must not take the intervals' room
    ax = plots.axes(ax, f"{effect} (log scale)" if is_ratio else effect, "", 1.1 + 0.34 * len(table), width)
    values = table[_ENDS].to_numpy(float)
    if is_ratio:
        with np.errstate(divide="ignore"):
            left, right = np.exp(_span(np.log(values), np.log(_WIDEST_RATIO)))
        ax.set_xscale("log")
        ticks = _ratio_ticks(left, right)
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.minorticks_off()
    else:
        left, right = _span(values, np.inf)
        ax.locator_params(axis="x", nbins=5)
    ax.set(xlim=(left, right), ylim=(len(table) - 0.4, -0.6))
    ax.axvline(1 if is_ratio else 0, color=GREY, lw=1, ls="--")
    for row, (estimate, low, high) in enumerate(values):
        _interval(ax, row, estimate, low, high)
    ax.set_yticks(range(len(table)), names)
    ax.tick_params(axis="y", length=0, pad=8)
    ax.spines["left"].set_visible(False)
    _columns(
        ax,
        [f"{effect} ({100 * (1 - alpha):g}% CI)", *(_in_words(*row) for row in values)],
        ["p-value", *map(p_value, table["pvalue"])],
    )
    return ax


def _span(values: Floats, widest: float) -> Floats:
    """The axis's ends, on a scale where no effect is 0. One huge interval is cut short rather than hide the rest."""
    usable = np.abs(values) < widest
    distances = np.where(usable, np.abs(values), 0)
    if not distances.any():
        return np.array([-1.0, 1.0])
    by_row = distances.max(axis=1)
    reach = max(_REACH * np.quantile(by_row[by_row > 0], 0.5, method="lower"), 1.5 * distances[:, 0].max())
    shown = np.append(values[usable].clip(-reach, reach), 0)
    margin = 0.1 * np.ptp(shown)
    return np.array([shown.min() - margin, shown.max() + margin])


def _ratio_ticks(left: float, right: float) -> Floats:
    """Round ratios, as many as can be read."""
    from matplotlib.ticker import MaxNLocator

    decades = 10.0 ** np.arange(-5, 6)
    if right / left < 5:
        choices = [np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(left, right))]
    else:
        choices = [np.outer(decades, [1, 2, 5]).ravel(), np.outer(decades, [1, 3]).ravel(), decades, decades[1::2]]
    for ticks in choices:
        inside = ticks[(left <= ticks) & (ticks <= right)]
        if len(inside) <= _MOST_TICKS:
            break
    return inside


def _interval(ax: "Axes", row: int, estimate: float, low: float, high: float) -> None:
    if np.isnan(estimate):
        return
    left, right = ax.get_xlim()
    ax.hlines(row, np.clip(low, left, right), np.clip(high, left, right), color=BLUE, lw=1.5)
    if low < left:
        ax.plot(left, row, marker="<", color=BLUE, clip_on=False)
    if high > right:
        ax.plot(right, row, marker=">", color=BLUE, clip_on=False)
    if left <= estimate <= right:
        ax.plot(estimate, row, marker="s", color=BLUE)


def _columns(ax: "Axes", *columns: list[str]) -> None:
    """Text to the right of the axes, headings first. It is placed in points, so it fits axes of any size."""
    from matplotlib.font_manager import FontProperties

    letter = _LETTER * FontProperties(size="medium").get_size_in_points()
    offset = 2 * letter
    for heading, *cells in columns:
        plots.beside(ax, heading, (1, 1), "axes fraction", (offset, 0), va="bottom", weight="bold")
        for row, text in enumerate(cells):
            plots.beside(ax, text, (1, row), ("axes fraction", "data"), (offset, 0), va="center")
        offset += letter * (2 + max(map(len, [heading, *cells])))


def _end(value: object) -> str:
    return label(cell(value), 16)


def _in_words(estimate: float, low: float, high: float) -> str:
    if np.isnan(estimate):
        return NOT_BOUNDED
    return f"{_number(estimate)} ({_number(low)} to {_number(high)})"


def _number(value: float) -> str:
    if value == 0:
        return "0"
    text = f"{value:.0f}" if 1000 <= abs(value) < 1e6 else f"{value:#.3g}".removesuffix(".")
    return text.replace("inf", "∞").replace("-", "−")


def bands(curves: pd.DataFrame, with_levels: Collection[Any], scale: str, alpha: float, ax: "Axes | None") -> "Axes":
    """`curves` is that of `Effects`. Returns `ax`, which holds the panels; or without one, the first panel."""
    curves = curves.assign(bounded=np.isfinite(curves["ci_lower"]) & np.isfinite(curves["ci_upper"]))
    terms = list(curves.groupby("term", sort=False))
    panels = panels_for(len(terms), ax)
    for number, (panel, (name, curve)) in enumerate(zip(panels, terms)):
        first_in_row = number % ACROSS == 0
        plots.axes(panel, label(name, 30), f"{label(scale, 30)}\n(centred; {100 * (1 - alpha):g}% CI)" * first_in_row)
        panel.tick_params(labelleft=first_in_row)
        panel.axhline(0, color=GREY, lw=1, ls="--")
        _draw(panel, curve, name in with_levels)
    if len(known := curves[curves["bounded"]]):
        reach = _BAND_REACH * max(known["estimate"].abs().max(), (known["ci_upper"] - known["estimate"]).median())
        panels[0].set_ylim(*np.clip(panels[0].get_ylim(), -reach, reach))
    return panels[0] if ax is None else ax


def _draw(panel: "Axes", curve: pd.DataFrame, has_levels: bool) -> None:
    if has_levels and len(curve) > _MOST_LEVELS:
        panel.set_xlabel(f"{panel.get_xlabel()}\n(first {_MOST_LEVELS} of {len(curve)} levels)")
        curve = curve[:_MOST_LEVELS]
    x = np.arange(len(curve)) if has_levels else curve["value"].to_numpy(float)
    estimate, lower, upper = (curve[key].where(curve["bounded"]) for key in ("estimate", "ci_lower", "ci_upper"))
    if has_levels or len(curve) <= _FEW_VALUES:
        panel.vlines(x, lower, upper, color=BLUE)
        panel.plot(x, estimate, "o", color=BLUE)
        panel.set_xticks(x)
        panel.margins(x=0.2)
    else:
        panel.fill_between(x, lower, upper, color=BLUE, alpha=0.2, lw=0)
        panel.plot(x, estimate, color=BLUE)
        panel.set_xlim(x[0], x[-1])
        panel.locator_params(axis="x", nbins=4)
    if has_levels:
        names = [label(value, 14) for value in curve["value"]]
        name_levels(panel, names, fits_across(names))
    if not curve["bounded"].all():
        text = f"{NOT_BOUNDED} where blank" if curve["bounded"].any() else NOT_BOUNDED
        panel.text(0.5, 0.95, text, transform=panel.transAxes, ha="center", va="top", fontsize="small")
