"""Predictions against what was observed: residuals, the ROC curve and calibration."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sparseiso.families.abilities import Numeric, Risks, require
from sparseiso.families.base import Family
from sparseiso.metrics.ranking import roc
from sparseiso.metrics.tested import Tested
from sparseiso.results.display import plots
from sparseiso.results.display.calibration import calibration
from sparseiso.results.display.plots import BLUE, GREY

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DIAGNOSTICS = ("residuals", "roc", "calibration")


def diagnostic(kind: str, family: Family[Any], tested: Tested[Any], ax: "Axes | None", held_out: bool) -> "Axes":
    """One of DIAGNOSTICS."""
    if kind == "residuals":
        require(family, Numeric, f"kind={kind!r}")
        ax = _residuals(tested, ax)
    elif kind == "roc":
        ax = _roc(require(family, Risks, f"kind={kind!r}"), tested.for_ranking, ax)
    else:
        ax = calibration(family, first_predictions(tested), ax)
    ax.set_title("held-out rows" if held_out else "training rows (optimistic)", fontsize="medium")
    return ax


def first_predictions(tested: Tested[Any]) -> Tested[Any]:
    """Each row once, as it was first predicted. Repeats bring no new rows, so they must not narrow an interval."""
    first = np.unique(tested.row, return_index=True)[1]
    return Tested(
        tested.outcome[first],
        tested.w[first],
        tested.forecast[first],
        tested.row[first],
        tested.unit[first],
        tested.fold[first],
        tested.n_train,
        tested.threshold,
    )


def _residuals(tested: Tested[Any], ax: "Axes | None") -> "Axes":
    fitted = tested.predicted
    resid = tested.outcome - fitted
    ax = plots.axes(ax, "prediction", "residual")
    ax.axhline(0, color=GREY, lw=1)
    ax.scatter(fitted, resid, s=12, color=BLUE, alpha=0.6, linewidths=0, rasterized=len(fitted) > 5000)
    return ax


def _roc(family: Risks, tested: Tested[Any], ax: "Axes | None") -> "Axes":
    is_case, w, risk = family.ranked_cases(tested)
    false, true = roc(risk, w * is_case, w * ~is_case, tested)
    ax = plots.axes(ax, "1 − specificity", "sensitivity", 4.6, 4.6)
    ax.plot([0, 1], [0, 1], color=GREY, lw=1, ls=":")
    ax.plot(false, true, color=BLUE, label=f"AUC = {np.trapezoid(true, false):.3f}")
    ax.legend(title=plots.label(family.event_label()), frameon=False, loc="lower right")
    return ax
