"""Predictions against what was observed: residuals, the ROC curve and calibration."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.families.abilities import Numeric, Risks, require
from sparseiso.families.base import Family
from sparseiso.metrics.tested import Tested
from sparseiso.results.display import plots
from sparseiso.results.display.plots import BLUE, GREY

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DIAGNOSTICS = ("residuals", "roc", "calibration")
_ROWS_A_BIN = 40  # so that a bin's observed share has a standard error of at most 0.08
_FEWEST_BINS = 3  # the fewest that can show a bend
_MOST_BINS = 10  # the customary deciles of risk
_STRIP = 0.14  # the depth of the histogram under a calibration plot, as a share of the scale


def diagnostic(kind: str, family: Family[Any], tested: Tested[Any], ax: "Axes | None", held_out: bool) -> "Axes":
    """One of DIAGNOSTICS."""
    if kind == "residuals":
        require(family, Numeric, f"kind={kind!r}")
        ax = _residuals(tested, ax)
    else:
        ax = {"roc": _roc, "calibration": _calibration}[kind](require(family, Risks, f"kind={kind!r}"), tested, ax)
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
    from sklearn.metrics import roc_curve

    is_case, w, risk = family.ranked_cases(tested)
    false, true, _ = roc_curve(is_case, risk, sample_weight=w)
    ax = plots.axes(ax, "1 − specificity", "sensitivity", 4.6, 4.6)
    ax.plot([0, 1], [0, 1], color=GREY, lw=1, ls=":")
    ax.plot(false, true, color=BLUE, label=f"AUC = {np.trapezoid(true, false):.3f}")
    ax.legend(title=plots.label(family.event_label()), frameon=False, loc="lower right")
    return ax


def _calibration(family: Risks, tested: Tested[Any], ax: "Axes | None") -> "Axes":
    tested = first_predictions(tested)
    risk = family.event_risk(tested)
    bins = _risk_bins(risk)
    points = []
    for rows in (bins == number for number in np.unique(bins)):
        share = family.observed_share(tested, rows)
        points.append((np.average(risk[rows], weights=tested.w[rows]), share.value, *share.interval(tested, 0.05)))
    predicted, observed, low, high = np.transpose(points)

    # Rare events would otherwise huddle in a corner.
    top = min(1.0, 1.1 * np.nanmax([0.01, risk.max(), *high]))
    top = 1.0 if top > 0.7 else top
    event = plots.label(family.event_label())
    ax = plots.axes(ax, f"predicted risk of {event}", "observed share", 5.2, 4.8)
    ax.plot([0, top], [0, top], color=GREY, lw=1, ls=":", label="perfect calibration")
    bars = [observed - low, high - observed]
    ax.errorbar(predicted, observed, bars, fmt="o", color=BLUE, ms=5, lw=1.2, capsize=2, label="bin, with 95% interval")
    _spread(ax, risk, tested.w, top)
    unknown = np.isnan(observed).sum()
    caveat = f"not followed that long: {unknown} of {len(observed)} bins" if unknown else None
    ax.legend(title=caveat, title_fontsize="small", frameon=False, fontsize="small", loc="best")
    return ax


def _risk_bins(risk: Floats) -> Ints:
    """Bins of about equal size. Equal risks, which an exact fit gives many of, share a bin."""
    from scipy.stats import rankdata

    count = np.clip(len(risk) // _ROWS_A_BIN, _FEWEST_BINS, _MOST_BINS)
    return (count * (rankdata(risk) - 0.5) / len(risk)).astype(int)


def _spread(ax: "Axes", risk: Floats, w: Floats, top: float) -> None:
    """A histogram of the risks, in a strip below the scale."""
    mass, edges = np.histogram(risk.clip(0, top), 40, (0, top), weights=w)
    floor = -(_STRIP + 0.03) * top
    heights = _STRIP * top * mass / mass.max()
    ax.bar(edges[:-1], heights, 0.85 * edges[1], floor, align="edge", color=GREY, label="spread of the risks")
    ax.set(xlim=(-0.02 * top, 1.02 * top), ylim=(floor, 1.02 * top))
    ticks = [tick for tick in ax.get_xticks() if 0 <= tick <= top + 1e-9]
    ax.set(xticks=ticks, yticks=ticks)
    ax.spines["left"].set_bounds(0, top)
