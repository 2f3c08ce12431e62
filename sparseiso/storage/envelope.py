"""Saved models: JSON that holds what predicting and the summary need. docs/storage.md describes the format.

The names of the classes in `_KINDS`, and of their fields, are the format. Changing one needs a new VERSION and a
migration in `read`; the samples in tests/stored must keep opening.
"""

import hashlib
import json
import math
import os
import pkgutil
import uuid
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sparseiso.core.errors import InputError
from sparseiso.formula.coding import plain
from sparseiso.formula.expression import Expression
from sparseiso.formula.terms import Response, Term
from sparseiso.inference.evidence import Evidence
from sparseiso.isotonic.grids import Grid, GridAverage
from sparseiso.isotonic.monotone import Monotone
from sparseiso.linear.glm import Linear
from sparseiso.linear.trend import Trend
from sparseiso.model.estimator import Member, Predictor
from sparseiso.records.model import Model
from sparseiso.records.record import NamedSupport, Record, Role, Rows

FORMAT, VERSION = "sparseiso model", 2


@dataclass(frozen=True)
class Stored:
    record: Record
    model: Model
    roles: tuple[Role, ...]
    evidence: Evidence


_KINDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(Stored, Record, Rows, NamedSupport, Role, Evidence, Model, Response, Term, Expression),
        *(Predictor, Member, Monotone, GridAverage, Grid, Trend, Linear),
    )
}


def write(stored: Stored, path: str | os.PathLike[str]) -> None:
    """The file is either complete or as it was before."""
    path = Path(os.path.expanduser(path)).resolve()
    response = stored.model.response
    if response.classes is not None:
        response = replace(response, classes=(plain(response.classes[0]), plain(response.classes[1])))
    content = _encode(replace(stored, model=replace(stored.model, response=response)))
    text = json.dumps({"format": FORMAT, "version": VERSION, "sha256": _checksum(content), "content": content})
    if not path.parent.is_dir():
        raise FileNotFoundError(f"The model cannot be saved, because the folder {path.parent} does not exist.")
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("x", encoding="utf-8") as file:
            if path.exists():  # before any text is written, so that a private model is never readable by others
                partial.chmod(path.stat().st_mode & 0o7777)
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read(path: str | os.PathLike[str], trusted: bool) -> Stored:
    try:
        document = json.loads(Path(os.path.expanduser(path)).read_bytes())
        if document["format"] != FORMAT or type(document["version"]) is not int or document["version"] < 1:
            raise ValueError("its format is not known")
        if document["version"] > VERSION:
            raise InputError(
                f"{os.fspath(path)} has format version {document['version']}, from a newer sparseiso; this one reads "
                f"up to {VERSION}. Upgrade sparseiso."
            )
        if _checksum(document["content"]) != document["sha256"]:
            raise ValueError("its checksum does not match")
        stored = _decode(document["content"], trusted)
        _check(stored)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"{os.fspath(path)} is damaged, or is not a saved sparseiso model: {cause}. Use another copy, or save the "
            "fit again."
        ) from error
    return stored


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _encode(value: Any, term: str = "") -> Any:
    if isinstance(value, np.ndarray | np.longdouble) and value.dtype.kind in "fiub":
        # patsy's transforms keep extended precision, which only text can hold.
        wide = value.dtype == np.longdouble and value.dtype != np.float64
        dtype = "longdouble" if wide else {"f": "float64", "b": "bool"}.get(value.dtype.kind, "int64")
        flat = np.ravel(value)
        values = [str(x) for x in flat] if wide or not np.isfinite(flat).all() else flat.tolist()
        return {"kind": "array", "dtype": dtype, "shape": list(value.shape), "values": values}
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return {"kind": "float", "value": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if _KINDS.get(type(value).__name__) is type(value):
        names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
        term = value.name if isinstance(value, Expression) else term  # type: ignore[unreachable, unused-ignore]
        return {"kind": type(value).__name__} | {name: _encode(getattr(value, name), term) for name in names}
    if type(value) is tuple:
        return [_encode(item, term) for item in value]
    if type(value) in (dict, list):
        items = tuple(value.items() if isinstance(value, dict) else value)
        return {"kind": type(value).__name__, "items": _encode(items, term)}
    return {"kind": "import", "name": _importable(value, term)}


def _importable(value: Any, term: str) -> str:
    name = f"{getattr(value, '__module__', 'numpy')}:{getattr(value, '__qualname__', getattr(value, '__name__', ''))}"
    try:
        if not name.startswith("__main__:") and pkgutil.resolve_name(name) is value:
            return name
    except (ImportError, AttributeError, ValueError):
        pass
    raise InputError(
        f"The term {term!r} uses a {type(value).__name__} that a JSON file cannot hold and another process could not "
        "import. Move it to a module, or add the term to the data as a column."
    )


def _decode(value: Any, trusted: bool) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, trusted) for item in value)
    if not isinstance(value, dict):
        return value
    kind = value["kind"]
    if kind in ("Expression", "import") and not trusted:
        raise InputError(
            f"The model has the term {value['name']!r}, which is code and would run when it predicts. If you trust "
            "the file's source, use load(path, trusted=True)."
        )
    if kind == "array":
        dtype = {"float64": np.float64, "int64": np.int64, "bool": bool, "longdouble": np.longdouble}[value["dtype"]]
        return np.array(value["values"], dtype).reshape(value["shape"])
    if kind == "float":
        return float(value["value"])
    if kind == "import":
        return pkgutil.resolve_name(value["name"])
    if kind in ("dict", "list"):
        return (dict if kind == "dict" else list)(_decode(value["items"], trusted))
    return _KINDS[kind](**{name: _decode(item, trusted) for name, item in value.items() if name != "kind"})


def _check(stored: Stored) -> None:
    """Kernels do not check their indices, so a function's parts must be seen to fit together."""
    if len(stored.model.terms) != len(stored.model.predictor.used) or len(stored.roles) != len(
        stored.record.supports[0].terms
    ):
        raise ValueError("its predictors do not match its fit")
    for member in stored.model.predictor.members:
        function, s = member.function, len(member.columns)
        for part in [grid.function for grid in function.grids] if isinstance(function, GridAverage) else [function]:
            sound = len(part.knots) == len(part.shares) == s and part.levels.dtype == np.float64
            for corners, level in ((part.lower, part.lower_level), (part.upper, part.upper_level[::-1])):
                sound &= corners.shape == (len(level), s) and bool((np.diff(level) >= 0).all())
                sound &= np.array_equal(np.unique(level), np.arange(len(part.levels))) and len(level) > 0
            if not sound:
                raise ValueError("its corner rows do not match its levels")
