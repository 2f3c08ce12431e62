"""The smooth estimator: screen, find candidates, shortlist supports, fit and weigh them. `smooth/` has the numerics."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints, mean_one
from sparseiso.core.chunks import CHUNK_ROWS
from sparseiso.core.parallel import one_blas_thread
from sparseiso.core.ranks import quantile_bins, rank_columns, rank_shares
from sparseiso.design.sample import Sample
from sparseiso.estimation.fit import Fit, Weighing
from sparseiso.estimation.screening import FREE, by_strength, precondition
from sparseiso.estimation.settings import Settings
from sparseiso.estimation.solution import DECIMALS, Solution, SolverWork, Support, natural_signs
from sparseiso.linear.numbers import MOST_INDICATORS, AsNumbers
from sparseiso.linear.regression import LinkModel, Regression, regression_of
from sparseiso.linear.residuals import Residuals
from sparseiso.linear.separation import restrained
from sparseiso.smooth.basis import WAVES, ColumnBasis, factor_basis, number_basis
from sparseiso.smooth.candidates import associations, bend_strengths, candidates
from sparseiso.smooth.ensemble import Ensemble, Mixture, weights_of
from sparseiso.smooth.net import POOL, fit_net
from sparseiso.smooth.shortlist import shortlist
from sparseiso.smooth.supports import MonotoneFit, PriorSigns
from sparseiso.smooth.surface import SmoothPredictor, Surface

SHORTLIST = 20
_LONGEST_SHORTLIST = 100
_CLEAR_BEND = 3.0  # the z-score from which a free column's bend counts toward its strength
_ANCHORS = 3  # the strongest columns, given which bends are looked for
_ROWS_PER_NUISANCE = 10  # with fewer rows a function, the other candidates would absorb the levels' effects
_NET_SHARE = 0.5  # of the average, where the columns far outnumber the rows
_LEAST_WIDE = 0.1  # columns over columns plus rows; below this the net's share is not worth its time


def null_predictor(sample: Sample, adjusted: bool = True) -> SmoothPredictor:
    """The fit with no predictors; and unless `adjusted` with no covariates either, but with any offset and strata."""
    n_covariates = sample.given.Z.shape[1]
    regression = regression_of(sample)
    regression = restrained(regression) if adjusted else replace(regression, covariates=np.empty((sample.n, 0)))
    link_model = LinkModel.of(regression, regression.null, np.zeros(sample.n))
    link_model = replace(link_model, slopes=np.pad(link_model.slopes, (0, n_covariates - len(link_model.slopes))))
    return SmoothPredictor(sample.family, (), (), Surface(), link_model)


def associations_in(sample: Sample) -> Floats:
    """Each column's rank correlation with the response's residuals from the model with no predictors."""
    return associations(
        AsNumbers.learn(sample).training.X, mean_one(sample.w), Residuals.of(restrained(regression_of(sample)))
    )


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
    residuals = Residuals.of(regression_of(guide) if settings.precondition else regression)
    w = mean_one(sample.w)
    is_free = (settings.signs == FREE) | (sample.n_levels > 0)
    correlation = associations(guide.X, w, residuals)
    strength = _strengths(sample, numbers, is_free, correlation, residuals)
    is_idle = sample.is_constant & ~np.isin(np.arange(len(strength)), settings.include)
    allowed = by_strength(np.where(is_idle, 0, strength + 1), settings.name_order, settings.include)
    n_columns = max(int((~is_idle).sum()), settings.s)  # a constant costs no evidence, so it must not compete
    allowed = allowed[:n_columns][: settings.screen]
    forced = np.arange(len(settings.include))
    columns = candidates(guide.X, residuals, allowed, forced, settings.s)
    candidate = sample.on(columns)
    coarse = basis = _bases(
        candidate, is_free[columns], Residuals.of(regression) if settings.precondition else residuals
    )
    if settings.bins is not None:
        bins = quantile_bins(rank_columns(guide.X[:, columns]), w, settings.bins).T
        binned = np.where(np.isnan(candidate.X) | (candidate.n_levels > 0), candidate.X, bins)
        coarse = _bases(replace(candidate, X=binned), is_free[columns], residuals)
    prior_signs = PriorSigns(_stated(settings)[columns], natural_signs(correlation[columns]) * ~is_free[columns])
    count = int(np.clip(settings.average, SHORTLIST, _LONGEST_SHORTLIST))
    supports = shortlist(coarse, residuals, settings.s, forced, prior_signs.stated, count)
    adapts = settings.average_all or not all(column.is_plain for column in basis)
    ensemble = Ensemble(regression, basis, prior_signs, supports, settings.interactions, adapts, settings.average > 1)
    return _finished(settings, target, guide.X, ensemble, columns, allowed, n_columns)


def _strengths(sample: Sample, numbers: AsNumbers, is_free: Bools, correlation: Floats, residuals: Residuals) -> Floats:
    """On the scale of a correlation, with what levels, missing values and a free column's bends add to it."""
    w = mean_one(sample.w)
    strength = np.abs(correlation)
    for k, scores in numbers.scores.items():
        strength[k] = scores.strength
    is_number = sample.n_levels == 0
    if sample.recipe.keeps_missing:
        missing = np.isnan(sample.X)
        found = np.flatnonzero(missing.any(axis=0) & is_number)
        squares = residuals.correlations(missing[:, found] * 1.0, residuals.robust) ** 2
        strength[found] = np.sqrt(strength[found] ** 2 + np.maximum(squares - 1 / residuals.n, 0))
    if len(found := np.flatnonzero(is_free & is_number)):
        X = numbers.training.X
        anchors = np.argsort(-strength.round(DECIMALS), kind="stable")[:_ANCHORS]
        bends = bend_strengths(X[:, found], w, residuals.with_columns(rank_shares(X[:, anchors], w)))
        strength[found] = np.hypot(strength[found], bends * (bends * np.sqrt(residuals.n) > _CLEAR_BEND))
    return strength


def _bases(sample: Sample, is_free: Bools, residuals: Residuals) -> list[ColumnBasis]:
    """A factor of many levels comes last, since its scores are of what the other columns leave."""
    w = mean_one(sample.w)
    basis: dict[int, ColumnBasis] = {}
    for k in np.argsort(sample.n_levels, kind="stable").tolist():
        if not (n_levels := sample.n_levels[k]):
            basis[k] = number_basis(sample.X[:, k], w, bool(is_free[k]))
            continue
        others = [column.at_rows[:, column.waves <= WAVES] for column in basis.values() if n_levels > MOST_INDICATORS]
        given = np.column_stack([np.empty((sample.n, 0)), *others])[:, : int(w.sum()) // _ROWS_PER_NUISANCE]
        basis[k] = factor_basis(sample.X[:, k], n_levels, w, residuals.with_columns(given))
    return [basis[k] for k in range(len(basis))]


def _stated(settings: Settings) -> Ints:
    return np.where(np.abs(settings.signs) == 1, settings.signs, 0)


def _finished(
    settings: Settings, target: Sample, X: Floats, ensemble: Ensemble, columns: Ints, allowed: Ints, n_columns: int
) -> Fit:
    """`columns` are the candidates, and `allowed` all that the screen left of `n_columns`, strongest first."""
    wide = len(allowed) / (len(allowed) + mean_one(target.w).sum())
    has_net = False
    if settings.average_all:
        fits, mixture = ensemble.averaged()
        mixture = mixture.among(columns)
        if len(allowed) > len(columns) and wide > _LEAST_WIDE:
            pool = allowed[target.n_levels[allowed] == 0][:POOL]
            if net := _net(settings, target, X, ensemble.regression, mixture, pool):
                mixture, has_net = mixture.joined_by(net, _NET_SHARE * wide), True
    else:
        fits = ensemble.sparse(settings.n_best, wide)
        averaged = fits[: settings.average]
        mixture = Mixture(averaged, weights_of([fit.evidence for fit in averaged])).among(columns)
        if len(ensemble.shortlist) > 1:
            mixture = ensemble.doubted(mixture, settings.s - len(settings.include), n_columns)
    predictor, fitted = _predictor(target, ensemble.regression, mixture)
    solution = Solution(_ranked(fits, columns), np.nan, "heuristic", SolverWork("evidence"))
    return Fit(
        solution, predictor, np.sort(allowed), target, fitted, Weighing(len(ensemble.shortlist), len(columns), has_net)
    )


def _net(
    settings: Settings, target: Sample, X: Floats, regression: Regression, mixture: Mixture, pool: Ints
) -> MonotoneFit | None:
    """The net keeps the signs that the mixture has, so that the whole is monotone."""
    signs = _stated(settings)
    for fit in mixture.fits:
        signs[fit.columns] = fit.signs
    is_free = settings.signs[pool] == FREE

    def basis_of(k: int) -> ColumnBasis:
        return number_basis(target.X[:, pool[k]], mean_one(target.w), bool(is_free[k]))

    net = fit_net(regression, X[:, pool], signs[pool], basis_of) if len(pool) else None
    return None if net is None else replace(net.among(pool), signs=net.signs * ~is_free[net.columns])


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


def _ranked(fits: Sequence[MonotoneFit], columns: Ints) -> tuple[Support, ...]:
    supports = []
    for fit, weight in zip(fits, weights_of([fit.evidence for fit in fits])):
        own, signs = zip(*sorted(zip(columns[fit.columns].tolist(), fit.signs.tolist())))
        supports.append(Support(own, signs, -fit.evidence, float(weight)))
    return tuple(supports)
