"""One model against others, row by row, and the verdict that follows."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from sparseiso.metrics.measure import Measure, paired
from sparseiso.metrics.tested import Tested

ALPHA = 0.05
COLUMNS = ["difference", "ci_lower", "ci_upper", "pvalue"]


def differences(measures: Mapping[str, Mapping[str, Measure]], model: str, tested: Tested[Any]) -> pd.DataFrame:
    """`model` minus each other model, in every measure."""
    pairs = [(name, key) for name in measures if name != model for key in measures[model]]
    rows = [paired(measures[model][key], measures[name][key], tested, ALPHA) for name, key in pairs]
    index = pd.MultiIndex.from_arrays(
        [[name for name, _ in pairs], [key for _, key in pairs]], names=["baseline", "measure"]
    )
    return pd.DataFrame(rows, index, COLUMNS, dtype=float)


def sides(on_one_loss: pd.DataFrame) -> tuple[list[str], list[str], list[str]]:
    """The others that are clearly better, those that cannot be told apart, and those that are clearly worse."""
    clear = on_one_loss["pvalue"] < ALPHA
    worse = on_one_loss["difference"] < 0
    better, level, beaten = (
        list(map(str, on_one_loss.index[rows])) for rows in (clear & ~worse, ~clear, clear & worse)
    )
    return better, level, beaten
