"""A formula and a data frame, as a sample with names."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arguments import one_of
from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.errors import InputError, MissingDataWarning, warn
from sparseiso.core.garbage import collector_paused
from sparseiso.core.limits import MAX_SURVIVAL_ROWS, check_level_count, check_table_size
from sparseiso.formula import coding, parse
from sparseiso.formula.aligned import read_weights
from sparseiso.formula.frame import Frame, is_plain_number, quoted, suggest
from sparseiso.formula.parse import Piece
from sparseiso.formula.resolve import compile_expression
from sparseiso.formula.response import Response, learn_response
from sparseiso.formula.spare import spare_codes
from sparseiso.formula.terms import Source, Term, columns_of, read, term_matrix
from sparseiso.sample.sample import Sample

MISSING = ("drop", "raise")  # the default first


@dataclass(frozen=True)
class Design:
    formula: str
    response: Response
    terms: tuple[Term, ...]
    directions: dict[int, str]  # from increasing() and decreasing()
    sample: Sample
    index: pd.Index  # of all the user's rows
    complete: Bools  # over `index`
    weighted: Bools  # over the complete rows: which are in `sample`
    idle: Sample  # the complete rows of weight 0
    weights: str | None  # the column's name; "" for an array
    spare: dict[str, np.ndarray]  # unused columns, as codes, for groups= to name

    @cached_property
    def names(self) -> list[str]:
        return [term.name for term in self.terms]

    @property
    def name_order(self) -> Ints:
        return np.argsort(sorted(range(len(self.terms)), key=self.names.__getitem__))

    @property
    def sample_rows(self) -> Ints:
        """Where the sample's rows are in the user's data."""
        return np.flatnonzero(self.complete)[self.weighted]

    def on_complete_rows(self, fitted: Floats, idle: Floats) -> pd.Series:
        values = np.empty(len(self.weighted))
        values[self.weighted], values[~self.weighted] = fitted, idle
        return pd.Series(values, index=self.index[self.complete])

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
    positive: object = None,
    missing: str = MISSING[0],
    survival: bool = False,
) -> Design:
    """`survival` says whether the method can take Surv(time, event)."""
    one_of("missing", missing, MISSING)
    whole = _checked_frame(data)
    left, right = parse.split_sides(formula, whole)
    name, left_pieces = parse.response(left, whole)
    if len(left_pieces) == 2:
        _check_survival(name, len(whole), survival, weights, positive)
    outcomes = [_source(piece, whole, environment) for piece in left_pieces]
    reserved = {column for source in outcomes for column in columns_of(source)}
    pieces = parse.predictors(right, whole, reserved | ({weights} if isinstance(weights, str) else set()))
    check_table_size(len(whole), len(pieces))
    sources = [_source(piece, whole, environment) for piece in pieces]
    _check_predictors(pieces, sources, outcomes)
    needed = dict.fromkeys(column for source in outcomes + sources for column in columns_of(source))
    whole.refuse_duplicates(needed)
    w = read_weights(weights, whole)
    complete = _complete_rows(whole, outcomes + sources, w, missing)
    if not len(used := np.flatnonzero(complete & (w > 0))):
        raise InputError("weights is zero on every complete row. Give at least two rows a positive weight.")
    outcomes, sources = (
        [s if isinstance(s, str) else s.learn(whole, used) for s in side] for side in (outcomes, sources)
    )
    frame = whole if complete.all() else whole.part(complete, needed)
    w = w[complete]
    terms, directions = _learn_terms(pieces, sources, frame)
    response = learn_response(name, outcomes, frame, w > 0, positive)
    outcome = response.outcome(frame, idle=w == 0)
    response.family.check(outcome[w > 0])
    rows = Sample(response.family, term_matrix(terms, frame), outcome, w)
    return Design(
        formula=formula,
        response=response,
        terms=terms,
        directions=directions,
        sample=rows if w.all() else rows.take(w > 0),
        index=whole.data.index,
        complete=complete,
        weighted=w > 0,
        idle=rows.take(w == 0),
        weights=None if weights is None else weights if isinstance(weights, str) else "",
        spare=spare_codes(whole, {column for source in sources for column in columns_of(source)}),
    )


def _checked_frame(data: object) -> Frame:
    frame = Frame(data)
    if not len(frame) or not frame.names:
        raise InputError(
            f"data is empty: it has {len(frame)} rows and {len(frame.names)} columns. Check how it was read."
        )
    return frame


def _check_survival(name: str, n: int, allowed: bool, weights: object, positive: object) -> None:
    if not allowed:
        raise InputError(
            f"This method cannot take the response {name}. Use sparse_isoreg with precondition=True, "
            "highdim.supervised_pc or highdim.preconditioned_lasso."
        )
    if n > MAX_SURVIVAL_ROWS:
        raise InputError(
            f"The data has {n:,} rows, and the limit for {name} is {MAX_SURVIVAL_ROWS:,}. Fit a sample of the rows."
        )
    if weights is not None or positive is not None:
        raise InputError(
            f"{'positive' if weights is None else 'weights'} cannot be combined with {name}. Leave it out."
        )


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


def _absent(frame: Frame, sources: list[Source]) -> tuple[list[str], Bools]:
    """The columns that are used, and where a gap in each leaves a term without a value: (rows, names)."""
    dtypes = frame.data.dtypes.tolist()
    block = []
    others: dict[str, Bools] = {}
    for source in sources:
        if not isinstance(source, str):
            gaps = source.missing_in_training(frame)
            for column in source.columns:  # It is the column that the user can mend.
                blamed = gaps & frame[column].isna().to_numpy(dtype=bool)
                others[column] = others.get(column, False) | blamed
        elif is_plain_number(dtypes[frame.position[source]]):
            block.append(source)
        else:
            others[source] = frame[source].isna().to_numpy(dtype=bool)
    block = list(dict.fromkeys(block))
    for name in block if others else ():
        others.pop(name, None)
    in_block = frame.data.iloc[:, [frame.position[name] for name in block]].isna().to_numpy(dtype=bool)
    return [*block, *others], np.column_stack([in_block, *others.values()])


def _complete_rows(frame: Frame, sources: list[Source], w: Floats, missing: str) -> Bools:
    names, absent = _absent(frame, sources)
    complete = ~absent.any(axis=1) & ~np.isnan(w)
    lost = len(complete) - int(complete.sum())
    if not lost:
        return complete
    counts = pd.Series([*absent.sum(axis=0), np.isnan(w).sum()], index=[*names, "weights"]).nlargest(5)
    blame = ", ".join(f"{name!r} ({count:,})" for name, count in counts.items() if count)
    if missing == "raise":
        raise InputError(
            f"missing='raise', and {lost:,} rows have missing values, most in {blame}. Impute them or use "
            "missing='drop'."
        )
    if lost == len(complete):
        raise InputError(
            f"The data has no complete rows. Most values are missing in {blame}. Leave these out or impute them."
        )
    if lost > 0.1 * len(complete):
        warn(
            f"{lost:,} of {len(complete):,} rows were dropped as incomplete. Most values are missing in {blame}. Leave "
            "these out of the formula, or impute them, to keep more rows.",
            MissingDataWarning,
        )
    return complete


def _learn_terms(pieces: list[Piece], sources: list[Source], frame: Frame) -> tuple[tuple[Term, ...], dict[int, str]]:
    numeric = [is_plain_number(dtype) for dtype in frame.data.dtypes.tolist()]
    terms: list[Term] = []
    directions: dict[int, str] = {}
    for piece, source in zip(pieces, sources):
        first = len(terms)
        if piece.indicators:
            levels = tuple(coding.plain(level) for level in coding.observed_levels(read(source, frame)))
            check_level_count(piece.name, len(levels))
            check_table_size(len(frame), max(len(pieces), len(terms)) + len(levels))
            shown = range(len(levels) == 2, len(levels))  # of two levels, one indicator says it all
            labels = _indicator_labels(source, levels, frame)
            terms += [Term(f"C({piece.name})[{labels[k]}]", source, levels, k) for k in shown]
        elif piece.is_column and numeric[frame.position[piece.name]]:
            terms.append(Term(piece.name, source))
        else:
            terms.append(Term(piece.name, source, coding.predictor_levels(read(source, frame), piece.name)))
        if piece.direction:
            directions |= dict.fromkeys(range(first, len(terms)), piece.direction)
    return tuple(terms), directions


def _indicator_labels(source: Source, levels: tuple[Any, ...], frame: Frame) -> tuple[Any, ...]:
    """Scripts hold names such as ``C(I(a // 3))[0.0]``, so levels are spelt as they come out on floats."""
    if isinstance(source, str):
        return levels
    with suppress(InputError):
        on_floats = tuple(map(coding.plain, coding.observed_levels(read(replace(source, own_dtypes=False), frame))))
        if on_floats == levels:
            return on_floats
    return levels
