"""What the data suggest is not as the user meant it."""

import re
from dataclasses import replace

import numpy as np

from sparseiso.design.covariates.columns import CovariateCoding
from sparseiso.design.design import Design
from sparseiso.design.terms import Term
from sparseiso.families.abilities import SeveralClasses, Survival, labels_of, require
from sparseiso.families.poisson import Rate
from sparseiso.linear import separation
from sparseiso.linear.regression import regression_of
from sparseiso.model.record import Doubts, Level

_MOST_CODES = 7  # the longest of the usual rating scales; a response with more values passes for a measurement
_SMALL_COUNT = 10  # a table of counts nearly always has a cell this small, and amounts of money do not
_ROWS_PER_CODE = 4  # with fewer, a measurement could have so few values by chance


def doubts_about(design: Design, family_stated: bool) -> Doubts:
    doubts = _about_covariates(design, Doubts() if family_stated else _about_family(design))
    return replace(doubts, weights_look_like_counts=_look_like_counts(design))


def _look_like_counts(design: Design) -> bool:
    """Whether the weights are whole; and small, named as counts, or those of a table of few distinct values."""
    w, X = design.sample.w, design.sample.X
    if design.freq_weights is not None or isinstance(design.sample.family, Rate) or (w % 1).any() or w.max() == 1:
        return False
    is_named = re.search(r"^n(um\w*|_\w+)?$|count(?!r|y)|freq", design.weights or "", re.IGNORECASE) is not None
    return bool(is_named or w.min() <= _SMALL_COUNT or all(2 * len(np.unique(x)) <= len(x) for x in X.T))


def _about_family(design: Design) -> Doubts:
    """For a family that was chosen automatically."""
    family = design.sample.family
    source = design.response.sources[0]
    if design.response.is_grouped or not family.losses or labels_of(family) not in (None, (0, 1)):
        return Doubts()
    values = np.unique(design.sample.y)
    if values[0] < 0 or (values != values.round()).any():
        return Doubts()
    is_run = values[0] <= 1 and values[-1] - values[0] == len(values) - 1
    if re.search(r"\boffset\(\s*(\w+\.)?(log|ln)", design.adjust or ""):
        return Doubts(looks_like_rate=True)
    if is_run and isinstance(source, str) and 2 < len(values) <= min(_MOST_CODES, design.sample.n / _ROWS_PER_CODE):
        return Doubts(codes=(int(values[0]), int(values[-1])))
    return Doubts()


def _about_covariates(design: Design, doubts: Doubts) -> Doubts:
    """With any separation, with the terms and the levels that cause it; and any strata without events."""
    sample = design.sample
    coding = design.preparation.coding
    if sample.raw is None or not isinstance(coding, CovariateCoding) or isinstance(sample.family, SeveralClasses):
        return doubts
    raw = design.preparation.fill(sample.X[:0], sample.raw)[1]
    regression = regression_of(sample)
    if (directions := separation.diverging(regression)).size:
        columns = zip(coding.described(raw), separation.involved(directions))
        terms = dict.fromkeys(block.term for (block, _), is_involved in columns if is_involved)
        levels = [
            _level(term, code)
            for term, codes in zip(design.covariates, raw.T)
            if term.levels is not None or len(np.unique(codes)) == 2
            for code in separation.separated_levels(regression, directions, codes)
        ]
        doubts = replace(doubts, separating=tuple(terms), separated_levels=tuple(levels))
    if variables := coding.formula.strata:
        event = require(sample.family, Survival, "strata()").times(sample.outcome)[1]
        strata, first_rows = np.unique(sample.given.stratum, return_index=True)
        rows = first_rows[~np.isin(strata, sample.given.stratum[event])]
        named = tuple(tuple(_level(design.covariates[k], raw[row, k]) for k in variables) for row in rows)
        doubts = replace(doubts, eventless_strata=named)
    return doubts


def _level(term: Term, code: float) -> Level:
    return term.name, float(code) if term.levels is None else term.levels[int(code)]
