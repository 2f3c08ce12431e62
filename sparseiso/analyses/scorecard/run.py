"""From a fit to its score card, in the user's names and units."""

from dataclasses import replace

import numpy as np

from sparseiso.analyses.scorecard.maker import Card, CardMaker, Source, Units, flat_card
from sparseiso.design.covariates.columns import CovariateCoding, CovariateFormula
from sparseiso.design.design import Design
from sparseiso.design.inputs import Inputs
from sparseiso.design.preparation import Preparation
from sparseiso.design.profiles import profiles
from sparseiso.design.sample import Sample
from sparseiso.design.terms import Term, columns_of
from sparseiso.families.abilities import Survival
from sparseiso.families.times import round_times
from sparseiso.model.labelling import count_rows
from sparseiso.model.model import CardRecord, Model
from sparseiso.model.terms import named_terms


def card_maker(design: Design, model: Model, lines: int | None, max_points: int) -> CardMaker:
    leads = [term.places[0] for term in named_terms(model) if term.kind == "covariate"]
    covariates = {k: len(design.covariates[k].levels or ()) for k in leads}
    sources = [
        *(("X", k) for k, term in enumerate(design.terms) if not isinstance(term.source, str)),
        *(("raw", k) for k in leads),
    ]
    units = {source: found for source in sources if (found := _units(design, source))}
    return CardMaker(lines, max_points, covariates, units, design.preparation.fills)


def _term(design: Design, source: Source) -> Term:
    return (design.terms if source[0] == "X" else design.covariates)[source[1]]


def _units(design: Design, source: Source) -> Units | None:
    """For an expression that is a strictly monotone function of one numeric column."""
    term = _term(design, source)
    name, *others = columns_of(term.source)
    if isinstance(term.source, str) or term.levels is not None or others or name not in design.originals:
        return None
    x, original = getattr(design.unprepared, source[0])[:, source[1]], design.originals[name][design.weighted]
    if (np.isnan(x) != np.isnan(original)).any():
        return None
    x, original = np.unique(np.column_stack([x, original])[~np.isnan(x)], axis=0).T
    is_monotone = len(x) > 2 and (np.diff(x) > 0).all() and abs(np.sign(np.diff(original)).mean()) == 1
    return Units(x, original) if is_monotone else None


def record_card(design: Design, card: Card) -> CardRecord:
    sample = design.sample
    terms = []
    for k, source in enumerate(card.sources):
        term = _term(design, source)
        if term.average is not None:  # A line such as "fuel is diesel" is false of a new level.
            held_by_zero = any(line.holds(np.zeros(1))[0] for line in card.predictor.conditions if line.variable == k)
            term = term._replace(average=float(held_by_zero))
        column = columns_of(term.source)[0]
        terms.append(Term(column, column) if source in card.units else term)
    inputs = _offsets_and_strata(design)
    read = {name for term in (*terms, *inputs.covariates) for name in columns_of(term.source)}
    ranges = design.ranges([k for field, k in card.sources if field == "X"])
    model = Model(
        design.response,
        replace(inputs, terms=tuple(terms)),
        card.predictor,
        {name: ends for name, ends in ranges.items() if name in read},
    )
    values = card.values(sample)
    record = CardRecord(
        formula=design.formula,
        rows=count_rows(design),
        model=model,
        constant=Model(design.response, inputs, flat_card(sample)),
        cells=np.empty((0, 3), int),
        observed=np.empty(0),
        flags=tuple(k for k, x in enumerate(values.T) if np.isin(x[~np.isnan(x)], (0, 1)).all()),
        times=_times(sample),
        profiles=profiles(design, read),
    )
    return tallied(record, replace(sample, X=values))


def tallied(record: CardRecord, rows: Sample) -> CardRecord:
    """With what was observed at each total and on each line. `rows` hold the card's own variables."""
    predictor, family = record.model.predictor, rows.family
    keys = np.column_stack([rows.given.stratum, predictor.points(rows.X)]).astype(int)
    cells, which, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    amounts = rows.w * (family.times(rows.outcome)[1] if isinstance(family, Survival) else rows.y)
    w = rows.w * np.exp(rows.given.offset) if family.per_exposure(rows.given.offset) else rows.w
    met = [line.holds(rows.X[:, line.variable]) for line in predictor.conditions]
    return replace(
        record,
        cells=np.column_stack([cells, counts]),
        observed=np.bincount(which.ravel(), amounts) / np.bincount(which.ravel(), w),
        line_rows=tuple(int(own.sum()) for own in met),
        line_observed=tuple(float(amounts[own].sum() / w[own].sum()) if own.any() else np.nan for own in met),
    )


def _offsets_and_strata(design: Design) -> Inputs:
    """All that a card keeps of `adjust`. Its conditions say themselves what a missing value scores."""
    preparation = design.preparation
    keeps_missing = preparation.keeps_missing or preparation.fills is not None
    if not isinstance(preparation.coding, CovariateCoding):
        return Inputs((), (), Preparation(keeps_missing=keeps_missing))
    formula = preparation.coding.formula
    kept = [*formula.offsets, *formula.strata]
    places = tuple(range(len(kept)))
    formula = CovariateFormula((), places[: len(formula.offsets)], places[len(formula.offsets) :], formula.n_levels)
    fills = None if preparation.covariate_fills is None else preparation.covariate_fills[kept]
    coding = CovariateCoding(formula, np.empty(0, int), np.empty(0), np.empty(0))
    return Inputs((), tuple(design.covariates[k] for k in kept), Preparation(None, fills, coding, keeps_missing))


def _times(sample: Sample) -> tuple[float, ...]:
    """Round numbers near the quartiles of the event times; none unless the response is a time."""
    if not isinstance(sample.family, Survival):
        return ()
    time, event = sample.family.times(sample.outcome)
    return round_times(time[event])
