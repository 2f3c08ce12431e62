"""The bound from a cover, for 256 last columns at once, where there are two classes and the rows weigh the same.

Choose edges (edges.py) that a support leaves out of order, and call the rows at their ends *covered*.

- Under misclassification no row may have two edges. One end of each is wrong, so a covered row of one class costs 1.
- Under squared loss no row may have three. Move a third of the gap along each edge, as in ascent.py. A row that moves
  by d adds d (1 - d) to that bound, which is 2/9 both for one edge and for two. So any covered row costs 2/9.

The edges are chosen greedily, and apart for each last column. That takes two bits a row and column: whether the row is
covered, and whether it is full. So one operation serves a *block* of WORDS tiles, where the ascent's bytes serve one.
The lanes that may use an edge are read from a table of all pairs, `Columns.crossed`. Edges respect only two
columns of a node, so there is no table, and no cover, where s is over 3.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import Records, count_bits, prefetch
from sparseiso.core.native.jit import hot_step, int64, step, uint64
from sparseiso.core.native.vectors import TILE, WORDS, aligned_zeros, both, either, just_one, load_words, store, without
from sparseiso.exact.search import edges
from sparseiso.exact.search.edges import EdgeScratch
from sparseiso.exact.search.rows import Columns, SortedRows

# These change only the speed, within what `edges.list_stage` allows.
_SIZES = (0.25, 0.33, 0.45, 0.7, 1.0, 1.5, 2.5, 4.0, 7.0)  # of the stages, in edges a row
_VARIANCE = 0.1 * 255**2  # of a row about its fit, with which the stages have about those sizes
_LEAST_EDGES = 8  # that a support must be shown to leave. With fewer, the sieve's few pairs are quicker


class CoverScratch(NamedTuple):
    row_loss: float  # of a covered row that counts; 0 if this bound is not used
    covered: Ints  # (n, WORDS)
    full: Ints  # (n, WORDS); empty under misclassification, where a covered row is full
    counted: Ints  # the part of `covered` that counts: under misclassification, the smaller class
    carries: Ints  # (n / 2 + 2, WORDS), for counting. The last stays 0


def allocate(rows: SortedRows, columns: Columns, is_used: bool) -> CoverScratch:
    n_sources, n_sinks, _ = columns.crossed.shape if is_used else (0, 0, 0)
    n = n_sources + n_sinks
    covered = aligned_zeros((n, WORDS), np.int64)
    return CoverScratch(
        row_loss=float(rows.w[0] * (2 / 9 * np.ptp(rows.y) ** 2 if rows.squared else 1)) if n else 0.0,
        covered=covered,
        full=aligned_zeros((n if rows.squared else 0, WORDS), np.int64),
        counted=covered if rows.squared else min(covered[:n_sinks], covered[n_sinks:], key=len),
        carries=aligned_zeros((n // 2 + 2, WORDS), np.int64),
    )


def most_edges(scratch: CoverScratch) -> int:
    return int(2 * _SIZES[-1] * len(scratch.covered))


@hot_step
def can_see(scratch: CoverScratch, limit: float) -> bool:
    """Whether a loss of `limit` takes enough covered rows for this bound to be of use, and not more than there are."""
    least_rows = _LEAST_EDGES * (2 if len(scratch.full) else 1)
    return least_rows * scratch.row_loss <= limit < len(scratch.counted) * scratch.row_loss


@step
def cover_bound(
    responses: Ints,
    columns: Columns,
    path: Ints,
    stop: int,
    alive: Ints,
    limit: float,
    listing: EdgeScratch,
    scratch: CoverScratch,
) -> int:
    """Take from the set `alive` those last columns, from the path's own to before `stop`, that must pass `limit`.

    `responses` are the rows' classes, as 0 and 255. Returns the work done.
    """
    first_tile, n_tiles = path[len(path) - 1] // TILE, (stop + TILE - 1) // TILE
    work = 0
    for block in range(first_tile // WORDS, (n_tiles + WORDS - 1) // WORDS):
        low, high = max(first_tile, block * WORDS), min(n_tiles, (block + 1) * WORDS)
        any_alive = 0
        for tile in range(low, high):
            any_alive |= alive[tile]
        if any_alive:
            edges.begin(columns, responses, path, int64(edges.FOR_COVER), listing)
            work += _bound_block(columns.crossed, low, high, alive, int64(limit / scratch.row_loss), listing, scratch)
    return work


@hot_step
def _bound_block(
    crossed: Ints, low: int, high: int, alive: Ints, most: int, listing: EdgeScratch, scratch: CoverScratch
) -> int:
    """Take from the tiles alive[low:high], of one block, the lanes that cover over `most` rows. Returns the work."""
    for bits in (scratch.covered, scratch.full):
        for word in range(bits.size):
            bits.flat[word] = 0
    first_test = edges.first_test(listing)
    for stage in range(len(_SIZES)):
        if listing.listed[0].n_stages == stage:  # if no test follows it, the next lists its edges in the same pass
            edges.list_stage(_SIZES[stage] if stage >= first_test else 0.0, _VARIANCE, listing)
        _cover(crossed, low // WORDS, listing.edges[listing.ends[stage] : listing.ends[stage + 1]], scratch)
        if stage >= first_test:
            _count(most, scratch)
            n_left = 0
            for tile in range(low, high):
                alive[tile] &= ~scratch.carries[0, tile % WORDS]
                n_left += count_bits(alive[tile])
            if 2 * n_left < _SIZES[stage]:  # a later stage has more edges, so it needs more lanes left to pay
                break
    edges.note_end(stage, listing)
    return 4 * (listing.ends[stage + 1] + len(scratch.covered))


@hot_step
def _cover(crossed: Ints, block: int, listed: Records, scratch: CoverScratch) -> None:
    """Take each edge in the lanes that may use it, unless one of its rows is full or both are covered."""
    covered, full = scratch.covered, scratch.full
    _, n_sinks, n_tiles = crossed.shape
    first = block * WORDS - n_sinks * n_sinks * n_tiles  # the sources' rows follow the sinks'
    for k in range(uint64(len(listed))):
        # An edge holds its rows times TILE. Here they are wanted times WORDS.
        source, sink = int64(listed[k].source // (TILE // WORDS)), int64(listed[k].sink // (TILE // WORDS))
        place = first + (source * n_sinks + sink) * (n_tiles // WORDS)
        usable = load_words(crossed, place)
        prefetch(crossed, place + 2 * WORDS)  # the next cache line, which has the same pair's next blocks
        has_source, has_sink = load_words(covered, source), load_words(covered, sink)
        if len(full):
            source_is_full, sink_is_full = load_words(full, source), load_words(full, sink)
            taken = without(without(usable, either(source_is_full, sink_is_full)), both(has_source, has_sink))
            store(full, source, either(source_is_full, both(taken, has_source)))
            store(full, sink, either(sink_is_full, both(taken, has_sink)))
        else:
            taken = without(usable, either(has_source, has_sink))
        store(covered, source, either(has_source, taken))
        store(covered, sink, either(has_sink, taken))


@hot_step
def _count(most: int, scratch: CoverScratch) -> None:
    """Put in carries[0] the lanes that cover more than `most` rows, which is fewer than there are.

    The rows are added up as on paper, in base 2. Each pass gives one digit of every lane's count, and leaves half as
    many carries for the next. The digits are compared with those of `most` as they come, from the last.
    """
    terms, carries = scratch.counted, scratch.carries
    n_terms = len(terms)
    is_more = none = load_words(carries, carries.size - WORDS)
    while n_terms:
        digit = load_words(terms, (n_terms - 1) * WORDS) if n_terms % 2 else none
        n_terms //= 2
        for k in range(n_terms):
            a, b = load_words(terms, 2 * k * WORDS), load_words(terms, (2 * k + 1) * WORDS)
            store(carries, k * WORDS, either(both(a, b), both(digit, just_one(a, b))))
            digit = just_one(digit, just_one(a, b))
        is_more = both(is_more, digit) if most % 2 else either(is_more, digit)
        terms, most = carries, most // 2
    store(carries, 0, is_more)
