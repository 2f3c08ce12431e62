"""A permutation test of the whole pipeline."""

from typing import TYPE_CHECKING

import numpy as np

from sparseiso.core.arguments import whole_number
from sparseiso.display import plots
from sparseiso.display.tables import Report, Summary, Table
from sparseiso.inference.measures import squared_error
from sparseiso.inference.resample import PERMUTATION_FOLDS, permuted_statistics
from sparseiso.results.training import Training

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _forced_names(training: Training) -> list[str]:
    """What ``include`` named. The refit is the estimator with its options bound, so those say what is forced."""
    options = getattr(training.refit, "keywords", {}).get("options")
    return [] if options is None else [training.design.names[k] for k in options.include]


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

    def __init__(self, training: Training, n_permutations: object) -> None:
        count, sample = whole_number("n_permutations", n_permutations, 1, 100_000), training.design.sample
        statistics = permuted_statistics(sample, training.refit, squared_error, count, training.seed, training.workers)
        self.statistic, self.null = float(statistics[0]), statistics[1:]
        self.pvalue = (1 + int((self.null <= self.statistic * (1 + 1e-9)).sum())) / (1 + count)
        self._name, self._caveats = (
            "Brier score" if sample.binary else "squared error" if sample.event is None else "discordance",
            training.caveats,
        )
        self._forced = _forced_names(training)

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
        notes = [
            "The null hypothesis is that the response is independent of all the predictors, with exchangeable rows. A "
            "small p-value shows that there is signal, not that the selected predictors are the ones that carry it.",
            f"Each permutation repeats the whole fit in {PERMUTATION_FOLDS} folds. Training loss would be no test: on "
            "wide data, permuted responses fit perfectly too.",
        ]
        if self._forced:
            notes.insert(
                0,
                f"The forced predictors alone can cause a small p-value: {', '.join(self._forced)}. They are permuted "
                "with the rest, so this is no test of what the others add. For that, compare the cross-validated "
                "errors with and without the others.",
            )
        return Summary("Permutation Test", [facts], [*notes, *self._caveats])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The null distribution, and the observed statistic."""
        return plots.null_distribution(self.null, self.statistic, self.pvalue, self._name, ax)
