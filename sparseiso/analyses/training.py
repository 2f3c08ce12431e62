"""The data behind a result, and how to repeat its whole fit on part of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sparseiso.analyses.baselines.baselines import baselines, references
from sparseiso.analyses.resample import Forecasts
from sparseiso.core.errors import InputError
from sparseiso.core.parallel import one_blas_thread
from sparseiso.design.aligned import group_codes, refuse_as_groups
from sparseiso.design.design import Design
from sparseiso.design.folds import Fold, is_count, make_folds
from sparseiso.design.frame import suggest
from sparseiso.design.sample import Sample
from sparseiso.model.estimator import Estimator
from sparseiso.model.model import Model


@dataclass(frozen=True)
class Training:
    design: Design
    refit: Callable[[Sample], Any]
    estimator: Estimator  # has the seed and the workers; and the size and the screen of the baselines
    caveats: tuple[str, ...] = ()  # for any validation of it
    is_exact: bool = False  # whether `refit` gives a step function

    @property
    def selects(self) -> bool:
        return self.estimator.s not in (len(self.design.terms), len(self.estimator.include))

    @cached_property
    def fitted_baselines(self) -> dict[str, Forecasts]:
        sample = self.design.sample
        with one_blas_thread():
            return {name: refit(sample) for name, refit in baselines(sample, self.estimator).items()}

    def stored_baselines(self) -> dict[str, Model]:
        """Those that need no columns but the fit's own."""
        design = self.design
        found = references(design.sample, self.estimator)
        return {name: Model(design.response, design.inputs(fit.columns), fit.predictor) for name, fit in found.items()}


def refuse_supplied_tables(design: Design) -> None:
    if design.sample.supplied is not None:
        raise InputError(
            "These tables were imputed from every row, so no row can be held out of them. Pass the incomplete table "
            "with missing='multiple', which imputes inside each fold; or use evaluate on other rows."
        )


def with_groups(design: Design, groups: object) -> Sample:
    """The sample to resample, with the rows that must stay together marked.

    By default those are the fit's own groups.
    """
    if groups is None:
        return design.unprepared
    if isinstance(groups, str):
        refuse_as_groups(groups, (term.source for term in design.terms))
        if groups not in design.spare:
            raise InputError(
                f"groups={groups!r} does not name one column of numbers or labels in the data. "
                f"{suggest(groups, design.spare)}"
            )
        spare = design.spare[groups]
        groups = np.where(spare < 0, np.nan, spare)
    return replace(design.unprepared, groups=group_codes(groups, design.index, design.sample_rows))


def plan_folds(design: Design, cv: object, repeats: int, groups: object, seed: int) -> tuple[Sample, list[Fold], str]:
    """The sample with its groups, its folds, and a few words that describe them."""
    refuse_supplied_tables(design)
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
