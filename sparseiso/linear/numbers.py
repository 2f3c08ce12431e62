"""Every predictor as one complete column of numbers, for methods that know nothing of factors or missing values.

Scores rank a factor among the candidates, and stand in for one with too many levels for an indicator each. A row's own
residual is left out of its score, or the score of a rare level would be the response itself.
"""

from dataclasses import dataclass, replace

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.design.preparation import medians
from sparseiso.design.sample import Sample
from sparseiso.linear.regression import regression_of
from sparseiso.linear.residuals import Residuals
from sparseiso.linear.separation import restrained

MOST_INDICATORS = 40  # past this a level has so small a share of the rows that leaving one out costs little
_LEAST_SPREAD = 1e-3  # the levels' variance, as a share of a row's, where they seem not to differ at all


@dataclass(frozen=True)
class LevelScores:
    by_node: Floats  # for each level, for a new one, and for a missing value
    left_out: Floats  # for each row
    strength: float  # on the scale of a correlation: the root of the share of the variance that the levels explain

    @classmethod
    def of(cls, codes: Floats, n_levels: int, residuals: Residuals) -> "LevelScores":
        nodes = np.where(np.isnan(codes), n_levels + 1, codes).astype(int)
        scores, curvatures = residuals.root * residuals.response, residuals.root**2
        sums, sizes = (np.bincount(nodes, values, n_levels + 2) for values in (scores, curvatures))
        seen = sizes > 0
        total = float(residuals.response @ residuals.response) + 1e-300
        explained = float((sums[seen] ** 2 / sizes[seen]).sum())
        noise = max(total - explained, 1e-9 * total) / max(residuals.n - seen.sum(), 1)
        excess = max(explained - (seen.sum() - 1) * noise, 0.0)
        spread = excess / max(sizes.sum() - sizes @ sizes / sizes.sum(), 1e-9 * sizes.sum())
        prior = min(noise / (spread + 1e-300), sizes.sum() / residuals.n / _LEAST_SPREAD)
        left_out = (sums[nodes] - scores) / (np.maximum(sizes[nodes] - curvatures, 0) + prior)
        return cls(sums / (sizes + prior), left_out, (excess / total) ** 0.5)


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
        w = sample.counts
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
