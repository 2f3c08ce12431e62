"""How the columns that a model reads were spread in training, to set beside new data."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.design.design import Design
from sparseiso.design.terms import Term, columns_of

BINS = 10


@dataclass(frozen=True)
class Profile:
    term: Term  # reads the column
    cuts: Floats  # the upper end of each bin but the last. Labels have a bin each, and one for any new level
    shares: Floats  # of the observed weight, in each bin
    is_flag: bool = False  # whether it was only ever 0 or 1

    @classmethod
    def of(cls, term: Term, x: Floats, w: Floats) -> "Profile":
        known = ~np.isnan(x)
        values = np.unique(x[known])
        if term.levels is not None:
            cuts = np.arange(len(term.levels), dtype=float)
        elif len(values) <= BINS:
            cuts = values[:-1]
        else:
            deciles = np.quantile(x[known], np.arange(1, BINS) / BINS, weights=w[known], method="inverted_cdf")
            cuts = np.unique(np.minimum(deciles, values[-2]))
        return cls(term, cuts, binned(cuts, x, w), term.levels is None and values.tolist() == [0, 1])


def binned(cuts: Floats, x: Floats, w: Floats) -> Floats:
    known = ~np.isnan(x)
    mass = np.bincount(np.searchsorted(cuts, x[known]), w[known], len(cuts) + 1)
    return mass / (mass.sum() or np.nan)


def observed_columns(design: Design, names: Collection[str]) -> list[tuple[Term, Floats]]:
    """These columns in the fitted rows, as they were read: x, where the formula has np.log(x) or C(x)."""
    rows = design.unprepared
    variables = [*zip(design.terms, rows.X.T), *zip(design.covariates, () if rows.raw is None else rows.raw.T)]
    found: dict[str, tuple[Term, Floats]] = {}
    for term, x in variables:
        columns = columns_of(term.source)
        if not any(column in names for column in columns):
            continue
        name = columns[0] if len(columns) == 1 and term.name.startswith("C(") else term.whole_name
        if term.indicator is not None:
            x = x * term.indicator + (found[name][1] if term.indicator and name in found else 0)
            found[name] = Term(name, term.source, term.levels, unordered=True), x
        elif term.levels is None and all(column in design.originals for column in columns):
            found |= {key: (Term(key, key), design.originals[key][design.weighted]) for key in columns}
        else:
            found[name] = Term(name, term.source, term.levels, unordered=term.levels is not None), x
    return [(term, x) for term, x in found.values() if all(column in names for column in columns_of(term.source))]


def profiles(design: Design, names: Collection[str]) -> tuple[Profile, ...]:
    return tuple(Profile.of(term, x, design.sample.w) for term, x in observed_columns(design, names))
