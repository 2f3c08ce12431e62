"""The axes of a nomogram, as rulers: round ticks whose labels keep clear of each other, and their drawing."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from sparseiso.core.arrays import Floats, roundest
from sparseiso.core.errors import InputError
from sparseiso.report.plots import GREY, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.font_manager import FontProperties

WIDTH = 100.0  # of the rulers, in the nomogram's points
_PAGE = 7.0  # inches: two columns of a journal
_LINE = 0.36  # inches from one ruler to the next
_FONT = 8.0  # the least that journals commonly accept
_MOST_LINES = 40  # about two pages
_SAME = 0.5  # points; places closer than this cannot be told apart on paper
_LONG_FLAT = 0.05  # of an axis's values; a flat end that is longer is labelled as a range
_CLEAR = 1.4  # between two labels, in letters
_LONG_GAP = 15.0  # points; about two centimetres, beyond which the eye interpolates poorly
_MISREAD = 1.0  # points, by which reading between two ticks may be off
_STEPS = (5, 10, 20, 50, 100, 200, 500, 1000)  # between the labels of an axis of points


@dataclass(frozen=True)
class Scale:
    name: str
    values: Floats  # ascending
    places: Floats  # of each value, from 0 to WIDTH
    levels: tuple[str, ...] | None = None  # each value's name
    missing: float | None = None  # the place of a missing value
    is_whole: bool = False
    is_prediction: bool = False
    is_points: bool = False


@dataclass(frozen=True)
class _Tick:
    text: str
    place: float
    is_below: bool
    is_missing: bool


@dataclass
class _Ruler:
    letter: float  # a digit's width, in points
    ends: tuple[float, float]
    ticks: list[_Tick] = field(default_factory=list)
    minor: tuple[float, ...] = ()  # the places of ticks with no label
    caption: str = ""  # where this stretch of a curve starts, if it is not the first

    def add(self, text: str, place: float, sides: tuple[bool, ...] = (False,), is_missing: bool = False) -> bool:
        """Whether there was room, on one of the sides; True is below."""
        for is_below in sides:
            if all(
                abs(place - tick.place) >= self.letter * ((_letters(text) + _letters(tick.text)) / 2 + _CLEAR)
                for tick in self.ticks
                if tick.is_below == is_below
            ):
                self.ticks.append(_Tick(text, place, is_below, is_missing))
                return True
        return False


def _letters(text: str) -> float:
    """A text's width, in digits."""
    from matplotlib.font_manager import FontProperties

    font = FontProperties()
    return _width(text, font) / _width("0", font)


@lru_cache(maxsize=1024)  # each label is measured against all its neighbours
def _width(text: str, font: "FontProperties") -> float:
    from matplotlib.textpath import text_to_path

    return float(text_to_path.get_text_width_height_descent(text, font, False)[0])


def _text(value: float) -> str:
    return f"{value + 0.0:.10g}".replace("-", "−")


def round_ends(low: float, high: float) -> tuple[float, float]:
    """Of an axis of total points: the multiples of ten, or of twenty on a long axis, that enclose a range."""
    step = 10 if high - low <= 1.5 * WIDTH else 20
    start = step * math.floor(low / step)
    return start, max(step * math.ceil(high / step), start + step)


def _stretches(places: Floats) -> Iterator[slice]:
    """Those over which a curve only rises or only falls, but for turns too small to see."""
    turns, extreme, sign = [0], 0, 0.0
    for k, place in enumerate(places):
        change = place - places[extreme]
        if sign * change > 0:
            extreme = k
        elif abs(change) > _SAME:
            turns += [extreme] if sign else []
            extreme, sign = k, np.sign(change)
    return (slice(start, stop + 1) for start, stop in pairwise([*turns, len(places) - 1]))


def _end(scale: Scale, values: Floats, places: Floats) -> tuple[str, float]:
    """The label and the value of a round tick at the end of a stretch that `values` starts from."""
    last = max(int((np.abs(places - places[0]) > _SAME).argmax()) - 1, 0)
    outer, inner = float(values[0]), float(values[last])
    is_flat = abs(inner - outer) > _LONG_FLAT * np.ptp(scale.values) and not scale.is_prediction
    low, high = sorted((inner + (outer - inner) / 4 if is_flat else outer, inner))
    if scale.is_whole and math.ceil(low) > high:
        value = float(round(inner if is_flat else outer))
    else:
        value = roundest(math.nextafter(low, -math.inf) if low else -high / 1e9, high) if low < high else low
    if is_flat and value != outer and outer in scale.values[[0, -1]]:
        return ("≤" if outer < inner else "≥") + _text(value), value
    return _text(value), value


def _round_values(scale: Scale, values: Floats, places: Floats, letter: float) -> Iterator[float]:
    """Multiples of 1, 2 or 5 times a power of ten: at each place, of the finest step that has room there."""
    top = math.ceil(math.log10(np.ptp(values)))
    # Four powers of ten serve a log scale.
    steps = [digit * 10.0**power for power in range(top - 1, top - 5, -1) for digit in (5, 2, 1)]
    steps = [step for step in steps if step >= 1 or not scale.is_whole]

    def has_room(at: Floats, step: float, need: Floats) -> Any:
        here, before, after = (np.interp(at + shift, values, places) for shift in (0, -step, step))
        return np.maximum(np.abs(here - before), np.abs(after - here)) >= need

    found = []
    for step, finer in zip(steps, [*steps[1:], 0.0]):
        at = step * np.arange(math.ceil(values[0] / step - 1e-9), math.floor(values[-1] / step + 1e-9) + 1)
        decimals = max(0, -math.floor(math.log10(step)))
        digits = np.log10(np.maximum(np.abs(at), 1)) // 1 + 1 + (at < 0) + (decimals + 0.5 if decimals else 0)
        need = letter * (digits + 2 * _CLEAR)
        found += at[has_room(at, step, need) & ~has_room(at, finer, need + letter * (finer < 10.0**-decimals))].tolist()
    return iter(sorted(found, key=lambda value: len(f"{value:.8e}".split("e")[0].strip("-0."))))


def _turn(scale: Scale, k: int) -> tuple[str, float]:
    """The label and the value of a round tick where a curve turns, which the stretches on both sides share."""
    far = np.flatnonzero(np.abs(scale.places - scale.places[k]) > _SAME)
    low, high = scale.values[[far[far < k].max(initial=-1) + 1, far[far > k].min(initial=len(scale.values)) - 1]]
    value = roundest(low, high) if low < high else float(low)
    value = float(round(value)) if scale.is_whole else value
    return _text(value), value


def _between(scale: Scale, ruler: _Ruler, values: Floats, places: Floats) -> Iterator[float]:
    """A round value for each long gap between ticks, where a reader could not tell how the curve bends."""
    for start, stop in pairwise(sorted(tick.place for tick in ruler.ticks)):
        middle = values[np.abs(places - (start + stop) / 2) < (stop - start) / 5]
        if stop - start > _LONG_GAP and len(middle) > 1:
            value = roundest(middle[0], middle[-1])
            if not (scale.is_whole and value % 1):
                yield value


def _mark_bends(scale: Scale, ruler: _Ruler, values: Floats, places: Floats) -> None:
    """Add ticks, on either side, wherever a reader who goes straight from one tick to the next would be misled."""
    while len(ruler.ticks) > 1:
        marked = sorted((float(tick.text.lstrip("≤≥").replace("−", "-")), tick.place) for tick in ruler.ticks)
        errors = np.abs(np.interp(values, *np.transpose(marked)) - places)
        worst = np.flatnonzero(errors[1:-1] > max(_MISREAD, errors.max() / 2)) + 1
        for k in worst[np.argsort(-errors[worst])][:: len(worst) // 40 + 1]:
            near = values[np.abs(places - places[k]) < _SAME]
            value = roundest(near[0], near[-1]) if len(near) > 1 else float(f"{values[k]:.3g}")
            is_new = value not in dict(marked) and not (scale.is_whole and value % 1)
            if is_new and ruler.add(_text(value), float(np.interp(value, values, places)), (False, True)):
                break
        else:
            return


def _number_rulers(scale: Scale, letter: float) -> Iterator[_Ruler]:
    def place(value: float) -> float:
        return float(np.interp(value, scale.values, scale.places))

    for stretch in _stretches(scale.places):
        values, places = scale.values[stretch], scale.places[stretch]
        ruler = _Ruler(letter, (places.min(), places.max()))
        if np.ptp(places) <= _SAME:
            ruler.add(_text(float(f"{values[0]:.3g}")) if scale.is_prediction else "any value", places[0])
            yield ruler
            continue
        is_last = stretch.stop == len(scale.values)
        ends = [
            _turn(scale, stretch.start) if stretch.start else _end(scale, values, places),
            _end(scale, values[::-1], places[::-1]) if is_last else _turn(scale, stretch.stop - 1),
        ]
        ruler.caption = f"from {ends[0][0]}" if stretch.start else ""
        for text, value in () if scale.is_prediction else ends:
            ruler.add(text, place(value), (False, True))
        for value in _round_values(scale, values, places, letter):
            if all(_text(value) != tick.text.lstrip("≤≥") for tick in ruler.ticks):
                ruler.add(_text(value), place(value))
        for text, value in ends if len(ruler.ticks) < 2 else ():
            ruler.add(text, place(value))
        for value in _between(scale, ruler, values, places):
            ruler.add(_text(value), place(value))
        if not scale.is_prediction:
            _mark_bends(scale, ruler, values, places)
        yield ruler


def _even_ruler(scale: Scale, letter: float) -> _Ruler:
    """For points, which are read to the unit: labels at equal steps, and short ticks between them."""
    low, high = scale.values[[0, -1]]
    per_point = WIDTH / (high - low)
    room = letter * (len(_text(high)) + _CLEAR)
    step = next((step for step in _STEPS if step * per_point >= max(room, _LONG_GAP / 2.5)), _STEPS[-1])
    fine = step / (4 if str(step)[0] == "2" else 5)
    ruler = _Ruler(letter, (0, WIDTH))
    for value in step * np.arange(math.ceil(low / step), high // step + 1):
        ruler.add(_text(value), (value - low) * per_point)
    ruler.minor = tuple((fine * np.arange(math.ceil(low / fine), high // fine + 1) - low) * per_point)
    return ruler


def _rulers(scale: Scale, letter: float) -> list[_Ruler]:
    """A scale takes a line for each monotone stretch, and more lines where its names have no room."""
    if scale.is_points:
        return [_even_ruler(scale, letter)]
    names = [(label(name, 24), place, False) for name, place in zip(scale.levels or (), scale.places)]
    names.sort(key=lambda name: name[1])
    found = list(_number_rulers(scale, letter)) if scale.levels is None else []
    if scale.missing is not None:
        names.append(("missing", scale.missing, True))
    for text, place, is_missing in names:
        sides = (True,) if is_missing else (False, True)
        if not any(ruler.add(text, place, sides, is_missing) for ruler in found):
            found.append(_Ruler(letter, (scale.places.min(), scale.places.max())))
            found[-1].add(text, place, sides, is_missing)
    return found


def draw(terms: list[Scale], totals: list[Scale], note: str, ax: "Axes | None") -> "Axes":
    """The points axis and the terms, then a gap, then the total and what it predicts."""
    import matplotlib.pyplot as plt

    across = np.array([0, WIDTH])
    scales = [Scale("Points", across, across, is_points=True), *terms, *totals]
    _check_length(len(scales))
    names = [label(scale.name, 36) for scale in scales]
    inches = _PAGE if ax is None else ax.get_window_extent().width / ax.figure.dpi
    page = inches * 72 / (0.64 * _FONT)  # in letters: a digit is 0.64 of its font's size wide
    overhang = max((_letters(label(name, 24)) / 2 for scale in terms for name in scale.levels or ()), default=0)
    right = max(overhang, 4) + 1  # "missing" may stand at either end
    left = 1.1 * max(map(_letters, names)) + right
    letter = WIDTH / max(page - left - right, page / 4)
    lines = [_rulers(scale, letter) for scale in scales]
    _check_length(sum(map(len, lines)))
    is_new = ax is None
    if ax is None:
        ax = plt.figure().add_axes((0, 0, 1, 1))
    y = bottom = 0.0
    for number, (name, own) in enumerate(zip(names, lines)):
        weight = "bold" if scales[number].is_points else "normal"
        if number == len(terms) + 1:
            bottom, y = y - 0.6, y + 0.5
        ax.text(-left * letter + 1, y, name, va="center", size=_FONT, weight=weight)
        for ruler in own:
            _draw_ruler(ax, ruler, y, name)
            if ruler.caption:
                ax.text((2 - left) * letter + 1, y, ruler.caption, va="center", size=_FONT, style="italic")
            y += 1.35 if any(tick.is_below for tick in ruler.ticks) else 1 if ruler is own[-1] else 0.75
    ax.vlines(np.arange(0, WIDTH + 1, 10), 0, bottom, color="#E6E6E6", lw=0.5, zorder=0)
    if note:
        ax.text(-left * letter + 1, y - 0.3, note, va="center", size=_FONT, style="italic")
    ax.set(xlim=(-left * letter, WIDTH + right * letter), ylim=(y + (0.1 if note else -0.5), -0.9))
    ax.set_axis_off()
    if is_new:
        plt.gcf().set_size_inches(_PAGE, _LINE * (y + 0.5))
    return ax


def _check_length(n_lines: int) -> None:
    if n_lines > _MOST_LINES:
        raise InputError(
            f"This nomogram needs at least {n_lines} lines, and {_MOST_LINES} is the most. Fit fewer predictors, "
            "levels or strata, or use scorecard() or save_calculator()."
        )


def _draw_ruler(ax: "Axes", ruler: _Ruler, y: float, name: str) -> None:
    ax.plot(ruler.ends, (y, y), color="black", lw=0.8)
    ax.vlines(ruler.minor, y, y - 0.06, color="black", lw=0.5)
    for tick in ruler.ticks:
        side = 1 if tick.is_below else -1
        if tick.is_missing:
            ax.plot((np.clip(tick.place, *ruler.ends), tick.place), (y, y), ":", color=GREY, lw=0.8)
            ax.plot(tick.place, y, "D", color="black", mfc="white", ms=3.5, mew=0.8)
        else:
            ax.plot((tick.place, tick.place), (y, y + 0.11 * side), color="black", lw=0.8)
        ax.text(
            tick.place,
            y + 0.15 * side,
            tick.text,
            ha="center",
            va="top" if tick.is_below else "bottom",
            size=_FONT,
            style="italic" if tick.is_missing else "normal",
            label=name,  # so that a program can tell which axis a tick is on
        )
