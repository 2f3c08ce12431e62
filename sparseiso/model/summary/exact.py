"""The summary of an exact fit."""

import math
from collections.abc import Iterator, Mapping, Sequence

from sparseiso.model.model import Model
from sparseiso.model.record import ExactRecord
from sparseiso.model.roles import Role
from sparseiso.model.summary import proof, shared
from sparseiso.model.summary.data_notes import about_data, about_humps
from sparseiso.report.tables import Summary, Table


def summarise(
    record: ExactRecord, model: Model, roles: Sequence[Role], bounds: str, humped: Mapping[str, str]
) -> Summary:
    tables = [
        _header(record, model),
        shared.roles_table(record, roles),
        *shared.support_tables(record, f"share of {record.average} supports", "loss"),
    ]
    return Summary(shared.TITLE, tables, filter(None, [*_notes(record, model, humped), bounds]))


def _header(record: ExactRecord, model: Model) -> Table:
    left = [
        *shared.data_facts(model.response.family, record.rows),
        ("Candidates", shared.candidates(record)),
        ("Selected (s)", len(record.selected)),
        ("Method", shared.method_name(record)),
        ("Solver", "CBC" if record.solver == "cbc" else record.solver),
        ("Status", proof.status(record).replace("_", " ")),
    ]
    loss = f"{record.loss}, of the score" if record.preconditioned else record.loss
    right: list[tuple[str, object]] = [("Loss", loss), ("Objective", record.supports[0].objective)]
    if not math.isnan(record.lower_bound):
        right.append(("Lower bound", record.lower_bound))
    if record.programme is not None and record.programme.objective is not None:
        right.append(("LP objective", record.programme.objective))
    right += [*shared.statistics(record), ("Comparable pairs", f"{record.comparable:.1%}")]
    return Table.of_facts(left, right)


def _notes(record: ExactRecord, model: Model, humped: Mapping[str, str]) -> Iterator[str]:
    yield shared.formula_note(record.formula)
    yield proof.sentence(record)
    if record.cbc_trouble:
        yield f"The answer is the search's alone. CBC was tried, but {record.cbc_trouble}."
    if record.misdirected:
        yield proof.misdirection(record)
    yield from proof.degeneracy(record.programme)
    yield from _method_notes(record)
    if record.n_tied > 1:
        yield (
            f"{'At least ' if record.n_tied == record.n_best else ''}{record.n_tied} supports tie for the least loss. "
            "The one with the largest rank correlations is shown; the loss does not favour it over the others."
        )
    if record.few_comparable:
        yield proof.comparability(record)
    yield from about_humps(humped)
    yield from about_data(record, model)
    yield shared.ROLES_NOTE
    yield shared.in_sample_note(record)


def _method_notes(record: ExactRecord) -> Iterator[str]:
    if record.stand_in:
        yield shared.STAND_IN_NOTE
    elif record.preconditioned:
        yield (
            "Supports were selected on the supervised-PC prediction, and their losses refer to it. The final fit and "
            "'loss if dropped' are for the response."
        )
    if record.on_grids:
        yield (
            "The fit is smoothed: half a mean of isotonic fits on shifted grids, and half a monotone linear trend. "
            "Supports are ranked by its sum of squares plus a penalty on weak rank correlations. Compare 'loss if "
            "dropped' with the sum of squares alone."
        )
    elif record.bins is not None:
        yield (
            f"Supports were selected, and their losses are given, on {record.bins} quantile bins of each predictor. "
            "The final fit and 'loss if dropped' are on the raw values."
        )
    if record.is_averaged:
        yield f"Fitted values, predictions and R-squared are those of the mean over the {record.average} best supports."
