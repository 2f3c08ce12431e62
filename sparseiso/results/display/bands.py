"""Each term's curve, with its confidence band."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparseiso.results.display import plots
from sparseiso.results.display.panels import ACROSS, fits_across, name_levels, panels_for
from sparseiso.results.display.plots import BLUE, GREY, label
from sparseiso.results.display.tables import NOT_BOUNDED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEW_VALUES = 6  # up to this many numbers are drawn as points, since nothing lies between them
_MOST_LEVELS = 15  # more labels would overlap
_REACH = 3.0  # how many times the largest estimate's size a band may stretch the axis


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
        reach = _REACH * max(known["estimate"].abs().max(), (known["ci_upper"] - known["estimate"]).median())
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
