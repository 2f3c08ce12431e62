"""From a term's text to an `Expression`: which names are columns, and which are the caller's."""

import ast
import builtins
import copy
import re
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.errors import InputError
from sparseiso.formula.expression import ALIAS, Expression
from sparseiso.formula.frame import Frame

QUOTED = r"`[^`]*`|'(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\""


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


def compile_expression(text: str, frame: Frame, environment: Any) -> Expression:
    """Sort the names in `text` into columns and outside names. `environment` is a patsy EvalEnvironment."""
    tree = _syntax(text)
    resolver = _Resolver(text, tree, frame, environment.namespace)
    code = ast.unparse(resolver.visit(tree))
    if not resolver.columns:
        raise InputError(f"The term {text!r} uses no column of the data. Add its values to the data as a column.")
    return Expression(text, code, tuple(resolver.columns), resolver.modules, resolver.objects, {}, own_dtypes=True)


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
