"""The reader of format 2, which is frozen: nothing writes it any more, and every file of it must keep opening.

The table lists each kind's keys, as ``key=attribute`` where the live class has another name for one. The format's
record held sentences, from which the facts are read back here. Their wording is frozen with the format.
"""

import ast
import re
from types import SimpleNamespace as Old
from typing import Any

import numpy as np

from sparseiso.design.covariates.columns import Block, Contrast, CovariateCoding, CovariateFormula, Number, Spline
from sparseiso.design.expressions.expression import Expression
from sparseiso.design.inputs import Inputs
from sparseiso.design.preparation import Preparation
from sparseiso.design.response import Response
from sparseiso.design.terms import Term
from sparseiso.exact.isotonic.monotone import Monotone
from sparseiso.exact.predictor import ExactPredictor, Member
from sparseiso.families.binomial import Binomial
from sparseiso.families.cox import Cox
from sparseiso.families.gaussian import Gaussian
from sparseiso.families.ordinal import Ordinal
from sparseiso.families.partial_likelihood import BaselineHazard
from sparseiso.families.poisson import Poisson
from sparseiso.linear.regression import LinkModel
from sparseiso.model.evidence import Classifier, Evidence
from sparseiso.model.model import Model, Stored
from sparseiso.model.record import (
    ExactRecord,
    Imputation,
    LinearProgramme,
    NamedSupport,
    Record,
    RowCounts,
    SmoothRecord,
)
from sparseiso.model.roles import Role
from sparseiso.model.storage.grids import Grid, GridsAndTrend
from sparseiso.model.storage.soundness import checked
from sparseiso.smooth.surface import MainTerm, PairTerm, SmoothPredictor, Surface

_KINDS: dict[str, tuple[type, str]] = {
    "Stored": (Stored, "record model roles evidence references"),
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
    # A smoothed fit that was read from format 1.
    "GridsAndTrend": (GridsAndTrend, "grids intercept slopes logit low high"),
    "Grid": (Grid, "edges function"),
}


def build(kind: str, parts: dict[str, Any]) -> Any:
    if kind in ("Rows", "Step", "Proof"):
        return Old(**parts)
    if kind == "Record":
        return _record(Old(**parts))
    if kind == "Surface":
        return _surface(Old(**parts))
    live, keys = _KINDS[kind]
    return checked(live(**{key.rpartition("=")[2]: parts[key.partition("=")[0]] for key in keys.split()}))


def _surface(old: Old) -> Surface:
    """A column with few values repeated its last knot. No missing value reached a surface, so that node repeats too."""
    counts = [len(np.unique(knots)) for knots in old.knots]
    nodes = [[*range(count), count - 1] for count in counts]
    mains = (MainTerm(old.knots[k, :count], old.curves[k, nodes[k]], old.trends[k]) for k, count in enumerate(counts))
    pairs = (PairTerm(j, k, table[np.ix_(nodes[j], nodes[k])]) for (j, k), table in zip(old.pairs.tolist(), old.tables))
    return Surface(tuple(mains), tuple(pairs))


def _record(old: Old) -> Record:
    steps = {step.name: step for step in old.steps}
    binned = steps.get("binned") or steps.get("shortlisted on bins")
    rows = old.rows
    common: dict[str, Any] = {key: getattr(old, key) for key in _AS_THEY_WERE.split()} | {
        "rows": RowCounts(
            rows.nobs, rows.dropped, rows.zero_weight, rows.weights, rows.groups, _counts(dict(rows.facts))
        ),
        "status": old.proof.status,
        "two_stage": None if old.method == "ipir" else old.method,
        "programme": programme_of(old),
        "bins": _numbers(binned.note)[0] if binned and binned.note else None,
        "preconditioned": "preconditioned" in steps or "shortlisted on a score" in steps,
        "stand_in": "stood in" in steps,
        "weighted": "weighted" in steps,
        "learnt_terms": "learnt terms" in steps,
    }
    if "adjusted" in steps:
        common["adjust"] = steps["adjusted"].note.removeprefix("Adjusted for ").rpartition(". The covariates are")[0]
    if "grouped" in steps:
        common["n_groups"] = _numbers(steps["grouped"].note)[0]
    if "imputed" in steps:
        common["imputation"] = _imputation(steps["imputed"].note)
    if "smooth" in steps:
        n_weighed, n_considered = _numbers(steps["smooth"].chooser) or (1, len(old.directions))
        averaging = steps["averaged"].note if "averaged" in steps else ""
        return SmoothRecord(
            **common,
            n_weighed=n_weighed,
            n_considered=n_considered,
            average_all="additive model" in averaging,
            has_net="sparse linear model" in averaging,
        )
    return ExactRecord(
        **common,
        **{key: getattr(old, key) for key in ("loss", "n_best", "n_tied", "comparable", "misdirected")},
        **{key: value for key, value in vars(old.proof).items() if key != "status"},
        signs_estimated=bool(steps["oriented"].voids),
        on_grids="smoothed" in steps,
    )


_AS_THEY_WERE = (
    "formula n_predictors n_candidates include signs_searched average supports directions ssr rsquared statistics"
)


def _numbers(text: str) -> list[int]:
    return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", text)]


def _counts(facts: dict[str, Any]) -> dict[str, Any]:
    if "Positive class" in facts:
        return {"positives": _numbers(facts["Positive class"])[-1]}
    if "Levels" in facts:
        return {"empty_levels": ()}
    return {{"No. Events": "events", "Total count": "total"}[name]: count for name, count in facts.items()}


def _imputation(note: str) -> Imputation:
    pattern = (
        r"Imputed: (\S+) missing values \((\S+)% of all\), in (\S+) rows: (.*\))(?: and (\S+) more columns)?\. A gap"
    )
    if not (found := re.match(pattern, note, re.DOTALL)):
        return Imputation({}, 0, 0.0, 0, 0)
    n_values, n_rows, n_more = (_numbers(found[k] or "0")[0] for k in (1, 3, 5))
    listed = re.findall(r"(.+?) \(([\d,]+)\)(?:, |$)", found[4], re.DOTALL)
    by_column = {name: _numbers(count)[0] for name, count in listed}
    return Imputation(by_column, n_values, float(found[2]) / 100, n_rows, len(by_column) + n_more)


def programme_of(old: Old) -> LinearProgramme | None:
    """From a record of format 1 or 2, which agree on these keys."""
    if old.scores is None:
        return None
    doubts = " ".join(old.lp_doubts)
    quoted = re.findall(
        r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", "".join(re.findall(r"heavily tied (.*)\. Use", doubts))
    )
    return LinearProgramme(
        old.scores, old.lp_objective, "tie at the cut" in doubts, tuple(map(ast.literal_eval, quoted))
    )
