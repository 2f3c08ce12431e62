"""Format 3, which is written and read. An object's keys are its class's fields, and a family is known by its name.

A key that a file lacks takes the field's default, so a new field with a default needs no edit here. Once the format is
released, renaming a field or changing a default changes it: the samples in tests/stored show that.
"""

from dataclasses import fields, is_dataclass
from typing import Any

from sparseiso.design.coding import plain
from sparseiso.design.covariates.columns import Block, Contrast, CovariateCoding, CovariateFormula, Number, Spline
from sparseiso.design.expressions.expression import Expression
from sparseiso.design.inputs import Inputs
from sparseiso.design.preparation import Preparation
from sparseiso.design.response import Response
from sparseiso.design.terms import Term
from sparseiso.exact.isotonic.monotone import Monotone
from sparseiso.exact.predictor import ExactPredictor, Member
from sparseiso.families import by_name
from sparseiso.families.base import Family
from sparseiso.families.partial_likelihood import BaselineHazard
from sparseiso.linear.regression import LinkModel
from sparseiso.model.card import CardPredictor, Condition
from sparseiso.model.evidence import Classifier, Evidence
from sparseiso.model.model import CardRecord, FittedEffect, Model, Stored
from sparseiso.model.record import (
    Doubts,
    ExactRecord,
    Imputation,
    LinearProgramme,
    NamedSupport,
    RowCounts,
    SmoothRecord,
)
from sparseiso.model.roles import Role
from sparseiso.model.storage.grids import Grid, GridsAndTrend
from sparseiso.model.storage.soundness import checked
from sparseiso.smooth.surface import MainTerm, PairTerm, SmoothPredictor, Surface

_CLASSES: tuple[type, ...] = (
    # What the summary shows.
    *(Stored, ExactRecord, SmoothRecord, RowCounts, NamedSupport, LinearProgramme, Imputation, Doubts),
    *(FittedEffect, Role, Evidence, Classifier),
    # From a data frame to numbers.
    *(Model, Response, Inputs, Preparation, Term, Expression),
    *(CovariateCoding, CovariateFormula, Block, Number, Contrast, Spline),
    # An exact fit, a smooth one, and the smoothed fit of format 1.
    *(ExactPredictor, Member, Monotone),
    *(SmoothPredictor, LinkModel, BaselineHazard, Surface, MainTerm, PairTerm),
    *(GridsAndTrend, Grid),
    # A score card.
    *(CardRecord, CardPredictor, Condition),
)
KINDS = {live.__name__: live for live in _CLASSES}


def describe(value: Any) -> tuple[str, dict[str, Any]] | None:
    if not isinstance(value, Family) and type(value) not in _CLASSES:
        return None
    parts = (
        {field.name: getattr(value, field.name) for field in fields(value)} if is_dataclass(value) else value._asdict()
    )
    if not isinstance(value, Family):
        return type(value).__name__, parts
    if "labels" in parts:  # which may be dates, intervals or any other category
        parts["labels"] = tuple(map(plain, parts["labels"]))
    return "Family", {"name": value.name} | parts


def build(kind: str, parts: dict[str, Any]) -> Any:
    live = by_name()[parts.pop("name")] if kind == "Family" else KINDS[kind]
    return checked(live(**parts))
