"""Effects estimated on one set of rows, with robust variances. Nothing here knows of selection.

A predictor's effect is the change in the link from a low to a high value, given the covariates and curves in the other
predictors. Its own term is either such a curve, or one shape that was learnt on other rows and so costs one degree of
freedom.
"""

from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats, as_counts, sum_by
from sparseiso.model.head import regression_of
from sparseiso.sample.folds import n_units
from sparseiso.sample.sample import Sample
from sparseiso.smooth.basis import Basis
from sparseiso.smooth.regression import FLAT, Regression

_MOST_FUNCTIONS = 3  # of one predictor: a line and two cosines
_ROWS_PER_FUNCTION = 10
_DIVERGED = 10.0  # a coefficient per standard deviation, on a log scale
_MILD = 2.0  # the prior variance, in units of the noise, that then keeps the fit finite


@dataclass(frozen=True)
class Estimates:
    value: Floats
    error: Floats  # standard; infinite where the rows say nothing
    df: float


@dataclass(frozen=True)
class Term:
    """One predictor's columns in a design, and how they change from its low to its high value."""

    columns: Floats
    change: Floats | None  # None if these rows cannot tell


def curve_terms(rows: Sample, ends: Floats) -> list[Term]:
    """A line and cosines for each column, as many as the rows can carry. ends: (columns, 2)."""
    w = as_counts(rows.w)
    basis = Basis.of(rows.X, w)
    # A rare class, or few events, leaves less to learn from than the rows suggest.
    informative = rows.n if rows.strata is None else 2 * (rows.n - np.bincount(rows.strata).max())
    informative = max(informative, 2 * rows.family.n_events(rows.outcome))
    count = int(np.clip(min(informative, rows.n) // (_ROWS_PER_FUNCTION * len(ends)), 1, _MOST_FUNCTIONS))
    terms = []
    for knots, at_knots, at_rows, pair in zip(basis.knots, basis.at_knots, basis.at_rows, ends):
        change = np.array([np.diff(np.interp(pair, knots, function))[0] for function in at_knots.T[:count]])
        # Orthonormal columns, of which a predictor with few values has fewer.
        _, sizes, directions = np.linalg.svd(at_rows[:, :count] * np.sqrt(w / w.sum())[:, None], full_matrices=False)
        whitening = directions[sizes > 1e-6].T / sizes[sizes > 1e-6]
        terms.append(Term(at_rows[:, :count] @ whitening, change @ whitening if change.any() else None))
    return terms


def shape_term(x: Floats, knots: Floats, curve: Floats, ends: Floats) -> Term:
    """A learnt shape. One that hardly changes between the ends gives way to a line."""
    if abs(np.diff(np.interp(ends, knots, curve))[0]) <= 0.05 * np.ptp(curve) + 1e-9:
        curve = knots
    values = np.interp(x, knots, curve)
    change = np.diff(np.interp(ends, knots, curve))
    if np.ptp(values) == 0 or change[0] == 0:
        return Term(np.empty((len(x), 0)), None)
    return Term((values - values.mean())[:, None] / values.std(), change / values.std())


def estimate(rows: Sample, terms: list[Term], covariate_changes: Floats) -> Estimates:
    """The effect of each term, and then of each row of `covariate_changes`, which is a change in the coded
    covariates.
    """
    regression = regression_of(rows)
    design = np.column_stack([term.columns for term in terms])
    parameters, precision = _fitted(regression, design)
    changes = np.zeros((len(terms) + len(covariate_changes), len(parameters)))
    changes[len(terms) :, len(regression.likelihood.start) : regression.n_free] = covariate_changes
    start = regression.n_free
    for change, term in zip(changes, terms):
        if term.change is not None:
            change[start : start + len(term.change)] = term.change
        start += term.columns.shape[1]
    count = n_units(rows)
    variance = _variances(regression, design, parameters, precision, changes, rows)
    variance[~changes.any(axis=1)] = np.inf
    unit = regression.likelihood.unit
    df = count - len(parameters) if rows.groups is None else count - 1
    return Estimates(changes @ parameters * unit, np.sqrt(variance) * unit, max(df, 1))


def _fitted(regression: Regression, design: Floats) -> tuple[Floats, Floats]:
    """The maximum likelihood; or, where the predictors separate the outcomes, a mildly penalised one.

    With its precision.
    """
    variances = np.full(design.shape[1], np.inf)
    parameters = regression.mode(design, variances)
    if not regression.likelihood.is_quadratic and np.abs(parameters[regression.n_free :]).max(initial=0) > _DIVERGED:
        variances[:] = _MILD
        parameters = regression.mode(design, variances)
    return parameters, regression.precisions(variances)


def _variances(
    regression: Regression, design: Floats, parameters: Floats, precision: Floats, changes: Floats, rows: Sample
) -> Floats:
    """Sandwich variances, with rows summed within their groups."""
    information = regression.expand(design, parameters).information
    pulls = np.linalg.solve(information + np.diag(precision), changes.T)
    units = np.unique(rows.units, return_inverse=True)[1]
    count = units.max() + 1
    influences = sum_by(units, regression.row_scores(design, parameters) @ pulls, count)
    spare_rows = rows.n - len(parameters)
    if count < 2 or spare_rows < 1:
        return np.full(len(changes), np.inf)
    variance = (influences**2).sum(axis=0) * count / (count - 1) * (rows.n - 1) / spare_rows
    # A level with no events, or a column that others determine, has scores of 0 and so would seem to be known exactly.
    from_prior = precision @ pulls**2
    from_data = np.einsum("ij,ij->j", pulls, information @ pulls)
    if precision.max() > FLAT:
        return np.maximum(variance, from_prior + from_data)
    return np.where(from_prior > 1e-3 * from_data, np.inf, variance)
