"""A model's named terms, and what each adds to the linear predictor of a smooth fit.

A term is a predictor, or all the covariates' variables that are made from the same columns: ``age``, ``I(age**2)`` and
``bs(age, df=4)`` are one term, ``age``. Whatever lists or evaluates a model's parts reads them here.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.design.covariates.columns import CovariateCoding, variables_of
from sparseiso.design.design import Design
from sparseiso.design.frame import Frame
from sparseiso.design.terms import Term, columns_of, covariate_groups
from sparseiso.model.model import Model
from sparseiso.smooth.surface import SmoothPredictor

INTERCEPT = "intercept"


@dataclass(frozen=True)
class NamedTerm:
    name: str
    kind: Literal["predictor", "covariate", "offset"]
    variable: Term  # how its value is read; of several variables, the plain column if there is one
    places: tuple[int, ...]  # among the model's predictors, or else its covariates' variables; `variable`'s is first


def named_terms(model: Model) -> list[NamedTerm]:
    """The predictors in use, then the covariates and offsets. Strata add nothing to the linear predictor."""
    terms = [NamedTerm(term.name, "predictor", term, (k,)) for k, term in enumerate(model.terms)]
    coding, variables = model.inputs.preparation.coding, model.inputs.covariates
    if not isinstance(coding, CovariateCoding):
        return terms
    fitted = {k for block in coding.formula.blocks for part in block.parts for k in variables_of(part)}
    for places in covariate_groups(variables, sorted({*fitted, *coding.formula.offsets})):
        places.sort(key=lambda k: k not in fitted)
        lead = variables[places[0]]
        columns = set(columns_of(lead.source))
        name = min(columns) if len(columns) == 1 else lead.name
        terms.append(NamedTerm(name, "covariate" if places[0] in fitted else "offset", lead, tuple(places)))
    return terms


def smooth_predictor(model: Model, purpose: str) -> SmoothPredictor:
    if not isinstance(model.predictor, SmoothPredictor):
        raise InputError(
            f"{purpose} needs a smooth fit, which is a sum of terms. This model is one step function of all its "
            "predictors together. Fit it again with smooth=True, or see rules()."
        )
    return model.predictor


def intercept(predictor: SmoothPredictor) -> float:
    """0 where thresholds or a baseline hazard take its place."""
    own = predictor.link_model.own
    return float(own[0]) if predictor.family.has_intercept else 0.0


def contributions(model: Model, X: Floats, raw: Floats) -> Floats:
    """A column for each of `named_terms`, from the predictors in use and the covariates' variables, both prepared.

    The part of a pair of predictors, or of an interaction of covariates, is shared equally.
    """
    predictor = smooth_predictor(model, "Splitting a prediction into terms")
    terms = named_terms(model)
    parts = np.zeros((len(X), len(terms)))
    parts[:, : X.shape[1]] = predictor.surface.parts(X)
    coding = model.inputs.preparation.coding
    if isinstance(coding, CovariateCoding) and len(X):
        owner = {k: j for j, term in enumerate(terms) if term.kind != "predictor" for k in term.places}
        by_column = coding.standardised(raw) * coding.standardised_slopes(predictor.link_model.slopes)
        for (block, _), added in zip(coding.described(raw), by_column.T):
            owners = sorted({owner[k] for part in block.parts for k in variables_of(part)})
            parts[:, owners] += added[:, None] / len(owners)
        for k in coding.formula.offsets:
            parts[:, owner[k]] += raw[:, k]
    return parts


def filled_covariates(model: Model, raw: Floats) -> Floats:
    return model.inputs.preparation.fill(np.empty((0, len(model.terms))), raw)[1]


def of_new_rows(model: Model, newdata: object) -> pd.DataFrame:
    frame = Frame(newdata, "newdata")
    cases = model.inputs.read(frame)
    raw = filled_covariates(model, model.inputs.read_covariates(frame))
    table = _table(model, cases.X, raw[cases.known]).set_axis(np.flatnonzero(cases.known))
    return table.reindex(range(len(frame))).set_axis(frame.data.index)


def of_training_rows(model: Model, design: Design) -> pd.DataFrame:
    """All the complete rows, with those of weight 0."""
    fitted, idle = design.sample, design.idle
    X = design.on_complete_rows(fitted.X[:, model.predictor.used], idle.X[:, model.predictor.used])
    raw: Floats = np.empty((len(X), 0))
    if fitted.raw is not None and idle.raw is not None:
        raw = filled_covariates(model, design.on_complete_rows(fitted.raw, idle.raw))
    return _table(model, X, raw).set_axis(design.index[design.complete])


def _table(model: Model, X: Floats, raw: Floats) -> pd.DataFrame:
    names = [f"`{INTERCEPT}`" if term.name == INTERCEPT else term.name for term in named_terms(model)]
    table = pd.DataFrame(contributions(model, X, raw), columns=names)
    table.insert(0, INTERCEPT, intercept(smooth_predictor(model, "An intercept")))
    return table
