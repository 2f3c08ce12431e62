"""Pictures of a fitted monotone function."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sparseiso.core.arrays import Floats, is_positive
from sparseiso.design.sample import Covariates, Sample
from sparseiso.estimation.fit import Fit
from sparseiso.estimation.solution import RULES, Rule
from sparseiso.exact.predictor import ExactPredictor
from sparseiso.families.abilities import labels_of
from sparseiso.model.model import Model
from sparseiso.model.plots.terms import term_panels
from sparseiso.report import plots
from sparseiso.report.plots import BLUE, ORANGE, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PIXELS = 220  # along each axis: a trade of sharp edges against the number of predictions
_MOST_POINTS = 3000  # more would hide the fit under them
_REGIONS = ("#C6DFEE", "#F2F2F2", "#F6D5BC")  # negative, undetermined, positive


@dataclass(frozen=True)
class Picture:
    model: Model
    fit: Fit

    @property
    def sample(self) -> Sample:
        return self.fit.target

    @property
    def values(self) -> Floats:
        return self.sample.X[:, self.model.predictor.used]

    @property
    def outcome(self) -> str:
        return label(self.model.response.family.axis_label(), 50)

    @property
    def has_rules(self) -> bool:
        """Whether the min and max rules can differ, and so leave the fit undetermined in places."""
        return isinstance(self.model.predictor, ExactPredictor)

    def draw(self, ax: "Axes | None") -> "Axes":
        count = len(self.model.terms)
        has_no_axis = any(term.unordered for term in self.model.terms) or np.isnan(self.values).any()
        if count > 3 or has_no_axis or not self.sample.has_exact_fit:  # the rows cannot be drawn beside such a fit
            return term_panels(self.model, self.fit, ax)
        return (self.curve, self.plane, self.slices)[count - 1](ax)

    def curve(self, ax: "Axes | None") -> "Axes":
        ax, x = plots.axes(ax, label(self.model.terms[0].name), self.outcome), self.values[:, 0]
        shown = self._thinned(np.ones(len(x), bool))
        ax.scatter(x[shown], self.sample.y[shown], s=12, color=plots.GREY, alpha=0.5, linewidths=0)
        grid = np.union1d(x, np.linspace(x.min(), x.max(), 1000))
        blend, low, high = (self._predict(grid[:, None], rule) for rule in RULES)
        ax.plot(grid, blend, color=BLUE, label="fit")
        if self.has_rules:  # as lines, since a shaded band would be read as a confidence interval
            ax.plot(grid, high, color=ORANGE, lw=0.8, ls="--", label="max rule")
            ax.plot(grid, low, color=ORANGE, lw=0.8, ls=":", label="min rule")
        self._name_levels(ax.xaxis, 0)
        ax.legend(frameon=False, fontsize="small")
        return ax

    def plane(self, ax: "Axes | None") -> "Axes":
        ax = plots.axes(ax, "", "", 4.8)
        self._key(ax, self._panel(ax, [0, 1], np.zeros(2), np.ones(self.sample.n, bool)))
        return ax

    def slices(self, ax: "Axes | None") -> "Axes":
        """The two predictors with most values are the axes, and the third is held at up to three of its own."""
        values = self.values
        held = min((2, 1, 0), key=lambda k: min(len(np.unique(values[:, k])), 20))
        term, x = self.model.terms[held], values[:, held]
        cuts = np.unique(x if len(np.unique(x)) <= 3 else np.quantile(x, [1 / 6, 1 / 2, 5 / 6], method="nearest"))
        nearest = np.abs(np.sort(x).searchsorted(x)[:, None] - np.sort(x).searchsorted(cuts)).argmin(axis=1)
        ax = plots.axes(ax, "", "", 4.0, 10.0)
        ax.set_axis_off()
        for k, cut in enumerate(cuts):
            panel = ax.inset_axes((k / len(cuts), 0, 0.94 / len(cuts), 1))
            handles = self._panel(panel, [j for j in range(3) if j != held], np.full(3, cut), nearest == k)
            shown = (
                f"{cut:.4g}" if term.levels is None or term.indicator is not None else label(term.levels[int(cut)], 16)
            )
            panel.set_title(f"{label(term.name, 24)} = {shown}", fontsize="medium")
            if k:
                panel.set_ylabel("")
                panel.tick_params(labelleft=False)
        self._key(ax, handles)
        return ax

    def _panel(self, ax: "Axes", pair: list[int], rest: Floats, rows: np.ndarray) -> Any:
        """The fit over two predictors, with the given rows. Returns a legend's handles, or a colour bar's image."""
        from matplotlib.colors import ListedColormap
        from matplotlib.patches import Patch

        values, y, rows = self.values, self.sample.y, self._thinned(rows)
        spans = [(x.min(), x.max(), 0.04 * np.ptp(x) or 0.5) for x in values[:, pair].T]
        grid = np.meshgrid(*(np.linspace(low - pad, high + pad, _PIXELS) for low, high, pad in spans))
        points = np.tile(rest, (_PIXELS**2, 1))
        for k, axis, (first, last, _) in zip(pair, grid, spans):
            points[:, k] = axis.ravel().clip(first, last)
        blend, low, high = (self._predict(points, rule).reshape(_PIXELS, -1) for rule in RULES)
        ax.set(xlabel=label(self.model.terms[pair[0]].name, 32), ylabel=label(self.model.terms[pair[1]].name, 32))
        self._name_levels(ax.xaxis, pair[0])
        self._name_levels(ax.yaxis, pair[1])
        classes = labels_of(self.model.response.family)
        if classes is None:
            colours: dict[str, Any] = {"cmap": "viridis", "vmin": y.min(), "vmax": y.max()}
            image = ax.pcolormesh(*grid, blend, rasterized=True, **colours)
            ax.contourf(*grid, high - low, [np.ptp(y) / 4 or 1, np.inf], colors="white", alpha=0.6)
            ax.scatter(
                values[rows, pair[0]],
                values[rows, pair[1]],
                c=y[rows],
                s=14,
                edgecolors="white",
                linewidths=0.4,
                **colours,
            )
            return image
        region = is_positive(low) * 1 + is_positive(high)
        ax.pcolormesh(*grid, region, cmap=ListedColormap(_REGIONS), vmin=0, vmax=2, rasterized=True)
        if blend.min() < 0.5 < blend.max():
            ax.contour(*grid, is_positive(blend), [0.5], colors="black", linewidths=0.8)
        handles = [
            ax.scatter(
                values[rows & (y == k), pair[0]],
                values[rows & (y == k), pair[1]],
                s=14,
                color=colour,
                marker=marker,
                linewidths=0,
                label=f" {label(classes[k], 20)}",
            )
            for k, colour, marker in [(0, BLUE, "o"), (1, ORANGE, "^")]
        ]
        if not self.has_rules:
            return handles
        return [*handles, Patch(facecolor=_REGIONS[1], edgecolor=plots.GREY, label=" undetermined")]

    def _key(self, ax: "Axes", handles: Any) -> None:
        if isinstance(handles, list):
            title = label(self.model.response.name, 20)
            ax.legend(handles=handles, title=title, frameon=False, fontsize="small", **plots.OUTSIDE)
        else:
            ax.figure.colorbar(
                handles,
                cax=ax.inset_axes((1.02, 0, 0.025, 1)),
                label=f"{self.outcome} (pale: undetermined)" if self.has_rules else self.outcome,
            )

    def _predict(self, points: Floats, rule: Rule) -> Floats:
        return self.model.predictor.by(rule).forecast(points, Covariates.none(len(points))).value

    def _thinned(self, rows: np.ndarray) -> np.ndarray:
        return rows & (np.arange(len(rows)) % -(-len(rows) // _MOST_POINTS) == 0)

    def _name_levels(self, axis: Any, k: int) -> None:
        term = self.model.terms[k]
        if term.levels is not None and term.indicator is None:
            axis.set_ticks(range(len(term.levels)), [label(level, 14) for level in term.levels])
