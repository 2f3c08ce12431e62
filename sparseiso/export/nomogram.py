"""A nomogram of an additive fit: read each term's points from the top axis, add them, and read the prediction below.

This module finds what each axis says, and `rulers.py` chooses the ticks and draws them.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.design.design import Design
from sparseiso.export import rulers
from sparseiso.export.rulers import WIDTH, Scale
from sparseiso.families.abilities import CompetingRisks, Labelled, Survival, TwoClasses
from sparseiso.model.axes import Axis, additive_terms, along, axes_of, stratum_names
from sparseiso.model.model import Model
from sparseiso.model.terms import of_training_rows, smooth_predictor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GRID = 2001  # totals at which the prediction is evaluated: far finer than a page can show
_NEGLIGIBLE = 1.0  # points; terms that together span less are left out, since no ruler reads so finely
_LEAST_CHANCE = 0.001  # a probability's axis ends this far from 0 and 1


def nomogram(model: Model, design: Design | None, times: Sequence[float], ax: "Axes | None") -> "Axes":
    """`times` are those of a survival model's axes. A loaded model has no design."""
    terms = additive_terms(model, "A nomogram")
    axes = axes_of(model, terms, design)
    parts = along(model, terms, axes)
    per_point = max(map(np.ptp, parts), default=0.0) / WIDTH
    if not per_point:
        raise InputError("This fit predicts the same for every row, so it has no nomogram. See summary().")
    spans = np.array([np.ptp(part) for part in parts]) / per_point
    order = np.argsort(spans)
    hidden = set(order[spans[order].cumsum() < _NEGLIGIBLE].tolist())
    at_zero = sum(part.min() + np.ptp(part) / 2 * (k in hidden) for k, part in enumerate(parts))
    scales = [
        _term_scale(axis, (part - part.min()) / per_point)
        for k, (axis, part) in enumerate(zip(axes, parts))
        if k not in hidden
    ]
    low, high = 0.0, spans.sum()
    if design is not None:  # few rows are extreme in every term at once
        links = of_training_rows(model, design).iloc[:, 1:].sum(axis=1)
        low, high = np.clip((np.array([links.min(), links.max()]) - at_zero) / per_point, low, high)
    totals = np.linspace(*rulers.round_ends(low, high), _GRID)
    below = [Scale("Total points", totals, np.linspace(0, WIDTH, _GRID), is_points=True)]
    below += _prediction_scales(model, at_zero + per_point * totals, times)
    note = f"Not shown: {len(hidden)} of the terms, which together span less than one point." if hidden else ""
    return rulers.draw(scales, below, note, ax)


def _term_scale(axis: Axis, points: Floats) -> Scale:
    count = len(axis.values)
    levels = None if axis.levels is None else tuple(axis.levels[int(code)] for code in axis.values)
    missing = float(points[-1]) if len(points) > count else None
    return Scale(axis.name, axis.values, points[:count], levels, missing, axis.is_whole)


def _prediction_scales(model: Model, links: Floats, times: Sequence[float]) -> list[Scale]:
    """`links` are the sums of the terms, evenly across the page."""
    predictor = smooth_predictor(model, "A nomogram")
    family = predictor.family
    forecast = family.forecast(links, predictor.link_model.own)
    chances: dict[str, Floats] = {}
    if isinstance(family, TwoClasses):
        chances[family.axis_label()] = forecast.value
    elif isinstance(family, Labelled):
        at_least = family.probabilities(forecast)[:, ::-1].cumsum(axis=1)[:, ::-1]
        chances = {f"P({family.response} ≥ {level})": p for level, p in zip(family.labels[1:], at_least.T[1:])}
    elif isinstance(family, Survival) and (baseline := predictor.baseline) is not None:
        for stratum, name in enumerate(stratum_names(model)):
            known = np.array([time for time in times if time <= baseline.follow_up[stratum]])
            survival = baseline.survival(links, np.full(len(links), stratum), known)
            label, shares = (
                ("Incidence by", 1 - survival) if isinstance(family, CompetingRisks) else ("Survival at", survival)
            )
            chances |= {f"{label} {time:g}{name}": p for time, p in zip(known, shares.T)}
    across = np.linspace(0, WIDTH, len(links))
    scales = []
    for name, chance in chances.items():
        shown = np.flatnonzero((chance > _LEAST_CHANCE) & (chance < 1 - _LEAST_CHANCE))
        shown = shown[np.argsort(chance[shown])]
        if len(shown) > 1:
            scales.append(Scale(name, chance[shown], across[shown], is_prediction=True))
    return scales or [Scale(family.axis_label(), family.in_units(forecast.value), across, is_prediction=True)]
