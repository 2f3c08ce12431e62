"""A model as one web page that works offline. The page's script evaluates the description, and knows no model."""

import base64
import hashlib
import html
import json
import math
import os
from dataclasses import fields, is_dataclass
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from sparseiso.export.description.nodes import Description
from sparseiso.export.wording import Wording


def write(description: Description, wording: Wording, path: str | os.PathLike[str]) -> None:
    page, style, script = (
        files(__package__).joinpath(f"calculator.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    text = Template(page).substitute(
        title=html.escape(wording.title),
        # With no "<" in it, a name can neither end the element that holds the model nor open a comment.
        model=json.dumps(_plain((description, wording)), separators=(",", ":"), allow_nan=False).replace(
            "<", r"\u003c"
        ),
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
    )
    Path(path).write_text(text, "utf-8", "replace", newline="\n")


def _plain(value: object) -> object:
    """For JSON, which has no infinities. A node becomes an object whose `kind` is its class's name."""
    if is_dataclass(value):
        parts = {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
        return {"kind": type(value).__name__, **parts}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"kind": "Number", "text": json.dumps(value)}
    return value.item() if isinstance(value, np.generic) else value


def _hash(text: str) -> str:
    """By which the page's security policy allows its own script and style, and nothing else."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
