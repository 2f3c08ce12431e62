"""Column labels that are not text, such as gene numbers and dates.

Formulas, messages and files know a column by its text. Results give back the label, so that it indexes the user's
table. A saved file has only the text, with a step that says how to read the label from it.
"""

import ast
import datetime
import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from sparseiso.estimators.steps import Step
from sparseiso.formula.design import Design

_STEP = "labelled"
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


def labels_step(names: Iterable[str]) -> Iterator[Step]:
    """How to read these names' labels from their text. It has no note, and voids no bound."""
    readers = {}
    for name in names:
        for kind, read in _READERS.items() if isinstance(name, _Name) else ():
            with suppress(ValueError, SyntaxError):
                if read(str(name)) == getattr(name, "label", name):
                    readers[str(name)] = kind
                    break
    if readers:
        yield Step(_STEP, because=json.dumps(readers))


def labels(names: Iterable[str], steps: Iterable[Step] = ()) -> list[Any]:
    """Each name's label. `steps` are those of the record, which may have been read from a file."""
    readers: dict[str, str] = next((json.loads(step.because) for step in steps if step.name == _STEP), {})
    return [
        name.label if isinstance(name, _Name) else _READERS[readers[name]](name) if name in readers else name
        for name in names
    ]


def label_index(names: Iterable[str], steps: Iterable[Step] = (), title: str | None = None) -> pd.Index:
    return pd.Index(labels(names, steps), name=title, tupleize_cols=False)
