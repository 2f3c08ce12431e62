"""The file around a stored model: its format's version, a checksum, and a write that is all or nothing."""

import hashlib
import json
import os
import uuid
from pathlib import Path
from typing import Any

from sparseiso.core.errors import InputError
from sparseiso.model.model import CardRecord, Stored
from sparseiso.model.storage import current, format1, format2
from sparseiso.model.storage.values import decode, encode

FORMAT = "sparseiso model"
VERSION = 4
_READERS = {1: format1.build, 2: format2.build, 3: current.build, 4: current.build}


def write(stored: Stored | CardRecord, path: str | os.PathLike[str]) -> None:
    """The file is either complete or as it was before."""
    path = Path(os.path.expanduser(path)).resolve()
    content = encode(stored, current.describe)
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


def read(path: str | os.PathLike[str], trusted: bool) -> Stored | CardRecord:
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
        stored = decode(document["content"], _READERS[document["version"]], trusted)
        if not isinstance(stored, Stored | CardRecord):
            raise ValueError("it holds no model")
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
