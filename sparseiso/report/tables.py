"""Tables and summaries in the manner of statsmodels, as text, HTML, LaTeX and CSV."""

import csv
import html
import io
import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, groupby, takewhile, zip_longest
from numbers import Integral, Real
from typing import Any, NamedTuple

import pandas as pd
from statsmodels.iolib.table import Cell, SimpleTable

from sparseiso.core.errors import SparseIsoWarning, warn
from sparseiso.report import escape

WIDTH = 78
NOT_BOUNDED = "not bounded"  # stands where a number would
_WIDEST = 118  # past this, long cells are wrapped
_LATEX_WIDTH = 72  # about how many characters of \small type fit on a line
_LATEX_HEIGHT = 32  # and lines on a page, with room to spare
_RULE = "1px solid #8c8c8c"
_TABLE_STYLE = f"border-collapse: collapse; border-top: {_RULE}; border-bottom: {_RULE}; margin: 0.8em 0"


def cell(value: object) -> str:
    """A value as a table shows it: four significant digits, and nothing for NaN."""
    if isinstance(value, bool) or type(value).__name__ == "bool":
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return str(value)
    if isinstance(value, Real):
        number = float(value) + 0.0
        return "" if math.isnan(number) else f"{number:.0f}" if 1e4 <= abs(number) < 1e9 else f"{number:.4g}"
    return "" if value is None else escape.one_line(str(value))


def p_value(p: float) -> str:
    return "" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def share(value: float | None) -> str:
    return "" if value is None or math.isnan(value) else f"{value:.0%}"


class Table(SimpleTable):
    """A statsmodels table whose every format keeps text as text. `data` holds the cells, headings first.

    Every format is made from the rows as they are at that moment, so edits to cells, rows and the title show.
    """

    def __init__(self, rows: Iterable[Sequence[object]], headings: Sequence[str] = (), title: str = "") -> None:
        lines = [headings, *rows] if headings else rows
        super().__init__([[cell(value) for value in line] for line in lines], title=escape.one_line(title))
        if headings:
            self[0].datatype = "header"

    @property
    def lines(self) -> list[list[str]]:
        """The text of every row, padded to one length."""
        length = max(map(len, self), default=0)
        lines = [[cell(item.data if isinstance(item, Cell) else item) for item in row] for row in self]
        return [line + [""] * (length - len(line)) for line in lines]

    @property
    def n_headings(self) -> int:
        """How many of the first rows are headings."""
        return len(list(takewhile(lambda row: getattr(row, "datatype", None) == "header", self)))

    @property
    def body(self) -> list[list[str]]:
        return self.lines[self.n_headings :]

    @property
    def right(self) -> list[bool]:
        """Which columns are set to the right: those of numbers, or in a table of facts, the values."""
        if self.n_headings and self.body:
            return [all(map(_is_numeric, column)) for column in zip(*self.body)]
        return [k % 2 == 1 for k in range(max(map(len, self), default=0))]

    def _warn_of_formats(self, keywords: dict[str, Any]) -> None:
        """statsmodels' format settings belong to its own writers, which these replace."""
        edited = self.output_formats != SimpleTable([]).output_formats
        if keywords or edited or any(getattr(row, "special_fmts", None) for row in self):
            warn(
                "This table's layout is fixed, so statsmodels' format settings are ignored. To use them, make a plain "
                "table with statsmodels.iolib.SimpleTable(table.data).",
                SparseIsoWarning,
            )

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, title: str = "", index: str | None = "") -> "Table":
        """A data frame, with its index as a first column headed `index` unless that is None."""
        headings = [*([] if index is None else [index]), *map(str, frame.columns)]
        return cls(frame.itertuples(index=index is not None), headings, title)

    @classmethod
    def of_facts(cls, left: Sequence[tuple[str, object]], right: Sequence[tuple[str, object]] = ()) -> "Table":
        """Labelled values in two columns."""
        halves = [[(f"{label}:", value) for label, value in half] for half in (left, right) if half]
        return cls([text for pair in row for text in pair] for row in zip_longest(*halves, fillvalue=("", "")))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.lines, self.n_headings, self.title)

    def widths(self, most: int) -> list[int]:
        """Column widths, the widest cut down until the table fits in `most` characters."""
        widths = [max(1, *map(len, column)) for column in zip(*self.lines)]
        while sum(widths) + 2 * (len(widths) - 1) > most and max(widths) > 10:
            widths[widths.index(max(widths))] -= 1
        return widths

    @property
    def text_width(self) -> int:
        return max(WIDTH, sum(self.widths(_WIDEST)) + 2 * (len(self.right) - 1))

    def text_lines(self, width: int) -> list[str]:
        self._warn_of_formats({})
        widths = self.widths(width)
        to_right = self.right
        gap, extra = divmod(width - sum(widths), max(1, len(widths) - 1))
        if self.n_headings:
            gap, extra = min(gap, 6), 0
        widths[0] += extra
        lines = textwrap.wrap(cell(self.title), width)
        for number, row in enumerate(self.lines):
            for parts in zip_longest(*(textwrap.wrap(text, size) for text, size in zip(row, widths)), fillvalue=""):
                cells = (
                    text.rjust(size) if right else text.ljust(size)
                    for text, size, right in zip(parts, widths, to_right)
                )
                lines.append((" " * gap).join(cells).rstrip())
            if number == self.n_headings - 1:
                lines.append("-" * width)
        return lines

    def as_text(self, **formats: Any) -> str:
        self._warn_of_formats(formats)
        return "\n".join(["=" * self.text_width, *self.text_lines(self.text_width), "=" * self.text_width])

    def as_html(self, **formats: Any) -> str:
        self._warn_of_formats(formats)
        to_right = self.right
        # The styles are inline, since a notebook may drop a style sheet.
        lines = [f'<table class="simpletable" style="{_TABLE_STYLE}">']
        if self.title:
            lines.append(f'<caption style="caption-side: top; text-align: left">{_html(self.title)}</caption>')
        for number, row in enumerate(self.lines):
            cells = []
            rule = f"; border-bottom: {_RULE}" * (number == self.n_headings - 1)
            for text, right in zip(row, to_right):
                tag = "th" if (number < self.n_headings if self.n_headings else not right) else "td"
                style = f"text-align: {'right' if right else 'left'}; padding: 0.2em 0.7em{rule}"
                style += "; white-space: nowrap" * (right and _is_numeric(text))
                cells.append(f'<{tag} style="{style}">{_html(text)}</{tag}>')
            lines.append(f"<tr>{''.join(cells)}</tr>")
        return "\n".join([*lines, "</table>"])

    def as_latex_tabular(self, center: bool = True, **formats: Any) -> str:
        self._warn_of_formats(formats)
        to_right = self.right
        widths, natural = self.widths(_LATEX_WIDTH), self.widths(10**6)
        room = max(_LATEX_WIDTH, sum(widths) + 2 * len(widths))
        layout = "".join(
            f"p{{{size / room:.2f}\\linewidth}}" if size < full else "r" if right else "l"
            for size, full, right in zip(widths, natural, to_right)
        )
        rows = [
            " & ".join(
                _latex_cell(text, size < full, right) for text, size, full, right in zip(row, widths, natural, to_right)
            )
            + r" \tabularnewline"  # \raggedright takes over the usual double backslash
            for row in self.lines
        ]
        head = [*rows[: self.n_headings], r"\hline"] if self.n_headings else []
        body = rows[self.n_headings :]
        # A tabular cannot break across pages, so a long table is several, each with the headings.
        heights = (max(-(-len(text) // size) for text, size in zip(row, widths)) for row in self.body)
        parts = groupby(zip(accumulate(heights), body), lambda row: row[0] // _LATEX_HEIGHT)
        lines = [f"{escape.latex(self.title)}\\par\\nopagebreak\\smallskip"] if self.title else []
        for number, part in enumerate([[row for _, row in part] for _, part in parts] or [[]]):
            if number > 0:
                lines.append(r"\par\medskip")
            lines += [rf"\begin{{tabular}}{{{layout}}}", r"\hline", *head, *part, r"\hline", r"\end{tabular}"]
        return "\n".join([r"\begin{center}\small", *lines, r"\end{center}"] if center else lines)

    def csv_rows(self) -> list[list[str]]:
        self._warn_of_formats({})
        return [[self.title], *self.lines] if self.title else self.lines

    def as_csv(self, **formats: Any) -> str:
        self._warn_of_formats(formats)
        return _csv(self.csv_rows())

    def _repr_html_(self, **_: Any) -> str:
        return self.as_html()


def _is_numeric(text: str) -> bool:
    return text in ("", NOT_BOUNDED) or bool(escape.NUMBER.fullmatch(text))


def _rebuild(lines: list[list[str]], n_headings: int, title: str | None) -> Table:
    table = Table(lines, title=cell(title))
    for row in table[:n_headings]:
        row.datatype = "header"
    return table


def _html(text: str) -> str:
    # A notebook's MathJax would set $x$ as mathematics, but not across elements.
    return html.escape(text).replace("$", "<span>$</span>")


def _latex_cell(text: str, wrapped: bool, right: bool) -> str:
    if not wrapped:
        return (
            "$-$" + escape.latex(text[1:]) if text[:1] == "-" and escape.NUMBER.fullmatch(text) else escape.latex(text)
        )
    return (r"\raggedleft " if right else r"\raggedright ") + _latex_breakable(text)


def _latex_breakable(text: str) -> str:
    """LaTeX never breaks a long name by itself."""
    pieces = (textwrap.wrap(word, 8) if len(word) > 14 else [word] for word in text.split(" "))
    return " ".join(r"\allowbreak{}".join(map(escape.latex, word)) for word in pieces)


def _csv(rows: list[list[str]]) -> str:
    """Every row is padded to one length, so that a reader of rectangular files can parse it."""
    out, width = io.StringIO(), max(map(len, rows))
    padded = ([*map(escape.spreadsheet, row), *[""] * (width - len(row))] for row in rows)
    csv.writer(out, lineterminator="\n").writerows(padded)
    return out.getvalue()


class Summary:
    """Tables and notes to print, show in a notebook, or convert; what every ``summary()`` returns.

    Attributes
    ----------
    title : str
        The heading.
    tables : list of statsmodels.iolib.table.SimpleTable
        Each has ``data`` and ``as_latex_tabular()``. Edits to its cells and title show in every format.
    notes : list of str
        The notes, which are numbered below the tables.

    See Also
    --------
    sparseiso.summary_col : A summary of several fits side by side.

    Examples
    --------
    >>> import sparseiso as si
    >>> auto = si.datasets.load("auto")
    >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
    >>> si.summary_col([fit]).tables[0].data[1]
    ['weight', 'decreasing']
    """

    def __init__(
        self, title: str, tables: Sequence[Table], notes: Iterable[str] = (), lead: Iterable[str] = ()
    ) -> None:
        self.lead = list(map(escape.one_line, lead))  # paragraphs that come before the tables
        self.title, self.tables, self.notes = escape.one_line(title), list(tables), list(map(escape.one_line, notes))

    def as_text(self) -> str:
        """Give the summary as plain text, as ``print`` shows it.

        Returns
        -------
        str
            The title, the tables and the numbered notes.
        """
        width = max((table.text_width for table in self.tables), default=WIDTH)
        lines = [self.title.center(width).rstrip(), "=" * width]
        for number, paragraph in enumerate(self.lead, 1):
            lines += [
                *textwrap.wrap(paragraph, width, break_on_hyphens=False),
                "=" * width * (number == len(self.lead)),
            ]
        for table in self.tables:
            lines += [*table.text_lines(width), "=" * width]
        for note in self._numbered():
            lines += textwrap.wrap(note, width, subsequent_indent="    ", break_on_hyphens=False)
        return "\n".join(lines)

    def as_html(self) -> str:
        """Give the summary as HTML, as a notebook shows it.

        Returns
        -------
        str
            A fragment for the body of a page, with all names escaped.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
        >>> si.summary_col([fit]).as_html().splitlines()[0]
        '<p><strong>Fits Side by Side</strong></p>'
        """
        lead = [f"<p>{_html(paragraph)}</p>" for paragraph in self.lead]
        tables = [table.as_html() for table in self.tables]
        notes = [f"<p>{_html(note)}</p>" for note in self._numbered()]
        return "\n".join([f"<p><strong>{_html(self.title)}</strong></p>", *lead, *tables, *notes])

    def as_latex(self) -> str:
        """Give the summary as LaTeX.

        Returns
        -------
        str
            A fragment for the body of a document, which needs no packages. Long tables are cut to fit a page.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
        >>> "tabular" in si.summary_col([fit]).as_latex()
        True
        """
        title = rf"\begin{{center}}\textbf{{{escape.latex(self.title)}}}\end{{center}}"
        notes = [rf"{{\footnotesize\sloppy\noindent {_latex_breakable(note)}\par}}" for note in self._numbered()]
        lead = [rf"{{\sloppy\noindent {_latex_breakable(paragraph)}\par}}" for paragraph in self.lead]
        return "\n".join([title, *lead, *(table.as_latex_tabular() for table in self.tables), *notes]) + "\n"

    def as_csv(self) -> str:
        """Give the summary as comma-separated values.

        Returns
        -------
        str
            The tables, then the notes. Text that a spreadsheet would run as a formula gets a leading apostrophe.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
        >>> "weight,decreasing" in si.summary_col([fit]).as_csv()
        True
        """
        rows = [row for table in self.tables for row in [[], *table.csv_rows()]]
        return _csv(
            [[self.title], *([paragraph] for paragraph in self.lead), *rows, [], *([note] for note in self._numbered())]
        )

    def _numbered(self) -> list[str]:
        return [f"[{number}] {note}" for number, note in enumerate(self.notes, 1)]

    __str__ = __repr__ = as_text
    _repr_html_ = as_html


class Chart(NamedTuple):
    """A figure for a document. `draw` makes a new one, or raises an InputError if it does not suit the model."""

    caption: str
    draw: Callable[[], object]


class Report:
    """A result that shows its summary when it is printed, or displayed in a notebook."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def _in_document(self) -> Sequence[Summary | Table | Chart]:
        """Its part of `save_report`."""
        return [self.summary()]

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()
