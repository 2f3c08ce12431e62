"""The cross-validated score of a whole estimator, on data whose predictors have been shuffled.

The predictors' rows are what moves, so a weight stays with its response and the folds stay stratified.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from sparseiso.core.arrays import Floats, Ints, sum_by
from sparseiso.estimators.estimator import Estimator
from sparseiso.estimators.numbers import AsNumbers
from sparseiso.inference.curves import Indicators, main_levels
from sparseiso.inference.resample import Refit, forecast_fold, pooled, run_all
from sparseiso.sample.folds import Fold, inner_folds
from sparseiso.sample.preparation import prepared
from sparseiso.sample.sample import Sample
from sparseiso.solvers.smooth.basis import number_basis

FOLDS = 5  # few, since every shuffle refits each of them
_LEAST_PEERS = 5  # groups of about one size, among which rows are exchanged


def permuted_scores(sample: Sample, refit: Refit, like: Estimator, count: int) -> Floats:
    """The score of the sample itself, and then of `count` permutations of it. The forced predictors stay in place."""
    folds = inner_folds(sample, FOLDS, like.seed)
    task = partial(_permuted, sample, _explained(sample, like.include), like, refit, folds)
    return np.array(run_all(task, range(count + 1), like.workers, "permutations"))


def _explained(sample: Sample, forced: tuple[int, ...]) -> Floats | None:
    """The part of the predictors that the covariates and the forced ones explain.

    It stays in place, so that the predictors stay as confounded as they are. A factor's codes have no such part, and
    move whole.
    """
    if sample.raw is None and not forced:
        return None
    ready = prepared(sample)[0]
    curves = [_functions(ready, k) for k in forced]
    strata = np.unique(ready.given.stratum, return_inverse=True)[1]
    given = _within(strata, np.column_stack([ready.given.Z, ready.given.offset, *curves]))
    X = AsNumbers.learn(ready).training.X
    left = _within(strata, X)
    return (X - left + given @ np.linalg.lstsq(given, left, rcond=1e-8)[0]) * (ready.n_levels == 0)


def _functions(sample: Sample, column: int) -> Floats:
    x = sample.X[:, column]
    if not sample.n_levels[column]:
        return number_basis(x, sample.w).at_rows
    codes = np.nan_to_num(x, nan=-1)  # a missing value is one more level
    return Indicators.of(codes, sample.w, main_levels(codes, sample.w)).at(codes)


def _within(strata: Ints, values: Floats) -> Floats:
    sums = sum_by(strata, values, strata.max() + 1)
    return values - (sums / np.bincount(strata)[:, None])[strata]


def _permuted(
    sample: Sample, explained: Floats | None, like: Estimator, refit: Refit, folds: list[Fold], number: int
) -> tuple[float, bool]:
    if number:
        donors = _donors(sample, np.random.default_rng([like.seed, number]))
        X = sample.X[donors] if explained is None else explained + (sample.X - explained)[donors]
        X[:, like.include] = sample.X[:, like.include]
        sample = replace(sample, X=X)
    forecasts, stops = zip(*(forecast_fold(sample, (refit, fold)) for fold in folds))
    return sample.family.score(pooled(sample, folds, forecasts)), any(stops)


def _donors(sample: Sample, generator: np.random.Generator) -> Ints:
    """For each row, the row whose predictors it gets. A group gets all of its own from one other of about its size."""
    if sample.groups is None:
        return generator.permutation(sample.n)
    by_group = np.argsort(sample.groups, kind="stable")
    sizes = np.unique(sample.groups, return_counts=True)[1]
    starts = np.cumsum(sizes) - sizes
    giver = np.arange(len(sizes))
    for peers in _peers(sizes):
        giver[peers] = generator.permutation(peers)
    group = np.repeat(np.arange(len(sizes)), sizes)
    place = np.arange(sample.n) - starts[group]
    donors = np.empty(sample.n, int)
    donors[by_group] = by_group[starts[giver[group]] + place % sizes[giver[group]]]
    return donors


def _peers(sizes: Ints) -> list[list[int]]:
    """The groups, in sets of one size; a rare size joins the next."""
    sets: list[list[int]] = [[]]
    for size in np.unique(sizes):
        if len(sets[-1]) >= _LEAST_PEERS:
            sets.append([])
        sets[-1].extend(np.flatnonzero(sizes == size).tolist())
    if len(sets) > 1 and len(sets[-1]) < _LEAST_PEERS:
        sets[-2:] = [sets[-2] + sets[-1]]
    return sets
