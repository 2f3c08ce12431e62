"""Terms that are code, such as ``np.log(x)``, evaluated by patsy.

Nothing of patsy's can be pickled, and it looks names up in the caller by reference. So an `Expression` holds only
the code, copies of the outside names that it uses, and the state of its transforms, and builds patsy's factor
anew for each evaluation. Columns are renamed in the code, so that one called ``C`` or ``I`` hides no function.
"""

import ast
import builtins
import copy
import importlib
import re
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from sparseiso.core.errors import InputError, listing
from sparseiso.formula.coding import holds_numbers
from sparseiso.formula.frame import Frame

QUOTED = r"`[^`]*`|'(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\""
_ALIAS = "_column_{}"


def column_in(text: str) -> str | None:
    """The name, if `text` is one column in backticks or in Q()."""
    if re.fullmatch(r"`[^`]*`", text):
        return text[1:-1]
    match = re.fullmatch(rf"Q\s*\(\s*({QUOTED})\s*\)", text)
    return str(ast.literal_eval(match[1])) if match and match[1][0] != "`" else None


def normalise(text: str) -> str:
    """Code with patsy's spacing, which is the term's name."""
    from patsy.tokens import normalize_token_spacing

    _syntax(text)
    held = iter(re.findall(QUOTED, text))
    return re.sub('""', lambda _: next(held), normalize_token_spacing(re.sub(QUOTED, '""', text)))


def _syntax(text: str) -> ast.Expression:
    code = re.sub(QUOTED, lambda match: f"Q({match[0][1:-1]!r})" if match[0][0] == "`" else match[0], text)
    try:
        return ast.parse(f"({code})", mode="eval")
    except SyntaxError as error:
        raise InputError(
            f"The term {text!r} is not valid Python ({error.msg}). Put a column name that is not an identifier in "
            "backticks."
        ) from None


@dataclass(frozen=True)
class Expression:
    name: str
    code: str  # with the columns renamed
    columns: tuple[str, ...]
    modules: dict[str, str]  # the name in the code, and the name to import
    objects: dict[str, Any]  # the caller's functions and constants
    transforms: dict[str, dict[str, Any]]  # what center(), standardize() and the like have learnt
    numeric: tuple[bool, ...] = ()  # for each column, whether it held numbers in the training data

    def __reduce__(self) -> tuple[Any, ...]:
        # cloudpickle, so that a lambda or a function from a script is there in another process.
        return _unpickle, (cloudpickle.dumps(vars(self)),)

    def learn(self, frame: Frame, rows: np.ndarray) -> "Expression":
        """A copy whose transforms have seen the given rows."""
        inputs = self._inputs(frame, rows)
        factor, state, passes = self._factor()
        for index in range(passes):
            self._guarded(factor.memorize_chunk, state, index, inputs)
            factor.memorize_finish(state, index)
        transforms = {key: dict(vars(value)) for key, value in state["transforms"].items()}
        learnt = replace(self, transforms=transforms, numeric=tuple(map(_holds_numbers, inputs.values())))
        learnt._check_rowwise(inputs)
        return learnt

    def evaluate(self, frame: Frame) -> pd.Series:
        """A value for each row, on a RangeIndex; missing exactly where one of its columns is."""
        rows = np.flatnonzero(self.complete(frame))
        values = self._evaluate(self._inputs(frame, rows)) if len(rows) else pd.Series([], dtype=float)
        if values.isna().any():
            label = frame.data.index[rows[values.isna().argmax()]]
            raise InputError(
                f"The term {self.name!r} gives NaN at row {label}, where its columns are not missing. Change the "
                "transform or drop such rows."
            )
        return values.set_axis(rows).reindex(pd.RangeIndex(len(frame)))

    def complete(self, frame: Frame) -> np.ndarray:
        return np.all([frame[column].notna().to_numpy() for column in self.columns], axis=0)

    def _inputs(self, frame: Frame, rows: np.ndarray) -> dict[str, pd.Series]:
        inputs = {}
        for k, column in enumerate(self.columns):
            values = frame[column].iloc[rows].reset_index(drop=True).copy()
            kind = pd.api.types.infer_dtype(values)
            # As given, -x would wrap on unsigned integers and a + b would be "or" on booleans.
            if kind in ("integer", "floating", "mixed-integer-float", "decimal", "boolean"):
                values = values.astype(np.int64 if kind == "boolean" else np.float64)
            if self.numeric and _holds_numbers(values) != self.numeric[k]:  # x == 1 would be quietly false of "1"
                raise InputError(
                    f"The term {self.name!r} was fitted with {'numbers' if self.numeric[k] else 'labels'} in "
                    f"{column!r}, which now holds {listing(values, 1)}. Convert it to the type that it had."
                )
            inputs[_ALIAS.format(k)] = values
        return inputs

    def _factor(self) -> tuple[Any, dict[str, Any], int]:
        import patsy

        names = {alias: importlib.import_module(module) for alias, module in self.modules.items()} | self.objects
        factor = patsy.EvalFactor(self.code)
        state: dict[str, Any] = {}
        passes = factor.memorize_passes_needed(state, patsy.EvalEnvironment([names]))
        for key, learnt in self.transforms.items():
            vars(state["transforms"][key]).update(learnt)
        return factor, state, passes

    def _guarded(self, action: Any, *arguments: Any) -> Any:
        try:
            with np.errstate(all="ignore"):  # NaN and inf are reported with the term's name instead
                return action(*arguments)
        except Exception as error:
            cause = error.__cause__ or error
            raise InputError(
                f"The term {self.name!r} could not be evaluated: {type(cause).__name__}: {cause}. Check that its "
                "columns hold numbers, not text."
            ) from cause

    def _evaluate(self, inputs: dict[str, pd.Series]) -> pd.Series:
        factor, state, _ = self._factor()
        values = self._guarded(factor.eval, state, inputs)
        n = len(inputs[_ALIAS.format(0)])
        if np.shape(values) == (n, 1):
            values = np.asarray(values)[:, 0]
        if np.shape(values) != (n,):
            raise InputError(
                f"The term {self.name!r} gives shape {np.shape(values)}, not one value for each of {n} rows."
            )
        return pd.Series(values).reset_index(drop=True)

    def _check_rowwise(self, inputs: dict[str, pd.Series]) -> None:
        """A term such as I(x - x.mean()) would quietly mean something else on new data."""
        whole = self._evaluate(inputs)
        for rows in ([0], [len(whole) - 1], list(range(len(whole) // 2, len(whole)))):
            part = self._evaluate({alias: values.iloc[rows].reset_index(drop=True) for alias, values in inputs.items()})
            old, new = whole.iloc[rows].to_numpy(), part.to_numpy()
            numeric = old.dtype.kind == new.dtype.kind == "f"
            if not (
                np.allclose(old, new, 1e-9, 0, equal_nan=True)
                if numeric
                else old.astype(str).tolist() == new.astype(str).tolist()
            ):
                raise InputError(
                    f"The term {self.name!r} gives a row a value that depends on the other rows, so it cannot be "
                    "applied to new data. Use center() or standardize(), or add it to the data as a column."
                )


def _holds_numbers(values: pd.Series) -> bool:
    return holds_numbers(values.astype(object) if isinstance(values.dtype, pd.CategoricalDtype) else values)


def _unpickle(fields: bytes) -> Expression:
    return Expression(**cloudpickle.loads(fields))


def compile_expression(text: str, frame: Frame, environment: Any) -> Expression:
    """Sort the names in `text` into columns and outside names. `environment` is a patsy EvalEnvironment."""
    tree = _syntax(text)
    resolver = _Resolver(text, tree, frame, environment.namespace)
    code = ast.unparse(resolver.visit(tree))
    if not resolver.columns:
        raise InputError(f"The term {text!r} uses no column of the data. Add its values to the data as a column.")
    return Expression(text, code, tuple(resolver.columns), resolver.modules, resolver.objects, {})


class _Resolver(ast.NodeTransformer):
    def __init__(self, text: str, tree: ast.AST, frame: Frame, namespace: Any) -> None:
        self.text, self.frame, self.namespace = text, frame, namespace
        self.columns: list[str] = []
        self.modules: dict[str, str] = {}
        self.objects: dict[str, Any] = {}
        self.local = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
        self.local |= {
            node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        }

    def _column(self, name: str) -> ast.Name:
        self.frame.require(name)
        if name not in self.columns:
            self.columns.append(name)
        return ast.Name(_ALIAS.format(self.columns.index(name)), ast.Load())

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if (name := column_in(ast.unparse(node))) is not None:
            return self._column(name)
        node.func = self._outside(node.func, called=True) if isinstance(node.func, ast.Name) else self.visit(node.func)
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if ast.unparse(node) in self.frame:  # a name from R, such as Sepal.Length
            return self._column(ast.unparse(node))
        if isinstance(node.value, ast.Name) and isinstance(self._lookup(node.value.id), ModuleType):
            self._outside(node.value)
            return node
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._column(node.id) if node.id in self.frame and node.id not in self.local else self._outside(node)

    def _lookup(self, name: str) -> Any:
        return self.namespace.get(name, np if name == "np" else self)

    def _outside(self, node: ast.Name, called: bool = False) -> ast.Name:
        import patsy.builtins

        value = self._lookup(node.id)
        provided = node.id in patsy.builtins.__all__ or hasattr(builtins, node.id)
        if node.id in self.local or (provided and (value is self or (called and not callable(value)))):
            return node
        if value is self and called:
            raise InputError(
                f"The term {self.text!r} calls {node.id}, which is not defined where the model is fitted. Define it, "
                "pass eval_env, or use numpy's functions, as in np.log(x)."
            )
        if value is self:
            self.frame.require(node.id)
        if isinstance(value, pd.DataFrame) or (
            isinstance(value, pd.Series | np.ndarray | list) and np.shape(value)[:1] == (len(self.frame),)
        ):
            raise InputError(
                f"The term {self.text!r} takes {node.id!r} from outside the data, so it cannot follow the rows. Add it "
                "to the data as a column."
            )
        if isinstance(value, ModuleType):
            self.modules[node.id] = value.__name__
        else:
            self.objects[node.id] = copy.deepcopy(value)
        return node
