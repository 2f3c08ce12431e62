"""One cause among competing ones, by Fine and Gray's (1999) model. A prediction is a log subdistribution hazard ratio.

It is Cox's model, except that a row which ended in another cause stays in the risk sets. So the baseline gives the
cumulative incidence of the cause, which rises with the prediction at every time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sparseiso.core.arguments import number_between
from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.families.abilities import CompetingRisks
from sparseiso.families.base import Facts, LinkFunction
from sparseiso.families.cox import Cox, CoxAtTime
from sparseiso.families.times import Times
from sparseiso.metrics.tested import Tested

CENSORED, CAUSE = 0, 1  # the codes of a status. Any higher one is a competing event


@dataclass(frozen=True)
class FineGray(Cox, CompetingRisks):
    name = "fine-gray"
    link_function = LinkFunction("identity", "log relative subdistribution hazard")
    words = replace(
        Cox.words,
        linear="Fine-Gray",
        effect="subdistribution hazard ratio",
        fit_notes=("Ties are Efron's. predict() gives a risk score; predict_incidence(), the cumulative incidence.",),
    )

    def outcome(self, columns: Sequence[Floats], labels: Sequence[Any]) -> Times:
        status = columns[1]
        return replace(super().outcome(columns, labels), event=status == CAUSE, competing=status > CAUSE)

    def columns(self, outcome: Times) -> list[Floats]:
        return [outcome.time, 2.0 * outcome.ended - outcome.event]

    def check(self, outcome: Times) -> None:
        if not outcome.event.any():
            raise InputError(f"{self.response} has no event of that cause: every row is censored, or ended in another.")

    def counts(self, outcome: Times) -> dict[str, Any]:
        return super().counts(outcome) | {"competing": int((outcome.ended & ~outcome.event).sum())}

    def facts(self, counts: Mapping[str, Any]) -> Facts:
        return (*super().facts(counts), ("No. Competing Events", counts["competing"]))

    def at_time(self, time: object) -> "FineGrayAtTime":
        return FineGrayAtTime(self.response, number_between("time", time, 0))

    def validation_notes(self, tested: Mapping[str, Tested[Times]]) -> list[str]:
        return ["A row with a competing event counts as never having the event, as in Wolbers' concordance."]


@dataclass(frozen=True)
class FineGrayAtTime(CoxAtTime, FineGray):
    """For validation: a forecast also has the cumulative incidence at `horizon`."""
