"""A panel for each predictor and covariate: the mean prediction as it runs through its values, in its own units."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.design.terms import Term, main_levels
from sparseiso.estimation.fit import Fit
from sparseiso.model.model import Model
from sparseiso.model.roles import background_rows, partial_dependence
from sparseiso.model.terms import NamedTerm, filled_covariates, named_terms
from sparseiso.report import plots
from sparseiso.report.plots import ACROSS, BLUE, MOST_PANELS, ORANGE, fits_across, label, name_levels, panels_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEW_VALUES = 12  # up to this many are each drawn
_MOST_RUG_MARKS = 1000  # more would merge into a band
_LEVELS_COUNTED = 3  # up to this many have room for their numbers of rows
_MISSING_AT = 0.25  # how far past a number's range its missing value is drawn, as a share of the range


@dataclass(frozen=True)
class _Curve:
    variable: Term
    x: Floats  # on the training rows
    grid: Floats  # ascending, then NaN if missing values have an effect of their own
    means: Floats
    is_ordered: bool


def term_panels(model: Model, fit: Fit, ax: "Axes | None") -> "Axes":
    """The selected predictors; the covariates; and of an averaged fit's other predictors, those that move it most.

    Returns `ax`, which holds the panels; or without one, the first panel.
    """
    terms, given = named_terms(model), fit.target.given
    if per := model.response.family.per_exposure(given.offset):
        fit = replace(fit, target=replace(fit.target, covariates=replace(given, offset=0 * given.offset)))
    curves = {column: _of_predictor(fit, column, term.variable) for column, term in zip(fit.predictor.used, terms)}
    covariates = [_of_covariate(model, fit, term) for term in terms if term.kind == "covariate"]
    others = sorted(set(curves) - set(fit.best.columns), key=lambda column: -np.ptp(curves[column].means))
    every = [*(curves[column] for column in fit.best.columns), *covariates, *(curves[column] for column in others)]
    shown = every[: max(MOST_PANELS, len(fit.best.columns) + len(covariates))]
    panels = panels_for(len(shown), ax)
    outcome = label(model.response.family.axis_label(), 36) + per.replace(" ", "\n", 1)
    for number, (panel, curve) in enumerate(zip(panels, shown)):
        first_in_row = number % ACROSS == 0
        plots.axes(panel, label(curve.variable.name, 30), outcome if first_in_row else "")
        panel.tick_params(labelleft=first_in_row)
        panel.margins(y=0.1)
        has_levels = curve.variable.levels is not None or np.isfinite(curve.grid).sum() <= 2
        (_draw_levels if has_levels else _draw_number)(panel, curve)
    if len(shown) < len(every):
        title = f"{len(shown) - len(covariates)} of the {len(curves)} predictors used"
        panels[0].set_title(title, fontsize="medium", loc="left")
    return panels[0] if ax is None else ax


def _of_predictor(fit: Fit, column: int, variable: Term) -> _Curve:
    x = fit.target.X[:, column]
    most = _FEW_VALUES if variable.unordered else len(x)
    grid = _grid(x[~np.isnan(x)]) if variable.levels is None else np.sort(main_levels(x, fit.target.w, most))
    if np.isnan(x).any():
        grid = np.append(grid, np.nan)
    return _Curve(variable, x, grid, partial_dependence(fit, column, grid), not variable.unordered)


def _of_covariate(model: Model, fit: Fit, term: NamedTerm) -> _Curve:
    """At observed values only, where the variables that move together, such as age and its square, are all known."""
    sample = fit.target
    assert sample.raw is not None
    raw, places = filled_covariates(model, sample.raw), list(term.places)
    x = raw[:, places[0]]
    if term.variable.levels is None:
        values = np.unique(x)
        grid = np.unique(values[np.searchsorted(values, _grid(x))])
    else:
        grid = np.sort(main_levels(x, sample.w, _FEW_VALUES))
    X = sample.X[:, fit.predictor.used]
    rows = background_rows(np.column_stack([X, raw]))
    changed = np.tile(raw[rows], (len(grid), 1))
    changed[:, places] = np.repeat(raw[[(x == value).argmax() for value in grid]][:, places], len(rows), axis=0)
    given = replace(model.inputs.preparation.code(changed), offset=np.tile(sample.given.offset[rows], len(grid)))
    forecast = fit.predictor.forecast(np.tile(X[rows], (len(grid), 1)), given)
    means = np.average(forecast.value.reshape(len(grid), -1), axis=1, weights=sample.w[rows])
    return _Curve(term.variable, x, grid, means, term.variable.levels is None)


def _grid(x: Floats) -> Floats:
    values = np.unique(x)
    if len(values) <= _FEW_VALUES:
        return values
    return np.union1d(np.quantile(x, np.linspace(0, 1, 37)), np.linspace(values[0], values[-1], 24))


def _draw_levels(panel: "Axes", curve: _Curve) -> None:
    """A point a level. Only levels that have an order are joined."""
    term, known = curve.variable, ~np.isnan(curve.grid)
    codes = curve.grid[known]
    levels = term.levels if term.indicator is None else None
    names = [label(levels[int(code)], 14) if levels else f"{code:g}" for code in codes]
    counts = [(curve.x == code).sum() for code in codes]
    panel.plot(range(len(codes)), curve.means[known], "o:" if curve.is_ordered else "o", color=BLUE)
    if not known.all():
        panel.plot([len(codes)], curve.means[~known], "D", color=ORANGE)
        names.append("missing")
        counts.append(np.isnan(curve.x).sum())
    upright = fits_across(names)
    if upright and len(names) <= _LEVELS_COUNTED:
        names = [f"{name}\n(n = {count})" for name, count in zip(names, counts)]
    name_levels(panel, names, upright)
    if (n_levels := len(np.unique(curve.x[~np.isnan(curve.x)]))) > len(codes):
        panel.set_xlabel(f"{panel.get_xlabel()}\n({len(codes)} commonest of {n_levels:,})")


def _draw_number(panel: "Axes", curve: _Curve) -> None:
    known = ~np.isnan(curve.grid)
    grid, means, x = curve.grid[known], curve.means[known], curve.x[~np.isnan(curve.x)]
    panel.plot(grid, means, color=BLUE)
    panel.locator_params(axis="x", nbins=4)
    if len(grid) <= _FEW_VALUES:
        panel.plot(grid, means, "o", color=BLUE, ms=4)
    if len(grid) <= 5 and (np.diff(grid) == 1).all():  # a grade has nothing between its values
        panel.set_xticks(grid)
    marks = np.sort(x)[:: -(-len(x) // _MOST_RUG_MARKS)]
    panel.vlines(marks, 0, 0.04, transform=panel.get_xaxis_transform(), color="black", alpha=0.3, lw=0.6)
    if not known.all():
        left, right = panel.get_xlim()
        panel.set_xticks([tick for tick in panel.get_xticks() if left <= tick <= right])
        point = grid[-1] + _MISSING_AT * np.ptp(grid), curve.means[-1]
        panel.plot(*point, "D", color=ORANGE)
        panel.annotate("missing", point, (0, 6), textcoords="offset points", ha="center", fontsize="small")
        panel.set_xlim(left, point[0] + _MISSING_AT * np.ptp(grid))
