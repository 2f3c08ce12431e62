"""What users call to fit a sparse isotonic model."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from sparseiso import estimator
from sparseiso.formula.design import build_design, capture
from sparseiso.formula.options import resolve
from sparseiso.results.isotonic import SparseIsoResults, label_fit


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
    n_best: int = 10,
    solver: str = "auto",
    presolve: bool = True,
    time_limit: float | None = 60,
    random_state: Any = 0,
    eval_env: Any = 0,
) -> SparseIsoResults:
    """Find the `s` predictors on which a monotone function best explains the response, and fit it.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ a + b"`` or ``"y ~ . - id"``. A formula is code: do not take one from a stranger.
    data : DataFrame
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
    n_best : int
        How many of the best supports to rank.
    solver : {"auto", "cbc", "search"}
        "search" is the exact branch and bound. "cbc" hands the columns that it leaves to the integer programme,
        and "auto" does so when that is quick.
    presolve : bool
        With False, CBC gets the whole integer programme, which is very slow.
    time_limit : float or None
        Seconds for the selection. After that, the best support so far is fitted, with a warning.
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
    design = build_design(formula, data, capture(eval_env), weights=weights, positive=positive, missing=missing)
    options = resolve(
        design,
        s,
        method=method,
        direction=direction,
        loss=loss,
        include=include,
        screen=screen,
        n_best=n_best,
        solver=solver,
        presolve=presolve,
        time_limit=time_limit,
        random_state=random_state,
    )
    return label_fit(design, options, estimator.fit(design.sample, options))
