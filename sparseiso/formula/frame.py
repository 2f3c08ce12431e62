"""Looking columns up by the name that a formula gives them."""

import difflib
import re
from collections import Counter
from collections.abc import Collection

import pandas as pd

from sparseiso.core.errors import InputError, listing


class Frame:
    """A user's DataFrame, which is only ever read. Labels that are not text are known by their text."""

    def __init__(self, data: object, argument: str = "data") -> None:
        if not isinstance(data, pd.DataFrame):
            raise InputError(
                f"{argument} must be a pandas DataFrame, not {type(data).__name__}. Build one with pandas.DataFrame, "
                "or read a file with pandas.read_csv."
            )
        self.data, self.argument = data, argument
        self.names = [str(label) for label in data.columns.tolist()]
        self.position = {name: k for k, name in enumerate(self.names)}
        repeats = Counter(self.names) if len(self.position) < len(self.names) else {}
        self.duplicates = [name for name, count in repeats.items() if count > 1]

    def __contains__(self, name: str) -> bool:
        return name in self.position

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, name: str) -> pd.Series:
        self.require(name)
        if name in self.duplicates:
            self.refuse_duplicates()
        return self.data.iloc[:, self.position[name]]

    def require(self, name: str) -> None:
        if name not in self:
            raise InputError(f"{self.argument} has no column {name!r}. {self._advice(name)}")

    def refuse_duplicates(self) -> None:
        if self.duplicates:
            raise InputError(
                f"{self.argument} has duplicate column names: {listing(self.duplicates)}. Rename or drop the repeats."
            )

    def _advice(self, name: str) -> str:
        for label in self.names[:3]:
            for separator in ";\t|, ":
                if label.count(separator) > (separator == " ") and name in label.replace('"', "").split(separator):
                    return (
                        f"The name is inside the label {label[:60]!r}, so the file was split wrongly. "
                        f"Read it with sep={separator!r}."
                    )
        if name in self.data.index.names:
            return "It is the index; data.reset_index() makes it a column."
        if (self.data.iloc[:10, :1000].astype(str) == name).any(axis=None):
            return (
                "The name is among the first rows' values, so the header is further down. Read the file with header=."
            )
        return suggest(name, self.names)


def suggest(name: str, names: Collection[str]) -> str:
    """A sentence that offers the nearest name."""
    folded = {other.casefold().strip(): other for other in names}
    nearest = difflib.get_close_matches(name.casefold().strip(), folded, n=1)
    if not nearest:
        return f"The names are {listing(names)}." if names else "There are none."
    match = folded[nearest[0]]
    return f"Did you mean {match!r}?" + ("" if quoted(match) == match else f" In a formula it is {quoted(match)}.")


def quoted(name: str) -> str:
    """A column's name as a formula needs it."""
    if re.fullmatch(r"[^\W\d][\w.]*", name):
        return name
    return f"Q({name!r})" if "`" in name else f"`{name}`"
