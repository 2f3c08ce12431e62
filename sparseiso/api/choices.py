"""The words that a fit's arguments take, as types. Those that one solver or estimator owns are defined beside it."""

from collections.abc import Mapping
from typing import Literal

from sparseiso.solvers.selection.problem import Loss

FamilyName = str  # "auto", or a name in `families.by_name()`. A list here would need an edit for each new family
Missing = Literal["drop", "raise", "impute", "level"]
Direction = Literal["auto", "increasing", "decreasing", "both", "free"]
Directions = Direction | Mapping[str, Direction]
LossName = Literal["auto"] | Loss
Smooth = bool | Literal["auto"]
Average = int | Literal["all"]
