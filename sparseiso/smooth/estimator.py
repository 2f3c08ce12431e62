"""The smooth estimator: find the candidates, fit the reference model, and project it onto s of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.chunks import CHUNK_ROWS
from sparseiso.core.parallel import one_blas_thread
from sparseiso.core.ranks import quantile_bins, rank_columns
from sparseiso.design.sample import Sample
from sparseiso.estimation.fit import Fit, Weighing
from sparseiso.estimation.screening import precondition
from sparseiso.estimation.settings import Settings
from sparseiso.estimation.solution import Solution, SolverWork, Support
from sparseiso.linear.numbers import AsNumbers
from sparseiso.linear.regression import LinkModel, Regression, regression_of
from sparseiso.linear.residuals import Residuals
from sparseiso.linear.separation import restrained
from sparseiso.smooth.basis import bases
from sparseiso.smooth.candidates import (
    candidates,
    ranked_columns,
)
from sparseiso.smooth.projection import Projection, projections
from sparseiso.smooth.reference import Mixture, ReferenceModel, weights_of
from sparseiso.smooth.shortlist import shortlist
from sparseiso.smooth.surface import SmoothPredictor, Surface

_SHORTLIST = 20
_LONGEST_SHORTLIST = 100


def null_predictor(sample: Sample, adjusted: bool = True) -> SmoothPredictor:
    """The fit with no predictors; and unless `adjusted` with no covariates either, but with any offset and strata."""
    n_covariates = sample.given.Z.shape[1]
    regression = regression_of(sample)
    regression = restrained(regression) if adjusted else replace(regression, covariates=np.empty((sample.n, 0)))
    link_model = LinkModel.of(regression, regression.null, np.zeros(sample.n))
    link_model = replace(link_model, slopes=np.pad(link_model.slopes, (0, n_covariates - len(link_model.slopes))))
    return SmoothPredictor(sample.family, (), (), Surface(), link_model)


@one_blas_thread()
def fit_smooth(settings: Settings, sample: Sample) -> Fit:
    order = regression_of(sample).likelihood.quickest_order if sample.n > CHUNK_ROWS else None
    if order is None or settings.precondition:
        return _fit(settings, sample)
    found = _fit(settings, sample.take(order))
    return replace(found, target=sample, fitted=found.fitted[np.argsort(order)])


def _fit(settings: Settings, sample: Sample) -> Fit:
    numbers = AsNumbers.learn(sample)
    guide, target = numbers.training, sample
    if settings.precondition:
        guide, stand_in = precondition(guide, settings.s)
        target = replace(sample, family=stand_in.family, outcome=stand_in.outcome)
    regression = restrained(regression_of(target))
    residuals = Residuals.of(regression)
    guiding = Residuals.of(regression_of(guide)) if settings.precondition else residuals

    allowed, signs = ranked_columns(settings, sample, numbers, guiding)
    forced = np.arange(len(settings.include))
    columns = candidates(guide.X, guiding, allowed, forced, settings.s)
    known = signs.among(columns)
    basis = bases(sample.on(columns), known.marginal == 0, residuals)
    coarse = (
        basis
        if settings.bins is None
        else bases(_binned(sample, guide, columns, settings.bins), known.marginal == 0, guiding)
    )
    count = int(np.clip(settings.average, _SHORTLIST, _LONGEST_SHORTLIST))
    supports = shortlist(coarse, guiding, settings.s, forced, known.stated, count)

    reference = ReferenceModel(regression, target, guide.X, allowed, signs, columns, basis, settings.interactions)
    is_mean = settings.average_all or (settings.average > 1 and len(supports) > 1)  # whose parts must agree in sign
    projected = projections(reference, supports, reference.signs if is_mean else known, settings.n_best)
    if settings.average_all:
        mixture = reference.monotone()
    else:
        mixture = Mixture.by_evidence([found.fit for found in projected[: settings.average]]).among(columns)

    predictor, fitted = _predictor(target, regression, mixture)
    solution = Solution(_ranked(projected, columns), np.nan, "heuristic", SolverWork("evidence"))
    weighing = Weighing(len(supports), len(columns), settings.average_all and reference.net_share > 0)
    return Fit(solution, predictor, np.sort(allowed), target, fitted, weighing)


def _binned(sample: Sample, guide: Sample, columns: Ints, n_bins: int) -> Sample:
    part = sample.on(columns)
    bins = quantile_bins(rank_columns(guide.X[:, columns]), sample.counts, n_bins).T
    return replace(part, X=np.where(np.isnan(part.X) | (part.n_levels > 0), part.X, bins))


def _predictor(target: Sample, regression: Regression, mixture: Mixture) -> tuple[SmoothPredictor, Floats]:
    """With its fitted values."""
    likelihood = regression.likelihood
    used, surface = mixture.surface(likelihood.unit)
    sign_of = {int(k): int(sign) for fit in mixture.fits for k, sign in zip(fit.columns, fit.signs)}
    added = surface.at(target.X[:, used])
    link_model = LinkModel.of(regression, mixture.free, added / likelihood.unit)
    signs = tuple(map(sign_of.__getitem__, used))
    predictor = SmoothPredictor(target.family, tuple(used.tolist()), signs, surface, link_model)
    return predictor, link_model.forecast(target.family, added, target.given).value


def _ranked(projected: Sequence[Projection], columns: Ints) -> tuple[Support, ...]:
    supports = []
    for (fit, evidence), weight in zip(projected, weights_of([found.fit.evidence for found in projected])):
        own, signs = zip(*sorted(zip(columns[fit.columns].tolist(), fit.signs.tolist())))
        supports.append(Support(own, signs, -evidence, float(weight)))
    return tuple(supports)
