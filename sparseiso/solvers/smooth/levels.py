"""A score for each level of a factor: the mean of its residuals, shrunk by how much the levels seem to differ.

Scores rank a factor among the candidates, and stand in for one with too many levels for an indicator each. A row's own
residual is left out of its score, or the score of a rare level would be the response itself.
"""

from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.solvers.smooth.residuals import Residuals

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
