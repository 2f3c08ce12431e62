"""What every fitted model offers, isotonic or linear."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import pandas as pd

from sparseiso.analyses.risk_groups.result import SCORE, Followed, RiskGroups, chosen_groups, quantile_cuts, risk_groups
from sparseiso.analyses.training import Training
from sparseiso.analyses.validation import run
from sparseiso.analyses.validation.overlap import overlaps
from sparseiso.analyses.validation.run import Criteria, Evaluation
from sparseiso.analyses.validation.validation import Validation
from sparseiso.core.arguments import checks_keywords
from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.design.folds import FOLDS
from sparseiso.design.frame import Frame
from sparseiso.design.inputs import Inputs
from sparseiso.design.profiles import Profile, profiles
from sparseiso.design.response import Response
from sparseiso.design.sample import Covariates, Sample
from sparseiso.design.terms import term_matrix
from sparseiso.estimation.solution import Rule
from sparseiso.families.abilities import Labelled, Survival, require
from sparseiso.families.measures.tested import THRESHOLD, Forecast
from sparseiso.model.drift import Ranges, warn_if_far_outside
from sparseiso.model.model import Model
from sparseiso.model.newdata import Predicted, observed_rows, on_new_rows
from sparseiso.model.record import RowCounts


class FittedModel:
    _group_scale = SCORE  # of `_group_scores`

    def __init__(self, response: Response, rows: RowCounts, training: Training | None) -> None:
        self._response = response
        self._family = response.family
        self._rows = rows
        self._training = training

    def _scoring_notes(self, rule: str | None) -> list[str]:
        """What a reader of its validation must know about the predictions."""
        return []

    def _refit_by(self, training: Training, rule: str | None) -> Callable[[Sample], Any]:
        self._refuse_rule(rule)
        return training.refit

    def _refuse_rule(self, rule: str | None) -> None:
        if rule is not None:
            raise InputError(f"rule={rule!r} is for an isotonic fit, and this one is linear. Leave it out.")

    @cached_property
    def _references(self) -> dict[str, Model[Any]]:
        return self._data("evaluate").stored_baselines()

    @property
    def _inputs(self) -> Inputs:
        """How it reads new data."""
        raise NotImplementedError

    @property
    def _ranges(self) -> Ranges:
        raise NotImplementedError

    @cached_property
    def _profiles(self) -> tuple[Profile, ...]:
        return profiles(self._data("evaluate").design, set(self._inputs.columns))

    def _on_new_rows(
        self, newdata: object, forecast: Callable[[Floats, Covariates], Forecast], baseline: Any = None
    ) -> Predicted:
        frame = Frame(newdata, "newdata")
        predicted = on_new_rows(self._inputs, frame, forecast, baseline)
        warn_if_far_outside(self._inputs, self._ranges, frame)
        return predicted

    def _predicted(self, newdata: pd.DataFrame | None, rule: str | None = None) -> Predicted:
        """On the scale that was fitted: probabilities, when the response is binary.

        By default, of the training rows.
        """
        raise NotImplementedError

    def _group_scores(self, newdata: pd.DataFrame | None) -> Predicted:
        """What risk groups are cut on."""
        return self._predicted(newdata)

    def _column(self) -> tuple[dict[str, object], dict[str, object]]:
        """For `summary_col`: a cell for each predictor shown, and one for each fact."""
        raise NotImplementedError

    def _data(self, purpose: str) -> Training:
        if self._training is None:
            raise InputError(
                f"{purpose} needs the training data, which a saved or recalibrated model does not hold. Fit it again "
                "from the data."
            )
        return self._training

    @property
    def nobs(self) -> int:
        """The number of complete rows of positive weight, each counted for as many rows or trials as it stands for."""
        return self._rows.nobs

    @property
    def fittedvalues(self) -> pd.Series:
        """The fit at each complete row; probabilities for a 0/1, boolean or text response."""
        self._data("fittedvalues")
        return self._family.in_units(self._predicted(None).series())

    @property
    def resid(self) -> pd.Series:
        """The response minus `fittedvalues`, on the data's index. A survival fit has none."""
        design = self._data("resid").design
        return self._family.in_units(design.observed) - self.fittedvalues

    def predict_proba(self, newdata: pd.DataFrame | None = None) -> pd.DataFrame:
        """Predict the probability of each of two classes, or of each ordered level.

        Parameters
        ----------
        newdata : DataFrame, optional
            The rows to predict, with the columns that the fit uses. By default, the training rows.

        Returns
        -------
        DataFrame
            A row a case, and a column a class under its own label.

        Raises
        ------
        InputError
            If the response has no classes, or `newdata` lacks a column.

        See Also
        --------
        sparseiso.SparseIsoResults.predict_class : The predicted label.

        Examples
        --------
        >>> import sparseiso as si
        >>> data = {"dose": [1, 2, 3, 4], "cured": ["no", "no", "yes", "yes"]}
        >>> fit = si.sparse_isoreg("cured ~ dose", data)
        >>> fit.predict_proba({"dose": [4]}).to_dict("records")
        [{'no': 0.0, 'yes': 1.0}]
        """
        predicted = self._predicted(newdata)
        family = require(self._family, Labelled, "predict_proba")
        return predicted.frame(family.probabilities(predicted.forecast), family.labels)

    @checks_keywords()
    def cross_validate(
        self,
        cv: Any = FOLDS,
        repeats: int = 1,
        groups: Any = None,
        *,
        rule: Rule | None = None,
        threshold: float = THRESHOLD,
        time: float | None = None,
    ) -> Validation:
        """Estimate the error on new data, beside simple baselines on the same folds.

        Every step that looks at the response is repeated inside each fold: signs, screening, selection and the fit.

        Parameters
        ----------
        cv : int, scikit-learn splitter, or iterable of (train, test) pairs, default 10
            Folds are shuffled, and stratified for a binary response. Pairs hold positions in the data, or masks.
        repeats : int, default 1
            How many times to draw the folds.
        groups : str, array or Series, optional
            Rows of one group, such as one patient, stay in one fold. By default, the fit's own.
        rule : {"blend", "min", "max"}, optional
            The prediction rule of an isotonic fit to score; by default its own. ``rules()`` prints the min rule.
        threshold : float, default 0.5
            For two classes, the probability from which the positive class is predicted.
        time : float, optional
            For survival, also give AUC, the Brier score and calibration for the event by this time. Not for
            ``Surv(start, stop, event)``.

        Returns
        -------
        Validation
            With ``error``, ``conf_int()``, ``measures``, ``predictions``, ``baselines``, ``differences`` and
            ``summary()``.

        Raises
        ------
        InputError
            If the folds cannot be used, an argument does not suit the response, or the model was loaded from a file.

        See Also
        --------
        sparseiso.SparseIsoResults.evaluate : The same report on an outside cohort.
        sparseiso.compare : Several methods on the same folds.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
        >>> validation = fit.cross_validate(cv=3)
        >>> bool(validation.error < validation.baselines.loc["constant", "error"])
        True
        """
        training = self._data("cross_validate")
        training = replace(
            training, refit=self._refit_by(training, rule), caveats=(*training.caveats, *self._scoring_notes(rule))
        )
        return run.cross_validate(training, Criteria.checked(self._family, threshold, time), cv, repeats, groups)

    @checks_keywords()
    def evaluate(
        self,
        newdata: pd.DataFrame,
        *,
        rule: Rule | None = None,
        threshold: float = THRESHOLD,
        time: float | None = None,
    ) -> Validation:
        """Measure the error on an outside cohort, beside simple baselines.

        The baselines are fitted on the training rows. A loaded model has only the constant and the covariates alone.

        Parameters
        ----------
        newdata : DataFrame
            Rows that played no part in the fit, with the response and the columns that the fit uses.
        rule : {"blend", "min", "max"}, optional
            The prediction rule of an isotonic fit to score; by default its own. ``rules()`` prints the min rule.
        threshold : float, default 0.5
            For two classes, the probability from which the positive class is predicted.
        time : float, optional
            For survival, also give AUC, the Brier score and calibration for the event by this time. Not for
            ``Surv(start, stop, event)``.

        Returns
        -------
        Validation
            With ``error``, ``conf_int()``, ``measures``, ``baselines``, ``differences`` and ``summary()``.

        Raises
        ------
        InputError
            If `newdata` lacks a column, or an argument does not suit the response.

        See Also
        --------
        sparseiso.SparseIsoResults.cross_validate : The same report without new data.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto[::2], smooth=True)
        >>> bool(fit.evaluate(auto[1::2]).measures["rsquared"] > 0.8)
        True
        """
        frame = Frame(newdata, "newdata")
        criteria = Criteria.checked(self._family, threshold, time)
        predicted = self._predicted(frame.data, rule)
        known = self._references, self._training, self._scoring_notes(rule), self._profiles, self._ranges
        evaluation = Evaluation(self._response, self._rows, *known)
        has_fitted_rows = self._has_fitted_rows(frame, predicted, partial(self._predicted, rule=rule))
        return evaluation.run(frame, predicted, criteria, has_fitted_rows)

    @checks_keywords()
    def kaplan_meier(
        self,
        newdata: pd.DataFrame | None = None,
        n_groups: int | None = None,
        *,
        cuts: float | Sequence[float] | None = None,
    ) -> RiskGroups:
        """Give the survival curves of risk groups, cut at quantiles of the training rows' scores or where you say.

        The curves allow for delayed entry. With competing risks they are the cause's cumulative incidence, and a score
        test of Fine and Gray's model takes the log-rank test's place.

        Parameters
        ----------
        newdata : DataFrame, optional
            An outside cohort, with its times and events. By default the training rows, which get no log-rank test
            because the score was chosen to separate them. Nor does a table that holds some of them.
        n_groups : int, optional
            The number of risk groups, from 2 to 6. By default 2, unless `cuts` is given.
        cuts : float or sequence of float, optional
            Up to five increasing cut points, on the scale of ``predict``; for a score card, in points. A row on a cut
            is in the lower group, so a card's ``cuts=[2, 5]`` gives up to 2 points, 3 to 5, and 6 or more.

        Returns
        -------
        RiskGroups
            With ``table`` and ``plot()``; and on `newdata`, the log-rank test's ``statistic`` and ``pvalue``.

        Raises
        ------
        InputError
            If the response is not a survival time, `cuts` leaves a group empty or comes with `n_groups`, or a model
            that was loaded from a file is not given both `newdata` and `cuts`.

        See Also
        --------
        sparseiso.Validation.kaplan_meier : The same for out-of-fold rows.

        Examples
        --------
        >>> import sparseiso as si
        >>> patients = si.datasets.load("gbsg2")
        >>> fit = si.sparse_isoreg("Surv(time, event) ~ nodes", patients[:300])
        >>> fit.kaplan_meier(patients[300:]).pvalue < 0.05
        True
        >>> fit.kaplan_meier(patients[300:], cuts=[0]).groups.nunique()
        2
        """
        family = require(self._family, Survival, "kaplan_meier")
        rows = self._own_follow_up(family) if newdata is None else self._new_follow_up(family, newdata)
        if cuts is not None:
            return chosen_groups(rows, cuts, n_groups, self._group_scale)
        quantiles = quantile_cuts(self._own_follow_up(family).risk.to_numpy(), n_groups)
        return risk_groups(rows, quantiles, "The cuts are quantiles of the training rows' scores.")

    def _own_follow_up(self, family: Survival) -> Followed:
        design = self._data("kaplan_meier").design
        sample = design.sample
        risk = design.on_sample_rows(self._group_scores(None).series())
        return Followed(risk, family.follow_up(sample.outcome), sample.w, sample.units, "training rows")

    def _new_follow_up(self, family: Survival, newdata: pd.DataFrame) -> Followed:
        frame = Frame(newdata, "newdata")
        predicted = self._group_scores(frame.data)
        sample, usable = observed_rows(self._response, predicted.known, predicted.given, frame, self._rows)
        risk = predicted.series().iloc[usable]
        is_new = not self._has_fitted_rows(frame, predicted, self._group_scores)
        return Followed(
            risk, family.follow_up(sample.outcome), sample.w, sample.units, "new rows" if is_new else "training rows"
        )

    def _has_fitted_rows(self, frame: Frame, predicted: Predicted, scores: Callable[[None], Predicted]) -> bool:
        """Whether a survival cohort holds training rows: by the `scores` that it was given, or by every predictor."""
        if self._training is None or not isinstance(self._family, Survival):
            return False
        design = self._training.design
        new, places = observed_rows(self._response, predicted.known, predicted.given, frame, self._rows)
        own = design.on_sample_rows(scores(None).series())
        views = [(own.to_numpy()[:, None], predicted.series().to_numpy()[places, None])]
        with suppress(InputError):  # it need not have the candidates that were not selected
            views.append((design.unprepared.X, term_matrix(design.terms, frame)[places]))
        labels = list(own.index), list(predicted.index[places])
        return any(overlaps(replace(design.sample, X=ours), replace(new, X=theirs), *labels) for ours, theirs in views)
