"""What a selection proves, and the ways in which it is weaker than it looks. Warnings and the summary share these."""

import math
from decimal import ROUND_FLOOR, Context, Decimal

from sparseiso.results.display.tables import cell
from sparseiso.results.records.record import Record


def status(record: Record) -> str:
    """The status, with what it is the status of if that is not the response."""
    if record.took("preconditioned") and record.proof.status == "optimal":
        return "optimal for a stand-in score"
    return record.proof.status


def sentence(record: Record) -> str:
    """What each solver did, and what that proves."""
    proof = record.proof
    among = f"all {record.n_predictors:,} predictors"
    if record.n_candidates < record.n_predictors:
        among = f"the {record.n_candidates:,} screened"
    if record.include:
        among += f", with {', '.join(record.include)} forced in"
    if chooser := _chooser(record):
        text = f"Not proved optimal: {chooser} among {among}."
        if proof.status == "time_limit":
            text += " The time limit stopped it early; use screen= or raise time_limit."
        return text
    if proof.status == "time_limit":
        return _stopped(record, among)
    if proof.solver == "search":
        route = "branch and bound search"
    elif proof.presolve_kept is None:
        route = "CBC, without presolve"
    else:
        route = f"CBC; presolve kept {proof.presolve_kept} of {record.n_candidates:,} predictors"
    return f"Proved optimal among {among} ({route}).{_scope(record)}"


def _chooser(record: Record) -> str:
    """Who chose the support, if not an exact solver."""
    if record.method != "ipir":
        return "linprog chose the support"
    return next((step.chooser for step in record.steps if step.chooser), "")


def _stopped(record: Record, among: str) -> str:
    proof = record.proof
    solver = "CBC" if proof.solver == "cbc" else "the search"
    if proof.share_ruled_out is not None:
        solver += f" had ruled out about {min(proof.share_ruled_out, 0.9999):.2%} of the supports and"
    best = record.supports[0].objective
    gap = math.ceil(100 * (1 - proof.lower_bound / best) - 1e-6) / 100 if best else 0.0
    rounded_down = float(Context(4, ROUND_FLOOR).plus(Decimal(repr(proof.lower_bound))))
    return (
        f"Not proved optimal: at the time limit {solver} had proved that no loss among {among} is below "
        f"{cell(rounded_down)}.{_scope(record)} The best found is {cell(best)}, a gap of {gap:.0%}. Use screen= to "
        "keep fewer candidates, or raise time_limit."
    )


def _scope(record: Record) -> str:
    given = [step.given for step in record.steps if step.given]
    return f" That holds for {'; and for '.join(given)}." if given else ""


def misdirection(record: Record) -> str:
    best = record.supports[0]
    reverse = {"increasing": "decreasing", "decreasing": "increasing"}
    stated = {name: reverse[way] for name, way in zip(best.terms, best.directions) if name in record.misdirected}
    return (
        f"The direction of {' and of '.join(map(repr, stated))} was taken from its own correlation with the response, "
        "but given the other selected predictors it is the reverse, which fits better. Set "
        f"direction={stated!r}, or use direction='both'."
    )


def comparability(record: Record) -> str:
    return (
        f"Only {record.comparable:.1%} of pairs of rows are comparable on the selected predictors, so almost any "
        "response would fit and the low loss means little. Use a smaller s or direction='auto'."
    )
