"""Tables that the user has completed, as by R's mice. A cell in which they differ is one that was imputed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Bools, Ints
from sparseiso.core.errors import InputError, listing
from sparseiso.design.design import Design, build_design
from sparseiso.design.frame import Frame
from sparseiso.design.sample import Supplied
from sparseiso.design.terms import columns_of, term_matrix

_MOST_IMPUTED = 0.9  # of a column. With more, the tables are of other rows, or in another order


def is_list_of_tables(data: Any) -> bool:
    return isinstance(data, list | tuple) and any(hasattr(table, "columns") for table in data)


def design_of_tables(formula: str, tables: Sequence[Any], environment: Any, about_data: Mapping[str, Any]) -> Design:
    if about_data["missing"] not in ("auto", "multiple") or len(tables) < 2:
        raise InputError(
            "A list as data stands for multiple imputations. Give at least two completed tables, and leave "
            "missing= out."
        )
    frames = [Frame(table, f"data[{k}]") for k, table in enumerate(tables)]
    imputed = _imputed_cells(frames)
    first = frames[0].data
    incomplete = first.copy()
    for name, rows in imputed.items():
        incomplete.isetitem(frames[0].position[name], frames[0][name].mask(rows))
    design = build_design(formula, first, environment, **{**about_data, "missing": "multiple"})
    fixed = [name for source in design.response.sources for name in columns_of(source)]
    if differing := [name for name in (*fixed, design.weights, design.freq_weights, design.groups) if name in imputed]:
        raise InputError(
            f"The tables differ in {listing(differing)}. Only predictors and covariates may be imputed: leave out the "
            "rows that lack a response, and check that the tables have the same rows in the same order."
        )
    for name in (name for term in (*design.terms, *design.covariates) for name in columns_of(term.source)):
        if name in imputed:
            _refuse_changed_values(name, _codes(frames, name), imputed[name])
    design = build_design(formula, incomplete, environment, **{**about_data, "missing": "multiple"})

    has_gaps = np.isnan(design.unprepared.X).any(axis=0)
    with_gaps = [design.terms[k] for k in np.flatnonzero(has_gaps)]
    X, raw = (
        np.stack([term_matrix(terms, frame)[design.sample_rows] for frame in frames], axis=1)
        for terms in (with_gaps, design.covariates)
    )
    if np.isnan(X).any() or np.isnan(raw).any():
        raise InputError(
            "The tables still have missing values in the formula's columns. Give only completed tables, or pass the "
            "incomplete one alone with missing='multiple'."
        )
    supplied = Supplied(X, np.where(has_gaps, has_gaps.cumsum() - 1, -1), raw)
    unprepared, sample = (
        replace(rows, supplied=supplied, recipe=replace(rows.recipe, n_imputations=len(frames)))
        for rows in (design.unprepared, design.sample)
    )
    return replace(design, unprepared=unprepared, sample=sample)


def _imputed_cells(frames: Sequence[Frame]) -> dict[str, Bools]:
    first = frames[0]
    for frame in frames[1:]:
        if set(frame.names) != set(first.names) or not frame.data.index.equals(first.data.index):
            what = "columns" if set(frame.names) != set(first.names) else "rows"
            raise InputError(
                f"{frame.argument} has other {what} than data[0]. Imputations of one table have the same columns, and "
                "the same index in the same order."
            )
    differs = {name: np.ptp(_codes(frames, name), axis=0) > 0 for name in first.names}
    return {name: rows for name, rows in differs.items() if rows.any()}


def _codes(frames: Sequence[Frame], name: str) -> Ints:
    """(tables, rows): equal values have equal codes."""
    return np.asarray(pd.factorize(pd.concat([frame[name] for frame in frames]))[0]).reshape(len(frames), -1)


def _refuse_changed_values(name: str, codes: Ints, differs: Bools) -> None:
    """An imputed cell varies among all the tables, or takes values that the column has elsewhere."""
    varying, observed = codes[:, differs], codes[0, ~differs]
    is_lone = np.array([np.ptp(np.delete(varying, k, axis=0), axis=0) == 0 for k in range(len(codes))])
    is_new = ~np.isin(varying, observed).all(axis=0)
    has_ties = len(np.unique(observed)) < len(observed)  # tables can then agree in a cell by chance
    is_odd = is_lone.all(axis=1).any() if has_ties else is_lone.any(axis=0)
    is_edited = len(codes) > 2 and bool((is_odd & is_new).any())
    if is_edited or differs.mean() > _MOST_IMPUTED:
        raise InputError(
            f"The tables differ in values of {name!r} that seem to be observed: {differs.sum():,} of {len(differs):,}"
            f"{', in one table alone' * is_edited}. They may differ only where a value was imputed."
        )
