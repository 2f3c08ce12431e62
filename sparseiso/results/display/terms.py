"""A panel for each predictor: the mean prediction as it runs through its range, in its own units, with a rug."""

from typing import TYPE_CHECKING

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.estimators.fit import Fit
from sparseiso.formula.terms import Term
from sparseiso.inference.roles import partial_dependence
from sparseiso.results.display import plots
from sparseiso.results.display.plots import BLUE, label
from sparseiso.results.records.model import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PANELS = 12  # four rows of them, unless more predictors are selected
_ACROSS = 3  # panels in a row, to suit a page
_FEW_VALUES = 12  # up to this many are each drawn
_GAP_ACROSS = 0.12  # of a panel
_GAP_DOWN = 0.5  # with room for the ticks and the label
_MOST_RUG_MARKS = 1000  # more would merge into a band


def term_panels(model: Model, fit: Fit, ax: "Axes | None") -> "Axes":
    """The selected predictors, and of an averaged fit's others those that move it most.

    Returns `ax`, which holds the panels; or without one, the first panel.
    """
    family = model.response.family
    terms = dict(zip(fit.predictor.used, model.terms))
    grids = {column: _grid(fit.target.X[:, column]) for column in terms}
    curves = {column: partial_dependence(fit, column, grid) for column, grid in grids.items()}
    others = sorted(set(terms) - set(fit.best.columns), key=lambda column: -np.ptp(curves[column]))
    shown = [*fit.best.columns, *others][: max(_MOST_PANELS, len(fit.best.columns))]
    panels = _panels(len(shown), ax)
    for number, (panel, column) in enumerate(zip(panels, shown)):
        first_in_row = number % _ACROSS == 0
        plots.axes(panel, label(terms[column].name, 30), label(family.axis_label(), 36) if first_in_row else "")
        panel.tick_params(labelleft=first_in_row)
        _draw(panel, terms[column], fit.target.X[:, column], grids[column], curves[column])
    if len(shown) < len(terms):
        panels[0].set_title(f"{len(shown)} of the {len(terms)} predictors used", fontsize="medium", loc="left")
    return panels[0] if ax is None else ax


def _grid(x: Floats) -> Floats:
    values = np.unique(x)
    if len(values) <= _FEW_VALUES:
        return values
    return np.union1d(np.quantile(x, np.linspace(0, 1, 37)), np.linspace(values[0], values[-1], 24))


def _panels(count: int, ax: "Axes | None") -> list["Axes"]:
    """Axes with one vertical scale, on a new figure or in the place of `ax`."""
    import matplotlib.pyplot as plt

    if count == 1 and ax is not None:
        return [ax]
    across = min(count, _ACROSS)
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


def _draw(panel: "Axes", term: Term, x: Floats, grid: Floats, curve: Floats) -> None:
    panel.margins(y=0.1)
    if term.levels is not None or len(grid) <= 2:
        panel.plot(grid, curve, "o:", color=BLUE)
        named = term.levels is not None and term.indicator is None
        names = [label((term.levels or ())[int(code)], 12) if named else f"{code:g}" for code in grid]
        panel.set_xticks(grid, [f"{name}\n(n = {(x == code).sum()})" for name, code in zip(names, grid)])
        panel.margins(x=0.25)
        return
    panel.plot(grid, curve, color=BLUE)
    panel.locator_params(axis="x", nbins=4)
    if len(grid) <= _FEW_VALUES:
        panel.plot(grid, curve, "o", color=BLUE, ms=4)
    if len(grid) <= 5 and (np.diff(grid) == 1).all():  # a grade has nothing between its values
        panel.set_xticks(grid)
    marks = np.sort(x)[:: -(-len(x) // _MOST_RUG_MARKS)]
    panel.vlines(marks, 0, 0.04, transform=panel.get_xaxis_transform(), color="black", alpha=0.3, lw=0.6)
