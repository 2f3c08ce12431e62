"""A panel for each test of `check`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sparseiso.analyses.checks.findings import GLOBAL, Findings, Subject
from sparseiso.analyses.checks.monotonicity import MonotoneTest
from sparseiso.analyses.checks.summary import HAZARDS
from sparseiso.core.arrays import Bools
from sparseiso.core.errors import InputError
from sparseiso.families.likelihood import Course
from sparseiso.report import plots
from sparseiso.report.plots import ACROSS, BLUE, COLOURS, GREY, MOST_PANELS, ORANGE, STYLES, label
from sparseiso.report.tables import p_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 1000  # more would merge into a cloud
_MOST_TICKS = 5  # that fit under a panel
_DEGREE = 3  # of the smooth curve, which then has the 4 degrees of freedom of R's


def check_panels(findings: Findings, failed: Bools, ax: "Axes | None") -> "Axes":
    pvalues = np.array([np.nan if test.subject is GLOBAL else test.numbers[2] for test in findings.tests])
    made = np.flatnonzero(~np.isnan(pvalues))
    if not len(made):
        raise InputError("No test could be made, so there is nothing to plot. summary() says why.")
    shown = np.sort(made[np.argsort(pvalues[made], kind="stable")[:MOST_PANELS]])
    panels = _panels(len(shown), ax)
    for panel, k in zip(panels, shown):
        finding = findings.tests[k]
        test = finding.test
        if isinstance(test, MonotoneTest):
            plots.axes(panel, "", "linear predictor, centred")
            _draw_bins(panel, test, finding.subject)
        elif test is not None and test.course is not None:
            panel.axhline(0, color=GREY, lw=0.8)
            if finding.assumption == HAZARDS:
                _draw_over_time(panel, test.course)
            else:
                _draw_by_threshold(panel, test.course, getattr(findings.family, "labels", ()))
            _name_levels(panel, test.levels, finding.subject.labels)
        shown_p = p_value(pvalues[k]).replace("<", "< ") if pvalues[k] < 0.001 else f"= {p_value(pvalues[k])}"
        name = label(finding.subject.name, 22) + (" (fails)" if failed[k] else "")
        title = f"{name}\n{finding.assumption}, p {shown_p}"
        panel.set_title(title, fontsize="small", color=ORANGE if failed[k] else "black")
        panel.tick_params(labelsize="small")
        for axis in (panel.xaxis, panel.yaxis):
            axis.label.set_fontsize("small")
    if isinstance(findings.tests[shown[0]].test, MonotoneTest):
        corner: Any = "upper left" if findings.tests[shown[0]].subject.sign > 0 else "upper right"
        panels[0].legend(frameon=False, fontsize="x-small", loc=corner)
    return panels[0] if ax is None else ax


def _panels(count: int, ax: "Axes | None") -> list["Axes"]:
    """Each with a scale of its own, on a new figure or in the place of `ax`."""
    import matplotlib.pyplot as plt

    across = min(count, ACROSS)
    down = -(-count // across)
    if ax is None:
        figure = plt.figure(figsize=(0.3 + 2.9 * across, 2.7 * down), layout="constrained")
        return [figure.add_subplot(down, across, k + 1) for k in range(count)]
    if count == 1:
        return [ax]
    ax.set_axis_off()
    cells = [divmod(k, across) for k in range(count)]
    # The rest of each cell is left for the title and the labels.
    return [
        ax.inset_axes(((column + 0.2) / across, (down - row - 0.8) / down, 0.75 / across, 0.6 / down))
        for row, column in cells
    ]


def _name_levels(panel: "Axes", levels: tuple[float, ...], labels: tuple[Any, ...] | None) -> None:
    """Say which level each line is of. The first line of a panel is that at 0."""
    if labels is not None and levels:
        first, *others = (label(labels[int(code)], 12) for code in levels)
        names = [f"{name} vs {first if len(others) == 1 else 'the rest'}" for name in others]
        panel.legend(panel.lines[1 : len(levels)], names, fontsize="x-small", framealpha=0.7, edgecolor="none")


def _draw_bins(panel: "Axes", test: MonotoneTest, subject: Subject) -> None:
    from scipy.optimize import isotonic_regression

    effects = test.effects
    nearest = isotonic_regression(effects.value, weights=test.shares, increasing=subject.sign > 0).x
    half_width = np.where(np.isfinite(effects.error), effects.half_width(0.025), np.nan)
    panel.errorbar(test.centres, effects.value, half_width, fmt="o", color=BLUE, ms=4, lw=1, label="unconstrained")
    panel.plot(test.centres, nearest, color=ORANGE, label="monotone")
    panel.set_xlabel(label(subject.name, 30))
    panel.locator_params(axis="x", nbins=4)
    if subject.labels is not None:
        codes = np.unique(test.centres.round().astype(int))
        codes = codes[:: -(-len(codes) // _MOST_TICKS)]
        panel.set_xticks(codes, [label(subject.labels[code], 8) for code in codes])


def _draw_over_time(panel: "Axes", course: Course) -> None:
    """Time is spaced as in the test. A term of several columns gets a curve for each, and no points."""
    plots.axes(panel, "time", "change in log hazard ratio")
    shares, first = np.unique(course.share, return_index=True)
    grid = np.linspace(shares[0], shares[-1], 50)
    size = min(_DEGREE + 1, len(shares))
    basis = np.vander(course.share - grid.mean(), size)
    pulls = np.linalg.pinv((basis.T * course.weight) @ basis) @ (basis.T * course.weight)
    on_grid = np.vander(grid - grid.mean(), size)
    slopes = pulls @ course.change
    for k, curve in enumerate((on_grid @ slopes).T):
        panel.plot(grid, curve, color=COLOURS[k % len(COLOURS)], ls=STYLES[k % len(STYLES)], zorder=3)
    if course.change.shape[1] == 1:
        covariance = pulls @ pulls.T * np.var(course.change - basis @ slopes)
        curve, reach = on_grid @ slopes[:, 0], 2 * np.sqrt(((on_grid @ covariance) * on_grid).sum(axis=1))
        panel.fill_between(grid, curve - reach, curve + reach, color=BLUE, alpha=0.2, lw=0)
        some = slice(None, None, -(-len(course.at) // _MOST_POINTS))
        panel.plot(course.share[some], course.change[some, 0], ".", color=GREY, ms=2, zorder=1)
    ticks = first[np.unique(np.searchsorted(shares, grid[[3, 17, 32, 46]]))]
    panel.set_xticks(course.share[ticks], [f"{float(f'{time:.2g}'):g}" for time in course.at[ticks]])


def _draw_by_threshold(panel: "Axes", course: Course, labels: tuple[Any, ...]) -> None:
    plots.axes(panel, "odds of a level above", "change in log odds ratio")
    for k, change in enumerate(course.change.T):
        panel.plot(course.at, change, marker="o", ms=4, color=COLOURS[k % len(COLOURS)], ls=STYLES[k % len(STYLES)])
    cuts = course.at[:: -(-len(course.at) // _MOST_TICKS)]
    panel.set_xticks(cuts, [label(labels[int(cut)], 8) for cut in cuts])
