"""Short ways to put nodes together."""

from collections.abc import Iterable
from functools import partial, reduce
from typing import Any

from sparseiso.results.export.nodes import Computed, Interpolation, Node, Operation, TableColumn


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
