"""What a calculator's page calls things: the model's own names, or the user's wording and units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.analyses.scorecard.summary import totals
from sparseiso.core.errors import InputError
from sparseiso.design.frame import suggest
from sparseiso.design.profiles import Profile
from sparseiso.design.terms import columns_of, shown
from sparseiso.export.description.nodes import Description, Field
from sparseiso.families.abilities import CompetingRisks, Survival
from sparseiso.model.card import CardPredictor
from sparseiso.model.model import Model
from sparseiso.report.tables import cell


@dataclass(frozen=True)
class Caption:
    """Of one input."""

    label: str
    unit: str
    is_flag: bool
    if_missing: str  # what the model makes of a missing value


@dataclass(frozen=True)
class Wording:
    title: str
    captions: tuple[Caption, ...]  # for each of the description's fields
    prediction: str
    more: tuple[str, ...]
    parts: tuple[str, ...]
    notices: tuple[str, ...]  # that hold for every case
    worth: tuple[int, ...]  # of each of a card's lines
    start: int
    most: int | None  # points


def wording(
    model: Model[Any],
    description: Description,
    profiles: Sequence[Profile],
    times: Sequence[float],
    title: object,
    labels: object,
) -> Wording:
    family, predictor = model.response.family, model.predictor
    fields = [field.name for field in description.fields]
    *timing, last = (source if isinstance(source, str) else source.name for source in model.response.sources)
    outcomes, clocks = [family.response, last, "outcome"], [*timing[::-1], "time"] * isinstance(family, Survival)
    given = _checked(labels, [*fields, *outcomes, *clocks])

    def among(names: list[str]) -> tuple[str, str] | None:
        return next((given[name] for name in names if name in given and name not in fields), None)

    cause = f" = {model.response.statuses[1]}" if isinstance(family, CompetingRisks) else ""
    outcome, unit = among(outcomes) or (last + cause if clocks else family.response, "")

    def in_words(label: str) -> str:
        """From one that was made for a plot's axis."""
        if label.startswith(chance := f"P({family.response} = "):
            return f"Probability that {outcome} is {label[len(chance) : -1]}"
        before, name, after = label.rpartition(family.response)
        if not name or after or clocks:
            return label.capitalize()
        return f"{before.capitalize() or 'Predicted '}{outcome}{f' ({unit})' * bool(unit)}"

    more, notices = [in_words(output.label) for output in description.more], []
    if isinstance(family, Survival):
        clock = among(clocks)
        when = f"{{:g}} {clock[1] or clock[0]}" if clock else f"{clocks[0]} {{:g}}"
        more = [f"{family.risk_name.capitalize()} of {outcome} by {when.replace('{:g}', f'{t:g}')}" for t in times]
        end = np.nanmin(predictor.baseline.follow_up) if predictor.baseline else np.inf
        if max(times, default=0) > end:
            ended = when.replace("{:g}", f"{end:g}")
            notices.append(f"Follow-up ended at {ended}. A risk by any later time is only that by then, and too low.")

    flags = {profile.term.name for profile in profiles if profile.is_flag}
    captions = tuple(
        Caption(*given.get(field.name, (field.name, "")), field.name in flags, _if_missing(model, field))
        for field in description.fields
    )
    parts = tuple(
        _renamed(part.label, {name: given[name][0] for name in fields if name in given}) for part in description.parts
    )
    card: tuple[tuple[int, ...], int, int | None] = (), 0, None
    if isinstance(predictor, CardPredictor):
        card = tuple(line.points for line in predictor.conditions), predictor.base, max(totals(model))
    heading = f"Calculator for {outcome}" if title is None else str(title)
    return Wording(heading, captions, in_words(description.prediction.label), tuple(more), parts, tuple(notices), *card)


def _checked(labels: object, known: list[str]) -> dict[str, tuple[str, str]]:
    if not isinstance(labels, Mapping | None):
        raise InputError("labels must be a dict from a column's name to its wording, such as {'bili': 'Bilirubin'}.")
    found = {}
    for key, value in (labels or {}).items():
        if str(key) not in known:
            raise InputError(f"labels names {key!r}, which the calculator does not have. {suggest(str(key), known)}")
        pair = (value, "") if isinstance(value, str) else value
        if not (isinstance(pair, tuple | list) and len(pair) == 2 and all(isinstance(part, str) for part in pair)):
            raise InputError(f"labels[{key!r}] must be text, or a pair of a wording and a unit.")
        found[str(key)] = pair[0], pair[1]
    return found


def _renamed(label: str, names: Mapping[str, str]) -> str:
    """A term's name, or a card's condition, which starts with one."""
    own = max((name for name in names if f"{label} ".startswith(f"{name} ")), key=len, default=None)
    return label if own is None else names[own] + label[len(own) :]


def _if_missing(model: Model[Any], field: Field) -> str:
    inputs, preparation = model.inputs, model.inputs.preparation
    for terms, fills in ((inputs.terms, preparation.fills), (inputs.covariates, preparation.covariate_fills)):
        for term, fill in zip(terms, () if fills is None else fills):
            if field.name in columns_of(term.source) and (term.indicator is None or fill):
                value = shown(term, fill) if term.indicator is None else (term.levels or ())[term.indicator]
                usual = "training median" if term.levels is None else "commonest level"
                return f"Missing: {term.whole_name} is taken to be {cell(value)}, the {usual}."
    if isinstance(model.predictor, CardPredictor):
        return "Missing: it meets only the lines that say so."
    return (
        "Missing: it has an effect of its own." if preparation.keeps_missing else "Missing: it is given a usual value."
    )
