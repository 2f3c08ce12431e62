"""A sparse linear model of all the columns, for signal that is spread over more than the candidates.

The candidates are the strongest columns, and on wide data they often all say the same thing. The elastic net finds
columns that say something else, and its penalty pays for having looked at them all, which the evidence does not.

The path is followed by Newton's method on the columns in use, under the family's own likelihood. It stops at the
penalty of best leave-one-out likelihood, approximated from the leverages (Rad and Maleki, 2020). So no folds are
drawn. The penalty that selects best shrinks too much, so the slopes are then scaled to fit the same left-out links.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.linear.regression import FLAT, Regression
from sparseiso.smooth.basis import ColumnBasis
from sparseiso.smooth.candidates import unit_range
from sparseiso.smooth.fits import MonotoneFit
from sparseiso.smooth.surface import MainTerm, Surface

_SCALE_VARIANCE = 0.1  # of the prior on that scale, about 1. It keeps the scale finite where the classes separate
POOL = 2000  # the strongest columns, among which it chooses
MOST_USED = 150  # columns; a cap on the size of the linear systems
_RIDGE = 1.0  # the penalty is its size times (the sum of |slope| + _RIDGE times half the sum of squares)
_SHRINK = 0.75  # from one penalty to the next
_MOST_PENALTIES = 30  # by which the penalty is under a thousandth of the first
_PATIENCE = 3  # penalties with no gain, after which the path ends
_MOST_LEVERAGE = 0.5  # on average. Nearer to interpolation the approximation flatters a fit
_MOST_ROUNDS = 8  # for one penalty; only a cap on the work
_JOINING = 15  # columns a round
_SETTLED = 0.01  # a smaller gain ends the rounds, and a pull must pass the penalty by this share to join


@dataclass(frozen=True)
class Net:
    """Slopes of standardised columns. No slope is 0."""

    columns: Ints
    parameters: Floats  # the regression's free ones, and then the slopes
    penalty: float


def fit_net(regression: Regression, X: Floats, stated: Ints, basis_of: Callable[[int], ColumnBasis]) -> MonotoneFit:
    """The net on the columns of X, each with its `stated` sign or 0. It may use none, and is then the constant."""
    w = regression.likelihood.w
    Z = unit_range(X)
    Z -= w @ Z / w.sum()
    Z /= np.sqrt(w @ Z**2 / w.sum()) + 1e-300
    found = _best_net(regression, Z, stated)

    # Once more on the basis's own lines, which tame a wild value, and can be added to the other fits.
    basis = [basis_of(k) for k in found.columns]
    signs = np.sign(found.parameters[regression.n_free :]).astype(int)
    lines = np.column_stack([Z[:, :0], *(column.at_rows[:, 0] for column in basis)])
    net = _refitted(regression, lines, signs, replace(found, columns=np.arange(len(signs))))
    slopes = net.parameters[regression.n_free :] * _scale(regression, lines, net)
    free = replace(regression, offset=regression.offset + lines[:, net.columns] @ slopes).null
    terms = [MainTerm(basis[k].knots, basis[k].at_nodes[:, 0] * b, np.zeros(2)) for k, b in zip(net.columns, slopes)]
    signs = signs[net.columns] * np.array([not basis[k].is_free for k in net.columns], int)
    return MonotoneFit(found.columns[net.columns], signs, np.nan, free, Surface(tuple(terms)).with_trends(signs))


def _scale(regression: Regression, Z: Floats, net: Net) -> float:
    """The response's slope on the net's left-out links."""
    left_out = Z[:, net.columns] @ net.parameters[regression.n_free :] + _left_out_change(regression, Z, net)[0]
    about_one = replace(regression, offset=regression.offset + left_out)
    return max(1 + float(about_one.mode(left_out[:, None], np.array([_SCALE_VARIANCE]))[-1]), 0.0)


def _best_net(regression: Regression, Z: Floats, stated: Ints) -> Net:
    """Z: (n, d), standardised. stated: the sign that each slope must have, or 0."""
    none = np.empty(0, int)
    steepest = float(np.abs(regression.working(Z[:, none], regression.null).score @ Z).max())
    net = best = Net(none, regression.null, steepest)
    best_value = _left_out_value(regression, Z, net)
    misses = 0
    for _ in range(_MOST_PENALTIES):
        net = _refitted(regression, Z, stated, Net(net.columns, net.parameters, net.penalty * _SHRINK))
        if len(net.columns) > MOST_USED:
            break
        value = _left_out_value(regression, Z, net)
        misses += 1
        if value > best_value + 1e-6:
            best = net
            best_value = value
            misses = 0
        if misses == _PATIENCE:
            break
    return best


def _refitted(regression: Regression, Z: Floats, stated: Ints, start: Net) -> Net:
    """The fit at the penalty of `start`, whose slopes must have the stated signs."""
    n_free = regression.n_free
    penalty = start.penalty
    columns = start.columns
    parameters = start.parameters
    for _ in range(_MOST_ROUNDS):
        pull = regression.working(Z[:, columns], parameters).score @ Z
        excess = np.where(stated == 0, np.abs(pull), pull * stated) / (penalty or 1.0) - 1
        excess[columns] = 0
        joining = np.flatnonzero(excess > _SETTLED)
        joining = joining[np.argsort(-excess[joining].round(9), kind="stable")[:_JOINING]]
        signs = np.r_[np.sign(parameters[n_free:]), np.sign(pull[joining])]
        columns = np.r_[columns, joining]
        parameters, gain = _newton_step(
            regression, Z[:, columns], signs, penalty, np.r_[parameters, np.zeros(len(joining))]
        )
        used = parameters[n_free:] != 0
        columns = columns[used]
        parameters = np.r_[parameters[:n_free], parameters[n_free:][used]]
        if gain < _SETTLED:
            break
    return Net(columns, parameters, penalty)


def _precision(regression: Regression, penalty: float, count: int) -> Floats:
    return np.r_[regression.free_precision, np.full(count, _RIDGE * penalty + FLAT)]


def _newton_step(
    regression: Regression, design: Floats, signs: Floats, penalty: float, parameters: Floats
) -> tuple[Floats, float]:
    """A step that leaves every slope its sign, or 0; and what it gains. With the signs known, the penalty is smooth."""
    precision = _precision(regression, penalty, len(signs))
    signs = np.r_[np.zeros(regression.n_free), signs]

    def objective(point: Floats) -> float:
        return float(regression.values(design, point)[0] - penalty * signs @ point - precision @ point**2 / 2)

    gradient, information = regression.expand(design, parameters)
    wanted = gradient + information @ parameters - penalty * signs
    matrix = information + np.diag(precision)
    free = np.ones(len(signs), bool)
    while True:
        trial = np.zeros(len(signs))
        trial[free] = np.linalg.solve(matrix[np.ix_(free, free)], wanted[free])
        crossing = trial * signs < 0
        if not crossing.any():
            break
        # Columns that have just joined give way first, since they may be what pushes the others over.
        new = crossing & (parameters == 0)
        free &= ~(new if new.any() else crossing)
    before = objective(parameters)
    for _ in range(10):
        if (gain := objective(trial) - before) >= 0:
            return trial, gain
        trial = (trial + parameters) / 2
    return parameters, 0.0


def _left_out_change(regression: Regression, Z: Floats, net: Net) -> tuple[Floats, float]:
    """About how each row's link would change if the row were left out; and the mean leverage."""
    design = Z[:, net.columns]
    score, curvature = regression.working(design, net.parameters)
    rows = np.column_stack([np.ones(len(Z)), regression.covariates, design])
    precision = np.r_[FLAT, _precision(regression, net.penalty, len(net.columns))[len(regression.likelihood.start) :]]
    spread = (rows @ np.linalg.inv((rows.T * curvature) @ rows + np.diag(precision)) * rows).sum(axis=1)
    leverage = np.minimum(spread * curvature, 1 - 1e-6)
    return -spread * score / (1 - leverage), float(leverage.mean())


def _left_out_value(regression: Regression, Z: Floats, net: Net) -> float:
    change, leverage = _left_out_change(regression, Z, net)
    if leverage > _MOST_LEVERAGE:
        return -np.inf
    link, own = regression.split(Z[:, net.columns], net.parameters)
    return float(regression.likelihood.profiled(regression.likelihood.values((link + change)[None], own[None]))[0])
