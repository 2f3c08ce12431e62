"""Predictions on the user's rows, under the user's labels."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arguments import number_between
from sparseiso.core.arrays import Bools, Floats, is_positive
from sparseiso.core.errors import InputError
from sparseiso.families.base import Family
from sparseiso.formula.aligned import read_weights
from sparseiso.formula.frame import Frame
from sparseiso.formula.response import Response
from sparseiso.formula.terms import Term, term_matrix
from sparseiso.sample.sample import Sample


def predict_rows(terms: Sequence[Term], newdata: object, predict: Callable[[Floats], Floats]) -> pd.Series:
    """`predict` on the terms' values, on newdata's index, with NaN where one of them is missing."""
    frame = Frame(newdata, "newdata")
    values = term_matrix(terms, frame)
    complete = ~np.isnan(values).any(axis=1)
    out = np.full(len(values), np.nan)
    out[complete] = predict(values if complete.all() else values[complete])
    return pd.Series(out, index=frame.data.index)


def classify(family: Family[Any], probability: pd.Series, threshold: object) -> pd.Series:
    """The user's own labels, missing where the probability is."""
    labels = pd.Series(list(family.classes("predict_class")))
    positive = is_positive(probability.to_numpy(), number_between("threshold", threshold, 0, 1, closed=True))
    classes = labels.iloc[positive.astype(int)].set_axis(probability.index)
    return classes.where(probability.notna().to_numpy()).rename(family.response)


def observed_rows(response: Response, predicted: pd.Series, frame: Frame, weights: str | None) -> tuple[Sample, Bools]:
    """The rows that have a response, a prediction and a positive weight; and which they are."""
    outcome = response.outcome(frame)
    w = read_weights(weights, frame)
    usable = ~np.isnan(response.family.columns(outcome)[0]) & predicted.notna().to_numpy() & (w > 0)
    if not usable.any():
        raise InputError(
            "newdata has no row with both the response and the model's predictors. Check its missing values."
        )
    return Sample(response.family, np.empty((len(w), 0)), outcome, w).take(usable), usable
