"""Running `effects`: which test suits the fit, and the words for it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from sparseiso.core.errors import InputError, listing
from sparseiso.formula.changes import as_observed, covariate_changes, shown
from sparseiso.formula.design import Design
from sparseiso.formula.frame import Frame
from sparseiso.formula.terms import Term, term_matrix
from sparseiso.inference.curves import MOST_LEVELS, main_levels
from sparseiso.inference.effects import by_splitting, direct
from sparseiso.inference.question import Question, Variable
from sparseiso.inference.roles import contrast
from sparseiso.results.effects import Effects
from sparseiso.results.newdata import observed_rows
from sparseiso.results.records.names import label_index
from sparseiso.results.records.record import RowCounts
from sparseiso.results.training import Training
from sparseiso.sample.folds import n_units
from sparseiso.sample.preparation import medians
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
_MISSING_ROW = (
    "A row that ends in [missing] sets the rows that lack the predictor against its median, or its reference level. It "
    "takes in whatever else goes with being missing, such as other missing values."
)
_SHARED = "A predictor with several rows counts once, and its p-values and intervals also allow for their number."


def effects(
    training: Training, support: Support, counts: RowCounts, newdata: object, alpha: float, n_splits: int
) -> Effects:
    design = training.design
    estimator = training.estimator
    question, table = _question(design, support)
    s = question.n_predictors
    has_selected = len(support.columns) not in (len(design.terms), len(estimator.include))
    if newdata is None:
        rows = as_observed(design, design.sample, design.unprepared.X, design.unprepared.raw)
    else:
        rows = _new_rows(design, question.columns, Frame(newdata, "newdata"), counts)
    if n_units(rows) < _LEAST_UNITS:
        raise InputError(f"effects needs at least {_LEAST_UNITS} rows, or groups, and there are {n_units(rows)}.")

    if newdata is not None:
        answer = direct(question, rows, alpha, s if has_selected else 0)
        method, notes = "new data", [_on_new_data(s, has_selected)]
    elif has_selected:
        answer = by_splitting(question, design.sample, rows, estimator, training.refit, alpha, n_splits)
        method, notes = (
            f"{n_splits} splits",
            [_by_splits(s, n_splits, len(question.covariate_changes) > 0), *training.caveats],
        )
    else:
        answer = direct(question, rows.on(question.columns), alpha)
        method, notes = "direct", [_NO_SELECTION, *training.caveats]
    if has_selected and (question.shares < 1).any():
        notes.append(_SHARED)
    notes += _on_levels(design, question)
    table = table.assign(**answer._asdict())
    notes = [_MEANING, *notes, *_doubts(table, alpha), _variances(rows.groups is not None)]
    if (rows.w != 1).any():
        notes.append(_WEIGHTS)
    if np.isnan(rows.X).any() or np.isnan(rows.given.Z).any():
        notes.append(_MISSING)
    if any(np.isnan(variable.ends).any() for variable in question.variables):
        notes.append(_MISSING_ROW)
    return Effects(table, rows.family, alpha, [("Rows", rows.n), ("Method", method)], notes)


def _question(design: Design, support: Support) -> tuple[Question, pd.DataFrame]:
    """With the name, the low and the high value of each effect."""
    variables = tuple(_variables(design, support))
    changes = list(covariate_changes(design))
    in_columns = np.array([change.in_columns for change in changes])
    in_columns = in_columns.reshape(len(changes), design.sample.given.Z.shape[1])
    labels = [_labels(design, variable, *pair) for variable in variables for pair in variable.ends]
    labels += [change[:3] for change in changes]
    index = label_index([row[0] for row in labels], title="term")
    return Question(variables, in_columns), pd.DataFrame([row[1:] for row in labels], index, ["low", "high"])


def _variables(design: Design, support: Support) -> Iterator[Variable]:
    """The indicators of C(x) make one factor, if all of them are in the fit."""
    together: dict[object, list[int]] = {}
    for column in support.columns:
        term = design.terms[column]
        together.setdefault(column if term.indicator is None else _factor_name(term), []).append(column)
    signs = dict(zip(support.columns, support.signs))
    for columns in together.values():
        if len(columns) == len(design.terms[columns[0]].levels or ()) > 1:
            yield _with_ends(design, Variable(tuple(columns), levels=np.arange(len(columns), dtype=float)))
        else:
            yield from (_with_ends(design, Variable((column,), signs[column])) for column in columns)


def _with_ends(design: Design, variable: Variable) -> Variable:
    term, w = design.terms[variable.columns[0]], design.sample.w
    x = variable.values(design.unprepared.X[:, variable.columns])
    observed = ~np.isnan(x)
    levels = main_levels(x, w) if term.unordered else variable.levels
    if not observed.any():
        raise InputError(f"Every value of {term.name!r} is missing, so it has no effect to estimate. Leave it out.")
    if levels is not None:
        # A factor with one observed level gets a row all the same, which says that its effect is unknown.
        ends, usual = [(levels[0], level) for level in levels[len(levels) > 1 :]], levels[0]
    elif term.levels is None:
        ends, usual = [tuple(contrast(x, w))], medians(x[observed, None], w[observed, None])[0]
    else:
        ends, usual = [tuple(contrast(x, w))], np.quantile(x[observed], 0.5, weights=w[observed], method="inverted_cdf")
    if design.sample.recipe.keeps_missing and not observed.all():
        ends.append((usual, np.nan))
    return replace(variable, levels=levels, ends=np.array(ends))


def _factor_name(term: Term) -> str:
    return term.name if term.indicator is None else term.name.partition(")[")[0] + ")"


def _labels(design: Design, variable: Variable, low: float, high: float) -> tuple[str, object, object]:
    term = design.terms[variable.columns[0]]
    if variable.levels is not None:
        term = term._replace(name=_factor_name(term), indicator=None)
    if np.isnan(high):
        label = "(missing)" if "missing" in (term.levels or ()) else "missing"  # a level may have that name
        return f"{term.name}[{label}]", shown(term, low), label
    name = term.name
    if len(variable.columns) > 1:
        name = design.names[variable.columns[int(high)]]
    elif variable.levels is not None:
        name += f"[{shown(term, high)}]"
    return name, shown(term, low), shown(term, high)


def _on_levels(design: Design, question: Question) -> Iterator[str]:
    for variable in question.variables:
        term, codes = design.terms[variable.columns[0]], design.unprepared.X[:, variable.columns[0]]
        if term.unordered and (n_levels := len(np.unique(codes[~np.isnan(codes)]))) > MOST_LEVELS:
            yield (
                f"{term.name!r} has {n_levels} levels. The {MOST_LEVELS} commonest are shown, against the commonest "
                "of all, and the others are pooled in the model."
            )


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
        "predictors, their signs and their shapes, and the other half tested them: one-sided where there is a sign, "
        f"with Holm's correction for {s}, and 1 if not chosen. "
        "A p-value is twice the median over the splits, which is conservative."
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
            f"For {listing(table.index[apart])} the p-value and the interval disagree. The p-value gains from Holm's "
            "steps and from testing one learnt shape, while the interval must hold for any shape, and is wider."
        )


def _variances(grouped: bool) -> str:
    clustered = ", clustered by group," if grouped else ""
    return (
        f"Variances are robust{clustered} and corrected for leverage, with Satterthwaite's degrees of freedom. For a "
        "number, low and high are its 10th and 90th training percentiles."
    )
