"""The coefficients nearest to a fit's that make its function monotone.

Take one column, and one step between two of its knots. The function's rise over that step is the curve's rise plus, for
each other column, their table's rise at that column's value. Those columns vary freely, so the least rise is the
curve's plus each table's least: monotonicity everywhere is a few linear constraints a step, and the worst one is quick
to find.

"Nearest" is measured by the posterior's own curvature, so correlated columns make up for one another. The programme is
solved by Goldfarb and Idnani's dual method, which starts at the unconstrained optimum and adds the worst constraint.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.smooth.priors import Shape
from sparseiso.smooth.surface import Surface

_SLACK = 1e-7  # of the largest coefficient; what is left of a violation is mended directly
_STEPS_PER_PARAMETER = 6  # only a cap, so that rounding cannot make the steps go on for ever


class _Sides(NamedTuple):
    """Each pair, once for each of its columns that has a sign. The arrays are padded with rises of 0."""

    steps: Ints  # (sides, steps): which of the shape's steps these are
    places: Ints  # (sides, functions): the pair's coefficients
    rises: Floats  # (sides, steps, functions): of that column's factor in each product
    other: Floats  # (sides, functions, nodes): the other column's factor

    @classmethod
    def of(cls, sides: Sequence[tuple[int, int, Floats, Floats]]) -> "_Sides":
        """Each has its first step, its first coefficient, its rises and its other factor."""
        n_steps, n_functions, n_nodes = np.max([(*rises.shape, other.shape[1]) for *_, rises, other in sides], axis=0)
        steps, places = np.zeros((len(sides), n_steps), int), np.zeros((len(sides), n_functions), int)
        padded = cls(steps, places, np.zeros((*steps.shape, n_functions)), np.zeros((*places.shape, n_nodes)))
        for k, (step, place, rises, other) in enumerate(sides):
            count, width = rises.shape
            steps[k, :count], places[k, :width] = range(step, step + count), range(place, place + width)
            padded.rises[k, :count, :width] = rises
            padded.other[k, :width] = other[:, np.arange(n_nodes) % other.shape[1]]
        return padded

    def rises_at(self, coefficients: Floats) -> Floats:
        """(sides, steps, the other column's nodes)."""
        return (self.rises * coefficients[self.places][:, None]) @ self.other


class Monotonicity:
    """The constraints of a shape. A column whose sign is 0 has none."""

    def __init__(self, shape: Shape, signs: Ints) -> None:
        self._shape = shape
        self._signs = signs
        counts = [(len(column.knots) - 1) * bool(sign) for column, sign in zip(shape.columns, signs)]
        self._steps = [slice(*ends) for ends in pairwise(np.cumsum([0, *counts]).tolist())]
        # The signed rise of each function over each step: of the columns' own functions, and of each side of a pair.
        self._own = np.zeros((sum(counts), shape.slices[-1].stop))
        for k in np.flatnonzero(counts).tolist():
            self._own[self._steps[k], shape.slices[k]] = self._rises(
                k, shape.columns[k].at_nodes[:, shape.functions[k]]
            )
        sides = []
        for product, place in zip(shape.products, shape.slices[len(signs) :]):
            first, second = shape.at_nodes(product)
            for k, own, other in ((product.first, first, second), (product.second, second, first)):
                if counts[k]:
                    sides.append((self._steps[k].start, place.start, self._rises(k, own), other.T))
        self._sides = _Sides.of(sides) if sides else None

    def _rises(self, column: int, at_nodes: Floats) -> Floats:
        return self._signs[column] * np.diff(at_nodes[:-1], axis=0)

    def least_rises(self, coefficients: Floats) -> Floats:
        """For each step of each column, the least signed rise, wherever the other columns are."""
        least = self._own @ coefficients
        if sides := self._sides:
            least += np.bincount(sides.steps.ravel(), sides.rises_at(coefficients).min(axis=2).ravel(), len(least))
        return least

    def worst(self, coefficients: Floats) -> Floats | None:
        """The most violated constraint, as a row whose product with the coefficients must not be negative."""
        least = self.least_rises(coefficients)
        if not len(least) or least.min() >= -_SLACK * max(np.abs(coefficients).max(), 1e-3):
            return None
        step = int(least.argmin())
        row = self._own[step].copy()
        if sides := self._sides:
            side, own = np.nonzero(sides.steps == step)
            rises, other = sides.rises[side, own], sides.other[side]
            node = ((rises * coefficients[sides.places[side]])[:, None] @ other)[:, 0].argmin(axis=1)
            np.add.at(row, sides.places[side], rises * other[np.arange(len(side)), :, node])
        return row

    def mended(self, coefficients: Floats) -> Surface:
        """The function, with any step that still falls lifted. So monotonicity rests on no solver."""
        surface = self._shape.surface(coefficients)
        shortfall = np.maximum(-self.least_rises(coefficients), 0)
        for main, steps, sign in zip(surface.mains, self._steps, self._signs):
            if shortfall[steps].any():
                lift = np.r_[0, shortfall[steps].cumsum()]
                main.values[:-1] += sign * (lift - lift.mean())
        return surface.with_trends(self._signs)


def nearest_monotone(centre: Floats, metric: Floats, n_free: int, monotonicity: Monotonicity) -> Floats:
    """The parameters nearest to `centre` whose coefficients, which follow `n_free` others, satisfy the constraints."""
    if monotonicity.worst(centre[n_free:]) is None:
        return centre
    # Columns of `moves` are steps of unit length, so that in their coordinates the distance is Euclidean.
    scale = 1 / np.sqrt(metric.diagonal())
    moves = (
        scale[:, None]
        * np.linalg.inv(np.linalg.cholesky(metric * scale * scale[:, None] + 1e-13 * np.eye(len(scale)))).T
    )
    point = centre.copy()
    active = _ActiveSet(len(centre))
    for _ in range(_STEPS_PER_PARAMETER * len(centre)):
        row = monotonicity.worst(point[n_free:])
        if row is None:
            break
        normal = row @ moves[n_free:]
        length = np.sqrt(normal @ normal)
        move = active.add(normal / length, float(-(row @ point[n_free:]) / length))
        if move is None:
            break
        point += moves @ move
    return point


class _ActiveSet:
    """The constraints that hold with equality: their unit normals, with the pseudo-inverse, and multipliers."""

    def __init__(self, size: int) -> None:
        self.normals = np.empty((0, size))
        self.inverse = np.empty((0, size))
        self.multipliers = np.empty(0)

    def add(self, normal: Floats, shortfall: float) -> Floats | None:
        """The move that meets one more constraint, releasing those in its way. None if rounding leaves no such move."""
        move = np.zeros(len(normal))
        multiplier = 0.0
        while True:
            overlap = self.inverse @ normal
            direction = normal - overlap @ self.normals
            squared_norm = float(direction @ direction)
            full_step = shortfall / squared_norm if squared_norm > 1e-14 else np.inf
            limits = np.divide(self.multipliers, overlap, out=np.full(len(overlap), np.inf), where=overlap > 1e-12)
            step = min(full_step, float(limits.min(initial=np.inf)))
            if step == np.inf:
                return None
            move += step * direction
            shortfall -= step * squared_norm
            multiplier += step
            self.multipliers = self.multipliers - step * overlap
            if step == full_step:
                last = direction / squared_norm
                self.inverse = np.vstack([self.inverse - overlap[:, None] * last, last])
                self.normals = np.vstack([self.normals, normal])
                self.multipliers = np.append(self.multipliers, multiplier)
                return move
            self._release(int(limits.argmin()))

    def _release(self, k: int) -> None:
        kept = np.arange(len(self.multipliers)) != k
        dropped = self.inverse[k]
        inverse = self.inverse[kept]
        self.inverse = inverse - (inverse @ dropped)[:, None] * (dropped / (dropped @ dropped))
        self.normals = self.normals[kept]
        self.multipliers = self.multipliers[kept]
