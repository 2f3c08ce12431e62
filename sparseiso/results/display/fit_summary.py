"""The words and tables of a sparse isotonic fit's summary."""

import math
from collections.abc import Callable, Iterator

import pandas as pd

from sparseiso.results.display import proof
from sparseiso.results.display.tables import Summary, Table
from sparseiso.results.records.model import Model
from sparseiso.results.records.record import NamedSupport, Record, RowCounts

_SUPPORTS_SHOWN = 5
_STATISTICS: dict[str, tuple[str, Callable[[float], object]]] = {
    "training_error": ("Training error", "{:.1%}".format),
    "concordance": ("Concordance", "{:.3f}".format),
    "rsquared": ("R-squared", "{:.3f}".format),
    "mean_absolute_error": ("Mean abs. error (levels)", "{:.3f}".format),
    "deviance": ("Deviance", float),
    "dispersion": ("Dispersion", "{:.3g}".format),
    "ssr": ("Sum of sq. resid.", float),
}


def summarise(record: Record, model: Model, tidy: pd.DataFrame, bounds: str) -> Summary:
    headings = ["direction", "rank corr.", "loss if dropped", "effect"]
    if record.took("stood in"):
        headings = ["direction", "rank corr. (score)", "loss if dropped (score)", "effect"]
    tables = [
        _header(record, model.response.name, model.response.family.name),
        Table.of_frame(tidy.set_axis(headings, axis=1)),
    ]
    if record.took("averaged"):
        tables.append(_uses(record))
    if len(record.supports) > 1:
        tables.append(_runners_up(record))
    return Summary("Sparse Isotonic Regression Results", tables, [*_notes(record, model), bounds])


def _uses(record: Record) -> Table:
    used = [(name, share) for name, share in record.inclusion.items() if name in record.directions]
    rows = [(name, record.directions[name], f"{share:.0%}") for name, share in used]
    heading = "weight of its supports" if record.took("smooth") else f"share of {record.average} supports"
    return Table(rows, ["used by the averaged fit", "direction", heading])


def _runners_up(record: Record) -> Table:
    rows = []
    for rank, support in enumerate(record.supports[:_SUPPORTS_SHOWN], 1):
        rows.append(
            (rank, support.objective if support.weight is None else f"{support.weight:.3f}", signed_names(support))
        )
    return Table(
        rows, ["rank", "weight" if record.took("smooth") else "loss", "best supports (+ increasing, - decreasing)"]
    )


def signed_names(support: NamedSupport) -> str:
    return ", ".join(
        f"{name} ({'+' if way == 'increasing' else '-'})" for name, way in zip(support.terms, support.directions)
    )


def data_facts(response: str, rows: RowCounts) -> list[tuple[str, object]]:
    counts = [fact for fact in rows.facts if fact[0].startswith("No. ")]
    others = [fact for fact in rows.facts if fact not in counts]
    facts = [("Dep. Variable", response), *others, ("No. Observations", rows.nobs), *counts]
    if rows.dropped:
        facts.append(("Dropped (missing)", rows.dropped))
    if rows.weights is not None:
        facts.append(("Weights", rows.weights or "given"))
    if rows.zero_weight:
        facts.append(("Rows of weight 0", rows.zero_weight))
    return facts


def method_name(record: Record) -> str:
    name = {"ipir": "IPIR", "lpsr": "LPSR", "slpsr": "S-LPSR", "slpsr-batch": "batch S-LPSR"}[record.method]
    words = [step for step in ("smooth", "smoothed", "averaged") if record.took(step)]
    # No integer programme has a part in a smooth fit.
    return ", ".join(words if record.took("smooth") and record.method == "ipir" else [name, *words])


def statistics(record: Record) -> list[tuple[str, object]]:
    return [(_STATISTICS[key][0], _STATISTICS[key][1](value)) for key, value in record.statistics.items()]


def formula_note(formula: str) -> str:
    text = " ".join(formula.split())
    return f"Formula: {text if len(text) <= 150 else text[:120] + ' ... ' + text[-25:]}"


def _header(record: Record, response: str, family: str) -> Table:
    screened = f"{record.n_candidates} of " if record.n_candidates < record.n_predictors else ""
    left = [
        *data_facts(response, record.rows),
        ("Candidates", f"{screened}{record.n_predictors}"),
        ("Selected (s)", len(record.supports[0].terms)),
        ("Method", method_name(record)),
        ("Solver", {"cbc": "CBC", "evidence": "none"}.get(record.proof.solver, record.proof.solver)),
        ("Status", proof.status(record).replace("_", " ")),
    ]
    loss = f"{record.loss}, of the score" if record.took("preconditioned") else record.loss
    right: list[tuple[str, object]] = [("Loss", loss), ("Objective", record.supports[0].objective)]
    if record.took("smooth"):
        right = [("Family", family)]
    if not math.isnan(record.proof.lower_bound):
        right.append(("Lower bound", record.proof.lower_bound))
    if record.lp_objective is not None:
        right.append(("LP objective", record.lp_objective))
    right += statistics(record)
    if not math.isnan(record.comparable):
        right.append(("Comparable pairs", f"{record.comparable:.1%}"))
    return Table.of_facts(left, right)


def _notes(record: Record, model: Model) -> Iterator[str]:
    yield formula_note(record.formula)
    yield proof.sentence(record)
    if record.proof.trouble:
        yield f"The answer is the search's alone. CBC was tried, but {record.proof.trouble}."
    if record.misdirected:
        yield proof.misdirection(record)
    yield from record.lp_doubts
    yield from (step.note for step in record.steps if step.note)
    if record.n_tied > 1:
        yield (
            f"{'At least ' if record.n_tied == record.n_best else ''}{record.n_tied} supports tie for the least loss. "
            "The one with the largest rank correlations is shown; the loss does not favour it over the others."
        )
    if record.few_comparable:
        yield proof.comparability(record)
    best = record.supports[0].terms
    for term in model.terms:
        if term.name in best and term.levels is not None and term.indicator is None:
            order = " < ".join(map(str, term.levels[:8])) + (" < ..." if len(term.levels) > 8 else "")
            yield f"{term.name} is ordered as {order}."
    yield "effect: the change in the mean prediction from a predictor's 10th to its 90th percentile."
    yield (
        "The fit statistics are in-sample and follow a selection, so they overstate how well new data will be "
        "predicted. cross_validate() gives an honest estimate."
    )
