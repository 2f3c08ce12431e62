"""Checks of a public function's arguments, whose errors name the argument, the value and the way out."""

import difflib
import inspect
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import wraps
from numbers import Real
from typing import ParamSpec, TypeVar

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError, listing

T = TypeVar("T", bound=str)
P = ParamSpec("P")
R = TypeVar("R")
# Keywords of R and of other libraries: the argument that does their work here, and how to write it.
_OUR_SPELLING = {
    "strata": ("adjust", 'Write adjust="strata(centre)".'),
    "offset": ("adjust", 'Write adjust="offset(np.log(years))".'),
    "exposure": ("adjust", 'Write adjust="offset(np.log(years))", with family="poisson".'),
    "covariates": ("adjust", 'Write adjust="age + C(centre)".'),
    **dict.fromkeys(("cluster", "cluster_col", "id"), ("groups", 'Write groups="patient".')),
    "subset": ("data", "Pass only those rows, as in data[data.age >= 18]."),
    **dict.fromkeys(("na_action", "na.action"), ("missing", 'Write missing="drop", "raise", "impute" or "level".')),
    "ties": ("family", "Tied times always follow Efron's rule, so leave it out."),
    "robust": ("groups", "The intervals of effects() are always robust. For clustered rows, give groups=."),
    "link": ("family", "Each family has one link, so give only family=."),
    **dict.fromkeys(("duration_col", "event_col"), ("family", 'Write the response as "Surv(time, event) ~ ...".')),
}


class UnknownKeyword(InputError, TypeError):
    """A TypeError, as Python's own complaint is, and an InputError, as every other bad argument is."""


def check_keywords(receiver: str, given: Iterable[object], known: Collection[str]) -> None:
    for keyword in given:
        if keyword not in known:
            nearest = difflib.get_close_matches(str(keyword).lower(), known, n=1)
            advice = f"Did you mean {nearest[0]!r}?" if nearest else f"It takes {listing(known, len(known))}."
            if (ours := _OUR_SPELLING.get(str(keyword))) and ours[0] in known:
                advice = ours[1]
            raise UnknownKeyword(f"{receiver} got an unexpected keyword argument {keyword!r}. {advice}")


def keywords_of(function: Callable[..., object]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) and p.name != "self"]


def checks_keywords(passed_on: Iterable[str] = ()) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a public function answer a misspelt keyword with the nearest one. `passed_on` is what its ** takes."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        known = dict.fromkeys([*keywords_of(function), *passed_on])

        @wraps(function)
        def checked(*arguments: P.args, **keywords: P.kwargs) -> R:
            check_keywords(f"{function.__name__}()", keywords, known)
            return function(*arguments, **keywords)

        return checked

    return decorate


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def whole_number(name: str, value: object, least: int = 1, most: int | None = None) -> int:
    number = float(value) if _is_number(value) else math.nan  # type: ignore[arg-type]
    if not number.is_integer() or number < least or (most is not None and number > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise InputError(f"{name}={value!r} cannot be used. Give a whole number {span}.")
    return int(number)


def number_between(name: str, value: object, low: float, high: float = math.inf, *, closed: bool = False) -> float:
    number = float(value) if _is_number(value) else math.nan  # type: ignore[arg-type]
    if not (low < number < high or (closed and math.isfinite(number) and number in (low, high))):
        if high == math.inf:
            span = f"of at least {low:g}" if closed else f"above {low:g}"
        else:
            span = f"from {low:g} to {high:g}" if closed else f"strictly between {low:g} and {high:g}"
        raise InputError(f"{name}={value!r} cannot be used. Give a number {span}.")
    return number


def one_of(name: str, value: object, choices: Sequence[T]) -> T:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name}={value!r} is not known. Use one of {listing(choices, len(choices))}.")
    return choices[choices.index(value)]


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name}={value!r} cannot be used. Give True or False.")
    return bool(value)


def seed(random_state: object) -> int:
    """One number that seeds everything a result will ever draw, so that it can be repeated."""
    if random_state is None or isinstance(random_state, np.random.Generator | np.random.RandomState):
        generator = np.random.default_rng() if random_state is None else random_state
        return int.from_bytes(generator.bytes(4), "little")
    return whole_number("random_state", random_state, 0, 2**32 - 1)


def numbers(name: str, given: object, example: str) -> Floats:
    """At least one, and all finite."""
    if isinstance(given, np.ndarray):
        given = given.tolist()
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping) else [given]
    wrong = [v for v in values if isinstance(v, bool) or not isinstance(v, Real) or not np.isfinite(float(v))]
    if wrong or not values:
        fault = f"has {wrong[0]!r}" if wrong else "is empty"
        raise InputError(f"{name} {fault}. Give one or more finite numbers, such as {example}.")
    return np.array(values, float)
