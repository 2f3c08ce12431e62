"""What each selected predictor does in a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.ranks import rank_columns, rank_correlations
from sparseiso.design.design import Design
from sparseiso.design.sample import Sample
from sparseiso.design.term_info import TermInfo
from sparseiso.estimation.fit import Fit
from sparseiso.estimation.screening import FREE
from sparseiso.exact.problem import isotonic_loss
from sparseiso.model.estimator import Estimator
from sparseiso.smooth.candidates import associations_in
from sparseiso.smooth.estimator import null_predictor
from sparseiso.smooth.surface import SmoothPredictor

_BACKGROUND_ROWS = 500  # over which the other predictors are averaged; more would only cost time


@dataclass(frozen=True)
class Role:
    rank_correlation: float
    loss_if_dropped: float
    effect: float


def loss_unit(estimator: Estimator, fit: Fit) -> float:
    """What a loss of 1 is in the response's own units."""
    return fit.target.family.stretch**2 if estimator.loss == "squared" else 1.0


def roles(design: Design, estimator: Estimator, fit: Fit) -> tuple[Role, ...]:
    sample = fit.target
    if estimator.smooth:
        correlations = associations_in(sample.on(fit.best.columns))
    else:
        correlations = rank_correlations(rank_columns(sample.X[:, fit.best.columns]), sample.y, sample.w)
    found = []
    for k, column in enumerate(fit.best.columns):
        low, high = partial_dependence(fit, column, _ends(fit, TermInfo.of_column(design, column)))
        dropped = _loss_without(estimator, fit, k) * loss_unit(estimator, fit)
        found.append(Role(float(correlations[k]), dropped, float(high - low) * sample.family.stretch))
    return tuple(found)


def _ends(fit: Fit, term: TermInfo) -> Floats:
    """A number's default contrast; or a factor's levels of least and greatest effect."""
    predictor, levels, (column,) = fit.predictor, term.values, term.places
    if not (term.is_factor and isinstance(predictor, SmoothPredictor)):
        return np.array(term.ends)
    place = predictor.used.index(column)
    curve = np.interp(levels, predictor.surface.mains[place].knots, predictor.surface.curve(place)[:-1])
    return levels[[curve.argmin(), curve.argmax()]]


def _loss_without(estimator: Estimator, fit: Fit, k: int) -> float:
    sample = fit.target
    columns = fit.best.columns[:k] + fit.best.columns[k + 1 :]
    signs = fit.best.signs[:k] + fit.best.signs[k + 1 :]
    if estimator.smooth:
        rest = sample.on(columns)
        others = (
            replace(estimator.on(columns), signs=np.array([sign or FREE for sign in signs])).fit(rest).predictor
            if columns
            else null_predictor(rest)
        )
        assert isinstance(others, SmoothPredictor)
        return sample.family.training_loss(
            sample.outcome, sample.w, others.link(rest.X, rest.given), others.link_model.own
        )
    return isotonic_loss(rank_columns(sample.X[:, columns] * signs), sample.y, sample.w, estimator.loss)


def partial_dependence(fit: Fit, column: int, grid: Floats) -> Floats:
    """The mean prediction over the training rows, with one column set to each value of `grid`."""
    sample = fit.target
    predictor = fit.predictor.by("blend")
    rows, points = _varied(sample, predictor.used, [column], grid[:, None])
    predicted = predictor.forecast(points, sample.given[np.tile(rows, len(grid))]).value
    return np.average(predicted.reshape(len(grid), -1), axis=1, weights=sample.w[rows])


def link_change(predictor: SmoothPredictor, sample: Sample, term: TermInfo, ends: Floats) -> float:
    """The mean change in the linear predictor over the training rows, as one term goes between two values."""
    rows, points = _varied(sample, predictor.used, term.places, term.columns_at(ends))
    low, high = predictor.surface.at(points).reshape(2, -1)
    return float(np.average(high - low, weights=sample.w[rows]))


def background_rows(values: Floats) -> Ints:
    """Rows that are spread evenly over the values, whatever the table's order."""
    order = np.argsort(values[:, -1])
    if not (np.diff(values[order, -1]) > 0).all():  # only ties need the other columns, and the much slower sort
        order = np.lexsort(values.T)
    return order[:: -(-len(values) // _BACKGROUND_ROWS)]


def _varied(sample: Sample, used: list[int], columns: Sequence[int], grid: Floats) -> tuple[Ints, Floats]:
    """Evenly spread rows; and their used columns, repeated with some columns at each row of `grid`."""
    values = sample.X[:, used]
    rows = background_rows(values)
    points = np.tile(values[rows], (len(grid), 1))
    points[:, [used.index(column) for column in columns]] = np.repeat(grid, len(rows), axis=0)
    return rows, points
