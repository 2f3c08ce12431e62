"""A score card in words, as tables, and as a figure."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparseiso.design.terms import Term
from sparseiso.families.abilities import Survival
from sparseiso.model.card import COMPARISONS, Condition
from sparseiso.model.model import CardRecord
from sparseiso.model.summary import shared
from sparseiso.report import plots
from sparseiso.report.tables import Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TOTALS = 25  # rows of a summary's table of totals, which with the lines fill half a page


def lines_of(record: CardRecord) -> pd.DataFrame:
    """A row a condition, with each variable's together."""
    rows = []
    for line in record.model.predictor.conditions:
        term = record.model.terms[line.variable]
        name = term.name if term.indicator is None else _factor_name(term)
        text = _in_words(line, term, line.variable in record.flags)
        or_missing = line.if_missing and record.model.inputs.preparation.keeps_missing
        rows.append(
            (name, text + ", or missing" * (or_missing and bool(line.levels or line.test in COMPARISONS)), line.points)
        )
    return pd.DataFrame(rows, columns=["predictor", "condition", "points"]).astype({"points": int})


def _factor_name(term: Term) -> str:
    return term.source if isinstance(term.source, str) else term.source.name


def _in_words(line: Condition, term: Term, is_flag: bool) -> str:
    name = term.name
    if line.test not in COMPARISONS and not line.levels:
        return f"{name} is missing" if line.if_missing else f"{name} is not missing"
    if term.levels is not None:
        codes = np.arange(len(term.levels) + term.unordered, dtype=float)
        holds = line.holds(term.from_codes(codes))
        text = _levels(_factor_name(term), term.levels, holds[: len(term.levels)], term.unordered and holds[-1])
    elif is_flag and line.holds(np.array([0.0, 1.0])).sum() == 1 and line.cut in (0, 1):
        text = f"{name} = {int(line.holds(np.ones(1))[0])}"
    else:
        text = f"{name} {line.test} {np.format_float_positional(line.cut, trim='-')}"
    return text


def _levels(name: str, levels: Sequence[object], holds: Iterable[object], if_new: bool) -> str:
    """A condition that a new level meets is put by what it excludes, so that it is true as printed."""
    inside, outside = ([str(level) for level, held in zip(levels, holds) if held == side] for side in (True, False))
    if if_new:
        return f"{name} is not {' or '.join(outside)}" if inside else f"{name} is none of the known levels"
    return f"{name} is {' or '.join(inside)}"


def card_summary(record: CardRecord, lines: pd.DataFrame, risks: pd.DataFrame) -> Summary:
    model = record.model
    family = model.response.family
    right = [("Family", family.name), ("Lines", len(lines))]
    tables = [
        Table.of_facts(shared.data_facts(family, record.rows), right),
        Table(lines[["condition", "points"]].itertuples(index=False), ["add up each line that holds", "points"]),
    ]
    totals = np.unique(risks.index.get_level_values("points"))
    shown = totals[np.unique(np.linspace(0, len(totals) - 1, _MOST_TOTALS).round().astype(int))]
    table = risks[risks.index.get_level_values("points").isin(shown)].reset_index()
    table.columns = [
        f"{_predicts(record)} by {key:g}" if record.times and isinstance(key, float) else key for key in table.columns
    ]
    tables.append(Table.of_frame(table.rename(columns={"prediction": family.words.prediction}), index=None))
    notes = [shared.formula_note(record.formula)]
    per_point = model.predictor.per_point
    size = np.exp(per_point) if family.words.is_ratio else per_point * family.stretch
    notes.append(f"The {family.words.effect} for each point is {size:.4g}.")
    if len(shown) < len(totals):
        notes.append(f"{len(shown)} of the {len(totals)} totals are shown; risks() has them all.")
    if offsets := offset_names(record):
        notes.append(f"The table is for an offset of 0. Add {' + '.join(offsets)} on the scale of the link.")
    if model.inputs.preparation.keeps_missing:
        notes.append("A missing value meets only the conditions that say so.")
    notes.append("The rows are those of training. evaluate() and cross_validate() validate the card as printed.")
    return Summary("Score Card", tables, notes)


def _predicts(record: CardRecord) -> str:
    family = record.model.response.family
    return family.risk_name if isinstance(family, Survival) else family.axis_label()


def offset_names(record: CardRecord) -> list[str]:
    inputs = record.model.inputs
    return [term.name for term in inputs.covariates if term.levels is None]


def _typeset(condition: str) -> str:
    """With its comparison as a journal prints it. That is the last one, since a name may hold others."""
    return re.sub(r" ([<>])=( \S+(, or missing)?)$", lambda found: f" {'≤≥'[found[1] == '>']}{found[2]}", condition)


def card_plot(record: CardRecord, lines: pd.DataFrame, risks: pd.DataFrame, ax: "Axes | None") -> "Axes":
    """The lines' points above, and what each total predicts below. Returns `ax`, or without one the upper axes."""
    import matplotlib.pyplot as plt

    height = 0.5 + 0.3 * max(len(lines), 1)
    if ax is None:
        figure = plt.figure(figsize=(7, height + 3.2), layout="constrained")
        upper, lower = figure.subplots(2, height_ratios=[height, 2.3])
    else:
        ax.set_axis_off()
        upper, lower = ax.inset_axes((0.4, 0.55, 0.6, 0.45)), ax.inset_axes((0, 0, 1, 0.4))
    upper.set_title("points for each line that holds", loc="left", fontsize="medium")
    upper.spines[["top", "right", "bottom"]].set_visible(False)
    upper.set_xticks([])
    upper.bar_label(upper.barh(range(len(lines)), lines["points"], 0.65, color=plots.BLUE), padding=3)
    upper.set_yticks(range(len(lines)), [plots.label(_typeset(text), 48) for text in lines["condition"]])
    upper.invert_yaxis()
    upper.margins(x=0.08)
    upper.tick_params(axis="y", length=0)
    plots.axes(lower, "total points", plots.label(_predicts(record), 34))
    strata = risks.groupby(level="stratum", sort=False) if risks.index.nlevels > 1 else [("", risks)]
    curves = {
        f"{stratum}{', ' * bool(stratum)}by {key:g}" if record.times else "predicted": (
            part.index.get_level_values("points"),
            part[key],
        )
        for stratum, part in strata
        for key in (record.times[-1:] if stratum else record.times) or ["prediction"]
    }
    plots.lines(lower, curves)
    if "observed" in risks:
        seen = risks[risks["rows"] > 0]
        sizes = 8 + 70 * seen["rows"] / seen["rows"].max()
        lower.scatter(seen.index, seen["observed"], sizes, color=plots.GREY, alpha=0.7, linewidths=0)
        lower.legend(
            [*lower.lines, *lower.collections],
            ["predicted", "observed in training (larger: more rows)"],
            frameon=False,
            fontsize="small",
        )
    lower.locator_params(axis="x", integer=True)
    lower.grid(color="#E6E6E6", lw=0.5)
    lower.set_axisbelow(True)
    lower.set_title("what the total predicts", loc="left", fontsize="medium")
    return upper if ax is None else ax
