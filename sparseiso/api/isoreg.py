"""What users call to fit a sparse isotonic model."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from sparseiso.api.arguments import NAMES, Arguments, callers_namespace
from sparseiso.api.fitting import Call
from sparseiso.api.grid import DEFAULT_SIZES, tune
from sparseiso.core.arguments import checks_keywords, one_of
from sparseiso.inference.model_choice import CHOICES
from sparseiso.results.isotonic import SparseIsoResults
from sparseiso.results.tuning import Tuning
from sparseiso.sample.folds import FOLDS


@checks_keywords()
def sparse_isoreg(
    formula: str,
    data: pd.DataFrame,
    s: int | None = Arguments.s,
    *,
    method: str = Arguments.method,
    family: str = Arguments.family,
    adjust: str | None = Arguments.adjust,
    groups: Any = Arguments.groups,
    direction: str | Mapping[str, str] = Arguments.direction,
    loss: str = Arguments.loss,
    weights: Any = Arguments.weights,
    positive: Any = Arguments.positive,
    missing: str = Arguments.missing,
    include: Sequence[str] | str = Arguments.include,
    screen: int | None = Arguments.screen,
    bins: int | None = Arguments.bins,
    smooth: bool | str = Arguments.smooth,
    precondition: bool = Arguments.precondition,
    n_best: int = Arguments.n_best,
    average: int | str = Arguments.average,
    solver: str = Arguments.solver,
    presolve: bool = Arguments.presolve,
    time_limit: float | None = Arguments.time_limit,
    n_jobs: int = Arguments.n_jobs,
    progress: bool | None = Arguments.progress,
    random_state: Any = Arguments.random_state,
    eval_env: Any = 0,
) -> SparseIsoResults:
    """Find the `s` predictors on which a monotone function best explains the response, and fit it.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ a + b"`` or ``"y ~ . - id"``. A formula is code: do not take one from a stranger.
    data : pandas or polars DataFrame, or dict of columns
        Never changed.
    s : int, optional
        Exactly this many predictors are selected. By default all the formula's are used, if there are at most 10.
    family : {"auto", "gaussian", "binomial", "ordinal", "poisson", "cox"}
        "auto" is cox for ``Surv(time, event)``, ordinal for an ordered categorical of three or more levels, binomial
        for two values, and else gaussian. The last three families have only the smooth fit.
    adjust : str, optional
        Covariates, as a patsy right-hand side such as ``"bs(age, df=4) + C(centre)"``; also ``offset()``, and for
        survival ``strata()``. They are always in the model, need not be monotone, and do not count toward `s`.
    groups : str, array or Series, optional
        The patient or site of each row. Every resampling and test keeps a group together.
    method : {"ipir", "lpsr", "slpsr", "slpsr-batch"}
        "ipir" finds the support of least loss. The others are the paper's two-stage heuristics: linear programmes
        choose the support, and the exact fit follows.
    direction : {"auto", "increasing", "decreasing", "both"} or dict
        "auto" takes the sign of each rank correlation with the response, and "both" searches the signs. For a
        smooth fit either is the sign given the other predictors. A dict
        sets them by name and leaves the rest "auto".
    loss : {"auto", "squared", "misclassification"}
        What selection minimises. "auto" is misclassification for a two-valued response.
    weights : str, array or Series, optional
        Whole numbers act as repeated rows. Rows of weight 0 are left out, then predicted.
    positive : optional
        The positive class of a binary response; by default the later category, or the later in sorted order.
    missing : {"drop", "raise", "impute"}
        What to do about incomplete rows. "impute" gives predictors and covariates the training median or commonest
        level, also in new data.
    include : sequence of str
        Predictors forced into the support. They count toward `s` and `screen`.
    screen : int, optional
        Keep only this many candidates, by absolute rank correlation.
    bins : int, optional
        Select on this many quantile bins of each predictor, which regularises. The final fit is on the raw values.
    smooth : "auto", True or False
        The smooth fit is a line where the data ask for no more, and else bends and interacts. It predicts much better
        than the exact fit, and proves nothing. "auto" is the exact fit wherever the other arguments allow one.
    precondition : bool
        Select on the supervised-PC prediction in place of the response. With ``Surv(time, event)``
        that prediction is also what is fitted.
    n_best : int
        How many of the best supports to rank.
    average : int or "all"
        Predict by the mean over this many best supports; ``selected`` is still the best. "all" averages smooth
        supports with an additive model of all the candidates, and gives the best predictions.
    solver : {"auto", "cbc", "search"}
        "search" is the exact branch and bound. "cbc" hands the columns that it leaves to the integer programme,
        and "auto" does so when that is quick.
    presolve : bool
        With False, CBC gets the whole integer programme, which is very slow.
    time_limit : float or None
        Seconds for the selection. After that, the best support so far is fitted, with a warning.
    n_jobs : int
        Workers for the search and for resampling; -1 is all cores. A finished result never depends on it.
    progress : bool, optional
        Whether to show a progress bar. By default, only on long work.
    random_state : int, Generator or None
        Seeds the batches of "slpsr-batch", and any resampling of the result.
    eval_env : int or patsy.EvalEnvironment
        Where the formula's functions and constants are looked up: 0 is the caller, 1 the caller's caller.

    Returns
    -------
    SparseIsoResults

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
    average: int | str | Iterable[int | str] = Arguments.average,
    rule: str = "min",
    cv: Any = FOLDS,
    repeats: int = 1,
    groups: Any = None,
    weights: Any = Arguments.weights,
    positive: Any = Arguments.positive,
    missing: str = Arguments.missing,
    eval_env: Any = 0,
    **arguments: Any,
) -> Tuning:
    """Choose `s`, `bins` and `average` by cross-validation, and fit the choice.

    Parameters
    ----------
    s, bins, average
        One value or several. Every combination is tried on the same folds. Several values of `s` are cut down to
        those that the formula, `include` and `screen` allow.
    rule : {"min", "1se"}
        The least error, or the smallest `s` within one standard error of it.
    cv, repeats
        As for ``cross_validate``.
    formula, data, groups, weights, positive, missing, eval_env, **arguments
        As for `sparse_isoreg`.

    Returns
    -------
    Tuning
        With ``table``, ``best_s``, ``best_fit``, ``nested()`` and ``summary()``.

    Examples
    --------
    >>> import sparseiso as si
    >>> si.cv_sparse_isoreg("mpg ~ weight + year", si.datasets.load("auto"), cv=3).best_s
    2
    """
    given = Arguments(
        s, groups=groups, weights=weights, positive=positive, missing=missing, bins=bins, average=average, **arguments
    )
    return tune(Call(formula, data, callers_namespace(eval_env), given), one_of("rule", rule, CHOICES), cv, repeats)
