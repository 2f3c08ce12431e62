"""What a summary, or a warning, says of the data behind a fit of either kind."""

from collections.abc import Iterator, Mapping, Sequence

from sparseiso.core.errors import listing
from sparseiso.design.frame import quoted
from sparseiso.linear.separation import PRIOR_SD
from sparseiso.model.model import Model
from sparseiso.model.record import Doubts, Imputation, Level, Record

# As many as fit in about two lines.
_COLUMNS_SHOWN = 10
_LEVELS_SHOWN = 5
_ORDER_SHOWN = 8


def about_data(record: Record, model: Model) -> Iterator[str]:
    response = model.response.name
    if record.adjust is not None:
        yield f"Adjusted for {' '.join(record.adjust.split())}."
    if record.doubts.codes is not None:
        lowest, highest = record.doubts.codes
        yield (
            f"{quoted(response)} has only the whole numbers {lowest} to {highest}, which are read as amounts. If they "
            "are codes of classes, use family='multinomial'; if ordered levels, family='ordinal'. family='gaussian' "
            "confirms that they are amounts."
        )
    if record.doubts.looks_like_rate:
        yield (
            f"{response} has only whole numbers and the offset is a logarithm, as in a model of rates, but it is not "
            "fitted as a count. For counts with an exposure, use family='poisson'."
        )
    if record.doubts.weights_look_like_counts:
        yield (
            "The weights are whole numbers, and are read as relative: each row is one observation. If they count "
            "identical rows, pass them as freq_weights= instead."
        )
    yield from separation(record.doubts)
    if record.own_effect is not None and record.own_effect.n_values:
        yield (
            f"Kept: {_counted(record.own_effect)}. A predictor's missing values have an effect of their own, which is "
            "shrunk toward that of its median or average level."
        )
    if record.imputation is not None and record.imputation.n_values and record.n_imputations:
        yield (
            f"Imputed {record.n_imputations} times: {_counted(record.imputation)}. One model was fitted to all the "
            "tables, and effects() pools them by Rubin's rules. A missing value in new data is given the training "
            "median or commonest level."
        )
    elif record.imputation is not None and record.imputation.n_values:
        whose = "A missing value" if record.own_effect is None else "A covariate's missing value"
        yield (
            f"Imputed: {_counted(record.imputation)}. {whose}, here or in new data, is given the training median or "
            "commonest level."
        )
    if record.n_groups is not None:
        yield f"The rows are in {record.n_groups:,} groups, which every resampling and test keeps whole."
    for term in model.terms:
        if term.name in record.selected and term.levels is not None and term.indicator is None and not term.unordered:
            more = " < ..." if len(term.levels) > _ORDER_SHOWN else ""
            yield f"{term.name} is ordered as {' < '.join(map(str, term.levels[:_ORDER_SHOWN]))}{more}."


def separation(doubts: Doubts) -> Iterator[str]:
    if doubts.separating:
        levels = _any_of([(level,) for level in doubts.separated_levels])
        where = f"The rows with {levels} have" if levels else "Some rows that it singles out have"
        yield (
            f"The covariate {listing(doubts.separating)} separates the outcomes. {where} no events, only events, or "
            "only the most extreme outcome, so the likelihood has no maximum. A normal prior with a standard deviation "
            f"of {PRIOR_SD:g} on the log scale keeps the estimate finite, and its size rests on that prior. Merge rare "
            "levels, or simplify adjust."
        )
    if doubts.eventless_strata:
        yield (
            f"The rows with {_any_of(doubts.eventless_strata)} have no events. Such a stratum adds nothing to the fit, "
            "and its predicted risk stays at 0. Merge it with another, or make it a covariate."
        )


def _any_of(cells: Sequence[Sequence[Level]]) -> str:
    named = [" and ".join(f"{name} = {repr(value).removesuffix('.0')}" for name, value in cell) for cell in cells]
    hidden = len(named) - _LEVELS_SHOWN
    return " or ".join(named[:_LEVELS_SHOWN]) + (f" or {hidden:,} more" if hidden > 0 else "")


def _counted(found: Imputation) -> str:
    where = ", ".join(f"{name} ({count:,})" for name, count in list(found.by_column.items())[:_COLUMNS_SHOWN])
    if found.n_columns > _COLUMNS_SHOWN:
        where += f" and {found.n_columns - _COLUMNS_SHOWN:,} more columns"
    return f"{found.n_values:,} missing values ({found.share:.1%} of all), in {found.n_rows:,} rows: {where}"


def about_humps(humped: Mapping[str, str]) -> Iterator[str]:
    """`humped` has each candidate's name, and how a formula writes it."""
    if not humped:
        return
    names = list(humped)[:_COLUMNS_SHOWN]
    more = f" and {len(humped) - len(names):,} more" if len(humped) > len(names) else ""
    verb = "rises and falls" if len(humped) == 1 else "rise and fall"
    written = " + ".join(f"free({humped[name]})" for name in names)
    by_name = ", ".join(f"{str(name)!r}: 'free'" for name in names)
    yield (
        f"{', '.join(names)}{more} clearly {verb}, which a monotone fit cannot follow. Write {written} in the formula, "
        f"or pass direction={{{by_name}}}."
    )
