"""The result of `scorecard`."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparseiso.analyses.risk_groups.result import POINTS
from sparseiso.analyses.scorecard.maker import Card
from sparseiso.analyses.scorecard.summary import card_plot, card_summary, lines_of, offset_names
from sparseiso.analyses.training import Training
from sparseiso.api.results.portable import PortableModel, checked_times
from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.design.covariates.columns import CovariateCoding
from sparseiso.design.sample import Covariates
from sparseiso.families.abilities import Labelled, Survival, TwoClasses, require
from sparseiso.families.measures.tested import THRESHOLD, Forecast
from sparseiso.model.model import CardRecord, Model
from sparseiso.model.newdata import Predicted, on_new_rows, on_training_rows
from sparseiso.model.storage import envelope
from sparseiso.report.tables import Report, Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ScoreCard(PortableModel, Report):
    """A few conditions with whole points, as returned by ``scorecard``.

    It predicts and validates exactly as printed. ``cross_validate`` repeats both the fit and the card in every fold.

    See Also
    --------
    sparseiso.SparseIsoResults.scorecard : Makes one.
    """

    _group_scale = POINTS

    def __init__(self, record: CardRecord, training: Training | None = None, card: Card | None = None) -> None:
        super().__init__(record.model.response, record.rows, training)
        self._record = record
        self._model = record.model
        self._card = card

    @property
    def table(self) -> pd.DataFrame:
        """A row a line: its ``predictor``, its ``condition``, and the ``points`` that a row scores by meeting it."""
        return lines_of(self._record)

    @cached_property
    def _references(self) -> dict[str, Model[Any]]:
        return {"constant": self._record.constant}

    def _line_names(self) -> Sequence[str]:
        return self.table["condition"].tolist()

    def _column(self) -> tuple[dict[str, object], dict[str, object]]:
        lines = self.table.groupby("predictor", sort=False)["points"]
        cells: dict[str, object] = {str(name): "points " + ", ".join(f"{p:+d}" for p in own) for name, own in lines}
        facts = {"Dep. Variable": self._response.name, "Method": "score card", "No. Observations": self.nobs}
        return cells, {**facts, "Predictors used": len(cells)}

    def _round_times(self) -> Sequence[float]:
        return self._record.times

    def _refuse_rule(self, rule: str | None) -> None:
        if rule is not None:
            raise InputError(f"rule={rule!r} is for an exact fit, and a card has one prediction a total. Leave it out.")

    def _predicted(self, newdata: pd.DataFrame | None, rule: str | None = None, *, points: bool = False) -> Predicted:
        self._refuse_rule(rule)
        predictor = self._record.model.predictor

        def forecast(values: Floats, given: Covariates) -> Forecast:
            return Forecast(predictor.points(values)) if points else predictor.forecast(values, given)

        if newdata is not None:
            return on_new_rows(self._model.inputs, newdata, forecast, predictor.baseline)
        design, card = self._data("Predicting without newdata").design, self._card
        assert card is not None
        return on_training_rows(design, lambda rows: forecast(card.values(rows), rows.given))

    def _group_scores(self, newdata: pd.DataFrame | None) -> Predicted:
        return self._predicted(newdata, points=True)

    def points(self, newdata: pd.DataFrame | None = None) -> pd.Series:
        """Add up each row's points.

        Parameters
        ----------
        newdata : DataFrame, optional
            Needs only the columns that are on the card. By default, the training rows.

        Returns
        -------
        Series
            On newdata's index. NaN where a value is missing, unless the fit had ``missing="impute"`` or ``"level"``.

        Examples
        --------
        >>> import sparseiso as si
        >>> card = si.sparse_isoreg("I(mpg > 25) ~ weight", si.datasets.load("auto"), smooth=True).scorecard()
        >>> float(card.points({"weight": 5000})[0])
        0.0
        """
        return self._predicted(newdata, points=True).series().rename("points")

    def predict(self, newdata: pd.DataFrame | None = None) -> pd.Series:
        """Predict from each row's total, on the scale of the fit's ``predict``.

        Parameters
        ----------
        newdata : DataFrame, optional
            Needs only the columns that are on the card. By default, the training rows.

        Returns
        -------
        Series
            The mean, probability, expected level or log relative hazard.

        Examples
        --------
        >>> import sparseiso as si
        >>> card = si.sparse_isoreg("I(mpg > 25) ~ weight", si.datasets.load("auto"), smooth=True).scorecard()
        >>> (card.predict({"weight": [2000, 5000]}) > 0.5).tolist()
        [True, False]
        """
        return self._family.in_units(self._predicted(newdata).series())

    def predict_class(self, newdata: pd.DataFrame | None = None, threshold: float = THRESHOLD) -> pd.Series:
        """Predict each row's class, or its likeliest ordered level.

        Parameters
        ----------
        newdata : DataFrame, optional
            Needs only the columns that are on the card. By default, the training rows.
        threshold : float
            The probability from which the positive class is called.

        Returns
        -------
        Series
            Your own labels.

        Examples
        --------
        >>> import sparseiso as si
        >>> card = si.sparse_isoreg("I(mpg > 25) ~ weight", si.datasets.load("auto"), smooth=True).scorecard()
        >>> card.predict_class({"weight": [2000, 5000]}).tolist()
        [True, False]
        """
        return self._predicted(newdata).classes(self._family, threshold)

    def risks(self, times: Any = None) -> pd.DataFrame:
        """Give what each possible total predicts, with the training rows that had it.

        Parameters
        ----------
        times : float or sequence of float, optional
            For survival, the times by which to give the risk. By default, up to three round ones.

        Returns
        -------
        DataFrame
            Indexed by ``points``, after ``stratum`` if there are strata. It has ``prediction``, at an offset of 0; each
            ordered level's probability; the number of training ``rows``; and, without an offset, their
            ``observed`` mean. For survival it has ``rows``, and for each time a column as in ``predict_incidence``.

        Raises
        ------
        InputError
            If `times` is given, and the response is not a time.

        Examples
        --------
        >>> import sparseiso as si
        >>> card = si.sparse_isoreg("I(mpg > 25) ~ weight", si.datasets.load("auto"), smooth=True).scorecard()
        >>> int(card.risks()["rows"].sum())
        392
        """
        record, family = self._record, self._family
        predictor = record.model.predictor
        stratum, total = (
            grid.ravel() for grid in np.meshgrid(np.unique(record.cells[:, 0]), self._totals(), indexing="ij")
        )
        forecast = predictor.at_points(total * 1.0, Covariates(np.empty((len(total), 0)), 0.0 * total, stratum))
        seen = pd.DataFrame(
            {"rows": record.cells[:, 2], "observed": family.in_units(record.observed)}, list(record.cells[:, :2].T)
        )
        seen = seen.reindex(pd.MultiIndex.from_arrays([stratum, total])).reset_index(drop=True)
        seen["rows"] = seen["rows"].fillna(0).astype(int)
        if times is not None or record.times:
            columns, values = checked_times(record.times if times is None else times)
            spared = require(family, Survival, "times").event_free(forecast.value, predictor.baseline, stratum, values)
            parts = [pd.DataFrame(1 - spared, columns=columns), seen[["rows"]]]
        else:
            parts = [pd.DataFrame({"prediction": family.in_units(forecast.value)}), seen]
            if offset_names(record):  # the rows had other offsets than 0
                del seen["observed"]
            if isinstance(family, Labelled) and not isinstance(family, TwoClasses):
                parts.insert(1, pd.DataFrame(family.probabilities(forecast), columns=list(family.labels)))
        return pd.concat(parts, axis=1).set_axis(self._index(stratum, total))

    def _totals(self) -> list[int]:
        """Those that some row could have."""
        model = self._record.model
        totals = {0}
        for k, term in enumerate(model.terms):
            lines = [line for line in model.predictor.conditions if line.variable == k]
            cuts = np.array([line.cut for line in lines])
            cases = np.r_[cuts, np.nextafter(cuts, -np.inf), np.nextafter(cuts, np.inf)]
            if term.levels is not None:
                cases = term.from_codes(np.arange(len(term.levels) + term.unordered, dtype=float))
            cases = np.r_[cases, [np.nan] * model.inputs.preparation.keeps_missing]
            scores = np.unique(sum(line.points * line.holds(cases) for line in lines)).tolist()
            totals = {total + score for total in totals for score in scores}
        return sorted(totals)

    def _index(self, stratum: Any, total: Any) -> pd.Index:
        inputs = self._model.inputs
        coding = inputs.preparation.coding
        if not isinstance(coding, CovariateCoding) or not coding.formula.strata:
            return pd.Index(total, name="points")
        levels = [inputs.covariates[k].levels or () for k in coding.formula.strata]
        codes = zip(*np.unravel_index(stratum, coding.formula.n_levels))
        names = [", ".join(str(own[code]) for own, code in zip(levels, cell)) for cell in codes]
        return pd.MultiIndex.from_arrays([names, total], names=["stratum", "points"])

    def summary(self) -> Summary:
        """Give the card as it is to be printed: its lines, and what each total predicts.

        Returns
        -------
        Summary
        """
        return card_summary(self._record, self.table, self.risks())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each line's points, above what each total predicts.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, on a new figure.

        Returns
        -------
        Axes
        """
        return card_plot(self._record, self.table, self.risks(), ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the card as JSON, for `sparseiso.load`.

        Parameters
        ----------
        path : str or path
            The file, which is replaced whole or not at all.

        Examples
        --------
        >>> import sparseiso as si
        >>> card = si.sparse_isoreg("I(mpg > 25) ~ weight", si.datasets.load("auto"), smooth=True).scorecard()
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     card.save(f"{folder}/card.json")
        ...     si.load(f"{folder}/card.json", trusted=True).table.equals(card.table)
        True
        """
        envelope.write(self._record, path)
