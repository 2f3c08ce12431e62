"""The bound from a cover, for 256 last columns at once, where there are two classes and the rows weigh the same.

Choose edges (edges.py) that a support leaves out of order, and call the rows at their ends *covered*.

- Under misclassification no row may have two edges. One end of each is wrong, so a covered row costs a half.
- Under squared loss no row may have three. Move a third of the gap along each edge, as in ascent.py. A row that
  moves by d gains d (1 - d), which is 2/9 both for one edge and for two. So a covered row costs 2/9.

The edges are chosen greedily, and apart for each last column. That takes two bits a row and column: whether the row is
covered, and whether it is full. So one operation on a *block* of WORDS tiles serves 256 columns, where the ascent's
bytes serve 64. The lanes that may use an edge are read from a table of all pairs, `Columns.crossed`.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import Records, count_bits, prefetch
from sparseiso.core.native.jit import hot_step, int64, step, uint64
from sparseiso.core.native.vectors import (
    TILE,
    WORDS,
    aligned_zeros,
    both,
    either,
    just_one,
    load_words,
    store,
    without,
)
from sparseiso.exact.search import edges
from sparseiso.exact.search.edges import EdgeScratch
from sparseiso.exact.search.rows import Columns, SortedRows

# These change only the speed.
_SIZES = (0.3, 0.45, 0.7, 1.0, 1.5, 2.5, 4.0, 7.0)  # of the stages, in edges a row
_VARIANCE = 0.1 * 255**2  # of a row about its fit, with which the stages have about those sizes
_LEAST_ROWS = 16  # that must be covered. With fewer, the sieve's few pairs are quicker
_ROW = 2 * WORDS  # a row's words: those of the lanes in which it is covered, then of those in which it is full


class CoverScratch(NamedTuple):
    row_loss: float  # of a covered row; 0 if this bound is not used
    is_squared: bool
    responses: Ints  # (n,) uint8, from which the edges are chosen
    listing: EdgeScratch
    rows: Ints  # (n + 1, _ROW)
    carries: Ints  # (n / 2 + 2, WORDS), for counting
    sufficed: Ints  # (1,): see `edges.note_test`


def allocate(rows: SortedRows, columns: Columns, is_used: bool) -> CoverScratch:
    is_used = is_used and columns.crossed.size > 0
    n = len(rows.y) if is_used else 0
    row_loss = rows.w[0] * (2 / 9 * np.ptp(rows.y) ** 2 if rows.squared else 1 / 2)
    return CoverScratch(
        row_loss=float(row_loss) if is_used else 0.0,
        is_squared=rows.squared,
        responses=255 * (rows.y > rows.y.min()).astype(np.uint8),
        listing=edges.allocate(n, len(_SIZES), int(2 * _SIZES[-1] * n)),
        rows=aligned_zeros((n + 1, _ROW), np.int64),
        carries=aligned_zeros((n // 2 + 2, WORDS), np.int64),
        sufficed=aligned_zeros((1,), np.int64),
    )


@hot_step
def can_see(scratch: CoverScratch, limit: float) -> bool:
    """Whether a loss of `limit` takes enough covered rows for this bound to be of use, and not more than there are."""
    return _LEAST_ROWS * scratch.row_loss <= limit < len(scratch.responses) * scratch.row_loss


@step
def cover_bound(columns: Columns, path: Ints, stop: int, alive: Ints, limit: float, scratch: CoverScratch) -> int:
    """Take from the set `alive` those last columns, from the path's own to before `stop`, that must pass `limit`.

    Returns the work done.
    """
    listing = scratch.listing
    first_tile, n_tiles = path[len(path) - 1] // TILE, (stop + TILE - 1) // TILE
    work = 0
    for block in range(first_tile // WORDS, (n_tiles + WORDS - 1) // WORDS):
        low, high = max(first_tile, block * WORDS), min(n_tiles, (block + 1) * WORDS)
        n_left = 0
        for tile in range(low, high):
            n_left += count_bits(alive[tile])
        if not n_left:
            continue
        edges.begin(columns, scratch.responses, path, listing)
        for word in range(scratch.rows.size):
            scratch.rows.flat[word] = 0
        first_test = scratch.sufficed[0] // edges.PATIENCE
        for stage in range(len(_SIZES)):
            if listing.listed[0].n_stages == stage:  # if no test follows it, the next lists its edges in the same pass
                edges.list_stage(_SIZES[stage] if stage >= first_test else 0.0, _VARIANCE, listing)
            _cover(columns.crossed, block, listing.edges[listing.ends[stage] : listing.ends[stage + 1]], scratch)
            if stage >= first_test:
                _count(int64(limit / scratch.row_loss), scratch)
                n_left = 0
                for tile in range(low, high):
                    alive[tile] &= ~scratch.carries[0, tile % WORDS]
                    n_left += count_bits(alive[tile])
                if 2 * n_left < _SIZES[stage]:  # the other bounds will take so few more quickly
                    break
        edges.note_test(scratch.sufficed, stage)
        work += 4 * (listing.ends[stage + 1] + len(scratch.responses))
    return work


@hot_step
def _cover(crossed: Ints, block: int, listed: Records, scratch: CoverScratch) -> None:
    """Take each edge in the lanes that may use it, unless a row of it is full or both are covered."""
    rows = scratch.rows
    _, n_sinks, n_tiles = crossed.shape
    first = block * WORDS - n_sinks * n_sinks * n_tiles
    for k in range(uint64(len(listed))):
        source, sink = int64(listed[k].source // TILE), int64(listed[k].sink // TILE)
        place = first + (source * n_sinks + sink) * n_tiles
        usable = load_words(crossed, place)
        prefetch(crossed, place + 2 * WORDS)
        high, low = load_words(rows, source * _ROW), load_words(rows, sink * _ROW)
        if scratch.is_squared:
            high_is_full, low_is_full = load_words(rows, source * _ROW + WORDS), load_words(rows, sink * _ROW + WORDS)
            taken = without(without(usable, either(high_is_full, low_is_full)), both(high, low))
            store(rows, source * _ROW + WORDS, either(high_is_full, both(taken, high)))
            store(rows, sink * _ROW + WORDS, either(low_is_full, both(taken, low)))
        else:
            taken = without(usable, either(high, low))
        store(rows, source * _ROW, either(high, taken))
        store(rows, sink * _ROW, either(low, taken))


@hot_step
def _count(most: int, scratch: CoverScratch) -> None:
    """Put in carries[0] the lanes with more than `most` covered rows.

    The rows are added up as on paper, in base 2. Each pass gives one digit of every lane's count, and leaves half as
    many carries for the next. The digits are compared with those of `most` as they come.
    """
    carries = scratch.carries
    terms, stride, n_terms = scratch.rows, _ROW, len(scratch.responses)
    none = is_more = load_words(terms, n_terms * stride)
    while n_terms:
        digit = load_words(terms, (n_terms - 1) * stride) if n_terms % 2 else none
        n_terms //= 2
        for k in range(n_terms):
            a, b = load_words(terms, 2 * k * stride), load_words(terms, (2 * k + 1) * stride)
            store(carries, k * WORDS, either(both(a, b), both(digit, just_one(a, b))))
            digit = just_one(digit, just_one(a, b))
        is_more = both(is_more, digit) if most % 2 else either(is_more, digit)
        terms, stride, most = carries, WORDS, most // 2
    store(carries, 0, is_more)
