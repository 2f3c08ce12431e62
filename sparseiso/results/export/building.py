"""Short ways to put nodes together."""

from collections.abc import Iterable, Sequence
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
    return Operation(name, tuple(float(node) if isinstance(node, int | float) else node for node in arguments))


def total(nodes: Iterable[Node]) -> Node:
    return _balanced("add", [node for node in nodes if node != 0] or [0.0])


def product(nodes: Iterable[Node]) -> Node:
    return _balanced("multiply", [node for node in nodes if node != 1] or [1.0])


def _balanced(name: str, nodes: Sequence[Node]) -> Node:
    """A shallow tree, since databases limit the depth of an expression."""
    if len(nodes) == 1:
        return float(nodes[0]) if isinstance(nodes[0], float) else nodes[0]
    half = (len(nodes) + 1) // 2
    return apply(name, _balanced(name, nodes[:half]), _balanced(name, nodes[half:]))


def curve(of: Node, knots: Iterable[float], values: Iterable[float]) -> Node:
    return Interpolation((of,), (tuple(map(float, knots)),), tuple(map(float, values)))
