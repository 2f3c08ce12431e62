"""Splitting a sample's rows into training and test parts."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from sparseiso.core.arguments import whole_number
from sparseiso.core.errors import InputError
from sparseiso.core.sample import Ints, Sample


class Fold(NamedTuple):
    train: Ints
    test: Ints


def make_folds(sample: Sample, cv: Any, repeats: object, seed: int) -> list[Fold]:
    """Shuffled folds, stratified by class and keeping groups whole; or those of a scikit-learn splitter."""
    repeats = whole_number("repeats", repeats, 1, 1000)
    if isinstance(cv, str) or not hasattr(cv, "split"):
        k = whole_number("cv", cv, 2)
        if k > n_units(sample):
            units = "rows" if sample.groups is None else "groups"
            raise InputError(f"cv={k} folds cannot be made from {n_units(sample)} {units}. Use fewer folds.")
        return [fold for repeat in range(repeats) for fold in _k_fold(sample, k, (seed + repeat) % 2**32)]
    if repeats > 1:
        raise InputError(f"repeats={repeats} cannot be combined with a splitter as cv. Use a repeated splitter.")
    groups = {} if sample.groups is None else {"groups": sample.groups}
    try:
        folds = [Fold(np.asarray(a), np.asarray(b)) for a, b in cv.split(sample.X, sample.y, **groups)]
    except ValueError as error:
        raise InputError(f"cv={type(cv).__name__} could not split the {sample.n} fitted rows: {error}") from error
    _check(folds, sample)
    return folds


def inner_folds(sample: Sample, most: int, seed: int) -> list[Fold]:
    """Folds for a step that the user did not configure, as many as the sample allows."""
    if n_units(sample) < 2:
        raise InputError("Cross-validation needs at least two rows, or two groups. Add data or use fewer folds.")
    return _k_fold(sample, min(most, n_units(sample)), seed)


def n_units(sample: Sample) -> int:
    return sample.n if sample.groups is None else len(np.unique(sample.groups))


def _k_fold(sample: Sample, k: int, seed: int) -> list[Fold]:
    from sklearn import model_selection

    strata = sample.strata
    stratified = strata is not None and np.bincount(strata).max() >= k
    name = "Stratified" * int(stratified) + "Group" * (sample.groups is not None) + "KFold"
    splitter = getattr(model_selection, name)(k, shuffle=True, random_state=seed)
    if strata is None or np.bincount(strata).min() >= k:
        splits = list(splitter.split(sample.y, strata, sample.groups))
    else:
        with warnings.catch_warnings():  # a rare class is simply spread as far as it goes
            warnings.filterwarnings("ignore", "The least populated class")
            splits = list(splitter.split(sample.y, strata, sample.groups))
    return [Fold(train, test) for train, test in splits if len(test) and len(train)]


def _check(folds: list[Fold], sample: Sample) -> None:
    units = np.arange(sample.n) if sample.groups is None else sample.groups
    if not folds or any(not len(part) or part.max() >= sample.n for fold in folds for part in fold):
        raise InputError(
            f"cv gave an empty part, or rows beyond the {sample.n} that were fitted. A splitter sees only the complete "
            "rows of positive weight."
        )
    if any(np.isin(units[fold.test], units[fold.train]).any() for fold in folds):
        raise InputError("cv puts a row or a group in both the training and the test part. Use a group splitter.")
