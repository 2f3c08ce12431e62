"""What the data suggest is not as the user meant it, as steps whose notes the summary shows."""

import re
from collections.abc import Iterator

import numpy as np

from sparseiso.core.errors import listing
from sparseiso.estimators import steps
from sparseiso.estimators.link import regression_of
from sparseiso.estimators.steps import Step
from sparseiso.families.abilities import Survival, labels_of, require
from sparseiso.formula.covariates import CovariateCoding
from sparseiso.formula.design import Design
from sparseiso.formula.frame import quoted
from sparseiso.formula.terms import Term
from sparseiso.solvers.smooth import separation

_MOST_CODES = 7  # the longest of the usual rating scales; a response with more values passes for a measurement
_ROWS_PER_CODE = 4  # with fewer, a measurement could have so few values by chance
_LEVELS_SHOWN = 5


def about_family(design: Design) -> Iterator[Step]:
    """For a family that was chosen automatically."""
    family = design.sample.family
    source = design.response.sources[0]
    if family.name != "gaussian" and labels_of(family) != (0, 1):
        return
    values = np.unique(design.sample.y)
    if values[0] < 0 or (values != values.round()).any():
        return
    is_run = values[0] <= 1 and values[-1] - values[0] == len(values) - 1
    if re.search(r"\boffset\(\s*(\w+\.)?(log|ln)", design.adjust or ""):
        yield steps.counts_without_family(family.response)
    elif is_run and isinstance(source, str) and 2 < len(values) <= min(_MOST_CODES, design.sample.n / _ROWS_PER_CODE):
        yield steps.codes_as_amounts(quoted(source), int(values[0]), int(values[-1]))


def about_covariates(design: Design) -> Iterator[Step]:
    """Any separation, with the terms and the levels that cause it; and any strata without events."""
    sample = design.sample
    coding = design.preparation.coding
    if sample.raw is None or not isinstance(coding, CovariateCoding):
        return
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
        yield steps.separated(listing(terms), _any_of(levels), separation.PRIOR_SD)
    if variables := coding.formula.strata:
        event = require(sample.family, Survival, "strata()").times(sample.outcome)[1]
        strata, first_rows = np.unique(sample.given.stratum, return_index=True)
        rows = first_rows[~np.isin(strata, sample.given.stratum[event])]
        if named := [" and ".join(_level(design.covariates[k], raw[row, k]) for k in variables) for row in rows]:
            yield steps.eventless_strata(_any_of(named))


def _level(term: Term, code: float) -> str:
    return f"{term.name} = {code:g}" if term.levels is None else f"{term.name} = {term.levels[int(code)]!r}"


def _any_of(levels: list[str]) -> str:
    hidden = len(levels) - _LEVELS_SHOWN
    return " or ".join(levels[:_LEVELS_SHOWN]) + (f" or {hidden:,} more" if hidden > 0 else "")
