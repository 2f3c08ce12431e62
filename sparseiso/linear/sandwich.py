"""The variance of a contrast in a fitted regression, for any family.

The plain sandwich estimate collapses wherever a row or a group is fitted closely, since its residual is then near 0
whatever the noise. So each unit's residuals are inflated by its leverage (CR2), and the degrees of freedom are
Satterthwaite's, which fall as few units come to carry the contrast (Bell and McCaffrey, 2002). The variance is never
taken below the model's own, and is infinite where the contrast rests on a unit that is fitted exactly.

Leverages are those of the least-squares problem that Newton's method solves. With a canonical link that is the usual
CR2. For amounts, a row's curvature grows with its response: a huge amount pulls the fit toward itself and hides its own
residual, which only the observed curvature shows. For ordered levels and survival, the correction is added to the
exact score residuals.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sparseiso.core.arrays import Floats, Ints, sum_by
from sparseiso.families.likelihood import MeanLikelihood
from sparseiso.families.partial_likelihood import PartialLikelihood
from sparseiso.linear.regression import FLAT, Regression

_FITTED_EXACTLY = 1e-5  # one less a leverage; any nearer to 0, and the degrees of freedom lose their digits
_MOST_UNSEEN = 0.05  # the share of a variance that may come from such units, and is then taken from the model
_FROM_FLAT_PRIOR = 1e-3  # a larger share of a variance from the nominal prior means that the likelihood has no maximum
_MANY_UNITS = 500  # past this, covariances between the units' residuals hardly matter to the degrees of freedom
# The correlation within a group that is allowed for (Imbens and Kolesár, 2016). With none, a dominant
# group counts for too much. It is fixed, since such a group also spoils its estimate.
_ALIKE = 0.3
_NUDGE = 1e-4  # the relative step of a numerical derivative
_MOST_STRETCH = 2.0  # a first-order correction means nothing beyond this
_CHUNK_CELLS = 4_000_000  # rows times contrasts at one time; only a cap on memory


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
        n_parts = min(len(contrasts), -(-len(contrasts) * len(self.units) // _CHUNK_CELLS))
        variance, df = np.hstack([self._variances(part) for part in np.array_split(contrasts, n_parts)])
        return variance, df

    def uncorrelated(self, places: Ints) -> Floats:
        """Contrasts that span these parameters, and are uncorrelated if the model holds.

        Each is one column's effect given the columns before it, so a rare level spoils no contrast but its own.
        """
        sizes, directions = np.linalg.eigh(self._information + np.diag(self.precision))
        root = np.sqrt(np.maximum(sizes, FLAT))[:, None] * directions.T
        order = np.r_[np.setdiff1d(np.arange(len(root)), places), places]
        contrasts = np.zeros((len(places), len(root)))
        contrasts[:, places] = np.linalg.qr(root[:, order]).R[-len(places) :, -len(places) :]
        return contrasts

    @cached_property
    def stretch(self) -> float:
        """The factor by which a Cox model's log hazard ratios are too far from 0. It grows with parameters per event.

        Most of an estimate's bias is removed by the penalty tr(information^-1 scores' scores) / 2 (Kosmidis and
        Lunardon, 2024). This is one Newton step on it, along the fitted parameters. Odds ratios are stretched too, but
        their errors grow to match.
        """
        size = self.parameters @ self._information @ self.parameters
        if not isinstance(self.regression.likelihood, PartialLikelihood) or size <= FLAT:
            return 1.0
        nudged = replace(self, parameters=self.parameters * (1 + _NUDGE))
        shrinkage = (nudged._penalty - self._penalty) / _NUDGE / size
        return float(1 / np.clip(1 - shrinkage, 1 / _MOST_STRETCH, 1))

    @property
    def _penalty(self) -> float:
        spread = self._row_scores.T @ self._row_scores
        return float(np.linalg.solve(self._information + np.diag(self.precision), spread).trace() / 2)

    def pulls(self, contrasts: Floats) -> Floats:
        """(parameters, contrasts): the inverse information times each."""
        return np.linalg.solve(self._information + np.diag(self.precision), contrasts.T)

    def _variances(self, contrasts: Floats) -> Floats:
        pulls = self.pulls(contrasts)
        basis, whitening = self._least_squares
        row_weights = basis @ (whitening.T @ self._in_least_squares(contrasts).T)
        inflated, unseen = self._inflated(row_weights)
        scores = self._row_scores @ pulls
        scores += (inflated - row_weights) * self._residuals[:, None]
        from_data = np.einsum("ij,ij->j", pulls, self._information @ pulls)
        by_model = self._dispersion * (from_data + self.precision @ pulls**2)
        robust = (sum_by(self.units, scores, self._n_units) ** 2).sum(axis=0) + unseen * by_model
        no_maximum = np.where(self.precision > FLAT, 0, FLAT) @ pulls**2 > _FROM_FLAT_PRIOR * from_data
        unknown = no_maximum | (unseen > _MOST_UNSEEN) | ~contrasts.any(axis=1)
        if self._n_units < len(self.units):
            shortfall, df = np.array([self._of_groups(*pair) for pair in zip(row_weights.T, inflated.T)]).T
        else:
            shortfall, df = 1.0, self._df_of_rows(inflated)
        return np.array([np.where(unknown, np.inf, np.maximum(robust * shortfall, by_model)), df])

    @cached_property
    def _row_scores(self) -> Floats:
        return self.regression.row_scores(self.design, self.parameters)

    @cached_property
    def _n_units(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def _information(self) -> Floats:
        return self.regression.expand(self.design, self.parameters).information

    @cached_property
    def _working(self) -> tuple[Floats, Floats]:
        likelihood = self.regression.likelihood
        derivatives = likelihood.observed if isinstance(likelihood, MeanLikelihood) else likelihood.working
        score, curvature = derivatives(*self.regression.split(self.design, self.parameters))
        return score, np.maximum(curvature, 1e-300)

    @property
    def _residuals(self) -> Floats:
        """Of the least-squares problem."""
        score, curvature = self._working
        return score / np.sqrt(curvature)

    @cached_property
    def _dispersion(self) -> float:
        score, expected = self.regression.working(self.design, self.parameters)
        pearson = float(score @ (score / np.maximum(expected, 1e-300))) / (len(self.units) - len(self.parameters))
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

    @cached_property
    def _hat_blocks(self) -> list[tuple[Ints, Floats, Floats]]:
        """For the units of each size: their rows, and the eigenvectors and eigenvalues of their hat matrices."""
        basis = self._least_squares[0]
        order = np.argsort(self.units, kind="stable")
        sizes = np.bincount(self.units)
        blocks: list[tuple[Ints, Floats, Floats]] = []
        for size in np.unique(sizes):
            rows = order[(np.cumsum(sizes) - sizes)[sizes == size, None] + np.arange(size)]
            if size == 1:
                blocks.append((rows, np.ones((len(rows), 1, 1)), (basis[rows] ** 2).sum(axis=2)))
            else:
                vectors, roots, _ = np.linalg.svd(basis[rows], full_matrices=False)
                blocks.append((rows, vectors, roots**2))
        return blocks

    def _inflated(self, row_weights: Floats) -> tuple[Floats, Floats]:
        """Each unit's weights times (1 - its hat matrix)^(-1/2); and the share of them that no residual can show."""
        inflated = row_weights.copy()
        unseen = np.zeros(row_weights.shape[1])
        for rows, vectors, leverages in self._hat_blocks:
            along = vectors.transpose(0, 2, 1) @ row_weights[rows]
            exact = 1 - leverages < _FITTED_EXACTLY
            factor = np.where(exact, 0.0, 1 / np.sqrt(np.maximum(1 - leverages, _FITTED_EXACTLY)))
            inflated[rows] += vectors @ ((factor - 1)[:, :, None] * along)
            unseen += (along[exact] ** 2).sum(axis=0)
        return inflated, unseen / np.maximum((row_weights**2).sum(axis=0), 1e-300)

    def _df_of_rows(self, inflated: Floats) -> Floats:
        """Satterthwaite's degrees of freedom for each column, where each row is a unit."""
        basis = self._least_squares[0]
        squares = inflated**2 * self.regression.likelihood.w[:, None]
        squares /= np.maximum(squares.max(axis=0), 1e-300)
        variances = squares * (1 - np.einsum("ij,ij->i", basis, basis))[:, None]
        if self._n_units > _MANY_UNITS:
            spread = (variances**2).sum(axis=0)
        else:
            spread = (squares * ((np.eye(len(basis)) - basis @ basis.T) ** 2 @ squares)).sum(axis=0)
        return np.maximum(variances.sum(axis=0) ** 2 / np.maximum(spread, 1e-300), 1.0)

    def _of_groups(self, plain: Floats, inflated: Floats) -> tuple[float, float]:
        """If rows of a group are somewhat alike: the factor by which the sandwich falls short on average, and
        Satterthwaite's degrees of freedom. Both follow from the covariance of the groups' terms.
        """
        basis = self._least_squares[0]
        scale = np.sqrt(self.regression.likelihood.w)
        scale = scale / (np.abs(inflated * scale).max() or 1.0)
        plain = plain * scale
        inflated = inflated * scale
        fitted = sum_by(self.units, basis * inflated[:, None], self._n_units)
        squares = np.bincount(self.units, inflated**2)
        sums = np.bincount(self.units, inflated)
        if self._n_units > _MANY_UNITS:
            variances = (1 - _ALIKE) * (squares - (fitted**2).sum(axis=1)) + _ALIKE * sums**2
            total, spread = variances.sum(), variances @ variances
        else:
            shifts = np.diag(sums) - fitted @ self._basis_by_group.T
            covariance = (1 - _ALIKE) * (np.diag(squares) - fitted @ fitted.T) + _ALIKE * shifts @ shifts.T
            total, spread = covariance.trace(), np.vdot(covariance, covariance)
        if not total > 0:
            return 1.0, 1.0
        true = (1 - _ALIKE) * plain @ plain + _ALIKE * (np.bincount(self.units, plain) ** 2).sum()
        return max(true / total, 1.0), max(float(total**2 / spread), 1.0)

    @cached_property
    def _basis_by_group(self) -> Floats:
        return sum_by(self.units, self._least_squares[0], self._n_units)
