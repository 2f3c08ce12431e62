"""How new rows differ from the training rows, in the columns that a model reads."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Floats
from sparseiso.core.errors import ExtrapolationWarning, warn
from sparseiso.design.frame import Frame
from sparseiso.design.inputs import Inputs
from sparseiso.design.names import label_index
from sparseiso.design.profiles import BINS, Profile, binned
from sparseiso.design.terms import Term
from sparseiso.report.tables import Table, share

Ranges = Mapping[str, tuple[float, float]]

_LEAST_SHARE = 1e-4  # that an empty bin counts as, which keeps the index finite
_USUAL_LIMIT = 0.25  # the population stability index at which lenders review a model
_OTHER_UNIT = 20  # a factor by which a value may be below a range that is well clear of 0
_SOME_ROWS = 10  # of which it is no accident if most are outside the range
_MOST_NAMED = 5


def drift(profiles: Sequence[Profile], ranges: Ranges, frame: Frame, w: Floats) -> pd.DataFrame:
    """A file of format 3 has ranges but no profiles, and so no index of stability."""
    found = {}
    for profile in profiles or [Profile(Term(name, name), np.empty(0), np.full(1, np.nan)) for name in ranges]:
        term = profile.term
        x = term.values(frame)
        low, high = (0, len(term.levels) - 1) if term.levels else ranges.get(term.name, (-np.inf, np.inf))
        found[term.name] = (
            _stability_index(binned(profile.cuts, x, w), profile.shares),
            np.average((x < low) | (x > high), weights=w),
            np.average(np.isnan(x), weights=w),
        )
    return pd.DataFrame(list(found.values()), label_index(found, title="column"), ["psi", "outside", "missing"], float)


def _stability_index(new: Floats, old: Floats) -> Floats:
    new, old = np.maximum(new, _LEAST_SHARE), np.maximum(old, _LEAST_SHARE)
    return ((new - old) * np.log(new / old)).sum(axis=-1)


def large_shift(n_new: int, n_trained: int) -> float:
    """The index above which a column has clearly moved. In a small cohort, chance alone passes the usual limit."""
    rng = np.random.default_rng(0)
    between_deciles = rng.dirichlet(np.full(BINS, n_trained / BINS), 2000)  # the population's shares
    by_chance = _stability_index(rng.multinomial(n_new, between_deciles) / n_new, np.full(BINS, 1 / BINS))
    return max(_USUAL_LIMIT, round(float(np.quantile(by_chance, 0.99)), 2))


def drift_table(found: pd.DataFrame, title: str) -> Table:
    rows = [
        (name, "" if np.isnan(psi) else f"{psi:.2f}", share(outside), share(missing))
        for name, psi, outside, missing in found.itertuples()
    ]
    return Table(rows, ["column", "stability index", "outside the range", "missing"], title)


def warn_if_far_outside(inputs: Inputs, ranges: Ranges, frame: Frame) -> None:
    """Once, for all the columns. A wrong unit puts some values far beyond the range, or most of them a little."""
    names = [name for name in inputs.fitted_columns if name in ranges and frame.is_plain[frame.position[name]]]
    found = []
    for name, x in zip(names, frame.floats([frame.position[name] for name in names]).T):
        (low, high), x = ranges[name], x[~np.isnan(x)]
        span = high - low
        least = low / _OTHER_UNIT if low > span / 100 else low - span
        is_far = (x > high + span) | ((x < least) & ((x != 0) | (low > span)))  # 0 is the same in every unit
        if is_far.any() or (len(x) >= _SOME_ROWS and ((x < low) | (x > high)).mean() > 0.5):
            found.append(f"{name!r} runs from {x.min():g} to {x.max():g}, and in training from {low:g} to {high:g}")
    if found:
        more = f"; and {len(found) - _MOST_NAMED} more columns" * (len(found) > _MOST_NAMED)
        warn(
            f"newdata has values far outside the training range: {'; '.join(found[:_MOST_NAMED])}{more}. Check the "
            "units. The model is untested there.",
            ExtrapolationWarning,
        )
