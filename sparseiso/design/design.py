"""A formula and a data frame, as a sample with names."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arguments import one_of
from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.errors import InputError, listing
from sparseiso.core.limits import check_level_count, check_table_size
from sparseiso.core.parallel import collector_paused
from sparseiso.design import coding, parse
from sparseiso.design.aligned import KeptTable, group_codes, refuse_as_groups, spare_codes
from sparseiso.design.covariates.adjust import AdjustReader, check_coding, check_offset
from sparseiso.design.covariates.columns import CovariateCoding
from sparseiso.design.expressions.resolve import compile_expression
from sparseiso.design.frame import Frame, quoted, suggest
from sparseiso.design.imputation import N_IMPUTATIONS, check_imputable
from sparseiso.design.incomplete import KEEPING_ROWS, MISSING, complete_rows, filling_kinds
from sparseiso.design.inputs import Inputs
from sparseiso.design.parse import Piece
from sparseiso.design.preparation import Preparation
from sparseiso.design.repeats import as_trials, repeated, weights_and_copies
from sparseiso.design.response import Response, grouped_response, is_grouped, learn_response
from sparseiso.design.sample import Recipe, Sample
from sparseiso.design.terms import Source, Term, columns_of, read, term_matrix, with_averages
from sparseiso.families.abilities import Survival

_LEAST_NUMBERED = 20  # in a shorter table, a column of 1, 2, 3, ... may well be the doses of an experiment


@dataclass(frozen=True)
class Design:
    formula: str
    response: Response
    terms: tuple[Term, ...]
    directions: dict[int, str]  # from increasing(), decreasing() and free()
    written_out: bool  # whether the formula names every predictor, with no `.`
    covariates: tuple[Term, ...]  # the variables of `adjust`
    adjust: str | None
    unprepared: Sample  # for resampling, which prepares each part by itself
    preparation: Preparation
    sample: Sample  # prepared
    index: pd.Index  # of all the user's rows
    complete: Bools  # over `index`
    places: Ints  # where the complete rows are in `index`, each repeated for every row that it stands for
    weighted: Bools  # over `places`: which are in `sample`
    idle: Sample  # the complete rows of weight 0
    weights: str | None  # the column's name; "" for an array
    freq_weights: str | None  # the same
    groups: str | None  # the same
    spare: dict[str, np.ndarray]  # unused columns, as codes, for groups= to name
    originals: dict[str, Floats]  # the numeric columns that expressions use, over `places`
    table: KeptTable

    @cached_property
    def names(self) -> list[str]:
        return [term.name for term in self.terms]

    @cached_property
    def factors(self) -> list[int]:
        """The positions of the predictors that have three or more levels in no order."""
        return [k for k, term in enumerate(self.terms) if term.unordered]

    def refuse_factors(self, smooth_advice: str) -> None:
        """For a method that needs every predictor to have an order."""
        for term in (self.terms[k] for k in self.factors):
            levels, name = term.levels or (), quoted(term.name)
            raise InputError(
                f"{term.name!r} is a factor with {len(levels):,} levels and no order ({listing(levels)}). Order it "
                f"with pandas.Categorical(..., ordered=True), write C({name}) for an indicator of each level, or leave "
                f"it out with '- {name}'. The smooth fit takes it as it is: {smooth_advice}."
            )

    @property
    def name_order(self) -> Ints:
        return np.argsort(sorted(range(len(self.terms)), key=self.names.__getitem__))

    @property
    def sample_rows(self) -> Ints:
        """Where the sample's rows are in the user's data."""
        return self.places[self.weighted]

    def inputs(self, columns: Sequence[int], preparation: Preparation | None = None) -> Inputs:
        """How to read these predictors, and the covariates, from other data."""
        return Inputs(
            tuple(self.terms[k] for k in columns), self.covariates, (preparation or self.preparation).on(columns)
        )

    def ranges(self, columns: Sequence[int]) -> dict[str, tuple[float, float]]:
        """Of each numeric column that these predictors, or the covariates, are made from."""
        rows = self.unprepared
        variables = [(self.terms[k], rows.X[:, k]) for k in columns]
        variables += zip(self.covariates, () if rows.raw is None else rows.raw.T)
        values = {term.source: x for term, x in variables if isinstance(term.source, str) and term.levels is None}
        used = {name for term, _ in variables for name in columns_of(term.source)}
        values |= {name: x[self.weighted] for name, x in self.originals.items() if name in used}
        return {str(name): (float(np.fmin.reduce(x)), float(np.fmax.reduce(x))) for name, x in values.items()}

    @property
    def first_copies(self) -> Ints:
        """For each complete row of the user's data, where it is among the rows of `sample` and then those of `idle`."""
        in_parts = np.argsort(np.argsort(~self.weighted, kind="stable"))
        return in_parts[np.diff(self.places, prepend=-1) > 0]

    def on_complete_rows(self, fitted: Floats, idle: Floats) -> Floats:
        return np.concatenate([fitted, idle])[self.first_copies]

    def on_sample_rows(self, values: pd.Series) -> pd.Series:
        """From a value for each complete row of the user's data."""
        return values.iloc[np.searchsorted(np.flatnonzero(self.complete), self.sample_rows)]

    @property
    def observed(self) -> Floats:
        """The response of each complete row of the user's data; for grouped trials, the share of events."""
        values = self.on_complete_rows(self.sample.y, self.idle.y)
        if self.response.is_grouped:
            rows, copies = np.unique(self.sample_rows, return_counts=True)
            events = np.bincount(self.sample_rows, self.sample.y)[rows]
            values[np.searchsorted(np.flatnonzero(self.complete), rows)] = events / copies
        return values

    def locate(self, argument: str, names: Iterable[object]) -> list[int]:
        """The positions of predictors named as in the results, or as in a formula."""
        position = {name: k for k, name in enumerate(self.names)}
        found = []
        for name in map(str, names):
            spellings = (key for key in position if key.replace(" ", "") == name.replace(" ", "") and "(" in key)
            key = name if name in position else parse.column_in(name) or next(spellings, name)
            if key not in position:
                raise InputError(
                    f"{argument} names {name!r}, which is not a predictor in the formula. {suggest(key, position)}"
                )
            found.append(position[key])
        return found


@collector_paused()
def build_design(
    formula: str,
    data: object,
    environment: Any,
    *,
    weights: object = None,
    freq_weights: object = None,
    positive: object = None,
    missing: str = MISSING[0],
    family: str = "auto",
    adjust: str | None = None,
    groups: object = None,
) -> Design:
    one_of("missing", missing, MISSING)
    whole = _checked_frame(data)
    reader = AdjustReader(whole, environment)
    if adjust is not None:
        reader.read(adjust)
    written = _read_formula(
        formula, reader, _set_aside(whole, weights if isinstance(weights, str) else None, freq_weights, groups)
    )
    if isinstance(groups, str):
        refuse_as_groups(groups, written.predictors)
    has_weights = weights is not None or freq_weights is not None
    grouped = (has_weights or len(written.outcomes) > 1) and is_grouped(
        written.response, written.outcomes, whole, family
    )
    w, copies = weights_and_copies(whole, weights, freq_weights, written.outcomes if grouped else ())
    complete = complete_rows(whole, written.outcomes, written.predictors + written.covariates, w, missing)
    places = repeated(np.flatnonzero(complete), w, copies)
    check_table_size(len(places), len(written.predictors))
    weighted = w[places] > 0
    if not len(used := places[weighted]):
        raise InputError("weights is zero on every complete row. Give at least two rows a positive weight.")
    written = written.learnt(whole, used)
    frame = _rows_at(whole, places, written.columns)
    terms, directions = _learn_terms(written.pieces, written.predictors, frame)
    if grouped:
        response = grouped_response(written.response, written.outcomes, positive, family)
    else:
        response = learn_response(
            written.response, written.outcomes, frame, weighted, positive, family, written.causes, weights is not None
        )
    rows = Sample(response.family, term_matrix(terms, frame), _outcome(response, frame, places, weighted), w[places])
    _refuse_row_numbers(written.pieces, terms, rows.X, places, whole.data.index)
    covariates = reader.terms(written.covariates, frame, weighted)
    if adjust is not None:
        rows = replace(rows, raw=term_matrix(covariates, frame))
    rows, preparation = _with_recipe(rows, terms, reader, covariates, missing)
    unprepared = rows if weighted.all() else rows.take(weighted)
    if groups is not None:
        values = whole[groups] if isinstance(groups, str) else groups
        unprepared = replace(unprepared, groups=group_codes(values, whole.data.index, used))
    return Design(
        formula=formula,
        response=response,
        terms=with_averages(terms, frame, rows.X, rows.w),
        directions=directions,
        written_out=not any(piece.swept for piece in written.pieces),
        covariates=covariates,
        adjust=adjust,
        unprepared=unprepared,
        preparation=preparation,
        sample=preparation.apply(unprepared),
        index=whole.data.index,
        complete=complete,
        places=places,
        weighted=weighted,
        idle=preparation.apply(rows.take(~weighted)),
        weights=_name_of(weights),
        freq_weights=_name_of(freq_weights),
        groups=_name_of(groups),
        table=KeptTable(data),
        originals=_originals(frame, (*terms, *covariates)),
        spare=spare_codes(whole, {column for source in written.predictors for column in columns_of(source)}),
    )


def _originals(frame: Frame, terms: Sequence[Term]) -> dict[str, Floats]:
    names = {name for term in terms if not isinstance(term.source, str) for name in columns_of(term.source)}
    return {
        name: frame.floats([frame.position[name]])[:, 0].copy()
        for name in sorted(names)
        if frame.is_plain[frame.position[name]]
    }


def _rows_at(whole: Frame, places: Ints, columns: Collection[str]) -> Frame:
    if np.array_equal(places, np.arange(len(whole))):
        return whole
    rows, which = np.unique(places, return_inverse=True)
    part = whole.part(np.isin(np.arange(len(whole)), rows), columns)
    return part if len(rows) == len(places) else Frame(part.data.iloc[which])


def _outcome(response: Response, frame: Frame, places: Ints, weighted: Bools) -> Any:
    outcome = response.outcome(frame, idle=~weighted)
    if response.is_grouped:
        outcome = np.where(weighted, as_trials(outcome, places), outcome)
        if not np.ptp(outcome[weighted]):
            raise InputError(f"{response.name!r} has only events, or none. There is nothing to explain.")
    response.family.check(outcome[weighted])
    return outcome


def _refuse_row_numbers(pieces: list[Piece], terms: Sequence[Term], X: Floats, places: Ints, index: pd.Index) -> None:
    """Under `.`: a column that counts the rows from 0 or 1, as they stand or as they stood before a split."""
    if places[-1] < _LEAST_NUMBERED or len(terms) == 1:
        return
    swept = {piece.name for piece in pieces if piece.swept}
    for numbers in [places, *([index.to_numpy()[places]] if pd.api.types.is_integer_dtype(index) else [])]:
        for k in np.flatnonzero(np.isin(X[0] - numbers[0], (0, 1))).tolist():
            if terms[k].name in swept and terms[k].levels is None and np.ptp(numbers) and not np.ptp(X[:, k] - numbers):
                name = quoted(terms[k].name)
                raise InputError(
                    f"'.' would take in the column {terms[k].name!r}, which only numbers the rows. Leave it out with "
                    f"'- {name}'; or if it is a real predictor, name it with '+ {name}'."
                )


def _set_aside(frame: Frame, *arguments: object) -> list[str]:
    """The columns that `.` leaves out: those that arguments name, or pass as in ``groups=data["patient"]``."""
    names = [given for given in arguments if isinstance(given, str)]
    passed = [given for given in arguments if isinstance(given, pd.Series) and str(given.name) in frame]
    return names + [str(given.name) for given in passed if given.equals(frame[str(given.name)])]


def _name_of(column: object) -> str | None:
    return None if column is None else column if isinstance(column, str) else ""


@dataclass(frozen=True)
class _Written:
    """What a call names, each as a column or as code."""

    response: str
    outcomes: list[Source]
    pieces: list[Piece]  # one for each of `predictors`
    predictors: list[Source]
    covariates: list[Source]
    causes: dict[str, Any]  # Surv's `cause` and `censored`, if given

    @property
    def sources(self) -> list[Source]:
        return self.outcomes + self.predictors + self.covariates

    @property
    def endings(self) -> list[Source]:
        """The response less any start time, which is known at entry and so may be a predictor."""
        return self.outcomes[-2:]

    @cached_property
    def columns(self) -> dict[str, None]:
        return dict.fromkeys(column for source in self.sources for column in columns_of(source))

    def learnt(self, frame: Frame, rows: Ints) -> "_Written":
        """The same, with transforms such as center() having seen the rows."""

        def learn(sources: list[Source]) -> list[Source]:
            return [
                s if isinstance(s, str) else s.learn(frame, rows[~s.missing_in_training(frame)[rows]]) for s in sources
            ]

        return replace(
            self, outcomes=learn(self.outcomes), predictors=learn(self.predictors), covariates=learn(self.covariates)
        )


def _read_formula(formula: str, reader: AdjustReader, set_aside: list[str]) -> _Written:
    """`.` leaves out the columns of the response and the covariates, and those `set_aside`."""
    frame = reader.frame
    left, right = parse.split_sides(formula, frame)
    name, left_pieces, causes = parse.response(left, frame)
    outcomes = [_source(piece, frame, reader.environment) for piece in left_pieces]
    covariates = [_source(piece, frame, reader.environment) for piece in reader.pieces]
    reserved = {column for source in outcomes + covariates for column in columns_of(source)}
    pieces = parse.predictors(right, frame, {*reserved, *set_aside})
    check_table_size(len(frame), len(pieces))
    written = _Written(
        name, outcomes, pieces, [_source(piece, frame, reader.environment) for piece in pieces], covariates, causes
    )
    _check_predictors(pieces, written.predictors, written.endings)
    _check_covariates(written)
    frame.refuse_duplicates(written.columns)
    return written


def _check_covariates(written: _Written) -> None:
    for covariate in written.covariates:
        own = set(columns_of(covariate))
        if any(set(columns_of(outcome)) <= own for outcome in written.endings):
            raise InputError(f"adjust uses {listing(sorted(own))}, and so the response. Leave that out of adjust.")
        for piece, source in zip(written.pieces, written.predictors):
            if not piece.swept and set(columns_of(source)) == own:
                raise InputError(
                    f"{piece.name!r} is both a predictor and a covariate in adjust. Keep it in one of them."
                )


def _with_recipe(
    rows: Sample, terms: tuple[Term, ...], reader: AdjustReader, covariates: tuple[Term, ...], missing: str
) -> tuple[Sample, Preparation]:
    """The rows with their recipe and strata, and the preparation learnt from the rows of positive weight."""
    weighted = rows.w > 0
    imputes = missing in KEEPING_ROWS
    kinds = filling_kinds(terms, rows.X[weighted]) if imputes else None
    recipe = Recipe(keeps_missing=True) if missing == "level" else Recipe(kinds)
    if any(term.unordered for term in terms):
        recipe = replace(recipe, n_levels=np.array([len(term.levels or ()) * term.unordered for term in terms]))
    if rows.raw is not None:
        kinds = filling_kinds(covariates, rows.raw[weighted]) if imputes else None
        recipe = replace(recipe, covariate_kinds=kinds, adjustment=reader.formula(covariates))
    if missing == "multiple":
        check_imputable(rows.n)
        ids: dict[frozenset[str], int] = {}
        own, of_covariates = (
            np.array([ids.setdefault(frozenset(columns_of(term.source)), len(ids)) for term in part], int)
            for part in (terms, covariates)
        )
        recipe = replace(recipe, n_imputations=N_IMPUTATIONS, predictor_sources=own, covariate_sources=of_covariates)
    rows = replace(rows, recipe=recipe)
    preparation = Preparation.learn(rows if weighted.all() else rows.take(weighted))
    if isinstance(preparation.coding, CovariateCoding) and rows.raw is not None:
        raw = preparation.fill(rows.X[:0], rows.raw)[1]
        check_coding(preparation.coding, raw[weighted])
        check_offset(preparation.coding.apply(raw).offset, rows.family)
        if reader.strata:
            if not isinstance(family := rows.family, Survival):
                raise InputError(f"strata() is for Surv(time, event), and {family.response!r} is not. Use C() instead.")
            rows = replace(rows, outcome=family.stratified(rows.outcome, preparation.coding.formula.stratum(raw)))
    return rows, preparation


def _checked_frame(data: object) -> Frame:
    frame = Frame(data)
    if not len(frame) or not frame.names:
        raise InputError(
            f"data is empty: it has {len(frame)} rows and {len(frame.names)} columns. Check how it was read."
        )
    return frame


def _source(piece: Piece, frame: Frame, environment: Any) -> Source:
    return piece.name if piece.is_column else compile_expression(piece.name, frame, environment).suited_to(frame)


def _check_predictors(pieces: list[Piece], sources: list[Source], outcomes: list[Source]) -> None:
    if not pieces:
        raise InputError("The formula leaves no predictors. Name some, or use '.' on data that has other columns.")
    for piece, source in zip(pieces, sources):
        if piece.swept and piece.name.startswith("Unnamed: "):
            raise InputError(
                f"'.' would take in the column {piece.name!r}, which had no header in its file: it is probably row "
                f"numbers or empty. Read the file with index_col=0, or leave it out with '- {quoted(piece.name)}'."
            )
        # A response such as I(after - before) may be explained by `before`, but not by itself.
        if not piece.swept and any(set(columns_of(outcome)) <= set(columns_of(source)) for outcome in outcomes):
            raise InputError(
                f"The predictor {piece.name!r} is made from the response. Remove it from the right-hand side."
            )


def _learn_terms(pieces: list[Piece], sources: list[Source], frame: Frame) -> tuple[tuple[Term, ...], dict[int, str]]:
    terms: list[Term] = []
    directions: dict[int, str] = {}
    for piece, source in zip(pieces, sources):
        first = len(terms)
        if piece.indicators:
            levels = tuple(map(coding.spelt, coding.observed_levels(read(source, frame))))
            check_level_count(f"C({piece.name})", len(levels))
            check_table_size(len(frame), max(len(pieces), len(terms)) + len(levels))
            if not levels:
                raise InputError(f"Every value of {piece.name!r} is missing. Leave it out.")
            shown = range(len(levels) == 2, len(levels))  # of two levels, one indicator says it all
            terms += [Term(f"C({piece.name})[{levels[k]}]", source, levels, k) for k in shown]
        elif piece.is_column and frame.is_plain[frame.position[piece.name]]:
            terms.append(Term(piece.name, source))
        else:
            found, unordered = coding.predictor_levels(read(source, frame), piece.name)
            terms.append(Term(piece.name, source, found, unordered=unordered))
        # increasing(.) is a direction for all, and passes factors by.
        if piece.direction and not (piece.swept and terms[-1].unordered):
            directions |= dict.fromkeys(range(first, len(terms)), piece.direction)
    return tuple(terms), directions
