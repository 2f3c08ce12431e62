"""The coefficients nearest to a fit's that make its function monotone.

Take one column, and one step between two of its knots. The function's rise over that step is the curve's rise plus, for
each other column, their table's rise at that column's value. Those columns vary freely, so the least rise is the
curve's plus each table's least: monotonicity everywhere is a few linear constraints a step, and the worst one is quick
to find.

"Nearest" is measured by the posterior's own curvature, so correlated columns make up for one another. The programme is
solved by Goldfarb and Idnani's dual method, which starts at the unconstrained optimum and adds the worst constraint.
"""

from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.solvers.smooth.basis import Shape

_SLACK = 1e-7  # of a function's whole rise; what is left of a violation is mended directly
_STEPS_PER_PARAMETER = 6  # only a cap, so that rounding cannot make the steps go on for ever


@dataclass(frozen=True)
class Monotonicity:
    shape: Shape
    at_knots: Floats  # (s, KNOTS, functions)
    signs: Ints

    def least_rises(self, curves: Floats, tables: Floats) -> Floats:
        """For each column and step, the least signed rise, wherever the other columns are."""
        rises = self.signs[:, None] * (curves[:, 1:] - curves[:, :-1])
        for side, facing in zip(self.shape.pairs.T, (tables, tables.transpose(0, 2, 1))):
            if len(side):
                signed = self.signs[side, None, None] * (facing[:, 1:] - facing[:, :-1])
                np.add.at(rises, side, signed.min(axis=2))
        return rises

    def worst(self, coefficients: Floats) -> Floats | None:
        """The most violated constraint, as a row whose product with the coefficients must not be negative."""
        shape = self.shape
        curves, tables = shape.tables(self.at_knots, coefficients)
        rises = self.least_rises(curves, tables)
        column, step = divmod(int(rises.argmin()), rises.shape[1])
        if rises[column, step] >= -_SLACK * max(np.abs(curves).max(), 1e-3):
            return None
        rise = self.signs[column] * (self.at_knots[column, step + 1] - self.at_knots[column, step])
        own = np.zeros((shape.s, shape.n_own))
        own[column] = rise[: shape.n_own]
        shared = np.zeros((len(shape.pairs), len(shape.products)))
        for pair, side in zip(*np.nonzero(shape.pairs == column)):
            table = tables[pair].T if side else tables[pair]
            knot = (self.signs[column] * (table[step + 1] - table[step])).argmin()
            other = self.at_knots[shape.pairs[pair, 1 - side], knot]
            shared[pair] = rise[shape.products[:, side]] * other[shape.products[:, 1 - side]]
        return np.concatenate([own.ravel(), shared.ravel()])

    def mended(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The curves and tables, with any step that still falls lifted. So monotonicity rests on no solver."""
        curves, tables = self.shape.tables(self.at_knots, coefficients)
        lift = np.maximum(-self.least_rises(curves, tables), 0).cumsum(axis=1)
        lift = np.pad(lift, ((0, 0), (1, 0)))
        return curves + self.signs[:, None] * (lift - lift.mean(axis=1, keepdims=True)), tables


def project(centre: Floats, metric: Floats, n_free: int, monotonicity: Monotonicity) -> Floats:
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
