"""Pieces of SQL, laid out for a reader."""

import textwrap
from collections.abc import Sequence

_WIDTH = 100  # of what is kept on one line
_LONGEST_CHAIN = 100  # of a sum, each of whose terms is a level of the 1,000 that SQLite and DuckDB allow


def indented(text: str) -> str:
    return textwrap.indent(text, "  ")


def case(branches: Sequence[tuple[str, str]], otherwise: str = "NULL", of: str = "") -> str:
    if not branches:
        return otherwise
    lines = [f"WHEN {test} THEN {result}" for test, result in branches] + [f"ELSE {otherwise}"] * (otherwise != "NULL")
    head = f"CASE {of}".rstrip()
    if len(lines) == 1 or sum(map(len, lines)) < _WIDTH:
        return " ".join([head, *lines, "END"])
    return "\n".join([head, *map(indented, lines), "END"])


def bracketed(separator: str, items: Sequence[str]) -> str:
    if sum(map(len, items)) < _WIDTH:
        return f"({separator.join(items)})"
    return "(\n" + indented((separator.rstrip() + "\n").join(items)) + "\n)"


def chain(operator: str, items: Sequence[str]) -> str:
    if len(items) > _LONGEST_CHAIN:
        runs = [items[start : start + _LONGEST_CHAIN] for start in range(0, len(items), _LONGEST_CHAIN)]
        return chain(operator, [chain(operator, run) for run in runs])
    return bracketed(f" {operator} ", items)
