"""The result of `scorecard`."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from sparseiso.analyses.recalibration import Recalibrated
from sparseiso.analyses.risk_groups.result import POINTS
from sparseiso.analyses.scorecard.maker import Card
from sparseiso.analyses.scorecard.run import tallied
from sparseiso.analyses.scorecard.summary import card_plot, card_summary, lines_of, offset_names, totals
from sparseiso.analyses.training import Training
from sparseiso.api.results.portable import PortableModel, checked_times
from sparseiso.api.results.reporting import Dossier
from sparseiso.core.arguments import number_between
from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.design.covariates.columns import CovariateCoding
from sparseiso.design.names import labels
from sparseiso.design.sample import Covariates, Sample
from sparseiso.families.abilities import Labelled, Survival, TwoClasses, require
from sparseiso.families.measures.tested import THRESHOLD, Forecast
from sparseiso.model.model import CardRecord, Model
from sparseiso.model.newdata import Predicted, on_training_rows
from sparseiso.model.storage import envelope
from sparseiso.model.summary import prose, shared
from sparseiso.report.tables import Chart, Report, Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_MOST_POINTS, _MOST_DOUBLE = 1e6, 1000  # of a scale, so that its totals can all be listed


def _scaled(refit: Callable[[Sample], Card], scale: tuple[float, float, float], sample: Sample) -> Card:
    return refit(sample).scaled(*scale)


def _scoring(table: pd.DataFrame) -> list[list[Any]]:
    """The part of a card's table that decides its totals."""
    return table.reindex(columns=["condition", "points"]).sort_index().to_numpy().tolist()


class ScoreCard(PortableModel, Report):
    """A few conditions with whole points, as returned by ``scorecard``.

    It predicts and validates exactly as printed. ``cross_validate`` repeats both the fit and the card in every fold.

    See Also
    --------
    sparseiso.SparseIsoResults.scorecard : Makes one.
    """

    _group_scale = POINTS

    def __init__(
        self,
        record: CardRecord,
        training: Training | None = None,
        card: Card | None = None,
        fit: PortableModel | None = None,
        calls: str = "",
    ) -> None:
        """`calls` are those that made it from its `fit`."""
        super().__init__(record.model.response, record.rows, training)
        self._kept, self._card, self._fit, self._calls = record, card, fit, calls
        self._profiles = record.profiles
        self._table: pd.DataFrame | None = None

    @property
    def table(self) -> pd.DataFrame:
        """A row a line: its ``predictor``, its ``condition``, and the ``points`` that a row scores by meeting it.

        ``rows`` counts the training rows that met it, and ``observed`` is their mean response, rate or share of events.
        A card whose points or conditions were edited here refuses its next use. To edit the table, copy it.
        """
        if self._table is None:
            self._table = lines_of(self._kept)
        return self._table

    @cached_property
    def _as_fitted(self) -> list[list[Any]]:
        return _scoring(lines_of(self._kept))

    @property
    def _record(self) -> CardRecord:
        if self._table is not None and _scoring(self._table) != self._as_fitted:
            self._table = None
            raise InputError(
                "card.table was edited, but a card's lines and risks are fitted together and cannot be. The table has "
                "been put back. For other lines use scorecard(lines=, max_points=) or scaled(); to edit the table for "
                "print, use card.table.copy()."
            )
        return self._kept

    @property
    def _model(self) -> Model[Any]:  # type: ignore[override]
        return self._record.model

    @cached_property
    def _references(self) -> dict[str, Model[Any]]:
        return {"constant": self._record.constant}

    def _line_names(self) -> Sequence[str]:
        return lines_of(self._record)["condition"].tolist()[bool(self._model.predictor.base) :]

    def _column(self) -> tuple[dict[str, object], dict[str, object]]:
        lines = lines_of(self._record).groupby("predictor", sort=False)["points"]
        cells: dict[str, object] = {str(name): "points " + ", ".join(f"{p:+d}" for p in own) for name, own in lines}
        facts = {"Dep. Variable": self._response.name, "Method": "score card", "No. Observations": self.nobs}
        return cells, {**facts, "Predictors used": len(cells)}

    def _round_times(self) -> Sequence[float]:
        return self._record.times

    def _refuse_rule(self, rule: str | None) -> None:
        if rule is not None:
            raise InputError(f"rule={rule!r} is for an exact fit, and a card has one prediction a total. Leave it out.")

    def _predicted(self, newdata: pd.DataFrame | None, rule: str | None = None) -> Predicted:
        self._refuse_rule(rule)
        return self._on_rows(newdata, self._model.predictor.forecast)

    def _on_rows(self, newdata: pd.DataFrame | None, forecast: Callable[[Floats, Covariates], Forecast]) -> Predicted:
        if newdata is not None:
            return self._on_new_rows(newdata, forecast, self._model.predictor.baseline)
        design, card = self._data("Predicting without newdata").design, self._card
        assert card is not None
        return on_training_rows(design, lambda rows: forecast(card.values(rows), rows.given))

    def _group_scores(self, newdata: pd.DataFrame | None) -> Predicted:
        predictor = self._model.predictor
        return self._on_rows(newdata, lambda values, _: Forecast(predictor.points(values)))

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
        return self._group_scores(newdata).series().rename("points")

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

    def predict_terms(self, newdata: pd.DataFrame | None = None) -> pd.DataFrame:
        """Split each row's total into the points of each predictor, as for reason codes.

        Parameters
        ----------
        newdata : DataFrame, optional
            The rows to score. By default, the training rows.

        Returns
        -------
        DataFrame
            A column for each ``predictor`` of `table`. Its rows add up to `points`.

        Raises
        ------
        InputError
            If `newdata` lacks a column, or holds a value that cannot be read.
        """
        predictor, names = self._model.predictor, lines_of(self._record)["predictor"]

        def by_line(values: Floats, _: Covariates) -> Forecast:
            start = np.full((len(values), int(bool(predictor.base))), float(predictor.base))
            lines = (line.points * line.holds(values[:, line.variable]) for line in predictor.conditions)
            return Forecast(np.column_stack([start, *lines]))

        found = self._on_rows(newdata, by_line)
        codes, distinct = pd.factorize(names)
        return found.frame(found.forecast.value @ np.eye(len(distinct))[codes], labels(distinct))

    def scaled(self, points: float = 600, odds: float = 50, double: float = 20) -> "ScoreCard":
        """Put a two-class card on a lender's scale, where more points are safer.

        Every row starts with the same points, and each line that holds takes some away. They are rounded to whole
        numbers, and the new card predicts as it is printed, so its risks differ a little from this one's.

        Parameters
        ----------
        points : float, default 600
            The total at which the odds are `odds`.
        odds : float, default 50
            The odds against the positive class there, as in 50 good loans to 1 bad.
        double : float, default 20
            How many more points double those odds.

        Returns
        -------
        ScoreCard
            A new card, whose first line is the start.

        Raises
        ------
        InputError
            If the response is not two classes.

        Examples
        --------
        >>> import sparseiso as si
        >>> card = si.sparse_isoreg("malignant ~ .", si.datasets.load("wdbc"), s=2, smooth=True).scorecard().scaled()
        >>> card.table["condition"][0]
        'always'
        """
        require(self._family, TwoClasses, "scaled")
        scale = (
            number_between("points", points, -_MOST_POINTS, _MOST_POINTS),
            number_between("odds", odds, 0),
            number_between("double", double, 1, _MOST_DOUBLE, closed=True),
        )
        model = replace(self._model, predictor=self._model.predictor.scaled(*scale))
        record = replace(self._record, model=model, cells=np.empty((0, 3), int), observed=np.empty(0))
        if self._training is None or self._card is None:
            return ScoreCard(record)
        sample, card = self._training.design.sample, self._card.scaled(*scale)
        training = replace(self._training, refit=partial(_scaled, self._training.refit, scale))
        calls = "{}.scaled(points={:g}, odds={:g}, double={:g})".format(self._calls, *scale)
        return ScoreCard(tallied(record, replace(sample, X=card.values(sample))), training, card, self._fit, calls)

    def _dossier(self, times: Sequence[float]) -> Dossier:
        record = replace(self._record, times=tuple(times))
        lines, risks = lines_of(record), self.risks(record.times or None)
        names = [term.name for term in record.model.terms]
        chart = Chart("The card, and what each total predicts.", partial(card_plot, record, lines, risks, None))
        how = "A score card with whole points was fitted to the model's predictions, and is validated as it is printed."
        dossier = Dossier(
            model=self._model,
            rows=self._rows,
            training=self._training,
            finding=(
                f"A card of {len(record.model.predictor.conditions)} lines on {prose.joined(names) or 'no predictor'} "
                f"predicts {self._family.subject()}, from {self.nobs:,} rows."
            ),
            selected=names,
            description=[card_summary(record, lines, risks), chart],
            method=[how, *shared.recalibration_notes(record.recalibrations)],
            evaluate=self.evaluate,
            cross_validate=self.cross_validate,
        )
        if self._fit is None:
            return dossier
        fit, behind = self._fit._dossier(times), ", of the model behind the card"
        dossier = replace(dossier, effects={behind: fit.effects[""]}, checks={behind: fit.checks[""]}, whose=behind)
        return replace(dossier, method=[*fit.method, how], call=fit.call + self._calls, consistency=fit.consistency)

    def _after(self, found: Recalibrated) -> Self:
        record = replace(self._record, model=found.model, recalibrations=(*self._record.recalibrations, found.change))
        return type(self)(tallied(record, found.rows))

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
        strata = np.unique(record.cells[:, 0]) if len(record.cells) else np.zeros(1, int)
        stratum, total = (grid.ravel() for grid in np.meshgrid(strata, totals(record.model), indexing="ij"))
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
        table = pd.concat(parts, axis=1).set_axis(self._index(stratum, total))
        return table if len(record.cells) else table.drop(columns=["rows", "observed"], errors="ignore")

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
        return card_summary(self._record, lines_of(self._record), self.risks())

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
        return card_plot(self._record, lines_of(self._record), self.risks(), ax)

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
