"""A model as a tree of plain operations on a table's columns, which SQL and a web page can both evaluate.

A missing value is null. As in SQL, an operation on a null gives null, except where it says otherwise. Arithmetic is
NumPy's, with its infinities, and with null for NaN.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Literal

Value = float | str | bool | None
Arithmetic = Literal["add", "subtract", "multiply", "divide", "power"]  # "add" takes any number of arguments
Function = Literal["log", "log2", "log10", "log1p", "exp", "logistic", "sqrt", "abs", "floor"]
Comparison = Literal["<", "<=", ">", ">=", "==", "!="]  # these give 1 or 0
Choice = Literal[
    "least",
    "greatest",
    "if",  # (condition, then, otherwise); null if the condition is, and any number but 0 is true
    "is null",  # 1 or 0
    "coalesce",  # the first argument that is not null
]


@dataclass(frozen=True)
class TableColumn:
    """One of the table's. A number, also for a boolean, unless it is the argument of a `Lookup` or of "is null"."""

    name: str


@dataclass(frozen=True)
class Computed:
    """The value of one of the description's own `variables`."""

    index: int


@dataclass(frozen=True)
class Operation:
    name: Arithmetic | Function | Comparison | Choice
    arguments: tuple["Node", ...]


@dataclass(frozen=True)
class Lookup:
    """The value that goes with a label or a code."""

    of: "Node"
    keys: tuple[Value, ...]
    values: tuple[float, ...]
    otherwise: float | None  # for any other label; null still gives null


@dataclass(frozen=True)
class Interpolation:
    """Linear between the knots of one or two arguments, and flat beyond them."""

    of: tuple["Node", ...]
    knots: tuple[tuple[float, ...], ...]  # for each argument, strictly ascending
    values: tuple[float, ...]  # at each combination of knots, with the last argument's running fastest


@dataclass(frozen=True)
class Blend:
    """What an exact fit's blend rule adds to its lowest level. Only SQL evaluates it.

    Each step from a level to the next adds its rise times q / (p + q), held within 0 and 1. Here p is how far the
    arguments must all go up to reach one of the step's corners of side 1, and q how far down for one of side -1.
    """

    of: tuple["Node", ...]
    rises: tuple[float, ...]
    corners: tuple[tuple[Any, ...], ...]  # each is a side, its first and last step, and a value for each argument


Node = TableColumn | Computed | Operation | Lookup | Interpolation | Blend | float | None


@dataclass(frozen=True)
class Field:
    """A column that the user must supply."""

    name: str
    levels: tuple[Value, ...] | None  # None for a number
    range: tuple[float, float] | None = None  # in training
    may_be_missing: bool = False
    may_be_new: bool = False  # whether a level that is not among `levels` has a prediction


@dataclass(frozen=True)
class Output:
    """A number for the reader, such as a level's probability or the risk by some time."""

    label: str
    value: Node
    is_probability: bool = False


@dataclass(frozen=True)
class Description:
    """Each of `variables` may use the columns and earlier variables. Everything else uses only those."""

    response: str
    fields: tuple[Field, ...]
    variables: tuple[Node, ...]
    parts: tuple[Output, ...]  # each term's part of the linear predictor, as predict_terms has it; or a card's lines
    scale: str  # what the parts are in, such as "log odds" or "points"
    prediction: Output  # as predict gives it
    points: Node = None  # a card's total
    more: tuple[Output, ...] = ()  # each ordered level's probability, or the risk by a few times
    classes: tuple[
        Value, ...
    ] = ()  # if the prediction is the place of one of these labels, whose probabilities are `more`


class Variables:
    """The values that a description works out once and uses many times."""

    def __init__(self) -> None:
        self._places: dict[Node, int] = {}

    def keep(self, node: Node) -> Node:
        if node is None or isinstance(node, float | TableColumn | Computed):
            return node
        return Computed(self._places.setdefault(node, len(self._places)))

    @property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(self._places)


def apply(name: Any, *arguments: Node) -> Node:
    return Operation(name, tuple(map(_plain, arguments)))


def _plain(node: Node) -> Node:
    return float(node) if isinstance(node, int | float) else node


def total(nodes: Iterable[Node]) -> Node:
    terms = [node for node in nodes if node != 0] or [0.0]
    return apply("add", *terms) if len(terms) > 1 else _plain(terms[0])


def product(nodes: Iterable[Node]) -> Node:
    return reduce(partial(apply, "multiply"), [_plain(node) for node in nodes if node != 1] or [1.0])


def finite(node: Node) -> Node:
    """0 for a finite number, and else null."""
    return apply("multiply", 0.0, node)


def curve(of: Node, knots: Iterable[float], values: Iterable[float]) -> Node:
    return Interpolation((of,), (tuple(map(float, knots)),), tuple(map(float, values)))
