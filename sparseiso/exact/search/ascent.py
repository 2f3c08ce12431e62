"""The bound from dual ascent, for 64 last columns at once, under squared loss.

Every row has a value, at first its response. Move any amounts along *edges*, each from a row to one at or above it.
Then

    loss >= sum(w y²) - sum(w value²),

because a monotone fit f gains nothing from such moves: sum(w f (value - y)) >= 0. For example, if a row with y = 4 is
below one with y = 0, moving 2 leaves both at 2, and the bound is 16 - 8 = 8, which is their loss.

All the last columns under a node share one list of edges, those that the node's own columns allow (edges.py). A lane
uses an edge if its column allows it too. Each edge remembers its flow, so that a later sweep can take back what went
too far. The schedule lists more edges and sweeps them in turns, and stops as soon as every lane is over the limit.

Why rounding cannot make it false
---------------------------------
The moves are made in whole numbers (byte_moves.py, mass_moves.py), so the inequality holds exactly for a rounded
response y'. The root of the loss is a distance to a convex set, so it differs between y and y' by at most their own
distance. That is measured, and taken off the bound's root. The sums of squares have no cancellation, so in floats each
is off by at most (n + 4) eps of itself. That is taken off too.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.native.bits import Records, lowest_bit
from sparseiso.core.native.jit import hot_step, int64, step
from sparseiso.core.native.vectors import TILE, aligned_zeros, full, lanes_at_most, load
from sparseiso.exact.search import byte_moves, edges, mass_moves
from sparseiso.exact.search.edges import EdgeScratch
from sparseiso.exact.search.rows import Columns, SortedRows
from sparseiso.exact.search.tree import Cutoff

# A number lists edges up to about that many a row, and visits the new ones. 0 sweeps them all. For pairs a list serves
# many tiles. For triples it serves a few, and listing costs more than visiting, so the sweeps start sooner.
_LATE_TURNS = [0, 0, 24, 0, 0, 64, 0, 0, 128, 0, 0, 0, 256, *[0] * 12]
_SCHEDULES = {
    2: [0.3, 0.6, 1, 1.5, 2.2, 3.3, 5, 8, 0, 0, 14, *_LATE_TURNS],
    3: [0.25, 0.4, 0.6, 0.9, 1.4, 2.2, 4.5, 0, 0, 10, *_LATE_TURNS],
}
_MOST_FLOW_BYTES = 24 << 20  # only a cap on a worker's memory: with fewer edges the bound is weaker, but valid
# Of a row about its fit, in squared bytes. Where a fit is closer than that, bytes cannot see its loss.
_LEAST_VARIANCE = 2.0
_EPS = float(np.finfo(float).eps)


class Rounded(NamedTuple):
    """The response in whole numbers. With equal weights it is bytes and fractions, and else masses."""

    responses: Ints  # (n,) uint8, from which the edges are chosen in either case
    fractions: Ints  # (n / 2,) int32, with the int16 of two rows in each; empty with unequal weights
    masses: Ints  # (n,) int32; empty with equal weights
    w: Floats  # at most 1
    squares: float  # their sum before any move, less what floats could have added to a bound
    unit: float  # a relative loss of 1, in those squares
    distance: float  # from the true response, as the root of a relative loss
    variance_unit: float  # a relative loss of 1, as a row's variance in squared bytes


class AscentScratch(NamedTuple):
    schedule: Floats
    first_sweep: int  # its first 0
    usable: Ints  # for each edge, the lanes that may use it; empty with equal weights
    values: Ints  # (n or n + 1, TILE) uint8
    byte_flows: Ints  # (edges, TILE) uint8
    masses: Ints  # (n, TILE) int32
    mass_flows: Ints  # (edges, TILE) int32
    totals: Floats  # (TILE,)


def round_response(rows: SortedRows) -> Rounded:
    y = rows.y - rows.y.min()
    span = float(y.max()) or 1.0
    in_bytes = 255 * (y / span)
    responses = in_bytes.round().astype(np.uint8)
    w = np.maximum(rows.w / rows.w.max(), 1e-200)  # the ascent is not run with weights so small
    fractions = masses = np.empty(0, np.int32)
    if np.ptp(w) == 0:
        scale = 255 / span
        fractions = ((in_bytes - responses) * byte_moves.PARTS).round().astype(np.int32)
        error = in_bytes - responses - fractions / byte_moves.PARTS
        squares = float(responses @ (responses + 2 * fractions / byte_moves.PARTS))
        fractions = np.append(fractions, [0] * (len(y) % 2)).astype(np.int16).view(np.int32)
    else:
        scale = mass_moves.FULL / span
        centred = scale * (y - np.average(y, weights=w))
        masses = (w * centred).round().astype(np.int32)
        error = centred - masses / w
        squares = float(masses @ (masses / w))
    slack = 4 * (len(y) + 4) * _EPS
    unit = scale**2 / rows.w.max()
    # The second term is for the rounding in scaling the response, which `error` cannot see.
    distance = (1 + slack) * (np.sqrt(w @ error**2) + 8 * _EPS * scale * span * np.sqrt(w.sum())) / np.sqrt(unit)
    variance_unit = (255 / span) ** 2 / rows.w.sum()
    return Rounded(
        responses, fractions, masses, w, squares - slack * abs(squares), unit * (1 + slack), distance, variance_unit
    )


def most_edges(rounded: Rounded) -> int:
    n = len(rounded.responses)
    return min(max(_LATE_TURNS) * n, n * n // 2, _MOST_FLOW_BYTES // (4 * TILE if len(rounded.masses) else TILE))


def allocate(rounded: Rounded, s: int, is_used: bool) -> AscentScratch:
    schedule = np.array(_SCHEDULES[s] if is_used else [1], np.float64)
    n = len(rounded.responses) if is_used else 0
    n_byte_rows = 2 * len(rounded.fractions) if is_used else 0  # an odd row is paired with one that stays 0
    n_mass_rows = 0 if n_byte_rows else n
    capacity = most_edges(rounded)
    return AscentScratch(
        schedule=schedule,
        first_sweep=int(schedule.argmin()),
        usable=np.empty(capacity if n_mass_rows else 0, np.int64),
        values=aligned_zeros((n_byte_rows, TILE), np.uint8),
        byte_flows=aligned_zeros((capacity if n_byte_rows else 0, TILE), np.uint8),
        masses=aligned_zeros((n_mass_rows, TILE), np.int32),
        mass_flows=aligned_zeros((capacity if n_mass_rows else 0, TILE), np.int32),
        totals=aligned_zeros((TILE,), np.float64),
    )


@hot_step
def can_see(rounded: Rounded, limit: float) -> bool:
    """Whether a loss of `limit` is large enough for the ascent to be of use."""
    return limit * rounded.variance_unit >= _LEAST_VARIANCE


@step
def ascent_bound(
    rounded: Rounded,
    columns: Columns,
    path: Ints,
    tile: int,
    alive: int,
    cutoff: Cutoff,
    floors: Floats,
    listing: EdgeScratch,
    scratch: AscentScratch,
) -> tuple[int, int]:
    """Those of the lanes `alive` that may be within the cutoff, under the path's node; and the work done.

    Their bounds are left in `floors` (TILE,).
    """
    edges.begin(columns, rounded.responses, path, int64(edges.FOR_ASCENT), listing)
    turn = edges.first_test(listing)
    # Only sweeps read the flows. A tile that should end before them stores none, and starts again if it does not.
    keeps_flows = turn >= scratch.first_sweep or len(rounded.masses) > 0
    work = 0
    while True:
        alive, turn, spent = _ascend(rounded, columns.lanes, tile, alive, cutoff, turn, keeps_flows, listing, scratch)
        work += spent
        if keeps_flows or not alive:
            break
        keeps_flows = True
    edges.note_end(turn, listing)
    lanes = alive
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        root = np.sqrt(max(rounded.squares - scratch.totals[lane], 0.0) / rounded.unit)
        floors[lane] = max(root - rounded.distance, 0.0) ** 2
    return alive, work


@hot_step
def _ascend(
    rounded: Rounded,
    lanes: Ints,
    tile: int,
    alive: int,
    cutoff: Cutoff,
    first_test: int,
    keeps_flows: bool,
    listing: EdgeScratch,
    scratch: AscentScratch,
) -> tuple[int, int, int]:
    """Follow the schedule, without flows only up to its first sweep. Returns the lanes left, the turn, and the work."""
    limit = cutoff.tied
    variance = (limit if limit < np.inf else cutoff.best) * rounded.variance_unit
    # A lane whose squares fall below this is over the limit.
    least_squares = rounded.squares - (np.sqrt(limit) + rounded.distance) ** 2 * rounded.unit
    if len(rounded.masses):
        mass_moves.start(scratch.masses, rounded.masses)
    else:
        byte_moves.start(scratch.values, rounded.responses)
    stage = work = int64(0)
    for turn in range(len(scratch.schedule)):
        is_first = scratch.schedule[turn] > 0
        if not (is_first or keeps_flows):
            break
        first = listing.ends[stage] if is_first else 0
        stage += is_first
        if listing.listed[0].n_stages < stage:
            # For triples, a stage that no test follows is left empty: the next lists its edges in the same pass.
            is_empty = listing.listed[0].second >= 0 and turn < first_test and scratch.schedule[turn + 1] > 0
            edges.list_stage(0.0 if is_empty else scratch.schedule[turn], variance, listing)
        stop = listing.ends[stage]
        _move(rounded, lanes, tile, first, stop, is_first, keeps_flows, listing.edges, scratch)
        work += 4 * (stop - first)
        # Summing the squares costs about half a visit a row, so it waits until about where the last tiles ended.
        if turn >= first_test and (stop > first or turn == len(scratch.schedule) - 1):
            _sum_squares(rounded, scratch)
            alive &= lanes_at_most(full(least_squares, np.float64), load(scratch.totals, 0))
            if not alive:
                break
    return alive, turn, work


@hot_step
def _move(
    rounded: Rounded,
    lanes: Ints,
    tile: int,
    first: int,
    stop: int,
    is_first: bool,
    keeps_flows: bool,
    listed: Records,
    scratch: AscentScratch,
) -> None:
    if len(rounded.masses):
        for k in range(first, stop if is_first else first):
            scratch.usable[k] = edges.usable_lanes(lanes, tile, listed[k].source, listed[k].sink)
        mass_moves.visits(scratch.masses, scratch.mass_flows, rounded.w, listed, scratch.usable, first, stop, is_first)
    elif is_first:
        byte_moves.first_visits(scratch.values, scratch.byte_flows, listed, lanes, tile, first, stop, keeps_flows)
    else:
        byte_moves.sweep(scratch.values, scratch.byte_flows, listed, stop)


@hot_step
def _sum_squares(rounded: Rounded, scratch: AscentScratch) -> None:
    if len(rounded.masses):
        mass_moves.squares(scratch.masses, rounded.w, scratch.totals)
    else:
        byte_moves.squares(scratch.values, rounded.fractions, scratch.totals)
