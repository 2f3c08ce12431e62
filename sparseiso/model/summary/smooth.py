"""The summary of a smooth fit: every term, on the scale that its field reads."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from sparseiso.families.abilities import labels_of
from sparseiso.families.base import Words
from sparseiso.model.labelling import LEVELS_SHOWN
from sparseiso.model.model import FittedEffect, Model
from sparseiso.model.record import Record, SmoothRecord
from sparseiso.model.roles import Role
from sparseiso.model.summary import proof, shared
from sparseiso.model.summary.data_notes import about_data, about_humps, separation
from sparseiso.report.tables import NOT_BOUNDED, Summary, Table, share


def summarise(
    record: SmoothRecord,
    model: Model,
    effects: Sequence[FittedEffect],
    roles: Callable[[], Sequence[Role]],
    humped: Mapping[str, str],
) -> Summary:
    """A file of format 2 has no `effects`, and a stand-in score has no ratios. Those show the `roles` instead."""
    words = model.response.family.words
    if effects and not record.stand_in:
        terms = _effects_table(record, effects, words)
        reading = (
            f"Each {words.effect} is the fitted one from low to high, for a number its 10th to its 90th percentile, "
            "with the other terms held fixed. These are shrunk, for prediction. effects() has unshrunk ones, with "
            "intervals and p-values."
        )
        reading = " ".join([reading, *_reading_rows(record, model, effects)])
    else:
        terms, reading = shared.roles_table(record, roles()), shared.ROLES_NOTE
    tables = [_header(record, model), terms, *shared.support_tables(record, "weight of its supports", "weight")]
    notes = [
        shared.formula_note(record.formula),
        *shared.recalibration_notes(record.recalibrations),
        *["The rows and fit statistics above are those of the original fit."] * bool(record.recalibrations),
        *about_humps(humped),
        *about_data(record, model),
        *_method_notes(record),
    ]
    notes += [shared.STAND_IN_NOTE] if record.stand_in else words.fit_notes
    notes.append(reading)
    if record.has_selected:
        notes.append(shared.in_sample_note(record))
    return Summary(shared.TITLE, tables, notes)


def _header(record: SmoothRecord, model: Model) -> Table:
    family = model.response.family
    right: list[tuple[str, object]] = [("Family", family.name), ("Method", shared.method_name(record))]
    left = shared.data_facts(family, record.rows)
    if record.has_selected:
        left += [("Candidates", shared.candidates(record)), ("Selected (s)", len(record.selected))]
    if record.is_averaged:
        left.append(("Predictors used", len(record.directions)))
    return Table.of_facts(left, right + shared.statistics(record))


def _effects_table(record: SmoothRecord, effects: Sequence[FittedEffect], words: Words, title: str = "") -> Table:
    ways = [effect.direction or record.directions.get(effect.name, "covariate") for effect in effects]
    with np.errstate(over="ignore"):
        sizes = [float(np.exp(effect.change)) if words.is_ratio else effect.change for effect in effects]
    cells = [NOT_BOUNDED if np.isnan(size) else size for size in sizes]
    rows = [(effect.name, way, effect.low, effect.high, cell) for effect, way, cell in zip(effects, ways, cells)]
    table = pd.DataFrame(rows, columns=["", "direction", "low", "high", words.effect], dtype=object)
    if record.n_imputations:
        table["missing information"] = [share(effect.missing_information) for effect in effects]
    return Table.of_frame(table, title, index=None)


def _reading_rows(record: SmoothRecord, model: Model, effects: Sequence[FittedEffect]) -> Iterator[str]:
    ways = {effect.direction for effect in effects}
    if "free" in ways:
        yield 'A free predictor\'s range is split at its median; plot(kind="terms") shows its whole curve.'
    if "missing" in ways:
        yield "A missing value is set against the median, or a factor's reference level."
    for term in model.terms:
        if term.unordered and term.name in record.selected and (count := len(term.levels or ())) > LEVELS_SHOWN:
            yield f"Of the {count:,} levels of {term.name}, the {LEVELS_SHOWN} commonest are shown."


def _method_notes(record: SmoothRecord) -> Iterator[str]:
    if record.two_stage:
        yield proof.sentence(record)
        yield from proof.degeneracy(record.programme)
    elif record.has_selected:
        strongest = f", drawn from the {record.n_considered} most promising candidates"
        forced = f", with {', '.join(record.include)} forced in" if record.include else ""
        yield (
            f"Not proved optimal: the selected predictors come nearest to a model of all the candidates, of "
            f"{record.n_weighed} supports"
            f"{strongest if record.n_considered < record.n_candidates else ''}{forced}."
        )
    if record.preconditioned and record.has_selected:
        yield "The supports were shortlisted on the supervised-PC prediction."
    if record.bins is not None and record.has_selected:
        yield f"The supports were shortlisted on {record.bins} quantile bins of each predictor."
    if record.average_all and record.has_selected:
        net = ", and a sparse linear model that may draw on other columns" if record.has_net else ""
        yield (
            f"Predictions use {len(record.directions)} predictors: a model of {record.n_considered} candidates"
            f"{net}. The selected predictors are only those that best stand in for it."
        )
    elif record.average > 1:
        yield f"Predictions and fit statistics are those of the weighted mean over the {record.average} best supports."


def summarise_classes(
    record: Record, model: Model, parts: Sequence[tuple[SmoothRecord, Sequence[FittedEffect]]]
) -> Summary:
    """A block for each class."""
    family, first = model.response.family, parts[0][0]
    left = [*shared.data_facts(family, record.rows), ("Candidates", shared.candidates(record))]
    right = [
        ("Family", family.name),
        ("Selected per class", len(first.selected)),
        ("Predictors used", len(model.terms)),
    ]
    tables = [Table.of_facts(left, [*right, *shared.statistics(record)])]
    for label, count, (own, effects) in zip(labels_of(family) or (), record.rows.counts["classes"], parts):
        tables.append(_effects_table(own, effects, family.words, f"{label} ({count:,} rows) against the rest"))
    notes = [
        shared.formula_note(record.formula),
        *about_data(record, model),
        *(note for own, _ in parts for note in separation(own.doubts)),
        "Each odds ratio is the fitted one from low to high, for a number its 10th to its 90th percentile. They are "
        "shrunk; fit.classes has each class's own fit, with its effects(), plots and score card.",
        "A softmax joins the classes. A class's own odds are monotone in its predictors, but its joined probability "
        "need not be.",
        shared.in_sample_note(first),
    ]
    return Summary(shared.TITLE, tables, notes)
