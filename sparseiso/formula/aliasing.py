"""What the training rows can tell of the covariates, where some of their columns determine others.

An empty cell of an interaction, or a factor nested in another, makes a column redundant, and the coding leaves it out.
Which one goes depends on the order of the terms and levels. No fitted value does, but a contrast's value can, and that
contrast is then not estimable (Searle, 1971).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints, sum_by
from sparseiso.formula.covariates import CovariateCoding

_ROUNDING = 1e-6  # relative to a column's spread


@dataclass(frozen=True)
class Aliasing:
    """Its methods take an entry for each of the formula's columns, kept or not, and answer in the model's columns."""

    coding: CovariateCoding
    raw: Floats  # of the training rows, imputed

    def contrast(self, change: Floats) -> Floats | None:
        """None unless the change moves each redundant column as it would in the training rows."""
        coded = change[self.coding.kept] / self.coding.scale @ self._rotation
        loadings, spread = self._loadings
        implied = coded @ loadings
        is_estimable = np.abs(change[self._dropped] - implied) <= _ROUNDING * (spread + np.abs(implied))
        return coded if is_estimable.all() else None

    def hypotheses(self, own: Bools) -> Floats:
        """Independent contrasts, which are all 0 if the `own` columns add nothing to the others."""
        from scipy.linalg import null_space

        slopes = self._rotation[own[self.coding.kept]]
        loadings, spread = self._loadings
        shared = (slopes @ loadings / np.where(spread > 0, spread, 1))[:, ~own[self._dropped]]
        shared = shared[:, (np.abs(shared) > _ROUNDING).any(axis=0)]
        return null_space(shared.T, _ROUNDING).T @ slopes if shared.size else slopes

    @cached_property
    def _rotation(self) -> Floats:
        return self.coding.standardised_slopes(np.eye(len(self.coding.kept)))

    @cached_property
    def _dropped(self) -> Ints:
        return np.setdiff1d(np.arange(self.coding.formula.columns(self.raw[:1]).shape[1]), self.coding.kept)

    @cached_property
    def _loadings(self) -> tuple[Floats, Floats]:
        """Each redundant column's coefficients on the model's columns, within strata; and its spread."""
        if not len(self._dropped):
            return np.empty((len(self.coding.kept), 0)), np.empty(0)
        given, dropped = self.coding.apply(self.raw), self.coding.formula.columns(self.raw)[:, self._dropped]
        columns = np.column_stack([given.Z, dropped - dropped[0]])
        _, stratum, sizes = np.unique(given.stratum, return_inverse=True, return_counts=True)
        columns -= (sum_by(stratum, columns, len(sizes)) / sizes[:, None])[stratum]
        model, redundant = np.split(columns, [len(self.coding.kept)], axis=1)
        return np.linalg.lstsq(model, redundant)[0], np.ptp(dropped, axis=0)
