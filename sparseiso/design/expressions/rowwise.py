"""Whether a term gives each row a value of its own, so that it means the same on new data.

Comparing whole results is not enough: ``x.fillna(x.mean())`` is just x until a value is missing. So every step of
the code is checked. A step that summarises a column, such as ``x.mean()``, is known by its shape, whatever the values.
Any other step must give a row alone what it gives it in company. That is tried on real rows, and on made-up ones
with a missing value, an outlier or another row's value, which reach into the caller's own functions.
"""

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.design.expressions.arithmetic import as_floats, widened
from sparseiso.design.expressions.program import Inputs, Program, row_count, take

# These keep a column's length, and on a constant column no trial would show what they do.
_ACROSS_ROWS = {"groupby", "rolling", "expanding", "ewm", "rank", "shift", "diff", "pct_change", "duplicated"}
_ACROSS_ROWS |= {"cumsum", "cumprod", "cummax", "cummin", "ffill", "bfill", "interpolate", "sort_values", "sample"}


def depends_on_other_rows(program: Program, inputs: Inputs) -> bool:
    """`inputs` are rows on which the whole term is known to run."""
    parts = [node for node in ast.walk(program.tree) if isinstance(node, ast.expr) and program.uses_columns(node)]
    if all(_is_elementwise(program, node) for node in parts):
        return False
    steps = [node for node in parts if isinstance(node, ast.Call | ast.Subscript) or node is program.tree]
    return any(_step_depends(program, step, inputs) for step in steps)


def _is_elementwise(program: Program, node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        function = program.outside_value(node.func)
        identity = getattr(function, "__module__", None) == "patsy.builtins" and function.__name__ == "I"
        return identity or (isinstance(function, np.ufunc) and function.signature is None)
    if isinstance(node, ast.BinOp):
        return not isinstance(node.op, ast.MatMult)
    if isinstance(node, ast.Compare):
        return not any(isinstance(operator, ast.In | ast.NotIn) for operator in node.ops)
    return isinstance(node, ast.Name | ast.UnaryOp)


def _step_depends(program: Program, step: ast.expr, inputs: Inputs) -> bool:
    if isinstance(step, ast.Call) and isinstance(step.func, ast.Attribute) and step.func.attr in _ACROSS_ROWS:
        subject = _attempt(program, step.func.value, inputs)
        if isinstance(subject, pd.Series):
            return True
    values = _attempt(program, step, inputs)
    if values is None or _is_length(step):
        return False
    if pd.api.types.is_scalar(values):
        return True
    if not isinstance(values, list) and not hasattr(values, "shape"):
        return False
    n = row_count(inputs)
    if n not in _shape(values):
        return True
    together = _by_row(values, n)
    if together is None:
        return False  # A table is judged by the step that makes one column of it.
    for row in _telling_rows([together, *inputs.values()]):
        alone = _by_row(_attempt(program, step, take(inputs, [row])), 1)
        if alone is None or _differ(alone.iloc[0], together.iloc[row]):
            return True
    return any(_last_row_depends(program, step, extended) for extended in _with_a_made_up_row(inputs))


def _is_length(step: ast.expr) -> bool:
    """``len(x)`` may only size an array, as in np.zeros(len(x)), so it too is judged by the step that uses it."""
    if isinstance(step, ast.Subscript):
        return getattr(step.value, "attr", None) == "shape"
    return isinstance(step, ast.Call) and getattr(step.func, "id", None) == "len"


def _attempt(program: Program, step: ast.expr, inputs: Inputs) -> Any:
    """None if the step fails: it may be part of a lambda, or reject a made-up row."""
    try:
        return program.run(step, inputs)
    except Exception:
        return None


def _shape(values: Any) -> tuple[int, ...]:
    return (len(values),) if isinstance(values, list) else getattr(values, "shape", ())


def _by_row(values: Any, n: int) -> pd.Series | None:
    shape = _shape(values)
    if shape == (n, 1):
        return pd.Series(np.asarray(values)[:, 0])
    if shape == (n,):
        return pd.Series(values).reset_index(drop=True)
    # np.squeeze leaves a scalar of one row.
    return pd.Series([values]) if n == 1 and values is not None and shape == () else None


def _differ(alone: Any, together: Any) -> bool:
    if _is_missing(together):
        return False  # Comparing a missing value gives NA or False, by dtype; `missing_values` treats both alike.
    if _is_missing(alone):
        return True
    if _is_number(alone) and _is_number(together):
        # Vectorised and scalar routines may round differently.
        with suppress(OverflowError):  # a whole number may be past any float
            return not np.isclose(complex(alone), complex(together), rtol=1e-9, atol=0)
    return str(alone) != str(together)


def _is_missing(value: Any) -> bool:
    return bool(pd.api.types.is_scalar(value) and pd.isna(value))


def _is_number(value: Any) -> bool:
    return bool(pd.api.types.is_number(value) or pd.api.types.is_bool(value))


def _telling_rows(columns: list[pd.Series]) -> set[int]:
    """The ends and the middle of the table, and each column's extremes, first change and first missing value."""
    n = len(columns[0])
    rows = {0, n // 2, n - 1}
    for values in columns:
        rows.add(int(values.isna().to_numpy(dtype=bool).argmax()))
        rows.add(_first_change(values))
        if values.dtype.kind in "biuf" and values.notna().any():
            floats = as_floats(values)
            rows |= {int(np.nanargmin(floats)), int(np.nanargmax(floats))}
    return rows


def _first_change(values: pd.Series) -> int:
    first = values.iloc[0]
    return next((row for row, value in enumerate(values.iloc[:1000]) if str(value) != str(first)), 0)


def _with_a_made_up_row(inputs: Inputs) -> Iterator[Inputs]:
    """The rows, and after them a copy of the first that is changed in one column."""
    rows = np.arange(min(row_count(inputs), 1000))
    extended = take(inputs, [*rows, 0])
    for alias, column in inputs.items():
        values = column.iloc[rows]
        yield extended | {alias: values.iloc[[*rows, _first_change(values)]].reset_index(drop=True)}
        yield extended | {alias: values.reindex(range(len(rows) + 1))}
        if widened(values).dtype.kind in "iuf" and values.notna().any():
            floats = as_floats(values)
            far = 1000 * (np.nanmax(np.abs(floats)) + 1)
            dtype = np.float64 if isinstance(values.dtype, np.dtype) else "Float64"
            yield extended | {alias: pd.Series([*floats, far], dtype=dtype)}
            yield extended | {alias: pd.Series([*floats, -far], dtype=dtype)}


def _last_row_depends(program: Program, step: ast.expr, inputs: Inputs) -> bool:
    together = _by_row(_attempt(program, step, inputs), row_count(inputs))
    alone = _by_row(_attempt(program, step, take(inputs, [-1])), 1)
    return together is not None and alone is not None and _differ(alone.iloc[0], together.iloc[-1])
