"""The five linear methods."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from sparseiso.api.arguments import callers_namespace
from sparseiso.core.arguments import checks_keywords, flag, number_between, whole_number
from sparseiso.families.abilities import Survival, require
from sparseiso.highdim.call import Common, begin, documents_common, number_or_cv
from sparseiso.highdim.results import LinearResults
from sparseiso.linear.wide import tuned
from sparseiso.linear.wide.components import partial_least_squares

_MAX_STEPS = 10_000_000  # the path keeps 24 bytes a step
_positive = partial(number_between, low=0)


@documents_common
@checks_keywords(Common.__annotations__)
def supervised_pc(
    formula: str,
    data: pd.DataFrame,
    n_features: int | Literal["cv"] = "cv",
    n_components: int | Literal["cv"] = "cv",
    *,
    cox_offset: bool = False,
    eval_env: Any = 0,
    **common: Unpack[Common],
) -> LinearResults:
    """Fit supervised principal components.

    Keeps the predictors most associated with the response, and fits a linear, logistic or Cox model to their leading
    principal components.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ ."``. The response is numeric, two-valued, or ``Surv(time, event)``.
    data : DataFrame
        A row for each observation. It is not changed.
    n_features : int or "cv", default "cv"
        How many predictors to keep, by absolute correlation with the response, or by Cox score.
        "cv" chooses by ten-fold cross-validation, with the screening inside the folds.
    n_components : int or "cv", default "cv"
        How many components to regress on. "cv" chooses among 1 to 5.
    cox_offset : bool, default False
        Add the median standard error to each Cox score's denominator, as R's superpc does by default.
    {common_parameters}

    Returns
    -------
    LinearResults
        The fitted model, with its coefficients in ``params`` and its tuning values in ``settings``.

    Raises
    ------
    InputError
        If the formula or the data cannot be read, the response is of another kind, every predictor is constant, or
        there are more components than features, or more features than predictors.

    See Also
    --------
    thresholded_pls : Components that are also weighted by the response.
    preconditioned_lasso : A sparse approximation to this fit.

    References
    ----------
    Hastie, Tibshirani and Friedman, *The Elements of Statistical Learning*, chapter 18.

    Examples
    --------
    >>> import sparseiso as si
    >>> si.highdim.supervised_pc("progression ~ .", si.datasets.load("diabetes"), 3, 1).selected
    ['bmi', 'bp', 's5']
    """
    call = begin(formula, data, callers_namespace(eval_env), True, **common)
    if flag("cox_offset", cox_offset):
        require(call.design.sample.family, Survival, "cox_offset=True")
    counts = call.component_counts(n_features, n_components)
    return call.fit("Supervised Principal Components", tuned.fit_components, cox_offset=cox_offset, **counts)


@documents_common
@checks_keywords(Common.__annotations__)
def thresholded_pls(
    formula: str,
    data: pd.DataFrame,
    n_features: int | Literal["cv"] = "cv",
    n_components: int | Literal["cv"] = "cv",
    *,
    eval_env: Any = 0,
    **common: Unpack[Common],
) -> LinearResults:
    """Fit partial least squares to the predictors most correlated with the response.

    For two classes, the components enter a logistic regression.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ ."``. The response is numeric or two-valued.
    data : DataFrame
        A row for each observation. It is not changed.
    n_features : int or "cv", default "cv"
        How many predictors to keep, by absolute correlation with the response.
        "cv" chooses by ten-fold cross-validation, with the screening inside the folds.
    n_components : int or "cv", default "cv"
        How many components to regress on. "cv" chooses among 1 to 5.
    {common_parameters}

    Returns
    -------
    LinearResults
        The fitted model, with its coefficients in ``params`` and its tuning values in ``settings``.

    Raises
    ------
    InputError
        If the formula or the data cannot be read, the response is of another kind, every predictor is constant, or
        there are more components than features, or more features than predictors.

    See Also
    --------
    supervised_pc : Principal components of the same predictors.
    ridge : Shrinks every predictor and drops none.

    References
    ----------
    Hastie, Tibshirani and Friedman, *The Elements of Statistical Learning*, chapter 18.

    Examples
    --------
    >>> import sparseiso as si
    >>> si.highdim.thresholded_pls("progression ~ .", si.datasets.load("diabetes"), 2, 1).selected
    ['bmi', 's5']
    """
    call = begin(formula, data, callers_namespace(eval_env), False, **common)
    counts = call.component_counts(n_features, n_components)
    return call.fit(
        "Thresholded Partial Least Squares", tuned.fit_components, directions=partial_least_squares, **counts
    )


@documents_common
@checks_keywords(Common.__annotations__)
def ridge(
    formula: str,
    data: pd.DataFrame,
    alpha: float | Literal["cv"] | Iterable[float] = "cv",
    *,
    eval_env: Any = 0,
    **common: Unpack[Common],
) -> LinearResults:
    """Fit ridge regression.

    Minimises the residual sum of squares, or the logistic deviance, plus `alpha` times the sum of squared slopes. One
    singular value decomposition serves every penalty and fold. The result has ``effective_df``.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ ."``. The response is numeric or two-valued.
    data : DataFrame
        A row for each observation. It is not changed.
    alpha : float, iterable of float or "cv", default "cv"
        The penalty, 0 or more. Ten-fold cross-validation chooses among several or, for "cv", on a grid.
    {common_parameters}

    Returns
    -------
    LinearResults
        The fitted model, with its coefficients in ``params`` and its tuning values in ``settings``.

    Raises
    ------
    InputError
        If the formula or the data cannot be read, the response is of another kind, every predictor is constant, or
        both rows and predictors number more than 5,000.

    See Also
    --------
    forward_stagewise : A sparse fit, close to the lasso.
    supervised_pc : Screens the predictors first.

    References
    ----------
    Hastie, Tibshirani and Friedman, *The Elements of Statistical Learning*, chapter 18.

    Examples
    --------
    >>> import sparseiso as si
    >>> round(si.highdim.ridge("progression ~ .", si.datasets.load("diabetes"), 0).effective_df)
    10
    """
    call = begin(formula, data, callers_namespace(eval_env), False, **common)
    check = partial(number_between, low=0, closed=True)
    if isinstance(alpha, Iterable) and not isinstance(alpha, str):
        alphas = np.array(sorted((check("alpha", value) for value in alpha), reverse=True) or [check("alpha", alpha)])
        return call.fit("Ridge Regression", tuned.fit_ridge, alphas=alphas)
    value = number_or_cv("alpha", alpha, check)
    return call.fit("Ridge Regression", tuned.fit_ridge, alphas=None if value is None else np.array([value]))


@documents_common
@checks_keywords(Common.__annotations__)
def forward_stagewise(
    formula: str,
    data: pd.DataFrame,
    step: float | Literal["cv"] = "cv",
    n_steps: int | Literal["cv"] = "cv",
    *,
    eval_env: Any = 0,
    **common: Unpack[Common],
) -> LinearResults:
    """Fit incremental forward stagewise regression.

    Each step moves the slope of the predictor most correlated with the residual by a small fixed amount. The
    result's ``path`` holds the slopes on the way, and ``plot()`` draws them.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ ."``. The response is numeric or two-valued.
    data : DataFrame
        A row for each observation. It is not changed.
    step : float or "cv", default "cv"
        The size of a step, in units of the response, or log odds, per standard deviation of a predictor.
    n_steps : int or "cv", default "cv"
        How many steps to take. "cv", here and for `step`, chooses by ten-fold cross-validation.
    {common_parameters}

    Returns
    -------
    LinearResults
        The fitted model, with its coefficients in ``params`` and its tuning values in ``settings``.

    Raises
    ------
    InputError
        If the formula or the data cannot be read, the response is of another kind, every predictor is constant, or
        `step` is not positive.

    See Also
    --------
    ridge : Shrinks every predictor and drops none.
    preconditioned_lasso : Another sparse linear fit.

    References
    ----------
    Hastie, Tibshirani and Friedman, *The Elements of Statistical Learning*, chapter 16.

    Examples
    --------
    >>> import sparseiso as si
    >>> si.highdim.forward_stagewise("progression ~ .", si.datasets.load("diabetes"), 1.0, 20).selected
    ['bmi', 's5']
    """
    call = begin(formula, data, callers_namespace(eval_env), False, **common)
    return call.fit(
        "Forward Stagewise Regression",
        tuned.fit_stagewise,
        step=number_or_cv("step", step, _positive),
        n_steps=number_or_cv("n_steps", n_steps, partial(whole_number, least=0, most=_MAX_STEPS)),
    )


@documents_common
@checks_keywords(Common.__annotations__)
def preconditioned_lasso(
    formula: str,
    data: pd.DataFrame,
    alpha: float | Literal["cv"] = "cv",
    n_features: int | Literal["cv"] = "cv",
    n_components: int | Literal["cv"] = "cv",
    *,
    eval_env: Any = 0,
    **common: Unpack[Common],
) -> LinearResults:
    """Fit the lasso to a denoised response.

    The response is replaced by its linear predictor from supervised principal components, and the lasso then selects
    among all the predictors.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ ."``. The response is numeric, two-valued, or ``Surv(time, event)``.
    data : DataFrame
        A row for each observation. It is not changed.
    alpha : float or "cv", default "cv"
        The penalty in ``RSS / 2n + alpha * sum(abs(slopes))``. "cv" chooses it after the components.
    n_features : int or "cv", default "cv"
        How many predictors to keep, by absolute correlation or Cox score, for the components.
        "cv" chooses by ten-fold cross-validation, with the screening inside the folds.
    n_components : int or "cv", default "cv"
        How many components to regress on. "cv" chooses among 1 to 5.
    {common_parameters}

    Returns
    -------
    LinearResults
        The fitted model, with its coefficients in ``params`` and its tuning values in ``settings``.

    Raises
    ------
    InputError
        If the formula or the data cannot be read, the response is of another kind, every predictor is constant, or
        `alpha` is not positive.

    See Also
    --------
    supervised_pc : The fit that denoises the response.
    sparseiso.sparse_isoreg : With ``precondition=True``, selects monotone terms in the same way.

    References
    ----------
    Hastie, Tibshirani and Friedman, *The Elements of Statistical Learning*, chapter 18.

    Examples
    --------
    >>> import sparseiso as si
    >>> si.highdim.preconditioned_lasso("progression ~ .", si.datasets.load("diabetes"), 10, 2, 1).selected
    ['bmi', 's5']
    """
    call = begin(formula, data, callers_namespace(eval_env), True, **common)
    counts = call.component_counts(n_features, n_components)
    return call.fit(
        "Pre-Conditioned Lasso", tuned.fit_preconditioned, alpha=number_or_cv("alpha", alpha, _positive), **counts
    )
