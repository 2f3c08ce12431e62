"""How often each predictor is selected on halves of the data."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparseiso.results.display import plots
from sparseiso.results.display.tables import Report, Summary, Table
from sparseiso.results.records.names import label_index, labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHOWN = 10


class Stability(Report):
    """Returned by ``stability``.

    Attributes
    ----------
    frequencies : Series
        The share of resamples that selected each predictor, largest first.
    supports : DataFrame
        Each set of ``terms`` that was selected, with its ``frequency``.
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
        """The most often selected predictors and supports."""
        by_name = [(name, f"{share:.2f}", name in self._selected) for name, share in self._shown(_SHOWN).items()]
        by_support = [(f"{share:.2f}", ", ".join(terms)) for terms, share in self._supports[:5]]
        own = sum(share for terms, share in self._supports if list(terms) == self._selected)
        notes = [
            f"The whole selection was repeated on {self._count} random halves of the rows. They gave "
            f"{len(self.supports)} distinct support{'s' if len(self.supports) > 1 else ''}, and the fit's own "
            f"in {own:.0%}.",
            "Frequencies describe the selection; they are not a better one. Refitting on the most frequent predictors "
            "tends to predict worse, since they often stand in for one another.",
        ]
        tables = [Table(by_name, ["", "frequency", "in the fit"]), Table(by_support, ["frequency", "support"])]
        return Summary("Stability of the Selection", tables, notes)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The largest selection frequencies, with the fit's own predictors in colour."""
        ax = plots.bars(self._shown(15), "share of resamples (in colour: in the fit)", ax, self._selected)
        ax.set_xlim(0, 1)
        return ax
