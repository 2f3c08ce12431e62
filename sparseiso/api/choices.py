"""The words that a fit's arguments take, as types. Those that one solver or estimator owns are defined beside it."""

from collections.abc import Mapping
from typing import Literal

from sparseiso.solvers.selection.problem import Loss

# Any name in `families.by_name()` will do, so a new family needs no edit here. Editors offer those that are listed.
FamilyName = Literal["auto", "gaussian", "binomial", "ordinal", "poisson", "gamma", "tweedie", "cox"] | str
Missing = Literal["auto", "drop", "raise", "impute", "level"]
Direction = Literal["auto", "increasing", "decreasing", "both", "free"]
Directions = Direction | Mapping[str, Direction]
LossName = Literal["auto"] | Loss
Smooth = bool | Literal["auto"]
Average = int | Literal["all"]
