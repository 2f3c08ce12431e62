"""Every predictor as one complete column of numbers, for methods that know nothing of factors or missing values."""

from dataclasses import dataclass, replace

import numpy as np

from sparseiso.core.arrays import Floats, as_counts
from sparseiso.estimators.link import regression_of
from sparseiso.sample.preparation import medians
from sparseiso.sample.sample import Sample
from sparseiso.solvers.smooth.levels import MOST_INDICATORS, LevelScores
from sparseiso.solvers.smooth.residuals import Residuals
from sparseiso.solvers.smooth.separation import restrained


@dataclass(frozen=True)
class AsNumbers:
    """A factor becomes its levels' scores, and a missing value the median. Both are learnt from training rows."""

    training: Sample  # those rows, as numbers
    fills: Floats
    scores: dict[int, LevelScores]

    @classmethod
    def learn(cls, sample: Sample) -> "AsNumbers":
        fills: Floats = np.zeros(sample.X.shape[1])
        if sample.recipe.n_levels is None and not sample.recipe.keeps_missing:
            return cls(sample, fills, {})
        w = as_counts(sample.w)
        fills = medians(np.nan_to_num(sample.X), w[:, None] * ~np.isnan(sample.X))
        residuals = Residuals.of(restrained(regression_of(sample)))
        factors = np.flatnonzero(sample.n_levels).tolist()
        scores = {k: LevelScores.of(sample.X[:, k], sample.n_levels[k], residuals) for k in factors}
        training = cls(sample, fills, scores).apply(sample)
        for k in factors:
            if sample.n_levels[k] > MOST_INDICATORS:
                training.X[:, k] = scores[k].left_out
        return cls(training, fills, scores)

    def apply(self, rows: Sample) -> Sample:
        """Other rows, with the same columns."""
        X = np.where(np.isnan(rows.X), self.fills, rows.X)
        for k, scores in self.scores.items():
            X[:, k] = scores.by_node[np.nan_to_num(rows.X[:, k], nan=-1).astype(int)]
        return replace(rows, X=X, recipe=replace(rows.recipe, n_levels=None, keeps_missing=False))
