"""What `check` found. `display/checks.py` words and draws it."""

import math
from dataclasses import dataclass
from typing import Any

from sparseiso.analyses.checks.monotonicity import MonotoneTest
from sparseiso.analyses.checks.proportionality import DriftTest
from sparseiso.families.base import Family

MONOTONE = "monotone"


@dataclass(frozen=True)
class Subject:
    """The term that a test is about."""

    name: str
    written: str  # as a formula has it
    sign: int = 0
    has_levels: bool = False  # whether it could define strata as it is
    is_line: bool = False  # a numeric covariate with one slope, whose shape may be wrong
    labels: tuple[Any, ...] | None = None  # of its codes, if it has levels


GLOBAL = Subject("GLOBAL", "")


@dataclass(frozen=True)
class TermCheck:
    assumption: str
    subject: Subject
    test: MonotoneTest | DriftTest | None

    @property
    def numbers(self) -> tuple[float, float, float]:
        """The statistic, its degrees of freedom and the p-value, with NaN for what there is not."""
        if self.test is None:
            return math.nan, math.nan, math.nan
        df = self.test.df if isinstance(self.test, DriftTest) else math.nan
        return self.test.statistic, df, self.test.pvalue


@dataclass(frozen=True)
class Findings:
    tests: tuple[TermCheck, ...]
    family: Family[Any]
    n_rows: int
    n_monotone_rows: int  # a long table is thinned for those tests
    n_predictors: tuple[int, int]  # that were checked, and that the fit uses
    humped: dict[str, str]  # as in the fit's summary
    grouped: bool
    weighted: bool
    has_missing: bool
