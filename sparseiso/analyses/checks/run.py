"""Running `check`: the terms that are tested, and the model that they are tested in."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sparseiso.analyses.checks.findings import GLOBAL, MONOTONE, Findings, Subject, TermCheck
from sparseiso.analyses.checks.monotonicity import monotonicity
from sparseiso.analyses.checks.proportionality import Part, proportionality
from sparseiso.analyses.checks.result import Checks
from sparseiso.analyses.training import Training
from sparseiso.core.arrays import Floats, mean_one
from sparseiso.core.errors import InputError
from sparseiso.core.parallel import one_blas_thread
from sparseiso.design.covariates.changes import as_observed
from sparseiso.design.covariates.columns import Contrast, CovariateCoding, Number
from sparseiso.design.design import Design
from sparseiso.design.folds import n_units
from sparseiso.design.frame import quoted
from sparseiso.design.sample import Sample
from sparseiso.design.terms import Term, main_levels
from sparseiso.estimation.fit import Fit
from sparseiso.families.likelihood import Proportional
from sparseiso.linear.curves import MOST_LEVELS, Indicators, curves_of
from sparseiso.model.humps import MOST_ROWS

_LEAST_UNITS = 8  # rows or groups, as for effects
_MOST_PREDICTORS = 10  # of an averaged fit, unless more are selected. More would leave each too few rows for a curve


class _Modelled(NamedTuple):
    subject: Subject
    part: Part


@one_blas_thread()
def check_assumptions(
    training: Training, fit: Fit, by_weight: Sequence[str], humped: Mapping[str, str], alpha: float
) -> Checks:
    """`by_weight` names the predictors that the fit uses, the most important first."""
    design = training.design
    place = {design.names[column]: column for column in fit.predictor.used}
    used = list(dict.fromkeys([*fit.best.columns, *(place[name] for name in by_weight if name in place)]))
    columns = used[: max(_MOST_PREDICTORS, len(fit.best.columns))]
    rows = as_observed(design, design.sample, design.unprepared.X, design.unprepared.raw).on(columns)
    if n_units(rows) < _LEAST_UNITS:
        raise InputError(f"check needs at least {_LEAST_UNITS} rows, or groups, and there are {n_units(rows)}.")
    signs = fit.predictor.directions | dict(zip(fit.best.columns, fit.best.signs))
    terms = [(design.terms[column], signs[column]) for column in columns]

    found = list(_monotone(rows.thinned(MOST_ROWS), terms))
    likelihood = rows.family.likelihood(rows.outcome, mean_one(rows.w))
    if isinstance(likelihood, Proportional):
        subjects, parts = zip(*_predictors(rows, terms), *_covariates(design, rows))
        tests = zip([*subjects, GLOBAL], proportionality(rows, parts, training.estimator.interactions))
        found += [TermCheck(likelihood.assumption, subject, test) for subject, test in tests]
    findings = Findings(
        tuple(found),
        rows.family,
        rows.n,
        n_monotone_rows=min(rows.n, MOST_ROWS),
        n_predictors=(len(columns), len(used)),
        humped=dict(humped),
        grouped=rows.groups is not None,
        weighted=bool((mean_one(rows.w) != 1).any()),
        has_missing=bool(np.isnan(rows.X).any() or np.isnan(rows.given.Z).any()),
    )
    return Checks(findings, alpha)


def _monotone(rows: Sample, terms: Sequence[tuple[Term, int]]) -> Iterator[TermCheck]:
    predictors = _predictors(rows, terms)
    for k, (subject, part) in enumerate(predictors):
        if subject.sign and part.x is not None:
            others = [other.part.columns for other in predictors[:k] + predictors[k + 1 :]]
            test = monotonicity(rows, part.x, subject.sign, part.columns, np.column_stack([rows.X[:, :0], *others]))
            yield TermCheck(MONOTONE, subject, test)


def _predictors(rows: Sample, terms: Sequence[tuple[Term, int]]) -> list[_Modelled]:
    """A curve for each number, and indicators for each factor. Those of one C(x) make one factor."""
    together: dict[str, list[int]] = {}
    for k, (term, _) in enumerate(terms):
        together.setdefault(term.whole_name, []).append(k)
    w = mean_one(rows.w)
    factors: dict[str, _Modelled] = {}
    for name, places in together.items():
        members = [terms[k][0] for k in places]
        if members[0].unordered or members[0].indicator is not None:
            factors[name] = _factor(name, members, rows.X[:, places], w)
    numbers = {name: rows.X[:, places[0]] for name, places in together.items() if name not in factors}
    n_indicators = sum(max(factor.part.columns.shape[1] - 1, 0) for factor in factors.values())
    curves = dict(zip(numbers, curves_of(list(numbers.values()), rows, len(together), n_indicators)))
    modelled = dict(factors)
    for name, x in numbers.items():
        term, sign = terms[together[name][0]]
        subject = Subject(
            name, _written(name, term), sign, term.levels is not None or _is_binary(x), labels=term.levels
        )
        modelled[name] = _Modelled(subject, Part(curves[name].at(x), x, x if _is_binary(x) else None))
    return [modelled[name] for name in together]


def _factor(name: str, terms: Sequence[Term], X: Floats, w: Floats) -> _Modelled:
    """The levels that have no column of their own share the code after the last."""
    term = terms[0]
    labels = (*(term.levels or ()), "others")
    others = len(labels) - 1
    codes = X[:, 0] if term.unordered else others + X @ np.array([(t.indicator or 0) - others for t in terms])
    levels = main_levels(codes, w, MOST_LEVELS)
    part = Part(
        Indicators.of(codes, w, levels).at(codes),
        codes=np.where(np.isin(codes, levels) | np.isnan(codes), codes, others),
    )
    return _Modelled(Subject(name, _written(name, term), has_levels=True, labels=labels), part)


def _written(name: str, term: Term) -> str:
    return quoted(term.source) if isinstance(term.source, str) else name


def _is_binary(x: Floats) -> bool:
    return len(np.unique(x[~np.isnan(x)])) <= 2


def _covariates(design: Design, rows: Sample) -> Iterator[_Modelled]:
    """Each term of `adjust`, with its columns as the fit has them."""
    coding, raw = design.preparation.coding, design.unprepared.raw
    if not isinstance(coding, CovariateCoding) or raw is None:
        return
    blocks = [block for block, _ in coding.described(np.nan_to_num(raw[:1]))]
    for name, block in {block.term: block for block in blocks}.items():
        columns = rows.given.Z[:, [other.term == name for other in blocks]]
        only = block.parts[0] if len(block.parts) == 1 else None
        if not isinstance(only, Number | Contrast):
            yield _Modelled(Subject(name, name), Part(columns))
            continue
        term, values = design.covariates[only.variable], raw[:, only.variable]
        is_factor = _is_binary(values) or only.width() + 1 >= len(term.levels or ()) > 0
        has_levels = is_factor or term.levels is not None
        subject = Subject(name, _written(name, term), has_levels=has_levels, is_line=not has_levels, labels=term.levels)
        yield _Modelled(subject, Part(columns, codes=values if is_factor else None))
