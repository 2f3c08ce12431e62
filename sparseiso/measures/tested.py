"""Predictions for rows that a fit had not seen, beside what was observed there."""

from collections.abc import Sequence
from dataclasses import dataclass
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

    def __getitem__(self, rows: Any) -> "Forecast":
        margins, chances = (None if values is None else values[rows] for values in (self.margins, self.chances))
        return Forecast(self.value[rows], margins, chances)

    @classmethod
    def joined(cls, parts: Sequence["Forecast"]) -> "Forecast":
        value = np.concatenate([part.value for part in parts])
        if all(part.margins is None for part in parts):
            chances = [part.chances for part in parts if part.chances is not None]
            return cls(value, chances=np.concatenate(chances) if chances else None)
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

    @property
    def predicted(self) -> Floats:
        return self.forecast.value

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

    def effective_rows(self, w: Floats) -> float:
        """How many rows of equal weight would give a mean as precise as one with these weights."""
        row_weights = np.bincount(self.row, w)
        return float(w.sum() ** 2 / (row_weights @ row_weights))
