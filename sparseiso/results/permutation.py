"""A permutation test of the whole pipeline."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.inference.permutation import FOLDS
from sparseiso.results.display import plots
from sparseiso.results.display.tables import Report, Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class PermutationTest(Report):
    """Returned by ``permutation_test``.

    Attributes
    ----------
    statistic : float
        The cross-validated Brier score, or mean squared error.
    null : ndarray
        The same for each permutation.
    pvalue : float
        (1 + the number of permutations that did at least as well) / (1 + their number).
    """

    def __init__(self, scores: Floats, name: str, given: Sequence[str], caveats: Sequence[str]) -> None:
        self.statistic = float(scores[0])
        self.null = scores[1:]
        self.pvalue = (1 + int((self.null <= self.statistic * (1 + 1e-9)).sum())) / len(scores)
        self._name = name
        self._given = given
        self._caveats = caveats

    def summary(self) -> Summary:
        """The statistic, its null distribution and the p-value."""
        facts = Table.of_facts(
            [("Statistic", f"cross-validated {self._name}"), ("Observed", self.statistic), ("p-value", self.pvalue)],
            [
                ("Permutations", len(self.null)),
                ("Null median", np.median(self.null)),
                ("Null minimum", self.null.min()),
            ],
        )
        null = "The null hypothesis is that the response is independent of all the predictors, with exchangeable rows."
        if self._given:
            null = (
                f"This tests what the other predictors add to {' and '.join(self._given)}. Those stay in place, with "
                "the "
                "part of each predictor that they explain, and only the rest is permuted; so the test is approximate."
            )
        notes = [
            f"{null} A small p-value shows that there is signal, not that the selected predictors are the ones that "
            "carry it.",
            f"Each permutation repeats the whole fit in {FOLDS} folds. Training loss would be no test: on wide data, "
            "permuted responses fit perfectly too.",
        ]
        return Summary("Permutation Test", [facts], [*notes, *self._caveats])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The null distribution, and the observed statistic."""
        return plots.null_distribution(self.null, self.statistic, self.pvalue, self._name, ax)
