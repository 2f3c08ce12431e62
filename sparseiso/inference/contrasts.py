"""Contrasts estimated by maximum likelihood on one set of rows. Nothing here knows of selection.

A missing value says nothing of the value, though it may say much of the response. So a contrast is estimated on the
rows where its own variable is observed. A missing value of any other variable is given its mean, given the rest.
"""

from dataclasses import dataclass, replace

import numpy as np

from sparseiso.core.arrays import Bools, Floats
from sparseiso.core.errors import InputError
from sparseiso.estimators.link import regression_of
from sparseiso.inference.variance import Sandwich
from sparseiso.sample.sample import Sample
from sparseiso.solvers.smooth.regression import Regression

_DIVERGED = 10.0  # a coefficient per standard deviation, on a log scale
_MILD = 2.0  # the prior variance, in units of the noise, that then keeps the fit finite


@dataclass(frozen=True)
class Estimates:
    """Each field has an entry a contrast."""

    value: Floats
    error: Floats  # standard; infinite where the rows say nothing
    df: Floats

    @classmethod
    def unknown(cls, count: int) -> "Estimates":
        return cls(np.zeros(count), np.full(count, np.inf), np.ones(count))

    def put(self, places: list[int], part: "Estimates") -> None:
        self.value[places], self.error[places], self.df[places] = part.value, part.error, part.df

    def half_width(self, tail: float | Floats) -> Floats:
        from scipy.special import stdtrit

        return -stdtrit(self.df, tail) * self.error

    def pvalue(self, sides: Floats) -> Floats:
        """One-sided for a side of 1 or -1, and two-sided for 0."""
        from scipy.special import stdtr

        ratio = self.value / np.maximum(self.error, 1e-300 + 1e-16 * np.abs(self.value))
        found = np.where(sides == 0, 2 * stdtr(self.df, -np.abs(ratio)), stdtr(self.df, -sides * ratio))
        return np.where(np.isfinite(self.error), found, 1.0)


def estimate(rows: Sample, design: Floats, contrasts: Floats) -> Estimates:
    """Each row of `contrasts` weighs the coded covariates, and then the design's columns. Either may hold NaN."""
    columns = np.column_stack([rows.given.Z, design])
    missing = np.isnan(columns)
    found = Estimates.unknown(len(contrasts))
    alike: dict[bytes, tuple[Bools, list[int]]] = {}
    for k, contrast in enumerate(contrasts):
        if contrast.any():
            observed = ~missing[:, contrast != 0].any(axis=1)
            alike.setdefault(observed.tobytes(), (observed, []))[1].append(k)
    for observed, members in alike.values():
        part = rows.take(observed)
        if _can_inform(part, columns.shape[1]):
            Z, own = np.split(_filled(columns[observed]), [rows.given.Z.shape[1]], axis=1)
            part = replace(part, covariates=replace(part.given, Z=Z))
            found.put(members, _on_complete(part, own, contrasts[members]))
    return found


def _can_inform(rows: Sample, n_columns: int) -> bool:
    if rows.n < 3 or len(np.unique(rows.units)) < 2:
        return False
    try:
        rows.family.check(rows.outcome)
    except InputError:
        return False
    return rows.n > n_columns + len(rows.family.likelihood(rows.outcome, rows.w).start)


def _filled(columns: Floats) -> Floats:
    """Each missing value as least squares predicts it from the other variables. The response plays no part."""
    missing = np.isnan(columns)
    if not missing.any():
        return columns
    means = np.nansum(columns, axis=0) / np.maximum((~missing).sum(axis=0), 1)
    centred = np.where(missing, 0.0, columns - means)
    filled = centred.copy()
    patterns, which = np.unique(missing, axis=1, return_inverse=True)
    for k, absent in enumerate(patterns.T):
        if absent.any() and not absent.all():
            own = which.ravel() == k
            known = np.column_stack([np.ones(len(absent)), centred[:, ~own]])
            gram = known[~absent].T @ known[~absent] + np.eye(known.shape[1])  # one row's worth of ridge
            slopes = np.linalg.solve(gram, known[~absent].T @ centred[np.ix_(~absent, own)])
            filled[np.ix_(absent, own)] = known[absent] @ slopes
    return filled + means


def _on_complete(rows: Sample, design: Floats, contrasts: Floats) -> Estimates:
    regression = regression_of(rows)
    parameters, precision = _fitted(regression, design)
    contrasts = np.pad(contrasts, ((0, 0), (len(regression.likelihood.start), 0)))
    units = np.unique(rows.units, return_inverse=True)[1]
    variance, df = Sandwich(regression, design, parameters, precision, units, rows.given.stratum).variances(contrasts)
    unit = regression.likelihood.unit
    return Estimates(contrasts @ parameters * unit, np.sqrt(variance) * unit, df)


def _fitted(regression: Regression, design: Floats) -> tuple[Floats, Floats]:
    """The maximum likelihood, or a mildly penalised one where the predictors separate the outcomes; and its prior."""
    variances = np.full(design.shape[1], np.inf)
    parameters = regression.mode(design, variances)
    if not regression.likelihood.is_quadratic and np.abs(parameters[regression.n_free :]).max(initial=0) > _DIVERGED:
        variances[:] = _MILD
        parameters = regression.mode(design, variances)
    return parameters, regression.precisions(variances)
