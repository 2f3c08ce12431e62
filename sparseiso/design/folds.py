"""Splitting a sample's rows into training and test parts."""

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sparseiso.core.arguments import whole_number
from sparseiso.core.arrays import Ints
from sparseiso.core.errors import InputError
from sparseiso.design.sample import Sample

FOLDS = 10  # by default


class Fold(NamedTuple):
    train: Ints
    test: Ints


def is_count(cv: object) -> bool:
    """Whether `cv` stands for a number of folds, and not for the splits themselves."""
    return isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv))


def make_folds(sample: Sample, cv: Any, repeats: object, seed: int, places: Ints, n_rows: int) -> list[Fold]:
    """Shuffled folds, stratified by class and keeping groups whole; or a splitter's; or the user's own pairs.

    `places` says where the sample's rows are among the `n_rows` of the user's data.
    """
    repeats = whole_number("repeats", repeats, 1, 1000)
    if is_count(cv):
        k = whole_number("cv", cv, 2)
        if k > n_units(sample):
            units = "rows" if sample.groups is None else "groups"
            raise InputError(f"cv={k} folds cannot be made from {n_units(sample)} {units}. Use fewer folds.")
        return [fold for repeat in range(repeats) for fold in _k_fold(sample, k, (seed + repeat) % 2**32)]
    if repeats > 1:
        raise InputError(
            f"repeats={repeats} cannot be combined with a splitter, or a list of splits, as cv. Use a repeated "
            "splitter, or a longer list."
        )
    folds = _from_splitter(sample, cv) if hasattr(cv, "split") else _from_pairs(cv, places, n_rows)
    _check(folds, sample)
    return folds


def _from_splitter(sample: Sample, cv: Any) -> list[Fold]:
    groups = {} if sample.groups is None else {"groups": sample.groups}
    target = sample.family.columns(sample.outcome)[-1]  # for survival, the event
    try:
        return [Fold(np.asarray(train), np.asarray(test)) for train, test in cv.split(sample.X, target, **groups)]
    except ValueError as error:
        raise InputError(f"cv={type(cv).__name__} could not split the {sample.n} fitted rows: {error}") from error


def _from_pairs(pairs: Iterable[Any], places: Ints, n_rows: int) -> list[Fold]:
    """The pairs hold positions in the user's data, where rows that were not fitted still take up a place."""
    given = [_read_pair(pair, n_rows) for pair in pairs]
    if not given:
        raise InputError("cv holds no (train, test) pairs. A generator can be used only once, so make it a list.")
    folds = [Fold(*(np.flatnonzero(np.isin(places, part)) for part in fold)) for fold in given]
    return [fold for fold in folds if len(fold.test)]


def _read_pair(pair: Any, n_rows: int) -> Fold:
    try:
        train, test = pair
    except (TypeError, ValueError) as error:
        raise InputError(
            "cv has an item that is not a (train, test) pair. Give such pairs, a number of folds, or a splitter."
        ) from error
    return Fold(_read_positions(train, n_rows), _read_positions(test, n_rows))


def _read_positions(part: Any, n_rows: int) -> Ints:
    rows = np.asarray(part)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if not rows.size:
        raise InputError("cv has a pair with an empty part. Give every pair training rows and test rows.")
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows:
        raise InputError(
            f"cv has a part that does not name rows of the data. Give positions from 0 to {n_rows - 1}, not index "
            f"labels, or a mask of {n_rows} booleans."
        )
    return rows.astype(np.intp)


def inner_folds(sample: Sample, most: int, seed: int) -> list[Fold]:
    """Folds for a step that the user did not configure, as many as the sample allows."""
    if n_units(sample) < 2:
        raise InputError("Cross-validation needs at least two rows, or two groups. Add data or use fewer folds.")
    return _k_fold(sample, min(most, n_units(sample)), seed)


def random_half(sample: Sample, generator: np.random.Generator) -> Fold:
    """Half the rows, drawn within each class, or half the groups; and the other half."""
    strata = np.zeros(sample.n, int) if sample.strata is None else sample.strata
    if sample.groups is not None:
        first = _deal_groups(sample.groups, strata, 2, generator) == 0
    else:
        # Dealing on from one class to the next, in a random order of the classes, shares out their odd rows.
        order = generator.permutation(sample.n)
        first = np.zeros(sample.n, bool)
        turn = generator.permutation(strata.max() + 1)[strata[order]]
        first[order[np.argsort(turn, kind="stable")][generator.integers(2) :: 2]] = True
    return Fold(np.flatnonzero(first), np.flatnonzero(~first))


def n_units(sample: Sample) -> int:
    return sample.n if sample.groups is None else len(np.unique(sample.groups))


def _k_fold(sample: Sample, k: int, seed: int) -> list[Fold]:
    from sklearn import model_selection

    strata = sample.strata
    if strata is not None and sample.groups is not None:
        fold_of_row = _deal_groups(sample.groups, strata, k, np.random.default_rng(seed))
        return [Fold(np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)) for fold in range(k)]
    if sample.groups is not None:
        kind = model_selection.GroupKFold
    elif strata is not None and np.bincount(strata).max() >= k:
        kind = model_selection.StratifiedKFold
    else:
        kind = model_selection.KFold
    splitter = kind(k, shuffle=True, random_state=seed)
    if strata is None or np.bincount(strata).min() >= k:
        splits = list(splitter.split(sample.w, strata, sample.groups))
    else:
        with warnings.catch_warnings():  # a rare class is simply spread as far as it goes
            warnings.filterwarnings("ignore", "The least populated class")
            splits = list(splitter.split(sample.w, strata, sample.groups))
    return [Fold(train, test) for train, test in splits if len(test) and len(train)]


def _deal_groups(groups: Ints, strata: Ints, k: int, generator: np.random.Generator) -> Ints:
    """Each row's fold. Whole groups are dealt, one at a time, to the fold that most lacks their classes.

    scikit-learn's StratifiedGroupKFold shuffles only groups whose class counts tie, so its repeats are often one
    partition. No fold stays empty, because an empty one beats any other on every count below.
    """
    group_of_row = np.unique(groups, return_inverse=True)[1]
    class_of_row = np.unique(strata, return_inverse=True)[1]
    counts = np.zeros((group_of_row.max() + 1, class_of_row.max() + 1))
    np.add.at(counts, (group_of_row, class_of_row), 1)
    rarity = 1 / counts.sum(axis=0)
    shares = counts * rarity
    # Large groups go early, so that small ones can even the folds out. The noise makes each deal different.
    priority = shares.max(axis=1) * generator.lognormal(size=len(shares))
    held = np.zeros((k, len(rarity)))
    fold_of_group = np.empty(len(shares), int)
    for group in np.argsort(-priority):
        classes_gained = (held == 0) @ (rarity * (shares[group] > 0))
        crowding = held @ shares[group]
        # The last key counts most.
        fold = np.lexsort((generator.random(k), held.sum(axis=1), crowding, -classes_gained))[0]
        fold_of_group[group] = fold
        held[fold] += shares[group]
    return fold_of_group[group_of_row]


def _check(folds: list[Fold], sample: Sample) -> None:
    units = sample.units
    if not folds or any(not len(part) or part.max() >= sample.n for fold in folds for part in fold):
        raise InputError(
            f"cv gave an empty part, or rows beyond the {sample.n} that were fitted. A splitter sees only the complete "
            "rows of positive weight."
        )
    if any(np.isin(units[fold.test], units[fold.train]).any() for fold in folds):
        raise InputError("cv puts a row or a group in both the training and the test part. Use a group splitter.")
