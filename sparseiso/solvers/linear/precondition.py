"""The supervised-PC prediction that `sparse_isoreg` selects on when it is asked to pre-condition."""

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.ranks import rank_columns
from sparseiso.sample.folds import Fold
from sparseiso.sample.sample import Sample
from sparseiso.solvers.linear.components import Screened, principal
from sparseiso.solvers.linear.tuned import COMPONENTS, Context, best_components, feature_counts

# Lighter than `supervised_pc`'s own tuning, since it is repeated in every resample.
_FOLDS = 5
_COUNTS = 6
_MOST_FEATURES = 500


def preconditioned_response(sample: Sample, s: int) -> Floats:
    """Each row's prediction, from at least 2s columns so that the selection still has a choice."""
    counts = feature_counts(2 * s, min(sample.X.shape[1], _MOST_FEATURES), _COUNTS)
    folds = _folds_by_content(sample)
    k, m = counts[0], 1
    if len(folds) > 1:
        k, m = best_components(sample, Context(sample.family), folds, principal, counts, COMPONENTS)
    return next(Screened.of(sample).models(principal, k, [m], sample.family)).predict(sample.X)


def _folds_by_content(sample: Sample) -> list[Fold]:
    """Rows dealt in order of their response, equal ones together.

    So the folds do not depend on the order of rows or columns, or on whether a row is repeated or weighted.
    """
    ranks = rank_columns(sample.X).astype(np.int64)
    outcome = sample.family.columns(sample.outcome)[::-1]
    keys = np.column_stack([*outcome, ranks.sum(axis=0), (ranks * ranks).sum(axis=0)])
    fold = np.unique(keys, axis=0, return_inverse=True)[1].ravel() % _FOLDS
    return [Fold(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
