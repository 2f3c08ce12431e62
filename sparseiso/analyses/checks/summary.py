"""The summary of `check`: a verdict, the way out of each failure, and how the tests were made."""

import math
from collections.abc import Iterator

import numpy as np

from sparseiso.analyses.checks.findings import GLOBAL, MONOTONE, Findings, Subject, TermCheck
from sparseiso.analyses.checks.monotonicity import MonotoneTest
from sparseiso.analyses.checks.proportionality import FEWEST_TELLING, MOST_LEVELS_TESTED, DriftTest
from sparseiso.core.arrays import Floats
from sparseiso.core.errors import listing
from sparseiso.model.summary.data_notes import about_humps
from sparseiso.report.tables import Summary, Table, p_value

HAZARDS = "proportional hazards"
_HEADINGS = ("assumption", "term", "statistic", "df", "p-value", "adjusted", "")
_SEPARATE_CUTS = (
    "Fit each cut of the response as a binary response of its own, and compare them; the one odds ratio is only their "
    "average."
)


def summarise(findings: Findings, adjusted: Floats, alpha: float) -> Summary:
    lines = []
    for finding, allowing in zip(findings.tests, adjusted):
        statistic, df, pvalue = finding.numbers
        numbers = [
            "" if math.isnan(value) else form.format(value) for value, form in [(statistic, "{:.2f}"), (df, "{:g}")]
        ]
        verdict = "untested" if math.isnan(pvalue) else "fails" if allowing < alpha else ""
        lines.append([finding.assumption, finding.subject.name, *numbers, p_value(pvalue), p_value(allowing), verdict])
    family = findings.family
    n_tests = int((~np.isnan(adjusted)).sum())
    facts = Table.of_facts(
        [("Dep. Variable", family.response), ("Family", family.name)], [("Rows", findings.n_rows), ("Tests", n_tests)]
    )
    failed = [finding for finding, allowing in zip(findings.tests, adjusted) if allowing < alpha]
    advised = {finding.subject.name for finding in failed if finding.assumption == MONOTONE}
    humped = {name: written for name, written in findings.humped.items() if name not in advised}
    notes = [
        _verdict(len(failed), n_tests, len(lines) - n_tests, alpha, bool(humped)),
        *_advice(failed, alpha),
        *about_humps(humped),
        *_limits(findings),
        *_methods(findings),
    ]
    return Summary("Checks of the assumptions", [facts, Table(lines, _HEADINGS)] if lines else [facts], notes)


def _verdict(n_failed: int, n_tests: int, n_untested: int, alpha: float, has_humps: bool) -> str:
    if not n_tests:
        return "Nothing could be tested: no predictor has a direction, or the rows are too few."
    level = f"at the {100 * alpha:g}% level" + (f", allowing for the {n_tests} tests by Holm's method" * (n_tests > 1))
    if n_failed:
        return f"{n_failed} {'test fails' if n_failed == 1 else 'tests fail'} {level}."
    if has_humps:
        return (
            f"No test in the table fails {level}. But the search of all the candidates for a rise and fall found one."
        )
    if n_untested:
        return f"{n_untested} of the {n_tests + n_untested} tests could not be made. None of the others fails {level}."
    return f"No assumption fails {level}. That does not prove them: a small study can miss a departure."


def _advice(failed: list[TermCheck], alpha: float) -> Iterator[str]:
    drifting = [finding for finding in failed if finding.assumption != MONOTONE]
    for finding in failed:
        subject = finding.subject
        if isinstance(finding.test, MonotoneTest):
            yield _on_direction(subject, finding.test.pvalue_along < alpha)
        elif subject is not GLOBAL:
            yield _on_drift(subject, finding.assumption == HAZARDS)
        elif len(drifting) == 1:
            yield (
                f"Taken together the terms do not have {finding.assumption}, though no one of them clearly fails. "
                "Look in plot() at those with the smallest p-values."
            )


def _on_direction(subject: Subject, also_along: bool) -> str:
    if also_along:
        return (
            f"{subject.name} rises and falls, which a monotone fit cannot follow. Write free({subject.written}) in "
            "the formula."
        )
    fitted, seen, other = ("rise", "falls", "decreasing") if subject.sign > 0 else ("fall", "rises", "increasing")
    return (
        f"The fit makes the effect of {subject.name} {fitted}, but given the other terms it {seen}, at least in part. "
        f"Write {other}({subject.written}) or free({subject.written}) in the formula."
    )


def _on_drift(subject: Subject, over_time: bool) -> str:
    if over_time:
        how = (
            f"Write strata({subject.written})"
            if subject.has_levels
            else "Cut it into a few bands, and put strata() of those"
        )
        text = (
            f"The hazard ratio of {subject.name} changes with time, so the fit has only its average. {how} in adjust=, "
            "in place of the term; or censor the follow-up at the time that matters."
        )
    else:
        text = f"The odds ratio of {subject.name} differs between the thresholds. {_SEPARATE_CUTS}"
    if subject.is_line:
        text += f" But first try cr({subject.written}, df=4) in adjust=, since a wrong shape can look the same."
    return text


def _limits(findings: Findings) -> Iterator[str]:
    untested = [
        test.subject.name for test in findings.tests if math.isnan(test.numbers[2]) and test.subject is not GLOBAL
    ]
    if untested:
        yield (
            f"The rows say too little for a test of {listing(dict.fromkeys(untested))}. A term cannot be tested if it "
            "is constant, or if the other terms determine it. A test of proportionality also "
            f"needs {FEWEST_TELLING} events, or that many rows outside the two commonest levels of the response."
        )
    pooled = [f.subject.name for f in findings.tests if isinstance(f.test, DriftTest) and f.test.pooled]
    if pooled := [name for name in pooled if name not in untested]:
        yield (
            f"For {listing(pooled)}, only the levels that are large enough, and at most {MOST_LEVELS_TESTED}, are "
            "tested for proportionality. Small levels would give false alarms."
        )
    checked, used = findings.n_predictors
    if checked < used:
        yield f"The fit uses {used} predictors. The {checked} of most weight are checked, in a model without the rest."
    if findings.n_monotone_rows < findings.n_rows:
        yield f"The monotone tests use {findings.n_monotone_rows:,} rows, drawn at random."


def _methods(findings: Findings) -> Iterator[str]:
    assumptions = {finding.assumption for finding in findings.tests}
    if MONOTONE in assumptions:
        yield (
            "A monotone test compares bins of the predictor, with the other terms held fixed. Its statistic is the "
            "largest t against the direction."
        )
    for assumption in assumptions - {MONOTONE}:
        kind = "over time, as in R's cox.zph" if assumption == HAZARDS else "over the thresholds"
        yield (
            f"The chi-squares are score tests for a trend in the effect {kind}. Each numeric predictor has a curve in "
            "that model, so they differ from those of a linear one. A p-value may be corrected for few events."
        )
    if assumptions and findings.grouped:
        yield "The p-values are robust, and clustered by group."
    elif assumptions and findings.weighted:
        yield "The p-values take each row as one unit, whatever its weight. For counts of subjects, use freq_weights."
    if assumptions and findings.has_missing:
        yield "A term is tested on the rows where it is observed."
