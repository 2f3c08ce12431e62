"""A fit's arguments as the user gave them, the words that they take, and where a formula looks its names up."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from sparseiso.core.arguments import whole_number
from sparseiso.core.parallel import Workers
from sparseiso.design.incomplete import MISSING
from sparseiso.estimation.solution import Loss
from sparseiso.model.estimator import Estimator

# Any name in `families.by_name()` will do, so a new family needs no edit here. Editors offer those that are listed.
FamilyName = (
    Literal["auto", "gaussian", "binomial", "multinomial", "ordinal", "poisson", "gamma", "tweedie", "cox"] | str
)
Missing = Literal["auto", "drop", "raise", "impute", "level", "multiple"]
Direction = Literal["auto", "increasing", "decreasing", "both", "free"]
Directions = Direction | Mapping[str, Direction]
LossName = Literal["auto"] | Loss
Smooth = bool | Literal["auto"]
Average = int | Literal["all"]


@dataclass(frozen=True)
class Arguments:
    """The public functions take their defaults from here. Each is written once: here, or where it is acted on."""

    s: Any = None
    # About the data.
    weights: Any = None
    freq_weights: Any = None
    positive: Any = None
    missing: Any = MISSING[0]
    family: Any = "auto"
    adjust: Any = None
    groups: Any = None
    # About the estimator.
    method: Any = Estimator.method
    direction: Any = "auto"
    loss: Any = "auto"
    include: Any = Estimator.include
    screen: Any = Estimator.screen
    bins: Any = Estimator.bins
    smooth: Any = "auto"
    interactions: Any = Estimator.interactions
    precondition: Any = Estimator.precondition
    n_best: Any = Estimator.n_best
    average: Any = Estimator.average
    solver: Any = Estimator.solver
    presolve: Any = Estimator.presolve
    time_limit: Any = Estimator.time_limit
    n_jobs: Any = Workers().n_jobs
    progress: Any = Workers().progress
    random_state: Any = Estimator.seed

    @classmethod
    def among(cls, names: dict[str, Any]) -> "Arguments":
        """Those of a public function's parameters that are arguments of a fit."""
        return cls(**{name: value for name, value in names.items() if name in NAMES})


NAMES = tuple(field.name for field in fields(Arguments))
ABOUT_DATA = ("weights", "freq_weights", "positive", "missing", "family", "adjust", "groups")


def callers_namespace(eval_env: Any) -> Any:
    """Where a formula's names are looked up, for a public function that is wrapped by `checks_keywords`."""
    import patsy

    depth = eval_env if isinstance(eval_env, patsy.EvalEnvironment) else whole_number("eval_env", eval_env, 0)
    return patsy.EvalEnvironment.capture(depth, reference=3)  # past this function, the public one and its wrapper
