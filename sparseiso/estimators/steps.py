"""What a fit did besides selecting and fitting. Each step writes its own note, and says which bounds it voids."""

from dataclasses import dataclass, replace

THEOREMS = ("l2_error", "support_recovery")
ALL_BOUNDS = (*THEOREMS, "prediction_error")
_GAPPY_COLUMNS_SHOWN = 10


@dataclass(frozen=True)
class Step:
    name: str
    voids: tuple[str, ...] = ()  # rows of the consistency-bound report
    because: str = ""  # completes "The bound does not apply, because ..."
    note: str = ""  # for the summary
    given: str = ""  # completes "The proof holds for ..."
    chooser: str = ""  # completes "Not proved optimal: ...", if the step chose the support


def oriented(estimated: bool, searched: bool) -> Step:
    if estimated:
        given = "these directions, which are the signs of the predictors' own rank correlations"
        return Step("oriented", THEOREMS, "directions were estimated", given=given)
    return Step("oriented", given="" if searched else "the stated directions")


def forced() -> Step:
    return Step("forced", THEOREMS, "predictors were forced in")


def screened() -> Step:
    return Step("screened", THEOREMS, "the candidates were screened")


def binned(bins: int, ranks_supports: bool = True) -> Step:
    note = (
        f"Supports were selected, and their losses are given, on {bins} quantile bins of each predictor. The final "
        "fit and 'loss if dropped' are on the raw values."
    )
    return Step(
        "binned", THEOREMS, "the predictors were binned", note if ranks_supports else "", "the binned predictors"
    )


def preconditioned(fits_response: bool) -> list[Step]:
    """Selection on a stand-in score. Where the response has no exact fit, that score is also what is fitted."""
    step = Step(
        "preconditioned", THEOREMS, "the response was pre-conditioned", given="a stand-in score, not the response"
    )
    if fits_response:
        note = (
            "Supports were selected on the supervised-PC prediction, and their losses refer to it. The final fit and "
            "'loss if dropped' are for the response."
        )
        return [replace(step, note=note)]
    note = (
        "This is a risk score: the supervised-PC linear predictor was fitted as a stand-in for the times. The status, "
        "the losses and the rank correlations refer to it. Only the concordance refers to the times."
    )
    return [step, Step("stood in", note=note)]


def shortlisted_on_stand_in(fits_response: bool) -> list[Step]:
    note = "The candidates and the shortlist were found on the supervised-PC prediction."
    return [Step("shortlisted on a score", note=note), *preconditioned(fits_response)[1:]]


def shortlisted_on_bins(bins: int) -> Step:
    return Step("shortlisted on bins", note=f"The shortlist was found on {bins} quantile bins of each predictor.")


def smoothed(n_supports: int, n_candidates: int, family_notes: tuple[str, ...]) -> Step:
    note = (
        "The fit is smooth: a monotone function that departs from a line, by curves and interactions, as far as the "
        "data support. A direction that was not stated is the sign given the other predictors."
    )
    chooser = f"the smooth fit weighed {n_supports} supports by their evidence, made of {n_candidates} candidates from"
    if n_supports == 1:
        chooser = "the smooth fit had no choice of support"
    return Step(
        "smooth", ALL_BOUNDS, "the fit is averaged or smoothed", " ".join([note, *family_notes]), chooser=chooser
    )


def averaged(count: int, mean: str = "mean") -> Step:
    note = f"Fitted values, predictions and R-squared are those of the {mean} over the {count} best supports."
    return Step("averaged", ALL_BOUNDS, "the fit is averaged or smoothed", note)


def averaged_with_additive(n_supports: int, n_candidates: int, has_net: bool) -> Step:
    net = ", and a sparse linear model that may draw on other columns" if has_net else ""
    note = (
        f"Predictions average {n_supports} supports, by weight, with an additive model of all {n_candidates} "
        f"candidates{net}. They need every predictor that is listed as used, and are monotone in each. The selected "
        "predictors are only the support of most weight."
    )
    return Step("averaged", ALL_BOUNDS, "the fit is averaged or smoothed", note)


def adjusted(formula: str) -> Step:
    note = (
        f"Adjusted for {' '.join(formula.split())}. The covariates are always in the model and need not be monotone. "
        "The "
        "selection, the directions and the rank correlations are given them."
    )
    return Step("adjusted", note=note)


def separated(covariates: str, levels: str, prior_sd: float) -> Step:
    """`levels` names those that are known to be the cause, if any."""
    where = f"The rows with {levels} have" if levels else "Some rows that it singles out have"
    note = (
        f"The covariate {covariates} separates the outcomes. {where} no events, only events, or only the most extreme "
        f"outcome, so the likelihood has no maximum. A normal prior with a standard deviation of {prior_sd:g} on the "
        "log scale keeps the estimate finite, and its size rests on that prior. Merge rare levels, or simplify adjust."
    )
    return Step("separated", note=note)


def eventless_strata(strata: str) -> Step:
    note = (
        f"The rows with {strata} have no events. Such a stratum adds nothing to the fit, and its survival curve stays "
        "at 1. Merge it with another, or make it a covariate."
    )
    return Step("separated", note=note)


def codes_as_amounts(response: str, lowest: int, highest: int) -> Step:
    note = (
        f"{response} has only the whole numbers {lowest} to {highest}, which are read as amounts. If they are codes of "
        f"classes, compare one with the rest, as in I({response} == {highest}); if ordered levels, use "
        "family='ordinal'. family='gaussian' confirms that they are amounts."
    )
    return Step("codes as amounts", note=note)


def counts_without_family(response: str) -> Step:
    note = (
        f"{response} has only whole numbers and the offset is a logarithm, as in a model of rates, but it is not "
        "fitted as a count. For counts with an exposure, use family='poisson'."
    )
    return Step("counts without a family", note=note)


def imputed(counts: dict[str, int], n_cells: int, n_rows: int) -> Step:
    """`counts` has the gaps in each column that has any, most first."""
    note = "No value was missing."
    if counts:
        total = sum(counts.values())
        where = ", ".join(f"{name} ({count:,})" for name, count in list(counts.items())[:_GAPPY_COLUMNS_SHOWN])
        if len(counts) > _GAPPY_COLUMNS_SHOWN:
            where += f" and {len(counts) - _GAPPY_COLUMNS_SHOWN:,} more columns"
        note = f"Imputed: {total:,} missing values ({total / n_cells:.1%} of all), in {n_rows:,} rows: {where}."
    note += " A gap, here or in new data, is filled with the training median or commonest level."
    return Step("imputed", ALL_BOUNDS if counts else (), "gaps were filled in", note)


def grouped(count: int) -> Step:
    note = f"The rows are in {count:,} groups, which every resampling and test keeps whole. The fit weighs each row."
    return Step("grouped", ALL_BOUNDS, "the rows of a group are not independent", note)


def weighted() -> Step:
    return Step("weighted", ALL_BOUNDS, "the rows are weighted")


def learnt_terms() -> Step:
    return Step("learnt terms", ALL_BOUNDS, "a term's definition was learnt from the data")
