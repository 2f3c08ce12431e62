"""A description as one SELECT."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from sparseiso.core.errors import InputError, SparseIsoWarning, listing, warn
from sparseiso.export.description.nodes import Description, Node
from sparseiso.export.sql.arithmetic import indented
from sparseiso.export.sql.dialects import DIALECTS, STANDARD, Dialect, Stages
from sparseiso.export.sql.expressions import VARIABLE, Writer

MOST_CHARACTERS = 3_000_000
_MOST_NAMES = 1500  # PostgreSQL takes 1,664 columns in a SELECT
_MOST_STAGES = 60  # MariaDB joins 61 tables


def select(description: Description, table: object, dialect: object) -> str:
    _refuse_same_names(field.name for field in description.fields)
    names = _table_names(table)
    own = DIALECTS.get("duckdb" if dialect is None else str(dialect))
    query = _query(description, names, own or STANDARD)
    if len(query) > MOST_CHARACTERS:
        raise size_error(len(query), "Use scorecard(), or fit with smooth=True, interactions=False and fewer levels.")
    return query if own else _translated(query, dialect)


def size_error(size: int, advice: str) -> InputError:
    return InputError(
        f"This query would have about {round(size, -3):,} characters, and the limit is {MOST_CHARACTERS:,}. {advice}"
    )


def _query(description: Description, table: Sequence[str], dialect: Dialect) -> str:
    writer = Writer(description, dialect)
    outputs: dict[str, Node] = {"points": description.points} if description.points is not None else {}
    outputs["prediction"] = description.prediction.value
    for label, output in zip(description.classes, description.more):
        outputs[writer.hidden(dialect.name(f"probability_{label}"))] = output.value
    values = {name: writer.column(node) for name, node in outputs.items()}
    labels = [
        writer.hidden(dialect.shown.format(x=dialect.label(x))) if isinstance(x, str) else str(x)
        for x in description.classes
    ]
    whens = " ".join(f"WHEN {k} THEN {label}" for k, label in enumerate(labels))
    if "points" in values:
        values["points"] = dialect.whole.format(x=values["points"])
    stages, written = _staged(writer.variables, values.values(), dialect.most_inline)
    columns, joins = ["t.*"], ""
    for name, value in values.items():
        column = _filled(value, written)
        if stages:
            column, joins = dialect.with_names(stages, column)
        if whens and name == "prediction":
            column = f"CASE {column} {whens} END"
        columns.append(f"{column} AS {name}")
    source = ".".join(writer.hidden(dialect.name(name)) for name in table)
    query = "SELECT\n" + indented(",\n".join(columns)) + f"\nFROM {source} AS t{joins}"
    return writer.with_texts(dialect.around.format(query=query))


def _staged(variables: Sequence[str], values: Iterable[str], most_inline: int) -> tuple[Stages, dict[int, str]]:
    """The variables that get names, and what to write for each variable that is used."""
    uses = Counter(int(k) for value in values for k in VARIABLE.findall(value))
    for k in reversed(range(len(variables))):
        if uses[k]:
            uses.update(map(int, VARIABLE.findall(variables[k])))
    written: dict[int, str] = {}
    depths: dict[int, int] = {}  # how many stages each needs
    stages: dict[int, list[tuple[str, str]]] = {}
    for k in sorted(uses):
        depths[k] = max((depths[int(j)] for j in VARIABLE.findall(variables[k])), default=0)
        written[k] = _filled(variables[k], written)
        if uses[k] * len(written[k]) > most_inline and not written[k].isidentifier():
            stages.setdefault(depths[k], []).append((f"_v{k}", written[k]))
            written[k], depths[k] = f"_v{k}", depths[k] + 1
    if (count := sum(map(len, stages.values()))) > _MOST_NAMES or len(stages) > _MOST_STAGES:
        raise InputError(
            f"This query would need {count:,} working values in {len(stages)} steps, and the limits are "
            f"{_MOST_NAMES:,} and {_MOST_STAGES}. Add the longest terms to the data as columns and fit again, or use "
            "scorecard()."
        )
    return [stages[depth] for depth in sorted(stages)], written


def _filled(text: str, variables: dict[int, str]) -> str:
    def line_of(line: str) -> str:
        margin = "\n" + " " * (len(line) - len(line.lstrip()))
        return VARIABLE.sub(lambda found: variables[int(found[1])].replace("\n", margin), line)

    return "\n".join(map(line_of, text.split("\n")))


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


def _translated(query: str, dialect: object) -> str:
    tested = ", ".join(DIALECTS)
    try:
        import sqlglot
    except ImportError:
        raise ImportError(
            f"dialect={dialect!r} is not one of {tested}, and so needs sqlglot: pip install 'sparseiso[sql]'."
        ) from None
    others = sorted({member.value for member in sqlglot.Dialects} - {"", *DIALECTS})
    if dialect not in others:
        raise InputError(
            f"dialect must be None or one of {tested}; not {dialect!r}. Untested translations: {', '.join(others)}."
        )
    warn(
        f"The query for {dialect!r} is sqlglot's translation, which has not been run in that database. Compare its "
        f"results with predict before you rely on it. The tested dialects are {tested}.",
        SparseIsoWarning,
    )
    return sqlglot.transpile(query, write=str(dialect), pretty=True)[0]
