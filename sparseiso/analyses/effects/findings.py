"""What one set of rows says of each term, if those rows chose nothing. No p-value here is adjusted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from sparseiso.analyses.effects.question import CovariateTerm, Variable, bases_of, n_predictors_in, values_of
from sparseiso.core.arrays import Floats
from sparseiso.core.ranks import rank_shares
from sparseiso.design.sample import Sample
from sparseiso.linear.contrasts import EffectModel, Estimates
from sparseiso.linear.curves import Basis, Curve, curves_of

_FLAT_SHAPE = 0.05  # of a shape's range: one that changes less than this between the two values gives way to a line
Shape = tuple[Floats, Floats]  # knots, and a curve's values at them


class Finding(NamedTuple):
    """Of one term."""

    estimates: Estimates  # of its contrasts
    pvalues: Floats  # likewise
    whole: float  # the p-value for the whole curve or factor
    one_sided: bool = False  # whether that, which is then its first effect's too, tests a learnt shape


@dataclass(frozen=True)
class TermModel:
    """The regression on the covariates, and on a curve or indicators for each variable."""

    rows: Sample
    variables: Sequence[Variable]
    values: Sequence[Floats]
    bases: Sequence[Basis]

    @classmethod
    def of(cls, variables: Sequence[Variable], rows: Sample) -> "TermModel":
        """`rows` hold the variables' columns only."""
        values = values_of(variables, rows.X)
        return cls(rows, variables, values, bases_of(variables, values, rows))

    @cached_property
    def blocks(self) -> list[Floats]:
        return [basis.at(x) for basis, x in zip(self.bases, self.values)]

    @cached_property
    def model(self) -> EffectModel:
        return EffectModel(self.rows, np.column_stack(self.blocks), self._has_curves)

    def finding(self, k: int) -> Finding:
        variable = self.variables[k]
        contrasts = self._contrasts(k)
        found = self.model.estimate(contrasts, self._starts[k])
        for place in np.flatnonzero(np.isnan(variable.ends[:, 1])).tolist():
            found.put([place], self._of_missing(k, variable.ends[place, 0]))
        tested = found.value.copy()
        for place in np.flatnonzero(np.isfinite(found.error[: len(variable.ends) + len(variable.steps)])).tolist():
            tested[place] *= self.model.wald_shortfall(contrasts[place], self._starts[k])
        return Finding(found, replace(found, value=tested).pvalue(), self.jointly([k]))

    def by_shape(self, k: int, shape: Shape) -> float:
        """The one-sided p-value of a shape that other rows learnt, which costs one degree of freedom."""
        variable, x = self.variables[k], self.values[k]
        knots, curve = shape
        ends = variable.ends[0] if len(variable.ends) and variable.spans_range else knots[[0, -1]]
        if abs(np.diff(np.interp(ends, knots, curve))[0]) <= _FLAT_SHAPE * np.ptp(curve) + 1e-9:
            curve = knots
        rise = np.diff(np.interp(ends, knots, curve))[0]
        return self._of_score([k], np.interp(x, knots, curve) * np.sign(rise), variable.sign)

    def jointly(self, places: Collection[int]) -> float:
        """The p-value for none of these variables having an effect of any shape, given the others."""
        return self.model.test(np.concatenate([np.arange(*self._starts[k : k + 2]) for k in places]))

    def together(self, places: Collection[int]) -> float:
        """The same for variables that are alike, where the rows are few for so many degrees of freedom.

        Their mean rank carries an effect that they share, and the joint test finds effects that turn or cancel. The
        price of trying both is a factor of 2.
        """
        ranks = np.column_stack([_centred_ranks(self.values[k], self.rows.w) for k in places])
        mean = ranks @ np.sign(ranks[:, 0] @ ranks)
        return min(2 * self._of_score(places, mean, 0), 2 * self.jointly(places), 1.0)

    def adjusted_for(self, numbers: Mapping[int, Floats]) -> "TermModel":
        """With a curve in each of these columns too. Its own variables keep their places and their curves."""
        if not numbers:
            return self
        values = list(numbers.values())
        curves = curves_of(values, self.rows, n_predictors_in(self.variables) + len(values), 0)
        variables = [*self.variables, *(Variable((column,)) for column in numbers)]
        return TermModel(self.rows, variables, [*self.values, *values], [*self.bases, *curves])

    def with_basis(self, k: int, basis: Basis) -> "TermModel":
        return replace(self, bases=[*self.bases[:k], basis, *self.bases[k + 1 :]])

    def _contrasts(self, k: int) -> Floats:
        """Zeros leave one unknown: a level that these rows lack, or a missing value, which has its own model."""
        variable, basis, x = self.variables[k], self.bases[k], self.values[k]
        pairs = np.vstack([variable.ends, variable.steps])
        changes = basis.at(np.nan_to_num(pairs[:, 1])) - basis.at(pairs[:, 0])
        changes[np.isnan(pairs[:, 1])] = 0
        values, w = variable.background
        points = _off_centre(basis.at(variable.grid) - np.average(basis.at(values), axis=0, weights=w))
        if variable.levels is not None or len(variable.steps):
            changes[~np.isin(pairs, x).all(axis=1)] = 0
            points[~np.isin(variable.grid, x)] = 0
        return np.vstack([changes, points])

    def _of_missing(self, k: int, usual: float) -> Estimates:
        missing = np.isnan(self.values[k])
        if np.ptp(1.0 * missing) == 0:
            return Estimates.unknown(1)
        as_usual = self.bases[k].at(np.where(missing, usual, self.values[k]))
        model = self._instead([k], np.column_stack([_standardised(1.0 * missing), as_usual]))
        return model.estimate(np.array([[1 / missing.std()]]), self._n_coded)

    def _of_score(self, places: Collection[int], score: Floats, side: int) -> float:
        """The p-value of one column in place of some variables.

        Wald's test and the score test agree where there is no effect, and each fails at another kind of large one.
        """
        if len(np.unique(score[~np.isnan(score)])) < 2:
            return 1.0
        model = self._instead(places, _standardised(score)[:, None])
        tests = model.estimate(np.ones((1, 1)), self._n_coded), model.score_test(self._n_coded)
        return float(min(test.pvalue(side)[0] for test in tests))

    @property
    def _starts(self) -> list[int]:
        """Where each variable's columns start, and where the last one's end."""
        return list(accumulate((block.shape[1] for block in self.blocks), initial=self._n_coded))

    @property
    def _has_curves(self) -> bool:
        """Whether it has more parameters than the model that the user wrote."""
        return any(isinstance(basis, Curve) and basis.whitening.shape[1] > 1 for basis in self.bases)

    @property
    def _n_coded(self) -> int:
        """The covariates' columns, which come first."""
        return int(self.rows.given.Z.shape[1])

    def _instead(self, places: Collection[int], block: Floats) -> EffectModel:
        """The model with `block`, which comes first, in place of some variables."""
        others = (own for k, own in enumerate(self.blocks) if k not in places)
        return EffectModel(self.rows, np.column_stack([block, *others]), self._has_curves)


def of_covariate(model: EffectModel, term: CovariateTerm) -> Finding:
    found = model.estimate(np.nan_to_num(np.vstack([term.effects, _off_centre(term.points)])))
    columns = np.flatnonzero(term.hypotheses.any(axis=0))
    return Finding(found, found.pvalue(), model.test(columns, term.hypotheses[:, columns]))


def _off_centre(points: Floats) -> Floats:
    """A line is exactly 0 at its mean. That point is moved by a hair, so as not to be taken for an unknown one."""
    return np.where(points.any(axis=1, keepdims=True), points, 1e-12 * points[:1])


def _standardised(column: Floats) -> Floats:
    return (column - np.nanmean(column)) / np.nanstd(column)


def _centred_ranks(x: Floats, w: Floats) -> Floats:
    """0 where x is missing."""
    ranks, known = np.zeros(len(x)), ~np.isnan(x)
    if known.any():
        ranks[known] = rank_shares(x[known, None], w[known])[:, 0] - 0.5
    return ranks
