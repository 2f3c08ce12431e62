"""One call of `cv_sparse_isoreg`: a grid of estimators, their errors, and the fit of the choice."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import pandas as pd

from sparseiso.analyses.training import plan_folds
from sparseiso.analyses.validation.model_choice import Choose, choose, fit_tuned, try_settings
from sparseiso.api.arguments import Arguments
from sparseiso.api.fitting import Call, fit_design
from sparseiso.api.options import check_classes, possible_sizes, resolve
from sparseiso.api.tuning import Tuning
from sparseiso.core.arguments import seed, whole_number
from sparseiso.core.errors import InputError
from sparseiso.design.design import Design
from sparseiso.design.folds import FOLDS, is_count

DEFAULT_SIZES = range(1, 6)
_OPTIMISTIC = "The settings were chosen on these same rows, so this is optimistic. nested() allows for the choice."


def _settings(design: Design, arguments: Arguments) -> list[Arguments]:
    """Each combination of the values of `s`, `bins` and `average`, all with one seed."""
    shared = replace(arguments, random_state=seed(arguments.random_state))
    combinations = product(
        _sizes(design, arguments), _several("bins", arguments.bins), _several("average", arguments.average)
    )
    return [replace(shared, s=s, bins=bins, average=average) for s, bins, average in combinations]


def tune(call: Call, rule: Choose, cv: object, repeats: int) -> Tuning:
    design = call.design()
    check_classes(design)
    settings = _settings(design, call.arguments)
    grid = [resolve(design, arguments) for arguments in settings]
    sample, folds, scheme = plan_folds(design, cv, repeats, None, grid[0].seed)
    trials = try_settings(sample, grid, folds, grid[0].workers)
    chosen = choose(grid, trials, rule)
    table = pd.DataFrame(
        {
            "s": [estimator.s for estimator in grid],
            "bins": pd.Series([estimator.bins for estimator in grid], dtype=object),
            "average": ["all" if estimator.average_all else estimator.average for estimator in grid],
            "error": [trial.error for trial in trials],
            "se": [trial.se for trial in trials],
            "chosen": [k == chosen for k in range(len(grid))],
        }
    )
    best_fit = fit_design(
        replace(call, arguments=settings[chosen]), design, grid[chosen], (_OPTIMISTIC,) if len(grid) > 1 else ()
    )
    n_inner = len(folds) // int(repeats) if is_count(cv) else FOLDS
    procedure = replace(
        best_fit._data("nested"),
        refit=partial(fit_tuned, grid=grid, n_folds=max(n_inner, 2), rule=rule),
        caveats=("The settings were chosen anew inside each fold, by an inner cross-validation.",),
    )
    return Tuning(table, best_fit, procedure, scheme, rule)


def _sizes(design: Design, arguments: Arguments) -> list[int]:
    asked = [whole_number("s", size) for size in _several("s", arguments.s)]
    possible = possible_sizes(design, arguments.include, arguments.screen)
    if kept := [size for size in asked if size in possible]:
        return kept
    # The default must work however many predictors are forced. The user's own sizes go on to be refused, with a reason.
    return [possible.start] if arguments.s is DEFAULT_SIZES else asked


def _several(name: str, value: Any) -> list[Any]:
    values = list(dict.fromkeys(value)) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values:
        raise InputError(f"{name}={value!r} is empty. Give at least one value.")
    return values
