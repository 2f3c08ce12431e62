"""All that differs between databases.

To add one, give it an entry in `DIALECTS`. The tests run every entry, once `tests/databases.py` can open its database.
"""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sparseiso.export.sql.arithmetic import indented

# Working values, each a name and its expression. Those of one stage use only the table `t` and earlier stages.
Stages = Sequence[Sequence[tuple[str, str]]]


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def _with_exponent(number: float) -> str:
    """Without one it would be a decimal or an integer, whose products overflow."""
    text = repr(number).removesuffix(".0")
    return text if "e" in text else text + "e0"


def _in_subquery(stages: Stages, value: str) -> tuple[str, str]:
    """SQL cannot drop a working column from `SELECT *`. The OFFSET keeps a planner from copying it to each use."""
    steps = []
    for k, stage in enumerate(stages):
        columns = indented(",\n".join(["*"] * (k > 0) + [f"{text} AS {name}" for name, text in stage]))
        steps.append(f"s{k + 1} AS (SELECT\n{columns}\n{f'FROM s{k} ' * (k > 0)}LIMIT 1 OFFSET 0)")
    body = "WITH " + ",\n".join(steps) + f"\nSELECT {value}\nFROM s{len(stages)}"
    return f"(\n{indented(body)}\n)", ""


# Two ways to end a `Blend`, after its tables. `{p}` and `{q}` are the least gaps in a group of corners.
_BLEND_BY_WINDOWS = """
SELECT SUM(rise * CASE WHEN p <= 0 THEN 1 WHEN q <= 0 THEN 0 ELSE q / (p + q) END)
FROM (
  SELECT MIN(rise) AS rise, MIN({p}) OVER (ORDER BY step DESC) AS p, MIN({q}) OVER (ORDER BY step) AS q
  FROM steps JOIN corners ON step = CASE side WHEN 1 THEN last_step ELSE first_step END GROUP BY step
) AS gaps"""
# Slower, but with no subquery in a FROM that must see the outer row. DISTINCT has the join made only once.
_BLEND_BY_JOIN = """
SELECT SUM(MIN(rise) * CASE WHEN {p} <= 0 THEN 1 WHEN {q} <= 0 THEN 0 ELSE {q} / ({p} + {q}) END) OVER ()
FROM (SELECT DISTINCT step, rise, side, {axes} FROM steps JOIN corners ON step BETWEEN first_step AND last_step) AS gaps
GROUP BY step LIMIT 1"""


@dataclass(frozen=True)
class Dialect:
    """The defaults are standard SQL. In a template, `{x}` stands for a column of any type."""

    # The column as a double, or NULL if it holds no number, as with NaN. A 32-bit float gives its shortest decimal.
    number: str = "CAST({x} AS DOUBLE PRECISION)"
    # Whether its type is a number or a boolean.
    is_number: str = "1 = 0"
    # The column as text that is equal only to the same characters, whatever its collation.
    text: str = "CAST({x} AS VARCHAR)"
    whole: str = "CAST({x} AS INTEGER)"  # of a double
    name: Callable[[str], str] = lambda name: _quoted(name, '"')
    label: Callable[[str], str] = lambda label: _quoted(label, "'")
    shown: str = "{x}"  # makes text of a label, for the query's result
    double: Callable[[float], str] = _with_exponent
    exact_double: Callable[[float], str] | None = None  # where the last bit counts, if `double` can lose it
    # Makes the stages' names known to a value. Gives the column for that value, and what is joined to the table.
    with_names: Callable[[Stages, str], tuple[str, str]] = _in_subquery
    blend: str = _BLEND_BY_WINDOWS
    around: str = "{query}"  # the whole query
    most_inline: int = 150  # a working value is named if its copies would take more characters than this


def _sqlite_exact_double(number: float) -> str:
    """SQLite can misread the last bit of a number with over four decimals."""
    if round(number, 4) == number and abs(number) < 1e11:
        return _with_exponent(number)
    power = max(math.frexp(number)[1], sys.float_info.min_exp) - sys.float_info.mant_dig
    return f"({int(math.ldexp(number, -power))} * POWER(2e0, {power}))"


def _mariadb_label(label: str) -> str:
    """Bytes, if the server's mode or the connection's character set could change what it means."""
    is_plain = label.isascii() and label.isprintable() and "\\" not in label
    return _quoted(label, "'") if is_plain else f"x'{label.encode().hex()}'"


def _mariadb_number() -> str:
    """A FLOAT is printed with six digits, so longer decimals are tried until one gives it back."""
    double, printed = "CAST({x} AS DOUBLE)", "CAST(CAST({x} AS CHAR) AS DOUBLE)"
    powers = [f"(FLOOR(LOG10(ABS({double}))) - {decimals})" for decimals in (6, 7, 8)]
    longer = [f"CAST(CONCAT(ROUND({double} / POWER(1e1, {power})), 'e', {power}) AS DOUBLE)" for power in powers]
    branches = [
        f"WHEN CHARSET({{x}}) <> 'binary' THEN CASE WHEN CAST({{x}} AS CHAR) REGEXP {_DECIMAL} THEN {printed} END",
        f"WHEN {printed} = {double} OR {double} = 0 THEN {double}",
        *(f"WHEN CAST({decimal} AS FLOAT) = {double} THEN {decimal}" for decimal in [printed, *longer]),
        f"ELSE {double}",
    ]
    return "\n".join(["CASE", *map(indented, branches), "END"])


def _in_json_tables(stages: Stages, value: str) -> tuple[str, str]:
    """In MariaDB, JSON_TABLE is the only thing in a FROM that can see the row to its left."""
    joins = ""
    for k, stage in enumerate(stages):
        values = indented(",\n".join(text for _, text in stage))
        columns = ", ".join(f"{name} DOUBLE PATH '$[{place}]'" for place, (name, _) in enumerate(stage))
        joins += f"\nSTRAIGHT_JOIN JSON_TABLE(JSON_ARRAY(\n{values}\n), '$' COLUMNS ({columns})) AS s{k + 1}"
    return value, joins


_DECIMAL = "'^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$'"

# SQLite names its types in small letters, and 9e999 - 9e999 is NaN in DuckDB.
_SQLITE_AND_DUCKDB = Dialect(
    number="""CASE
  WHEN typeof({x}) IN ('integer', 'real', 'DOUBLE', 'BOOLEAN') THEN NULLIF(CAST({x} AS DOUBLE), 9e999 - 9e999)
  WHEN TRIM(CAST({x} AS TEXT), '0123456789.eE+- ') <> '' OR NOT CAST({x} AS TEXT) GLOB '*[0-9]*' THEN NULL
  WHEN typeof({x}) <> 'text' OR CAST({x} AS DOUBLE) = {x} THEN CAST(CAST({x} AS TEXT) AS DOUBLE)
END""",
    is_number="typeof({x}) NOT IN ('text', 'VARCHAR') AND typeof({x}) NOT LIKE 'ENUM%'",
    text='CAST({x} AS TEXT) COLLATE "binary"',
    exact_double=_sqlite_exact_double,
)
_MARIADB = Dialect(
    number=_mariadb_number(),
    is_number="CHARSET({x}) = 'binary'",
    text="CAST(CONVERT({x} USING utf8mb4) AS BINARY)",
    whole="CAST({x} AS SIGNED)",
    name=lambda name: _quoted(name, "`"),
    label=_mariadb_label,
    shown="CONVERT({x} USING utf8mb4)",
    with_names=_in_json_tables,
    blend=_BLEND_BY_JOIN,
)

DIALECTS = {
    "sqlite": _SQLITE_AND_DUCKDB,
    # Its threads would shuffle the rows at a subquery. This is the default, so it must also run in SQLite.
    "duckdb": replace(_SQLITE_AND_DUCKDB, around="SELECT * FROM (\n{query}\nORDER BY ROW_NUMBER() OVER ()\n) AS t"),
    "postgres": Dialect(
        number=f"CASE WHEN {{x}}::text ~ {_DECIMAL} OR {{x}}::text ~ '^-?Infinity$' THEN {{x}}::text::float8 END",
        is_number="pg_typeof({x})::text ~ '^(smallint|integer|bigint|numeric|real|double precision|boolean)$'",
        text='{x}::text COLLATE "C"',
        label=lambda label: "E" * ("\\" in label) + _quoted(label.replace("\\", "\\\\"), "'"),
        double=lambda number: f"{number!r}::float8",  # a bare number is an exact decimal, whose functions round
    ),
    "mariadb": _MARIADB,
    "mysql": _MARIADB,
}

# What sqlglot is given to translate for any other database. Not all of those take a correlated subquery.
STANDARD = Dialect(most_inline=100_000)
