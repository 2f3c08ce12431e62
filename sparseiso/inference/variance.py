"""The variance of a contrast in a fitted regression, for any family.

The plain sandwich estimate collapses wherever a row or a group is fitted closely, since its residual is then near 0
whatever the noise. So each unit's residuals are inflated by its leverage (CR2), and the degrees of freedom are
Satterthwaite's, which fall as few units come to carry the contrast (Bell and McCaffrey, 2002). The variance is never
taken below the model's own, and is infinite where the contrast rests on a unit that is fitted exactly.

Leverages are those of the least-squares problem that Newton's method solves. For an exponential family that is the
usual CR2. For ordered levels and survival, the correction is added to the exact score residuals.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparseiso.core.arrays import Floats, Ints, sum_by
from sparseiso.solvers.smooth.regression import FLAT, Regression

_FITTED_EXACTLY = 1e-5  # one less a leverage; any nearer to 0, and the degrees of freedom lose their digits
_MOST_UNSEEN = 0.05  # the share of a variance that may come from such units, and is then taken from the model
_FROM_FLAT_PRIOR = 1e-3  # a larger share of a variance from the nominal prior means that the likelihood has no maximum
_MANY_UNITS = 500  # past this, covariances between the units' residuals hardly matter to the degrees of freedom
# The correlation within a group that is allowed for (Imbens and Kolesár, 2016). With none, a dominant
# group counts for too much. It is fixed, since such a group also spoils its estimate.
_ALIKE = 0.3


@dataclass(frozen=True)
class Sandwich:
    regression: Regression
    design: Floats
    parameters: Floats
    precision: Floats  # of the prior, for each parameter
    units: Ints  # for each row, the independent unit that it belongs to, counting from 0
    stratum: Ints  # for each row, which baseline hazard it has

    def variances(self, contrasts: Floats) -> tuple[Floats, Floats]:
        """The variance and the degrees of freedom of each row of `contrasts`, which weighs the parameters."""
        pulls = np.linalg.solve(self._information + np.diag(self.precision), contrasts.T)
        basis, whitening = self._least_squares
        row_weights = basis @ (whitening.T @ self._in_least_squares(contrasts).T)
        inflated, unseen = self._inflated(row_weights)
        scores = self.regression.row_scores(self.design, self.parameters) @ pulls
        scores += (inflated - row_weights) * self._residuals[:, None]
        from_data = np.einsum("ij,ij->j", pulls, self._information @ pulls)
        by_model = self._dispersion * (from_data + self.precision @ pulls**2)
        robust = (sum_by(self.units, scores, self._n_units) ** 2).sum(axis=0) + unseen * by_model
        no_maximum = np.where(self.precision > FLAT, 0, FLAT) @ pulls**2 > _FROM_FLAT_PRIOR * from_data
        unknown = no_maximum | (unseen > _MOST_UNSEEN) | ~contrasts.any(axis=1)
        shortfall, df = np.array([self._moments(*pair) for pair in zip(row_weights.T, inflated.T)]).T
        return np.where(unknown, np.inf, np.maximum(robust * shortfall, by_model)), df

    @cached_property
    def _n_units(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def _information(self) -> Floats:
        return self.regression.expand(self.design, self.parameters).information

    @cached_property
    def _working(self) -> tuple[Floats, Floats]:
        score, curvature = self.regression.working(self.design, self.parameters)
        return score, np.maximum(curvature, 1e-300)

    @property
    def _residuals(self) -> Floats:
        """Pearson's."""
        score, curvature = self._working
        return score / np.sqrt(curvature)

    @cached_property
    def _dispersion(self) -> float:
        pearson = float(self._residuals @ self._residuals) / (len(self.units) - len(self.parameters))
        return self.regression.likelihood.dispersion(pearson)

    def _in_least_squares(self, by_parameter: Floats) -> Floats:
        """One constant takes the place of the likelihood's own parameters, and comes first."""
        slopes = by_parameter[..., len(self.regression.likelihood.start) :]
        return np.concatenate([np.zeros((*slopes.shape[:-1], 1)), slopes], axis=-1)

    @cached_property
    def _least_squares(self) -> tuple[Floats, Floats]:
        """The weighted design in orthonormal columns, whose outer product is the hat matrix; and what made them so."""
        curvature = self._working[1]
        columns = np.column_stack([self.regression.covariates, self.design])
        stratum = np.unique(self.stratum, return_inverse=True)[1]
        sums = sum_by(stratum, curvature[:, None] * columns, stratum.max() + 1)
        columns = columns - (sums / np.bincount(stratum, curvature)[:, None])[stratum]
        rooted = np.sqrt(curvature)[:, None] * np.column_stack([np.ones(len(columns)), columns])
        sizes, directions = np.linalg.eigh(rooted.T @ rooted + np.diag(self._in_least_squares(self.precision)))
        whitening = directions / np.sqrt(np.maximum(sizes, FLAT))
        return rooted @ whitening, whitening

    def _hat_blocks(self) -> Iterator[tuple[Ints, Floats, Floats]]:
        """For the units of each size: their rows, and the eigenvectors and eigenvalues of their hat matrices."""
        basis = self._least_squares[0]
        order = np.argsort(self.units, kind="stable")
        sizes = np.bincount(self.units)
        for size in np.unique(sizes):
            rows = order[(np.cumsum(sizes) - sizes)[sizes == size, None] + np.arange(size)]
            if size == 1:
                yield rows, np.ones((len(rows), 1, 1)), (basis[rows] ** 2).sum(axis=2)
            else:
                vectors, roots, _ = np.linalg.svd(basis[rows], full_matrices=False)
                yield rows, vectors, roots**2

    def _inflated(self, row_weights: Floats) -> tuple[Floats, Floats]:
        """Each unit's weights times (1 - its hat matrix)^(-1/2); and the share of them that no residual can show."""
        inflated = row_weights.copy()
        unseen = np.zeros(row_weights.shape[1])
        for rows, vectors, leverages in self._hat_blocks():
            along = vectors.transpose(0, 2, 1) @ row_weights[rows]
            exact = 1 - leverages < _FITTED_EXACTLY
            factor = np.where(exact, 0.0, 1 / np.sqrt(np.maximum(1 - leverages, _FITTED_EXACTLY)))
            inflated[rows] += vectors @ ((factor - 1)[:, :, None] * along)
            unseen += (along[exact] ** 2).sum(axis=0)
        return inflated, unseen / np.maximum((row_weights**2).sum(axis=0), 1e-300)

    def _moments(self, plain: Floats, inflated: Floats) -> tuple[float, float]:
        """If rows of a group are somewhat alike: the factor by which the sandwich falls short on average, and
        Satterthwaite's degrees of freedom. Both follow from the covariance of the units' terms.
        """
        basis = self._least_squares[0]
        grouped = self._n_units < len(plain)
        alike = _ALIKE if grouped else 0.0
        scale = np.sqrt(self.regression.likelihood.w)
        scale = scale / (np.abs(inflated * scale).max() or 1.0)
        plain = plain * scale
        inflated = inflated * scale
        fitted = sum_by(self.units, basis * inflated[:, None], self._n_units)
        squares = np.bincount(self.units, inflated**2)
        sums = np.bincount(self.units, inflated)
        if self._n_units > _MANY_UNITS:
            variances = (1 - alike) * (squares - (fitted**2).sum(axis=1)) + alike * sums**2
            total, spread = variances.sum(), variances @ variances
        else:
            covariance = np.diag(squares) - fitted @ fitted.T
            if grouped:
                shifts = np.diag(sums) - fitted @ sum_by(self.units, basis, self._n_units).T
                covariance = (1 - alike) * covariance + alike * shifts @ shifts.T
            total, spread = covariance.trace(), np.vdot(covariance, covariance)
        if not total > 0:
            return 1.0, 1.0
        true = (1 - alike) * plain @ plain + alike * (np.bincount(self.units, plain) ** 2).sum()
        return max(true / total, 1.0) if grouped else 1.0, max(float(total**2 / spread), 1.0)
