"""From a fit's arguments, which speak of names, to a checked estimator, which speaks of positions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.api.arguments import Arguments
from sparseiso.core.arguments import flag, number_between, one_of, seed, whole_number
from sparseiso.core.arrays import Ints
from sparseiso.core.errors import InputError, SparseIsoWarning, warn
from sparseiso.core.limits import MAX_N_BEST, MAX_S, MAX_SURVIVAL_ROWS
from sparseiso.core.parallel import Workers
from sparseiso.design.design import Design
from sparseiso.estimation.screening import BOTH, FREE, SIGNS
from sparseiso.estimation.settings import METHODS
from sparseiso.estimation.solution import SOLVERS, Loss
from sparseiso.families.abilities import SeveralClasses, Survival
from sparseiso.model.estimator import Estimator

_MOST_UNSELECTED = 10  # where `.` brings them in, since a wide table is seldom meant to be used whole
_OF_THE_SEARCH = ("loss", "solver", "presolve")
_LOSSES = ("auto", "squared", "misclassification")
_FEWEST_IN_A_CLASS = 5  # rows. With fewer, a class cannot be told from the rest, nor shared among folds
_AVERAGED_SIZE = 3  # of the supports that average="all" selects, unless s is given


def resolve(design: Design, given: Arguments) -> Estimator:
    average_all = isinstance(given.average, str) and bool(one_of("average", given.average, ("all",)))
    average = 1 if average_all else whole_number("average", given.average, 1, MAX_N_BEST)
    smooth = _is_smooth(design, given, average_all)
    given = _without_idle(given, smooth)
    by_squares = (smooth or given.precondition) and given.loss == "auto"
    estimator = Estimator(
        s=_size(design, given, average_all),
        method=given.method,
        signs=_signs(design, given.direction),
        name_order=design.name_order,
        loss=_loss(design, "squared" if by_squares else given.loss),
        include=_forced(design, given.include),
        screen=None if given.screen is None else whole_number("screen", given.screen),
        bins=None if given.bins is None else whole_number("bins", given.bins, 2),
        smooth=smooth,
        interactions=flag("interactions", given.interactions),
        precondition=flag("precondition", given.precondition),
        n_best=max(whole_number("n_best", given.n_best, 1, MAX_N_BEST), average),
        average=average,
        average_all=average_all,
        solver=given.solver,
        presolve=given.presolve,
        time_limit=None if given.time_limit in (None, np.inf) else number_between("time_limit", given.time_limit, 0),
        seed=seed(given.random_state),
        workers=Workers.checked(given.n_jobs, given.progress),
    )
    _check_sizes(estimator)
    _check_combinations(estimator)
    return estimator


def _size(design: Design, given: Arguments, average_all: bool) -> int:
    if given.s is not None:
        return whole_number("s", given.s)
    d = len(design.terms)
    if not design.written_out:  # a constant that `.` brought in is no candidate
        d = max(d - int(design.sample.is_constant.sum()), len(_forced(design, given.include)), 1)
    uses_all = d <= (MAX_S if design.written_out else _MOST_UNSELECTED)
    if average_all:
        most = d if given.screen is None else whole_number("screen", given.screen)
        return min(d if uses_all else max(_AVERAGED_SIZE, len(_forced(design, given.include))), most, d)
    if not uses_all:
        raise InputError(
            f"The formula has {d:,} predictors, and s=None, which uses them all, is for at most {_MOST_UNSELECTED}, "
            f"or {MAX_S} that are written out. Say how many to select, as in s=3, or use average='all'."
        )
    return d


def smooth_terms(design: Design, given: Arguments) -> str | None:
    """What about the predictors only the smooth fit can do, if anything."""
    if design.factors:
        return f"the factor {design.names[design.factors[0]]!r}"
    if design.sample.recipe.keeps_missing:
        return "missing='level'"
    if design.sample.recipe.n_imputations:
        return "missing='multiple'"
    if "free" in design.directions.values():
        return "free()"
    if (_signs(design, given.direction) == FREE).any():
        return "direction='free'"
    return None if flag("interactions", given.interactions) else "interactions=False"


def _is_smooth(design: Design, given: Arguments, average_all: bool) -> bool:
    """The one decision between the exact and the smooth fit. Only a call that asks for both is refused."""
    cause = smooth_terms(design, given) or ("average='all'" if average_all else None)
    if given.precondition and design.sample.recipe.n_imputations:
        raise InputError("precondition=True cannot be combined with multiple imputation. Leave one of them out.")
    if not design.sample.has_exact_fit:
        if given.precondition:
            check_linear(design, "precondition=True", takes_times=True)
        else:
            cause = "adjust" if design.adjust is not None else f"family={design.sample.family.name!r}"
    is_auto = isinstance(given.smooth, str) and given.smooth == "auto"
    exact = [] if is_auto or flag("smooth", given.smooth) else ["smooth=False"]
    if one_of("method", given.method, METHODS) != Arguments.method:
        exact.append(f"method={given.method!r}")
    if cause and exact:
        design.refuse_factors(f"leave out {' and '.join(exact)}")
        raise InputError(f"{exact[0]} is for an exact fit, and {cause} needs the smooth one. Leave one of them out.")
    if not is_auto:
        return bool(given.smooth)
    # Grouped trials are asked for as R's glm fits them, so they are smooth unless the call says otherwise.
    return bool(cause) or (design.response.is_grouped and not exact and not _stated(given, _OF_THE_SEARCH))


def _stated(given: Arguments, names: Sequence[str]) -> list[str]:
    return [name for name in names if getattr(given, name) != getattr(Arguments, name)]


def _without_idle(given: Arguments, smooth: bool) -> Arguments:
    """An argument that does not apply to this kind of fit is warned of, and left at its default."""
    given = replace(
        given,
        loss=one_of("loss", given.loss, _LOSSES),
        solver=one_of("solver", given.solver, SOLVERS),
        presolve=flag("presolve", given.presolve),
    )
    if smooth:
        idle, kind = _stated(given, _OF_THE_SEARCH), "a smooth fit"
    else:
        idle, kind = _stated(given, _OF_THE_SEARCH[1:]) * (given.method != "ipir"), f"method={given.method!r}"
    for name in idle:
        warn(f"{name}={getattr(given, name)!r} is for the exact search, and has no effect on {kind}.", SparseIsoWarning)
    return replace(given, **{name: getattr(Arguments, name) for name in idle})


def check_classes(design: Design) -> None:
    family, sample = design.sample.family, design.sample
    if not isinstance(family, SeveralClasses):
        return
    counts = np.bincount(sample.outcome.astype(int))
    if rare := [f"{family.labels[k]!r} has {counts[k]}" for k in np.flatnonzero(counts < _FEWEST_IN_A_CLASS)]:
        raise InputError(
            f"Each class of {family.response!r} needs at least {_FEWEST_IN_A_CLASS} rows, and {', '.join(rare[:5])}. "
            "Mend any misspelt labels, merge rare classes, or leave their rows out."
        )
    if sample.given.offset.any():
        raise InputError("An offset would add the same to every class, and so mean nothing. Leave it out of adjust.")


def check_linear(design: Design, method: str, takes_times: bool) -> None:
    """Refuse what the methods of `linear/` cannot fit."""
    sample = design.sample
    name = design.response.name
    if design.adjust is not None:
        raise InputError(f"{method} cannot be combined with adjust. Leave one of them out.")
    if sample.has_exact_fit:
        return
    if not (takes_times and isinstance(sample.family, Survival)):
        raise InputError(
            f"{method} cannot take the response {name}, which is {sample.family.name}. Use sparse_isoreg's defaults."
        )
    if design.weights is not None:
        raise InputError(f"For {method}, weights cannot be combined with {name}. Leave them out.")
    if sample.n > MAX_SURVIVAL_ROWS:
        raise InputError(
            f"The data has {sample.n:,} rows, and for {method} the limit with {name} is {MAX_SURVIVAL_ROWS:,}."
        )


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


def _check_sizes(estimator: Estimator) -> None:
    s = estimator.s
    d = len(estimator.signs)
    if s > d:
        raise InputError(
            f"s={s}, but the formula has only {d} predictor{'s' if d > 1 else ''}. Use s <= {d} or add predictors."
        )
    if s > MAX_S:
        raise InputError(
            f"s={s} is above the limit of {MAX_S}: hardly any two rows would be comparable. Use a smaller s."
        )
    if len(estimator.include) > s:
        raise InputError(f"include names {len(estimator.include)} predictors, but they count toward s={s}. Raise s.")
    if estimator.screen is not None and estimator.screen < s:
        raise InputError(f"screen={estimator.screen} keeps fewer candidates than s={s}. Use screen >= {s}.")


def _check_combinations(estimator: Estimator) -> None:
    """Refuse two arguments that contradict each other."""
    if estimator.method == "lpsr" and (estimator.signs == BOTH).any():
        raise InputError(
            "method='lpsr' cannot take direction='both': a column and its negation together satisfy nearly every "
            "pair, and the linear programme has no way to forbid that. Use direction='auto', or method='slpsr'."
        )
    if estimator.precondition and estimator.loss != "squared":
        raise InputError(
            "precondition=True selects by squared loss, so it cannot take loss='misclassification'. Use loss='auto'."
        )
    if estimator.average > 1 and (estimator.method != "ipir" or not estimator.presolve):
        cause = "presolve=False" if estimator.method == "ipir" else f"method={estimator.method!r}"
        raise InputError(
            f"average={estimator.average} needs ranked supports, and {cause} gives only one. Leave one of them out."
        )
    if estimator.average > 1 and not estimator.smooth and (estimator.signs == BOTH).any():
        raise InputError(
            f"average={estimator.average} cannot take direction='both': the supports could disagree on a sign, and "
            "their mean would not be monotone. Use direction='auto'."
        )
    if estimator.solver == "search" and not estimator.presolve:
        raise InputError(
            "presolve=False with solver='search' leaves no solver: the search is the presolve. Use solver='cbc'."
        )


def _loss(design: Design, loss: object) -> Loss:
    # A response with no loss of its own is fitted through a stand-in score.
    possible: Any = design.sample.family.losses or ("squared",)
    if loss not in ("auto", *possible):
        raise InputError(
            f"loss='misclassification' needs a two-valued response, but {design.response.name!r} is not one. "
            "Use loss='squared'."
        )
    return "squared" if loss == "squared" else possible[0]


def _signs(design: Design, direction: object) -> Ints:
    """A direction in the formula overrides one given for all, and must agree with one given by name."""
    words = tuple(SIGNS)
    by_name = dict(direction.items()) if isinstance(direction, Mapping | pd.Series) else None
    signs = np.full(len(design.terms), SIGNS[one_of("direction", direction, words) if by_name is None else "auto"])
    named = dict(design.directions)
    for (name, word), k in zip((by_name or {}).items(), design.locate("direction", by_name or ())):
        signs[k] = SIGNS[one_of(f"direction[{name!r}]", word, words)]
        if design.directions.get(k, word) != word:
            raise InputError(
                f"direction has {name!r} as {word!r}, but the formula has it {design.directions[k]}. Keep one."
            )
        named[k] = word
    for k, word in named.items():
        signs[k] = SIGNS[word]
        if design.terms[k].unordered and word not in ("auto", "free"):
            raise InputError(
                f"{design.names[k]!r} is a factor with no order, so its direction cannot be {word!r}. Leave the "
                "direction out, or order it with pandas.Categorical(..., ordered=True)."
            )
    signs[design.factors] = FREE
    return signs
