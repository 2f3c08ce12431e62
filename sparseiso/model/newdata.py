"""Predictions on the user's rows, under the user's labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arguments import number_between
from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.errors import InputError
from sparseiso.design.aligned import group_codes
from sparseiso.design.design import Design
from sparseiso.design.frame import Frame
from sparseiso.design.inputs import Inputs
from sparseiso.design.repeats import as_trials, repeated, weights_and_copies
from sparseiso.design.response import Response
from sparseiso.design.sample import Covariates, Sample
from sparseiso.families.abilities import Labelled, Survival, require
from sparseiso.families.base import Family
from sparseiso.families.measures.tested import Forecast
from sparseiso.families.partial_likelihood import BaselineHazard
from sparseiso.model.record import RowCounts


@dataclass(frozen=True)
class Predicted:
    """A forecast of those rows of a table that have what the model needs."""

    forecast: Forecast
    given: Covariates
    index: pd.Index  # of all the rows
    known: Bools
    baseline: BaselineHazard | None = None  # of a Cox model
    n_imputed: Ints | None = None  # for each known row of new data, how many missing values were filled in

    def series(self) -> pd.Series:
        return pd.Series(self._spread(self.forecast.value), self.index)

    def frame(self, values: Floats, columns: Sequence[Any]) -> pd.DataFrame:
        return pd.DataFrame(self._spread(values), self.index, list(columns))

    def _spread(self, values: Floats) -> Floats:
        spread = np.full((len(self.index), *values.shape[1:]), np.nan)
        spread[self.known] = values
        return spread

    def classes(self, family: Family[Any], threshold: object) -> pd.Series:
        """The user's own labels, missing where the forecast is."""
        labelled = require(family, Labelled, "predict_class")
        codes = np.zeros(len(self.index), int)
        codes[self.known] = labelled.decided(self.forecast, number_between("threshold", threshold, 0, 1, closed=True))
        labels = pd.Series(list(labelled.labels)).iloc[codes]
        return labels.set_axis(self.index).where(self.known).rename(family.response)


def on_new_rows(
    inputs: Inputs,
    frame: Frame,
    forecast: Callable[[Floats, Covariates], Forecast],
    baseline: BaselineHazard | None = None,
    warns: bool = True,
) -> Predicted:
    cases = inputs.read(frame, warns)
    return Predicted(
        forecast(cases.X, cases.given), cases.given, frame.data.index, cases.known, baseline, cases.n_imputed
    )


def on_training_rows(design: Design, forecast: Callable[[Sample], Forecast]) -> Predicted:
    """All the complete rows, with those of weight 0."""
    parts = design.sample, design.idle
    place = design.first_copies
    given = replace(Covariates.none(len(place)), stratum=np.concatenate([part.given.stratum for part in parts])[place])
    joined = Forecast.joined([forecast(part) for part in parts])[place]
    return Predicted(joined, given, design.index[design.complete], np.ones(len(place), bool))


def observed_rows(
    response: Response, known: Bools, given: Covariates, frame: Frame, counts: RowCounts
) -> tuple[Sample, Ints]:
    """The rows that have a response, a prediction and a positive weight; and their places in the frame.

    `given` is for the rows that are `known` to the model. The fit's columns of weights, of counts and of groups are
    used if the frame has them. A row is repeated for each that it stands for.
    """
    family = response.family
    outcome = response.outcome(frame)
    w, copies = row_weights(response, frame, counts)
    usable = ~np.isnan(family.columns(outcome)[0]) & known & (w > 0)
    usable[known] &= given.offset > -np.inf  # a row with no exposure says nothing
    if not usable.any():
        raise InputError(
            "newdata has no row with both the response and the model's predictors, and a weight above 0. Check its "
            "missing values."
        )
    places = repeated(np.flatnonzero(usable), w, copies)
    given = given[among(known, places)]
    outcome = as_trials(outcome[places], places) if response.is_grouped else outcome[places]
    if given.stratum.any():
        outcome = require(family, Survival, "strata()").stratified(outcome, given.stratum)
    sample = Sample(family, np.empty((len(places), 0)), outcome, w[places], covariates=given)
    if groups := column_in(frame, counts.groups):
        sample = replace(sample, groups=group_codes(frame[groups], frame.data.index, places))
    return sample, places


def row_weights(response: Response, frame: Frame, counts: RowCounts) -> tuple[Floats, Floats]:
    """Each row's weight, and how many rows it stands for, by those of the fit's columns that the frame has."""
    named = column_in(frame, counts.weights), column_in(frame, counts.freq_weights)
    return weights_and_copies(frame, *named, response.sources if response.is_grouped else ())


def among(known: Bools, places: Ints) -> Ints:
    """Where the rows at `places` are among the `known` ones."""
    return np.cumsum(known)[places] - 1


def column_in(frame: Frame, name: str | None) -> str | None:
    return name if name and name in frame else None
