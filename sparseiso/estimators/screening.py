"""Which columns are candidates, and with which signs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.ranks import quantile_bins, rank_columns, rank_correlations
from sparseiso.estimators import steps
from sparseiso.estimators.steps import Step
from sparseiso.sample.sample import Sample
from sparseiso.solvers.selection.problem import DECIMALS, Candidates, natural_signs

if TYPE_CHECKING:
    from sparseiso.estimators.estimator import Estimator

AUTO = 2
BOTH = 0
SIGNS = {"auto": AUTO, "increasing": 1, "decreasing": -1, "both": BOTH}


def by_strength(association: Floats, name_order: Ints, forced: Sequence[int] = ()) -> Ints:
    """The columns, forced ones first, and then by absolute association."""
    free = ~np.isin(np.arange(len(association)), forced)
    return np.lexsort((name_order, -np.abs(association).round(DECIMALS), free))


def screen(estimator: "Estimator", sample: Sample) -> tuple[Candidates, list[Step]]:
    """Orient, screen and bin."""
    ranks = rank_columns(sample.X)
    correlation = rank_correlations(ranks, sample.y, sample.w)
    signs = np.where(estimator.signs == AUTO, natural_signs(correlation), estimator.signs)
    taken = [steps.oriented(bool((estimator.signs == AUTO).any()), bool((estimator.signs == BOTH).any()))]
    forced = np.zeros(len(ranks), bool)
    if estimator.include:
        forced[list(estimator.include)] = True
        taken.append(steps.forced())
    keep = np.arange(len(ranks))
    if estimator.screen is not None and estimator.screen < len(ranks):
        keep = np.sort(by_strength(correlation, estimator.name_order, estimator.include)[: estimator.screen])
        ranks = ranks[keep]
        taken.append(steps.screened())
    if estimator.bins is not None:
        ranks = quantile_bins(ranks, sample.w, estimator.bins)
        taken.append(steps.binned(estimator.bins))
    return Candidates(ranks, keep, correlation[keep], signs[keep], forced[keep], estimator.name_order[keep]), taken
