"""The consistency report: the learning curve's answers, and then what the theory guarantees for the fit."""

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparseiso.analyses.consistency import bounds
from sparseiso.analyses.consistency.curve import LearningCurve, about
from sparseiso.core.arguments import number_between, one_of
from sparseiso.estimation.solution import RULES
from sparseiso.model.evidence import Classifier, Evidence
from sparseiso.model.record import ExactRecord, Record
from sparseiso.report import plots
from sparseiso.report.tables import Chart, Report, Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DIGITS = 12  # a number of rows with more is of no use to a reader
_TITLES = {"l2_error": "Theorem 1", "support_recovery": "Theorem 2", "prediction_error": "The error bound"}


class BoundReport(Report):
    """How wrong a fit is, how sure its support is and how many rows would do; and what the theory guarantees.

    It is returned by `SparseIsoResults.consistency_bound`. The simulation runs when it is first shown.

    Attributes
    ----------
    table : DataFrame
        Rows ``l2_error`` (theorem 1), ``support_recovery`` (theorem 2) and ``prediction_error``. Each says that its
        error passes ``tolerance`` with at most ``failure_probability``. ``log10_n_required`` is the sample size that
        would bring that down to alpha; ``informative`` is whether the row says anything; and ``applies`` is whether
        it covers the method that was used.
    p1 : float
        Theorem 2's signal strength, as supplied or estimated.

    References
    ----------
    Gamarnik and Gaudio (2019). Sparse High-Dimensional Isotonic Regression. NeurIPS.
    """

    def __init__(
        self,
        record: Record,
        evidence: Evidence,
        eps: object,
        alpha: object,
        rule: object,
        p1: object,
        curve: Callable[[], LearningCurve | str] = str,
    ) -> None:
        self._curve = curve  # gives the curve, or why there is none
        self._record, self._evidence, self._p1_given = record, evidence, p1 is not None
        self._eps = 1.0 if eps == 1 else number_between("eps", eps, 0, 1)
        self._alpha, self._rule = number_between("alpha", alpha, 0, 1), one_of("rule", rule, RULES)
        self.p1 = evidence.p1 if p1 is None else number_between("p1", p1, 0, 1, closed=True)
        self._n, self._s = record.rows.nobs, len(record.supports[0].terms)
        self._d = record.n_predictors * (2 if record.signs_searched else 1)
        self._classifier = evidence.classifier or Classifier(0, 0, 0, 0)
        self._two_valued = evidence.classifier is not None
        self._obstacles = _obstacles(record, self._two_valued, self._rule)
        self.table = self._at(self._n)

    def _at(self, n: int) -> pd.DataFrame:
        d, s, eps, alpha, p1 = self._d, self._s, self._eps, self._alpha, self.p1
        l2 = math.exp(min(0.0, bounds.l2_log_failure(n, d, s, eps)))
        recovery = math.exp(min(0.0, bounds.recovery_log_failure(n, d, s, p1)))
        limit = self._error_limit(self._rule)
        table = pd.DataFrame(
            [
                (eps, l2, bounds.l2_log10_n(d, s, eps, alpha), l2 < 1),
                (0.0, recovery, bounds.recovery_log10_n(d, s, p1, alpha), recovery < 1),
                (limit, math.nan if math.isnan(limit) else alpha, math.nan, limit < self._guessing),
            ],
            index=list(_TITLES),
            columns=["tolerance", "failure_probability", "log10_n_required", "informative"],
        )
        return table.assign(applies=[not self._obstacles[name] for name in table.index])

    @property
    def _guessing(self) -> float:
        positives = self._classifier.positives
        return min(positives, self._n - positives) / self._n

    def _error_limit(self, rule: str) -> float:
        if self._obstacles["prediction_error"]:
            return math.nan
        lower = self._classifier.lower_corners
        upper = self._classifier.upper_corners
        corners = {"min": [lower], "max": [upper], "blend": [lower, upper]}[rule]
        d = self._record.n_predictors  # before screening; the bound counts the signs itself
        return bounds.compression_bound(self._n, d, self._s, corners, self._classifier.errors, self._alpha)

    def summary(self) -> Summary:
        """Report the answers in plain sentences, and then the theorems that apply to this fit.

        Returns
        -------
        Summary
            Print it, or convert it to HTML, LaTeX or CSV.
        """
        curve = self._curve()
        measured = Summary("", [], lead=[curve]) if isinstance(curve, str) else curve.summary()
        headings = ["tolerance", "failure prob.", "log10 n needed"]
        applying = self.table[self.table["applies"]].iloc[:, :3].set_axis(headings, axis=1).rename(index=_TITLES)
        tables = measured.tables or [Table.of_frame(applying)] * bool(len(applying))
        return Summary("Consistency", tables, [*measured.notes, *self._notes()], measured.lead)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the learning curve; or without one, the bound on the chance of missing the support.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        if not isinstance(curve := self._curve(), str):
            return curve.plot(ax)
        needed = min(self.table["log10_n_required"].iloc[1], 12)
        rows = np.geomspace(self._n / 2, max(2 * 10**needed, 10 * self._n), 200)
        logs = [bounds.recovery_log_failure(n, self._d, self._s, self.p1) for n in rows.tolist()]
        ax = plots.axes(ax, "rows", "bound on the chance of missing the support")
        ax.set_title(textwrap.fill(curve, 90), fontsize="small", loc="left")
        ax.set_xscale("log")
        ax.axvline(self._n, color=plots.GREY, lw=1)
        scope = "" if self.table["applies"].iloc[1] else ", which does not cover this fit"
        return plots.lines(ax, {f"theorem 2{scope}": (rows, np.exp(np.minimum(logs, 0)))})

    def _in_document(self) -> Sequence[Summary | Table | Chart]:
        summary = self.summary()
        summary.title = ""
        caption = "The forecast for studies of other sizes."
        return [summary, *[Chart(caption, self.plot)] * (not isinstance(self._curve(), str))]

    def _finding(self) -> str | None:
        curve = self._curve()
        return None if isinstance(curve, str) else next(curve._how_sure())

    def _notes(self) -> Iterator[str]:
        claims = {
            "l2_error": f"that the fit is within {self._eps:g} of the truth, as a share of the response's range",
            "support_recovery": "that the true support is found",
        }
        applying = [name for name in claims if not self._obstacles[name]]
        for name in applying:
            row = self.table.loc[name]
            verdict = f"fails with probability at most {row.failure_probability:.3g}"
            if not row.informative:
                verdict = "is vacuous here: it guarantees nothing"
            if row.log10_n_required < _MOST_DIGITS:
                verdict += (
                    f". For {_percent(1 - self._alpha)} confidence it needs {about(10**row.log10_n_required)} rows"
                )
            yield f"{_TITLES[name]}, {claims[name]}, {verdict}."
        if "support_recovery" in applying and not self._p1_given:
            yield f"Its p1 = {self.p1:.2g} was estimated on the selected predictors, so it is optimistic."
        if applying:
            yield self._assumptions()
        else:
            reasons = [
                reason for reason in self._obstacles["l2_error"] if reason in self._obstacles["support_recovery"]
            ]
            because = "; ".join(reasons or self._obstacles["l2_error"])
            yield f"The paper's theorems do not apply to this fit, because {because}."
        if sentence := self._error_sentence(self._rule):
            yield sentence

    def _assumptions(self) -> str:
        evidence, broken = self._evidence, []
        if evidence.dependence is not None:
            broken.append(f"the predictors are dependent (rank correlations up to {evidence.dependence:.2f})")
        if evidence.n_tied:
            broken.append(f"{evidence.n_tied} of the {evidence.n_examined} predictors examined have tied values")
        if self._two_valued:
            broken.append("a two-valued response cannot have noise that is independent of the predictors")
        found = f"The data visibly break this: {'; '.join(broken)}." if broken else "No breach is visible in the data."
        return (
            "Both theorems assume independent, continuous predictors and a bounded response with additive noise. "
            f"{found}"
        )

    def _error_sentence(self, rule: str) -> str:
        limit = self._error_limit(rule)
        if math.isnan(limit):
            return ""
        versus = "against" if limit < self._guessing else "which is no better than the"
        return (
            f"With {_percent(1 - self._alpha)} confidence, allowing for the search, the {rule} rule misclassifies at "
            f"most {math.ceil(1000 * limit) / 10:.1f}% of new cases like these, {versus} {self._guessing:.1%} for "
            "guessing."
        )

    def _digest(self) -> str:
        """One note for a fit's summary."""
        table = self.table.iloc[: 2 if self._s < self._d else 1]  # with nothing to choose, any fit finds the support
        if (table["applies"] & (table["failure_probability"] <= self._alpha)).any():
            theorems = "One of the paper's consistency bounds is informative at this n"
        elif self.table["informative"].iloc[:2].any():
            theorems = "The paper's consistency bounds guarantee nothing useful for this fit"
        else:
            theorems = "The paper's consistency bounds are vacuous at this n"
        bound = self._error_sentence(self._rule) if self.table["informative"].iloc[2] else ""
        return f"{theorems}. consistency_bound() measures the error, the support and the rows needed. {bound}".strip()


def digest(record: Record, evidence: Evidence) -> str:
    return BoundReport(record, evidence, 0.1, 0.05, "min", None)._digest()


def _obstacles(record: Record, two_valued: bool, rule: str) -> dict[str, list[str]]:
    """For each bound, why it does not cover this fit."""
    exact = record if isinstance(record, ExactRecord) else None
    of_all = {
        "the rows are weighted": record.weighted,
        "a term's definition was learnt from the data": record.learnt_terms,
        "missing values were imputed": record.imputation is not None and record.imputation.n_values > 0,
        "missing values have an effect of their own": record.own_effect is not None and record.own_effect.n_values > 0,
        "a predictor is a factor or is free": "free" in record.directions.values(),
        "the rows of a group are not independent": record.n_groups is not None,
        "the fit is averaged or smoothed": exact is None or exact.on_grids or exact.is_averaged,
    }
    of_theorems = {
        "the loss is not squared": exact is not None and exact.loss != "squared",
        "the response was pre-conditioned": record.preconditioned,
        "directions were estimated": exact is not None and exact.signs_estimated,
        "predictors were forced in": bool(record.include),
        "the candidates were screened": record.n_candidates < record.n_predictors,
        "the predictors were binned": record.bins is not None,
    }
    obstacles = {
        "l2_error": {
            "it is for method='ipir'": record.two_stage is not None,
            "the search was stopped": record.status == "time_limit",
            "it is for the min rule": rule != "min",
            **of_theorems,
        },
        "support_recovery": {"it is for method='slpsr-batch'": record.two_stage != "slpsr-batch", **of_theorems},
        "prediction_error": {"it needs a two-valued response": not two_valued},
    }
    return {bound: [reason for reason, holds in (own | of_all).items() if holds] for bound, own in obstacles.items()}


def _percent(share: float) -> str:
    return f"{100 * share:.6g}%"
