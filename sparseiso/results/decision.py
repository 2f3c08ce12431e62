"""Decision curves: the net benefit of treating the rows whose predicted risk reaches a threshold."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Bools, Floats, is_positive
from sparseiso.core.errors import InputError
from sparseiso.families.abilities import Risks
from sparseiso.metrics.tested import Tested
from sparseiso.results.sequences import numbers

_REACHES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)  # round ends for the default thresholds, when the event is rare
_STEPS = 100


def net_benefit(family: Risks, tested: Mapping[str, Tested[Any]], thresholds: object, subject: str) -> pd.DataFrame:
    """A column for each model that gives risks, then "all" and "none". `subject` sets the default thresholds."""
    if taken := [name for name in ("all", "none") if name in tested]:
        raise InputError(f"A model is named {taken[0]!r}, as is the policy of treating {taken[0]}. Rename it.")
    models = {name: part for name, part in tested.items() if family.gives_risks(part)}
    if not models:
        raise InputError(
            "Net benefit needs predicted risks, and there are only scores or labels. Use a classifier with "
            "predict_proba, or for survival sparse_isoreg without precondition."
        )
    first = models.get(subject, next(iter(models.values())))
    overall = family.observed_share(first, np.ones(len(first.w), bool)).value
    grid = _default(family.event_risk(first), overall) if thresholds is None else _checked(thresholds)
    columns = {name: _curve(family, part, grid) for name, part in models.items()}
    columns |= {"all": _benefit(overall, grid), "none": np.zeros(len(grid))}
    return pd.DataFrame(columns, pd.Index(grid, name="threshold"))


def _checked(thresholds: object) -> Floats:
    grid = numbers("thresholds", thresholds, "[0.05, 0.1, 0.2]")
    if (wrong := grid[(grid < 0) | (grid >= 1)]).size:
        raise InputError(f"thresholds has {wrong[0]:g}. Give risks of at least 0 and under 1, such as 0.1 for 10%.")
    return grid


def _default(risk: Floats, overall: float) -> Floats:
    """Far enough to pass nearly every risk, and the point at which treating all stops paying."""
    needed = max(float(np.quantile(risk, 0.99)), 2 * overall)
    reach = next((reach for reach in _REACHES if reach >= needed), 1.0)
    return np.round(reach * np.arange(1, _STEPS) / _STEPS, 6)  # so that .loc[0.07] finds its row


def _benefit(share: Any, grid: Floats) -> Floats:
    """For each treated row, when this share of them has the event."""
    return share - (1 - share) * grid / (1 - grid)


def _curve(family: Risks, tested: Tested[Any], grid: Floats) -> Floats:
    risk = family.event_risk(tested)
    # The treated sets are nested, so their size names them. A card or a constant has few, and each is estimated once.
    found = {0: (0.0, 0.0)}

    def shares(treated: Bools) -> tuple[float, float]:
        if (size := int(np.count_nonzero(treated))) not in found:
            found[size] = (tested.w * treated).sum() / tested.w.sum(), family.observed_share(tested, treated).value
        return found[size]

    treated, with_event = np.transpose([shares(is_positive(risk, threshold)) for threshold in grid])
    return np.where(treated > 0, treated * _benefit(with_event, grid), 0.0)
