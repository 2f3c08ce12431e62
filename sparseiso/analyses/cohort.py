"""The table of a cohort: its response and the model's columns, beside those of an outside cohort."""

from collections.abc import Iterator, Sequence

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.design.design import Design
from sparseiso.design.frame import Frame
from sparseiso.design.profiles import observed_columns
from sparseiso.design.sample import Sample
from sparseiso.design.terms import Term, main_levels
from sparseiso.families.abilities import Survival, labels_of
from sparseiso.model.model import Model
from sparseiso.model.newdata import observed_rows
from sparseiso.model.record import RowCounts
from sparseiso.report.tables import Table, cell

_MOST_LEVELS, _MOST_COLUMNS = 8, 30


def cohort_table(design: Design, model: Model, counts: RowCounts, first: Sequence[str], new: Frame | None) -> Table:
    """Of a model with many columns, the `first` are kept. Rows are counted without their weights."""
    columns = sorted(observed_columns(design, set(model.inputs.columns)), key=lambda own: own[0].name not in first)
    terms = [term for term, _ in columns[:_MOST_COLUMNS]]
    cohorts = {"training": (design.sample, [x for _, x in columns[:_MOST_COLUMNS]])}
    if new is not None:
        cases = model.inputs.read(new, warns=False)
        rows, places = observed_rows(model.response, cases.known, cases.given, new, counts)
        cohorts["new data"] = rows, [term.values(new)[places] for term in terms]
    outcomes = [list(_outcome(rows)) for rows, _ in cohorts.values()]
    terms = [*(term for term, _ in outcomes[0]), *terms]
    values = [[*(x for _, x in own), *rest] for own, (_, rest) in zip(outcomes, cohorts.values())]
    lines = [line for term, *each in zip(terms, *values) for line in _lines(term, each)]
    headings = ["", *(f"{name} (n = {rows.n:,})" for name, (rows, _) in cohorts.items())]
    return Table(lines, headings, "The cohort: median (quartiles), or rows (share)")


def _outcome(rows: Sample) -> Iterator[tuple[Term, Floats]]:
    family = rows.family
    if isinstance(family, Survival):
        time, event = family.times(rows.outcome)
        yield Term("time followed", ""), time
        yield Term("events", ""), 1.0 * event
    elif (levels := labels_of(family)) is not None:
        yield Term(family.response, "", levels), 1.0 * np.asarray(rows.strata)
    else:
        yield Term(family.response, ""), rows.y


def _lines(term: Term, each: Sequence[Floats]) -> Iterator[tuple[str, ...]]:
    def counted(name: str, masks: Sequence[np.ndarray]) -> tuple[str, ...]:
        return name, *(f"{mask.sum():,} ({mask.mean():.0%})" for mask in masks)

    known = [x[~np.isnan(x)] for x in each]
    if term.levels is not None:
        codes = np.sort(main_levels(each[0], np.ones(len(each[0])), _MOST_LEVELS))
        yield from (counted(f"{term.name}: {term.levels[int(code)]}", [x == code for x in each]) for code in codes)
        others = [~np.isin(x, codes) & ~np.isnan(x) for x in each]
        if any(mask.any() for mask in others):
            yield counted(f"{term.name}: any other", others)
    elif all(np.isin(x, (0, 1)).all() for x in known):
        yield counted(term.name if not term.source else f"{term.name}: 1", [x == 1 for x in each])
    else:
        quartiles = (map(cell, np.quantile(x, [0.5, 0.25, 0.75])) if len(x) else None for x in known)
        yield term.name, *("" if own is None else "{} ({} to {})".format(*own) for own in quartiles)
    if any(np.isnan(x).any() for x in each):
        yield counted(f"{term.name}: missing", [np.isnan(x) for x in each])
