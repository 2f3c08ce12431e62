"""Predictions for rows that a fit had not seen, beside what was observed there."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from sparseiso.core.arrays import Floats, Ints

Outcome = TypeVar("Outcome")
THRESHOLD = 0.5  # the probability at which a class is called, by default


@dataclass(frozen=True)
class Forecast:
    """What one model says of some rows."""

    value: Floats  # on the scale that was fitted: a mean, a probability or a risk score
    margins: Floats | None = None  # what ranks the rows for a classifier with no probabilities; NaN if only labels
    chances: Floats | None = None  # a column for each ordered level; or one, of the event by a stated time
    offset: Floats | None = None  # the part of the linear predictor that was given and not fitted
    follow_up: Floats | None = None  # with a stated time: how long training rows of the same stratum were followed

    def __getitem__(self, rows: Any) -> "Forecast":
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return Forecast(**{name: values[rows] for name, values in arrays.items() if values is not None})

    @classmethod
    def joined(cls, parts: Sequence["Forecast"]) -> "Forecast":
        value = np.concatenate([part.value for part in parts])
        if all(part.margins is None for part in parts):
            arrays = {field.name: [getattr(part, field.name) for part in parts] for field in fields(cls)}
            return cls(**{name: np.concatenate(found) for name, found in arrays.items() if found[0] is not None})
        # A fold that trained on one class gives a probability, which is moved to the margins' scale: 0 is undecided.
        margins = [2 * part.value - 1 if part.margins is None else part.margins for part in parts]
        return cls(value, np.concatenate(margins))


@dataclass(frozen=True)
class Tested(Generic[Outcome]):
    """Each array has an entry a prediction. A row may be predicted in several folds."""

    outcome: Outcome
    w: Floats
    forecast: Forecast
    row: Ints  # in the sample
    unit: Ints  # the row's group, or else the row: what is taken to be independent
    fold: Ints
    n_train: float  # the mean size of the training parts; inf for an outside cohort
    threshold: float = THRESHOLD
    joined: "Tested[Outcome] | None" = None  # the same rows predicted in larger folds, if these test one class each

    def take(self, places: Any) -> "Tested[Outcome]":
        outcome: Any = self.outcome
        parts = {name: getattr(self, name)[places] for name in ("w", "forecast", "row", "unit", "fold")}
        return replace(self, outcome=outcome[places], joined=self.joined and self.joined.take(places), **parts)

    @property
    def first_predictions(self) -> "Tested[Outcome]":
        """Each row once, as it was first predicted. Repeats bring no new rows, so they must not narrow an interval."""
        return replace(self, joined=None).take(np.unique(self.row, return_index=True)[1])

    @property
    def for_ranking(self) -> "Tested[Outcome]":
        return self.joined or self

    @cached_property
    def by_fold(self) -> list[Ints]:
        """The places of each fold's predictions."""
        order = np.argsort(self.fold, kind="stable")
        return np.split(order, 1 + np.flatnonzero(np.diff(self.fold[order])))

    @property
    def predicted(self) -> Floats:
        return self.forecast.value

    @property
    def offset(self) -> Floats:
        return np.zeros(len(self.w)) if self.forecast.offset is None else self.forecast.offset

    @property
    def is_outside(self) -> bool:
        return bool(np.isinf(self.n_train))

    @cached_property
    def inflation(self) -> float:
        """For training parts that overlap, Nadeau and Bengio turn a variance's 1 / tested into that + 1 / trained."""
        return 1 + len(np.unique(self.row)) / self.n_train

    @cached_property
    def n_units(self) -> int:
        return len(np.unique(self.unit))

    @cached_property
    def is_grouped(self) -> bool:
        """Whether there are groups to compare. The rows of a lone group can speak only for that group."""
        return 1 < self.n_units < len(np.unique(self.row))

    @cached_property
    def independent(self) -> Ints:
        """For each prediction its group, if `is_grouped`, or else its row; numbered from 0 with none left out."""
        return np.unique(self.unit if self.is_grouped else self.row, return_inverse=True)[1]

    def effective_rows(self, w: Floats) -> float:
        """How many rows of equal weight would give a mean as precise as one with these weights."""
        row_weights = np.bincount(self.row, w)
        return float(w.sum() ** 2 / (row_weights @ row_weights))
