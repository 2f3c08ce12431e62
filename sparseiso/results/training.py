"""The data behind a result, and how to repeat its whole fit on part of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.errors import InputError
from sparseiso.core.parallel import Workers
from sparseiso.formula.aligned import aligned
from sparseiso.formula.design import Design
from sparseiso.formula.frame import quoted, suggest
from sparseiso.formula.terms import columns_of
from sparseiso.sample.sample import Sample


@dataclass(frozen=True)
class Training:
    design: Design
    refit: Callable[[Sample], Any]
    s: int  # of the linear baseline
    screen: int | None
    seed: int
    workers: Workers
    caveats: tuple[str, ...] = ()  # for any validation of it


def _why_not_spare(design: Design, name: str) -> str:
    if any(name in columns_of(term.source) for term in design.terms):
        return (
            f"is not a column that the formula left unused. Leave it out of the predictors with '- {quoted(name)}', "
            "or pass its values."
        )
    return f"does not name one column of numbers or labels in the data. {suggest(name, design.spare)}"


def with_groups(design: Design, groups: object) -> Sample:
    """The design's sample, with the rows that must stay together marked."""
    if groups is None:
        return design.sample
    if isinstance(groups, str):
        if groups not in design.spare:
            raise InputError(f"groups={groups!r} {_why_not_spare(design, groups)}")
        spare = design.spare[groups]
        groups = np.where(spare < 0, np.nan, spare)
    codes = pd.factorize(aligned("groups", groups, design.index).iloc[design.sample_rows])[0]
    if (codes < 0).any():
        row = design.index[design.sample_rows[np.argmin(codes)]]
        raise InputError(f"groups is missing at row {row}. Give every fitted row a group.")
    return replace(design.sample, groups=codes)
