"""Decision curves: the net benefit of treating the rows whose predicted risk reaches a threshold."""

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparseiso.core.arguments import numbers
from sparseiso.core.arrays import Bools, Floats, is_positive
from sparseiso.core.errors import InputError
from sparseiso.families.abilities import Risks
from sparseiso.families.measures.tested import Tested
from sparseiso.report import plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_REACHES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)  # round ends for the default thresholds, when the event is rare
_STEPS = 100
_BELOW_ZERO = 0.15  # of the greatest benefit: enough to show harm, while treating all falls without bound
_RIVALS = ("--", "-.", ":", (0, (6, 1, 1, 1, 1, 1)), (0, (9, 3)))


def net_benefit(family: Risks, tested: Mapping[str, Tested[Any]], thresholds: object, subject: str) -> pd.DataFrame:
    """A column for each model that gives risks, then "all" and "none". `subject` sets the default thresholds."""
    if taken := [name for name in ("all", "none") if name in tested]:
        raise InputError(f"A model is named {taken[0]!r}, as is the policy of treating {taken[0]}. Rename it.")
    models = {name: part for name, part in tested.items() if family.gives_risks(part)}
    if not models:
        raise InputError(
            "Net benefit needs predicted risks, and there are only scores or labels. Use a classifier with "
            "predict_proba, or for survival sparse_isoreg without precondition."
        )
    first = models.get(subject, next(iter(models.values())))
    overall = family.observed_share(first, np.ones(len(first.w), bool)).value
    grid = _default(family.event_risk(first), overall) if thresholds is None else _checked(thresholds)
    columns = {name: _curve(family, part, grid) for name, part in models.items()}
    columns |= {"all": _benefit(overall, grid), "none": np.zeros(len(grid))}
    return pd.DataFrame(columns, pd.Index(grid, name="threshold"))


def _checked(thresholds: object) -> Floats:
    grid = numbers("thresholds", thresholds, "[0.05, 0.1, 0.2]")
    if (wrong := grid[(grid < 0) | (grid >= 1)]).size:
        raise InputError(f"thresholds has {wrong[0]:g}. Give risks of at least 0 and under 1, such as 0.1 for 10%.")
    return grid


def _default(risk: Floats, overall: float) -> Floats:
    """Far enough to pass nearly every risk, and the point at which treating all stops paying."""
    needed = max(float(np.quantile(risk, 0.99)), 2 * overall)
    reach = next((reach for reach in _REACHES if reach >= needed), 1.0)
    return np.round(reach * np.arange(1, _STEPS) / _STEPS, 6)  # so that .loc[0.07] finds its row


def _benefit(share: Any, grid: Floats) -> Floats:
    """For each treated row, when this share of them has the event."""
    return share - (1 - share) * grid / (1 - grid)


def _curve(family: Risks, tested: Tested[Any], grid: Floats) -> Floats:
    risk = family.event_risk(tested)
    # The treated sets are nested, so their size names them. A card or a constant has few, and each is estimated once.
    found = {0: (0.0, 0.0)}

    def shares(treated: Bools) -> tuple[float, float]:
        if (size := int(np.count_nonzero(treated))) not in found:
            found[size] = (tested.w * treated).sum() / tested.w.sum(), family.observed_share(tested, treated).value
        return found[size]

    treated, with_event = np.transpose([shares(is_positive(risk, threshold)) for threshold in grid])
    return np.where(treated > 0, treated * _benefit(with_event, grid), 0.0)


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
