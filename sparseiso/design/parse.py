"""Splitting a formula into its response and its terms.

patsy cannot do this for wide data: it recurses once a term, has no ``.`` and no backticks, and reads ``x**2`` as
``x`` and ``HLA-DRB1`` as ``HLA``. So the formula is split once at its top-level ``~``, ``+`` and ``-``, plain names
are looked up directly, and only the remaining pieces go to patsy.
"""

import ast
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from sparseiso.core.errors import InputError
from sparseiso.design.expressions.r_habits import SPELLINGS
from sparseiso.design.expressions.resolve import QUOTED, column_in, normalise, refuse_r_habits
from sparseiso.design.frame import Frame, quoted

_STRUCTURE = re.compile(rf"{QUOTED}|[()\[\]{{}}~+\-,`'\"]")  # quoted text, or a character that groups or splits
_CALL = re.compile(r"(\w*)\s*\((.*)\)", re.DOTALL)
_JOINED = re.compile(r"(?<![\w.])[\w.]+(?:[-+][\w.]*)+")  # words joined by - or +, which may be one name
_VALUE = re.compile(r"\d+|([\"']).*\1")  # as a third argument, it was meant for cause=
_KEYWORD = re.compile(r"(\w+)\s*=(?!=)\s*(.*)", re.DOTALL)  # name=value, but not name == value
_CHAIN = re.compile(r"(?:[\w.]|\s*\(\)|\s*\[\])+")  # the outline of np.log(x), or of (a - b).dt.days
_OPERATOR = re.compile(r"\*\*|%in%|[:*/^|]")
_R_NAMES = {"time": "start", "time2": "stop"}  # of the ends of an interval, in Surv()


class Piece(NamedTuple):
    """One term as written: a column's name, or code."""

    name: str
    is_column: bool
    direction: str | None = None
    indicators: bool = False  # written as C(...)
    swept: bool = False  # brought in by `.` alone


def split_sides(formula: object, frame: Frame) -> tuple[str, str]:
    if not isinstance(formula, str):
        raise InputError(f"formula must be text such as 'y ~ a + b', not {type(formula).__name__}. It comes first.")
    refuse_unquoted_names(formula, frame)
    sides = [text for _, text in split(formula, "~")]
    if len(sides) != 2 or not all(sides):
        raise InputError(f"The formula {formula[:80]!r} needs a response, one '~' and predictors, as in 'y ~ a + b'.")
    return sides[0], sides[1]


def split(text: str, separators: str) -> Iterator[tuple[str, str]]:
    """The stripped pieces between separators that are outside brackets and quotes, each after its separator."""
    depth, start, before = 0, 0, ""
    for match in _STRUCTURE.finditer(text):
        token = match.group()
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if depth < 0 or token in ("`", "'", '"'):
            raise InputError(f"The formula has an unmatched {token} near {text[: match.end() + 20][-60:]!r}.")
        if depth == 0 and len(token) == 1 and token in separators:
            yield before, text[start : match.start()].strip()
            start, before = match.end(), token
    if depth:
        raise InputError(f"The formula has a bracket that is never closed in {text[start:][:60].strip()!r}.")
    yield before, text[start:].strip()


def call_parts(text: str) -> tuple[str, str] | None:
    """The function and what is inside its brackets, if `text` is one call or one bracketed group."""
    match = _CALL.fullmatch(text)
    if match is None or _outline(text) != _outline(text).split("(")[0] + "()":
        return None
    return match[1], match[2].strip()


def _outline(text: str) -> str:
    """`text` without what is inside brackets and quotes."""
    depth, kept = 0, []
    for character in re.sub(QUOTED, "_", text):
        depth -= character in ")]}"
        kept.append(character * (depth == 0))
        depth += character in "([{"
    return "".join(kept)


def _as_written(text: str, frame: Frame) -> str:
    """`text`, if Python will read it as its writer meant."""
    if text not in frame:
        refuse_r_habits(text)
    return text


def single(text: str, frame: Frame) -> Piece:
    """A piece that stands for one value a row."""
    name = text if text in frame else column_in(text)
    if name is not None:
        frame.require(name)
        return Piece(name, True)
    outline = _outline(text)
    if operator := _OPERATOR.search(outline):
        if operator.group() in (":", "*"):
            raise InputError(
                f"The term {text!r} asks for an interaction, which needs no term: join the predictors with +, and the "
                "size of one's effect may depend on the others. Its direction may not, so for effects that cross, "
                "write free(a + b), fit each group by itself or put the interaction in adjust=. Write I(a * b) for a "
                "product."
            )
        if re.match(r"[01]\s*\|", text):
            raise InputError(f"The term {text!r} is not understood. {SPELLINGS['frailty']}")
        arithmetic = text.replace("^", "**")
        raise InputError(
            f"The term {text!r} uses {operator.group()!r} outside a call. For arithmetic write I({arithmetic})."
        )
    if not _is_chain(text, frame):
        frame.require(text)
    return Piece(normalise(text), False)


def _is_chain(text: str, frame: Frame) -> bool:
    """Whether `text` is calls and attributes with no operator between them, and so needs no I()."""
    outline = _outline(text)
    if not _CHAIN.fullmatch(outline) or outline == "()":
        return False
    if "(" in outline or "[" in outline or text.startswith("`"):
        return True
    # seen.dt.year starts with a column, and a misspelt Sepal.Length does not.
    return any(text[: dot.start()] in frame for dot in re.finditer(r"\.", text))


def argument(text: str, frame: Frame) -> Piece:
    """An argument of Surv() or C(), where operators are Python's and not the formula's."""
    is_name = text in frame or column_in(text) is not None or re.fullmatch(r"[\w.]+(?: +[\w.]+)*", text)
    return single(text if is_name or _is_chain(text, frame) else f"I({text})", frame)


def response(text: str, frame: Frame) -> tuple[str, list[Piece], dict[str, Any]]:
    """The left-hand side's name, and its pieces: one, cbind()'s or Surv()'s; and any `cause` and `censored`."""
    if len(list(split(text, "+-"))) > 1:
        raise InputError(f"The response {text!r} must be one term. For arithmetic write I({text}).")
    function, inside = (None if text in frame else call_parts(text)) or (None, "")
    if function == "cbind":
        parts = [part for _, part in split(inside.removesuffix(","), ",")]
        if len(parts) != 2 or not all(parts) or any(part not in frame and _KEYWORD.fullmatch(part) for part in parts):
            raise InputError(f"The response {text!r} is not understood. Write cbind(events, others).")
        return f"cbind({', '.join(parts)})", [argument(_as_written(part, frame), frame) for part in parts], {}
    if function != "Surv":
        piece = single(_as_written(text, frame), frame)
        return piece.name, [piece], {}
    parts, causes = _survival_arguments(text, inside, frame)
    pieces = [argument(_as_written(part, frame), frame) for part in parts]
    shown = [piece.name for piece in pieces] + [f"cause={causes['cause']!r}" for _ in causes.keys() & {"cause"}]
    return f"Surv({', '.join(shown)})", pieces, causes


def _survival_arguments(text: str, inside: str, frame: Frame) -> tuple[list[str], dict[str, Any]]:
    """The times and then the event, matched as R does: keywords first, and the rest in order."""
    named: dict[str, str] = {}
    unnamed = []
    parts = [part for _, part in split(inside.removesuffix(","), ",")]
    for part in parts:
        if part not in frame and (keyword := _KEYWORD.fullmatch(part)):
            named[keyword[1]] = keyword[2]
        else:
            unnamed.append(part)
    causes = {name: _status_value(name, named.pop(name)) for name in list(named) if name in ("cause", "censored")}
    count = len(parts) - len(causes)
    places = ("start", "stop", "event") if count == 3 else ("time", "event")
    if count == 3:
        named = {_R_NAMES.get(name, name): part for name, part in named.items()}
    named |= zip([name for name in places if name not in named], unnamed)
    is_value = count == 3 and (last := named.get("event", "")) not in frame and _VALUE.fullmatch(last)
    if count != len(places) or not all(map(named.get, places)) or is_value:
        raise InputError(
            f"The response {text!r} is not understood. Write Surv(time, event) for right-censored times, "
            "Surv(start, stop, event) for delayed entry, or Surv(time, status, cause=...) for competing risks."
        )
    if causes and "cause" not in causes:
        raise InputError(
            f"The response {text!r} has censored= but no cause=. Name the status whose risk is wanted; or for the time "
            f"to any event, write the event as {named['event']} != {causes['censored']!r}."
        )
    if causes and count == 3:
        raise InputError(
            f"The response {text!r} has both a start time and cause=, and Fine and Gray's model is fitted only to rows "
            f"followed from time 0. For the cause-specific hazard, write the event as {named['event']} == "
            f"{causes['cause']!r}."
        )
    return [named[name] for name in places], causes


def _status_value(name: str, text: str) -> Any:
    with suppress(ValueError, SyntaxError, TypeError):
        value = ast.literal_eval(text)
        if isinstance(value, str | bytes | int | float) or (value is None and name == "censored"):
            return value
    raise InputError(
        f"{name}={text} in Surv() must be one value of the status: a number, or text in quotes, as in {name}=1 or "
        f"{name}='{'relapse' if name == 'cause' else 'alive'}'."
    )


def predictors(text: str, frame: Frame, reserved: Collection[str]) -> list[Piece]:
    """The right-hand side's terms, in order. `.` is every column but the `reserved` ones."""
    terms: dict[tuple[str, bool], Piece] = {}
    for k, (sign, part) in enumerate(split(text, "+-")):
        if not part:
            if k == 0 and text:
                continue
            raise InputError(f"The formula has a {sign or 'bracket'} with no term after it.")
        for piece in _expand(part, frame, reserved):
            key = piece.name, piece.indicators
            if sign != "-":
                terms[key] = _merged(terms[key], piece) if key in terms else piece
            elif terms.pop(key, None) is None and piece.name not in reserved:
                raise InputError(
                    f"The formula removes {piece.name!r}, which is not among the terms before it. To subtract one "
                    "column from another, write I(a - b)."
                )
    return [piece for piece in terms.values() if not (piece.swept and (piece.name, True) in terms)]


def _expand(text: str, frame: Frame, reserved: Collection[str]) -> list[Piece]:
    if text == ".":
        return [Piece(name, True, None, False, True) for name in frame.names if name not in reserved]
    if text in ("0", "1"):
        if text in frame:
            raise InputError(
                f"The term {text} could be the intercept or the column {text!r}. Write the column as `{text}`."
            )
        return []
    function, inside = (None if text in frame else call_parts(text)) or (None, "")
    if function == "":
        return predictors(inside, frame, reserved)
    if function in ("increasing", "decreasing", "free"):
        return [_merged(piece, piece._replace(direction=function)) for piece in predictors(inside, frame, reserved)]
    if function == "C":
        if not inside or len(list(split(inside, ","))) > 1:
            raise InputError(
                f"The term {text!r} is not understood. C(x) takes one column, and gives an indicator a level."
            )
        return [argument(_as_written(inside, frame), frame)._replace(indicators=True)]
    return [single(_as_written(text, frame), frame)]


def _merged(old: Piece, new: Piece) -> Piece:
    if old.direction and new.direction and old.direction != new.direction:
        if "free" in (old.direction, new.direction):
            raise InputError(f"The formula has {old.name!r} both {old.direction} and {new.direction}. Keep one.")
        raise InputError(
            f"The formula has {old.name!r} both increasing and decreasing. Keep one, or use direction='both'."
        )
    return old._replace(direction=old.direction or new.direction, swept=old.swept and new.swept)


def refuse_unquoted_names(formula: str, frame: Frame) -> None:
    """`HLA-DRB1` without its backticks would be read as HLA minus DRB1."""
    if not any("-" in name or "+" in name for name in frame.names):
        return
    for run in _JOINED.findall(re.sub(QUOTED, " ", formula)):
        parts = re.split(r"([-+])", run)
        for start in range(0, len(parts), 2):
            for stop in range(min(len(parts), start + 15), start + 1, -1):
                if (name := "".join(parts[start:stop])) in frame:
                    raise InputError(
                        f"The column name {name!r} would be read as arithmetic. Write it in backticks, {quoted(name)}, "
                        "or put spaces around the sign if you mean an operator."
                    )
