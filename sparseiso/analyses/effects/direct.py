"""Effects that are estimated on all the rows at once.

That is valid where the rows chose nothing. It is valid after a selection too, if the model holds every candidate and
the tests allow for all of them: whichever were then picked out, no claim is more likely to be false. `splitting.py`
serves where the candidates are too many for that.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sparseiso.analyses.effects.findings import Finding, TermModel, of_covariate
from sparseiso.analyses.effects.question import Question, Variable, bases_of, columns_in, n_predictors_in
from sparseiso.core.arrays import Floats
from sparseiso.design.folds import n_units
from sparseiso.design.sample import Sample
from sparseiso.linear.contrasts import Estimates, filled
from sparseiso.linear.curves import MOST_LEVELS, ROWS_PER_FUNCTION, informative_rows
from sparseiso.model.humps import MOST_ROWS
from sparseiso.smooth.candidates import associations_in

_MOST_CANDIDATES = 50  # of a full model. Its cost grows as their square, and rows for more would make splits sharp too
_ROWS_PER_STAND_IN = 10  # the usual least for a regression's column
_DEPENDENT = 1e-3  # the share of some function of a term that the other terms leave unexplained


class Answer(NamedTuple):
    """Of one term. The arrays have an entry for each of its contrasts."""

    estimate: Floats
    ci_lower: Floats
    ci_upper: Floats
    pvalue: Floats
    std_error: Floats
    missing_information: Floats
    whole: float  # the p-value for its whole curve or factor
    together: float  # and for its cluster

    @classmethod
    def of(cls, found: Estimates, tail: Floats | float, pvalue: Floats, whole: float) -> "Answer":
        half_width = found.half_width(tail)
        value = np.where(np.isfinite(found.error), found.value, np.nan)
        return cls(
            value,
            found.value - half_width,
            found.value + half_width,
            pvalue,
            found.error,
            found.missing_information,
            whole,
            whole,
        )


class StandIns(NamedTuple):
    """What a predictor's own test is adjusted for, lest it claim the effect of a neighbour that is not in the model."""

    values: Mapping[int, Floats]  # by column, in the rows that test
    choosing: Sample  # other rows, with every column

    def beside(self, model: TermModel, k: int) -> TermModel:
        """The model with variable k's stand-ins. Of more than its rows can carry, those most tied to the response."""
        present = columns_in(model.variables)
        columns = [own for own in model.variables[k].stand_ins if own in self.values and own not in present]
        most = max(informative_rows(model.rows) // _ROWS_PER_STAND_IN, 1)
        if len(columns) > most:
            strongest = np.argsort(-np.abs(associations_in(self.choosing.on(columns))), kind="stable")
            columns = [columns[place] for place in strongest[:most]]
        return model.adjusted_for({column: self.values[column] for column in columns})


def direct(question: Question, rows: Sample, alpha: float, stand_ins: StandIns | None = None) -> list[Answer]:
    """For each predictor and then each covariate, on rows that chose nothing and hold the question's columns only.

    `stand_ins` are given if other rows selected the predictors, which then share `alpha`.
    """
    variables = question.variables
    model = TermModel.of(variables, rows)
    n_tests = n_predictors_in(variables) if stand_ins else 1
    answers = []
    for k, variable in enumerate(variables):
        found = (stand_ins.beside(model, k) if stand_ins else model).finding(k)
        among = n_tests / variable.shares if stand_ins else 1.0
        whole = min(found.whole * max(n_tests / variable.n_predictors, 1), 1)
        answers.append(Answer.of(found.estimates, alpha / 2 / among, np.minimum(among * found.pvalues, 1), whole))
    answers = with_clusters(variables, answers, variables, model.jointly, n_tests)
    return answers + _of_covariates(question, model, alpha)


def carries_all(rows: Sample) -> bool:
    """Whether one model of every candidate can be fitted. The response's values have no say."""
    n_columns = rows.given.Z.shape[1] + np.clip(rows.n_levels - 1, 1, MOST_LEVELS).sum()
    enough = informative_rows(rows) >= ROWS_PER_FUNCTION * n_columns and n_units(rows) >= 2 * n_columns
    return bool(enough and rows.X.shape[1] <= _MOST_CANDIDATES) and not _are_dependent(rows.thinned(MOST_ROWS))


def _are_dependent(rows: Sample) -> bool:
    """As a total is with its parts, or an indicator with the other levels'. None then has an effect of its own."""
    blocks = TermModel.of([Variable.of_column(rows, k) for k in range(rows.X.shape[1])], rows).blocks
    starts = np.cumsum([block.shape[1] for block in blocks])
    columns = filled(np.column_stack([*blocks, rows.given.Z]))
    spans = np.column_stack([np.linalg.qr(block - block.mean(axis=0)).Q for block in np.split(columns, starts, axis=1)])
    return bool(np.linalg.eigvalsh(spans.T @ spans).min(initial=1) < _DEPENDENT)


def in_full_model(question: Question, rows: Sample, alpha: float) -> list[Answer]:
    """The same after a selection on these rows, which hold every candidate.

    A predictor is tested with as few functions as any candidate gets, so that being selected changes nothing. Its band
    comes from as many as it would get if prespecified, since a few would miss its shape.
    """
    asked = question.variables
    others = np.setdiff1d(np.arange(rows.X.shape[1]), columns_in(asked)).tolist()
    variables = [*asked, *(Variable.of_column(rows, column) for column in others)]
    even = TermModel.of(variables, rows.on(columns_in(variables)))
    model = replace(even, bases=[*bases_of(asked, even.values, rows), *even.bases[len(asked) :]])
    findings = []
    for k, variable in enumerate(asked):
        found = model.finding(k)
        if even.blocks[k].shape[1] < model.blocks[k].shape[1]:
            lean = model.with_basis(k, even.bases[k]).finding(k)
            if variable.spans_range:
                found.estimates.put([0], lean.estimates[:1])
                found.pvalues[0] = lean.pvalues[0]
            found = found._replace(whole=lean.whole)
        findings.append(found)
    n_tests = n_predictors_in(variables)
    answers = with_clusters(asked, by_holm(asked, findings, n_tests, alpha), variables, model.together, n_tests)
    return answers + _of_covariates(question, model, alpha)


def _of_covariates(question: Question, model: TermModel, alpha: float) -> list[Answer]:
    findings = (of_covariate(model.model, term) for term in question.covariates)
    return [Answer.of(found.estimates, alpha / 2, found.pvalues, found.whole) for found in findings]


def with_clusters(
    asked: Sequence[Variable],
    answers: Sequence[Answer],
    modelled: Sequence[Variable],
    test: Callable[[Collection[int]], float],
    n_tests: int,
) -> list[Answer]:
    """`test` is given the places of a cluster's members among the `modelled`, once for each cluster."""
    found = list(answers)
    pvalues: dict[tuple[int, ...], float] = {(): 1.0}
    for k, variable in enumerate(asked):
        if variable.stand_ins:
            places = tuple(place for place, other in enumerate(modelled) if other.columns[0] in variable.cluster)
            if places not in pvalues:
                pvalues[places] = min(n_tests * test(places), 1)
            found[k] = found[k]._replace(together=pvalues[places])
    return found


def by_holm(variables: Sequence[Variable], findings: Sequence[Finding], n_tests: int, alpha: float) -> list[Answer]:
    """Holm's p-values and Bonferroni's intervals, where any of the `n_tests` that are not given find nothing."""
    counts = [len(variable.ends) for variable in variables]
    pvalues = np.concatenate([found.pvalues[:count] for found, count in zip(findings, counts)])
    shares = np.concatenate([variable.shares[:count] for variable, count in zip(variables, counts)])
    of_effects = np.split(holm(pvalues, n_tests, shares), np.cumsum(counts))
    sizes = np.array([variable.n_predictors for variable in variables], float)
    wholes = holm(np.array([found.whole for found in findings]), n_tests, sizes)
    answers = []
    for variable, found, own, whole in zip(variables, findings, of_effects, wholes):
        among = np.maximum(n_tests / variable.shares, 1)
        tail = alpha / 2 / among
        if found.one_sided:
            tail[0] = min(2 * tail[0], alpha / 2)
        pvalue = np.r_[own, np.minimum(among * found.pvalues, 1)[len(own) :]]
        answers.append(Answer.of(found.estimates, tail, pvalue, whole))
    return answers


def holm(pvalues: Floats, n_tests: int, shares: Floats | float = 1.0) -> Floats:
    """Holm's adjustment, where any of the `n_tests` that are not given count as 1. A p-value may be a share of one."""
    weights = np.broadcast_to(shares, len(pvalues))
    order = np.argsort(np.where(pvalues < 1, pvalues / weights, np.inf))
    weights = weights[order]
    left = np.maximum(n_tests - (np.cumsum(weights) - weights), weights)
    adjusted = np.empty(len(pvalues))
    adjusted[order] = np.maximum.accumulate(pvalues[order] * left / weights)
    return np.minimum(adjusted, 1)
