"""The data behind a result, and how to repeat its whole fit on part of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.errors import InputError
from sparseiso.formula.aligned import aligned
from sparseiso.formula.design import Design
from sparseiso.formula.frame import quoted, suggest
from sparseiso.formula.terms import columns_of
from sparseiso.model.estimator import Estimator
from sparseiso.sample.folds import Fold, is_count, make_folds
from sparseiso.sample.sample import Sample


@dataclass(frozen=True)
class Training:
    design: Design
    refit: Callable[[Sample], Any]
    estimator: Estimator  # has the seed and the workers; and the size and the screen of the baselines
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


def plan_folds(design: Design, cv: object, repeats: int, groups: object, seed: int) -> tuple[Sample, list[Fold], str]:
    """The sample with its groups, its folds, and a few words that describe them."""
    sample = with_groups(design, groups)
    folds = make_folds(sample, cv, repeats, seed, design.sample_rows, len(design.index))
    if not is_count(cv):
        source = type(cv).__name__ if hasattr(cv, "split") else "as given"
        return sample, folds, f"{source}, {len(folds)} splits"
    words = [f"{cv}-fold"]
    if sample.strata is not None:
        words.append("stratified")
    if sample.groups is not None:
        words.append("grouped")
    if repeats > 1:
        words.append(f"{repeats} times")
    return sample, folds, ", ".join(words)
