"""The result of `cv_sparse_isoreg`."""

from typing import TYPE_CHECKING

import pandas as pd

from sparseiso.analyses.training import Training
from sparseiso.analyses.validation.run import Criteria, cross_validate
from sparseiso.analyses.validation.validation import Validation
from sparseiso.api.results.fit import SparseIsoResults
from sparseiso.core.arguments import checks_keywords
from sparseiso.report import plots
from sparseiso.report.tables import Report, Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Tuning(Report):
    """The cross-validated error of each setting and the fit of the best, as returned by `cv_sparse_isoreg`.

    Attributes
    ----------
    table : DataFrame
        A row a setting: ``s``, ``bins``, ``average``, the cross-validated ``error``, its ``se``, and ``chosen``.
    best_s : int
        The chosen number of predictors.
    best_fit : SparseIsoResults
        The chosen setting, fitted on all rows.

    See Also
    --------
    sparseiso.cv_sparse_isoreg : Run the search.

    Examples
    --------
    >>> import sparseiso as si
    >>> auto = si.datasets.load("auto")
    >>> tuning = si.cv_sparse_isoreg("mpg ~ weight + year", auto[::4], cv=2, smooth=True)
    >>> tuning.best_fit.selected
    ['weight', 'year']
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
        """Cross-validate the whole procedure, making the choice anew inside each outer fold.

        The chosen error in `table` is the least of several, and so optimistic. This estimate is not.

        Parameters
        ----------
        cv : int, scikit-learn splitter, or iterable of (train, test) pairs, default 5
            The outer folds.
        repeats : int, default 1
            How many times to draw them.

        Returns
        -------
        Validation
            The procedure's error, beside simple baselines on the same folds.

        Raises
        ------
        InputError
            If the folds cannot be used.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> tuning = si.cv_sparse_isoreg("mpg ~ weight + year", auto[::4], cv=2, smooth=True)
        >>> len(tuning.nested(cv=2).predictions)
        98
        """
        return cross_validate(self._procedure, Criteria(self._procedure.design.sample.family), cv, repeats, None)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the cross-validated error against the number of predictors.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        return plots.error_by_size(self.table, f"error ({self._error_name})", ax)

    def summary(self) -> Summary:
        """Report the error of each setting, and the choice.

        Returns
        -------
        Summary
            Print it, or convert it to HTML, LaTeX or CSV.
        """
        rule = "least error" if self._rule == "min" else "one standard error"
        facts = Table.of_facts(
            [("Scheme", self._scheme), ("Error", self._error_name)], [("Rule", rule), ("Chosen s", self.best_s)]
        )
        shown = self.table.assign(chosen=self.table["chosen"].map({True: "chosen", False: ""})).rename(
            columns={"chosen": ""}
        )
        if self.table["bins"].isna().all():
            shown = shown.drop(columns="bins")
        if (self.table["average"] == 1).all():
            shown = shown.drop(columns="average")
        notes = [f"Selected on all rows: {', '.join(map(str, self.best_fit.selected))}."]
        if len(self.table) > 1:
            notes.append("The chosen error is optimistic, since it was picked from several. nested() allows for that.")
        return Summary("Choosing a Sparse Isotonic Model", [facts, Table.of_frame(shown, index=None)], notes)
