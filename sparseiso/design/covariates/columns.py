"""The columns of an ``adjust=`` formula, from its variables' raw values.

A variable is anything that gives one number or one level a row, such as ``age``, ``np.log(size)`` or ``centre``. It is
read once, like a predictor. What is left is plain arrays: spline bases, contrasts, and the products of those. So a fold
can learn its own knots, and all of it can be stored. `formula/adjust.py` reads the formula.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats, Ints, mean_one
from sparseiso.core.errors import InputError
from sparseiso.design.sample import Covariates

SPLINES = ("bs", "cr", "cc", "te")  # patsy's spline functions
_REDUNDANT = 1e-10  # the share of a column's spread that must be its own. The cube of a calendar year has about 1e-7
_NEARLY_REDUNDANT = 0.01  # with a smaller share, a column is replaced by its own part


@dataclass(frozen=True)
class Number:
    name: str
    variable: int

    def width(self) -> int:
        return 1

    def learn(self, raw: Floats) -> "Number":
        return self

    def columns(self, raw: Floats) -> Floats:
        return raw[:, [self.variable]]

    def names(self, width: int) -> list[str]:
        return [self.name]


@dataclass(frozen=True)
class Contrast:
    name: str
    variable: int
    matrix: Floats  # a row a level
    suffixes: tuple[str, ...]

    def width(self) -> int:
        return int(self.matrix.shape[1])

    def learn(self, raw: Floats) -> "Contrast":
        return self

    def columns(self, raw: Floats) -> Floats:
        return self.matrix[raw[:, self.variable].astype(int)]

    def names(self, width: int) -> list[str]:
        return [self.name + suffix for suffix in self.suffixes]


@dataclass(frozen=True)
class Spline:
    """One of patsy's, with the state that it has learnt."""

    name: str
    function: str  # of SPLINES
    arguments: tuple["Number | Spline", ...]
    options: dict[str, Any]
    state: dict[str, Any]

    def width(self) -> int:
        """How many columns the basis has, from the settings alone. patsy reports those that make no sense."""
        if self.function == "te":
            return math.prod(part.width() for part in self.arguments) - self._is_constrained()
        n_knots = np.size(self.options.get("knots") or ())
        if self.function == "bs":
            from_knots = n_knots + _count(self.options.get("degree", 3)) + bool(self.options.get("include_intercept"))
        else:
            from_knots = n_knots + (2 if self.function == "cr" else 1) - self._is_constrained()
        return max(_count(self.options.get("df")), from_knots, 1)

    def _is_constrained(self) -> bool:
        return self.options.get("constraints") is not None

    def spans_constant(self) -> bool:
        """Whether the columns add up to 1, so that one of them will be left out."""
        if self.function == "bs":
            return bool(self.options.get("include_intercept"))
        margins = self.arguments if self.function == "te" else ()
        return not self._is_constrained() and all(isinstance(m, Spline) and m.spans_constant() for m in margins)

    def _transform(self) -> Any:
        import patsy

        transform = getattr(patsy, self.function).__patsy_stateful_transform__()
        vars(transform).update(self.state)
        return transform

    def _inputs(self, raw: Floats) -> list[Floats]:
        columns = [argument.columns(raw) for argument in self.arguments]
        return columns if self.function == "te" else [values[:, 0] for values in columns]

    def learn(self, raw: Floats) -> "Spline":
        fresh = replace(self, arguments=tuple(argument.learn(raw) for argument in self.arguments), state={})
        inputs = fresh._inputs(raw)
        options = dict(self.options)
        if len(options.get("knots") or ()):  # a fold's rows need not reach the user's outermost knots
            options.setdefault("lower_bound", min(inputs[0].min(), *options["knots"]))
            options.setdefault("upper_bound", max(inputs[0].max(), *options["knots"]))
        transform = fresh._transform()
        try:
            transform.memorize_chunk(*inputs, **options)
            transform.memorize_finish()
        except (ValueError, TypeError) as error:
            raise InputError(f"The spline {self.name} could not be made: {error}") from error
        return replace(fresh, state=dict(vars(transform)))

    def columns(self, raw: Floats) -> Floats:
        inputs = self._inputs(raw)
        if self.function == "bs":  # which patsy refuses to extend, and whose cubic tails would be wild
            knots = self.state["_all_knots"]
            inputs = [np.clip(inputs[0], knots[0], knots[-1])]
        return np.asarray(self._transform().transform(*inputs, **self.options))

    def names(self, width: int) -> list[str]:
        return [f"{self.name}[{k}]" for k in range(width)]


def _count(setting: Any) -> int:
    return int(setting) if isinstance(setting, int | float) and 0 < setting < math.inf else 0


Part = Number | Contrast | Spline


def variables_of(part: Part) -> list[int]:
    return [k for inner in part.arguments for k in variables_of(inner)] if isinstance(part, Spline) else [part.variable]


@dataclass(frozen=True)
class Block:
    """The product of every column of each part with every column of the others. A term is one or more blocks."""

    term: str
    parts: tuple[Part, ...]

    def width(self) -> int:
        """How many columns it adds to a constant, before any is built."""
        spans_constant = all(isinstance(part, Spline) and part.spans_constant() for part in self.parts)
        return math.prod(part.width() for part in self.parts) - spans_constant

    def columns(self, raw: Floats) -> Floats:
        columns = np.ones((len(raw), 1))
        for part in self.parts:
            columns = (columns[:, :, None] * part.columns(raw)[:, None]).reshape(len(raw), -1)
        return columns

    def names(self, raw: Floats) -> Iterator[str]:
        return map(":".join, product(*(part.names(part.columns(raw[:1]).shape[1]) for part in self.parts)))


@dataclass(frozen=True)
class CovariateFormula:
    blocks: tuple[Block, ...]
    offsets: tuple[int, ...]  # variables, which are added up
    strata: tuple[int, ...]  # variables, whose levels are crossed
    n_levels: tuple[int, ...]  # of those

    @property
    def pure_offsets(self) -> list[int]:
        """The offsets' variables that have no coefficient as well."""
        fitted = {k for block in self.blocks for part in block.parts for k in variables_of(part)}
        return [k for k in self.offsets if k not in fitted]

    def stratum(self, raw: Floats) -> Ints:
        if not self.strata:
            return np.zeros(len(raw), int)
        return np.asarray(np.ravel_multi_index(tuple(raw[:, self.strata].T.astype(int)), self.n_levels))

    def columns(self, raw: Floats) -> Floats:
        return np.column_stack([np.empty((len(raw), 0)), *(block.columns(raw) for block in self.blocks)])

    def learn(self, raw: Floats, w: Floats) -> "CovariateCoding":
        """A column that these rows make redundant, such as an empty level's, is left out."""
        blocks = tuple(Block(block.term, tuple(part.learn(raw) for part in block.parts)) for block in self.blocks)
        formula = replace(self, blocks=blocks)
        columns = formula.columns(raw)
        kept = _independent(columns, self.stratum(raw))
        shares = mean_one(w) / len(w)
        centre = shares @ columns[:, kept]
        centred = columns[:, kept] - centre
        scale = np.sqrt(shares @ centred**2)
        return CovariateCoding(formula, kept, centre, scale, _rotation(np.sqrt(shares)[:, None] * centred / scale))


@dataclass(frozen=True)
class CovariateCoding:
    formula: CovariateFormula
    kept: Ints
    centre: Floats
    scale: Floats
    rotation: Floats | None = None  # from the standardised columns to the model's, if some are nearly collinear

    def standardised(self, raw: Floats) -> Floats:
        return (self.formula.columns(raw)[:, self.kept] - self.centre) / self.scale

    def standardised_slopes(self, slopes: Floats) -> Floats:
        """A model's slopes, as those of the `standardised` columns, each of which belongs to one term."""
        return slopes if self.rotation is None else self.rotation @ slopes

    def apply(self, raw: Floats) -> Covariates:
        if not len(raw):
            return Covariates(np.empty((0, len(self.kept))), np.empty(0), np.empty(0, int))
        Z = self.standardised(raw) if self.rotation is None else self.standardised(raw) @ self.rotation
        return Covariates(Z, raw[:, self.formula.offsets].sum(axis=1), self.formula.stratum(raw))

    def described(self, raw: Floats) -> list[tuple[Block, str]]:
        """The block and the name of each kept column."""
        every = [(block, name) for block in self.formula.blocks for name in block.names(raw)]
        return [every[k] for k in self.kept]


def _rotation(columns: Floats) -> Floats | None:
    """The matrix that replaces each nearly collinear column by what the columns before it leave. All have length 1.

    The model is the same, but a fit no longer needs huge slopes that cancel, as it would for the powers of a year.
    """
    triangle = np.asarray(np.linalg.qr(columns, mode="r"))
    is_weak = np.abs(triangle.diagonal()) < _NEARLY_REDUNDANT
    return np.where(is_weak, np.linalg.inv(triangle), np.eye(len(triangle))) if is_weak.any() else None


def _independent(columns: Floats, stratum: Ints) -> Ints:
    """The columns that add something to a constant in each stratum, and to the columns before them."""
    stratum = np.unique(stratum, return_inverse=True)[1]
    found = np.empty((len(columns), 0))
    kept = []
    for k, column in enumerate(columns.T):
        column = column - column[0]
        own = column - (np.bincount(stratum, column) / np.bincount(stratum))[stratum]
        for _ in range(2):  # once more, for what rounding left
            own -= found @ (own @ found)
        if (
            np.linalg.norm(own) > _REDUNDANT * np.linalg.norm(column)
            and np.ptp(column) > 1e-12 * np.abs(columns[:, k]).max()
        ):
            found = np.column_stack([found, own / np.linalg.norm(own)])
            kept.append(k)
    return np.array(kept, int)
