"""The words and tables of a sparse isotonic fit's summary."""

import math
from collections import Counter
from collections.abc import Iterator
from decimal import ROUND_FLOOR, Context, Decimal

import pandas as pd

from sparseiso.display.tables import Summary, Table, cell
from sparseiso.formula.terms import Response
from sparseiso.model.estimator import SHORTLIST
from sparseiso.records.model import Model
from sparseiso.records.record import NamedSupport, Record, Rows

_SUPPORTS_SHOWN = 5


def summarise(record: Record, model: Model, tidy: pd.DataFrame, bounds: str) -> Summary:
    headings = ["direction", "rank corr.", "loss if dropped", "effect"]
    if record.rows.events is not None:
        headings = ["direction", "rank corr. (score)", "loss if dropped (score)", "effect"]
    tables = [_header(record, model.response), Table.of_frame(tidy.set_axis(headings, axis=1))]
    if record.average > 1:
        uses = Counter(
            use for support in record.supports[: record.average] for use in zip(support.terms, support.directions)
        )
        shares = [(name, way, f"{count / record.average:.0%}") for (name, way), count in uses.most_common()]
        tables.append(Table(shares, ["used by the averaged fit", "direction", f"share of {record.average} supports"]))
    if len(record.supports) > 1:
        shown = enumerate(record.supports[:_SUPPORTS_SHOWN], 1)
        rows = [(rank, support.objective, signed_names(support)) for rank, support in shown]
        tables.append(Table(rows, ["rank", "loss", "best supports (+ increasing, - decreasing)"]))
    return Summary("Sparse Isotonic Regression Results", tables, [*_notes(record, model), bounds])


def signed_names(support: NamedSupport) -> str:
    return ", ".join(
        f"{name} ({'+' if way == 'increasing' else '-'})" for name, way in zip(support.terms, support.directions)
    )


def data_facts(response: Response, rows: Rows) -> list[tuple[str, object]]:
    facts: list[tuple[str, object]] = [("Dep. Variable", response.name)]
    if response.classes is not None:
        facts.append(("Positive class", f"{response.classes[1]} ({rows.positives} rows)"))
    facts.append(("No. Observations", rows.nobs))
    if rows.events is not None:
        facts.append(("No. Events", rows.events))
    if rows.dropped:
        facts.append(("Dropped (missing)", rows.dropped))
    if rows.weights is not None:
        facts.append(("Weights", rows.weights or "given"))
    if rows.zero_weight:
        facts.append(("Rows of weight 0", rows.zero_weight))
    return facts


def method_name(record: Record) -> str:
    name = {"ipir": "IPIR", "lpsr": "LPSR", "slpsr": "S-LPSR", "slpsr-batch": "batch S-LPSR"}[record.method]
    return name + ", smoothed" * record.smooth + ", averaged" * (record.average > 1)


def status(record: Record) -> str:
    """The status, with what it is the status of if that is not the response."""
    return "optimal for a stand-in score" if record.precondition and record.status == "optimal" else record.status


def formula_note(formula: str) -> str:
    text = " ".join(formula.split())
    return f"Formula: {text if len(text) <= 150 else text[:120] + ' ... ' + text[-25:]}"


def _header(record: Record, response: Response) -> Table:
    screened = f"{record.n_candidates} of " * (record.n_candidates < record.n_predictors)
    left = [
        *data_facts(response, record.rows),
        ("Candidates", f"{screened}{record.n_predictors}"),
        ("Selected (s)", len(record.supports[0].terms)),
        ("Method", method_name(record)),
        ("Solver", "CBC" if record.solver == "cbc" else record.solver),
        ("Status", status(record).replace("_", " ")),
    ]
    loss = f"{record.loss}, of the score" if record.precondition else record.loss
    right: list[tuple[str, object]] = [("Loss", loss), ("Objective", record.supports[0].objective)]
    if not math.isnan(record.lower_bound):
        right.append(("Lower bound", record.lower_bound))
    if record.lp_objective is not None:
        right.append(("LP objective", record.lp_objective))
    if record.misclassified is not None:
        right.append(("Training error", f"{record.misclassified:.1%}"))
    if record.concordance is not None:
        right.append(("Concordance", f"{record.concordance:.3f}"))
    if record.rows.events is None:
        right += [("R-squared", f"{record.rsquared:.3f}"), ("Sum of sq. resid.", record.ssr)]
    right.append(("Comparable pairs", f"{record.comparable:.1%}"))
    return Table.of_facts(left, right)


def _notes(record: Record, model: Model) -> Iterator[str]:
    yield formula_note(record.formula)
    yield proof(record)
    if record.trouble:
        yield f"The answer is the search's alone. CBC was tried, but {record.trouble}."
    if record.misdirected:
        yield misdirection(record)
    yield from record.lp_doubts
    if record.rows.events is not None:
        yield (
            "This is a risk score: the supervised-PC linear predictor was fitted as a stand-in for the times. The "
            "status, the losses and the rank correlations refer to it. Only the concordance refers to the times."
        )
    elif record.precondition:
        yield (
            "Supports were selected on the supervised-PC prediction, and their losses refer to it. The final fit "
            "and 'loss if dropped' are for the response."
        )
    if record.smooth:
        yield (
            "The fit is smoothed: half a mean of isotonic fits on shifted grids, and half a monotone linear "
            "trend. Supports are ranked by its sum of squares plus a penalty on weak rank correlations. Compare "
            "'loss if dropped' with the sum of squares alone."
        )
    if record.bins is not None and not record.smooth:
        yield (
            f"Supports were selected, and their losses are given, on {record.bins} quantile bins of each "
            "predictor. The final fit and 'loss if dropped' are on the raw values."
        )
    if record.average > 1:
        yield f"Fitted values, predictions and R-squared are those of the mean over the {record.average} best supports."
    if record.n_tied > 1:
        yield (
            f"{'At least ' * (record.n_tied == record.n_best)}{record.n_tied} supports tie for the least loss. The one "
            "with the largest rank correlations is shown; the loss does not favour it over the others."
        )
    if record.few_comparable:
        yield comparability(record)
    best = record.supports[0].terms
    for term in model.terms:
        if term.name in best and term.levels is not None and term.indicator is None:
            order = " < ".join(map(str, term.levels[:8])) + " < ..." * (len(term.levels) > 8)
            yield f"{term.name} is ordered as {order}."
    yield "effect: the change in the mean prediction from a predictor's 10th to its 90th percentile."
    yield (
        "The fit statistics are in-sample and follow a selection, so they overstate how well new data will be "
        "predicted. cross_validate() gives an honest estimate."
    )


def proof(record: Record) -> str:
    """What each solver did, and what that proves."""
    among = f"all {record.n_predictors:,} predictors"
    if record.n_candidates < record.n_predictors:
        among = f"the {record.n_candidates:,} screened"
    if record.include:
        among += f", with {', '.join(record.include)} forced in"
    if record.method != "ipir" or record.smooth:
        how = "linprog chose the support"
        if record.method == "ipir":
            how = f"the smoothed fit chose from the {max(SHORTLIST, record.average)} supports of least isotonic loss"
        stopped = " The time limit stopped it early; use screen= or raise time_limit." * (record.status == "time_limit")
        return f"Not proved optimal: {how} among {among}.{stopped}"
    if record.status == "time_limit":
        solver = "CBC" if record.solver == "cbc" else "the search"
        ruled_out = (
            "" if record.share_ruled_out is None else f" had ruled out about {_share(record)} of the supports and"
        )
        return (
            f"Not proved optimal: at the time limit {solver}{ruled_out} had "
            f"proved that no loss among {among} is below {_rounded_down(record.lower_bound)}.{_scope(record)} The best "
            f"found is {cell(record.supports[0].objective)}. Use screen= to keep fewer candidates, or raise time_limit."
        )
    if record.solver == "search":
        route = "branch and bound search"
    elif record.presolve_kept is None:
        route = "CBC, without presolve"
    else:
        route = f"CBC; presolve kept {record.presolve_kept} of {record.n_candidates:,} predictors"
    return f"Proved optimal among {among} ({route}).{_scope(record)}"


def _share(record: Record) -> str:
    return f"{min(record.share_ruled_out or 0.0, 0.9999):.2%}"


def _rounded_down(bound: float) -> str:
    return cell(float(Context(4, ROUND_FLOOR).plus(Decimal(repr(bound)))))


def _scope(record: Record) -> str:
    """What a proof takes as given."""
    given = []
    if record.signs_estimated:
        given.append("these directions, which are the signs of the predictors' own rank correlations")
    elif not record.signs_searched:
        given.append("the stated directions")
    if record.bins is not None:
        given.append("the binned predictors")
    if record.precondition:
        given.append("a stand-in score, not the response")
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
