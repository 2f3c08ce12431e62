"""Predictions against what was observed: residuals, the ROC curve and calibration."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparseiso.analyses.validation.gains import as_rates
from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.design.terms import main_levels
from sparseiso.families.abilities import Intervals, Labelled, Numeric, Risks, SeveralClasses, TwoClasses, require
from sparseiso.families.base import Family
from sparseiso.families.measures.measure import Measure, mean_of
from sparseiso.families.measures.ranking import roc
from sparseiso.families.measures.reliability import Reliability, reliability
from sparseiso.families.measures.tested import Tested
from sparseiso.report import plots
from sparseiso.report.plots import BLUE, GREY, ORANGE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROWS_A_BIN = 40  # so that a bin's observed share has a standard error of at most 0.08
_FEWEST_BINS = 3  # the fewest that can show a bend
_MOST_BINS = 10  # the customary deciles of risk
_STRIP = 0.14  # the depth of the histogram under a calibration plot, as a share of the scale
_MOST_LEVELS = 5  # more than four curves, with their bands, could not be told apart
_SHARE = (0.0, 1.0)
_BAND = "95% pointwise bootstrap band"


DIAGNOSTICS = ("residuals", "roc", "calibration", "confusion")


def diagnostic(kind: str, family: Family[Any], tested: Tested[Any], ax: "Axes | None", held_out: bool) -> "Axes":
    """One of DIAGNOSTICS."""
    if kind == "residuals":
        require(family, Numeric, f"kind={kind!r}")
        ax = _residuals(tested, ax)
    elif kind == "confusion":
        ax = _confusion(confusion(require(family, Labelled, f"kind={kind!r}"), tested), ax)
    elif kind == "roc":
        ax = _roc(require(family, Risks, f"kind={kind!r}"), tested.for_ranking, ax)
    else:
        ax = calibration(family, tested.first_predictions, ax)
    ax.set_title("held-out rows" if held_out else "training rows (optimistic)", fontsize="medium")
    return ax


def confusion(family: Labelled, tested: Tested[Any]) -> pd.DataFrame:
    """How many rows of each observed label got each predicted one. Each row counts once."""
    tested, k = tested.first_predictions, len(family.labels)
    observed = tested.outcome.astype(int) - (not isinstance(family, TwoClasses | SeveralClasses))  # levels count from 1
    counts = np.bincount(k * observed + family.decided(tested.forecast, tested.threshold), minlength=k * k)
    return pd.DataFrame(
        counts.reshape(k, k), *(pd.Index(family.labels, name=name) for name in ("observed", "predicted"))
    )


def _confusion(counts: pd.DataFrame, ax: "Axes | None") -> "Axes":
    side, names = min(2.8 + 0.4 * len(counts), 12), [plots.label(name, 20) for name in counts.index]
    ax = plots.axes(ax, "predicted", "observed", side, side + 0.5)
    shares = counts.to_numpy() / np.maximum(counts.to_numpy().sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts.to_numpy()):
        colour = "white" if shares[row, column] > 0.6 else "black"
        ax.text(column, row, f"{count:,}" if count else "", ha="center", va="center", color=colour, fontsize="small")
    plots.name_levels(ax, names, plots.fits_across(names))
    ax.set_yticks(range(len(names)), names, fontsize="small")
    return ax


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


def calibration(family: Family[Any], tested: Tested[Any], ax: "Axes | None") -> "Axes":
    """`tested` has each row once."""
    if isinstance(family, SeveralClasses):
        return _of_classes(family, tested, ax)
    if isinstance(family, Risks) or not isinstance(family, Numeric):
        return _of_risks(require(family, Risks, "kind='calibration'"), tested, ax)
    if isinstance(family, Labelled) and len(family.labels) <= _MOST_LEVELS and tested.forecast.chances is not None:
        return _of_levels(family.response, family, tested, ax)
    return _of_means(family, tested, ax)


def _of_risks(family: Risks, tested: Tested[Any], ax: "Axes | None") -> "Axes":
    risk = family.event_risk(tested)
    is_case, w, _ = family.ranked_cases(tested)
    curve = reliability(risk, is_case.astype(float), w, tested, _SHARE)
    points = _points(risk, tested, lambda rows: family.observed_share(tested, rows))
    # Rare events would otherwise huddle in a corner.
    top = min(1.0, 1.1 * np.nanmax([0.01, risk.max(), *points[3]]))
    ax = plots.axes(ax, f"predicted risk of {plots.label(family.event_label())}", "observed share", 5.2, 4.8)
    return _draw(ax, points, curve, risk, tested.w, (0.0, 1.0 if top > 0.7 else top), "risks")


def _of_means(family: Numeric, tested: Tested[Floats], ax: "Axes | None") -> "Axes":
    limits = family.interval_range if isinstance(family, Intervals) else (-np.inf, np.inf)
    per = family.per_exposure(tested.offset)
    tested = as_rates(family, tested)
    predicted = tested.predicted
    curve = reliability(predicted, tested.outcome, tested.w, tested, limits)
    points = _points(
        predicted, tested, lambda rows: replace(mean_of(tested.outcome, tested, tested.w * rows), limits=limits)
    )
    shown = np.r_[predicted, points[1:][np.isfinite(points[1:])]]
    margin = 0.05 * (np.ptp(shown) or abs(shown[0]) or 1.0)
    scale = max(limits[0], shown.min() - margin), min(limits[1], shown.max() + margin)
    name = ("level of " if isinstance(family, Labelled) else "") + plots.label(family.response) + per
    ax = plots.axes(ax, f"predicted mean {name}", f"observed mean {name}", 5.2, 4.8)
    return _draw(ax, points, curve, predicted, tested.w, scale, "predictions")


def _of_levels(response: str, family: Labelled, tested: Tested[Floats], ax: "Axes | None") -> "Axes":
    """A curve for each way of splitting the ordered levels in two. A right mean level could hide wrong chances."""
    at_least = family.probabilities(tested.forecast)[:, ::-1].cumsum(axis=1)[:, ::-1]
    ax = plots.axes(ax, "predicted probability", "observed share", 4.8, 4.8)
    ax.plot(_SHARE, _SHARE, color=GREY, lw=1, ls=":", label="perfect calibration")
    for code, colour, dashes in zip(range(1, len(family.labels)), plots.COLOURS, plots.STYLES):
        curve = reliability(at_least[:, code], (tested.outcome > code).astype(float), tested.w, tested, _SHARE)
        name = f"{plots.label(response, 20)} ≥ {plots.label(family.labels[code], 20)}"
        ax.plot(curve.predicted, curve.observed, color=colour, ls=dashes, label=name)
        ax.fill_between(curve.at, curve.low, curve.high, color=colour, alpha=0.12, lw=0)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    title = f"isotonic curves, each with its\n{_BAND}"
    ax.legend(title=title, title_fontsize="small", alignment="left", frameon=False, fontsize="small", loc="upper left")
    return ax


def _of_classes(family: SeveralClasses, tested: Tested[Floats], ax: "Axes | None") -> "Axes":
    """A panel for each of the commonest classes."""
    chances = family.probabilities(tested.forecast)
    codes = np.sort(main_levels(tested.outcome, tested.w, plots.MOST_PANELS)).astype(int)
    panels = plots.panels_for(len(codes), ax)
    for number, (panel, code) in enumerate(zip(panels, codes)):
        curve = reliability(chances[:, code], 1.0 * (tested.outcome == code), tested.w, tested, _SHARE)
        plots.axes(
            panel, f"P({plots.label(family.labels[code], 20)})", "" if number % plots.ACROSS else "observed share"
        )
        panel.plot(_SHARE, _SHARE, color=GREY, lw=1, ls=":")
        panel.plot(curve.predicted, curve.observed, color=ORANGE)
        panel.fill_between(curve.at, curve.low, curve.high, color=ORANGE, alpha=0.16, lw=0)
    return panels[0] if ax is None else ax


def _points(predicted: Floats, tested: Tested[Any], observed: Callable[[Bools], Measure]) -> Floats:
    """(4, bins): the mean prediction, what was observed, and the ends of its interval."""
    bins = _bins(predicted)
    points = []
    for rows in (bins == number for number in np.unique(bins)):
        mean = observed(rows)
        points.append((np.average(predicted[rows], weights=tested.w[rows]), mean.value, *mean.interval(tested, 0.05)))
    return np.transpose(points)


def _bins(predicted: Floats) -> Ints:
    """Bins of about equal size. Equal predictions, which an exact fit gives many of, share a bin."""
    from scipy.stats import rankdata

    count = np.clip(len(predicted) // _ROWS_A_BIN, _FEWEST_BINS, _MOST_BINS)
    return (count * (rankdata(predicted) - 0.5) / len(predicted)).astype(int)


def _draw(
    ax: "Axes", points: Floats, curve: Reliability, predicted: Floats, w: Floats, scale: tuple[float, float], what: str
) -> "Axes":
    # What is unbounded runs off the top, and stops above the histogram.
    visible = scale[0], 2 * scale[1] - scale[0]
    centres, observed = points[:2]
    low, high = points[2:].clip(*visible)
    ax.plot(scale, scale, color=GREY, lw=1, ls=":", label="perfect calibration")
    bars = [observed - low, high - observed]
    ax.errorbar(
        centres, observed, bars, fmt="o", color=BLUE, ms=5, lw=1.2, capsize=2, zorder=3, label="bin, with 95% interval"
    )
    line = np.where(curve.observed < scale[0], np.nan, curve.observed)
    ax.plot(curve.predicted, line, color=ORANGE, lw=1.5, label="isotonic curve")
    band = curve.low.clip(*visible), curve.high.clip(*visible)
    ax.fill_between(curve.at, *band, color=ORANGE, alpha=0.16, lw=0, label=_BAND)
    _spread(ax, predicted, w, scale, f"spread of the {what}")
    unknown = np.isnan(observed).sum()
    caveat = f"not followed that long: {unknown} of {len(observed)} bins" if unknown else None
    above = (0, _STRIP, 1, 1 - _STRIP)  # the histogram
    ax.legend(title=caveat, title_fontsize="small", frameon=False, fontsize="small", loc="best", bbox_to_anchor=above)
    return ax


def _spread(ax: "Axes", predicted: Floats, w: Floats, scale: tuple[float, float], name: str) -> None:
    """A histogram of the predictions, in a strip below the scale."""
    bottom, top = scale
    span = top - bottom
    mass, edges = np.histogram(predicted.clip(*scale), 40, scale, weights=w)
    floor = bottom - (_STRIP + 0.03) * span
    heights = _STRIP * span * mass / mass.max()
    ax.bar(edges[:-1], heights, 0.85 * (edges[1] - bottom), floor, align="edge", color=GREY, label=name)
    ax.set(xlim=(bottom - 0.02 * span, top + 0.02 * span), ylim=(floor, top + 0.02 * span))
    ticks = [tick for tick in ax.get_xticks() if bottom <= tick <= top + 1e-9 * span]
    ax.set(xticks=ticks, yticks=ticks)
    ax.spines["left"].set_bounds(bottom, top)
