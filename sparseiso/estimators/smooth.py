"""The smooth estimator: screen, find candidates, shortlist supports, fit and weigh them. `smooth/` has the numerics."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparseiso.core.arrays import Floats, Ints, as_counts
from sparseiso.core.parallel import one_blas_thread
from sparseiso.core.ranks import quantile_bins, rank_columns
from sparseiso.estimators import exact
from sparseiso.estimators.fit import Fit, Weighing
from sparseiso.estimators.link import LinkModel, regression_of
from sparseiso.estimators.precondition import precondition
from sparseiso.estimators.predictor import SmoothPredictor
from sparseiso.estimators.screening import by_strength
from sparseiso.estimators.settings import Settings
from sparseiso.sample.sample import Sample
from sparseiso.solvers.selection.problem import Solution, SolverWork, Support, natural_signs
from sparseiso.solvers.smooth.basis import Basis
from sparseiso.solvers.smooth.candidates import Residuals, associations, candidates
from sparseiso.solvers.smooth.ensemble import Ensemble, Mixture, weights_of
from sparseiso.solvers.smooth.net import POOL, fit_net
from sparseiso.solvers.smooth.regression import Regression
from sparseiso.solvers.smooth.separation import restrained
from sparseiso.solvers.smooth.shortlist import shortlist
from sparseiso.solvers.smooth.supports import MonotoneFit, PriorSigns
from sparseiso.solvers.smooth.surface import Surface

SHORTLIST = 20
_LONGEST_SHORTLIST = 100
_NET_SHARE = 0.5  # of the average, where the columns far outnumber the rows
_LEAST_WIDE = 0.1  # columns over columns plus rows; below this the net's share is not worth its time


def null_predictor(sample: Sample, adjusted: bool = True) -> SmoothPredictor:
    """The fit with no predictors; and unless `adjusted` with no covariates either, but with any offset and strata."""
    n_covariates = sample.given.Z.shape[1]
    regression = regression_of(sample)
    regression = restrained(regression) if adjusted else replace(regression, covariates=np.empty((sample.n, 0)))
    link_model = LinkModel.of(regression, regression.null, np.zeros(sample.n))
    link_model = replace(link_model, slopes=np.pad(link_model.slopes, (0, n_covariates - len(link_model.slopes))))
    return SmoothPredictor(sample.family, (), (), Surface.flat(), link_model)


def associations_in(sample: Sample) -> Floats:
    """Each column's rank correlation with the response's residuals from the model with no predictors."""
    return associations(sample.X, as_counts(sample.w), Residuals.of(restrained(regression_of(sample))))


@one_blas_thread()
def fit(settings: Settings, sample: Sample) -> Fit:
    if settings.method != "ipir":
        return _after_linprog(settings, sample)
    guide, target = precondition(sample, settings.s) if settings.precondition else (sample, sample)
    regression = restrained(regression_of(target))
    residuals = Residuals.of(regression if guide is target else regression_of(guide))
    w = as_counts(sample.w)
    strength = associations(guide.X, w, residuals)
    allowed = by_strength(strength, settings.name_order, settings.include)[: settings.screen]
    forced = np.arange(len(settings.include))
    columns = candidates(guide.X, residuals, allowed, forced, settings.s)
    values = sample.X[:, columns]
    basis = Basis.of(values, w)
    coarse = basis
    if settings.bins is not None:
        coarse = Basis.of(quantile_bins(rank_columns(values), w, settings.bins).T.astype(float), w)
    prior_signs = PriorSigns(_stated(settings)[columns], natural_signs(strength[columns]))
    count = int(np.clip(settings.average, SHORTLIST, _LONGEST_SHORTLIST))
    supports = shortlist(coarse, residuals, settings.s, forced, prior_signs.stated, count)
    ensemble = Ensemble(regression, basis, prior_signs, supports)
    return _finished(settings, target, ensemble, columns, allowed)


def _stated(settings: Settings) -> Ints:
    return np.where(np.abs(settings.signs) == 1, settings.signs, 0)


def _finished(settings: Settings, target: Sample, ensemble: Ensemble, columns: Ints, allowed: Ints) -> Fit:
    """`columns` are the candidates, and `allowed` all that the screen left, strongest first."""
    wide = len(allowed) / (len(allowed) + as_counts(target.w).sum())
    has_net = False
    if settings.average_all:
        fits, mixture = ensemble.averaged()
        mixture = mixture.among(columns)
        if len(allowed) > len(columns) and wide > _LEAST_WIDE:
            mixture = _with_net(settings, target, ensemble.regression, mixture, allowed[:POOL], _NET_SHARE * wide)
            has_net = len(mixture.fits) > len(fits) + 1
    else:
        fits = ensemble.sparse(settings.n_best, wide, agreeing=settings.average > 1)
        averaged = fits[: settings.average]
        mixture = Mixture(averaged, weights_of([fit.evidence for fit in averaged])).among(columns)
        if len(ensemble.shortlist) > 1:
            mixture = ensemble.doubted(mixture)
    predictor = _predictor(target, ensemble.regression, mixture)
    solution = Solution(_ranked(fits, columns), np.nan, "heuristic", SolverWork("evidence"))
    fitted = predictor.forecast(target.X[:, predictor.used], target.given).value
    return Fit(
        solution, predictor, np.sort(allowed), target, fitted, Weighing(len(ensemble.shortlist), len(columns), has_net)
    )


def _with_net(
    settings: Settings, target: Sample, regression: Regression, mixture: Mixture, pool: Ints, share: float
) -> Mixture:
    """The net keeps the signs that the mixture has, so that the whole is monotone."""
    signs = _stated(settings)
    for fit in mixture.fits:
        signs[fit.columns] = fit.signs
    net = fit_net(regression, target.X[:, pool], signs[pool])
    return mixture if net is None else mixture.joined_by(net.among(pool), share)


def _predictor(target: Sample, regression: Regression, mixture: Mixture) -> SmoothPredictor:
    likelihood = regression.likelihood
    used, surface = mixture.surface(likelihood.unit)
    sign_of = {int(k): int(sign) for fit in mixture.fits for k, sign in zip(fit.columns, fit.signs)}
    link_model = LinkModel.of(regression, mixture.free, surface.at(target.X[:, used]) / likelihood.unit)
    return SmoothPredictor(
        target.family, tuple(used.tolist()), tuple(map(sign_of.__getitem__, used)), surface, link_model
    )


def _ranked(fits: Sequence[MonotoneFit], columns: Ints) -> tuple[Support, ...]:
    supports = []
    for fit, weight in zip(fits, weights_of([fit.evidence for fit in fits])):
        own, signs = zip(*sorted(zip(columns[fit.columns].tolist(), fit.signs.tolist())))
        supports.append(Support(own, signs, -fit.evidence, float(weight)))
    return tuple(supports)


def _after_linprog(settings: Settings, sample: Sample) -> Fit:
    """A two-stage method chooses the support, and only the second stage is smooth."""
    first = exact.fit(settings, sample)
    chosen = first.best.columns
    second = fit(settings.on(chosen), first.target.on(chosen))
    assert isinstance(second.predictor, SmoothPredictor)
    return replace(
        first,
        solution=replace(first.solution, ranked=(replace(second.best, columns=chosen),)),
        predictor=replace(second.predictor, columns=chosen),
        fitted=second.fitted,
        weighing=second.weighing,
    )
