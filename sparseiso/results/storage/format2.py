"""Format 2, which is written and read. The table below is the format: no class or field name reaches a file by itself.

Each kind lists its keys in the file. ``key=attribute`` is for a live class whose attribute has another name, so a class
or a field can be renamed without changing a file. Once the format is released, a new key needs a new version.
"""

from typing import Any

from sparseiso.estimators.link import LinkModel
from sparseiso.estimators.predictor import ExactPredictor, Member, SmoothPredictor
from sparseiso.estimators.steps import Step
from sparseiso.families.binomial import Binomial
from sparseiso.families.cox import Cox
from sparseiso.families.gaussian import Gaussian
from sparseiso.families.ordinal import Ordinal
from sparseiso.families.partial_likelihood import BaselineHazard
from sparseiso.families.poisson import Poisson
from sparseiso.formula.coding import plain
from sparseiso.formula.covariates import Block, Contrast, CovariateCoding, CovariateFormula, Number, Spline
from sparseiso.formula.expression import Expression
from sparseiso.formula.inputs import Inputs
from sparseiso.formula.response import Response
from sparseiso.formula.terms import Term
from sparseiso.inference.evidence import Classifier, Evidence
from sparseiso.inference.roles import Role
from sparseiso.results.records.model import Model, Stored
from sparseiso.results.records.record import NamedSupport, Proof, Record, RowCounts
from sparseiso.results.storage.grids import Grid, GridsAndTrend
from sparseiso.results.storage.soundness import checked
from sparseiso.sample.preparation import Preparation
from sparseiso.solvers.isotonic.monotone import Monotone
from sparseiso.solvers.smooth.surface import Surface

KINDS: dict[str, tuple[type, str]] = {
    "Stored": (Stored, "record model roles evidence references"),
    # What the summary shows.
    "Record": (
        Record,
        "formula rows n_predictors n_candidates include signs_searched average n_best method loss steps proof supports "
        "directions n_tied scores lp_objective lp_doubts misdirected ssr rsquared statistics comparable",
    ),
    "Rows": (RowCounts, "nobs dropped zero_weight weights groups facts"),
    "Step": (Step, "name voids because note given chooser"),
    "Proof": (Proof, "status solver lower_bound presolve_kept share_ruled_out cbc_trouble=trouble"),
    "Support": (NamedSupport, "terms directions objective weight"),
    "Role": (Role, "rank_correlation loss_if_dropped effect"),
    "Evidence": (Evidence, "p1 n_examined n_tied dependence classifier"),
    "Classifier": (Classifier, "positives lower_corners upper_corners errors"),
    # From a data frame to numbers.
    "Model": (Model, "response inputs predictor"),
    "Response": (Response, "family sources"),
    "Gaussian": (Gaussian, "response"),
    "Binomial": (Binomial, "response labels units"),
    "Ordinal": (Ordinal, "response labels"),
    "Poisson": (Poisson, "response"),
    "Cox": (Cox, "response"),
    "Inputs": (Inputs, "terms covariates preparation"),
    "Preparation": (Preparation, "fills covariate_fills coding"),
    "CovariateCoding": (CovariateCoding, "formula kept centre scale"),
    "CovariateFormula": (CovariateFormula, "blocks offsets strata n_levels"),
    "Block": (Block, "term parts"),
    "Number": (Number, "name variable"),
    "Contrast": (Contrast, "name variable matrix suffixes"),
    "Spline": (Spline, "name function arguments options state"),
    "Term": (Term, "name source levels indicator"),
    "Expression": (Expression, "name code columns modules objects transforms numeric categories own_dtypes"),
    # An exact fit.
    "Exact": (ExactPredictor, "members rule"),
    "Member": (Member, "columns signs function"),
    "Monotone": (Monotone, "levels knots shares lower lower_level upper upper_level"),
    # A smooth fit.
    "Smooth": (SmoothPredictor, "family columns signs surface head=link_model"),
    "Head": (LinkModel, "own slopes baseline"),
    "Baseline": (BaselineHazard, "times log_hazards follow_up"),
    "Surface": (Surface, "knots curves pairs tables trends"),
    # A smoothed fit that was read from format 1.
    "GridsAndTrend": (GridsAndTrend, "grids intercept slopes logit low high"),
    "Grid": (Grid, "edges function"),
}
_KIND_OF = {live: kind for kind, (live, _) in KINDS.items()}


def attributes(kind: str) -> dict[str, str]:
    """The live attribute behind each of a kind's keys."""
    return {entry.partition("=")[0]: entry.rpartition("=")[2] for entry in KINDS[kind][1].split()}


def describe(value: Any) -> tuple[str, dict[str, Any]] | None:
    kind = _KIND_OF.get(type(value))
    if kind is None:
        return None
    parts = {key: getattr(value, attribute) for key, attribute in attributes(kind).items()}
    if "labels" in parts:  # which may be dates, intervals or any other category
        parts["labels"] = tuple(map(plain, parts["labels"]))
    return kind, parts


def build(kind: str, parts: dict[str, Any]) -> Any:
    return checked(KINDS[kind][0](**{attribute: parts[key] for key, attribute in attributes(kind).items()}))
