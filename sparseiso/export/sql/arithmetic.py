"""Pieces of SQL laid out for a reader, and NumPy's arithmetic in SQL for numbers of any size.

Where NumPy gives an infinity, a zero or NaN, a database may give NULL or stop the whole query, and MariaDB has no
infinity at all. So these never overflow or underflow: any number from `INFINITY` up stands for infinity, and NULL for
NaN. Each operand is written several times, and so should be short.
"""

import math
import textwrap
from collections.abc import Sequence

_WIDTH = 100  # of what is kept on one line
_LONGEST_CHAIN = 100  # of a sum, each of whose terms is a level of the 1,000 that SQLite and DuckDB allow
INFINITY = 1.79e308
_INF = "1.79e308"
_MOST_LOG, _LEAST_LOG = 709.7, -744  # the logarithms of the largest and the smallest double, nearly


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


def add(terms: Sequence[str]) -> str:
    """A term that is large enough to make the sum overflow counts as infinite."""
    most = f"1e{308 - len(str(len(terms)))}"
    above, below = (chain("AND", [f"{x} {test}{most}" for x in terms]) for test in ("> -", "< "))
    return case([(f"{above} AND {below}", chain("+", terms)), (above, _INF), (below, f"-{_INF}")])


def scale(x: str, result: str, factor: float) -> str:
    """`result` is `x` times a constant, `factor`."""
    if factor == 0:
        return case([(f"ABS({x}) < {_INF}", "0e0")])
    branches = [(f"ABS({x}) >= {INFINITY / max(abs(factor), 1):.2e}", f"SIGN({x}) * {'-' * (factor < 0)}{_INF}")]
    if abs(factor) < 1:
        branches.append((f"ABS({x}) < {1e-323 / abs(factor):.2e}", "0e0"))
    return case(branches, result)


def multiply(x: str, y: str) -> str:
    finite, size = f"ABS({x}) < {_INF} AND ABS({y}) < {_INF}", f"LN(ABS({x})) + LN(ABS({y}))"
    branches = [
        (f"{x} = 0 OR {y} = 0", case([(finite, "0e0")])),
        (f"NOT ({finite}) OR {size} > {_MOST_LOG}", f"SIGN({x}) * SIGN({y}) * {_INF}"),
        (f"{size} < {_LEAST_LOG}", "0e0"),
    ]
    return case(branches, f"{x} * {y}")


def divide(x: str, y: str) -> str:
    size = f"LN(ABS({x})) - LN(ABS({y}))"
    branches = [
        (f"{y} = 0", f"NULLIF(SIGN({x}), 0) * {_INF}"),
        (f"{x} = 0 OR ABS({y}) >= {_INF}", case([(f"ABS({x}) < {_INF} AND {y} <> 0", "0e0")])),
        (f"ABS({x}) >= {_INF} OR {size} > {_MOST_LOG}", f"SIGN({x}) * SIGN({y}) * {_INF}"),
        (f"{size} < {_LEAST_LOG}", "0e0"),
    ]
    return case(branches, f"{x} / {y}")


def power(x: str, y: str, size: str) -> str:
    """`size` is y log|x|."""
    branches = [
        (f"{x} < 0 AND {y} <> FLOOR({y})", "NULL"),
        (f"{size} > {_MOST_LOG}", f"{case([(f'{x} < 0', f'POWER(SIGN({x}), {y})')], '1')} * {_INF}"),
        (f"{size} < {_LEAST_LOG}", "0e0"),
    ]
    return case(branches, f"POWER({x}, {y})")


def _logarithm(x: str, result: str, zero: int = 0) -> str:
    return case([(f"{x} >= {_INF}", _INF), (f"{x} > {zero}", result), (f"{x} = {zero}", f"-{_INF}")])


def log(x: str) -> str:
    return _logarithm(x, f"LN({x})")


def _log_to(base: int, x: str) -> str:
    """Whole at a power of the base, where a ratio of logarithms can fall just short. SQLite's own is such a ratio."""
    ratio = f"LN({x}) / {math.log(base)!r}e0"
    whole = f"FLOOR({ratio} + 1e-9)"
    return _logarithm(x, case([(f"{x} < 1e-307", ratio), (f"{x} = POWER({base}e0, {whole})", whole)], ratio))


def log1p(x: str) -> str:
    """The last factor undoes the rounding of 1 + x."""
    return _logarithm(x, case([(f"1 + {x} = 1", x)], f"LN(1 + {x}) * ({x} / (1 + {x} - 1))"), -1)


def exp(x: str) -> str:
    return case([(f"{x} > {_MOST_LOG}", _INF), (f"{x} < {_LEAST_LOG}", "0e0")], f"EXP({x})")


OF_ONE_NUMBER = {
    "log": log,
    "log2": lambda x: _log_to(2, x),
    "log10": lambda x: _log_to(10, x),
    "log1p": log1p,
    "exp": exp,
    "logistic": lambda x: f"(1 / (1 + {exp(f'(0 - {x})')}))",
    "sqrt": lambda x: case([(f"{x} >= {_INF}", _INF), (f"{x} >= 0", f"SQRT({x})")]),
    "abs": lambda x: f"ABS({x})",
    "floor": lambda x: f"FLOOR({x})",
}
