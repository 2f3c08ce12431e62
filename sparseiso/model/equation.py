"""An additive smooth fit as a table, from which a reader can work out any prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Floats
from sparseiso.design.design import Design
from sparseiso.design.names import labels
from sparseiso.families.abilities import Survival, labels_of
from sparseiso.model.axes import Axis, additive_terms, along, axes_of, stratum_names
from sparseiso.model.model import Model
from sparseiso.model.terms import NamedTerm, intercept, smooth_predictor
from sparseiso.report.tables import Report, Summary, Table
from sparseiso.smooth.surface import REACH

MISSING, NEW_LEVEL = "(missing)", "(new level)"
_DIGITS = 4  # significant, of the largest contribution
_FORMULAS = {
    "identity": "{prediction} = L",
    "log": "{prediction} = exp(L)",
    "logit": "{prediction} = 1 / (1 + exp(-L))",
    "cumulative logit": "P({response} is at most a level) = 1 / (1 + exp(L - that level's threshold))",
}


class Equation(Report):
    """The whole of an additive model, as returned by ``equation``.

    The linear predictor is the intercept plus one contribution for each term.

    Attributes
    ----------
    table : DataFrame
        ``term``, ``value`` and ``contribution``. A factor has a row for each level. A number lies on straight lines
        between its rows; beyond them a predictor is flat, and a covariate goes on along its last line. A curved
        covariate is followed to the printed digits, within its training range. The values ``"(missing)"`` and
        ``"(new level)"`` have rows where the model takes them.
    intercept : float
        0 where `baseline` or `thresholds` take its place.
    baseline : DataFrame or None
        For survival, at a linear predictor of 0: ``survival`` and ``cumulative_hazard`` from each event's ``time``
        on, by any ``stratum``. With competing risks, ``survival`` is one minus the cause's incidence.
    thresholds : Series or None
        For ordered levels, the log odds of being at most each level, at a linear predictor of 0.
    """

    def __init__(self, model: Model, design: Design | None, times: Sequence[float]) -> None:
        terms = additive_terms(model, "An equation")
        self._predictor = predictor = smooth_predictor(model, "An equation")
        self._times, self._strata = times, [name.removeprefix(", ") for name in stratum_names(model)]
        axes = [_complete(model, *pair) for pair in zip(terms, axes_of(model, terms, design))]
        parts = along(model, terms, axes)
        largest = max((np.abs(part).max() for part in parts), default=0.0) or 1.0
        self._decimals = max(_DIGITS - 1 - int(np.floor(np.log10(largest))), 0)
        self._rows = [row for own in zip(terms, axes, parts) for row in _rows(*own, 10.0**-self._decimals / 4)]
        self._has_covariates = any(term.kind != "predictor" for term in terms)
        self.table = pd.DataFrame([row[:3] for row in self._rows], columns=["term", "value", "contribution"])
        self.intercept = intercept(predictor)
        self.baseline = self._baseline()
        self.thresholds = None
        if predictor.family.link_function.kind == "cumulative logit":
            levels = list(labels_of(predictor.family) or ())[:-1]
            self.thresholds = pd.Series(predictor.link_model.own, levels, name="threshold", copy=True)

    def _baseline(self) -> pd.DataFrame | None:
        if (baseline := self._predictor.baseline) is None:
            return None
        parts = [
            pd.DataFrame({"stratum": name, "time": times, "survival": np.exp(-hazard), "cumulative_hazard": hazard})
            for name, times, hazard in zip(self._strata, baseline.times, map(np.exp, baseline.log_hazards))
        ]
        return pd.concat(parts, ignore_index=True).drop(columns=["stratum"] * (self._strata == [""]))

    def summary(self) -> Summary:
        """Give the table as it is to be printed, with the formula that turns its sum into a prediction.

        Returns
        -------
        Summary
            For survival, it has the baseline at up to three round times.
        """
        family = self._predictor.family
        rows = [(term, shown, self._shown(part)) for term, _, part, shown in self._rows]
        start = [("intercept", "", self._shown(self.intercept))] * family.has_intercept
        tables = [Table([*start, *rows], ["term", "value", "contribution"])]
        formula = _FORMULAS[family.link_function.kind].format(prediction=family.axis_label(), response=family.response)
        if self.thresholds is not None:
            tables.append(Table(self.thresholds.map(self._shown).items(), ["level", "threshold"]))
        if isinstance(family, Survival) and (baseline := self._predictor.baseline) is not None:
            formula = f"the {family.risk_name} by a time = 1 - S ^ exp(L), where S is the baseline at that time"
            shares = np.exp(-np.exp(baseline.log_hazards_at(np.array(self._times))))
            at_times = [(self._strata[k] or "baseline", *map("{:.5f}".format, shares[k])) for k in baseline.seen]
            tables.append(Table(at_times, ["", *(f"S at {time:g}" for time in self._times)]))
        first = "the intercept and " * family.has_intercept
        lead = [f"Add up {first}one contribution for each term. If their sum is L, then {formula}."]
        beyond = ", and a covariate goes on along its last line" * self._has_covariates
        notes = [
            f"A number lies on the line between its two nearest rows. Beyond them a predictor is flat{beyond}.",
            "A number's first and last rows may be outside the training range, where the model is untested.",
        ]
        return Summary("Equation", tables, notes, lead)

    def _shown(self, contribution: float) -> str:
        return f"{round(contribution, self._decimals) + 0.0:.{self._decimals}f}"


def _complete(model: Model, term: NamedTerm, axis: Axis) -> Axis:
    """An axis on the term's own scale, where it is straight, with all the values that new data can have."""
    variable, preparation = term.variable, model.inputs.preparation
    count, levels = len(axis.values), axis.levels
    name, values, variables = axis.name, axis.values, axis.variables[:count]
    if len(term.places) == 1:
        name, values = variable.name, np.unique(variables[:, 0])
        if variable.indicator is not None:
            values, levels = np.array([0.0, 1.0]), None
        elif term.kind == "predictor" and levels is not None:
            values = np.arange(len(levels), dtype=float)
            if variable.if_new is not None:
                values, levels = np.r_[values, variable.if_new], (*levels, NEW_LEVEL)
        elif term.kind == "predictor":
            values = smooth_predictor(model, "An equation").surface.mains[term.places[0]].corners
        elif levels is not None:
            levels = tuple(levels[int(code)] for code in values)
        variables = values[:, None]
    elif levels is not None:
        levels = tuple(levels[int(code)] for code in values)
    fills = preparation.fills if term.kind == "predictor" else preparation.covariate_fills
    if fills is not None or (term.kind == "predictor" and preparation.keeps_missing):
        variables = np.vstack([variables, np.full(len(term.places), np.nan)])
    return replace(axis, name=name, values=values, variables=variables, levels=levels)


def _rows(term: NamedTerm, axis: Axis, parts: Floats, tolerance: float) -> Iterator[tuple[object, object, float, str]]:
    """Each is a term, a value, its contribution, and the value as it is printed."""
    (name,), x, y = labels([axis.name]), axis.values, parts[: len(axis.values)]
    if axis.levels is not None:
        own = {str(level): level for level in term.variable.levels or ()}
        yield from ((name, own.get(level, level), part, level) for level, part in zip(axis.levels, y.tolist()))
    else:
        if term.kind != "predictor":
            x, y = _straightened(x, y, tolerance)
        yield from ((name, *row) for row in zip(x.tolist(), y.tolist(), _printed(x, y, tolerance)))
    if len(parts) > len(axis.values):
        yield name, MISSING, float(parts[-1]), MISSING


def _straightened(x: Floats, y: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """Enough of a curve's points to follow it by straight lines. One that is a line reaches as far as a predictor."""
    kept = np.unique([0, len(x) - 1])
    while (errors := np.abs(np.interp(x, x[kept], y[kept]) - y)).max() > tolerance:
        kept = np.union1d(kept, errors.argmax())
    if len(kept) != 2 or (x[0], x[-1]) == (0, 1):
        return x[kept], y[kept]
    reach = np.array([-REACH, REACH])
    return x[kept] + reach * (x[-1] - x[0]), y[kept] + reach * (y[-1] - y[0])


def _printed(x: Floats, y: Floats, tolerance: float) -> list[str]:
    """With the fewest digits that keep the line where it is."""
    for digits in range(_DIGITS, 18):
        rounded = np.array([float(f"{value:.{digits}g}") for value in x])
        moved = np.r_[np.interp(x, rounded, y) - y, np.interp(rounded, x, y) - y]
        if (np.diff(rounded) > 0).all() and np.abs(moved).max() <= tolerance:
            break
    return [f"{value + 0.0:.17g}" if digits > 15 else f"{value + 0.0:.15g}" for value in rounded]
