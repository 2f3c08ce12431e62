"""From a term's text to an `Expression`: which names are columns, and which are the caller's."""

import ast
import builtins
import copy
import keyword
import re
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.errors import InputError
from sparseiso.design.covariates.columns import SPLINES
from sparseiso.design.expressions.expression import ALIAS, Expression, too_long
from sparseiso.design.expressions.missing_values import CLEANED, may_clean
from sparseiso.design.expressions.r_habits import (
    refuse_caret,
    refuse_loose_comparison,
    refuse_r_function,
    refuse_r_syntax,
)
from sparseiso.design.frame import Frame

QUOTED = r"`[^`]*`|'(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\""  # text in backticks or in either kind of quote
# A keyword that stands where a value must, and does not begin one as `not x` and `lambda v: ...` do.
_KEYWORDS = "|".join(sorted(set(keyword.kwlist) - {"True", "False", "None", "not"}))
_KEYWORD_AS_NAME = re.compile(
    rf"{QUOTED}|(?P<before>(?:^|[-+*/%&|^~<>=,(\[])\s*)(?!lambda(?:\s+\w|[\s*\w,]*:))(?P<word>{_KEYWORDS})\b"
)
_DEEPEST = 250  # copying a term's code takes four of Python's 1,000 frames a level
LIBRARIES = {"np": np, "pd": pd}  # there without being imported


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


def as_python(text: str) -> str:
    """Code with Q() round each name that Python cannot read: one in backticks, or a keyword such as ``class``."""
    return _KEYWORD_AS_NAME.sub(
        lambda match: match[0] if match["word"] is None else f"{match['before']}Q({match['word']!r})",
        without_backticks(text),
    )


def without_backticks(text: str) -> str:
    return re.sub(QUOTED, lambda match: f"Q({match[0][1:-1]!r})" if match[0][0] == "`" else match[0], text)


def refuse_r_habits(text: str) -> None:
    """What shows only in a term as it was written: R's own syntax, and comparisons that lack their brackets."""
    refuse_r_syntax(re.sub(QUOTED, '""', text), text)
    _refuse_too_deep(text)
    refuse_loose_comparison(as_python(text), text)


def _refuse_too_deep(text: str) -> None:
    """A sum nests once for each of its parts, and Python follows the nesting by recursion."""
    try:
        nodes: list[ast.AST] = [ast.parse(f"({as_python(text)})", mode="eval")]
    except SyntaxError:
        return  # Reported when the term is compiled.
    except (RecursionError, MemoryError):
        raise too_long(text) from None
    for _ in range(_DEEPEST):
        nodes = [child for node in nodes for child in ast.iter_child_nodes(node)]
    if nodes:
        raise too_long(text)


def _syntax(text: str) -> ast.Expression:
    try:
        return ast.parse(f"({as_python(text)})", mode="eval")
    except SyntaxError as error:
        raise InputError(
            f"The term {text!r} is not valid Python ({error.msg}). Put a column name that is not an identifier in "
            "backticks."
        ) from None


def compile_expression(text: str, frame: Frame, environment: Any) -> Expression:
    """Sort the names in `text` into columns and outside names. `environment` is a patsy EvalEnvironment."""
    tree = _syntax(text)
    resolver = _Resolver(text, tree, frame, environment.namespace)
    code = ast.unparse(resolver.visit(tree))
    refuse_caret(tree, text, resolver.is_boolean)
    _refuse_spline(tree.body, text, resolver.objects)
    if not resolver.columns:
        raise InputError(f"The term {text!r} uses no column of the data. Add its values to the data as a column.")
    return Expression(text, code, tuple(resolver.columns), resolver.modules, resolver.objects, {}, own_dtypes=True)


def _refuse_spline(node: ast.expr, text: str, objects: dict[str, Any]) -> None:
    """Before its basis is built, which could be of any size."""
    import patsy

    while isinstance(node, ast.Call) and ast.unparse(node.func) == "I" and node.args:
        node = node.args[0]
    if not isinstance(node, ast.Call) or (name := ast.unparse(node.func)) not in SPLINES:
        return
    is_patsys = name not in objects or objects[name] is getattr(patsy, name)
    if is_patsys and "df=1" not in map(ast.unparse, node.keywords):
        raise InputError(
            f"The term {text!r} gives several columns, not one value for each row. A predictor needs no spline, since "
            "its curve is fitted. For a covariate, make the spline a term of adjust, as in adjust='bs(x, df=4)'."
        )


class _Resolver(ast.NodeTransformer):
    def __init__(self, text: str, tree: ast.AST, frame: Frame, namespace: Any) -> None:
        self.text = text
        self.frame = frame
        self.namespace = namespace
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
        return ast.Name(ALIAS.format(self.columns.index(name)), ast.Load())

    def is_boolean(self, node: ast.expr) -> bool:
        """Whether a part of the resolved code is a column of booleans."""
        column = {ALIAS.format(k): name for k, name in enumerate(self.columns)}.get(ast.unparse(node))
        return column is not None and pd.api.types.infer_dtype(self.frame[column]) == "boolean"

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if (name := column_in(ast.unparse(node))) is not None:
            return self._column(name)
        node.func = self._outside(node.func, called=True) if isinstance(node.func, ast.Name) else self.visit(node.func)
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        uses_columns = any(ALIAS.format(k) in names for k in range(len(self.columns)))
        # A call that uses the variable of a lambda around it cannot be run by itself.
        own = {part.arg for part in ast.walk(node) if isinstance(part, ast.arg)}
        if may_clean(node) and uses_columns and names.isdisjoint(self.local - own):
            return ast.Call(ast.Name(CLEANED, ast.Load()), [node], [])
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if ast.unparse(node) in self.frame:  # a name from R, such as Sepal.Length
            return self._column(ast.unparse(node))
        if isinstance(node.value, ast.Name) and isinstance(module := self._lookup(node.value.id), ModuleType):
            # In time.fillna(0), `time` is the column even if the caller has imported the module.
            is_column = node.value.id in self.frame and not hasattr(module, node.attr)
            if not is_column:
                self._outside(node.value)
                return node
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._column(node.id) if node.id in self.frame and node.id not in self.local else self._outside(node)

    def _lookup(self, name: str) -> Any:
        return self.namespace.get(name, LIBRARIES.get(name, self))

    def _outside(self, node: ast.Name, called: bool = False) -> ast.Name:
        import patsy.builtins

        value = self._lookup(node.id)
        provided = node.id in patsy.builtins.__all__ or hasattr(builtins, node.id)
        if node.id in self.local or (provided and (value is self or (called and not callable(value)))):
            return node
        if called and (value is self or not callable(value)):
            refuse_r_function(node.id, self.text)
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
