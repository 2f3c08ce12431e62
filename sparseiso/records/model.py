"""A fitted function with its names: all that predicting needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sparseiso.core.arguments import number_between
from sparseiso.core.arrays import Floats, is_positive
from sparseiso.core.errors import InputError
from sparseiso.formula.frame import Frame
from sparseiso.formula.terms import Response, Term, term_matrix
from sparseiso.model.estimator import Predictor


@dataclass(frozen=True)
class Model:
    response: Response
    terms: tuple[Term, ...]  # those of predictor.used
    predictor: Predictor


def predict_rows(terms: Sequence[Term], newdata: object, predict: Callable[[Floats], Floats]) -> pd.Series:
    """`predict` on the terms' values, on newdata's index, with NaN where one of them is missing."""
    frame = Frame(newdata, "newdata")
    values = term_matrix(terms, frame)
    complete = ~np.isnan(values).any(axis=1)
    out = np.full(len(values), np.nan)
    out[complete] = predict(values if complete.all() else values[complete])
    return pd.Series(out, index=frame.data.index)


def check_classes(response: Response, threshold: object) -> float:
    if response.classes is None:
        raise InputError(f"predict_class needs a two-valued response, but {response.name!r} is not one. Use predict.")
    return number_between("threshold", threshold, 0, 1, closed=True)


def classify(response: Response, probability: pd.Series, threshold: float) -> pd.Series:
    """The user's own labels, missing where the probability is."""
    labels = pd.Series(list(response.classes or ()))
    classes = labels.iloc[is_positive(probability.to_numpy(), threshold).astype(int)].set_axis(probability.index)
    return classes.where(probability.notna().to_numpy()).rename(response.name)
