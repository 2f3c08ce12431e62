"""Running `effects`: which test suits the fit, and the words for it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sparseiso.core.errors import InputError, listing
from sparseiso.formula.changes import as_observed, covariate_changes, shown
from sparseiso.formula.design import Design
from sparseiso.formula.frame import Frame
from sparseiso.formula.terms import term_matrix
from sparseiso.inference.effects import Question, by_splitting, direct
from sparseiso.inference.roles import contrast
from sparseiso.results.effects import Effects
from sparseiso.results.newdata import observed_rows
from sparseiso.results.records.names import label_index
from sparseiso.results.records.record import RowCounts
from sparseiso.results.training import Training
from sparseiso.sample.folds import n_units
from sparseiso.sample.sample import Sample
from sparseiso.solvers.selection.problem import Support

_LEAST_UNITS = 8  # rows or groups
_MEANING = (
    "Each row is the effect of going from low to high, with the other rows held fixed. Only those two values are "
    "compared, so a U shape can show no effect. A proxy of a cause that is not in the model can be significant, so "
    "this shows no causation."
)
_NO_SELECTION = (
    "Nothing was selected, so all the rows were used. Each predictor has a curve, the tests are two-sided, and they "
    "are not adjusted for their number."
)
_WEIGHTS = (
    "Each row is one unit, whatever its weight. If the weights count subjects, these intervals are too wide: repeat "
    "the rows instead, as in data.loc[data.index.repeat(data[weights])]."
)
_MISSING = (
    "An effect is estimated on the rows where its own variable is observed. A missing value of another variable is "
    "given its mean, given the rest."
)


def effects(
    training: Training, support: Support, counts: RowCounts, newdata: object, alpha: float, n_splits: int
) -> Effects:
    design = training.design
    estimator = training.estimator
    question, table = _question(design, support)
    s = len(question.columns)
    has_selected = len(support.columns) not in (len(design.terms), len(estimator.include))
    if newdata is None:
        rows = as_observed(design, design.sample, design.unprepared.X, design.unprepared.raw)
    else:
        rows = _new_rows(design, question.columns, Frame(newdata, "newdata"), counts)
    if n_units(rows) < _LEAST_UNITS:
        raise InputError(f"effects needs at least {_LEAST_UNITS} rows, or groups, and there are {n_units(rows)}.")

    if newdata is not None:
        answer = direct(question, rows, alpha, s if has_selected else 1)
        method, notes = "new data", [_on_new_data(s, has_selected)]
    elif has_selected:
        answer = by_splitting(question, design.sample, rows, estimator, training.refit, alpha, n_splits)
        method, notes = f"{n_splits} splits", [_by_splits(s, n_splits, question.size > s), *training.caveats]
    else:
        answer = direct(question, rows.on(question.columns), alpha)
        method, notes = "direct", [_NO_SELECTION, *training.caveats]
    table = table.assign(**answer._asdict())
    notes = [_MEANING, *notes, *_doubts(table, alpha), _variances(rows.groups is not None)]
    if (rows.w != 1).any():
        notes.append(_WEIGHTS)
    if np.isnan(rows.X).any() or np.isnan(rows.given.Z).any():
        notes.append(_MISSING)
    return Effects(table, rows.family, alpha, [("Rows", rows.n), ("Method", method)], notes)


def _question(design: Design, support: Support) -> tuple[Question, pd.DataFrame]:
    """With the name, the low and the high value of each effect. A whole factor is set against its first level."""
    terms = design.terms
    indicators: dict[str, list[int]] = {}
    for column in support.columns:
        if terms[column].indicator is not None:
            indicators.setdefault(terms[column].name.partition(")[")[0], []).append(column)
    factors = tuple(tuple(own) for own in indicators.values() if len(own) == len(terms[own[0]].levels or ()) > 1)
    signs = dict(zip(support.columns, support.signs)) | {column: 0 for factor in factors for column in factor}
    columns = tuple(column for column in support.columns if all(column != factor[0] for factor in factors))
    ends = np.array([contrast(design.unprepared.X[:, column], design.sample.w) for column in columns])
    labels = []
    for column, (low, high) in zip(columns, ends):
        term = terms[column]
        if signs[column]:
            labels.append((term.name, shown(term, low), shown(term, high)))
        else:
            levels = term.levels or ()
            labels.append((term.name, levels[0], levels[term.indicator or 0]))
    changes = list(covariate_changes(design))
    in_columns = np.array([change.in_columns for change in changes])
    in_columns = in_columns.reshape(len(changes), design.sample.given.Z.shape[1])
    question = Question(columns, tuple(signs[column] for column in columns), ends, in_columns, factors)
    labels += [change[:3] for change in changes]
    index = label_index([row[0] for row in labels], title="term")
    return question, pd.DataFrame([row[1:] for row in labels], index, ["low", "high"])


def _new_rows(design: Design, columns: tuple[int, ...], frame: Frame, counts: RowCounts) -> Sample:
    inputs = design.inputs(columns)
    cases = inputs.read(frame)
    rows, usable = observed_rows(design.response, cases.known, cases.given, frame, counts)
    rows.family.check(rows.outcome)
    return as_observed(
        design, rows, term_matrix(inputs.terms, frame)[usable], term_matrix(inputs.covariates, frame)[usable]
    )


def _by_splits(s: int, n_splits: int, has_covariates: bool) -> str:
    text = (
        f"The p-values and intervals allow for the selection. In each of {n_splits} splits, half the rows chose the "
        "predictors, their signs and their shapes, and the other half tested them: one-sided, with Holm's correction "
        f"for {s}, and 1 if not chosen. A p-value is twice the median over the splits, which is conservative."
    )
    return text + " Covariates are tested in the same splits, two-sided." if has_covariates else text


def _on_new_data(s: int, has_selected: bool) -> str:
    text = "The predictors were fixed before these rows were seen. Each has a curve, and the tests are two-sided."
    return f"{text} Their p-values and intervals allow for there being {s} of them." if has_selected and s > 1 else text


def _doubts(table: pd.DataFrame, alpha: float) -> Iterator[str]:
    seldom = table["selected_share"] < 0.5
    if seldom.any():
        yield (
            "A predictor that under half the splits chose has an unbounded interval, and its estimate comes from those "
            "splits alone. It may have no effect, or others may stand in for it; see stability()."
        )
    if (unbounded := np.isinf(table["ci_upper"]) & ~seldom).any():
        yield (
            f"The rows cannot bound the effect of {listing(table.index[unbounded])}. That happens where an effect "
            "rests on one row or one group, where a level has no events or only events, and where other terms "
            "determine it."
        )
    if (apart := (table["pvalue"] < alpha) != (table["ci_lower"] * table["ci_upper"] > 0)).any():
        yield (
            f"For {listing(table.index[apart])} the p-value and the interval disagree. The p-value tests one learnt "
            "shape, while the interval must hold for any shape, and is wider."
        )


def _variances(grouped: bool) -> str:
    clustered = ", clustered by group," if grouped else ""
    return (
        f"Variances are robust{clustered} and corrected for leverage, with Satterthwaite's degrees of freedom. For a "
        "number, low and high are its 10th and 90th training percentiles."
    )
