"""The paper's two theorems, and a sample-compression bound. docs/methods/bounds.md derives them.

Everything is done on logarithms, because the theorems' constants do not fit in a float.
"""

import math
from collections.abc import Sequence

import numpy as np

_LN2 = math.log(2)
_NEARLY_ONE = 1 - 1e-15


def log_comb(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def l2_log_failure(n: float, d: int, s: int, eps: float) -> float:
    """The logarithm of theorem 1's bound on P(L2 error >= eps); inf where even that is too large for a float."""
    log_growth = _log_entropy_constant(s, eps) + math.log(n) * (s - 1) / s
    growth = math.exp(log_growth) if log_growth < 700 else math.inf
    return math.log(8) + log_comb(d, s) + growth - eps**4 * n / 512


def l2_log10_n(d: int, s: int, eps: float, alpha: float) -> float:
    """log10 of the n from which theorem 1's bound is at most alpha."""
    log_a, log_c = _log_entropy_constant(s, eps), 4 * math.log(eps) - math.log(512)
    log_b = math.log(math.log(8) - math.log(alpha) + log_comb(d, s))
    # c n must reach a n^(1 - 1/s) + b: it must reach each alone, and twice each is enough.
    low = max(s * (log_a - log_c), log_b - log_c)
    if math.isinf(low):
        return low
    from scipy.optimize import brentq

    def excess(t: float) -> float:
        return float(np.logaddexp(log_a - t / s, log_b - t) - log_c)

    high = low + s * _LN2
    return (
        brentq(excess, low, high) if excess(low) > 0 > excess(high) else low if excess(low) <= 0 else high
    ) / math.log(10)


def _log_entropy_constant(s: int, eps: float) -> float:
    """log(128 ln 2 / eps² + 2^(64 / eps²) 2^s)."""
    return float(np.logaddexp(math.log(128 * _LN2) - 2 * math.log(eps), (64 / eps / eps + s) * _LN2))


def recovery_log_failure(n: float, d: int, s: int, p1: float) -> float:
    """The logarithm of theorem 2's bound on the chance of missing the true support."""
    return math.log(d * s) - max(p1, 0.0) ** 2 * n / (64 * s**3)


def recovery_log10_n(d: int, s: int, p1: float, alpha: float) -> float:
    """log10 of the n from which theorem 2's bound is at most alpha."""
    if p1 <= 0:
        return math.inf
    return math.log10(64 * s**3 * (math.log(d * s) - math.log(alpha))) - 2 * math.log10(p1)


def compression_bound(n: int, d: int, s: int, corners: Sequence[int], errors: int, alpha: float) -> float:
    """An upper confidence limit, at level 1 - alpha, on the true error of a classifier fixed by its corner rows.

    `corners` holds the size of each frontier that it needs, and `errors` counts its mistakes on all n rows.
    """
    log_delta = math.log(alpha) - log_comb(d, s) - s * _LN2
    log_delta -= sum(log_comb(n, k) + math.log((k + 1) * (k + 2)) for k in corners)
    trials = n - sum(corners)
    if errors >= trials:
        return 1.0
    from scipy.optimize import brentq
    from scipy.special import logsumexp
    from scipy.stats import binom

    def log_excess(risk: float) -> float:
        return float(logsumexp(binom.logpmf(np.arange(errors + 1), trials, risk)) - log_delta)

    return 1.0 if log_excess(_NEARLY_ONE) > 0 else float(brentq(log_excess, 1e-300, _NEARLY_ONE, xtol=1e-15))
