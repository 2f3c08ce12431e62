"""Errors and warning categories."""

import inspect
import warnings
from collections.abc import Iterable
from itertools import islice


class InputError(ValueError):
    """The formula, the data, a saved file or an argument cannot be used.

    It is a ``ValueError``, whose message names the cause and the way out.

    Examples
    --------
    >>> import sparseiso as si
    >>> try:
    ...     si.sparse_isoreg("mpg ~ wieght", si.datasets.load("auto"))
    ... except si.InputError as error:
    ...     print(error)
    data has no column 'wieght'. Did you mean 'weight'?
    """


class SolverError(RuntimeError):
    """A solver failed, or two solvers disagreed.

    It is a ``RuntimeError``. Under ``solver="auto"`` a failure of CBC is only a note in the summary, and
    ``solver="search"`` does without CBC.

    Examples
    --------
    >>> import sparseiso as si
    >>> issubclass(si.SolverError, RuntimeError)
    True
    """


class SparseIsoWarning(UserWarning):
    """The base of every warning that sparseiso gives, so that one filter covers them all.

    Examples
    --------
    >>> import warnings, sparseiso as si
    >>> with warnings.catch_warnings(action="error", category=si.SparseIsoWarning):
    ...     fit = si.sparse_isoreg("mpg ~ weight", si.datasets.load("auto"), smooth=True)
    """


class MissingDataWarning(SparseIsoWarning):
    """More than a tenth of the rows were dropped as incomplete.

    To keep them, use ``missing="impute"`` or ``"level"``, or leave out the columns with most missing values.

    Examples
    --------
    >>> import warnings, sparseiso as si
    >>> with warnings.catch_warnings(action="error", category=si.MissingDataWarning):
    ...     fit = si.sparse_isoreg("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 4, 2, 5]})
    """


class TimeLimitWarning(SparseIsoWarning):
    """A fit or a refit stopped at ``time_limit``, so its predictors are not proved to be the best.

    Raise ``time_limit``, or make the search smaller with ``screen`` or a lower ``s``.

    Examples
    --------
    >>> import warnings, sparseiso as si
    >>> with warnings.catch_warnings(action="error", category=si.TimeLimitWarning):
    ...     fit = si.sparse_isoreg("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 4, 2, 5]})
    """


class ComparabilityWarning(SparseIsoWarning):
    """So few rows are ordered by the selected predictors that a low training loss means little.

    It is given when under 10% of the pairs of rows are ordered, and under 100 for the average row. Lower ``s`` or use
    ``smooth=True``, and judge the fit by ``cross_validate()``.

    Examples
    --------
    >>> import warnings, sparseiso as si
    >>> with warnings.catch_warnings(action="error", category=si.ComparabilityWarning):
    ...     fit = si.sparse_isoreg("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 4, 2, 5]})
    """


class DirectionWarning(SparseIsoWarning):
    """A selected predictor's slope given the others opposes its estimated sign, but reversing it predicts no better.

    If you know the sign, set it with ``direction={name: ...}``.

    Examples
    --------
    >>> import warnings, sparseiso as si
    >>> with warnings.catch_warnings(action="error", category=si.DirectionWarning):
    ...     fit = si.sparse_isoreg("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 4, 2, 5]})
    """


class DegeneracyWarning(SparseIsoWarning):
    """LPSR's linear programme does not single out a set of predictors, or is biased by ties.

    Its objective is 0, its scores tie at the cut, or a column ties over 20% of the pairs of rows. The exact
    ``method="ipir"`` does not use that programme.

    Examples
    --------
    >>> import warnings, sparseiso as si
    >>> with warnings.catch_warnings(action="error", category=si.DegeneracyWarning):
    ...     fit = si.sparse_isoreg("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 4, 2, 5]})
    """


class SeparationWarning(SparseIsoWarning):
    """A covariate separates the outcomes, so its estimate rests on a prior.

    A level of a covariate, or a stratum, has no events or only events. Merge it with another level.

    Examples
    --------
    >>> import warnings, sparseiso as si
    >>> with warnings.catch_warnings(action="error", category=si.SeparationWarning):
    ...     fit = si.sparse_isoreg("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 4, 2, 5]})
    """


class ExtrapolationWarning(SparseIsoWarning):
    """New data has values far outside the training range, as when a column is in another unit.

    A value is over one whole range beyond it, or under a twentieth of its positive lower end; or most of a column's
    values are outside it. ``evaluate(newdata).drift`` compares the two tables."""


def warn(message: str, category: type[SparseIsoWarning]) -> None:
    """Warn, pointing at the user's line however deep in the package the cause was found."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").split(".")[0] in ("sparseiso", "contextlib"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def listing(values: Iterable[object], most: int = 5) -> str:
    """The first few values, quoted, for a message."""
    shown = [repr(getattr(value, "item", lambda value=value: value)()) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")
