"""The result of `cv_sparse_isoreg`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from sparseiso.core.arguments import checks_keywords
from sparseiso.display import plots
from sparseiso.display.tables import Report, Summary, Table
from sparseiso.formula.design import Design
from sparseiso.inference import tuning
from sparseiso.model import estimator
from sparseiso.model.estimator import Options
from sparseiso.results import validation
from sparseiso.results.isotonic import label_fit
from sparseiso.results.training import with_groups
from sparseiso.results.validation import Validation
from sparseiso.sample.folds import is_count, make_folds

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OPTIMISTIC = "The settings were chosen on these same rows, so this is optimistic. nested() allows for the choice."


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
        self, design: Design, grid: Sequence[Options], rule: tuning.Choose, cv: object, repeats: int, groups: object
    ) -> None:
        sample = with_groups(design, groups)
        folds = make_folds(sample, cv, repeats, grid[0].seed, design.sample_rows, len(design.index))
        trials = tuning.try_settings(sample, grid, folds, grid[0].workers)
        chosen = tuning.choose(grid, trials, rule)
        self.table = pd.DataFrame(
            {
                "s": [options.s for options in grid],
                "bins": pd.Series([options.bins for options in grid], dtype=object),
                "average": [options.average for options in grid],
                "error": [trial.error for trial in trials],
                "se": [trial.se for trial in trials],
                "chosen": [k == chosen for k in range(len(grid))],
            }
        )
        best = grid[chosen]
        self.best_s = best.s
        self.best_fit = label_fit(design, best, estimator.fit(design.sample, best), (_OPTIMISTIC,) * (len(grid) > 1))
        self._error_name = validation.error_name(sample)
        self._scheme, self._rule = validation.describe_folds(sample, cv, repeats, folds), rule
        inner = len(folds) // int(repeats) if is_count(cv) else 10
        self._procedure = partial(tuning.fit_tuned, grid=grid, n_folds=max(inner, 2), rule=rule)
        self._groups = None if sample.groups is None else _on_all_rows(design, sample.groups)

    @checks_keywords()
    def nested(self, cv: object = 5, repeats: int = 1) -> Validation:
        """Cross-validate the whole procedure, making the choice anew inside each of `cv` outer folds."""
        caveats = ("The settings were chosen anew inside each fold, by an inner cross-validation.",)
        training = replace(self.best_fit._data("nested"), refit=self._procedure, caveats=caveats)
        return validation.cross_validate(training, cv, repeats, self._groups)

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
            f"Selected on all rows: {', '.join(self.best_fit.selected)}.",
            "The chosen error is the luckiest of several, so it is optimistic. nested() allows for the choice.",
        ]
        return Summary("Choosing a Sparse Isotonic Model", [facts, Table.of_frame(shown, index=None)], notes)


def _on_all_rows(design: Design, values: object) -> object:
    return pd.Series(values, design.sample_rows).reindex(range(len(design.index))).to_numpy()
