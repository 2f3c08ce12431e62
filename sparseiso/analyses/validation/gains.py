"""Gains and lift: what was observed in groups of rows, from the highest predictions down."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparseiso.core.errors import InputError
from sparseiso.core.ranks import rank_shares
from sparseiso.families.abilities import Numeric, Risks, require
from sparseiso.families.base import Family
from sparseiso.families.measures.tested import Forecast, Tested
from sparseiso.report import plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def as_rates(family: Family[Any], tested: Tested[Any]) -> Tested[Any]:
    """With an exposure, each row as a rate that weighs by it. A long exposure is no high risk."""
    if not family.per_exposure(tested.offset):
        return tested
    exposure = np.exp(tested.offset)
    rates = Forecast(tested.predicted / exposure)
    return replace(tested, outcome=tested.outcome / exposure, forecast=rates, w=tested.w * exposure)


def gains(family: Family[Any], tested: Tested[Any], n_groups: int) -> pd.DataFrame:
    tested = as_rates(family, tested.first_predictions)
    risks = None if isinstance(family, Numeric) else require(family, Risks, "gains")
    predicted, w = tested.predicted if risks is None else risks.event_risk(tested), tested.w
    # Equal predictions share a group, also where dividing by an exposure has left them a last digit apart.
    place = rank_shares(-(predicted / (np.abs(predicted).max() or 1.0)).round(12)[:, None], w)[:, 0]
    group = np.unique((n_groups * place).astype(int), return_inverse=True)[1]
    weight = np.bincount(group, w)
    if risks is None:
        observed = np.bincount(group, w * tested.outcome) / weight
    else:
        observed = np.array([risks.observed_share(tested, group == k).value for k in range(len(weight))])
    total = float(weight @ observed)
    total = total if total > 0 and observed.min() >= 0 else np.nan  # a share of gains and losses means nothing
    table = {
        "rows": np.bincount(group),
        "share": weight / weight.sum(),
        "predicted": np.bincount(group, w * predicted) / weight,
        "observed": observed,
        "lift": observed * weight.sum() / total,
        "captured": np.cumsum(weight * observed) / total,
    }
    return pd.DataFrame(table, pd.RangeIndex(1, len(weight) + 1, name="group"))


def gains_plot(table: pd.DataFrame, ax: "Axes | None") -> "Axes":
    if table["captured"].isna().any():
        raise InputError(
            "kind='gains' needs a share of the total in every group, which a negative mean or too short a follow-up "
            "does not give. See gains(), or use kind='calibration'."
        )
    ax = plots.axes(ax, "share of cases, from the highest prediction", "share of the observed total", 4.6, 4.6)
    ax.plot([0, 1], [0, 1], color=plots.GREY, lw=1, ls=":", label="at random")
    curve = np.r_[0, table["share"].cumsum()], np.r_[0, table["captured"]]
    ax.plot(*curve, "o-", color=plots.BLUE, ms=4, label="by this model")
    ax.legend(frameon=False, loc="lower right")
    return ax
