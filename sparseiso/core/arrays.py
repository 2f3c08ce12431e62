"""The kinds of array that all packages pass around, and the scales of weights."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]


def near_one(w: Floats) -> Floats:
    """Weights scaled so that their products cannot overflow. A power of two keeps whole numbers' sums exact."""
    return np.ldexp(w, -np.frexp(w.max())[1])


def is_positive(probability: Floats, threshold: float = 0.5) -> Bools:
    """At least `threshold`, allowing for the rounding of a mean that is exactly on it."""
    return probability >= threshold - 1e-12


def mean_one(w: Floats) -> Floats:
    """Weights scaled to average 1, so that they add up to the number of rows. Equal weights become exactly 1."""
    w = w / w.max()
    return w / w.mean()


def standardised(y: Floats) -> tuple[Floats, float]:
    """y less the point of its range nearest 0, in units that keep it within [-1, 1]; and that unit.

    That removes an offset, and with a power of two as the unit every value keeps its digits, whatever the outliers.
    """
    centred = y - np.clip(0.0, y.min(), y.max())
    exponent = int(np.frexp(np.abs(centred).max())[1])
    return np.ldexp(centred, -exponent), 2 * math.ldexp(0.5, exponent)


def logistic(link: Floats) -> Floats:
    return 1 / (1 + np.exp(np.minimum(-link, 700)))  # exp(700) is still a float


def softplus(link: Floats) -> Floats:
    """log(1 + exp(link)), in a form that numpy vectorises."""
    return np.maximum(link, 0) + np.log1p(np.exp(-np.abs(link)))


def sum_by(codes: Ints, rows: Floats, count: int) -> Floats:
    """For each of `count` codes, the sum of the rows that have it: ``np.bincount`` for a table."""
    sums = np.zeros((count, rows.shape[1]))
    np.add.at(sums, codes, rows)
    return sums


def roundest(low: float, high: float) -> float:
    """The number of fewest digits that is above `low` and at most `high`; a 5 is rounder than its neighbours."""
    if low < 0 <= high:
        return 0.0
    exponent = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(exponent, exponent - 15, -1):
        for digit in (5, 1):
            step = digit * 10.0**power
            for count in (round((low + high) / 2 / step), round(high / step)):
                if low < (number := float(f"{digit * count}e{power}")) <= high:
                    return number
    return high
