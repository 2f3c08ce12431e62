"""How often each predictor is selected on halves of the data."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparseiso.design.names import label_index, labels
from sparseiso.report import plots
from sparseiso.report.tables import Report, Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHOWN = 10


class Stability(Report):
    """How often each predictor is selected on random halves of the rows, as returned by ``stability``.

    Attributes
    ----------
    frequencies : Series
        The share of resamples that selected each predictor, largest first.
    supports : DataFrame
        Each set of ``terms`` that was selected, with its ``frequency``.

    See Also
    --------
    sparseiso.SparseIsoResults.stability : Run the resampling.

    Examples
    --------
    >>> import sparseiso as si
    >>> auto = si.datasets.load("auto")
    >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
    >>> fit.stability(n_resamples=3).frequencies.to_dict()
    {'weight': 1.0, 'year': 0.0}
    """

    def __init__(self, found: list[tuple[int, ...]], names: list[str], selected: list[str]) -> None:
        self._selected = selected
        self._count = len(found)
        shares = np.bincount(np.concatenate(found), minlength=len(names)) / self._count
        order = np.argsort(-shares, kind="stable")
        self._by_name = pd.Series(shares[order], [names[k] for k in order], name="frequency")
        self.frequencies = self._by_name.set_axis(label_index(names[k] for k in order))
        rows = [(tuple(names[k] for k in columns), n / self._count) for columns, n in Counter(found).most_common()]
        self._supports = rows
        labelled = [(tuple(labels(terms)), share) for terms, share in rows]
        self.supports = pd.DataFrame(labelled, columns=["terms", "frequency"])

    def _shown(self, most: int) -> pd.Series:
        """The most frequent predictors, and the fit's own."""
        leading = (np.arange(len(self._by_name)) < most) & (self._by_name > 0)
        return self._by_name[leading | self._by_name.index.isin(self._selected)]

    def summary(self) -> Summary:
        """Report the most often selected predictors, and sets of predictors.

        Returns
        -------
        Summary
            Print it, or convert it to HTML, LaTeX or CSV.
        """
        by_name = [(name, f"{share:.2f}", name in self._selected) for name, share in self._shown(_SHOWN).items()]
        by_support = [(f"{share:.2f}", ", ".join(terms)) for terms, share in self._supports[:5]]
        own = sum(share for terms, share in self._supports if list(terms) == self._selected)
        notes = [
            f"The selection was repeated on {self._count} random halves of the rows, and chose the fit's own set of "
            f"predictors in {own:.0%} of them."
        ]
        if len(self.supports) > 1:
            notes[0] += f" It chose {len(self.supports)} different sets in all."
        if self._by_name.drop(self._selected).max() > self._by_name[self._selected].min():
            notes.append(
                "A predictor outside the fit was selected more often than one in it. Refitting on the most frequent "
                "predictors tends to predict worse, since they often stand in for one another."
            )
        tables = [
            Table(by_name, ["", "frequency", "in the fit"]),
            Table(by_support, ["frequency", "set of predictors"]),
        ]
        return Summary("Stability of the Selection", tables, notes)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the largest selection frequencies, with the fit's own predictors in colour.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        ax = plots.bars(self._shown(15), "share of resamples (in colour: in the fit)", ax, self._selected)
        ax.set_xlim(0, 1)
        return ax
