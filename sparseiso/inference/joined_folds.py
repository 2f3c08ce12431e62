"""Folds in which cases can be ranked against controls, where the user's own cannot do that.

Predictions from different folds must not be ranked against each other: leaving out a case lowers every prediction of
that fold, so under leave-one-out a constant would have an AUC of 0. Folds that test one class are therefore joined
into a few larger ones, which are fitted anew. A joined fold trains only on rows that all of its members trained on,
so whatever the user's splits kept apart stays apart.
"""

from collections.abc import Sequence

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.families.abilities import TwoClasses
from sparseiso.sample.folds import FOLDS, Fold, n_units
from sparseiso.sample.sample import Sample


def joined_folds(sample: Sample, folds: Sequence[Fold]) -> tuple[list[Fold], Ints] | None:
    """The joined folds, and for each prediction of `folds` its place among theirs.

    None if `folds` will do, since at least half of the rarer class is tested beside the other; or if they cannot be
    joined.
    """
    if not isinstance(sample.family, TwoClasses):
        return None
    counts = np.array([np.bincount(sample.y[fold.test].astype(int), minlength=2) for fold in folds])
    rarer = counts[:, counts.sum(axis=0).argmin()]
    n_joined = min(np.count_nonzero(counts, axis=0).min(), FOLDS)
    if 2 * rarer[counts.all(axis=1)].sum() >= rarer.sum() or n_joined < 2:
        return None
    # Dealt out in the order of their share of the rarer class, so that each joined fold gets some of both.
    dealt = np.argsort(np.argsort(rarer / counts.sum(axis=1), kind="stable")) % n_joined
    joined = []
    for number in range(n_joined):
        members = [fold for fold, to in zip(folds, dealt) if to == number]
        trained = np.bincount(np.concatenate([np.unique(fold.train) for fold in members]))
        joined.append(Fold(np.flatnonzero(trained == len(members)), np.concatenate([fold.test for fold in members])))
    if any(n_units(sample.take(fold.train)) < 2 for fold in joined):  # too few for a tuned method's own folds
        return None
    return joined, np.argsort(np.argsort(np.repeat(dealt, counts.sum(axis=1)), kind="stable"))
