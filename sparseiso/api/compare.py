"""Many methods on shared splits."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from sparseiso.analyses.baselines import generalised, sklearn_models
from sparseiso.analyses.baselines.arrays import Learner, OnColumns, fit_screened, on_numbers, screen_sample
from sparseiso.analyses.baselines.baselines import (
    COVARIATES_ONLY,
    MOST_COLUMNS,
    fit_covariates_only,
    fit_null,
)
from sparseiso.analyses.resample import Refit, cross_predict
from sparseiso.analyses.training import plan_folds
from sparseiso.analyses.validation.run import Criteria
from sparseiso.analyses.validation.scores import Scores
from sparseiso.api import arguments as fit_arguments
from sparseiso.api.arguments import ABOUT_DATA, Arguments, Directions, FamilyName, Missing, callers_namespace
from sparseiso.api.fitting import Call
from sparseiso.api.options import check_classes, check_linear, resolve, smooth_terms
from sparseiso.core.arguments import UnknownKeyword, check_keywords, checks_keywords, one_of
from sparseiso.core.errors import InputError, listing
from sparseiso.design.design import Design
from sparseiso.design.folds import FOLDS
from sparseiso.design.sample import Sample
from sparseiso.families.abilities import SeveralClasses
from sparseiso.families.measures.tested import THRESHOLD
from sparseiso.linear.wide import tuned
from sparseiso.linear.wide.components import partial_least_squares
from sparseiso.model.estimator import Estimator

MethodName = Literal[
    "ipir",
    "ipir-smooth",
    "ipir-averaged",
    "ipir-all",
    "ipir-preconditioned",
    "lpsr",
    "slpsr",
    "slpsr-batch",
    "supervised_pc",
    "thresholded_pls",
    "ridge",
    "forward_stagewise",
    "preconditioned_lasso",
    "constant",
    "linear-subset",
    "knn",
    "svm",
    "linear-l2",
    "linear-l1",
    "boosting",
    "covariates only",
]
ISOTONIC: dict[str, dict[str, Any]] = {
    "ipir": {},
    "ipir-smooth": {"smooth": True},
    "ipir-averaged": {"bins": 4, "average": 25},
    "ipir-all": {"average": "all"},
    "ipir-preconditioned": {"precondition": True},
    "lpsr": {"method": "lpsr"},
    "slpsr": {"method": "slpsr"},
    "slpsr-batch": {"method": "slpsr-batch"},
}
EXACT = tuple(name for name in ISOTONIC if name not in ("ipir-smooth", "ipir-all"))
LINEAR: dict[str, Callable[..., tuned.LinearFit]] = {
    "supervised_pc": tuned.fit_components,
    "thresholded_pls": partial(tuned.fit_components, directions=partial_least_squares),
    "ridge": tuned.fit_ridge,
    "forward_stagewise": tuned.fit_stagewise,
    "preconditioned_lasso": tuned.fit_preconditioned,
}
_SIZE = 3  # of the supports, by default
DEFAULT = ("ipir", "ipir-smooth", "ipir-averaged", "slpsr", "constant", "linear-subset", *sklearn_models.NAMES)
BY_LIKELIHOOD = ("ipir-smooth", "ipir-all", "constant", "linear-subset", "linear-l2")  # for any family and covariates
BY_RISK_SCORE = ("ipir-preconditioned", "supervised_pc", "preconditioned_lasso")  # also for plain survival


@checks_keywords()
def compare(
    formula: str,
    data: pd.DataFrame,
    s: int | None = None,
    *,
    methods: Sequence[MethodName] | MethodName | None = None,
    estimators: Mapping[str, Any] | None = None,
    family: FamilyName = Arguments.family,
    adjust: str | None = Arguments.adjust,
    direction: Directions = Arguments.direction,
    interactions: bool = Arguments.interactions,
    screen: int | None = Arguments.screen,
    cv: Any = FOLDS,
    repeats: int = 1,
    groups: Any = None,
    threshold: float = THRESHOLD,
    time: float | None = None,
    weights: Any = Arguments.weights,
    freq_weights: Any = Arguments.freq_weights,
    positive: Any = Arguments.positive,
    missing: Missing = Arguments.missing,
    time_limit: float | None = Arguments.time_limit,
    n_jobs: int = Arguments.n_jobs,
    progress: bool | None = Arguments.progress,
    random_state: Any = Arguments.random_state,
    eval_env: Any = 0,
) -> Scores:
    """Cross-validate several methods on the same splits.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ ."`` or ``"Surv(time, event) ~ ."``.
    data : DataFrame
        A row for each observation. It is not changed.
    s : int, optional
        How many predictors the isotonic methods and "linear-subset" select. By default 3, or all if there are fewer.
    methods : sequence of str, optional
        The isotonic methods are "ipir", "ipir-smooth", "ipir-averaged" (``bins=4, average=25``), "ipir-all"
        (``average="all"``), "ipir-preconditioned", "slpsr", "slpsr-batch" and "lpsr". The five of `sparseiso.highdim`
        go by their function names. The baselines are "constant", "linear-subset" (the best `s` linear terms), "knn",
        "svm" (polynomial), "linear-l2", "linear-l1" and "boosting" (monotone). The default is the first three,
        "slpsr" and the baselines.

        With `adjust`, or an ordinal, count or survival response, the choices are "ipir-smooth", "ipir-all",
        "constant", "linear-subset" and "linear-l2", each of that family; "covariates only"; and for survival with
        no covariates "ipir-preconditioned", "supervised_pc" and "preconditioned_lasso".

        With a factor, a free predictor, ``missing="level"`` or ``interactions=False``, the only isotonic methods are
        "ipir-smooth" and "ipir-all". The other rows get a factor as its levels' scores, and a missing value as the
        median, both learnt inside each fold.
    estimators : dict, optional
        More rows, by name: any scikit-learn estimator, or a dict of arguments for `sparse_isoreg`. An estimator
        gets the coded predictors as an array or, if it cannot work with that, as a frame with their names.
    family : {"auto", "gaussian", "binomial", "ordinal", "poisson", "gamma", "tweedie", "cox"}, default "auto"
        The kind of response. "auto" recognises all but counts and amounts.
    adjust : str, optional
        Covariates that are in every model but the constant, as the right-hand side of a formula.
    direction : {"auto", "increasing", "decreasing", "both", "free"} or dict, default "auto"
        The predictors' directions in the isotonic methods, as in `sparse_isoreg`.
    interactions : bool, default True
        False makes the isotonic methods additive.
    screen : int, optional
        Inside each fold, keep this many of the predictors most associated with the response. The summary names
        any method that screens otherwise.
    cv : int or splitter, default 10
        The number of folds, or a scikit-learn splitter.
    repeats : int, default 1
        How many times the rows are dealt into folds.
    groups : str, array or Series, optional
        The patient or site of each row. A group stays in one fold.
    threshold : float, default 0.5
        The probability from which the positive class is predicted.
    time : float, optional
        For survival, the time at which to add the AUC and the Brier score.
    weights : str, array or Series, optional
        Relative weights, or the name of their column.
    freq_weights : str, array or Series, optional
        How many identical rows each row stands for, or the name of that column.
    positive : optional
        The positive class of a two-valued response; by default the later category, or the later in sorted order.
    missing : {"auto", "drop", "raise", "impute", "level", "multiple"}, default "auto"
        What to do about rows with missing values. Imputation is repeated inside each fold.
    time_limit : float or None, optional
        Seconds for each selection, after which the best subset so far is fitted.
    n_jobs : int, optional
        Workers for cross-validation; -1 is all cores. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default, only on long work.
    random_state : int, Generator or None, optional
        Seeds the folds.
    eval_env : int or patsy.EvalEnvironment, default 0
        Where the formula's functions and constants are looked up: 0 is the caller, 1 the caller's caller.

    Returns
    -------
    Scores
        Each method's measures in ``table``, paired comparisons in ``differences``, and ``summary()``.

    Raises
    ------
    InputError
        If the formula or the data cannot be read, or a method is unknown or cannot take the response.

    See Also
    --------
    sparse_isoreg : Fits one model, whose ``cross_validate`` compares it with simple baselines.

    References
    ----------
    Hastie, Tibshirani and Friedman, *The Elements of Statistical Learning*, chapter 18.

    Examples
    --------
    >>> import sparseiso as si
    >>> scores = si.compare("mpg ~ . - origin", si.datasets.load("auto"), 2, methods=["ipir", "linear-l2"], cv=3)
    >>> scores.table["error"].idxmin()
    'ipir'
    """
    shared = Arguments.among(locals())
    design = Call(formula, data, callers_namespace(eval_env), shared).design()
    check_classes(design)
    run = resolve(design, replace(shared, s=1))
    size = min(_SIZE, _columns_kept(design, run)) if s is None else s
    shared = replace(shared, s=size, random_state=run.seed)
    default = _default_methods(design, shared)
    names = default if methods is None else [methods] if isinstance(methods, str) else methods
    refits = {name: _named(one_of("methods", name, get_args(MethodName)), design, shared, run) for name in names}
    if estimators is not None and not isinstance(estimators, Mapping):
        raise InputError("estimators must be a dict by name, such as {'forest': RandomForestRegressor()}.")
    for name, given in (estimators or {}).items():
        if name in refits:
            raise InputError(f"estimators has {name!r}, which is also in methods. Give it another name.")
        refits[name] = _given(name, given, design, shared, run)
    if not refits:
        raise InputError("methods is empty and there are no estimators. Name at least one.")
    sample, folds, scheme = plan_folds(design, cv, repeats, None, run.seed)
    criteria = Criteria.checked(sample.family, threshold, time)
    tested = cross_predict(replace(sample, family=criteria.family), refits, folds, run.workers)
    settings = {name: ISOTONIC[name] for name in names if name in ISOTONIC}
    settings |= {name: dict(given) for name, given in (estimators or {}).items() if isinstance(given, Mapping)}
    own_options = {name: resolve(design, replace(shared, **arguments)) for name, arguments in settings.items()}
    notes = _screening_notes(design, run, own_options) + _weight_notes(design, names, estimators or {})
    if run.screen is None and len(design.terms) > MOST_COLUMNS:
        capped = ("linear-subset", "linear-l2")[: 1 + bool(_by_likelihood(design))]
        notes += [f"{name} had the {MOST_COLUMNS} strongest columns." for name in capped if name in names]
    return Scores(criteria.trial(tested, scheme, sample, notes))


def _default_methods(design: Design, shared: Arguments) -> tuple[str, ...]:
    names = _by_likelihood(design) or DEFAULT
    if smooth_terms(design, shared) is None:
        return names
    return tuple(name for name in dict.fromkeys(("ipir-smooth", "ipir-all", *names)) if name not in EXACT)


def _by_likelihood(design: Design) -> tuple[str, ...]:
    """The methods that there are, if not all of them can take the response and its covariates; else nothing."""
    if design.sample.has_exact_fit:
        return ()
    with suppress(InputError):
        check_linear(design, "", takes_times=True)
        return tuple(dict.fromkeys((*BY_RISK_SCORE, "constant", *BY_LIKELIHOOD)))
    return BY_LIKELIHOOD if design.adjust is None else (*BY_LIKELIHOOD, COVARIATES_ONLY)


def _refuse_unless_offered(name: str, design: Design) -> None:
    if (offered := _by_likelihood(design)) and name not in offered:
        what = f"the response {design.response.name}" if design.adjust is None else "adjust"
        raise InputError(f"{name!r} cannot take {what}. Use {listing(offered, len(offered))}.")


def _isotonic(design: Design, arguments: Arguments) -> Refit:
    return resolve(design, arguments).for_refits().fit


def _named(name: str, design: Design, shared: Arguments, run: Estimator) -> Refit:
    _refuse_unless_offered(name, design)
    if name in EXACT and (cause := smooth_terms(design, shared)):
        raise InputError(
            f"{name!r} is an exact fit, and {cause} needs the smooth one. Use 'ipir-smooth' or 'ipir-all'."
        )
    if name in ISOTONIC:
        return _isotonic(design, replace(shared, **ISOTONIC[name]))
    if name == COVARIATES_ONLY:
        if design.adjust is None:
            raise InputError(f"The method {name!r} needs covariates. Give adjust.")
        return partial(fit_covariates_only, run)
    if name == "constant":
        return fit_null
    if name == "linear-subset" or (name == "linear-l2" and _by_likelihood(design)):
        like = replace(resolve(design, shared), screen=run.screen or MOST_COLUMNS)
        return on_numbers(partial(generalised.best_terms if name == "linear-subset" else generalised.ridge, like))
    learner: Learner = partial(sklearn_models.fit_rival, name, run.seed)
    if name in LINEAR:
        learner = partial(LINEAR[name], context=tuned.Context(design.sample.family, seed=run.seed))
    return on_numbers(partial(fit_screened, learner, run))


def _given(name: str, given: Any, design: Design, shared: Arguments, run: Estimator) -> Refit:
    if isinstance(given, Mapping):
        _check_settings(name, given)
        return _isotonic(design, replace(shared, **given))
    is_of_classes = isinstance(design.sample.family, SeveralClasses) and design.adjust is None
    if not is_of_classes:
        _refuse_unless_offered(f"estimators[{name}]", design)
    if isinstance(given, type) or not (hasattr(given, "fit") and hasattr(given, "predict")):
        raise InputError(f"estimators[{name!r}] must be an object with fit and predict, or a dict of arguments.")
    if is_of_classes:
        if not hasattr(given, "predict_proba"):
            raise InputError(f"estimators[{name!r}] has no predict_proba, which a comparison of several classes needs.")
        return partial(sklearn_models.fit_classifier, given, run)
    return on_numbers(partial(_fit_users_estimator, name, given, design.names, run))


def _check_settings(name: str, given: Mapping[str, Any]) -> None:
    receiver = f"estimators[{name!r}] of compare()"
    for keyword in ("formula", "data", "eval_env", *ABOUT_DATA):
        if keyword in given:
            raise UnknownKeyword(f"{receiver} has {keyword!r}, which all methods share. Give it to compare() itself.")
    check_keywords(receiver, given, fit_arguments.NAMES)


def _fit_users_estimator(name: str, given: Any, names: Sequence[str], run: Estimator, sample: Sample) -> OnColumns:
    """Only trying shows whether an estimator indexes an array or picks columns by name, so both are offered."""
    used, narrow = screen_sample(run, sample)
    try:
        model = sklearn_models.fit_estimator(given, narrow)
        model.predict(narrow.X[:2])  # some look at the columns only when they predict
    except Exception:
        columns = [names[k] for k in used]
        try:
            model = sklearn_models.fit_estimator(given, narrow, partial(pd.DataFrame, columns=columns))
        except Exception as error:
            error.add_note(f"estimators[{name!r}] failed on an array, and on a frame of {listing(columns)}.")
            if len(used) < len(names):
                error.add_note(f"screen={run.screen} left only those columns. If it needs others, leave screen out.")
            raise
    return OnColumns(used, model)


def _columns_kept(design: Design, options: Estimator) -> int:
    return min(options.screen or len(design.terms), len(design.terms))


def _own_screening(design: Design, run: Estimator, options: Estimator) -> str | None:
    """How an isotonic method came by its columns, if that is not the common way."""
    kept = _columns_kept(design, options)
    as_many = kept == _columns_kept(design, run)
    if kept == len(design.terms):
        return None if as_many else f"had all {kept} columns"
    if as_many and not options.precondition and not options.include:
        return None
    how = f"screened its own {kept} columns"
    if options.precondition:
        how += ", on a supervised-PC prediction made from all columns"
    if options.include:
        how += f", with {', '.join(design.names[k] for k in options.include)} forced in"
    return how


def _screening_notes(design: Design, run: Estimator, own_options: Mapping[str, Estimator]) -> list[str]:
    kept = _columns_kept(design, run)
    screened = kept < len(design.terms)
    ways = {name: _own_screening(design, run, options) for name, options in own_options.items()}
    exceptions = [f"{name} {way}." for name, way in ways.items() if way]
    common = f" and the same {kept} screened columns" if screened and not exceptions else ""
    notes = [f"Every method had the same folds{common}. Selection and tuning were repeated inside each fold."]
    if exceptions:
        rest = f"the {kept} screened on the response" if screened else f"all {kept}"
        notes.append(f"The columns differ. {' '.join(exceptions)} Any other method had {rest}.")
    return notes


def _weight_notes(design: Design, names: Sequence[str], estimators: Mapping[str, Any]) -> list[str]:
    unweighted = [name for name in names if name == "knn"]
    for name, given in estimators.items():
        if not isinstance(given, Mapping) and not sklearn_models.takes_weights(given):
            unweighted.append(name)
    if np.ptp(design.sample.w) == 0 or not unweighted:
        return []
    return [f"Fitted without the weights, which they do not take: {', '.join(unweighted)}."]
