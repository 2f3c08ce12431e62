"""Which functions a model has, and the grid of priors on their coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.chunks import Matrix, matrix_of
from sparseiso.smooth.basis import LINE, STEP, WAVE, ColumnBasis
from sparseiso.smooth.surface import MainTerm, PairTerm, Surface

# For a pair of numbers: the product of their values, and three products of their slowest cosines.
_FIRST, _SECOND = np.array([0, 1, 1, 2]), np.array([0, 1, 2, 1])
_PRODUCT_SHARES = np.array([0.5, 1, 0.25, 0.25])  # of the prior variance; the wavier products are given less
_MOST_WITH_ALL_PRODUCTS = 5  # predictors; past this a pair has only the product of its values
_MOST_WITH_PAIRS = 10  # and past this the fit is additive
_SIZES = (0.03, 0.15, 0.75, 4, 20)  # tau: the prior variance of a slope, in units of the noise variance
_BENDS = ((0, 0), (0.1, 0.01), (1, 0.01), (1, 0.2))  # (b, c): that of the curves and of the pairs, as shares of it
_FLAT_SIZES = (300, 1e4)  # for lines only: nearly collinear columns need large slopes that cancel
_ADDITIVE_SIZES = (0.001, 0.003, 0.01, 0.03, 0.15, 0.75, 4)  # from lower, as many slopes share the signal
_ADDITIVE_BENDS = (0, 1)
_SUPPORT_WAVES = 8  # enough to rank a free column; `adaptive.py` uses the rest
_ADDITIVE_WAVES = 2  # fewer, since this model holds many columns at once
_STEP_SHARE = 1.0  # a step's prior variance, as a share of the first cosine's
_ABSENT = 1e-12  # the variance of a function that a prior leaves out


@dataclass(frozen=True, eq=False)
class Product:
    """The functions of a pair: each is one function of the first column times one of the second."""

    first: int  # places among the model's columns
    second: int
    of_first: Ints
    of_second: Ints


@dataclass(frozen=True, eq=False)
class Shape:
    """The coefficients are those of each column's functions in turn, and then those of each pair."""

    columns: Sequence[ColumnBasis]
    functions: Sequence[Ints]  # of each column
    products: Sequence[Product]
    variances: Floats  # (priors, coefficients)

    @cached_property
    def slices(self) -> list[slice]:
        """Of the coefficients: for each column, and then for each pair."""
        widths = [*map(len, self.functions), *(len(product.of_first) for product in self.products)]
        return [slice(*ends) for ends in pairwise(np.cumsum([0, *widths]).tolist())]

    @property
    def width(self) -> int:
        return int(self.slices[-1].stop)

    def design(self) -> Matrix:
        return matrix_of(len(self.columns[0].at_rows), self.width, self._rows)

    def _rows(self, rows: slice | Ints) -> Floats:
        """Each function is contiguous, as in the columns' bases."""
        chunk = [column.at_rows.T for column in self.columns]
        chunk = [own[:, rows] if isinstance(rows, slice) else own.take(rows, axis=1) for own in chunk]
        design = np.empty((self.width, chunk[0].shape[1]))
        for own, functions, place in zip(chunk, self._own_functions, self.slices):
            design[place] = own[functions]
        for pair, place in zip(self.products, self.slices[len(chunk) :]):
            np.multiply(chunk[pair.first][pair.of_first], chunk[pair.second][pair.of_second], out=design[place])
        return design.T

    @cached_property
    def _own_functions(self) -> list[Ints | slice]:
        """A slice where it will do, which saves a copy."""
        return [slice(len(own)) if own[-1] == len(own) - 1 else own for own in self.functions]

    def at_nodes(self, product: Product) -> tuple[Floats, Floats]:
        """A pair's two factors, each (nodes, functions)."""
        return (
            self.columns[product.first].at_nodes[:, product.of_first],
            self.columns[product.second].at_nodes[:, product.of_second],
        )

    def surface(self, coefficients: Floats) -> Surface:
        mains = [
            MainTerm(column.knots, column.at_nodes[:, functions] @ coefficients[own], np.zeros(2))
            for column, functions, own in zip(self.columns, self.functions, self.slices)
        ]
        pairs = []
        for product, own in zip(self.products, self.slices[len(mains) :]):
            first, second = self.at_nodes(product)
            pairs.append(PairTerm(product.first, product.second, (first * coefficients[own]) @ second.T))
        return Surface(tuple(mains), tuple(pairs))


def up_to(column: ColumnBasis, n_waves: int) -> Ints:
    """A column's functions, but for its faster cosines. With no cosines it has no steps either."""
    return np.flatnonzero((column.waves <= n_waves) & ((column.kinds != STEP) | (n_waves > 0)))


def own_variances(column: ColumnBasis, functions: Ints, sizes: Floats, bends: Floats) -> Floats:
    """The prior variances of some of a column's functions: (priors, functions)."""
    kinds = column.kinds[functions]
    bent = (kinds == WAVE) / np.maximum(column.waves[functions], 1) ** 2 + _STEP_SHARE * (kinds == STEP)
    # A tail, a level or a missing value has the prior of a slope, short of the flat ones.
    straight = np.where(kinds == LINE, sizes[:, None], np.minimum(sizes, max(_SIZES))[:, None] * (bent == 0))
    return np.maximum(straight + (sizes * bends)[:, None] * bent, _ABSENT)


def support_shape(columns: Sequence[ColumnBasis], interactions: bool = True) -> Shape:
    s = len(columns)
    grid = [(size, *bends) for size in _SIZES for bends in _BENDS] + [(size, 0, 0) for size in _FLAT_SIZES]
    sizes, bends, together = np.array(grid).T
    width = len(_FIRST) if s <= _MOST_WITH_ALL_PRODUCTS else 1
    numbers = [k for k, column in enumerate(columns) if column.is_number and interactions and s <= _MOST_WITH_PAIRS]
    products = [Product(j, k, _FIRST[:width], _SECOND[:width]) for j, k in combinations(numbers, 2)]
    shares = _PRODUCT_SHARES[:width] * 2 / max(s - 1, 2)  # a column's interactions add up alike for any s
    of_pairs = np.maximum(np.outer(sizes * together, np.tile(shares, len(products))), _ABSENT)
    functions = [up_to(column, _SUPPORT_WAVES) for column in columns]
    own = [own_variances(column, used, sizes, bends) for column, used in zip(columns, functions)]
    return Shape(columns, functions, products, np.column_stack([*own, of_pairs]))


def additive_shape(columns: Sequence[ColumnBasis]) -> Shape:
    grid = [(size, bend) for size in _ADDITIVE_SIZES for bend in _ADDITIVE_BENDS] + [(size, 0) for size in _FLAT_SIZES]
    sizes, bends = np.array(grid).T
    functions = [up_to(column, _ADDITIVE_WAVES) for column in columns]
    own = [own_variances(column, used, sizes, bends) for column, used in zip(columns, functions)]
    return Shape(columns, functions, [], np.column_stack(own))
