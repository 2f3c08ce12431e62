"""A description as one SELECT, in the SQL that SQLite and DuckDB share.

Standard SQL cannot drop a working column from `SELECT *`, so a variable is written out wherever it is used. Only one
that would be too long for that is named, in a subquery. Until the last step `$3` stands for a variable and `#3` for a
name or a label, so that nothing here handles the user's text.
"""

import math
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError, listing
from sparseiso.results.export.nodes import (
    Computed,
    Description,
    Interpolation,
    Lookup,
    Node,
    Operation,
    TableColumn,
    Value,
)

_MOST_REPEATED = 100_000  # characters that one variable's copies may add; some databases take a megabyte in all
_LONGEST_CHAIN = 100  # of a sum, each of whose terms is a level of the 1,000 that SQLite and DuckDB allow
_WIDTH = 100  # of what is kept on one line
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_SPELLINGS = {"==": "=", "!=": "<>"}
_VARIABLE = re.compile(r"\$(\d+)")


def select(description: Description, table: object, dialect: object = None) -> str:
    _refuse_same_names(field.name for field in description.fields)
    writer = _Writer(description)
    source = ".".join(writer.quoted(name, '"') for name in _table_names(table))
    columns = ["t.*"]
    if description.points is not None:
        columns.append(f"CAST({writer.column(description.points)} AS INTEGER) AS points")
    columns.append(f"{writer.column(description.prediction.value)} AS prediction")
    query = writer.with_texts("SELECT\n" + _indented(",\n".join(columns)) + f"\nFROM {source} AS t")
    return query if dialect in (None, "sqlite", "duckdb") else _in_dialect(query, dialect)


def _table_names(table: object) -> Sequence[str]:
    names: Sequence[Any] = table if isinstance(table, tuple | list) else [table]
    if not names or not all(isinstance(name, str) and name for name in names):
        raise InputError(f"table must be a name, or a tuple such as ('schema', 'name'), not {type(table).__name__}.")
    return names


def _refuse_same_names(names: Iterable[str]) -> None:
    seen: dict[bytes, str] = {}
    for name in names:
        if (other := seen.setdefault(name.encode().lower(), name)) != name:
            raise InputError(
                f"The columns {listing([other, name])} differ only in case, and a database may read one for the "
                "other. Rename one, and fit again."
            )


def _in_dialect(query: str, dialect: object) -> str:
    try:
        import sqlglot
    except ImportError:
        raise ImportError(f"dialect={dialect!r} needs sqlglot: pip install 'sparseiso[sql]'.") from None
    known = sorted(member.value for member in sqlglot.Dialects if member.value)
    if dialect not in known:
        raise InputError(f"dialect must be None or one of {', '.join(known)}; not {dialect!r}.")
    return sqlglot.transpile(query, write=str(dialect), pretty=True)[0]


class _Writer:
    """Each method gives an expression that can be an operand as it stands, with no more brackets."""

    def __init__(self, description: Description) -> None:
        self._description = description
        self._texts: list[str] = []

    def quoted(self, text: str, mark: str) -> str:
        self._texts.append(mark + text.replace(mark, 2 * mark) + mark)
        return f"#{len(self._texts) - 1}"

    def with_texts(self, query: str) -> str:
        return re.sub(r"#(\d+)", lambda found: self._texts[int(found[1])], query)

    def column(self, node: Node) -> str:
        """Null for a row that has infinity or text in place of a number. SQLite would take the text for 0."""
        value = self._with_variables(self._number(node))
        numbers = [TableColumn(field.name) for field in self._description.fields if field.levels is None]
        faults = [(f"ABS({self._number(x)}) > 1e308 OR {self._number(x)} <> {self._label(x)}", "NULL") for x in numbers]
        return _case(faults, value) if faults else value

    def _with_variables(self, text: str) -> str:
        uses = Counter(map(int, _VARIABLE.findall(text)))
        written: dict[int, str] = {}
        for k, node in reversed(list(enumerate(self._description.variables))):
            if uses[k]:
                written[k] = self._number(node)
                uses.update(map(int, _VARIABLE.findall(written[k])))
        depths: dict[int, int] = {}  # how many subqueries each must lie within
        named: dict[int, list[str]] = {}
        for k in sorted(written):
            depths[k] = max((depths[int(j)] for j in _VARIABLE.findall(written[k])), default=0)
            written[k] = _filled(written[k], written)
            if (uses[k] - 1) * len(written[k]) > _MOST_REPEATED:
                depths[k] += 1
                named.setdefault(depths[k], []).append(f"{written[k]} AS v{k}")
                written[k] = f"s{depths[k]}.v{k}"
        text = _filled(text, written)
        for depth in sorted(named, reverse=True):  # SQLite never copies out of a SELECT that has no FROM
            text = f"(SELECT {text}\nFROM (SELECT {', '.join(named[depth])}) AS s{depth})"
        return text

    def _resolved(self, node: Node) -> Node:
        return self._description.variables[node.index] if isinstance(node, Computed) else node

    def _label(self, node: Node) -> str:
        """A column as it is stored."""
        return "t." + self.quoted(node.name, '"') if isinstance(node, TableColumn) else self._number(node)

    def _number(self, node: Node) -> str:
        match node:
            case TableColumn():
                return f"CAST({self._label(node)} AS DOUBLE PRECISION)"
            case Computed(index):
                return f"${index}"
            case Operation():
                return self._operation(node)
            case Lookup(of, keys, values, otherwise):
                table = dict(zip(keys, values))
                folded = self._by_level(of, lambda code: _literal(table.get(code, otherwise)))
                return folded or self._lookup(node, _literal)
            case Interpolation(of, knots, values):
                return self._interpolation(of, knots, np.reshape(values, [len(own) for own in knots]))
        return _literal(node)

    def _exact(self, node: Node) -> str:
        return _exact_literal(node) if isinstance(node, float) else self._number(node)

    def _operation(self, node: Operation) -> str:
        name, arguments = node.name, node.arguments
        if name in ("add", "multiply"):
            return _chain("+" if name == "add" else "*", list(map(self._number, _operands(node, name))))
        if name == "if":
            return self._choice(*arguments)
        if name in _OPPOSITES or name == "is null":
            return self._choice(node, 1.0, 0.0)
        if name == "coalesce":
            return f"COALESCE{_bracketed(', ', list(map(self._number, arguments)))}"
        x, y = self._number(arguments[0]), self._number(arguments[-1])
        match name:
            case "subtract":
                return f"({x} - {y})"
            case "divide":
                return f"({x} * 1e0 / NULLIF({y}, 0))"
            case "log":
                return f"LN({_case([(f'{x} > 0', x)])})"
            case "sqrt":
                return f"SQRT({_case([(f'{x} >= 0', x)])})"
            case "power" if isinstance(power := arguments[1], float) and power >= 0 and power.is_integer():
                return f"POWER({x}, {y})"
            case "power":
                is_real = f"{x} > 0 OR ({x} = 0 AND {y} >= 0) OR ({x} < 0 AND {y} = FLOOR({y}))"
                return _case([(is_real, f"POWER({x}, {y})")])
            case "least":  # the databases' own functions disagree about nulls
                return _case([(f"{x} <= {y}", x), (f"{x} > {y}", y)])
            case "greatest":
                return _case([(f"{x} >= {y}", x), (f"{x} < {y}", y)])
        return f"{name.upper()}({x})"

    def _test(self, name: str, arguments: Sequence[Node]) -> str:
        return f" {_SPELLINGS.get(name, name)} ".join(map(self._exact, arguments))

    def _choice(self, condition: Node, then: Node, otherwise: Node) -> str:
        yes, no = self._number(then), self._number(otherwise)
        factors = list(map(self._resolved, _operands(condition, "multiply")))
        tests = [test for test in factors if isinstance(test, Operation) and test.name in _OPPOSITES]
        if otherwise is None and tests == factors:
            return _case([(" AND ".join(self._test(test.name, test.arguments) for test in tests), yes)])
        match self._resolved(condition):
            case Operation("is null", (x,)):
                return _case([(f"{self._label(x)} IS NULL", yes)], no)
            case Operation(name, pair) if name in _OPPOSITES:
                return _case([(self._test(name, pair), yes), (self._test(_OPPOSITES[name], pair), no)])
        return _case([("1", yes), ("0", no)], of=f"SIGN(ABS({self._number(condition)}))")

    def _lookup(self, node: Lookup, write: Callable[[Any], str]) -> str:
        """`write` gives the result that goes with each of its values."""
        is_text = any(isinstance(key, str) for key in node.keys)
        x = self._label(node.of) if is_text or not node.keys else self._number(node.of)

        def key_of(key: Value) -> str:
            return self.quoted(str(key), "'") if is_text else _exact_literal(float(key or 0))

        branches = [(key_of(key), write(value)) for key, value in zip(node.keys, node.values)]
        if node.otherwise is None:
            return _case(branches, of=x) if branches else "NULL"
        other = _case([(f"{x} IS NOT NULL", write(node.otherwise))])
        return _case(branches, other, x) if branches else other

    def _by_level(self, node: Node, write: Callable[[float], str]) -> str | None:
        """A function of a factor's code, straight from its labels. None if `node` is not such a code."""
        match self._resolved(node):
            case Lookup() as lookup:
                return self._lookup(lookup, write)
            case Operation("coalesce", (x, float(fill))) if known := self._by_level(x, write):
                return _case([(f"{self._number(x)} IS NULL", write(fill))], known)
        return None

    def _interpolation(self, of: Sequence[Node], knots: Sequence[Sequence[float]], values: Floats) -> str:
        if not of:
            return _literal(float(values))

        def rest(row: Floats) -> str:
            return self._interpolation(of[1:], knots[1:], row)

        own, x = knots[0], self._number(of[0])
        units = np.eye(len(own))
        if folded := self._by_level(of[0], lambda code: rest([np.interp(code, own, unit) for unit in units] @ values)):
            return folded
        branches = [(f"{x} <= {_literal(own[0])}", rest(values[0]))]
        for low, high, start, end in zip(own, own[1:], values, values[1:]):
            rise = f" + {rest((end - start) / (high - low))} * ({x} - {_literal(low)})" if np.any(end != start) else ""
            branches.append((f"{x} <= {_literal(high)}", rest(start) + rise))
        return _case([*branches, (f"{x} IS NOT NULL", rest(values[-1]))])


def _operands(node: Node, name: str) -> list[Node]:
    """Of a sum of sums, or a product of products."""
    if isinstance(node, Operation) and node.name == name:
        return [operand for argument in node.arguments for operand in _operands(argument, name)]
    return [node]


def _literal(number: float | None) -> str:
    """With an exponent, unless it is small and whole. Without one DuckDB reads a decimal, whose products overflow."""
    if number is None:
        return "NULL"
    number = float(number)
    if number.is_integer() and abs(number) < 1000:
        return str(int(number))
    text = repr(number).removesuffix(".0") if math.isfinite(number) else f"{np.sign(number):.0f}e308"
    return text if "e" in text else text + "e0"


def _exact_literal(number: float) -> str:
    """For a comparison, where the last bit counts. SQLite can misread that bit in a number of over four decimals."""
    if not math.isfinite(number) or (round(number, 4) == number and abs(number) < 1e11):
        return _literal(number)
    fraction, exponent = math.frexp(number)
    digits = sys.float_info.mant_dig
    return f"({int(math.ldexp(fraction, digits))} * POWER(2e0, {exponent - digits}))"


def _filled(text: str, variables: dict[int, str]) -> str:
    def line_of(line: str) -> str:
        margin = "\n" + " " * (len(line) - len(line.lstrip()))
        return _VARIABLE.sub(lambda found: variables[int(found[1])].replace("\n", margin), line)

    return "\n".join(map(line_of, text.split("\n")))


def _indented(text: str) -> str:
    return textwrap.indent(text, "  ")


def _case(branches: Sequence[tuple[str, str]], otherwise: str = "NULL", of: str = "") -> str:
    lines = [f"WHEN {test} THEN {result}" for test, result in branches] + [f"ELSE {otherwise}"] * (otherwise != "NULL")
    head = f"CASE {of}".rstrip()
    if len(lines) == 1 or sum(map(len, lines)) < _WIDTH:
        return " ".join([head, *lines, "END"])
    return "\n".join([head, *map(_indented, lines), "END"])


def _bracketed(separator: str, items: Sequence[str]) -> str:
    if len(items) <= 2 and sum(map(len, items)) < _WIDTH:
        return f"({separator.join(items)})"
    return "(\n" + _indented((separator.rstrip() + "\n").join(items)) + "\n)"


def _chain(operator: str, items: Sequence[str]) -> str:
    if len(items) > _LONGEST_CHAIN:
        runs = [items[start : start + _LONGEST_CHAIN] for start in range(0, len(items), _LONGEST_CHAIN)]
        return _chain(operator, [_chain(operator, run) for run in runs])
    return _bracketed(f" {operator} ", items)
