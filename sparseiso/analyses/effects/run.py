"""Running `effects`: which test suits the fit, and its answers as labelled tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sparseiso.analyses.effects import notes as words
from sparseiso.analyses.effects.asking import TermLabels, question_of
from sparseiso.analyses.effects.direct import Answer, StandIns, carries_all, direct, in_full_model
from sparseiso.analyses.effects.question import Question, Variable, columns_in, n_predictors_in
from sparseiso.analyses.effects.result import Effects, EffectTables
from sparseiso.analyses.effects.splitting import Splitting, selected_shares
from sparseiso.analyses.training import Training
from sparseiso.core.arrays import Ints
from sparseiso.core.errors import InputError, SparseIsoWarning, warn
from sparseiso.design.covariates.changes import as_observed
from sparseiso.design.design import Design
from sparseiso.design.folds import n_units
from sparseiso.design.frame import Frame
from sparseiso.design.imputation import completed
from sparseiso.design.names import label_index, labels
from sparseiso.design.sample import Sample
from sparseiso.design.term_info import Row
from sparseiso.design.terms import columns_of, term_matrix
from sparseiso.estimation.solution import Support
from sparseiso.model.newdata import observed_rows
from sparseiso.model.record import RowCounts

# Of the table: the share, and fields of `Answer`. A curve has the first three.
_COLUMNS = ("estimate", "ci_lower", "ci_upper", "pvalue", "selected_share", "std_error", "missing_information")
_LEAST_UNITS = 8  # rows or groups
_VAST = np.log(1e8)  # an interval for a ratio whose ends differ by more is shown as not bounded


class _Tested(NamedTuple):
    answers: list[Answer]
    method: str
    notes: list[str]
    supports: Sequence[Support] = ()  # that halves of the rows chose
    is_split: bool = False


def estimate_effects(
    training: Training,
    support: Support,
    counts: RowCounts,
    newdata: object,
    alpha: float,
    n_splits: int,
    contrasts: object,
) -> Effects:
    design = training.design
    question, terms = question_of(design, support, contrasts)
    variables = question.variables
    has_selected = training.selects
    if newdata is None:
        rows = as_observed(design, design.sample, design.unprepared.X, design.unprepared.raw)
    else:
        frame = Frame(newdata, "newdata")
        rows, usable = _new_rows(design, columns_in(variables), frame, counts)
    if n_units(rows) < _LEAST_UNITS:
        raise InputError(f"effects needs at least {_LEAST_UNITS} rows, or groups, and there are {n_units(rows)}.")

    if newdata is not None:
        note = words.on_new_data(n_predictors_in(variables), has_selected)
        beyond = list(words.on_extrapolation(variables, [term.name for term in terms], rows))
        for message in beyond:
            warn(message, SparseIsoWarning)
        stand_ins = _stand_ins_in(frame, usable, design, variables) if has_selected else None
        lacking = words.on_absent_stand_ins(design.names, variables, stand_ins.values) if stand_ins else ()
        tested = _Tested(direct(question, rows, alpha, stand_ins), "new data", [*beyond, note, *lacking])
    elif has_selected:
        tested = _after_selection(training, question, rows, alpha, n_splits)
    else:
        answers = direct(question, completed(rows.on(columns_in(variables)), training.estimator.seed), alpha)
        tested = _Tested(answers, "direct", [words.NO_SELECTION, *training.caveats])
    is_pooled = bool(rows.recipe.n_imputations)
    tables = _tables(design, question, terms, tested, is_pooled)
    notes = [
        words.MEANING,
        *tested.notes,
        *[words.SHARED] * (has_selected and any((variable.shares < 1).any() for variable in variables)),
        *words.on_levels(design, variables),
        *words.on_stand_ins(tables.clusters),
        *words.doubts(tables.shown, alpha, tested.is_split),
        words.OTHER_CURVES,
        *words.on_rows(design.sample if is_pooled else rows, variables),
        *[words.pooled(rows.recipe.n_imputations)] * is_pooled,
    ]
    return Effects(tables, rows.family, alpha, [("Rows", rows.n), ("Method", tested.method)], notes)


def _after_selection(training: Training, question: Question, rows: Sample, alpha: float, n_splits: int) -> _Tested:
    design = training.design
    splitting = Splitting(design.sample, training.estimator, training.refit, n_splits)
    if carries_all(rows):
        note = words.in_full_model(len(design.terms), n_splits)
        return _Tested(
            in_full_model(question, completed(rows, training.estimator.seed), alpha),
            "full model",
            [note],
            splitting.supports(),
        )
    answers, supports = splitting.answers(question, rows, alpha)
    note = words.by_splits(n_predictors_in(question.variables), n_splits, bool(question.covariates))
    return _Tested(answers, f"{n_splits} splits", [note, *training.caveats], supports, True)


def _new_rows(design: Design, columns: tuple[int, ...], frame: Frame, counts: RowCounts) -> tuple[Sample, Ints]:
    inputs = design.inputs(columns)
    # A new level is on neither side of a contrast of two, so it is refused and not given the average.
    inputs = replace(inputs, terms=tuple(term._replace(average=None) for term in inputs.terms))
    cases = inputs.read(frame)
    rows, usable = observed_rows(design.response, cases.known, cases.given, frame, counts)
    rows.family.check(rows.outcome)
    X, raw = term_matrix(inputs.terms, frame)[usable], inputs.read_covariates(frame)[usable]
    return as_observed(design, rows, X, raw), usable


def _stand_ins_in(frame: Frame, usable: Ints, design: Design, variables: Sequence[Variable]) -> StandIns:
    """New data need only have the selected columns."""
    alike = sorted({column for variable in variables for column in variable.stand_ins})
    present = [k for k in alike if all(name in frame for name in columns_of(design.terms[k].source))]
    X = term_matrix([design.terms[k] for k in present], frame)[usable]
    return StandIns(dict(zip(present, X.T)), design.sample)


def _tables(
    design: Design, question: Question, terms: list[TermLabels], tested: _Tested, is_pooled: bool
) -> EffectTables:
    shares = np.full((len(terms), 2), np.nan)
    if tested.supports:
        shares[: len(question.variables)] = [selected_shares(own, tested.supports) for own in question.variables]
    table, shown, points = [], [], []
    for term, answer, (share, _) in zip(terms, tested.answers, shares):
        by_name = answer._asdict() | {"selected_share": np.full(len(answer.estimate), share)}
        numbers = iter(zip(*(by_name[name] for name in _COLUMNS)))
        own, steps = ([(*row, *next(numbers)) for row in rows] for rows in (term.effects, term.steps))
        table += own
        shown += steps + own[bool(steps) :]
        points += [(*labels([term.name]), value, *next(numbers)[:3]) for value in term.grid]
    names = label_index([term.name for term in terms], title="term")
    leads = _first_of_each_cluster(question.variables)
    clusters = [
        (_members(design, question.variables[k], terms[k]), shares[k, 1], tested.answers[k].together) for k in leads
    ]
    return EffectTables(
        table=_by_row(table, is_pooled),
        shown=_without_vast(_by_row(shown, is_pooled), design.sample.family.words.is_ratio),
        tests=pd.DataFrame({"pvalue": [answer.whole for answer in tested.answers]}, names),
        curves=pd.DataFrame(points, columns=["term", "value", "estimate", "ci_lower", "ci_upper"]),
        clusters=pd.DataFrame(clusters, names[leads], ["members", "selected_share", "pvalue"]),
        with_levels=labels(term.name for term in terms if term.has_levels),
    )


def _first_of_each_cluster(variables: Sequence[Variable]) -> list[int]:
    keys = [min(variable.cluster) for variable in variables]
    return [k for k, key in enumerate(keys) if keys.index(key) == k]


def _members(design: Design, variable: Variable, term: TermLabels) -> list[Any]:
    return labels([term.name, *(design.names[column] for column in variable.cluster[len(variable.columns) :])])


def _without_vast(table: pd.DataFrame, is_ratio: bool) -> pd.DataFrame:
    vast = is_ratio & (table["ci_upper"] - table["ci_lower"] > _VAST)
    return table.assign(ci_lower=table["ci_lower"].mask(vast, -np.inf), ci_upper=table["ci_upper"].mask(vast, np.inf))


def _by_row(rows: list[tuple[Any, ...]], is_pooled: bool) -> pd.DataFrame:
    columns = [*Row._fields[1:], *_COLUMNS]
    table = pd.DataFrame([row[1:] for row in rows], label_index([row[0] for row in rows], title="term"), columns)
    return table if is_pooled else table.drop(columns="missing_information")


def missing_information(training: Training, support: Support) -> dict[str, float]:
    """After multiple imputation, its fraction for each row of the summary, in a model of the selected predictors."""
    question, terms = question_of(training.design, support, None)
    rows = completed(training.design.sample.on(columns_in(question.variables)), training.estimator.seed)
    found = zip(terms, direct(question, rows, 0.05))
    return {
        row.name: float(own) for term, answer in found for row, own in zip(term.effects, answer.missing_information)
    }
