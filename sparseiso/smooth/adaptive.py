"""A model in which each block of functions has a prior variance of its own, and a few pairs have rich tables.

One prior for all suits columns that are alike. In an ordinary table one has a sharp shape, a few are lines, and
the rest do nothing. So each block's variance is fitted to the evidence by MacKay's updates. Blocks of one kind
borrow from each other, so that where most columns are lines, a curve must earn its bends.

Pairs are scored by their evidence on the working residuals, and the best join in a few rounds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.chunks import Matrix
from sparseiso.families.likelihood import Likelihood, damped
from sparseiso.linear.regression import Regression
from sparseiso.smooth.basis import LEVEL, MISSING, WAVE, ColumnBasis
from sparseiso.smooth.priors import Product, Shape

_PAIR = MISSING + 1  # the kind of a pair's block
_DECAY = 2.0  # the k-th cosine's variance falls as this power of k, as in the grid of priors
_LUCK = 0.7  # times the log of the number of pairs: about the best evidence among so many that do nothing
_PRICE = 0.1  # the log evidence that fitting one block's variance gains by luck
_FIRST_VARIANCE = 0.1  # in units of the noise. The updates forget it
_EXPANSIONS, _UPDATES = 4, 3  # of the likelihood, and of the variances at each
_BORROWED = 2.0  # the degrees of freedom with which a block borrows from its kind
_LEAST_VARIANCE = 0.1  # of a kind, over the number of rows: below this a block does nothing
_ROUNDS, _PAIRS_PER_ROUND = 3, 4  # a budget: each pair costs up to `_MOST_PRODUCTS` columns
_MOST_PRODUCTS = 80
_PAIR_WAVES, _FREE_PAIR_WAVES = 2, 12
_PAIR_VARIANCES = (0.003, 0.03, 0.3, 3.0)  # among which a pair's evidence is the best
_LEAST_EVIDENCE = 1.0  # that a pair must show, beyond what the best of so many has by luck


@dataclass(frozen=True)
class _Blocks:
    shape: Shape
    block: Ints  # of each coefficient
    shares: Floats  # each coefficient's share of its block's variance
    kinds: Ints  # of each block
    variances: Floats  # of each block

    def fitted_shape(self) -> Shape:
        return replace(self.shape, variances=(self.variances[self.block] * self.shares)[None])

    def joined_by(self, product: Product, shares: Floats, variance: float) -> "_Blocks":
        return _Blocks(
            replace(self.shape, products=[*self.shape.products, product]),
            np.r_[self.block, np.full(len(shares), len(self.kinds))],
            np.r_[self.shares, shares],
            np.append(self.kinds, _PAIR),
            np.append(self.variances, variance),
        )


def adaptive_shape(
    regression: Regression, columns: Sequence[ColumnBasis], interactions: bool
) -> tuple[Shape, Floats, float]:
    """The shape, with its one prior; its mode; and the log evidence that fitting that prior gains by luck."""
    keys = np.concatenate([_PAIR * k + column.kinds for k, column in enumerate(columns)])
    found, block = np.unique(keys, return_inverse=True)
    shares = np.concatenate([1 / np.maximum(column.waves, 1) ** _DECAY for column in columns])
    shape = Shape(columns, [np.arange(len(column.kinds)) for column in columns], [], np.empty((0, 0)))
    blocks = _Blocks(shape, block, shares, found % _PAIR, np.full(len(found), _FIRST_VARIANCE))
    parameters = np.r_[regression.null, np.zeros(len(block))]
    luck = float(np.log(max(len(columns) * (len(columns) - 1) / 2, 1))) * _LUCK
    for remaining in range(_ROUNDS * interactions, -1, -1):
        design = blocks.shape.design()
        blocks, parameters, dispersion = _updated(regression, design, blocks, parameters)
        best = _best_pairs(regression, design, blocks.shape, parameters, dispersion, luck) if remaining else []
        if not best:
            break
        for product, shares, variance in best:
            blocks = blocks.joined_by(product, shares, variance)
            parameters = np.r_[parameters, np.zeros(len(shares))]
    return blocks.fitted_shape(), parameters, _PRICE * len(blocks.kinds) + luck * len(blocks.shape.products)


def _dispersion(likelihood: Likelihood, value: float) -> float:
    """The scale of the noise that the evidence integrates out, from the slope of that integral."""
    step = 1e-6 * abs(value) + 1e-300
    rise = float(np.diff(likelihood.profiled(np.array([value - step, value])))[0])
    return step / rise if rise > 0 else 1e-20


def _updated(
    regression: Regression, design: Matrix, blocks: _Blocks, parameters: Floats
) -> tuple[_Blocks, Floats, float]:
    """With the mode under the new variances, and the dispersion there."""
    from scipy.linalg import lapack

    likelihood = regression.likelihood
    n_free = regression.n_free
    variances = blocks.variances
    for turn in range(_EXPANSIONS):
        if turn == 0 or not likelihood.is_quadratic:
            gradient, information = regression.expand(design, parameters)
            wanted = gradient + information @ parameters
        for update in range(_UPDATES):
            precision = regression.precisions(variances[blocks.block] * blocks.shares)
            matrix = information + np.diag(precision + 1e-12 * information.diagonal())
            root = lapack.dtrtri(np.linalg.cholesky(matrix), lower=True)[0]
            mode = root.T @ (root @ wanted)

            def objective(point: Floats, precision: Floats = precision) -> Floats:
                return regression.values(design, point) - precision @ point**2 / 2

            if update == 0 or likelihood.is_quadratic:
                dispersion = _dispersion(likelihood, float(max(objective(mode)[0], objective(parameters)[0])))
            freedom = np.bincount(blocks.block, (1 - precision * (root**2).sum(axis=0))[n_free:]).clip(0)
            squares = np.bincount(blocks.block, mode[n_free:] ** 2 / blocks.shares) / (dispersion * likelihood.noise)
            typical = np.bincount(blocks.kinds)[blocks.kinds] / np.bincount(blocks.kinds, 1 / variances)[blocks.kinds]
            typical = np.maximum(typical, _LEAST_VARIANCE / likelihood.w.sum())
            variances = np.minimum((squares + _BORROWED * typical) / (freedom + _BORROWED), 1e6)
        parameters = damped(objective, parameters, mode - parameters, objective(parameters))[0]
    return replace(blocks, variances=variances), parameters, dispersion


def _slow(column: ColumnBasis) -> Ints:
    """The functions that take part in pairs."""
    if not column.is_number:
        return np.flatnonzero((column.kinds == LEVEL) & (len(column.kinds) > 1))
    most = min(_FREE_PAIR_WAVES if column.is_free else _PAIR_WAVES, len(column.knots) - 1)
    return np.flatnonzero((column.kinds == WAVE) & (column.waves <= most))


def _best_pairs(
    regression: Regression, design: Matrix, shape: Shape, parameters: Floats, dispersion: float, luck: float
) -> list[tuple[Product, Floats, float]]:
    """Each with its functions' shares, and a variance to start from. The products are scored as if orthogonal."""
    score, curvature = regression.working(design, parameters)
    slow = [_slow(column) for column in shape.columns]
    rows = np.column_stack([column.at_rows[:, own] for column, own in zip(shape.columns, slow)])
    starts = np.cumsum([0, *map(len, slow)])
    sizes = (rows.T**2 * curvature) @ rows**2
    # Where the residuals are wider than the model says, as around an outlier, a product needs a larger score.
    spreads = (rows.T**2 * score**2) @ rows**2 / (sizes + 1e-300)
    moments = ((rows.T * score) @ rows) ** 2 / np.maximum(dispersion, spreads)
    waves = [tuple(np.maximum(column.waves[own], 1).tolist()) for column, own in zip(shape.columns, slow)]
    taken = {(product.first, product.second) for product in shape.products}
    alike: dict[tuple[tuple[int, ...], tuple[int, ...]], list[tuple[int, int]]] = {}
    for j, k in combinations(range(len(slow)), 2):
        if (j, k) not in taken and waves[j] and waves[k]:
            alike.setdefault((waves[j], waves[k]), []).append((j, k))
    found = []
    for both, pairs in alike.items():  # pairs with the same products are scored together
        shares = 1 / np.outer(*both) ** _DECAY
        # Products of equal share stay or go together.
        least = np.sort(np.r_[np.zeros(_MOST_PRODUCTS + 1), shares.ravel()])[-_MOST_PRODUCTS - 1]
        first, second = np.nonzero(shares > least)
        corners = starts[np.array(pairs)]
        cells = corners[:, :1] + first, corners[:, 1:] + second
        prior = np.outer(_PAIR_VARIANCES, shares[first, second])[:, None] * regression.likelihood.noise
        evidence = (moments[cells] / (sizes[cells] + 1 / prior) - np.log1p(prior * sizes[cells])).sum(axis=2) / 2
        for place in np.flatnonzero(evidence.max(axis=0) > luck + _LEAST_EVIDENCE):
            (j, k), own = pairs[place], evidence[:, place]
            pair = Product(j, k, slow[j][first], slow[k][second]), shares[first, second], _PAIR_VARIANCES[own.argmax()]
            found.append(((-own.max().round(6), j, k), pair))
    return [pair for _, pair in sorted(found, key=lambda entry: entry[0])[:_PAIRS_PER_ROUND]]
