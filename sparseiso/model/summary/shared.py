"""The parts of a summary that every kind of fit shares."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple
from typing import Any

from sparseiso.families.base import Family
from sparseiso.model.record import ExactRecord, NamedSupport, Recalibration, Record, RowCounts
from sparseiso.model.roles import Role
from sparseiso.report.tables import Table

TITLE = "Sparse Isotonic Regression Results"
_SUPPORTS_SHOWN = 5
_SIGNS = {"increasing": "+", "decreasing": "-", "free": "free"}
_STATISTICS: dict[str, tuple[str, Callable[[float], object]]] = {
    "training_error": ("Training error", "{:.1%}".format),
    "concordance": ("Concordance", "{:.3f}".format),
    "rsquared": ("R-squared", "{:.3f}".format),
    "mean_absolute_error": ("Mean abs. error (levels)", "{:.3f}".format),
    "deviance": ("Deviance", float),
    "dispersion": ("Dispersion", "{:.3g}".format),
    "ssr": ("Sum of sq. resid.", float),
}


def support_tables(record: Record, share: str, measure: str) -> list[Table]:
    """The predictors that an average uses, and the best supports. `share` and `measure` head their numbers."""
    tables = []
    if record.is_averaged:
        used = [(name, weight) for name, weight in record.inclusion.items() if name in record.directions]
        rows = [(name, record.directions[name], f"{weight:.0%}") for name, weight in used]
        tables.append(Table(rows, ["used by the averaged fit", "direction", share]))
    if len(record.supports) > 1:
        best = [
            (rank, support.objective if support.weight is None else f"{support.weight:.3f}", signed_names(support))
            for rank, support in enumerate(record.supports[:_SUPPORTS_SHOWN], 1)
        ]
        tables.append(Table(best, ["rank", measure, "best supports (+ increasing, - decreasing)"]))
    return tables


def signed_names(support: NamedSupport) -> str:
    return ", ".join(f"{name} ({_SIGNS[way]})" for name, way in zip(support.terms, support.directions))


def data_facts(family: Family[Any], rows: RowCounts) -> list[tuple[str, object]]:
    own = family.facts(rows.counts)
    counts = [fact for fact in own if fact[0].startswith("No. ")]
    others = [fact for fact in own if fact not in counts]
    facts = [("Dep. Variable", family.response), *others, ("No. Observations", rows.nobs), *counts]
    if rows.dropped:
        facts.append(("Dropped (missing)", rows.dropped))
    if rows.weights is not None:
        facts.append(("Weights", rows.weights or "given"))
    if rows.freq_weights is not None:
        facts.append(("Frequency weights", rows.freq_weights or "given"))
    if rows.zero_weight:
        facts.append(("Rows of weight 0", rows.zero_weight))
    return facts


def method_name(record: Record) -> str:
    name = {None: "IPIR", "lpsr": "LPSR", "slpsr": "S-LPSR", "slpsr-batch": "batch S-LPSR"}[record.two_stage]
    if isinstance(record, ExactRecord):
        words = [name, *["smoothed"] * record.on_grids]
    else:  # no integer programme has a part in a smooth fit
        words = [name, "smooth"] if record.two_stage else ["smooth"]
    return ", ".join(words + ["averaged"] * record.is_averaged)


def statistics(record: Record) -> list[tuple[str, object]]:
    return [(_STATISTICS[key][0], _STATISTICS[key][1](value)) for key, value in record.statistics.items()]


def formula_note(formula: str) -> str:
    text = " ".join(formula.split())
    return f"Formula: {text if len(text) <= 150 else text[:120] + ' ... ' + text[-25:]}"


def recalibration_notes(changes: Sequence[Recalibration]) -> Iterator[str]:
    for change in changes:
        level = "a new baseline" if change.intercept is None else f"an intercept of {change.intercept:.4g}"
        yield f"Recalibrated on {change.nobs:,} other rows, with {level} and a slope of {change.slope:.4g}."


def candidates(record: Record) -> str:
    return f"{record.n_candidates} of " * (record.n_candidates < record.n_predictors) + str(record.n_predictors)


def in_sample_note(record: Record) -> str:
    selection = " and follow a selection" if record.has_selected else ""
    return (
        f"The fit statistics are in-sample{selection}, so they overstate how well new data will be predicted. "
        "cross_validate() gives an honest estimate."
    )


def roles_table(record: Record, roles: Sequence[Role]) -> Table:
    score = " (score)" if record.stand_in else ""
    rows = [
        (name, way, *astuple(role)) for name, way, role in zip(record.selected, record.supports[0].directions, roles)
    ]
    return Table(rows, ["", "direction", f"rank corr.{score}", f"loss if dropped{score}", "effect"])


ROLES_NOTE = "effect: the change in the mean prediction from a predictor's 10th to its 90th percentile."
STAND_IN_NOTE = (
    "This is a risk score: the supervised-PC linear predictor was fitted as a stand-in for the times. The status, the "
    "losses and the rank correlations refer to it. Only the concordance refers to the times."
)
