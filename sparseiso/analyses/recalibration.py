"""Refitting a model's level and slope on other rows, with its terms held as they are (Steyerberg, 2019)."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sparseiso.core.errors import InputError
from sparseiso.design.frame import Frame
from sparseiso.design.sample import Sample
from sparseiso.linear.regression import LinkModel, regression_of
from sparseiso.model.card import CardPredictor
from sparseiso.model.drift import warn_if_far_outside
from sparseiso.model.model import Model
from sparseiso.model.newdata import among, observed_rows
from sparseiso.model.record import Recalibration, RowCounts
from sparseiso.smooth.surface import SmoothPredictor

_SEPARATED = 15.0  # a slope per standard deviation, on a log scale, that only perfect separation gives


class Recalibrated(NamedTuple):
    model: Model[Any]
    change: Recalibration
    rows: Sample  # that it was fitted to, with the model's own columns


def recalibrate(model: Model[Any], counts: RowCounts, frame: Frame, fits_slope: bool) -> Recalibrated:
    predictor, family = model.predictor, model.response.family
    if not isinstance(predictor, SmoothPredictor | CardPredictor) or predictor.family.name != family.name:
        raise InputError(
            "recalibrate needs a linear predictor, which an exact fit or a pre-conditioned risk score does not have. "
            "Fit it with smooth=True and no precondition, or recalibrate its scorecard()."
        )
    cases = model.inputs.read(frame)
    warn_if_far_outside(model.inputs, model.ranges, frame)
    rows, places = observed_rows(model.response, cases.known, cases.given, frame, counts)
    rows = replace(rows, X=cases.X[among(cases.known, places)])
    family.check(rows.outcome)
    if not np.ptp(family.severity(rows.outcome, rows.w)):
        raise InputError(f"{family.response!r} is the same in every row of newdata, so it cannot recalibrate a model.")

    regression = replace(regression_of(rows), covariates=np.empty((rows.n, 0)))
    terms = (predictor.link(rows.X, rows.given) - rows.given.offset) / regression.likelihood.unit
    slope = 1.0
    if fits_slope:
        spread = terms.std() if np.ptp(terms) > 1e-9 else np.inf
        per_spread = regression.mode((terms[:, None] - terms.mean()) / spread, np.array([np.inf]))[-1]
        if not 0 < per_spread < _SEPARATED:
            cause = "separate their outcomes perfectly" if per_spread > 0 else "do not rise with their outcomes"
            raise InputError(
                f"The predictions for newdata {cause}, so no slope can be fitted. Check how the response is coded; "
                "or use more rows, or slope=False."
            )
        slope = float(per_spread / spread)
    own = replace(regression, offset=regression.offset + slope * terms).null
    link_model = LinkModel.of(regression, own, slope * terms)
    intercept = float(link_model.own[0] - slope * predictor.link_model.own[0]) if family.has_intercept else None
    model = replace(model, predictor=predictor.stretched(slope, link_model))
    return Recalibrated(model, Recalibration(rows.n, intercept, slope), rows)
