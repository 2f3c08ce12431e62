"""Sections of prose, summaries and figures, as one web page that needs nothing else."""

import base64
import html
import io
import re
from collections.abc import Callable, Sequence
from importlib.resources import files
from string import Template
from typing import NamedTuple

from sparseiso.core.errors import InputError
from sparseiso.report.tables import Chart, Summary, Table

_DPI = 160  # twice a screen's, which is sharp on a phone and on paper
_SENTENCE_END = re.compile(r"(?<=[.]) (?=\S)")
_PYTHON = re.compile(r"\w\(\)|\w\(\w+=|\bfit\.classes|\b[a-z_]+=(True|False|['\"])")


class Code(NamedTuple):
    text: str


Part = str | Code | Table | Summary | Chart


class Section(NamedTuple):
    title: str
    parts: Sequence[Part]


def page(title: str, sections: Sequence[Section]) -> str:
    """A section with no parts is left out."""
    body = []
    for section in (section for section in sections if section.parts):
        body += ["<section>", _tag("h2", section.title), *map(_html, section.parts), "</section>"]
    template = Template(files(__package__).joinpath("document.html").read_text("utf-8"))
    return template.substitute(title=html.escape(title), body="\n".join(body))


def _tag(name: str, text: str) -> str:
    return f"<{name}>{html.escape(text)}</{name}>" if text else ""


def _html(part: Part) -> str:
    if isinstance(part, Code):
        return _tag("pre", part.text)
    if isinstance(part, Chart):
        return _figure(part.caption, part.draw)
    if isinstance(part, Table):
        return f'<div class="table">{part.as_html()}</div>'
    if isinstance(part, str):
        return _tag("p", part)
    notes = "".join(_tag("li", _without_advice(note)) for note in part.notes)
    lead = (_tag("p", _without_advice(paragraph)) for paragraph in part.lead)
    return "\n".join([_tag("h3", part.title), *lead, *map(_html, part.tables), f"<ul>{notes}</ul>" * bool(notes)])


def _without_advice(note: str) -> str:
    """A summary's sentences that say what to call are of no use to a reader who has no Python."""
    return " ".join(sentence for sentence in _SENTENCE_END.split(note) if not _PYTHON.search(sentence))


def _figure(caption: str, draw: Callable[[], object]) -> str:
    """Nothing, for a figure that does not suit the model. It is an image, so no value can be read out of the file."""
    import matplotlib.pyplot as plt

    before, image = set(plt.get_fignums()), io.BytesIO()
    try:
        with plt.ioff():
            draw()
            figure = plt.gcf()
            figure.savefig(image, format="png", dpi=_DPI, facecolor="white", metadata={"Software": None})
    except InputError:
        return ""
    finally:
        for number in set(plt.get_fignums()) - before:
            plt.close(number)
    source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
    picture = f'<img src="{source}" alt="{html.escape(caption)}" width="{_DPI * figure.get_figwidth() / 2:.0f}">'
    return f"<figure>{picture}{_tag('figcaption', caption)}</figure>"
