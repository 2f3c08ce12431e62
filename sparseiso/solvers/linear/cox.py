"""Cox's score test for every column, in memory that is linear in the rows."""

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.families.likelihood import Likelihood

_BLOCK = 64  # columns at a time: only the diagonal of their information is wanted, and the rest grows as the square


def cox_scores(Z: Floats, likelihood: Likelihood, offset: bool = False) -> Floats:
    """The signed root of each centred column's score test, under a partial likelihood.

    With `offset`, the median denominator is added to each, as R's superpc does.
    """
    score, information = np.zeros((2, Z.shape[1]))
    for start in range(0, Z.shape[1], _BLOCK):
        block = slice(start, start + _BLOCK)
        score[block], matrix = likelihood.expand(Z[:, block], np.zeros(len(Z)), likelihood.start)
        information[block] = matrix.diagonal()
    spread = np.sqrt(np.maximum(information, 0))
    spread += np.median(spread) if offset else 0
    return np.divide(score, spread, out=np.zeros(len(spread)), where=spread > 0)
