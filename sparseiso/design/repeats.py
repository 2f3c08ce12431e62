"""Rows that stand for several: by `freq_weights`, or as the trials of a grouped binomial response.

Such a row is repeated before anything is learnt from it. So every fit, test and resampling is that of the repeated
rows, and none of them needs to know of counts.
"""

from collections.abc import Sequence

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.errors import InputError
from sparseiso.core.limits import MAX_ROWS
from sparseiso.design.aligned import read_weights
from sparseiso.design.frame import Frame
from sparseiso.design.terms import Source, read
from sparseiso.families.poisson import is_fraction

_ROUNDED = 0.005 + 1e-9  # how far a share may be from a whole number of events, if it was typed to two decimals


def weights_and_copies(
    frame: Frame, weights: object, freq_weights: object, grouped: Sequence[Source] = ()
) -> tuple[Floats, Floats]:
    """Each row's relative weight, and how many rows it stands for. `grouped` is a grouped binomial response.

    The weight is NaN where either is missing, and 0 where either is 0.
    """
    w, copies = read_weights(weights, frame), _counts(freq_weights, frame, "freq_weights")
    if len(grouped) == 2:
        copies = copies * sum(_read_counts(source, frame) for source in grouped)
    elif grouped:
        if weights is not None:
            w, copies = np.ones(len(frame)), copies * _counts(weights, frame, "weights", "as the trials of a share ")
        _check_shares(grouped[0], frame, copies, weights is not None or freq_weights is not None)
    return w * np.sign(copies), copies


def repeated(rows: Ints, w: Floats, copies: Floats) -> Ints:
    """Each of `rows`, once for every row that it stands for; or just once if its weight is 0."""
    counts = np.where(w[rows] > 0, copies[rows], 1)
    if (counts > 1).any() and counts.sum() > MAX_ROWS:
        raise InputError(
            f"The counts stand for {counts.sum():,.0f} rows, and the limit is {MAX_ROWS:,}. Give the counts as "
            "weights=, which makes each row of the table one unit in tests. For events among many trials, fit their "
            "share with family='poisson', weights=trials."
        )
    return np.repeat(rows, counts.astype(int))


def shares_of_events(sources: Sequence[Source], frame: Frame) -> Floats:
    """Of cbind(events, others), or of a column of shares. A row with no trials has 0."""
    if len(sources) == 1:
        return read_weights(read(sources[0], frame), frame, _name(sources[0]))
    events, others = (_read_counts(source, frame) for source in sources)
    return events / np.maximum(events + others, 1)


def as_trials(shares: Floats, places: Ints) -> Floats:
    """1 for as many of a row's copies as its share says, and 0 for the rest. `places` ascend, and name each's row."""
    first = np.searchsorted(places, places)
    n_copies = np.searchsorted(places, places, "right") - first
    return (np.arange(len(places)) - first < np.round(shares * n_copies)).astype(float)


def _name(source: Source) -> str:
    return source if isinstance(source, str) else source.name


def _read_counts(source: Source, frame: Frame) -> Floats:
    return _counts(read(source, frame), frame, _name(source), "in cbind() ")


def _counts(given: object, frame: Frame, argument: str, role: str = "") -> Floats:
    counts = read_weights(given, frame, argument)
    if (wrong := is_fraction(counts)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{argument} has the fraction {counts[row]:.12g} at row {frame.data.index[row]}, but {role}it counts rows, "
            "and must be whole." + ("" if role else " For relative weights, use weights=.")
        )
    return counts.round()


def _check_shares(source: Source, frame: Frame, trials: Floats, has_trials: bool) -> None:
    shares = shares_of_events([source], frame)
    off = np.abs(shares * trials - np.round(shares * trials))
    if (wrong := ((shares > 1) | (off > _ROUNDED * trials)) & (trials > 0)).any():
        row = int(wrong.argmax())
        of_trials = f"of its {trials[row]:g} trials" if has_trials else "without its number of trials"
        raise InputError(
            f"{_name(source)!r} is {shares[row]:.6g} at row {frame.data.index[row]}, which is not a possible share "
            f"{of_trials}. family='binomial' needs two values; or shares from 0 to 1, with the trials in a column that "
            "weights= names; or cbind(events, others)."
        )
