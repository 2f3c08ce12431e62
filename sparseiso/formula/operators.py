"""Operators that Python reads otherwise than R does, so that a term would run and mean something else.

They are refused when a formula is read. A saved model's terms are not read again, and keep their meaning.
"""

import ast
from collections.abc import Callable
from itertools import pairwise

from sparseiso.core.errors import InputError

# Functions and methods of numpy and pandas, by name.
_GIVE_BOOLEANS = {"isna", "isnull", "notna", "notnull", "isnan", "isfinite", "isin", "between"}
_GIVE_BOOLEANS |= {"contains", "startswith", "endswith", "eq", "ne", "lt", "le", "gt", "ge"}
_LOGICAL = ast.BitAnd | ast.BitOr | ast.BitXor


def refuse_caret(tree: ast.AST, text: str, is_boolean: Callable[[ast.expr], bool] = lambda node: False) -> None:
    """``^`` is an exclusive or, which only between booleans can be what was meant. `is_boolean` knows the columns."""

    def is_logical(node: ast.expr) -> bool:
        if isinstance(node, ast.BinOp):
            return isinstance(node.op, _LOGICAL) and is_logical(node.left) and is_logical(node.right)
        if isinstance(node, ast.UnaryOp):
            return isinstance(node.op, ast.Invert) and is_logical(node.operand)
        if isinstance(node, ast.Call):
            return getattr(node.func, "attr", None) in _GIVE_BOOLEANS
        return isinstance(node, ast.Compare) or is_boolean(node)

    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitXor) and not is_logical(node):
            raise InputError(
                f"{text!r} uses ^, which in Python is an exclusive or. For a power write **, as in I(x**2); for "
                "'one but not both' write !=."
            )


def refuse_loose_comparison(code: str, text: str) -> None:
    """Python reads ``a == 1 & b`` as ``a == (1 & b)``. `code` is `text` as Python, with the brackets as written."""
    source = f"({' '.join(code.split())})".encode()  # on one line, and in bytes, as the tree's positions are
    try:
        tree = ast.parse(source, mode="eval")
    except SyntaxError:
        return  # Reported when the term is compiled.
    for node in ast.walk(tree):
        if not isinstance(node, ast.Compare):
            continue
        for left, right in pairwise([node.left, *node.comparators]):
            between = source[left.end_col_offset : right.col_offset]
            for side, bracket in ((left, b")"), (right, b"(")):
                if (
                    isinstance(side, ast.BinOp)
                    and isinstance(side.op, ast.BitAnd | ast.BitOr)
                    and bracket not in between
                ):
                    raise InputError(
                        f"{text!r} needs brackets: Python applies & and | before it compares, so a == 1 & b would be "
                        "a == (1 & b). Put each comparison in brackets, as in (a == 1) & b."
                    )
