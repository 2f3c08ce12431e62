"""R's functions and operators, which are refused with the way to write them here.

They are refused when a formula is read. A saved model's terms are not read again, and keep their meaning.
"""

import ast
import re
from collections.abc import Callable
from itertools import pairwise

from sparseiso.core.errors import InputError

_NUMPY = "log log2 log10 log1p exp expm1 sqrt sin cos tan tanh floor sign trunc"  # the same names in R and numpy
_ADVICE = {
    "offset": "An offset is a term of adjust, as in adjust='offset(np.log(years))'.",
    "strata strat": "Strata are a term of adjust, as in adjust='strata(site)'.",
    "cluster": "Name the clusters with groups='site'.",
    "frailty frailty.gamma frailty.gaussian frailty.t": (
        "There are no random effects. Use groups='site' for clustered rows, or adjust='strata(site)' or "
        "adjust='C(site)' for differences between sites."
    ),
    "tt": (
        "There are no time-varying effects. For a factor whose hazards are not proportional, use adjust='strata(site)'."
    ),
    "factor as.factor as.character catg": "Write C(site).",
    "relevel": "Choose the reference level in adjust, as in adjust=\"C(site, Treatment('b'))\".",
    "ordered as.ordered scored": "Make the column a pandas.Categorical(..., ordered=True).",
    "interaction": "Cross factors in adjust, as in adjust='C(site):C(sex)'.",
    "ns nsk rcs s pspline lo": (
        "A predictor needs no spline, since its curve is fitted. For a covariate write adjust='cr(x, df=4)', "
        "a natural cubic spline."
    ),
    "lsp": "For a linear spline write adjust='bs(x, knots=[2], degree=1)'.",
    "ti t2": "For a tensor product write adjust='te(cr(x, df=3), cr(z, df=3))'.",
    "poly pol": (
        "A predictor needs no polynomial, since its curve is fitted. For a covariate write adjust='x + I(x**2)'."
    ),
    "Surv": "Surv(time, event) is the whole of the response, as in 'Surv(time, event) ~ x'.",
    "cbind": "cbind(events, others) is the whole of the response, as in 'cbind(dead, alive) ~ dose'.",
    "ifelse": "Write np.where(x > 2, 1, 0).",
    "cut": "Write pd.cut(x, [0, 2, 9]).",
    "is.na": "Write x.isna().",
    "as.numeric as.double": "Write pd.to_numeric(x).",
    "as.integer": "Write x.astype(int).",
    "as.logical": "Write I(x != 0).",
    "pmin": "Write np.minimum(x, z).",
    "pmax": "Write np.maximum(x, z).",
    "ceiling": "Write np.ceil(x).",
    "c": "Write a list, as in [1, 2].",
} | {name: f"Write np.{name}(x)." for name in _NUMPY.split()}
SPELLINGS = {name: advice for names, advice in _ADVICE.items() for name in names.split()}
_CALL = re.compile(r"(?<![\w.])(?:([A-Za-z][\w.]*):::?)?([A-Za-z][\w.]*)\s*\(")  # f( or package::f(
# Functions and methods of numpy and pandas, by name.
_GIVE_BOOLEANS = {"isna", "isnull", "notna", "notnull", "isnan", "isfinite", "isin", "between"}
_GIVE_BOOLEANS |= {"contains", "startswith", "endswith", "eq", "ne", "lt", "le", "gt", "ge"}
_LOGICAL = ast.BitAnd | ast.BitOr | ast.BitXor


def refuse_r_function(name: str, text: str) -> None:
    """`name` is called in `text`, and the caller has no function of that name."""
    if name in SPELLINGS:
        raise InputError(f"{text!r} uses R's {name}(). {SPELLINGS[name]}")


def refuse_r_syntax(code: str, text: str) -> None:
    """Calls that Python cannot look up, such as survival::Surv and as.factor. `code` is `text` without its strings."""
    for package, name in _CALL.findall(code):
        if package:
            raise InputError(
                f"{text!r} uses R's {package}::{name}(). Leave out '{package}::'. {SPELLINGS.get(name, '')}".strip()
            )
        if "." in name:
            refuse_r_function(name, text)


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
