"""A term's code as nodes, for the common expressions. `formula/missing_values.py` has the rules that are followed."""

import ast
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sparseiso.core.errors import InputError
from sparseiso.design.coding import spelt
from sparseiso.design.expressions.expression import ALIAS, Expression
from sparseiso.design.expressions.missing_values import CLEANED
from sparseiso.export.description.nodes import (
    Field,
    Lookup,
    Node,
    Operation,
    TableColumn,
    Value,
    Variables,
    apply,
    product,
    total,
)

_ARITHMETIC = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide", ast.Pow: "power"}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_ROUNDED = {"log", "log2", "log10", "log1p", "exp", "power"}  # whose last bits differ from one library to another
_FUNCTIONS: dict[Any, Callable[..., Node]] = {
    np.log: lambda x: apply("log", x),
    np.log2: lambda x: apply("log2", x),
    np.log10: lambda x: apply("log10", x),
    np.log1p: lambda x: apply("log1p", x),
    np.exp: lambda x: apply("exp", x),
    np.sqrt: lambda x: apply("sqrt", x),
    np.square: lambda x: apply("multiply", x, x),
    np.floor: lambda x: apply("floor", x),
    np.abs: lambda x: apply("abs", x),
    np.power: lambda x, y: apply("power", x, y),
    np.minimum: lambda x, y: apply("least", x, y),
    np.maximum: lambda x, y: apply("greatest", x, y),
}
_AS_METHODS = {np.clip: "clip", np.isnan: "isna", np.isin: "isin", pd.isna: "isna", pd.notna: "notna"}
_KEYWORDS = {"a_min": "lower", "a_max": "upper", "min": "lower", "max": "upper"}  # np.clip's


class Translation(NamedTuple):
    value: Node  # null where it is missing, and also where it fails, as the log of a negative number does
    missing: Node  # 0 where it is not
    is_boolean: bool = False
    hides_missing: bool = False  # whether pandas has a value where this is missing, as it has False for NaN > 0


class _UntranslatableError(Exception):
    pass


class Translator:
    def __init__(self, expression: Expression, variables: Variables) -> None:
        self._expression = expression
        self._keep = variables.keep
        self._program = expression._program()
        self._columns = {ALIAS.format(k): name for k, name in enumerate(expression.columns)}
        self._holds_labels = {name for name, numeric in zip(expression.columns, expression.numeric) if not numeric}
        self._labels: dict[str, dict[Value, None]] = {}  # those that the code names, by column
        self._asked: set[str] = set()  # the columns whose missing values it deals with
        self.is_rounded = False  # after `translate`, whether its last bits may differ from Python's

    def translate(self) -> Translation:
        found = self._of(self._program.tree, labels=True)
        if self._expression.own_dtypes or isinstance(found.value, TableColumn):
            return found
        self._asked.clear()
        missing = self._keep(total(apply("is null", TableColumn(name)) for name in self._expression.columns))
        return Translation(apply("if", missing, None, found.value), total([missing, found.missing]))

    def fields(self) -> list[Field]:
        """After `translate`."""
        fields = []
        for name in self._expression.columns:
            levels = tuple(self._labels.get(name, ())) if name in self._holds_labels else None
            is_open = levels is not None and name not in self._expression.categories
            fields.append(Field(name, levels, None, name in self._asked, is_open))
        return fields

    def _of(self, node: ast.expr, labels: bool = False) -> Translation:
        """`labels` says whether a column of labels may stand here."""
        try:
            found = self._translated(node)
            if not labels and self._label_column(found):
                raise _UntranslatableError
        except _UntranslatableError:
            code = ast.unparse(node).replace(CLEANED, "")
            for alias, name in reversed(self._columns.items()):
                code = code.replace(alias, name)
            raise InputError(
                f"The term {self._expression.name!r} cannot be written outside Python, because of {code}. "
                "Add the term to the data as a column, and fit again."
            ) from None
        self.is_rounded |= isinstance(found.value, Operation) and found.value.name in _ROUNDED
        return found._replace(value=self._keep(found.value), missing=self._keep(found.missing))

    def _label_column(self, found: Translation) -> str | None:
        value = found.value
        return value.name if isinstance(value, TableColumn) and value.name in self._holds_labels else None

    def _constant(self, node: ast.expr) -> Any:
        if self._program.uses_columns(node):
            raise _UntranslatableError
        return self._program.run(node, {})

    def _translated(self, node: ast.expr) -> Translation:
        if not self._program.uses_columns(node):
            return _number(self._constant(node))
        match node:
            case ast.Name(alias):
                column = TableColumn(self._columns[alias])
                return Translation(column, apply("is null", column))
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as operator, right):
                return self._logical(isinstance(operator, ast.BitOr), self._truth(left), self._truth(right))
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                return _combined(lambda x, y: apply(_ARITHMETIC[type(operator)], x, y), self._of(left), self._of(right))
            case ast.BinOp(left, ast.FloorDiv() | ast.Mod() as operator, ast.Constant(int(size))) if size > 0:
                x = self._of(left)  # only by a whole number: Python's 1 // 0.1 is not the floor of 1 / 0.1
                whole = apply("floor", apply("divide", x.value, size))
                rest = apply("subtract", x.value, apply("multiply", size, whole))
                return x._replace(value=rest if isinstance(operator, ast.Mod) else whole, is_boolean=False)
            case ast.UnaryOp(ast.Invert(), operand):
                return _negated(self._truth(operand))
            case ast.UnaryOp(ast.USub(), operand):
                return _combined(lambda x: apply("subtract", 0.0, x), self._of(operand))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._of(operand)
            case ast.Compare(left, [test], [right]) if type(test) in _COMPARISONS:
                return self._compared(_COMPARISONS[type(test)], left, right)
            case ast.Call():
                return self._call(node)
        raise _UntranslatableError

    def _truth(self, node: ast.expr) -> Translation:
        """An operand of &, | or ~. A bare column is taken for booleans, and is null unless it is 0 or 1."""
        found = self._of(node)
        if isinstance(found.value, TableColumn):
            flag = self._keep(Lookup(found.value, (0.0, 1.0), (0.0, 1.0), None))
            return found._replace(value=flag, is_boolean=True)
        if not found.is_boolean:
            raise _UntranslatableError
        return found

    def _logical(self, is_or: bool, left: Translation, right: Translation) -> Translation:
        """One side can settle the answer although the other is missing."""
        deciding = float(is_or)
        decided = total(apply("coalesce", apply("==", side.value, deciding), 0.0) for side in (left, right))
        decided = self._keep(decided)
        value = apply("if", decided, deciding, apply("multiply", left.value, right.value))
        return Translation(value, apply("if", decided, 0.0, total([left.missing, right.missing])), True, True)

    def _compared(self, test: str, left: ast.expr, right: ast.expr) -> Translation:
        if not self._program.uses_columns(left):
            left, right, test = right, left, test.translate(str.maketrans("<>", "><"))
        x = self._of(left, labels=True)
        if (name := self._label_column(x)) is None:
            return _compare(test, x, self._of(right))
        label = spelt(self._constant(right))
        if test in ("==", "!="):
            return self._among(x, [label]) if test == "==" else _negated(self._among(x, [label]))
        order = tuple(map(spelt, self._expression.categories.get(name, ((), False))[0]))
        if label not in order:
            raise _UntranslatableError
        self._labels[name] = dict.fromkeys(order)
        places = Lookup(x.value, order, tuple(map(float, range(len(order)))), None)
        return _compare(test, x._replace(value=self._keep(places)), _number(order.index(label)))

    def _among(self, x: Translation, keys: list[Any]) -> Translation:
        known = tuple(dict.fromkeys(spelt(key) for key in keys if not pd.isna(key)))
        if name := self._label_column(x):
            self._labels.setdefault(name, {}).update(dict.fromkeys(known))
        elif any(isinstance(key, str) for key in known):
            raise _UntranslatableError
        found = Lookup(x.value, known, (1.0,) * len(known), 0.0)
        if any(pd.isna(key) for key in keys):
            self._ask(x)
            return Translation(apply("coalesce", found, 1.0), 0.0, True)
        return Translation(found, x.missing, True, True)

    def _ask(self, x: Translation) -> None:
        if x.hides_missing:
            raise _UntranslatableError
        if isinstance(x.value, TableColumn):
            self._asked.add(x.value.name)

    def _call(self, call: ast.Call) -> Translation:
        import patsy.builtins

        function, arguments = self._program.outside_value(call.func), call.args
        options = {_KEYWORDS.get(word.arg or "", word.arg or ""): word.value for word in call.keywords}
        is_plain = len(arguments) == 1 and not options
        if is_plain and (function is patsy.builtins.I or function is patsy.builtins.C or _is_named(call, CLEANED)):
            return self._of(arguments[0], labels=True)
        function = np.abs if function is None and _is_named(call, "abs") else function
        if isinstance(function, np.ufunc) and function in _FUNCTIONS and len(arguments) == function.nin and not options:
            return _combined(_FUNCTIONS[function], *map(self._of, arguments))
        if function is np.where and len(arguments) == 3:
            return _chosen(*map(self._of, arguments))
        if method := next((name for known, name in _AS_METHODS.items() if known is function), None):
            return self._method(method, arguments, options)
        match call.func:
            case ast.Attribute(ast.Name(key), "transform") if key in self._expression.transforms:
                return self._transform(key, arguments, options)
            case ast.Attribute(owner, method) if self._program.uses_columns(owner):
                return self._method(method, [owner, *arguments], options)
        raise _UntranslatableError

    def _transform(self, key: str, arguments: list[ast.expr], options: dict[str, ast.expr]) -> Translation:
        """center() and standardize() are straight lines, whose ends are read from patsy's own function."""
        if not any(name in key for name in ("_center_", "_standardize_", "_scale_")) or not arguments:
            raise _UntranslatableError
        transform = self._program._transforms[key].inner
        others = [self._constant(node) for node in arguments[1:]]
        keywords = {name: self._constant(node) for name, node in options.items()}

        def at(x: float) -> float:
            return float(np.ravel(transform.transform(np.array([x]), *others, **keywords))[0])

        far = 2.0**200  # so far from the mean that the slope has all its digits
        slope = (at(far) - at(-far)) / (2 * far)
        mean = -at(0.0) / slope
        mean -= at(mean) / slope  # to the last bit
        self.is_rounded = True
        return _combined(
            lambda x: total([product([slope, apply("subtract", x, mean)]), at(mean)]), self._of(arguments[0])
        )

    def _method(self, method: str, arguments: list[ast.expr], options: dict[str, ast.expr]) -> Translation:
        def given(*names: str) -> list[ast.expr]:
            """The arguments after the first, with None for those left out."""
            if len(arguments) > len(names) + 1 or set(options) - set(names):
                raise _UntranslatableError
            named = dict(zip(names, arguments[1:])) | options
            return [named.get(name, ast.Constant(None)) for name in names]

        if not arguments:
            raise _UntranslatableError
        x = self._of(arguments[0], labels=method in ("isna", "isnull", "notna", "notnull", "isin", "map"))
        match method:
            case "isna" | "isnull" | "notna" | "notnull":
                self._ask(x)
                found = Translation(apply("is null", x.value), 0.0, True)
                return found if method.startswith("is") else _negated(found)
            case "fillna":
                self._ask(x)
                fill = self._of(given("value")[0])
                value = apply("coalesce", x.value, fill.value)
                missing = 0.0 if fill.missing == 0 else product([apply("is null", x.value), fill.missing])
                return Translation(value, missing, fill.is_boolean, fill.hides_missing)
            case "abs":
                return _combined(_FUNCTIONS[np.abs], x)
            case "astype" if (kind := self._constant(*given("dtype"))) in (float, "float", "float64", int, "int"):
                if x.is_boolean or kind not in (int, "int"):
                    return x._replace(is_boolean=False)
            case "clip":
                for name, bound in zip(("greatest", "least"), map(self._bound, given("lower", "upper"))):
                    if bound is not None:
                        x = _combined(lambda x, y, name=name: self._keep(apply(name, x, y)), x, bound)
                return x
            case "between":
                low, high, inclusive = given("left", "right", "inclusive")
                closed = self._constant(inclusive) or "both"
                above = _compare(">=" if closed in ("both", "left") else ">", x, self._of(low))
                below = _compare("<=" if closed in ("both", "right") else "<", x, self._of(high))
                return _combined(lambda x, y: apply("multiply", x, y), above, below)._replace(is_boolean=True)
            case "isin":
                return self._among(x, list(self._constant(*given("values"))))
            case "where" | "mask":
                condition, other = map(self._of, given("cond", "other"))
                return _chosen(condition, x, other) if method == "where" else _chosen(condition, other, x)
            case "replace":
                old, new = map(self._constant, given("to_replace", "value"))
                return self._replaced(x, _replacements(old, new), x)
            case "map" if isinstance(table := self._constant(*given("arg")), dict) and type(table) is dict:
                return self._replaced(x, table, _number(None))
        raise _UntranslatableError

    def _bound(self, node: ast.expr) -> Translation | None:
        if self._program.uses_columns(node):
            return self._of(node)
        bound = self._constant(node)
        return None if bound is None or (np.ndim(bound) == 0 and not np.isfinite(bound)) else _number(bound)

    def _replaced(self, x: Translation, table: dict[Any, Any], otherwise: Translation) -> Translation:
        new = {key: _number(value) for key, value in table.items()}
        emptied = [key for key in table if new[key].value is None]
        numbers = {spelt(key): value for key in table if isinstance(value := new[key].value, float) and pd.notna(key)}
        found = otherwise
        if numbers:
            looked_up = Translation(Lookup(x.value, tuple(numbers), tuple(numbers.values()), None), 0.0)
            found = _chosen(self._among(x, list(numbers)), looked_up, found)
        if emptied:
            found = _chosen(self._among(x, emptied), _number(None), found)
        for key in table:
            if pd.isna(key):
                self._ask(x)
                found = _chosen(Translation(apply("is null", x.value), 0.0), new[key], found)
        return found._replace(hides_missing=x.hides_missing)


def _is_named(call: ast.Call, name: str) -> bool:
    return isinstance(call.func, ast.Name) and call.func.id == name


def _replacements(old: Any, new: Any) -> dict[Any, Any]:
    if isinstance(old, dict):
        return old
    keys = list(old) if pd.api.types.is_list_like(old) else [old]
    return dict(zip(keys, new if pd.api.types.is_list_like(new) else [new] * len(keys)))


def _number(constant: Any) -> Translation:
    if pd.isna(constant) is True:
        return Translation(None, 1.0)
    if not isinstance(constant, int | float | np.number | np.bool_) or not math.isfinite(constant):
        raise _UntranslatableError
    return Translation(float(constant), 0.0, isinstance(constant, bool | np.bool_))


def _combined(function: Callable[..., Node], *operands: Translation) -> Translation:
    """Missing wherever an operand is."""
    value = function(*(operand.value for operand in operands))
    missing = total(dict.fromkeys(operand.missing for operand in operands))
    return Translation(value, missing, False, any(operand.hides_missing for operand in operands))


def _compare(test: str, left: Translation, right: Translation) -> Translation:
    found = _combined(lambda x, y: apply(test, x, y), left, right)._replace(is_boolean=True, hides_missing=True)
    if all(isinstance(side.value, TableColumn | float) for side in (left, right)):
        return found
    # The NaN of 0 / 0 is not a missing value, and is unequal to everything.
    return found._replace(value=apply("if", found.missing, None, apply("coalesce", found.value, float(test == "!="))))


def _negated(found: Translation) -> Translation:
    return found._replace(value=apply("subtract", 1.0, found.value))


def _chosen(condition: Translation, then: Translation, otherwise: Translation) -> Translation:
    """Only the chosen branch need have a value."""
    value = apply("if", condition.value, then.value, otherwise.value)
    missing = apply("coalesce", apply("if", condition.value, then.missing, otherwise.missing), condition.missing)
    hides = then.hides_missing or otherwise.hides_missing or (condition.missing != 0 and otherwise.value is not None)
    return Translation(value, missing, then.is_boolean and otherwise.is_boolean, hides)
