"""A term's code, ready to be run whole or one part at a time, on any rows."""

import ast
import copy
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.design.expressions.arithmetic import as_column, as_floats

Inputs = dict[str, pd.Series]  # a term's columns, under the names that its code gives them


def take(inputs: Inputs, rows: Any) -> Inputs:
    """Some of the rows, numbered afresh as new data would be."""
    return {alias: values.iloc[rows].reset_index(drop=True) for alias, values in inputs.items()}


def row_count(inputs: Inputs) -> int:
    return len(next(iter(inputs.values())))


class Program:
    """`names` are the caller's functions and constants; `learnt` is the state of center() and the like.

    If `plain`, the code is handed pandas' own Series, and not the columns of `arithmetic`.
    """

    def __init__(
        self, code: str, aliases: list[str], names: dict[str, Any], learnt: dict[str, dict[str, Any]], plain: bool
    ) -> None:
        import patsy.builtins

        self._handed = copy.deepcopy if plain else as_column
        self.aliases = set(aliases)
        self._names = {name: getattr(patsy.builtins, name) for name in patsy.builtins.__all__} | names
        self._scopes = _HideScopes()
        factor = patsy.EvalFactor(ast.unparse(self._scopes.visit(_parsed(code))))
        # patsy finds the transforms, and gives code in which each is an object of its own.
        self._state: dict[str, Any] = {}
        factor.memorize_passes_needed(self._state, patsy.EvalEnvironment([names]))
        for key, fields in learnt.items():
            vars(self._state["transforms"][key]).update(fields)
        self._transforms = {key: _Transform(transform) for key, transform in self._state["transforms"].items()}
        self.tree = self._scopes.restored(self._state["eval_code"])

    def learn(self, inputs: Inputs) -> dict[str, dict[str, Any]]:
        """Show the rows to the transforms, inner ones first, and return their state."""
        for keys in self._state["pass_bins"]:
            for key in keys:
                self.run(self._scopes.restored(self._state["memorize_code"][key]), inputs)
                self._state["transforms"][key].memorize_finish()
        return {key: dict(vars(transform)) for key, transform in self._state["transforms"].items()}

    def run(self, node: ast.expr, inputs: Inputs) -> Any:
        """The value of one part of the code. It gets copies, so it cannot change the data."""
        used = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        names = self._names | self._transforms
        names |= {alias: self._handed(values) for alias, values in inputs.items() if alias in used}
        names["_as_column"] = self._handed
        tree = ast.Expression(_WidenOperands(self.uses_columns).visit(copy.deepcopy(node)))
        with np.errstate(all="ignore"):  # NaN and inf are reported with the term's name instead
            return eval(compile(ast.fix_missing_locations(tree), "<formula>", "eval"), names)

    def overflows(self, inputs: Inputs, as_float: Inputs) -> bool:
        """Whether a call such as np.prod, which takes the arrays out of its columns, has wrapped round."""
        for call in ast.walk(self.tree):
            if not isinstance(call, ast.Call):
                continue
            # A call inside a lambda cannot be run by itself, and some calls take no floats.
            with suppress(Exception):
                whole = np.asarray(self.run(call, inputs))
                if whole.dtype.kind == "i" and (np.abs(np.asarray(self.run(call, as_float)) - whole) >= 2.0**63).any():
                    return True
        return False

    def uses_columns(self, node: ast.AST) -> bool:
        return any(isinstance(part, ast.Name) and part.id in self.aliases for part in ast.walk(node))

    def outside_value(self, node: ast.expr) -> Any:
        """The function or constant that a name such as ``np.log`` stands for; None for any other code."""
        if isinstance(node, ast.Name):
            return self._names.get(node.id)
        if isinstance(node, ast.Attribute):
            return getattr(self.outside_value(node.value), node.attr, None)
        return None


def _parsed(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


class _HideScopes(ast.NodeTransformer):
    """patsy refuses lambdas and comprehensions, so it is shown a name in place of each."""

    def __init__(self) -> None:
        self.hidden: dict[str, str] = {}

    def visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
            return self.generic_visit(node)
        name = f"_scope_{len(self.hidden)}_"
        self.hidden[name] = f"({ast.unparse(node)})"
        return ast.Name(name, ast.Load())

    def restored(self, code: str) -> ast.expr:
        for name, hidden in self.hidden.items():
            code = code.replace(name, hidden)
        return _parsed(code)


class _Transform:
    """One of patsy's transforms, which need plain floats and would learn NaN from one missing value."""

    def __init__(self, transform: Any) -> None:
        self.inner = transform

    def memorize_chunk(self, *arguments: Any, **options: Any) -> None:
        if arguments and np.ndim(arguments[0]) == 1:
            floats = as_floats(pd.Series(arguments[0]))
            arguments = (floats[~np.isnan(floats)], *arguments[1:])
        self.inner.memorize_chunk(*arguments, **options)

    def transform(self, *arguments: Any, **options: Any) -> Any:
        if arguments and isinstance(arguments[0], pd.Series):
            arguments = (pd.Series(as_floats(arguments[0])), *arguments[1:])
        return as_column(self.inner.transform(*arguments, **options))


class _WidenOperands(ast.NodeTransformer):
    """Functions such as np.where return plain arrays, whose arithmetic must be a column's too."""

    def __init__(self, uses_columns: Callable[[ast.AST], bool]) -> None:
        self.uses_columns = uses_columns

    def _operand(self, node: ast.expr) -> ast.expr:
        if not self.uses_columns(node):
            return node
        return ast.Call(ast.Name("_as_column", ast.Load()), [self.visit(node)], [])

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        return ast.BinOp(self._operand(node.left), node.op, self._operand(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return ast.UnaryOp(node.op, self._operand(node.operand))
