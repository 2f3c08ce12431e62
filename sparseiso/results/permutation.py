"""A permutation test of whether there is any signal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.results.differences import ALPHA
from sparseiso.results.display import plots
from sparseiso.results.display.tables import Report, Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STATISTIC = "minus log Bayes factor"
_TIED = 1e-6  # the rounding of a fit, by which equal tables in another order may differ


class PermutationTest(Report):
    """A test of whether the predictors carry any signal, as returned by ``permutation_test``.

    Attributes
    ----------
    statistic : float
        Minus the log Bayes factor for signal, so that lower is stronger. It does not depend on the seed.
    null : ndarray
        The same for each permutation.
    pvalue : float
        (1 + the number of permutations that did at least as well) / (1 + their number).

    See Also
    --------
    sparseiso.SparseIsoResults.permutation_test : Run the test.

    Examples
    --------
    >>> import sparseiso as si
    >>> auto = si.datasets.load("auto")
    >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
    >>> test = fit.permutation_test(n_permutations=1)
    >>> bool(test.statistic < test.null.min())
    True
    """

    def __init__(self, scores: Floats, loss: str, given: Sequence[str], caveats: Sequence[str]) -> None:
        self.statistic = float(scores[0])
        self.null = scores[1:]
        self.pvalue = (1 + int((self.null <= self.statistic + _TIED).sum())) / len(scores)
        self._loss = loss
        self._given = given
        self._caveats = caveats

    def summary(self) -> Summary:
        """Report the statistic, its null distribution and the p-value.

        Returns
        -------
        Summary
            Print it, or convert it to HTML, LaTeX or CSV.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
        >>> fit.permutation_test(n_permutations=1).summary().title
        'Permutation Test'
        """
        facts = Table.of_facts(
            [
                ("Statistic", _STATISTIC),
                ("Observed", self.statistic),
                ("p-value", self.pvalue),
            ],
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
                "the part of each predictor that they explain, and only the rest is permuted; so the test is "
                "approximate."
            )
        notes = [null]
        if (least := 1 / (1 + len(self.null))) > ALPHA:
            notes.append(f"With so few permutations the p-value cannot be below {least:.2g}. Raise n_permutations.")
        if self.pvalue <= ALPHA:
            notes.append(
                "This shows that there is signal, not that the selected predictors are those that carry it, or that "
                f"they predict well. cross_validate() gives the model's {self._loss}."
            )
        return Summary("Permutation Test", [facts], [*notes, *self._caveats])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the null distribution, and the observed statistic.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
        >>> ax = fit.permutation_test(n_permutations=3).plot()
        """
        return plots.null_distribution(self.null, self.statistic, self.pvalue, _STATISTIC, ax)
