"""What a selection proves, and the ways in which it is weaker than it looks. Warnings and the summary share these."""

import math
from decimal import ROUND_FLOOR, Context, Decimal

from sparseiso.core.errors import listing
from sparseiso.model.record import ExactRecord, LinearProgramme, Record
from sparseiso.report.tables import cell


def status(record: Record) -> str:
    """The status, with what it is the status of if that is not the response."""
    if isinstance(record, ExactRecord) and record.preconditioned and record.status == "optimal":
        return "optimal for a stand-in score"
    return record.status


def sentence(record: Record) -> str:
    """What each solver did, and what that proves."""
    among = f"all {record.n_predictors:,} predictors"
    if record.n_candidates < record.n_predictors:
        among = f"the {record.n_candidates:,} screened"
    if record.include:
        among += f", with {', '.join(record.include)} forced in"
    if record.two_stage or not isinstance(record, ExactRecord):
        text = f"Not proved optimal: linprog chose the support among {among}."
        if record.status == "time_limit":
            text += " The time limit stopped it early; use screen= or raise time_limit."
        return text
    if record.on_grids:
        return f"Not proved optimal: the smoothed fit chose from the supports of least isotonic loss among {among}."
    if record.status == "time_limit":
        return _stopped(record, among)
    if record.solver == "search":
        route = "branch and bound search"
    elif record.presolve_kept is None:
        route = "CBC, without presolve"
    else:
        route = f"CBC; presolve kept {record.presolve_kept} of {record.n_candidates:,} predictors"
    return f"Proved optimal among {among} ({route}).{_scope(record)}"


def _stopped(record: ExactRecord, among: str) -> str:
    solver = "CBC" if record.solver == "cbc" else "the search"
    if record.share_ruled_out is not None:
        solver += f" had ruled out about {min(record.share_ruled_out, 0.9999):.2%} of the supports and"
    best = record.supports[0].objective
    gap = math.ceil(100 * (1 - record.lower_bound / best) - 1e-6) / 100 if best else 0.0
    rounded_down = float(Context(4, ROUND_FLOOR).plus(Decimal(repr(record.lower_bound))))
    return (
        f"Not proved optimal: at the time limit {solver} had proved that no loss among {among} is below "
        f"{cell(rounded_down)}.{_scope(record)} The best found is {cell(best)}, a gap of {gap:.0%}. Use screen= to "
        "keep fewer candidates, or raise time_limit."
    )


def _scope(record: ExactRecord) -> str:
    given = ["a stand-in score, not the response"] if record.preconditioned else []
    if record.signs_estimated:
        given.append("these directions, which were estimated from the data")
    elif not record.signs_searched:
        given.append("the stated directions")
    if record.bins is not None:
        given.append("the binned predictors")
    return f" That holds for {'; and for '.join(given)}." if given else ""


def misdirection(record: ExactRecord) -> str:
    best = record.supports[0]
    reverse = {"increasing": "decreasing", "decreasing": "increasing"}
    stated = {name: reverse[way] for name, way in zip(best.terms, best.directions) if name in record.misdirected}
    return (
        f"The direction of {' and of '.join(map(repr, stated))} is in doubt. It is that of its own correlation with "
        "the response. Given the other selected predictors its slope is the reverse, but reversing it did not predict "
        f"held-out rows clearly better. If you know that it should be reversed, set direction={stated!r}."
    )


def comparability(record: ExactRecord) -> str:
    signs = "" if record.signs_estimated and not record.signs_searched else "direction='auto', "
    return (
        f"Only {record.comparable:.1%} of pairs of rows are comparable on the selected predictors, so almost any "
        f"response would fit and the low loss means little. Use a smaller s, {signs}or smooth=True."
    )


def degeneracy(lp: LinearProgramme | None) -> list[str]:
    found = []
    if lp is not None and lp.objective == 0:
        found.append("LPSR's objective is 0, which many scores reach alike, so these say nothing about the support.")
    elif lp is not None and lp.settled_by_ties:
        found.append("LPSR's scores tie at the cut, so the support was settled by rank correlation instead.")
    if lp is not None and lp.heavily_tied:
        tied = listing(lp.heavily_tied)
        found.append(f"LPSR counts only strictly ordered pairs, so it is biased against the heavily tied {tied}.")
    return [f"{text} Use method='ipir' or 'slpsr'." for text in found]
