"""Which rows of a term are missing: those that rest on a missing value which the term did not deal with.

The result alone cannot tell, since pandas gives False for ``NaN > 0`` just as it gives 0 for ``x.fillna(0)``. So
missing values are followed through the code. A part is missing wherever one of its operands is, unless it

- asks about missing values, as ``fillna`` and ``isna`` do: then pandas' answer stands; or
- chooses, as ``np.where``, ``&`` and ``|`` do: then only the operands that decide a row count.

A call that cleans a column, such as ``x.replace(-999, np.nan)``, makes missing values of its own. It is wrapped in
`CLEANED` when the formula is read, so that code which was saved without the wrapper keeps its values.
"""

import ast
from collections.abc import Callable
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Bools
from sparseiso.design.expressions.program import Inputs, Program, row_count, take

# The functions and keywords of numpy and pandas that test for missing values, or fill or skip them.
_ASKING_FUNCTIONS = {"isna", "isnull", "notna", "notnull", "isnan", "isfinite", "fillna", "combine_first"}
_ASKING_FUNCTIONS |= {"nan_to_num", "fmax", "fmin", "nanmax", "nanmin", "nansum", "nanprod", "nanmean", "nanmedian"}
_ASKING_KEYWORDS = {"na", "na_value", "fill_value", "skipna"}
_LOOKUPS = {"replace", "map", "isin"}  # these ask only if a key is missing
# The calls that can turn a value into a missing one.
_CLEANING = {"replace", "where", "mask", "select", "map", "apply", "to_numeric", "to_datetime", "to_timedelta"}
CLEANED = "_cleaned_column_"  # saved in a term's code, so it must not change
# Each condition and the value that it chooses. The first true one wins; a condition of None is always true.
_Branches = list[tuple[ast.expr | None, ast.expr | None]]


def missing_rows(program: Program, node: ast.AST | None, inputs: Inputs) -> Bools:
    """The rows where this part of the code has no value, because a column has none."""
    missing = np.zeros(row_count(inputs), dtype=bool)
    if node is None:
        return missing
    if isinstance(node, ast.Name) and node.id in inputs:
        return inputs[node.id].isna().to_numpy()
    if isinstance(node, ast.Call) and _name(node.func) == CLEANED and isinstance(node.args[0], ast.Call):
        missing = missing_rows(program, node.args[0], inputs)
        if (known := ~missing).any():
            missing = missing.copy()
            missing[known] = _made_missing(program, node.args[0], take(inputs, known))
        return missing
    for operand in ast.iter_child_nodes(node):
        missing |= missing_rows(program, operand, inputs)
    if not missing.any():
        return missing
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd | ast.BitOr):
        return missing & ~_decided(program, node, node.left, inputs) & ~_decided(program, node, node.right, inputs)
    if isinstance(node, ast.Call) and (branches := _branches(program, node)):
        return _missing_in_choice(program, branches, inputs, missing_rows)
    if isinstance(node, ast.Call | ast.ListComp) and asks_about_missing(program, node):
        values = program.run(node, take(inputs, missing))
        if np.shape(values) == (missing.sum(),):
            missing[missing.copy()] = np.asarray(pd.isna(values))
    return missing


def may_clean(call: ast.Call) -> bool:
    """Whether a call is of a kind that marks values as missing."""
    return _name(call.func) in _CLEANING and (isinstance(call.func, ast.Attribute) or "to_" in ast.unparse(call.func))


def cleaned(values: Any) -> Any:
    """What `CLEANED` stands for when the code is run."""
    return values


def _made_missing(program: Program, call: ast.Call, inputs: Inputs) -> Bools:
    """Where a cleaning call leaves no value. A NaN that it only passes on, as from ``np.log(-1)``, does not count."""
    made = _is_nan(program, call, inputs)
    if not made.any():
        return made
    if branches := _branches(program, call):
        return made & ~_missing_in_choice(program, branches, inputs, _is_nan)
    operands = [*call.args, *(keyword.value for keyword in call.keywords)]
    if _name(call.func) in ("map", "apply"):
        # A table leaves out what it does not list. A function's NaN is a failure, unless it is written out.
        is_function = operands and callable(program.run(operands[0], inputs))
        if is_function and not any(_name(part) in ("nan", "NA") for part in ast.walk(operands[0])):
            return np.zeros_like(made)
    for operand in [getattr(call.func, "value", None), *operands]:
        made = made & ~_is_nan(program, operand, inputs)
    return made


def _is_nan(program: Program, node: ast.expr | None, inputs: Inputs) -> Bools:
    """The rows where a part that is calculated from the columns gives NaN. A constant np.nan does not count."""
    values = program.run(node, inputs) if node is not None and program.uses_columns(node) else None
    n = row_count(inputs)
    return np.asarray(pd.isna(values)) if getattr(values, "shape", None) == (n,) else np.zeros(n, dtype=bool)


def asks_about_missing(program: Program, node: ast.AST) -> bool:
    """Whether a call looks for missing values, or applies a function of the caller's that does."""
    if isinstance(node, ast.ListComp | ast.Lambda):
        return mentions_missing(node)
    if not isinstance(node, ast.Call):
        return False
    if _name(node.func) in _ASKING_FUNCTIONS or any(keyword.arg in _ASKING_KEYWORDS for keyword in node.keywords):
        return True
    arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
    for function in [node.func, *arguments]:
        if isinstance(function, ast.Lambda) and asks_about_missing(program, function):
            return True
        if _function_asks(program.outside_value(function)):
            return True
    if _name(node.func) in _LOOKUPS and arguments and not program.uses_columns(arguments[0]):
        keys = program.run(arguments[0], {})
        keys = keys.index if isinstance(keys, pd.Series) and _name(node.func) != "isin" else keys
        return any(pd.isna(key) is True for key in (keys if pd.api.types.is_list_like(keys) else [keys]))
    return False


def mentions_missing(node: ast.AST) -> bool:
    """Whether the code itself names a function that looks for missing values."""
    return any(_name(part) in _ASKING_FUNCTIONS for part in ast.walk(node))


def _name(node: ast.AST) -> str | None:
    return getattr(node, "attr", getattr(node, "id", None))


def _function_asks(function: Any) -> bool:
    if getattr(function, "__name__", None) in _ASKING_FUNCTIONS:
        return True
    # A library's function may look for missing values only to check its input.
    library = str(getattr(function, "__module__", "")).partition(".")[0] in ("numpy", "pandas", "scipy", "patsy")
    return not library and _code_asks(getattr(function, "__code__", None))


def _code_asks(code: object) -> bool:
    if not isinstance(code, CodeType):
        return False
    return not _ASKING_FUNCTIONS.isdisjoint(code.co_names) or any(map(_code_asks, code.co_consts))


def _decided(program: Program, operation: ast.BinOp, side: ast.expr, inputs: Inputs) -> Bools:
    """Where one side settles the answer alone: False for ``&``, and True for ``|``."""
    decided = np.zeros(row_count(inputs), dtype=bool)
    known = ~missing_rows(program, side, inputs)
    if known.any():
        values = program.run(side, take(inputs, known))
        if pd.api.types.is_bool_dtype(values):
            decided[known] = _truth(values) == isinstance(operation.op, ast.BitOr)
    return decided


def _truth(values: Any) -> Bools:
    return values.to_numpy(dtype=bool, na_value=False) if isinstance(values, pd.Series) else np.asarray(values, bool)


def _branches(program: Program, call: ast.Call) -> _Branches:
    """np.where, np.select, Series.where and Series.mask in one form; empty for any other call."""
    function = program.outside_value(call.func)
    arguments = [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg in ("other", "default"))]
    if function is np.where and len(arguments) == 3:
        return [(arguments[0], arguments[1]), (None, arguments[2])]
    if function is np.select and len(call.args) >= 2:
        conditions = arguments[0]
        choices = arguments[1]
        default = arguments[2] if len(arguments) > 2 else None
        if isinstance(conditions, ast.List | ast.Tuple) and isinstance(choices, ast.List | ast.Tuple):
            return [*zip(conditions.elts, choices.elts), (None, default)]
    if function is None and isinstance(call.func, ast.Attribute) and call.args and program.uses_columns(call.args[0]):
        other = arguments[1] if len(arguments) > 1 else None
        if call.func.attr == "where":
            return [(arguments[0], call.func.value), (None, other)]
        if call.func.attr == "mask":
            return [(arguments[0], other), (None, call.func.value)]
    return []


def _missing_in_choice(
    program: Program, branches: _Branches, inputs: Inputs, lacks: Callable[[Program, ast.expr | None, Inputs], Bools]
) -> Bools:
    """The rows whose condition is missing, or whose chosen branch `lacks` a value."""
    missing = np.zeros(row_count(inputs), dtype=bool)
    undecided = ~missing
    for condition, choice in branches:
        missing |= undecided & missing_rows(program, condition, inputs)
        undecided &= ~missing
        chosen = undecided.copy()
        if condition is not None and undecided.any():
            chosen[undecided] = _truth(program.run(condition, take(inputs, undecided)))
        missing |= chosen & lacks(program, choice, inputs)
        undecided &= ~chosen
    return missing
