"""Which columns are candidates, and with which signs."""

from collections.abc import Sequence

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.ranks import quantile_bins, rank_columns, rank_correlations
from sparseiso.estimators.settings import Settings
from sparseiso.sample.sample import Sample
from sparseiso.solvers.selection.problem import DECIMALS, Candidates, natural_signs

AUTO = 2
BOTH = 0
FREE = 3  # also every factor's. In a fit, such a column has the sign 0
SIGNS = {"auto": AUTO, "increasing": 1, "decreasing": -1, "both": BOTH, "free": FREE}


def by_strength(association: Floats, name_order: Ints, forced: Sequence[int] = ()) -> Ints:
    """The columns, forced ones first, and then by absolute association."""
    free = ~np.isin(np.arange(len(association)), forced)
    return np.lexsort((name_order, -np.abs(association).round(DECIMALS), free))


def screen(settings: Settings, sample: Sample) -> Candidates:
    """Orient, screen and bin."""
    ranks = rank_columns(sample.X)
    correlation = rank_correlations(ranks, sample.y, sample.w)
    signs = np.where(settings.signs == AUTO, natural_signs(correlation), settings.signs)
    forced = np.zeros(len(ranks), bool)
    forced[list(settings.include)] = True
    keep = np.arange(len(ranks))
    if settings.screen is not None and settings.screen < len(ranks):
        keep = np.sort(by_strength(correlation, settings.name_order, settings.include)[: settings.screen])
        ranks = ranks[keep]
    if settings.bins is not None:
        ranks = quantile_bins(ranks, sample.w, settings.bins)
    return Candidates(ranks, keep, correlation[keep], signs[keep], forced[keep], settings.name_order[keep])
