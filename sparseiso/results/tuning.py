"""The result of `cv_sparse_isoreg`."""

from typing import TYPE_CHECKING

import pandas as pd

from sparseiso.core.arguments import checks_keywords
from sparseiso.results.display import plots
from sparseiso.results.display.tables import Report, Summary, Table
from sparseiso.results.isotonic import SparseIsoResults
from sparseiso.results.run_validation import Criteria, cross_validate
from sparseiso.results.training import Training
from sparseiso.results.validation import Validation

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Tuning(Report):
    """Returned by `cv_sparse_isoreg`.

    Attributes
    ----------
    table : DataFrame
        A row a setting: ``s``, ``bins``, ``average``, the cross-validated ``error``, its ``se``, and ``chosen``.
    best_s : int
    best_fit : SparseIsoResults
        The chosen setting, fitted on all rows.
    """

    def __init__(
        self, table: pd.DataFrame, best_fit: SparseIsoResults, procedure: Training, scheme: str, rule: str
    ) -> None:
        self.table = table
        self.best_fit = best_fit
        self.best_s = len(best_fit.selected)
        self._procedure = procedure
        self._error_name = procedure.design.sample.family.words.error
        self._scheme = scheme
        self._rule = rule

    @checks_keywords()
    def nested(self, cv: object = 5, repeats: int = 1) -> Validation:
        """Cross-validate the whole procedure, making the choice anew inside each of `cv` outer folds."""
        return cross_validate(self._procedure, Criteria(self._procedure.design.sample.family), cv, repeats, None)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The cross-validated error against s."""
        return plots.error_by_size(self.table, f"error ({self._error_name})", ax)

    def summary(self) -> Summary:
        """The error of each setting, and the choice."""
        rule = "least error" if self._rule == "min" else "one standard error"
        facts = Table.of_facts(
            [("Scheme", self._scheme), ("Error", self._error_name)], [("Rule", rule), ("Chosen s", self.best_s)]
        )
        shown = self.table.assign(chosen=self.table["chosen"].map({True: "chosen", False: ""})).rename(
            columns={"chosen": ""}
        )
        notes = [
            f"Selected on all rows: {', '.join(map(str, self.best_fit.selected))}.",
            "The chosen error is the luckiest of several, so it is optimistic. nested() allows for the choice.",
        ]
        return Summary("Choosing a Sparse Isotonic Model", [facts, Table.of_frame(shown, index=None)], notes)
