"""The notes of `effects`."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from sparseiso.analyses.effects.question import LEAST_CORRELATION, Variable, values_of
from sparseiso.core.errors import listing
from sparseiso.design.design import Design
from sparseiso.design.sample import Sample
from sparseiso.linear.curves import MOST_LEVELS

MEANING = (
    "Each row is the effect of going from low to high, with the other rows held fixed. Only those two values are "
    "compared, so a U shape can show no effect there, and has the test of the whole term. A proxy of a cause that is "
    "not in the model can be significant, so this shows no causation."
)
NO_SELECTION = (
    "Nothing was selected, so all the rows were used. Each predictor has a curve, the tests are two-sided, and they "
    "are not adjusted for their number."
)
_WEIGHTS = (
    "Each row is one unit, whatever its weight. If the weights count subjects, these intervals are too wide: give "
    "them as freq_weights instead."
)
_MISSING = (
    "An effect is estimated on the rows where its own variable is observed. A missing value of another variable is "
    "given its mean, given the rest."
)
_MISSING_ROW = (
    "A row that ends in [missing] sets the rows that lack the predictor against its median, or its reference level. It "
    "takes in whatever else goes with being missing, such as other missing values."
)
SHARED = "A predictor with several rows counts once, and its p-values and intervals also allow for their number."
OTHER_CURVES = (
    "Estimates and bands come from unpenalised curves that need not be monotone, and so can differ from the fit that "
    "predict() uses."
)


def by_splits(s: int, n_splits: int, has_covariates: bool) -> str:
    text = (
        f"The p-values and intervals allow for the selection. In each of {n_splits} splits, half the rows chose the "
        "predictors, their signs and their shapes, and the other half tested them: one-sided where there is a sign, "
        f"with Holm's correction for {s}, and 1 if not chosen. "
        "A p-value is twice the median over the splits, which is conservative."
    )
    covariates = " Covariates are cross-fitted: they use all the rows, each half adjusted for what the other chose."
    return text + covariates * has_covariates


def in_full_model(n_candidates: int, n_splits: int) -> str:
    return (
        f"The p-values and intervals allow for the selection. The rows are enough for one model of all {n_candidates} "
        "candidates, so each effect holds them all fixed, and is tested two-sided with Holm's correction for their "
        f"number. The share selected is of {n_splits} fits to half the rows."
    )


def on_new_data(s: int, has_selected: bool) -> str:
    text = "The predictors were fixed before these rows were seen. Each has a curve, and the tests are two-sided."
    return f"{text} Their p-values and intervals allow for there being {s} of them." if has_selected and s > 1 else text


def on_extrapolation(variables: Sequence[Variable], names: Sequence[str], rows: Sample) -> Iterator[str]:
    for variable, name, x in zip(variables, names, values_of(variables, rows.X)):
        least, most = np.fmin.reduce(x), np.fmax.reduce(x)
        if variable.levels is None and least < most and ((variable.ends < least) | (variable.ends > most)).any():
            yield (
                f"In newdata {name!r} does not span the values that are compared, so its effect and its band are "
                "extrapolated. Check its units, or give contrasts within its range there."
            )


def on_levels(design: Design, variables: Sequence[Variable]) -> Iterator[str]:
    for variable in variables:
        term, codes = design.terms[variable.columns[0]], design.unprepared.X[:, variable.columns[0]]
        if term.unordered and (n_levels := len(np.unique(codes[~np.isnan(codes)]))) > MOST_LEVELS:
            yield (
                f"{term.name!r} has {n_levels} levels. The {MOST_LEVELS} commonest are shown, against the commonest "
                "of all, and the others are pooled in the model."
            )


def on_stand_ins(clusters: pd.DataFrame) -> Iterator[str]:
    if (clusters["members"].map(len) > 1).any():
        yield (
            f"A stand-in has a rank correlation of at least {LEAST_CORRELATION} with a selected predictor, in either "
            "direction. A predictor's own row holds its stand-ins fixed, so it shows what the predictor adds to them. "
            "The cluster's p-value is for none of its members having an effect."
        )


def on_absent_stand_ins(names: Sequence[str], variables: Sequence[Variable], present: Collection[int]) -> Iterator[str]:
    if absent := sorted({column for variable in variables for column in variable.stand_ins} - set(present)):
        yield (
            f"newdata lacks {listing(names[column] for column in absent)}, so the effect of a predictor that they "
            "stand in for may be theirs. Add them to newdata to hold them fixed."
        )


def doubts(table: pd.DataFrame, alpha: float, is_split: bool) -> Iterator[str]:
    seldom = (table["selected_share"] < 0.5) & is_split
    if seldom.any():
        yield (
            "The effect of a predictor that under half the splits chose is not bounded. It may have none, or others "
            "may stand in for it; see stability()."
        )
    if (unbounded := np.isinf(table["ci_upper"]) & ~seldom).any():
        yield (
            f"The rows cannot bound the effect of {listing(table.index[unbounded])}. That happens where an effect "
            "rests on one row or one group, where it separates the outcomes or a level has no events, where other "
            "terms determine it, and where it is a mean over an interaction that has an empty cell."
        )
    if (apart := (table["pvalue"] < alpha) != (table["ci_lower"] * table["ci_upper"] > 0)).any():
        gains = "one learnt shape, " * is_split + "Holm's steps, or the likelihood ratio near separation"
        yield (
            f"For {listing(table.index[apart])} the p-value and the interval disagree. The p-value can gain from "
            f"{gains}. The interval must hold for any shape and any other effects, and is wider."
        )


def on_rows(rows: Sample, variables: Sequence[Variable]) -> Iterator[str]:
    clustered = ", clustered by group," if rows.groups is not None else ""
    yield (
        f"Variances are robust{clustered} and corrected for leverage, with Satterthwaite's degrees of freedom. For a "
        "number, low and high are by default its 10th and 90th training percentiles."
    )
    if (rows.w != 1).any():
        yield _WEIGHTS
    if np.isnan(rows.X).any() or np.isnan(rows.given.Z).any():
        yield _MISSING
    if any(np.isnan(variable.ends).any() for variable in variables):
        yield _MISSING_ROW


def pooled(n_tables: int) -> str:
    return (
        f"The effects of {n_tables} imputed tables are pooled by Rubin's rules. The missing information is the share "
        "of an effect's variance that is due to the missing values. It is assumed that they are missing at random."
    )
