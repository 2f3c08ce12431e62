"""R's functions, and how each is written here."""

import re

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
