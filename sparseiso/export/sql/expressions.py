"""Nodes as SQL expressions.

Until the last step `$3` stands for a working value and `#3` for a name or a label, so that nothing here handles the
user's text.
"""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.design.coding import level_places
from sparseiso.export.description.nodes import (
    Blend,
    Computed,
    Description,
    Interpolation,
    Lookup,
    Node,
    Operation,
    TableColumn,
    Value,
)
from sparseiso.export.sql import arithmetic
from sparseiso.export.sql.arithmetic import bracketed, case, chain, indented
from sparseiso.export.sql.dialects import Dialect

VARIABLE = re.compile(r"\$(\d+)")
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_SPELLINGS = {"==": "=", "!=": "<>"}
_NAN = "('nan', '-nan', 'NaN')"
_MOST_BRANCHES = 50  # of a curve. A longer one is a table, since PostgreSQL can take minutes to compile a long CASE


class Writer:
    """Each method gives an expression that can be an operand as it stands, with no more brackets."""

    def __init__(self, description: Description, dialect: Dialect) -> None:
        self._nodes, self._dialect = description.variables, dialect
        self._levels = {field.name: field.levels for field in description.fields}
        self._texts: dict[str, int] = {}
        self._places: dict[str, int] = {}
        self._written: list[str] = []  # for each of the description's variables
        self._moderate: list[bool] = []
        for node in self._nodes:
            self._written.append(self._shared(self._number(node)))
            self._moderate.append(self._is_moderate(node))

    @property
    def variables(self) -> list[str]:
        """What each `$k` stands for. Each uses only earlier ones."""
        return list(self._places)

    def hidden(self, text: str) -> str:
        return f"#{self._texts.setdefault(text, len(self._texts))}"

    def with_texts(self, query: str) -> str:
        texts = list(self._texts)
        return re.sub(r"#(\d+)", lambda found: texts[int(found[1])], query)

    def column(self, node: Node) -> str:
        """Null for a row that has text in place of a number, which must not pass for a missing value."""
        numbers = [TableColumn(name) for name, levels in self._levels.items() if levels is None]
        faults = [(f"{self._number(x)} IS NULL AND {self._text(x)} NOT IN {_NAN}", "NULL") for x in numbers]
        return case(faults, self._number(node))

    def _shared(self, text: str) -> str:
        """For an expression that will be written more than once."""
        return f"${self._places.setdefault(text, len(self._places))}" if " " in text else text

    def _resolved(self, node: Node) -> Node:
        return self._nodes[node.index] if isinstance(node, Computed) else node

    def _is_moderate(self, node: Node) -> bool:
        """Whether it is always 0 or of an ordinary size, so that sums and products of it need no guard."""
        match node:
            case TableColumn() | Operation("divide" | "power" | "exp" | "log" | "log2" | "log10" | "log1p"):
                return False
            case Computed(index):
                return self._moderate[index]
            case Operation("if", (_, *results)):
                return all(map(self._is_moderate, results))
            case Operation(name, arguments) if name not in (*_OPPOSITES, "is null", "logistic"):
                return (name, arguments[0]) == ("multiply", 0) or all(map(self._is_moderate, arguments))
        return True

    # Columns and constants.

    def _stored(self, column: TableColumn) -> str:
        return "t." + self.hidden(self._dialect.name(column.name))

    def _text(self, column: TableColumn) -> str:
        return self._dialect.text.format(x=self._stored(column))

    def _read(self, column: TableColumn) -> str:
        words = [("('true', 'True', 'TRUE')", "1"), ("('false', 'False', 'FALSE')", "0")]
        truth = case([(f"{self._text(column)} IN {spellings}", value) for spellings, value in words])
        return self._shared("COALESCE" + bracketed(", ", [self._dialect.number.format(x=self._stored(column)), truth]))

    def _is_null(self, node: Node) -> str:
        if not isinstance(node, TableColumn) or (levels := self._levels[node.name]) is None:
            return f"{self._number(node)} IS NULL"
        if not levels or any(isinstance(level, str) for level in levels):
            return f"{self._stored(node)} IS NULL"
        return f"({self._stored(node)} IS NULL OR {self._text(node)} IN {_NAN})"

    def _literal(self, number: float | None, exact: bool = False) -> str:
        if number is None:
            return "NULL"
        write = (exact and self._dialect.exact_double) or self._dialect.double
        return write(math.copysign(arithmetic.INFINITY, number) if math.isinf(number) else float(number))

    def _exact(self, node: Node) -> str:
        return self._literal(node, exact=True) if isinstance(node, float) else self._number(node)

    # Operations.

    def _number(self, node: Node) -> str:
        match node:
            case TableColumn():
                return self._read(node)
            case Computed(index):
                return self._written[index]
            case Operation():
                return self._operation(node)
            case Lookup():
                return self._lookup(node)
            case Interpolation(of, knots, values):
                return self._interpolation(of, knots, np.reshape(values, [len(own) for own in knots]))
            case Blend():
                return self._blend(node)
        return self._literal(node)

    def _operation(self, node: Operation) -> str:
        name, arguments = node.name, node.arguments
        if name in ("add", "subtract"):
            return self._sum(node)
        if name == "if":
            return self._choice(*arguments)
        if name in _OPPOSITES or name == "is null":
            return self._choice(node, 1.0, 0.0)
        if name == "coalesce":
            return f"COALESCE{bracketed(', ', list(map(self._number, arguments)))}"
        if name == "multiply" and all(map(self._is_moderate, arguments)):
            return chain("*", list(map(self._number, arguments)))
        x, y = (self._shared(self._exact(arguments[k])) for k in (0, -1))
        match name, *arguments:
            case "multiply", float(factor), _:
                return arithmetic.scale(y, f"{x} * {y}", factor)
            case "multiply", _, float(factor):
                return arithmetic.scale(x, f"{x} * {y}", factor)
            case "multiply", _, _:
                return arithmetic.multiply(x, y)
            case "divide", _, float(divisor) if divisor:
                return arithmetic.scale(x, f"{x} / {y}", 1 / divisor)
            case "divide", _, _:
                return arithmetic.divide(x, y)
            case "power", _, _:
                base, exponent = arguments
                size = Operation("multiply", (exponent, Operation("log", (Operation("abs", (base,)),))))
                return arithmetic.power(x, y, self._shared(self._number(size)))
            case "least", _, _:  # the databases' own functions disagree about nulls
                return case([(f"{x} <= {y}", x), (f"{x} > {y}", y)])
            case "greatest", _, _:
                return case([(f"{x} >= {y}", x), (f"{x} < {y}", y)])
        return arithmetic.OF_ONE_NUMBER[name](x)

    def _sum(self, node: Node) -> str:
        """a + b - c is one chain, in Python's order."""
        is_moderate = self._is_moderate(node)
        terms: list[str] = []
        while isinstance(last := self._resolved(node), Operation) and last.name in ("add", "subtract"):
            node, *others = last.arguments
            terms[:0] = [f"(0 - {x})" if last.name == "subtract" else x for x in map(self._number, others)]
        terms.insert(0, self._number(node))
        return chain("+", terms) if is_moderate else arithmetic.add(list(map(self._shared, terms)))

    def _test(self, name: str, arguments: Sequence[Node]) -> str:
        return f" {_SPELLINGS.get(name, name)} ".join(self._shared(self._exact(x)) for x in arguments)

    def _choice(self, condition: Node, then: Node, otherwise: Node) -> str:
        yes, no = self._number(then), self._number(otherwise)
        factors = list(map(self._resolved, _factors(condition)))
        tests = [test for test in factors if isinstance(test, Operation) and test.name in _OPPOSITES]
        if otherwise is None and tests == factors:
            return case([(" AND ".join(self._test(test.name, test.arguments) for test in tests), yes)])
        match self._resolved(condition):
            case Operation("is null", (x,)):
                return case([(self._is_null(x), yes)], no)
            case Operation(name, pair) if name in _OPPOSITES:
                return case([(self._test(name, pair), yes), (self._test(_OPPOSITES[name], pair), no)])
        truth = self._shared(self._number(condition))
        return case([(f"{truth} <> 0", yes), (f"{truth} = 0", no)])

    def _lookup(self, node: Lookup) -> str:
        """As in Python, the level "2" is matched by that text, or by the number 2 unless another level is too."""
        of, values = node.of, list(map(self._literal, node.values))
        other = (
            "NULL" if node.otherwise is None else case([(f"NOT {self._is_null(of)}", self._literal(node.otherwise))])
        )
        numbers = [(self._exact(number), values[k]) for number, k in _as_numbers(node.keys).items()]
        by_number = case(numbers, other, self._number(of))
        if not isinstance(of, TableColumn) or not any(isinstance(key, str) for key in node.keys):
            return by_number
        labels = [self.hidden(self._dialect.label(str(key))) for key in node.keys]
        by_text = case(list(zip(labels, values)), other, self._text(of))
        return case([(self._dialect.is_number.format(x=self._stored(of)), by_number)], by_text) if numbers else by_text

    # Curves and staircases.

    def _codes(self, node: Node) -> list[float]:
        """The values that a factor's code can take; none for any other node."""
        match self._resolved(node):
            case Lookup(_, _, values, otherwise):
                return sorted({*values, *([] if otherwise is None else [otherwise])})
            case Operation("coalesce", (x, float(fill))) if codes := self._codes(x):
                return sorted({*codes, fill})
        return []

    def _interpolation(self, of: Sequence[Node], knots: Sequence[Sequence[float]], values: Floats) -> str:
        if not of:
            return self._literal(float(values))

        def rest(row: Floats) -> str:
            return self._interpolation(of[1:], knots[1:], row)

        own, x = knots[0], self._shared(self._number(of[0]))
        if codes := self._codes(of[0]):
            rows = np.apply_along_axis(lambda column: np.interp(codes, own, column), 0, values)
            return case([(self._exact(code), rest(row)) for code, row in zip(codes, rows)], of=x)
        points, rows = np.array(own), values
        for k in np.flatnonzero(points[:-1] == 0):  # flat just above 0, where a product could underflow
            if (least := 1e-30 * points[k + 1]) > 0:
                points, rows = np.insert(points, k + 1, least), np.insert(rows, k + 1, rows[k], axis=0)
        is_close = np.diff(points) < 1e-5 * np.abs(points[1:])  # there it is so steep that the last bit counts
        at = list(map(self._literal, points, np.r_[is_close, False] | np.r_[False, is_close]))
        slopes = (np.diff(rows, axis=0).T / np.diff(points)).T
        if len(of) == 1 and len(points) > _MOST_BRANCHES:
            pieces = _table("pieces (low, high, base, slope)", zip(at, at[1:], map(rest, rows), map(rest, slopes)))
            found = f"WITH {pieces}\nSELECT base + slope * ({x} - low) FROM pieces WHERE {x} > low AND {x} <= high"
            inner = [(f"{x} <= {at[-1]}", f"(\n{indented(found)}\n)")]
        else:
            inner = [
                (f"{x} <= {high}", rest(base) + (f" + {rest(slope)} * ({x} - {low})" if np.any(slope) else ""))
                for low, high, base, slope in zip(at, at[1:], rows, slopes)
            ]
        return case([(f"{x} <= {at[0]}", rest(rows[0])), *inner, (f"{x} IS NOT NULL", rest(rows[-1]))])

    def _blend(self, node: Blend) -> str:
        """The corners are a small table, which each row reads through."""
        axes = [f"share{k}" for k in range(len(node.of))]
        gaps = [f"side * ({axis} - {self._shared(self._number(x))})" for axis, x in zip(axes, node.of)]
        ahead = [(" AND ".join(f"{gap} >= {y}" for y in gaps[k + 1 :]), gap) for k, gap in enumerate(gaps[:-1])]
        p, q = (f"MIN(CASE WHEN side = {side} THEN {case(ahead, gaps[-1])} END)" for side in (1, -1))
        steps = _table("steps (step, rise)", ((str(k), self._literal(rise)) for k, rise in enumerate(node.rises)))
        corners = _table(
            f"corners (side, first_step, last_step, {', '.join(axes)})",
            ([*map(str, corner[:3]), *map(self._literal, corner[3:])] for corner in node.corners),
        )
        query = f"WITH {steps},\n{corners}" + self._dialect.blend.format(p=p, q=q, axes=", ".join(axes))
        return f"(\n{indented(query)}\n)"


def _table(heading: str, rows: Iterable[Sequence[str]]) -> str:
    return f"{heading} AS (VALUES\n" + ",\n".join(f"  ({', '.join(row)})" for row in rows) + "\n)"


def _as_numbers(keys: Sequence[Value]) -> dict[float, int]:
    """The numbers that Python takes for one of the keys, each with that key's place."""
    numbers = [0.0, 1.0]
    for key in keys:
        with suppress(ValueError), np.errstate(over="ignore"):
            numbers += [float(key or 0), float(str(np.float32(key)))]
    return {x: k for x, k in zip(numbers, level_places(numbers, keys)) if k is not None and math.isfinite(x)}


def _factors(node: Node) -> list[Node]:
    """Of a product of products."""
    if isinstance(node, Operation) and node.name == "multiply":
        return [factor for argument in node.arguments for factor in _factors(argument)]
    return [node]
