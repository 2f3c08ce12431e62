"""Many methods on shared splits."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sparseiso import estimator
from sparseiso.core.arguments import one_of
from sparseiso.core.errors import InputError, listing
from sparseiso.core.folds import make_folds
from sparseiso.estimator import Options
from sparseiso.formula.design import Design, build_design, capture
from sparseiso.formula.options import resolve
from sparseiso.inference import rivals
from sparseiso.inference.baselines import fit_constant, fit_screened
from sparseiso.inference.resample import Refit, cross_predict
from sparseiso.linear import tuned
from sparseiso.linear.components import partial_least_squares
from sparseiso.linear.subsets import best_subset
from sparseiso.results.training import with_groups
from sparseiso.results.validation import Scores, describe_folds

OURS: dict[str, dict[str, Any]] = {
    "ipir": {},
    "ipir-smooth": {"smooth": True},
    "ipir-averaged": {"bins": 4, "average": 25},
    "ipir-preconditioned": {"precondition": True},
    "lpsr": {"method": "lpsr"},
    "slpsr": {"method": "slpsr"},
    "slpsr-batch": {"method": "slpsr-batch"},
}
LINEAR: dict[str, Callable[..., tuned.LinearFit]] = {
    "supervised_pc": tuned.fit_components,
    "thresholded_pls": partial(tuned.fit_components, directions=partial_least_squares),
    "ridge": tuned.fit_ridge,
    "forward_stagewise": tuned.fit_stagewise,
    "preconditioned_lasso": tuned.fit_preconditioned,
}
NAMES = (*OURS, *LINEAR, "constant", "linear-subset", *rivals.RIVALS)
DEFAULT = ("ipir", "ipir-smooth", "ipir-averaged", "slpsr", "constant", "linear-subset", *rivals.RIVALS)
FOR_SURVIVAL = ("ipir-preconditioned", "supervised_pc", "preconditioned_lasso", "constant")


def compare(
    formula: str,
    data: pd.DataFrame,
    s: int = 3,
    *,
    methods: Sequence[str] | None = None,
    estimators: Mapping[str, Any] | None = None,
    screen: int | None = None,
    cv: Any = 10,
    repeats: int = 1,
    groups: Any = None,
    weights: Any = None,
    positive: Any = None,
    missing: str = "drop",
    time_limit: float | None = 60,
    n_jobs: int = -1,
    progress: bool | None = None,
    random_state: Any = 0,
    eval_env: Any = 0,
) -> Scores:
    """Cross-validate several methods on the same splits.

    Parameters
    ----------
    formula, data, s, weights, positive, missing, time_limit, n_jobs, progress, random_state, eval_env
        As for `sparse_isoreg`.
    methods : sequence of str, optional
        Ours are "ipir", "ipir-smooth", "ipir-averaged" (``bins=4, average=25``), "ipir-preconditioned", "slpsr",
        "slpsr-batch", "lpsr", and the five of `sparseiso.highdim` by their function names.
        The rivals are "constant", "linear-subset" (the best `s` linear terms), "knn", "svm" (polynomial),
        "linear-l2", "linear-l1" and "boosting" (monotone). By default, the first three, "slpsr" and the rivals.
    estimators : dict, optional
        More rows, by name: any scikit-learn estimator, or a dict of arguments for `sparse_isoreg`.
    screen : int, optional
        Inside each fold, every method gets the same screened columns.
    cv, repeats, groups
        As for ``cross_validate``.

    Returns
    -------
    Scores
        With ``table`` and ``summary()``.

    Examples
    --------
    >>> import sparseiso as si
    >>> scores = si.compare("mpg ~ . - origin", si.datasets.load("auto"), 2, methods=["ipir", "linear-l2"], cv=3)
    >>> scores.table["error"].idxmin()
    'ipir'
    """
    design = build_design(
        formula, data, capture(eval_env), weights=weights, positive=positive, missing=missing, survival=True
    )
    shared: dict[str, Any] = {"s": s, "screen": screen, "time_limit": time_limit, "random_state": random_state}
    run = resolve(design, **shared | {"s": 1}, n_jobs=n_jobs, progress=progress)
    shared["random_state"] = run.seed
    default = DEFAULT if design.sample.event is None else FOR_SURVIVAL
    names = default if methods is None else [methods] if isinstance(methods, str) else methods
    refits = {name: _named(one_of("methods", name, NAMES), design, shared, run) for name in names}
    if estimators is not None and not isinstance(estimators, Mapping):
        raise InputError("estimators must be a dict by name, such as {'forest': RandomForestRegressor()}.")
    for name, given in (estimators or {}).items():
        if name in refits:
            raise InputError(f"estimators has {name!r}, which is also in methods. Give it another name.")
        refits[name] = _given(name, given, design, shared, run)
    if not refits:
        raise InputError("methods is empty and there are no estimators. Name at least one.")
    sample = with_groups(design, groups)
    folds = make_folds(sample, cv, repeats, run.seed)
    held = cross_predict(sample, refits, folds, run.workers)
    notes = _notes(design, run, names, estimators or {})
    return Scores(design.response, sample, held, describe_folds(sample, cv, repeats, folds), notes)


def _refuse_survival(name: str, design: Design) -> None:
    if design.sample.event is not None:
        raise InputError(f"{name!r} cannot take the response {design.response.name}. Use {listing(FOR_SURVIVAL)}.")


def _ours(design: Design, arguments: Mapping[str, Any]) -> Refit:
    return partial(estimator.fit, options=resolve(design, **arguments).for_refits())


def _named(name: str, design: Design, shared: dict[str, Any], run: Options) -> Refit:
    if name not in FOR_SURVIVAL:
        _refuse_survival(name, design)
    if name in OURS:
        return _ours(design, shared | OURS[name])
    if name == "constant":
        return fit_constant
    refit: Refit = partial(rivals.fit_rival, name, run.seed)
    if name in LINEAR:
        refit = partial(LINEAR[name], context=tuned.Context(design.sample.binary, seed=run.seed))
    if name == "linear-subset":
        refit = partial(best_subset, s=resolve(design, **shared).s)
    return partial(fit_screened, refit, run.screen, run.name_order)


def _given(name: str, given: Any, design: Design, shared: dict[str, Any], run: Options) -> Refit:
    if not (isinstance(given, Mapping) and given.get("precondition")):
        _refuse_survival(name, design)
    if isinstance(given, Mapping):
        return _ours(design, shared | dict(given))
    if isinstance(given, type) or not (hasattr(given, "fit") and hasattr(given, "predict")):
        raise InputError(f"estimators[{name!r}] must be an object with fit and predict, or a dict of arguments.")
    return partial(fit_screened, partial(rivals.fit_estimator, given), run.screen, run.name_order)


def _notes(design: Design, run: Options, names: Sequence[str], estimators: Mapping[str, Any]) -> list[str]:
    screened = f" and the same {run.screen} screened columns" if run.screen and run.screen < len(design.terms) else ""
    notes = [f"Every method had the same folds{screened}. Selection and tuning were repeated inside each fold."]
    own = [
        name for name, given in estimators.items() if not (isinstance(given, Mapping) or rivals.takes_weights(given))
    ]
    if np.ptp(design.sample.w) > 0 and (unweighted := [name for name in names if name == "knn"] + own):
        notes.append(f"Fitted without the weights, which they do not take: {', '.join(unweighted)}.")
    return notes
