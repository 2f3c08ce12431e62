"""The format that is written, 4, and the reader of it and of format 3, which lacks some of its keys.

The table fixes the stored names. If a class or a field is renamed, write ``key=attribute`` here, and the files stay as
they are. A key that a file lacks takes the field's default, so a default must not change either.
"""

from dataclasses import fields
from typing import Any

from sparseiso.design.coding import plain
from sparseiso.design.covariates.columns import Block, Contrast, CovariateCoding, CovariateFormula, Number, Spline
from sparseiso.design.expressions.expression import Expression
from sparseiso.design.inputs import Inputs
from sparseiso.design.preparation import Preparation
from sparseiso.design.profiles import Profile
from sparseiso.design.response import Response
from sparseiso.design.terms import Term
from sparseiso.exact.isotonic.monotone import Monotone
from sparseiso.exact.predictor import ExactPredictor, Member
from sparseiso.families import by_name
from sparseiso.families.base import Family
from sparseiso.families.partial_likelihood import BaselineHazard
from sparseiso.linear.regression import LinkModel
from sparseiso.model.card import CardPredictor, Condition
from sparseiso.model.classes import ClassesPredictor, Softmax
from sparseiso.model.evidence import Classifier, Evidence
from sparseiso.model.model import CardRecord, FittedEffect, Model, Stored
from sparseiso.model.record import (
    Doubts,
    ExactRecord,
    Imputation,
    LinearProgramme,
    NamedSupport,
    Recalibration,
    RowCounts,
    SmoothRecord,
)
from sparseiso.model.roles import Role
from sparseiso.model.storage.grids import Grid, GridsAndTrend
from sparseiso.model.storage.soundness import checked
from sparseiso.smooth.surface import MainTerm, PairTerm, SmoothPredictor, Surface

_RECORD = (
    "formula rows n_predictors n_candidates supports directions average status ssr rsquared statistics two_stage "
    "programme include signs_searched bins preconditioned stand_in adjust weighted learnt_terms n_groups imputation "
    "own_effect doubts label_kinds n_imputations recalibrations"
)
KINDS: dict[str, tuple[type, str]] = {
    "Stored": (Stored, "record model roles evidence references effects humped classes profiles"),
    "Profile": (Profile, "term cuts shares is_flag"),
    "ExactRecord": (
        ExactRecord,
        f"{_RECORD} "
        " loss solver lower_bound n_best n_tied comparable signs_estimated presolve_kept share_ruled_out "
        "cbc_trouble misdirected on_grids",
    ),
    "SmoothRecord": (SmoothRecord, f"{_RECORD}  n_weighed n_considered average_all has_net"),
    "RowCounts": (RowCounts, "nobs dropped zero_weight weights groups counts freq_weights"),
    "NamedSupport": (NamedSupport, "terms directions objective weight"),
    "LinearProgramme": (LinearProgramme, "scores objective settled_by_ties heavily_tied"),
    "Imputation": (Imputation, "by_column n_values share n_rows n_columns"),
    "Doubts": (Doubts, "separating separated_levels eventless_strata codes looks_like_rate weights_look_like_counts"),
    "FittedEffect": (FittedEffect, "name low high change direction missing_information"),
    "Role": (Role, "rank_correlation loss_if_dropped effect"),
    "Evidence": (Evidence, "p1 n_examined n_tied dependence classifier"),
    "Classifier": (Classifier, "positives lower_corners upper_corners errors"),
    "Model": (Model, "response inputs predictor ranges"),
    "Response": (Response, "family sources statuses is_grouped classes"),
    "Inputs": (Inputs, "terms covariates preparation"),
    "Preparation": (Preparation, "fills covariate_fills coding keeps_missing"),
    "Term": (Term, "name source levels indicator unordered average"),
    "Expression": (Expression, "name code columns modules objects transforms numeric categories own_dtypes"),
    "CovariateCoding": (CovariateCoding, "formula kept centre scale rotation"),
    "CovariateFormula": (CovariateFormula, "blocks offsets strata n_levels"),
    "Block": (Block, "term parts"),
    "Number": (Number, "name variable"),
    "Contrast": (Contrast, "name variable matrix suffixes"),
    "Spline": (Spline, "name function arguments options state"),
    "ExactPredictor": (ExactPredictor, "members rule"),
    "Member": (Member, "columns signs function"),
    "Monotone": (Monotone, "levels knots shares lower lower_level upper upper_level"),
    "SmoothPredictor": (SmoothPredictor, "family columns signs surface link_model"),
    "ClassesPredictor": (ClassesPredictor, "members softmax"),
    "Softmax": (Softmax, "family slopes intercepts"),
    "LinkModel": (LinkModel, "own slopes baseline"),
    "BaselineHazard": (BaselineHazard, "times log_hazards follow_up"),
    "Surface": (Surface, "mains pairs"),
    "MainTerm": (MainTerm, "knots values trend"),
    "PairTerm": (PairTerm, "first second values"),
    "GridsAndTrend": (GridsAndTrend, "grids intercept slopes logit low high"),
    "Grid": (Grid, "edges function"),
    "CardRecord": (
        CardRecord,
        "formula rows model constant cells observed flags times line_rows line_observed profiles recalibrations",
    ),
    "Recalibration": (Recalibration, "nobs intercept slope"),
    "CardPredictor": (CardPredictor, "family conditions per_point link_model base"),
    "Condition": (Condition, "variable test cut levels if_missing points"),
}
_KIND_OF = {live: kind for kind, (live, _) in KINDS.items()}


def attributes(kind: str) -> dict[str, str]:
    """By stored key."""
    return {key.partition("=")[0]: key.rpartition("=")[2] for key in KINDS[kind][1].split()}


def describe(value: Any) -> tuple[str, dict[str, Any]] | None:
    if isinstance(value, Family):  # which is known by its name, so that a new one needs no entry
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        if "labels" in parts:  # which may be dates, intervals or any other category
            parts["labels"] = tuple(map(plain, parts["labels"]))
        return "Family", {"name": value.name} | parts
    kind = _KIND_OF.get(type(value))
    return None if kind is None else (kind, {key: getattr(value, name) for key, name in attributes(kind).items()})


def build(kind: str, parts: dict[str, Any]) -> Any:
    if kind == "Family":
        return by_name()[parts.pop("name")](**parts)
    names = attributes(kind)
    return checked(KINDS[kind][0](**{names[key]: part for key, part in parts.items()}))
