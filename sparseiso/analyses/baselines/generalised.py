"""Baselines of lines or of splines under any family's likelihood, with the covariates."""

from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.design.sample import Sample
from sparseiso.estimation.screening import by_strength
from sparseiso.families.measures.tested import Forecast
from sparseiso.linear.curves import ROWS_PER_FUNCTION, Curve, informative_rows
from sparseiso.linear.regression import LinkModel, Regression, regression_of
from sparseiso.linear.residuals import Residuals
from sparseiso.linear.separation import restrained
from sparseiso.linear.wide.glm import Scaling
from sparseiso.model.estimator import Estimator
from sparseiso.smooth.candidates import associations_in
from sparseiso.smooth.shortlist import best_lines

_REFITTED = 30  # of the subsets that are best by least squares, which ranks them only roughly as the likelihood does
_MILD = 1.0  # the prior variance of a scaled slope, in units of the noise: it keeps separable data finite
_CURVED = 30  # the strongest columns, among which splines are chosen
_SPLINE_DF = (2, 4)  # the fewest that can bend, and the most that are customary
_RIDGE_VARIANCES = np.geomspace(1e-5, 10, 13)  # two a decade, from a nearly constant fit to a nearly free one


@dataclass(frozen=True)
class LinearLink:
    used: Ints
    scaling: Scaling
    span: Floats  # (2, columns): the training range, beyond which it is flat, lest a log link explode
    slopes: Floats
    link_model: LinkModel

    def forecast(self, rows: Sample) -> Forecast:
        values = np.clip(rows.X[:, self.used], *self.span)
        return self.link_model.forecast(rows.family, self.scaling.apply(values) @ self.slopes, rows.given)


@dataclass(frozen=True)
class SplineLink:
    used: Ints
    span: Floats  # as for lines
    curves: list[Curve]
    slopes: Floats
    link_model: LinkModel

    def forecast(self, rows: Sample) -> Forecast:
        design = _functions(self.curves, np.clip(rows.X[:, self.used], *self.span))
        return self.link_model.forecast(rows.family, design @ self.slopes, rows.given)


def _functions(curves: list[Curve], values: Floats) -> Floats:
    return np.column_stack([curve.at(x) for curve, x in zip(curves, values.T)])


def _scaled(sample: Sample, used: Ints) -> tuple[Scaling, Floats]:
    scaling = Scaling.of(sample.X[:, used], sample.w)
    return scaling, scaling.apply(sample.X[:, used])


def _model(sample: Sample, regression: Regression, used: Ints, parameters: Floats) -> LinearLink:
    scaling, design = _scaled(sample, used)
    slopes = parameters[regression.n_free :]
    link_model = LinkModel.of(regression, parameters[: regression.n_free], design @ slopes)
    span = np.quantile(sample.X[:, used], [0, 1], axis=0)
    return LinearLink(used, scaling, span, slopes * regression.likelihood.unit, link_model)


def _screened(like: Estimator, sample: Sample) -> Ints:
    return by_strength(associations_in(sample), like.name_order)[: like.screen]


def best_terms(like: Estimator, sample: Sample) -> LinearLink:
    """The best `like.s` linear terms among the columns that `like.screen` leaves."""
    regression = restrained(regression_of(sample))
    allowed = _screened(like, sample)
    design = _scaled(sample, allowed)[1]
    subsets = best_lines(design, Residuals.of(regression), like.s, _REFITTED)
    variances = np.full(like.s, np.inf if regression.likelihood.is_quadratic else _MILD)
    modes = [regression.mode(design[:, subset], variances) for subset in subsets]
    best = int(np.argmax([regression.values(design[:, subset], mode)[0] for subset, mode in zip(subsets, modes)]))
    return _model(sample, regression, allowed[subsets[best]], modes[best])


def best_splines(like: Estimator, sample: Sample) -> SplineLink:
    """An additive model of `like.s` restricted cubic splines, which need not be monotone."""
    regression = restrained(regression_of(sample))
    likelihood = regression.likelihood
    allowed = _screened(like, sample)[: max(_CURVED, like.s)]
    df = int(np.clip(informative_rows(sample) // (ROWS_PER_FUNCTION * like.s), *_SPLINE_DF))
    curves = [Curve.of(sample.X[:, k], likelihood.w, df) for k in allowed]
    chosen = _forward([curve.at(sample.X[:, k]) for curve, k in zip(curves, allowed)], Residuals.of(regression), like.s)
    used, curves = allowed[chosen], [curves[k] for k in chosen]
    design = _functions(curves, sample.X[:, used])
    free, slopes = np.split(regression.mode(design, np.full(design.shape[1], _MILD)), [regression.n_free])
    span = np.quantile(sample.X[:, used], [0, 1], axis=0)
    return SplineLink(used, span, curves, slopes * likelihood.unit, LinkModel.of(regression, free, design @ slopes))


def _forward(blocks: list[Floats], residuals: Residuals, s: int) -> list[int]:
    """Which s blocks of columns forward selection takes, by the AIC of least squares on the working response."""
    if s >= len(blocks):
        return list(range(len(blocks)))
    gram, moments = residuals.inner_products(np.column_stack(blocks))
    gram += np.eye(len(gram)) / (residuals.noise * _MILD)
    block_of = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    chosen: list[int] = []

    def merit(block: int) -> float:
        own = np.flatnonzero(np.isin(block_of, [*chosen, block]))
        explained = moments[own] @ np.linalg.solve(gram[np.ix_(own, own)], moments[own])
        return float(residuals.log_likelihood(explained)) - len(own)

    for _ in range(s):
        chosen.append(max((block for block in range(len(blocks)) if block not in chosen), key=merit))
    return chosen


def ridge(like: Estimator, sample: Sample) -> LinearLink:
    """Ridge on the screened columns, averaged over its penalties by their evidence."""
    allowed = _screened(like, sample)
    regression = restrained(regression_of(sample))
    variances = np.repeat(_RIDGE_VARIANCES[:, None], len(allowed), axis=1)
    return _model(sample, regression, allowed, regression.posterior(_scaled(sample, allowed)[1], variances).mean)
