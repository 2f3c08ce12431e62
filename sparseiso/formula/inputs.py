"""How a fitted model reads its predictors and covariates from any data frame."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Bools, Floats
from sparseiso.formula.frame import Frame
from sparseiso.formula.terms import Term, term_matrix
from sparseiso.sample.covariates import Covariates
from sparseiso.sample.preparation import Preparation


class Cases(NamedTuple):
    """The rows of a frame that can be predicted."""

    X: Floats
    given: Covariates
    known: Bools  # over all its rows: which these are


@dataclass(frozen=True)
class Inputs:
    terms: tuple[Term, ...]
    covariates: tuple[Term, ...]  # the variables of adjust=
    preparation: Preparation

    def read(self, frame: Frame) -> Cases:
        X, raw = self.preparation.fill(term_matrix(self.terms, frame), term_matrix(self.covariates, frame))
        known = np.asarray(~np.isnan(X).any(axis=1) & ~np.isnan(raw).any(axis=1))
        return Cases(X if known.all() else X[known], self.preparation.code(raw[known]), known)
