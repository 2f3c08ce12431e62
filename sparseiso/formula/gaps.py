"""Which rows of a term are missing: those whose value rests on a gap that the term did not deal with.

The result alone cannot tell, since pandas gives False for ``NaN > 0`` just as it gives 0 for ``x.fillna(0)``. So
gaps are followed through the code. A part has a gap wherever one of its operands has, unless it

- asks about gaps, as ``fillna`` and ``isna`` do: then pandas' answer stands; or
- chooses, as ``np.where``, ``&`` and ``|`` do: then only the operands that decide a row count.
"""

import ast
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Bools
from sparseiso.formula.program import Inputs, Program, row_count, take

_ASKING_FUNCTIONS = {"isna", "isnull", "notna", "notnull", "isnan", "isfinite", "fillna", "combine_first"}
_ASKING_FUNCTIONS |= {"nan_to_num", "fmax", "fmin", "nanmax", "nanmin", "nansum", "nanprod", "nanmean", "nanmedian"}
_ASKING_KEYWORDS = {"na", "na_value", "fill_value", "skipna"}
_LOOKUPS = {"replace", "map", "isin"}

# Each condition and the value that it chooses. The first true one wins; a condition of None is always true.
_Branches = list[tuple[ast.expr | None, ast.expr | None]]


def gaps_of(program: Program, node: ast.AST | None, inputs: Inputs) -> Bools:
    """The rows where this part of the code has no value, because of a gap in a column."""
    gaps = np.zeros(row_count(inputs), dtype=bool)
    if node is None:
        return gaps
    if isinstance(node, ast.Name) and node.id in inputs:
        return inputs[node.id].isna().to_numpy()
    for operand in ast.iter_child_nodes(node):
        gaps |= gaps_of(program, operand, inputs)
    if not gaps.any():
        return gaps
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd | ast.BitOr):
        return gaps & ~_decided(program, node, node.left, inputs) & ~_decided(program, node, node.right, inputs)
    if isinstance(node, ast.Call) and (branches := _branches(program, node)):
        return _gaps_of_choice(program, branches, inputs)
    if isinstance(node, ast.Call | ast.ListComp) and asks_about_gaps(program, node):
        values = program.run(node, take(inputs, gaps))
        if np.shape(values) == (gaps.sum(),):
            gaps[gaps.copy()] = np.asarray(pd.isna(values))
    return gaps


def asks_about_gaps(program: Program, node: ast.AST) -> bool:
    """Whether a call is one that looks for gaps, or applies a function of the caller's that does."""
    if isinstance(node, ast.ListComp | ast.Lambda):
        return mentions_gaps(node)
    if not isinstance(node, ast.Call):
        return False
    if _name(node.func) in _ASKING_FUNCTIONS or any(keyword.arg in _ASKING_KEYWORDS for keyword in node.keywords):
        return True
    arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
    for function in [node.func, *arguments]:
        if isinstance(function, ast.Lambda) and asks_about_gaps(program, function):
            return True
        if _function_asks(program.outside_value(function)):
            return True
    if _name(node.func) in _LOOKUPS and arguments and not program.uses_columns(arguments[0]):
        keys = program.run(arguments[0], {})
        keys = keys.index if isinstance(keys, pd.Series) and _name(node.func) != "isin" else keys
        return any(pd.isna(key) is True for key in (keys if pd.api.types.is_list_like(keys) else [keys]))
    return False


def mentions_gaps(node: ast.AST) -> bool:
    """Whether the code itself names a function that looks for gaps."""
    return any(_name(part) in _ASKING_FUNCTIONS for part in ast.walk(node))


def _name(node: ast.AST) -> str | None:
    return getattr(node, "attr", getattr(node, "id", None))


def _function_asks(function: Any) -> bool:
    if getattr(function, "__name__", None) in _ASKING_FUNCTIONS:
        return True
    # A library's function may look for gaps only to check its input.
    library = str(getattr(function, "__module__", "")).partition(".")[0] in ("numpy", "pandas", "scipy", "patsy")
    return not library and _code_asks(getattr(function, "__code__", None))


def _code_asks(code: object) -> bool:
    if not isinstance(code, CodeType):
        return False
    return not _ASKING_FUNCTIONS.isdisjoint(code.co_names) or any(map(_code_asks, code.co_consts))


def _decided(program: Program, operation: ast.BinOp, side: ast.expr, inputs: Inputs) -> Bools:
    """Where one side settles the answer alone: False for ``&``, and True for ``|``."""
    decided = np.zeros(row_count(inputs), dtype=bool)
    known = ~gaps_of(program, side, inputs)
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


def _gaps_of_choice(program: Program, branches: _Branches, inputs: Inputs) -> Bools:
    gaps = np.zeros(row_count(inputs), dtype=bool)
    undecided = ~gaps
    for condition, choice in branches:
        gaps |= undecided & gaps_of(program, condition, inputs)
        undecided &= ~gaps
        chosen = undecided.copy()
        if condition is not None and undecided.any():
            chosen[undecided] = _truth(program.run(condition, take(inputs, undecided)))
        gaps |= chosen & gaps_of(program, choice, inputs)
        undecided &= ~chosen
    return gaps
