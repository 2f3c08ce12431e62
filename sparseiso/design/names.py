"""Column labels that are not text, such as gene numbers and dates.

Formulas, messages and files know a column by its text. Results give back the label, so that it indexes the user's
table. A saved file has only the text, and its record says how to read the label from it.
"""

import ast
import datetime
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from sparseiso.design.design import Design

_READERS: dict[str, Callable[[str], Any]] = {
    "literal": ast.literal_eval,  # numbers, bytes and tuples. It runs no code
    "date": datetime.date.fromisoformat,
    "timestamp": pd.Timestamp,
    "period": pd.Period,
}


class _Name(str):
    """A label's text, which remembers the label."""

    label: Hashable


def with_labels(design: Design, data: object) -> Design:
    """The same design, in which the name of a predictor that is a column of `data` leads back to its label."""
    columns = data.columns.tolist() if isinstance(data, pd.DataFrame) else data if isinstance(data, Mapping) else ()
    names = {}
    for label in columns:
        if not isinstance(label, str):
            name = names[str(label)] = _Name(label)
            name.label = label
    if not names:
        return design
    terms = (t._replace(name=names.get(t.name, t.name)) if t.source == t.name else t for t in design.terms)
    return replace(design, terms=tuple(terms))


def label_kinds(names: Iterable[str]) -> dict[str, str]:
    """For the names whose labels are not text, which of the readers gives the label."""
    kinds = {}
    for name in (name for name in names if isinstance(name, _Name)):
        for kind, read in _READERS.items():
            with suppress(ValueError, SyntaxError):
                if read(str(name)) == name.label:
                    kinds[str(name)] = kind
                    break
    return kinds


def labels(names: Iterable[str], kinds: Mapping[str, str] | None = None) -> list[Any]:
    """Each name's label. `kinds` are those of a record, which may have been read from a file."""
    kinds = kinds or {}
    return [
        name.label if isinstance(name, _Name) else _READERS[kinds[name]](name) if name in kinds else name
        for name in names
    ]


def label_index(names: Iterable[str], kinds: Mapping[str, str] | None = None, title: str | None = None) -> pd.Index:
    return pd.Index(labels(names, kinds), name=title, tupleize_cols=False)
