"""Plain values as JSON, alike in every format. An object of any other kind is left to the format."""

import math
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.errors import InputError

_DTYPES = {"float64": np.float64, "int64": np.int64, "bool": bool, "longdouble": np.longdouble}
_LABELS: dict[str, Callable[..., Any]] = {  # the reverse of _describe_label
    "bytes": lambda hex: bytes.fromhex(hex),
    "interval": pd.Interval,
    "timedelta": lambda text: pd.Timedelta(text),
    "timestamp": lambda text: pd.Timestamp(text),
}
Describe = Callable[[Any], tuple[str, dict[str, Any]] | None]  # an object's kind and its parts, if the format has it
Build = Callable[[str, dict[str, Any]], Any]  # the reverse


def encode(value: Any, describe: Describe, term: str = "") -> Any:
    """`term` is the expression that `value` belongs to, for an error."""
    if isinstance(value, np.ndarray | np.longdouble) and value.dtype.kind in "fiub":
        return _array(value)
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return {"kind": "float", "value": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if described := _describe_label(value) or describe(value):
        kind, parts = described
        term = parts["name"] if kind == "Expression" else term
        return {"kind": kind} | {key: encode(part, describe, term) for key, part in parts.items()}
    if type(value) is tuple:
        return [encode(item, describe, term) for item in value]
    if type(value) in (dict, list):
        items = tuple(value.items() if isinstance(value, dict) else value)
        return {"kind": type(value).__name__, "items": encode(items, describe, term)}
    return {"kind": "import", "name": _importable(value, term)}


def _describe_label(value: Any) -> tuple[str, dict[str, Any]] | None:
    if isinstance(value, bytes):
        return "bytes", {"hex": value.hex()}
    if isinstance(value, pd.Interval):
        return "interval", {"left": value.left, "right": value.right, "closed": value.closed}
    if isinstance(value, pd.Timedelta):
        return "timedelta", {"text": str(value)}
    if isinstance(value, pd.Timestamp) and value.tz is None:
        return "timestamp", {"text": str(value)}
    return None


def _array(value: Any) -> dict[str, Any]:
    # patsy's transforms keep extended precision, which only text can hold.
    wide = value.dtype == np.longdouble and value.dtype != np.float64
    dtype = "longdouble" if wide else {"f": "float64", "b": "bool"}.get(value.dtype.kind, "int64")
    flat = np.ravel(value)
    values = [str(x) for x in flat] if wide or not np.isfinite(flat).all() else flat.tolist()
    return {"kind": "array", "dtype": dtype, "shape": list(value.shape), "values": values}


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


def decode(value: Any, build: Build, trusted: bool) -> Any:
    if isinstance(value, list):
        return tuple(decode(item, build, trusted) for item in value)
    if not isinstance(value, dict):
        return value
    kind = value["kind"]
    if kind in ("Expression", "import") and not trusted:
        raise InputError(
            f"The model has the term {value['name']!r}, which is code and would run when it predicts. If you trust "
            "the file's source, use load(path, trusted=True)."
        )
    if kind == "array":
        return np.array(value["values"], _DTYPES[value["dtype"]]).reshape(value["shape"])
    if kind == "float":
        return float(value["value"])
    if kind == "import":
        return pkgutil.resolve_name(value["name"])
    if kind in ("dict", "list"):
        return (dict if kind == "dict" else list)(decode(value["items"], build, trusted))
    parts = {key: decode(part, build, trusted) for key, part in value.items() if key != "kind"}
    return _LABELS[kind](**parts) if kind in _LABELS else build(kind, parts)
