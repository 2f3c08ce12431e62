"""From a fit's arguments, which speak of names, to checked options, which speak of positions."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arguments import flag, keywords_of, number_between, one_of, seed, whole_number
from sparseiso.core.arrays import Ints
from sparseiso.core.errors import InputError
from sparseiso.core.limits import MAX_N_BEST, MAX_S
from sparseiso.core.parallel import Workers
from sparseiso.formula.design import Design, capture
from sparseiso.model.estimator import BOTH, METHODS, SIGNS, Options, natural_loss
from sparseiso.selection.ipir import SOLVERS
from sparseiso.selection.problem import Loss


def resolve(
    design: Design,
    s: object,
    *,
    method: object = "ipir",
    direction: object = "auto",
    loss: object = "auto",
    include: Any = (),
    screen: object = None,
    bins: object = None,
    smooth: object = False,
    precondition: object = False,
    n_best: object = 10,
    average: object = 1,
    solver: object = "auto",
    presolve: object = True,
    time_limit: object = 60,
    n_jobs: object = -1,
    progress: object = None,
    random_state: object = 0,
) -> Options:
    options = Options(
        s=whole_number("s", s),
        method=one_of("method", method, METHODS),
        signs=_signs(design, direction),
        name_order=design.name_order,
        loss=_loss(design, "squared" if (smooth or precondition) and loss == "auto" else loss),
        include=_forced(design, include),
        screen=None if screen is None else whole_number("screen", screen),
        bins=None if bins is None else whole_number("bins", bins, 2),
        smooth=flag("smooth", smooth),
        precondition=flag("precondition", precondition),
        n_best=max(whole_number("n_best", n_best, 1, MAX_N_BEST), whole_number("average", average, 1, MAX_N_BEST)),
        average=whole_number("average", average),
        solver=one_of("solver", solver, SOLVERS),
        presolve=flag("presolve", presolve),
        time_limit=None if time_limit in (None, np.inf) else number_between("time_limit", time_limit, 0),
        seed=seed(random_state),
        workers=Workers.checked(n_jobs, progress),
    )
    _check_sizes(options)
    _check_combinations(options)
    return options


SETTINGS = tuple(name for name in keywords_of(resolve) if name != "design")


def callers_namespace(eval_env: Any) -> Any:
    """Where a formula's names are looked up, for a public function that is wrapped by `checks_keywords`."""
    import patsy

    if isinstance(eval_env, patsy.EvalEnvironment):
        return capture(eval_env)
    # `capture` counts from its caller's caller. This function and the wrapper are two more frames.
    return capture(whole_number("eval_env", eval_env, 0) + 2)


def possible_sizes(design: Design, include: Any, screen: object) -> range:
    """The values of s that the formula, `include` and `screen` allow."""
    most = min(len(design.terms), MAX_S)
    if screen is not None:
        most = min(most, whole_number("screen", screen))
    least = max(1, len(_forced(design, include)))
    return range(least, most + 1)


def _forced(design: Design, include: Any) -> tuple[int, ...]:
    if include is None:
        return ()
    names = include if isinstance(include, Iterable) and not isinstance(include, str) else [include]
    return tuple(sorted(set(design.locate("include", names))))


def _check_sizes(options: Options) -> None:
    s, d = options.s, len(options.signs)
    if s > d:
        raise InputError(
            f"s={s}, but the formula has only {d} predictor{'s' * (d > 1)}. Use s <= {d} or add predictors."
        )
    if s > MAX_S:
        raise InputError(
            f"s={s} is above the limit of {MAX_S}: hardly any two rows would be comparable. Use a smaller s."
        )
    if len(options.include) > s:
        raise InputError(f"include names {len(options.include)} predictors, but they count toward s={s}. Raise s.")
    if options.screen is not None and options.screen < s:
        raise InputError(f"screen={options.screen} keeps fewer candidates than s={s}. Use screen >= {s}.")


def _check_combinations(options: Options) -> None:
    if options.method != "ipir" and (options.solver != "auto" or not options.presolve):
        argument = "presolve=False" if options.solver == "auto" else f"solver={options.solver!r}"
        raise InputError(
            f"{argument} is for method='ipir'; method={options.method!r} is solved by linprog. Leave it out."
        )
    if options.method == "lpsr" and (options.signs == BOTH).any():
        raise InputError(
            "method='lpsr' cannot take direction='both': a column and its negation together satisfy nearly every "
            "pair, and the linear programme has no way to forbid that. Use direction='auto', or method='slpsr'."
        )
    if (options.smooth or options.precondition) and options.loss != "squared":
        cause = "smooth" if options.smooth else "precondition"
        raise InputError(
            f"{cause}=True selects by squared loss, so it cannot take loss='misclassification'. Use loss='auto'."
        )
    if options.average > 1 and (options.method != "ipir" or not options.presolve):
        cause = "presolve=False" if options.method == "ipir" else f"method={options.method!r}"
        raise InputError(
            f"average={options.average} needs ranked supports, and {cause} gives only one. Leave one of them out."
        )
    if options.average > 1 and (options.signs == BOTH).any():
        raise InputError(
            f"average={options.average} cannot take direction='both': the supports could disagree on a sign, and their "
            "mean would not be monotone. Use direction='auto'."
        )
    if options.solver == "search" and not options.presolve:
        raise InputError(
            "presolve=False with solver='search' leaves no solver: the search is the presolve. Use solver='cbc'."
        )


def _loss(design: Design, loss: object) -> Loss:
    loss = one_of("loss", loss, ("auto", "squared", "misclassification"))
    if loss == "misclassification" and not design.sample.binary:
        raise InputError(
            f"loss='misclassification' needs a two-valued response, but {design.response.name!r} is not one. "
            "Use loss='squared'."
        )
    return "squared" if loss == "squared" else natural_loss(design.sample)


def _signs(design: Design, direction: object) -> Ints:
    """increasing() and decreasing() override a direction given for all, and must agree with one given by name."""
    words = tuple(SIGNS)
    by_name = dict(direction.items()) if isinstance(direction, Mapping | pd.Series) else None
    signs = np.full(len(design.terms), SIGNS[one_of("direction", direction, words) if by_name is None else "auto"])
    for (name, word), k in zip((by_name or {}).items(), design.locate("direction", by_name or ())):
        signs[k] = SIGNS[one_of(f"direction[{name!r}]", word, words)]
        if design.directions.get(k, word) != word:
            raise InputError(
                f"direction has {name!r} as {word!r}, but the formula has it {design.directions[k]}. Keep one."
            )
    for k, word in design.directions.items():
        signs[k] = SIGNS[word]
    return signs
