"""A score card in words, as tables, and as a figure."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparseiso.design.terms import Term
from sparseiso.families.abilities import Survival
from sparseiso.model.card import COMPARISONS, CardPredictor, Condition
from sparseiso.model.model import CardRecord, Model
from sparseiso.model.summary import shared
from sparseiso.model.terms import INTERCEPT
from sparseiso.report import plots
from sparseiso.report.tables import Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TOTALS = 25  # rows of a summary's table of totals, which with the lines fill half a page
_MOST_BANDS = 16
_WIDTHS = [digit * 10**power for power in range(12) for digit in (1, 2, 5)]
_INSTRUCTION = "add up each line that holds"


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
    table = pd.DataFrame(rows, columns=["predictor", "condition", "points"]).astype({"points": int})
    table["rows"] = record.line_rows or np.nan
    table["observed"] = record.model.response.family.in_units(np.array(record.line_observed or np.nan))
    if not (base := record.model.predictor.base):
        return table
    start = pd.DataFrame(
        [(INTERCEPT, "always", base, record.cells[:, 2].sum() or np.nan, np.nan)], columns=table.columns
    )
    return pd.concat([start, table], ignore_index=True)


def totals(model: Model[CardPredictor]) -> list[int]:
    """Those that some row could have."""
    found = {model.predictor.base}
    for k, term in enumerate(model.terms):
        lines = [line for line in model.predictor.conditions if line.variable == k]
        cuts = np.array([line.cut for line in lines])
        cases = np.r_[cuts, np.nextafter(cuts, -np.inf), np.nextafter(cuts, np.inf)]
        if term.levels is not None:
            cases = term.from_codes(np.arange(len(term.levels) + term.unordered, dtype=float))
        cases = np.r_[cases, [np.nan] * model.inputs.preparation.keeps_missing]
        scores = np.unique(sum(line.points * line.holds(cases) for line in lines)).tolist()
        found = {total + score for total in found for score in scores}
    return sorted(found)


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
    right = [("Family", family.name), ("Lines", len(model.predictor.conditions))]
    tables = [
        Table.of_facts(shared.data_facts(family, record.rows), right),
        Table.of_frame(
            lines.drop(columns="predictor").dropna(axis=1, how="all").rename(columns={"condition": _INSTRUCTION}),
            index=None,
        ),
    ]
    is_banded = risks.index.get_level_values("points").nunique() > _MOST_TOTALS
    table = (_banded(risks) if is_banded else risks).reset_index()
    table.columns = [
        f"{_predicts(record)} by {key:g}" if record.times and isinstance(key, float) else key for key in table.columns
    ]
    tables.append(Table.of_frame(table.rename(columns={"prediction": family.words.prediction}), index=None))
    notes = [shared.formula_note(record.formula), *shared.recalibration_notes(record.recalibrations)]
    per_point = model.predictor.per_point
    size = np.exp(per_point) if family.words.is_ratio else per_point * family.stretch
    notes.append(
        f"More points are safer: every {-np.log(2) / per_point:.4g} double the odds against {_predicts(record)[2:-1]}."
        if per_point < 0
        else f"The {family.words.effect} for each point is {size:.4g}."
    )
    if is_banded:
        notes.append("A band's prediction is the mean over its rows. risks() has each total.")
    if offsets := offset_names(record):
        notes.append(f"The table is for an offset of 0. Add {' + '.join(offsets)} on the scale of the link.")
    if model.inputs.preparation.keeps_missing:
        notes.append("A missing value meets only the conditions that say so.")
    if len(record.cells):
        notes.append(f"The rows are those of {'recalibration' if record.recalibrations else 'training'}.")
    notes.append("evaluate() and cross_validate() validate the card as printed.")
    return Summary("Score Card", tables, notes)


def _banded(risks: pd.DataFrame) -> pd.DataFrame:
    """Bands of a round width, which hold every row. One with no rows has the plain mean of its totals' predictions."""
    flat, keys = risks.reset_index(), list(risks.index.names)
    low, high = flat["points"].min(), flat["points"].max()
    width = next(step for step in _WIDTHS if (high - low) / step < _MOST_BANDS)
    by = [flat[key] // width if key == "points" else flat[key] for key in keys]
    bands = []
    for _, band in flat.groupby(by, sort=False):
        rows, ends = band.get("rows", pd.Series(0, band.index)), band["points"].agg(["min", "max"]).unique()
        w = rows if rows.any() else rows + 1
        means = band.drop(columns=keys).mul(w, axis=0).sum(min_count=1) / w.sum()
        own = {"points": " to ".join(map(str, ends)), "rows": int(rows.sum())}
        bands.append(band.iloc[0].to_dict() | means.to_dict() | own)
    return pd.DataFrame(bands)[list(flat)].set_index(keys)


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

    lines = lines[1:] if record.model.predictor.base else lines
    height = 0.5 + 0.3 * max(len(lines), 1)
    if ax is None:
        figure = plt.figure(figsize=(7, height + 3.2), layout="constrained")
        upper, lower = figure.subplots(2, height_ratios=[height, 2.3])
    else:
        ax.set_axis_off()
        upper, lower = ax.inset_axes((0.4, 0.55, 0.6, 0.45)), ax.inset_axes((0, 0, 1, 0.4))
    start = f", from a start of {base}" if (base := record.model.predictor.base) else ""
    upper.set_title(f"points for each line that holds{start}", loc="left", fontsize="medium")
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
