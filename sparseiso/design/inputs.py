"""How a fitted model reads its predictors and covariates from any data frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.errors import SparseIsoWarning, listing, warn
from sparseiso.design.coding import level_places, numbers, refuse_infinite, spelt
from sparseiso.design.covariates.columns import CovariateCoding
from sparseiso.design.frame import Frame
from sparseiso.design.preparation import Preparation
from sparseiso.design.sample import Covariates
from sparseiso.design.terms import Term, columns_of, read, term_matrix


class Cases(NamedTuple):
    """The rows of a frame that can be predicted."""

    X: Floats
    given: Covariates
    known: Bools  # over all its rows: which these are
    n_imputed: Ints  # for each of these, how many missing values were filled in


@dataclass(frozen=True)
class Inputs:
    terms: tuple[Term, ...]
    covariates: tuple[Term, ...]  # the variables of adjust=
    preparation: Preparation

    @property
    def columns(self) -> list[str]:
        """The names of those that it reads."""
        return _columns((*self.terms, *self.covariates))

    @property
    def fitted_columns(self) -> list[str]:
        """The same without any that is only an offset, such as an exposure, which may take any value."""
        return _columns((*self.terms, *(term for k, term in enumerate(self.covariates) if k not in self._offsets)))

    @property
    def _offsets(self) -> list[int]:
        coding = self.preparation.coding
        return list(coding.formula.pure_offsets) if isinstance(coding, CovariateCoding) else []

    def read(self, frame: Frame, warns: bool = True) -> Cases:
        """`warns` is False for a second model that reads the same rows, so that a new level is reported once."""
        as_read = term_matrix(self.terms, frame), self.read_covariates(frame)
        if warns:
            self._warn_of_new_levels(as_read[0], frame)
        X, raw = self.preparation.fill(*as_read)
        needed = not self.preparation.keeps_missing  # whether a row needs a value of each predictor
        known = np.asarray(~(np.isnan(X).any(axis=1) & needed) & ~np.isnan(raw).any(axis=1))
        n_imputed = self._n_missing(np.hstack([np.isnan(as_read[0]) & needed, np.isnan(as_read[1])])[known])
        return Cases(X if known.all() else X[known], self.preparation.code(raw[known]), known, n_imputed)

    def read_covariates(self, frame: Frame) -> Floats:
        """Their variables. An offset may be minus infinity, which is the logarithm of no exposure."""
        offsets = self._offsets
        others = [k for k in range(len(self.covariates)) if k not in offsets]
        raw = np.empty((len(frame), len(self.covariates)))
        raw[:, others] = term_matrix([self.covariates[k] for k in others], frame)
        for k in offsets:
            raw[:, k] = numbers(read(self.covariates[k].source, frame), self.covariates[k].name)
            refuse_infinite(np.maximum(raw[:, k], 0), self.covariates[k].name, frame.data.index)
        return raw

    def _warn_of_new_levels(self, X: Floats, frame: Frame) -> None:
        for name, (term, x) in {term.whole_name: (term, x) for term, x in zip(self.terms, X.T) if term.levels}.items():
            if term.if_new is None or not (may_be_new := x == term.if_new).any():
                continue
            levels, labels = term.levels or (), read(term.source, frame)[may_be_new].unique()
            if new := [spelt(label) for label, k in zip(labels, level_places(labels, levels)) if k is None]:
                is_on_a_card = term.average in (0, 1) and len(levels) > 1
                warn(
                    f"{name!r} has {listing(new)}, which the fit has not seen; it knows {listing(levels)}. "
                    + ("A new level scores nothing." if is_on_a_card else "A new level gets the average effect."),
                    SparseIsoWarning,
                )

    def _n_missing(self, missing: Bools) -> Ints:
        """In each row. Terms that are made of one column, such as a factor's indicators, count once."""
        terms = (*self.terms, *self.covariates)
        by_column: dict[tuple[str, ...], Bools] = {}
        for k in np.flatnonzero(missing.any(axis=0)):
            columns = columns_of(terms[k].source)
            by_column[columns] = by_column.get(columns, False) | missing[:, k]
        return np.sum([np.zeros(len(missing), int), *by_column.values()], axis=0)


def _columns(terms: Sequence[Term]) -> list[str]:
    return list(dict.fromkeys(name for term in terms for name in columns_of(term.source)))
