"""A fit in sentences, for a reader who has no Python: what it is, which rows it used, and how it was made."""

from collections.abc import Iterator, Sequence
from typing import Any

from sparseiso.families.base import Family
from sparseiso.model.record import ExactRecord, Record, RowCounts

_MOST_NAMED = 12
_WAYS = {"increasing": "rises with {}", "decreasing": "falls with {}", "free": "varies with {}"}


def joined(names: Sequence[str]) -> str:
    names = [*names[:_MOST_NAMED], *[f"{len(names) - _MOST_NAMED} more"] * (len(names) > _MOST_NAMED)]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def finding(record: Record, family: Family[Any]) -> str:
    best = record.supports[0]
    names = {way: [name for name, own in zip(best.terms, best.directions) if own == way] for way in _WAYS}
    clauses = "; it ".join(_WAYS[way].format(joined(own)) for way, own in names.items() if own)
    chosen = f", which chose among {record.n_predictors:,} candidates" if record.has_selected else ""
    more = len(record.directions) - len(best.terms)
    others = f" (its predictions draw on {more} more)" if more > 0 else ""
    return f"In this model of {record.rows.nobs:,} rows{chosen}, {family.subject()} {clauses}{others}."


def rows_used(rows: RowCounts) -> str:
    text = f"The model was fitted to {rows.nobs:,} rows"
    text += f", with {rows.counts['events']:,} events." if "events" in rows.counts else "."
    text += f" Another {rows.dropped:,} were dropped for missing values." if rows.dropped else " None was dropped."
    if rows.zero_weight:
        text += f" Left out for a weight of 0 were {rows.zero_weight:,}."
    if rows.weights is not None:
        text += f" The rows were weighted{f' by {rows.weights}' * bool(rows.weights)}."
    return text + " Each counts for as many as it stands for." * (rows.freq_weights is not None)


def method(record: Record, family: Family[Any]) -> Iterator[str]:
    s = len(record.selected)
    yield f"We modelled {family.response} by sparse isotonic regression (Gamarnik and Gaudio, 2019)."
    if isinstance(record, ExactRecord):
        yield f"The fit is the monotone step function of least {record.loss} loss."
    else:
        yield (
            f"The fit is a {family.words.linear} model whose terms are smooth curves, shrunk toward straight lines by "
            "their marginal likelihood, and monotone unless a predictor is a factor or was declared free."
        )
    if record.has_selected:
        how = "as those nearest to a reference model of all the promising ones"
        if record.two_stage:
            how = f"by the linear programme {record.two_stage.upper()}"
        elif isinstance(record, ExactRecord):
            how = "by an exact search" + ", which its time limit stopped" * (record.status == "time_limit")
        screened = f", screened to {record.n_candidates:,}" * (record.n_candidates < record.n_predictors)
        yield f"Of {record.n_predictors:,} candidate predictors{screened}, {s} were selected {how}."
    else:
        yield "The predictors were prespecified."
    if record.include:
        yield f"Forced into the model were {joined(record.include)}."
    if record.preconditioned:
        yield "The selection was made on the response as supervised principal components predict it."
    if record.is_averaged:
        yield f"Predictions are averaged over several models, which use {len(record.directions)} predictors in all."
    if record.adjust:
        yield f"The model was adjusted for {' '.join(record.adjust.split())}."
    if record.n_groups:
        yield f"The rows came in {record.n_groups:,} groups, which every resampling and test kept together."
    yield from _missing(record)


def _missing(record: Record) -> Iterator[str]:
    if record.n_imputations:
        yield f"Missing values were imputed {record.n_imputations} times, and effects were pooled by Rubin's rules."
    elif record.imputation is not None and record.imputation.n_values:
        yield f"The median or the commonest level was imputed for {record.imputation.n_values:,} missing values."
    if record.own_effect is not None and record.own_effect.n_values:
        yield "A predictor's missing values had an effect of their own."
    if record.rows.dropped:
        yield f"We dropped {record.rows.dropped:,} incomplete rows."
