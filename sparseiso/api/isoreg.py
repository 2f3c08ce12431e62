"""What users call to fit a sparse isotonic model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from sparseiso.analyses.validation.model_choice import CHOICES, Choose
from sparseiso.api.arguments import (
    NAMES,
    Arguments,
    Average,
    Directions,
    FamilyName,
    LossName,
    Missing,
    Smooth,
    callers_namespace,
)
from sparseiso.api.fitting import Call
from sparseiso.api.grid import DEFAULT_SIZES, tune
from sparseiso.api.results.fit import SparseIsoResults
from sparseiso.api.tuning import Tuning
from sparseiso.core.arguments import checks_keywords, one_of
from sparseiso.design.folds import FOLDS
from sparseiso.estimation.settings import Method
from sparseiso.estimation.solution import Solver


@checks_keywords()
def sparse_isoreg(
    formula: str,
    data: pd.DataFrame,
    s: int | None = Arguments.s,
    *,
    method: Method = Arguments.method,
    family: FamilyName = Arguments.family,
    adjust: str | None = Arguments.adjust,
    groups: Any = Arguments.groups,
    direction: Directions = Arguments.direction,
    loss: LossName = Arguments.loss,
    weights: Any = Arguments.weights,
    freq_weights: Any = Arguments.freq_weights,
    positive: Any = Arguments.positive,
    missing: Missing = Arguments.missing,
    include: Sequence[str] | str = Arguments.include,
    screen: int | None = Arguments.screen,
    bins: int | None = Arguments.bins,
    smooth: Smooth = Arguments.smooth,
    interactions: bool = Arguments.interactions,
    precondition: bool = Arguments.precondition,
    n_best: int = Arguments.n_best,
    average: Average = Arguments.average,
    solver: Solver = Arguments.solver,
    presolve: bool = Arguments.presolve,
    time_limit: float | None = Arguments.time_limit,
    n_jobs: int = Arguments.n_jobs,
    progress: bool | None = Arguments.progress,
    random_state: Any = Arguments.random_state,
    eval_env: Any = 0,
) -> SparseIsoResults:
    """Find the `s` predictors on which a monotone function best explains the response, and fit it.

    The function only rises, or only falls, in each predictor. The exact fit is a step function whose set of predictors
    (its support) is proved to have the least training loss. The smooth fit usually predicts better.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ a + b"`` or ``"y ~ . - id"``. A survival response is ``Surv(time, event)``,
        ``Surv(start, stop, event)`` for delayed entry, or ``Surv(time, status, cause=..., censored=0)`` for competing
        risks. Grouped binomial data are ``cbind(events, others)``. A formula is code: do not take one from a
        stranger.
    data : pandas or polars DataFrame, or dict of columns
        The response, the candidate predictors and any covariates. It is never changed. A text or unordered categorical
        column of three or more levels is one predictor, a factor, and makes the fit smooth. A list of tables is
        taken for multiple imputations that you have made.
    s : int, optional
        Exactly this many predictors are selected. By default all the formula's are used, if there are at most 10, or
        at most 50 and it writes them out. With more, ``average="all"`` selects 3.
    family : {"auto", "gaussian", "binomial", "multinomial", "ordinal", "poisson", "gamma", "tweedie", "cox"}
        The default, "auto", is multinomial for text or unordered categories of three or more classes. It is
        cox for ``Surv(...)``, ordinal for an ordered categorical of three or more levels, binomial
        for two values, and else gaussian. "poisson" is for counts, "gamma" for positive amounts and "tweedie" for
        amounts with zeros, all on a log link. Only gaussian and binomial have the exact fit.
    adjust : str, optional
        Covariates, as a patsy right-hand side such as ``"bs(age, df=4) + C(centre)"``; also ``offset()``, and for
        survival ``strata()``. They are always in the model, need not be monotone, and do not count toward `s`.
    groups : str, array or Series, optional
        The patient or site of each row. Every resampling and test keeps a group together.
    method : {"ipir", "lpsr", "slpsr", "slpsr-batch"}, default "ipir"
        "ipir" finds the support of least loss. The others are the paper's two-stage heuristics: linear programmes
        choose the support, and the exact fit follows.
    direction : {"auto", "increasing", "decreasing", "both", "free"} or dict, default "auto"
        "auto" takes the sign of each rank correlation with the response, and "both" searches the signs. For a
        smooth fit either is the sign given the other predictors. A "free" predictor may rise and fall, and
        makes the fit smooth. A dict sets them by name and leaves the rest "auto". A factor has no direction.
    loss : {"auto", "squared", "misclassification"}, default "auto"
        What selection minimises. "auto" is misclassification for a two-valued response.
    weights : str, array or Series, optional
        Relative weights: multiplying them by a constant changes nothing. Rows of weight 0 are left out, then
        predicted. They are the exposure of a rate under "poisson" or "tweedie", and the trials of a share under
        "binomial".
    freq_weights : str, array or Series, optional
        How many identical rows each row stands for. Fits, tests and resampling are those of the repeated rows.
    positive : object, optional
        The positive class of a binary response; by default the later category, or the later in sorted order.
    missing : {"auto", "drop", "raise", "impute", "level", "multiple"}, default "auto"
        What to do about incomplete rows. "auto" drops them, but refuses to drop over half. "impute" gives predictors
        and covariates the training median or commonest level, also in new data. "level" gives a predictor's missing
        values an effect of their own, imputes covariates, and makes the fit smooth. "multiple" imputes 20 times by
        chained equations, inside every fold too, and makes the fit smooth.
    include : sequence of str, default ()
        Predictors forced into the support. They count toward `s` and `screen`.
    screen : int, optional
        Keep only this many candidates, by absolute rank correlation.
    bins : int, optional
        Select on this many quantile bins of each predictor, which regularises. The final fit is on the raw values.
    smooth : "auto", True or False, default "auto"
        The smooth fit is a line where the data ask for no more, and else bends and interacts. It predicts much better
        than the exact fit, and proves nothing. "auto" is the exact fit wherever the other arguments allow one.
    interactions : bool, default True
        Whether the size of one predictor's effect may depend on another. False gives an additive, smooth fit.
    precondition : bool, default False
        Select on the supervised-PC prediction in place of the response. With ``Surv(time, event)``
        that prediction is also what is fitted.
    n_best : int, default 10
        How many of the best supports to rank.
    average : int or "all", default 1
        Predict by the mean over this many best supports; ``selected`` is still the best. "all" is a smooth
        model of all the candidates, and gives the best predictions.
    solver : {"auto", "cbc", "search"}, default "auto"
        "search" is the exact branch and bound. "cbc" hands the columns that it leaves to the integer programme,
        and "auto" does so when that is quick.
    presolve : bool, default True
        With False, CBC gets the whole integer programme, which is very slow.
    time_limit : float or None, default 60
        Seconds for the selection. After that, the best support so far is fitted, with a warning.
    n_jobs : int, default -1
        Workers for the search and for resampling; -1 is all cores. A finished result never depends on it.
    progress : bool, optional
        Whether to show a progress bar. By default, only on long work.
    random_state : int, Generator or None, default 0
        Seeds the batches of "slpsr-batch", and any resampling of the result.
    eval_env : int or patsy.EvalEnvironment, default 0
        Where the formula's functions and constants are looked up: 0 is the caller, 1 the caller's caller.

    Returns
    -------
    SparseIsoResults
        The fitted model, with ``selected``, ``predict``, ``summary``, ``effects`` and ``cross_validate``.

    Raises
    ------
    InputError
        If the formula, the data or an argument cannot be used, or two arguments cannot go together.
    SolverError
        If a solver fails.

    Warns
    -----
    SparseIsoWarning
        One of its kinds, where the answer is weaker than it looks: many rows were dropped, say, or time ran out.

    See Also
    --------
    sparseiso.cv_sparse_isoreg : Choose `s` by cross-validation.
    sparseiso.compare : Cross-validate several methods on the same folds.

    References
    ----------
    Gamarnik and Gaudio (2019). Sparse High-Dimensional Isotonic Regression. NeurIPS.

    Examples
    --------
    >>> import sparseiso as si
    >>> fit = si.sparse_isoreg("mpg ~ . - origin", si.datasets.load("auto"), s=2)
    >>> fit.directions.to_dict(), round(fit.ssr, 2), fit.status
    ({'weight': 'decreasing', 'year': 'increasing'}, 2005.19, 'optimal')
    """
    return Call(formula, data, callers_namespace(eval_env), Arguments.among(locals())).fit()


@checks_keywords(NAMES)
def cv_sparse_isoreg(
    formula: str,
    data: pd.DataFrame,
    s: int | Iterable[int] = DEFAULT_SIZES,
    *,
    bins: int | Iterable[int | None] | None = Arguments.bins,
    average: Average | Iterable[Average] = Arguments.average,
    rule: Choose = "min",
    cv: Any = FOLDS,
    repeats: int = 1,
    groups: Any = None,
    weights: Any = Arguments.weights,
    freq_weights: Any = Arguments.freq_weights,
    positive: Any = Arguments.positive,
    missing: Missing = Arguments.missing,
    eval_env: Any = 0,
    **arguments: Any,
) -> Tuning:
    """Choose `s`, `bins` and `average` by cross-validation, and fit the choice.

    Every combination is tried on the same folds, and the selection is repeated inside each.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ a + b"`` or ``"y ~ . - id"``.
    data : pandas or polars DataFrame, or dict of columns
        The response and the candidate predictors.
    s : int or iterable of int, default range(1, 6)
        The numbers of predictors to try. Those that the formula, `include` or `screen` rule out are skipped.
    bins : int, None, or iterable of them, optional
        The numbers of quantile bins to select on. None is the raw values.
    average : int, "all", or iterable of them, default 1
        The numbers of best supports to average.
    rule : {"min", "1se"}, default "min"
        Choose the least error, or the smallest `s` within one standard error of it.
    cv : int, scikit-learn splitter, or iterable of (train, test) pairs, default 10
        Folds are shuffled, and stratified for a binary response. Pairs hold positions in the data, or masks.
    repeats : int, default 1
        How many times to draw the folds.
    groups : str, array or Series, optional
        The patient or site of each row. A group stays in one fold.
    weights : str, array or Series, optional
        The rows' relative weights.
    freq_weights : str, array or Series, optional
        How many identical rows each row stands for.
    positive : object, optional
        The positive class of a binary response; by default the later one.
    missing : {"auto", "drop", "raise", "impute", "level", "multiple"}, default "auto"
        What to do about incomplete rows.
    eval_env : int or patsy.EvalEnvironment, default 0
        Where the formula's functions and constants are looked up: 0 is the caller.
    **arguments
        Any other argument of `sparse_isoreg`, such as ``smooth=True``.

    Returns
    -------
    Tuning
        With ``table``, ``best_s``, ``best_fit``, ``nested()`` and ``summary()``.

    Raises
    ------
    InputError
        If the formula, the data, the folds or an argument cannot be used.

    See Also
    --------
    sparseiso.sparse_isoreg : Fit one setting.
    sparseiso.Tuning.nested : An estimate of the error that allows for the choice.

    Examples
    --------
    >>> import sparseiso as si
    >>> auto = si.datasets.load("auto")
    >>> si.cv_sparse_isoreg("mpg ~ weight + year", auto, cv=3, smooth=True).best_s
    2
    """
    given = replace(Arguments.among(locals()), **arguments)
    return tune(Call(formula, data, callers_namespace(eval_env), given), one_of("rule", rule, CHOICES), cv, repeats)
