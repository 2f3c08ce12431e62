"""Whether a table that is given as new holds rows that were fitted.

Rows carry no identity: a table may be reordered or given a new index, and two patients may agree in every value. So
the question is whether more rows agree than chance explains. Each of three signs catches what the others miss.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.design.sample import Sample

_CHANCE = 1e-4  # of each sign in a cohort that is really new


def overlaps(fitted: Sample, new: Sample, fitted_labels: Sequence[Hashable], new_labels: Sequence[Hashable]) -> bool:
    """The two samples have the same columns. The labels are their rows' in the user's tables."""
    family = fitted.family
    x = _codes(np.vstack([fitted.X, new.X]))
    y = _codes(np.vstack([np.column_stack(family.columns(part.outcome)) for part in (fitted, new)]))
    rows = np.unique(x * len(y) + y, return_inverse=True)[1]
    is_new = np.arange(len(rows)) >= fitted.n
    # Censored rows often share the last day of a study, which must not hide that the events are distinctive.
    kinds = np.concatenate([np.zeros(part.n) if part.strata is None else part.strata for part in (fitted, new)])
    chances = [
        *(_of_matches(*(part[kinds == kind] for part in (rows, x, y, is_new))) for kind in np.unique(kinds)),
        _of_containment(rows, is_new),
        _of_labels(dict(zip(fitted_labels, rows[~is_new])), dict(zip(new_labels, rows[is_new]))),
    ]
    return min(chances) < _CHANCE


def _codes(values: Floats) -> Ints:
    """Equal rows get equal codes. The last digits are ignored, since a file may not have kept them."""
    fraction, exponent = np.frexp(np.nan_to_num(values, nan=np.inf) + 0.0)
    rounded = np.ascontiguousarray(np.ldexp(fraction.astype(np.float32).astype(float), exponent))
    return np.unique(rounded.view(f"V{rounded[0].nbytes}").ravel(), return_inverse=True)[1]


def _agreeing(codes: Ints) -> float:
    """The chance that two rows have the same code, as if one more pair had."""
    counts = np.bincount(codes)
    return float((counts @ (counts - 1) + 2) / (len(codes) * (len(codes) - 1) + 2))


def _of_matches(rows: Ints, x: Ints, y: Ints, is_new: Bools) -> float:
    """The chance that so many new rows equal a fitted one, from how often the fitted rows equal each other."""
    from scipy.stats import betabinom

    own, new = np.bincount(rows[~is_new], minlength=rows.max() + 1), rows[is_new]
    if not (n_matched := np.count_nonzero(own[new])):
        return 1.0
    n, n_twins = own.sum(), own[own > 1].sum()
    # Where none do, the predictors and the outcome each show how often they tie. Twins come in pairs, and count half.
    expected = n * -np.expm1(-n * _agreeing(x[~is_new]) * _agreeing(y[~is_new]))
    alike = max(n_twins, expected)
    return float(betabinom.sf(n_matched - 1, len(new), alike / 2, (n - alike) / 2 + 1))


def _of_containment(rows: Ints, is_new: Bools) -> float:
    """For coarse values, where most rows match anyway, if no value has more new rows than fitted ones.

    The chance of that, or of counts that are so nearly in proportion.
    """
    from scipy.stats import binom, chi2

    totals, new, share = np.bincount(rows), np.bincount(rows, is_new), is_new.mean()
    if len(totals) == 1 or (new > totals // 2).any():
        return 1.0
    statistic = (((new - share * totals) ** 2 + 0.25) / totals).sum() / (share * (1 - share))  # 0.25 for whole numbers
    return float(min(binom.cdf(totals // 2, totals, share).prod(), chi2.cdf(statistic, len(totals) - 1)))


def _of_labels(fitted: dict[Hashable, int], new: dict[Hashable, int]) -> float:
    """If every label that the tables share has the same values in both, the chance of that."""
    shared = fitted.keys() & new.keys()
    if any(fitted[label] != new[label] for label in shared):
        return 1.0
    return _agreeing(np.array(list(fitted.values()))) ** len(shared)
