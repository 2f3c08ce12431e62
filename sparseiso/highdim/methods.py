"""The five linear methods. The package's docstring has their common arguments."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from sparseiso.api.arguments import callers_namespace
from sparseiso.core.arguments import checks_keywords, flag, number_between, whole_number
from sparseiso.families.abilities import Survival, require
from sparseiso.highdim.call import Common, begin, number_or_cv
from sparseiso.results.linear import LinearResults
from sparseiso.solvers.linear import tuned
from sparseiso.solvers.linear.components import partial_least_squares

_MAX_STEPS = 10_000_000
_positive = partial(number_between, low=0)


@checks_keywords(Common.__annotations__)
def supervised_pc(
    formula: str,
    data: pd.DataFrame,
    n_features: int | str = "cv",
    n_components: int | str = "cv",
    *,
    cox_offset: bool = False,
    eval_env: Any = 0,
    **common: Unpack[Common],
) -> LinearResults:
    """Regress on principal components of the columns most associated with the response.

    Parameters
    ----------
    formula, data
        The response is numeric, two-valued, or ``Surv(time, event)``.
    n_features : int or "cv"
        How many columns to keep, by absolute correlation or Cox score.
    n_components : int or "cv"
    cox_offset : bool
        Add the median standard error to each Cox score's denominator, as R's superpc does by default.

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


@checks_keywords(Common.__annotations__)
def thresholded_pls(
    formula: str,
    data: pd.DataFrame,
    n_features: int | str = "cv",
    n_components: int | str = "cv",
    *,
    eval_env: Any = 0,
    **common: Unpack[Common],
) -> LinearResults:
    """Partial least squares on the `n_features` columns most correlated with the response.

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


@checks_keywords(Common.__annotations__)
def ridge(
    formula: str,
    data: pd.DataFrame,
    alpha: float | str | Iterable[float] = "cv",
    *,
    eval_env: Any = 0,
    **common: Unpack[Common],
) -> LinearResults:
    """Minimise the residual sum of squares, or the logistic deviance, plus ``alpha`` times the sum of squared slopes.

    Parameters
    ----------
    alpha : float, "cv", or several floats to choose among
        One singular value decomposition serves every penalty and fold. The result has ``effective_df``.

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


@checks_keywords(Common.__annotations__)
def forward_stagewise(
    formula: str,
    data: pd.DataFrame,
    step: float | str = "cv",
    n_steps: int | str = "cv",
    *,
    eval_env: Any = 0,
    **common: Unpack[Common],
) -> LinearResults:
    """Again and again, move the coefficient of the column most correlated with the residual by `step`.

    Parameters
    ----------
    step : float or "cv"
        In units of the response, or log odds, per standard deviation of a column.
    n_steps : int or "cv"
        The result's ``path`` holds the coefficients on the way, and ``plot()`` draws them beside the lasso's.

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


@checks_keywords(Common.__annotations__)
def preconditioned_lasso(
    formula: str,
    data: pd.DataFrame,
    alpha: float | str = "cv",
    n_features: int | str = "cv",
    n_components: int | str = "cv",
    *,
    eval_env: Any = 0,
    **common: Unpack[Common],
) -> LinearResults:
    """The lasso on all columns, with the response replaced by its supervised-PC linear predictor.

    Parameters
    ----------
    alpha : float or "cv"
        The penalty in ``RSS / 2n + alpha * sum(abs(slopes))``.
    n_features, n_components
        As for `supervised_pc`.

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
