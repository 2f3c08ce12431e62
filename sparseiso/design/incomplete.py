"""Rows with missing values: which are dropped, and what is to be filled in."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.errors import InputError, MissingDataWarning, listing, warn
from sparseiso.design.frame import Frame
from sparseiso.design.preparation import COMMONEST, MEDIAN
from sparseiso.design.terms import Source, Term

MISSING = ("auto", "drop", "raise", "impute", "level", "multiple")  # the default first
KEEPING_ROWS = ("impute", "level", "multiple")  # with these, only a missing response or weight drops a row


def _absent(frame: Frame, sources: list[Source]) -> tuple[list[str], Bools]:
    """The columns that are used, and where a missing value in each leaves a term without a value: (rows, names)."""
    block = []
    others: dict[str, Bools] = {}
    for source in sources:
        if not isinstance(source, str):
            missing = source.missing_in_training(frame)
            for column in source.columns:  # It is the column that the user can mend.
                blamed = missing & frame[column].isna().to_numpy(dtype=bool)
                others[column] = others.get(column, False) | blamed
            # A term such as x.replace(-999, np.nan) has missing values where its columns have none.
            if (made := missing & np.all([frame[column].notna() for column in source.columns], axis=0)).any():
                others[source.name] = made
        elif frame.is_plain[frame.position[source]]:
            block.append(source)
        else:
            others[source] = frame[source].isna().to_numpy(dtype=bool)
    block = list(dict.fromkeys(block))
    for name in block if others else ():
        others.pop(name, None)
    positions = [frame.position[name] for name in block]
    parts = [frame.gaps(positions[part]) for part in frame.parts(len(positions))]
    return [*block, *others], np.column_stack([*parts, *others.values()])


def complete_rows(frame: Frame, outcomes: list[Source], others: list[Source], w: Floats, missing: str) -> Bools:
    """`others` are the predictors and the covariates."""
    names, absent = _absent(frame, outcomes if missing in KEEPING_ROWS else outcomes + others)
    complete = ~absent.any(axis=1) & ~np.isnan(w)
    lost = len(complete) - int(complete.sum())
    if not lost:
        return complete
    counts = pd.Series([*absent.sum(axis=0), np.isnan(w).sum()], index=[*names, "weights"]).nlargest(5)
    blame = ", ".join(f"{name!r} ({count:,})" for name, count in counts.items() if count)
    if missing == "raise":
        raise InputError(
            f"missing='raise', and {lost:,} rows have missing values, most in {blame}. Use missing='drop' or "
            "missing='impute'."
        )
    if lost == len(complete):
        raise InputError(
            f"The data has no complete rows. Most values are missing in {blame}. Leave these out, or use "
            "missing='impute'."
        )
    n_responses = int((~_absent(frame, outcomes)[1].any(axis=1) & ~np.isnan(w)).sum())
    if missing == "auto" and 2 * complete.sum() < n_responses:
        raise InputError(
            f"Only {complete.sum():,} of the {n_responses:,} rows with a response are complete. Most values are "
            f"missing in {blame}. Leave these out of the formula, or keep the rows with missing='impute' or "
            "missing='level'. To fit the complete rows alone, state missing='drop'."
        )
    if lost > 0.1 * len(complete):
        advice = "Leave these out of the formula, or use missing='impute' or missing='level', to keep more rows."
        warn(
            f"{lost:,} of {len(complete):,} rows were dropped as incomplete. Most values are missing in {blame}. "
            + ("Only predictors and covariates are filled in." if missing in KEEPING_ROWS else advice),
            MissingDataWarning,
        )
    return complete


def filling_kinds(terms: Sequence[Term], values: Floats) -> Ints:
    """How each term's missing values are to be filled. A term with no value at all is refused."""
    if (empty := np.isnan(values).all(axis=0)).any():
        names = listing(terms[k].name for k in np.flatnonzero(empty).tolist())
        raise InputError(f"Every value of {names} is missing, so there is nothing to impute from. Leave it out.")
    kinds = np.full(len(terms), MEDIAN)
    for k, term in enumerate(terms):
        if term.indicator is not None and len(term.levels or ()) > 2:
            kinds[k] = k - term.indicator  # the place of its factor's first indicator
        elif term.levels is not None:
            kinds[k] = COMMONEST
    return kinds
