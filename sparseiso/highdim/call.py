"""What the linear methods do alike: read the common arguments, fit, and label the result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from inspect import cleandoc
from typing import Any, Literal, TypedDict, TypeVar, get_args

import numpy as np

from sparseiso.analyses.baselines.arrays import fit_unscreened
from sparseiso.analyses.training import Training
from sparseiso.api.arguments import Arguments
from sparseiso.api.options import check_linear, resolve
from sparseiso.core.arguments import flag, one_of, whole_number
from sparseiso.core.arrays import mean_one
from sparseiso.core.errors import InputError
from sparseiso.core.parallel import SERIAL
from sparseiso.design.design import Design, build_design
from sparseiso.design.names import with_labels
from sparseiso.families import by_name
from sparseiso.families.gaussian import Gaussian
from sparseiso.highdim.results import LinearResults
from sparseiso.linear.wide.tuned import Context, LinearFit
from sparseiso.model.estimator import Estimator

T = TypeVar("T")
LinearFamily = Literal["auto", "gaussian", "binomial", "cox"]
_BASELINE_SIZE = 3  # predictors in the best-subset baseline, as in `compare` by default

_COMMON_PARAMETERS = """
    family : {"auto", "gaussian", "binomial", "cox"}, default "auto"
        "auto" follows the response. "gaussian" fits a two-valued response by least squares.
    standardize : bool, default True
        Whether predictors are scaled to unit variance for the fit. ``params`` are in their own units either way.
    weights : str, array or Series, optional
        Relative weights, or the name of their column.
    freq_weights : str, array or Series, optional
        How many identical rows each row stands for.
    positive : optional
        The positive class of a two-valued response; by default the later category, or the later in sorted order.
    missing : {"auto", "drop", "raise"}, default "auto"
        What to do about rows with missing values. "auto" drops them, but refuses to drop over half.
    n_jobs : int, optional
        Workers for cross-validation; -1 is all cores. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default, only on long work.
    random_state : int, Generator or None, optional
        Seeds the folds.
    eval_env : int or patsy.EvalEnvironment, default 0
        Where the formula's functions and constants are looked up: 0 is the caller, 1 the caller's caller.
"""


class Common(TypedDict, total=False):
    family: LinearFamily
    standardize: bool
    weights: Any
    freq_weights: Any
    positive: Any
    missing: Literal["auto", "drop", "raise"]
    n_jobs: int
    progress: bool | None
    random_state: Any


def documents_common(method: T) -> T:
    """Write the shared parameters into a method's docstring, so that each stands alone."""
    # Python 3.13 strips the indentation of docstrings, and earlier versions keep it.
    method.__doc__ = cleandoc(method.__doc__ or "").replace("{common_parameters}", cleandoc(_COMMON_PARAMETERS))
    return method


@dataclass(frozen=True)
class LinearCall:
    design: Design
    context: Context
    like: Estimator  # has the size of the baselines, the seed and the workers

    def fit(self, title: str, method: Callable[..., LinearFit], **settings: Any) -> LinearResults:
        design = self.design
        context = self.context
        learner = partial(method, context=replace(context, workers=SERIAL), **settings)
        training = Training(design, partial(fit_unscreened, learner), self.like)
        tuned = [
            name.removesuffix("s") if name == "alphas" else name for name, value in settings.items() if value is None
        ]
        fit = method(replace(design.sample, w=mean_one(design.sample.w)), context, **settings)
        return LinearResults(title, fit, training, context.standardize, tuned)

    def component_counts(self, n_features: object, n_components: object) -> dict[str, int | None]:
        n, d = self.design.sample.X.shape
        k = number_or_cv("n_features", n_features, partial(whole_number, most=d))
        m = number_or_cv("n_components", n_components, partial(whole_number, most=min(k or d, n - 1)))
        return {"n_features": k, "n_components": m}


def number_or_cv(name: str, value: object, check: Callable[[str, object], T]) -> T | None:
    if isinstance(value, str):
        if value != "cv":
            raise InputError(f"{name}={value!r} is not known. Give a number or 'cv'.")
        return None
    return check(name, value)


def begin(
    formula: str,
    data: object,
    environment: Any,
    survival: bool,
    /,
    *,
    family: str = "auto",
    standardize: bool = True,
    weights: Any = Arguments.weights,
    freq_weights: Any = Arguments.freq_weights,
    positive: Any = Arguments.positive,
    missing: str = Arguments.missing,
    n_jobs: int = Arguments.n_jobs,
    progress: bool | None = Arguments.progress,
    random_state: Any = Arguments.random_state,
) -> LinearCall:
    family = one_of("family", family, get_args(LinearFamily))
    missing = one_of("missing", missing, ("auto", "drop", "raise"))
    design = build_design(
        formula, data, environment, weights=weights, freq_weights=freq_weights, positive=positive, missing=missing
    )
    design = with_labels(design, data)
    design.refuse_factors("use sparse_isoreg")
    check_linear(design, "This method", takes_times=survival)
    sample = design.sample
    suits = family == "auto" or isinstance(sample.family, by_name()[family])
    if not suits and not (family == "gaussian" and sample.family.losses):
        raise InputError(f"family={family!r} does not suit the response {design.response.name!r}. Use family='auto'.")
    if design.directions:
        raise InputError(
            "free(), increasing() and decreasing() are for sparse_isoreg; a linear fit finds its signs. Remove them."
        )
    if "Intercept" in design.names:
        raise InputError("The predictor 'Intercept' has the name of the model's own. Rename it or leave it out.")
    if not np.ptp(sample.X, axis=0).any():
        raise InputError(f"Every predictor is constant, starting with {design.names[0]!r}. Add one that varies.")
    s = min(_BASELINE_SIZE, len(design.terms))
    like = resolve(design, Arguments(s, precondition=True, n_jobs=n_jobs, progress=progress, random_state=random_state))
    modelled = Gaussian(sample.family.response) if family == "gaussian" else sample.family
    return LinearCall(design, Context(modelled, flag("standardize", standardize), like.seed, like.workers), like)
