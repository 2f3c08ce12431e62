"""Errors and warning categories."""

import inspect
import warnings
from collections.abc import Iterable
from itertools import islice


class InputError(ValueError):
    """The formula, the data or an argument cannot be used. The message names the cause and the way out."""


class SolverError(RuntimeError):
    """A solver failed, or two solvers disagreed."""


class SparseIsoWarning(UserWarning):
    """The base of every warning that sparseiso gives."""


class MissingDataWarning(SparseIsoWarning):
    """More than a tenth of the rows were dropped as incomplete."""


class TimeLimitWarning(SparseIsoWarning):
    """A solver stopped at ``time_limit``, so its support is not proved to be the best."""


class ComparabilityWarning(SparseIsoWarning):
    """So few rows are ordered by the selected predictors that a low training loss means little."""


class DirectionWarning(SparseIsoWarning):
    """A direction that was taken from a predictor's own correlation is wrong, given the other selected predictors."""


class DegeneracyWarning(SparseIsoWarning):
    """LPSR's linear programme does not single out a support, or is biased by ties."""


class SeparationWarning(SparseIsoWarning):
    """A covariate separates the outcomes, as a level with no events does, so its estimate rests on a prior."""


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
