"""Ranking the columns, and the de-noised response on which a pre-conditioned fit selects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.ranks import rank_columns
from sparseiso.design.folds import Fold
from sparseiso.design.sample import Sample
from sparseiso.estimation.solution import DECIMALS
from sparseiso.families.gaussian import Gaussian
from sparseiso.linear.wide.components import Screened, principal
from sparseiso.linear.wide.tuned import COMPONENTS, Context, best_components, feature_counts

AUTO = 2
BOTH = 0
FREE = 3  # also every factor's. In a fit, such a column has the sign 0
SIGNS = {"auto": AUTO, "increasing": 1, "decreasing": -1, "both": BOTH, "free": FREE}
# Lighter than `supervised_pc`'s own tuning, since it is repeated in every resample.
_FOLDS = 5
_COUNTS = 6
_MOST_FEATURES = 500


def by_strength(association: Floats, name_order: Ints, forced: Sequence[int] = ()) -> Ints:
    """The columns, forced ones first, and then by absolute association."""
    free = ~np.isin(np.arange(len(association)), forced)
    return np.lexsort((name_order, -np.abs(association).round(DECIMALS), free))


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


def precondition(sample: Sample, s: int) -> tuple[Sample, Sample]:
    """The sample to select on, and the one to fit. A response that has no exact fit is replaced in both."""
    guide = replace(sample, family=Gaussian("risk score"), outcome=preconditioned_response(sample, s))
    return guide, sample if sample.has_exact_fit else guide
