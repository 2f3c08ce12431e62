"""Contrasts estimated by maximum likelihood on one set of rows. Nothing here knows of selection.

A missing value says nothing of the value, though it may say much of the response. So a contrast is estimated on the
rows where its own variable is observed. A missing value of any other variable is given its mean, given the rest.
After multiple imputation the rows are a stack of tables. Each is fitted by itself, and Rubin's rules pool them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.errors import InputError
from sparseiso.design.sample import Sample
from sparseiso.linear.regression import FLAT, Regression, regression_of
from sparseiso.linear.sandwich import Sandwich

_DIVERGED = 10.0  # a coefficient per standard deviation, on a log scale
_MILD = 2.0  # the prior variance, in units of the noise, that then keeps the fit finite
_WALD_FAILS = 2.0  # the likelihood-ratio statistic over Wald's, which is 1 for a quadratic likelihood


@dataclass(frozen=True)
class Estimates:
    """Each field has an entry a contrast."""

    value: Floats
    error: Floats  # standard; infinite where the rows say nothing
    df: Floats
    missing_information: Floats  # its fraction, which is 0 without multiple imputation

    @classmethod
    def unknown(cls, count: int) -> "Estimates":
        return cls(np.zeros(count), np.full(count, np.inf), np.ones(count), np.full(count, np.nan))

    @classmethod
    def pooled(cls, parts: Sequence["Estimates"]) -> "Estimates":
        """By Rubin's rules, with Barnard and Rubin's (1999) degrees of freedom."""
        if (m := len(parts)) == 1:
            return parts[0]
        value, error, df = (np.array([getattr(part, key) for part in parts]) for key in ("value", "error", "df"))
        between = (1 + 1 / m) * value.var(axis=0, ddof=1)
        total, complete = (error**2).mean(axis=0) + between, df.mean(axis=0)
        share = np.minimum(between / (total + 1e-300), 1 - 1e-9)
        pooled_df = 1 / (share**2 / (m - 1) + (complete + 3) / ((complete + 1) * complete * (1 - share)))
        missing = np.where(np.isfinite(total), share + 2 * (1 - share) * share**2 / (m - 1 + 3 * share**2), np.nan)
        return cls(value.mean(axis=0), np.sqrt(total), pooled_df, missing)

    def __getitem__(self, places: slice) -> "Estimates":
        return Estimates(*(getattr(self, field.name)[places] for field in fields(self)))

    def put(self, places: Sequence[int] | Ints, part: "Estimates") -> None:
        for field in fields(self):
            getattr(self, field.name)[places] = getattr(part, field.name)

    def half_width(self, tail: float | Floats) -> Floats:
        from scipy.special import stdtrit

        return -stdtrit(self.df, tail) * self.error

    def pvalue(self, sides: Floats | int = 0) -> Floats:
        """One-sided for a side of 1 or -1, and two-sided for 0."""
        from scipy.special import stdtr

        ratio = self.value / np.maximum(self.error, 1e-300 + 1e-16 * np.abs(self.value))
        found = np.where(sides == 0, 2 * stdtr(self.df, -np.abs(ratio)), stdtr(self.df, -sides * ratio))
        return np.where(np.isfinite(self.error), found, 1.0)


class EffectModel:
    """The regression on the coded covariates, and then a design's columns. Either may hold NaN.

    If it `reduces_bias`, a Cox model's estimates are divided by their stretch. Otherwise they are those of any other
    package, and their errors are multiplied by it. The p-values are the same.
    """

    def __init__(self, rows: Sample, design: Floats, reduces_bias: bool = False) -> None:
        self._reduces_bias = reduces_bias
        self._rows = rows
        self._columns = np.column_stack([rows.given.Z, design])
        self._missing = np.isnan(self._columns)
        self._is_incomplete = self._missing.any(axis=0)
        self._fits: dict[bytes, list[Sandwich]] = {}

    def estimate(self, contrasts: Floats, first: int = 0) -> Estimates:
        """Each row of `contrasts` weighs the columns from `first` on. A row of zeros is left unknown."""
        whole = np.zeros((len(contrasts), self._columns.shape[1]))
        whole[:, first : first + contrasts.shape[1]] = contrasts
        found = Estimates.unknown(len(whole))
        alike: dict[bytes, list[int]] = {}
        for k in np.flatnonzero(whole.any(axis=1)).tolist():
            alike.setdefault((whole[k, self._is_incomplete] != 0).tobytes(), []).append(k)
        for members in alike.values():
            if fits := self._where_observed(whole[members[0]] != 0):
                padded = np.pad(whole[members], ((0, 0), (len(fits[0].regression.likelihood.start), 0)))
                parts = [_estimates(fit, padded / (fit.stretch if self._reduces_bias else 1)) for fit in fits]
                found.put(members, Estimates.pooled(parts))
        return found

    def test(self, columns: Ints, hypotheses: Floats | None = None) -> float:
        """The p-value for these columns having no effect; or for the `hypotheses`, which weigh them, all being 0.

        Each of their uncorrelated contrasts has its own degrees of freedom, and so gives a normal score. Those that
        the rows cannot bound are left out of the sum of squares.
        """
        from scipy.special import chdtrc, ndtri

        fits = self._where_observed(columns) if len(columns) else []
        if not fits:
            return 1.0
        places = len(fits[0].regression.likelihood.start) + columns
        contrasts = fits[0].uncorrelated(places)
        if hypotheses is not None and len(hypotheses) < len(columns):
            contrasts = np.linalg.qr(np.linalg.solve(contrasts[:, places].T, hypotheses.T)).Q.T @ contrasts
        found = Estimates.pooled([_estimates(fit, contrasts) for fit in fits])
        scores = ndtri(found.pvalue()[np.isfinite(found.error)] / 2)
        return float(chdtrc(len(scores), scores @ scores)) if len(scores) else 1.0

    def score_test(self, column: int) -> Estimates:
        """One column's coefficient after one Newton step from the fit without it, with its error at that fit.

        Wald's statistic falls again as an effect comes near to separating the outcomes. This one does not.
        """
        fits = self._where_observed(np.array([column]))
        return Estimates.pooled([_one_step(fit, column) for fit in fits]) if fits else Estimates.unknown(1)

    def wald_shortfall(self, contrast: Floats, first: int) -> float:
        """The factor that turns a t statistic into the likelihood ratio's, where Wald's test fails; else 1.

        Near separation the likelihood is flat at its maximum, so Wald's test misses a large effect (Hauck and Donner,
        1977). The contrast weighs the design's columns only, which are counted as in `estimate`.
        """
        fits = self._where_observed(first + np.flatnonzero(contrast)) if contrast.any() else []
        if len(fits) != 1 or fits[0].regression.likelihood.heavy_tailed:  # one row can swamp such a likelihood
            return 1.0
        fit = fits[0]
        whole = np.zeros(len(fit.parameters))
        whole[len(fit.regression.likelihood.start) + first :][: len(contrast)] = contrast
        return _wald_shortfall(fit, whole)

    def _where_observed(self, columns: Ints | Bools) -> list[Sandwich]:
        """The fit of each table to the rows that have these columns; none if they are too few."""
        observed = ~self._missing[:, columns].any(axis=1)
        key = observed.tobytes()
        if key not in self._fits:
            rows, values = self._rows.take(observed), self._columns[observed]
            enough = observed.any() and _can_inform(rows.take(rows.tables[0]), values.shape[1])
            self._fits[key] = [_sandwich(rows.take(own), filled(values[own])) for own in rows.tables] if enough else []
        return self._fits[key]


def estimate(rows: Sample, design: Floats, contrasts: Floats) -> Estimates:
    return EffectModel(rows, design).estimate(contrasts)


def _can_inform(rows: Sample, n_columns: int) -> bool:
    if rows.n < 3 or len(np.unique(rows.units)) < 2:
        return False
    try:
        rows.family.check(rows.outcome)
    except InputError:
        return False
    return rows.n > n_columns + len(rows.family.likelihood(rows.outcome, rows.w).start)


def filled(columns: Floats) -> Floats:
    """Each missing value as least squares predicts it from the other variables. The response plays no part."""
    missing = np.isnan(columns)
    if not missing.any():
        return columns
    means = np.nansum(columns, axis=0) / np.maximum((~missing).sum(axis=0), 1)
    centred = np.where(missing, 0.0, columns - means)
    complete = centred.copy()
    patterns, which = np.unique(missing, axis=1, return_inverse=True)
    for k, absent in enumerate(patterns.T):
        if absent.any() and not absent.all():
            own = which.ravel() == k
            known = np.column_stack([np.ones(len(absent)), centred[:, ~own]])
            gram = known[~absent].T @ known[~absent] + np.eye(known.shape[1])  # one row's worth of ridge
            slopes = np.linalg.solve(gram, known[~absent].T @ centred[np.ix_(~absent, own)])
            complete[np.ix_(absent, own)] = known[absent] @ slopes
    return complete + means


def _sandwich(rows: Sample, columns: Floats) -> Sandwich:
    Z, design = np.split(columns, [rows.given.Z.shape[1]], axis=1)
    regression = regression_of(replace(rows, covariates=replace(rows.given, Z=Z)))
    units = np.unique(rows.units, return_inverse=True)[1]
    return Sandwich(regression, design, *_fitted(regression, design), units, rows.given.stratum)


def _estimates(fit: Sandwich, contrasts: Floats, is_fitted: bool = True) -> Estimates:
    variance, df = fit.variances(contrasts)
    if is_fitted:
        variance *= fit.stretch**2
    unit = fit.regression.likelihood.unit
    return Estimates(contrasts @ fit.parameters * unit, np.sqrt(variance) * unit, df, np.zeros(len(df)))


def _one_step(full: Sandwich, column: int) -> Estimates:
    regression, place = full.regression, len(full.regression.likelihood.start) + column
    parameters, precision = _fitted(regression, np.delete(full.design, place - regression.n_free, axis=1))
    null = replace(full, parameters=np.insert(parameters, place, 0), precision=np.insert(precision, place, FLAT))
    gradient, information = regression.expand(null.design, null.parameters)
    step = np.linalg.solve(information + np.diag(null.precision), gradient - null.precision * null.parameters)
    found = _estimates(null, np.eye(len(step))[[place]], is_fitted=False)
    return replace(found, value=step[[place]] * regression.likelihood.unit)


def _wald_shortfall(fit: Sandwich, contrast: Floats) -> float:
    regression, n_free = fit.regression, fit.regression.n_free
    pull = fit.pulls(contrast[None])[:, 0]
    step = (contrast @ fit.parameters) / (contrast @ pull)
    wald = step * (contrast @ fit.parameters)

    def likelihood_ratio(null: Floats) -> float:
        both = np.array([fit.parameters, null])
        best, other = regression.values(fit.design, both) - both**2 @ fit.precision / 2
        return float(2 * (best - other))

    # Wald's own guess at the null fit bounds the ratio, and nearly always spares the refit.
    if wald < FLAT or likelihood_ratio(fit.parameters - step * pull) <= _WALD_FAILS * wald:
        return 1.0
    allowed = np.linalg.qr(contrast[n_free:, None], mode="complete").Q[:, 1:]
    null = regression.mode(fit.design @ allowed, 1 / (regression.likelihood.noise * fit.precision[n_free + 1 :]))
    excess = likelihood_ratio(np.r_[null[:n_free], allowed @ null[n_free:]]) / wald
    return float(np.sqrt(excess)) if excess > _WALD_FAILS else 1.0


def _fitted(regression: Regression, design: Floats) -> tuple[Floats, Floats]:
    """The maximum likelihood, or a mildly penalised one where the predictors separate the outcomes; and its prior."""
    variances = np.full(design.shape[1], np.inf)
    parameters = regression.mode(design, variances)
    if not regression.likelihood.is_quadratic and np.abs(parameters[regression.n_free :]).max(initial=0) > _DIVERGED:
        variances[:] = _MILD
        parameters = regression.mode(design, variances)
    return parameters, regression.precisions(variances)
