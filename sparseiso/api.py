"""What users call to fit a sparse isotonic model."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd

from sparseiso.call.options import SETTINGS, callers_namespace, possible_sizes, resolve
from sparseiso.core.arguments import checks_keywords, one_of, seed, whole_number
from sparseiso.core.errors import InputError
from sparseiso.formula.design import Design, build_design
from sparseiso.inference.tuning import CHOICES
from sparseiso.model import estimator
from sparseiso.results.isotonic import SparseIsoResults, label_fit
from sparseiso.results.tuning import Tuning


@checks_keywords()
def sparse_isoreg(
    formula: str,
    data: pd.DataFrame,
    s: int,
    *,
    method: str = "ipir",
    direction: str | Mapping[str, str] = "auto",
    loss: str = "auto",
    weights: Any = None,
    positive: Any = None,
    missing: str = "drop",
    include: Sequence[str] | str = (),
    screen: int | None = None,
    bins: int | None = None,
    smooth: bool = False,
    precondition: bool = False,
    n_best: int = 10,
    average: int = 1,
    solver: str = "auto",
    presolve: bool = True,
    time_limit: float | None = 60,
    n_jobs: int = -1,
    progress: bool | None = None,
    random_state: Any = 0,
    eval_env: Any = 0,
) -> SparseIsoResults:
    """Find the `s` predictors on which a monotone function best explains the response, and fit it.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ a + b"`` or ``"y ~ . - id"``. A formula is code: do not take one from a stranger.
    data : pandas or polars DataFrame, or dict of columns
        Never changed.
    s : int
        Exactly this many predictors are selected.
    method : {"ipir", "lpsr", "slpsr", "slpsr-batch"}
        "ipir" finds the support of least loss. The others are the paper's two-stage heuristics: linear programmes
        choose the support, and the exact fit follows.
    direction : {"auto", "increasing", "decreasing", "both"} or dict
        "auto" takes the sign of each rank correlation with the response, and "both" searches the signs. A dict
        sets them by name and leaves the rest "auto".
    loss : {"auto", "squared", "misclassification"}
        What selection minimises. "auto" is misclassification for a two-valued response.
    weights : str, array or Series, optional
        Whole numbers act as repeated rows. Rows of weight 0 are left out, then predicted.
    positive : optional
        The positive class of a binary response; by default the later category, or the later in sorted order.
    missing : {"drop", "raise"}
        What to do about incomplete rows.
    include : sequence of str
        Predictors forced into the support. They count toward `s` and `screen`.
    screen : int, optional
        Keep only this many candidates, by absolute rank correlation.
    bins : int, optional
        Select on this many quantile bins of each predictor, which regularises. The final fit is on the raw values.
    smooth : bool
        Trade the exact least-squares fit for a smoother monotone one that predicts better on small samples, and
        choose among the best supports by that fit.
    precondition : bool
        Select on the supervised-PC prediction in place of the response. With ``Surv(time, event)``, which needs
        this, that prediction is also what is fitted.
    n_best : int
        How many of the best supports to rank.
    average : int
        Fitted values and predictions are the mean over this many best supports. ``selected`` is still the best.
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
    design = build_design(
        formula,
        data,
        callers_namespace(eval_env),
        weights=weights,
        positive=positive,
        missing=missing,
        survival=bool(precondition),
    )
    options = resolve(
        design,
        s,
        method=method,
        direction=direction,
        loss=loss,
        include=include,
        screen=screen,
        bins=bins,
        smooth=smooth,
        precondition=precondition,
        n_best=n_best,
        average=average,
        solver=solver,
        presolve=presolve,
        time_limit=time_limit,
        n_jobs=n_jobs,
        progress=progress,
        random_state=random_state,
    )
    return label_fit(design, options, estimator.fit(design.sample, options))


_DEFAULT_SIZES = range(1, 6)


@checks_keywords(SETTINGS)
def cv_sparse_isoreg(
    formula: str,
    data: pd.DataFrame,
    s: int | Iterable[int] = _DEFAULT_SIZES,
    *,
    bins: int | Iterable[int | None] | None = None,
    average: int | Iterable[int] = 1,
    rule: str = "min",
    cv: Any = 10,
    repeats: int = 1,
    groups: Any = None,
    weights: Any = None,
    positive: Any = None,
    missing: str = "drop",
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
    cv, repeats, groups
        As for ``cross_validate``.
    formula, data, weights, positive, missing, eval_env, **arguments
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
    design = build_design(
        formula,
        data,
        callers_namespace(eval_env),
        weights=weights,
        positive=positive,
        missing=missing,
        survival=bool(arguments.get("precondition")),
    )
    sizes = _sizes(design, s, arguments.get("include"), arguments.get("screen"))
    arguments["random_state"] = seed(arguments.get("random_state", 0))
    settings = product(sizes, _several("bins", bins), _several("average", average))
    grid = [resolve(design, size, bins=b, average=a, **arguments) for size, b, a in settings]
    return Tuning(design, grid, one_of("rule", rule, CHOICES), cv, repeats, groups)


def _sizes(design: Design, s: Any, include: Any, screen: object) -> list[int]:
    asked = [whole_number("s", size) for size in _several("s", s)]
    possible = possible_sizes(design, include, screen)
    if kept := [size for size in asked if size in possible]:
        return kept
    # The default must work however many predictors are forced. The user's own sizes go on to be refused, with a reason.
    return [possible.start] if s is _DEFAULT_SIZES else asked


def _several(name: str, value: Any) -> list[Any]:
    values = list(dict.fromkeys(value)) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values:
        raise InputError(f"{name}={value!r} is empty. Give at least one value.")
    return values
