"""Running `effects`: which test suits the fit, and the words for it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sparseiso.core.errors import InputError
from sparseiso.formula.changes import covariate_changes, shown
from sparseiso.formula.frame import Frame
from sparseiso.inference.effects import Answer, Question, by_splitting, direct
from sparseiso.inference.roles import contrast
from sparseiso.records.record import RowCounts
from sparseiso.results.effects import Effects
from sparseiso.results.newdata import observed_rows
from sparseiso.results.training import Training
from sparseiso.sample.folds import n_units
from sparseiso.selection.problem import Support

_LEAST_UNITS = 8  # rows or groups
_MEANING = (
    "Each row is the effect of going from low to high, with the other rows held fixed. Its null hypothesis is that it "
    "adds "
    "nothing to them. A proxy of a cause that is not in the model can be significant, so this shows no causation."
)
_NO_SELECTION = (
    "Nothing was selected, so all the rows were used. Each predictor has a curve, the tests are two-sided, and they "
    "are not "
    "adjusted for their number."
)


def effects(
    training: Training, support: Support, counts: RowCounts, newdata: object, alpha: float, n_splits: int
) -> Effects:
    design = training.design
    sample = design.sample
    estimator = training.estimator
    s = len(support.columns)
    changes = list(covariate_changes(design))
    ends = np.array([contrast(sample.X[:, column], sample.w) for column in support.columns])
    in_columns = np.array([change.in_columns for change in changes]).reshape(len(changes), sample.given.Z.shape[1])
    question = Question(support, ends, in_columns)
    has_selected = s not in (len(design.terms), len(estimator.include))
    rows = sample
    if newdata is not None:
        frame = Frame(newdata, "newdata")
        cases = design.inputs(support.columns).read(frame)
        rows, usable = observed_rows(design.response, cases.known, cases.given, frame, counts)
        rows = replace(rows, X=cases.X[usable[cases.known]])
        rows.family.check(rows.outcome)
    if n_units(rows) < _LEAST_UNITS:
        raise InputError(f"effects needs at least {_LEAST_UNITS} rows, or groups, and there are {n_units(rows)}.")
    if newdata is not None:
        answer = direct(question, rows, alpha, s if has_selected else 1)
        method, notes = "new data", [_on_new_data(s, has_selected)]
    elif has_selected:
        answer = by_splitting(question, sample, estimator, training.refit, alpha, n_splits)
        method, notes = f"{n_splits} splits", [_by_splits(s, n_splits, bool(changes)), *training.caveats]
    else:
        answer = direct(question, sample.on(support.columns), alpha)
        method, notes = "direct", [_NO_SELECTION, *training.caveats]
    terms = [design.terms[column] for column in support.columns]
    labels = [(term.name, shown(term, low), shown(term, high)) for term, (low, high) in zip(terms, ends)]
    table = pd.DataFrame([*labels, *(change[:3] for change in changes)], columns=["term", "low", "high"])
    notes = [_MEANING, *notes, *_doubts(answer), _variances(rows.groups is not None)]
    if design.preparation.fills is not None:
        notes.append("Imputed values are treated as if they had been observed.")
    facts = [("Rows", rows.n), ("Method", method)]
    return Effects(table.assign(**answer._asdict()).set_index("term"), sample.family, alpha, facts, notes)


def _by_splits(s: int, n_splits: int, has_covariates: bool) -> str:
    text = (
        f"The p-values and intervals allow for the selection. In each of {n_splits} splits, half the rows chose the "
        f"predictors, their signs and their shapes, and the other half tested them: one-sided, times {s}, and 1 if not "
        "chosen. A p-value is twice the median over the splits, which is conservative."
    )
    return text + " Covariates are tested in the same splits, two-sided." if has_covariates else text


def _on_new_data(s: int, has_selected: bool) -> str:
    text = "The predictors were fixed before these rows were seen. Each has a curve, and the tests are two-sided."
    return f"{text} Their p-values and intervals allow for there being {s} of them." if has_selected and s > 1 else text


def _doubts(answer: Answer) -> list[str]:
    notes = []
    unbounded = np.isinf(answer.ci_upper)
    if (seldom := answer.selected_share < 0.5).any():
        notes.append(
            "A predictor that under half the splits chose has an unbounded interval, and its estimate comes from those "
            "splits alone. It may have no effect, or others may stand in for it; see stability()."
        )
    if (unbounded & ~seldom).any():
        notes.append("An interval is unbounded where the rows cannot tell the effect, as for a level with no events.")
    return notes


def _variances(grouped: bool) -> str:
    clustered = ", and clustered by group" if grouped else ""
    return f"Variances are robust{clustered}. For a number, low and high are its 10th and 90th training percentiles."
