"""`save_report`: which analyses are run, and in what order they stand. Each supplies its own tables and figures."""

import os
import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sparseiso.analyses.cohort import cohort_table
from sparseiso.analyses.training import Training
from sparseiso.analyses.validation.validation import Validation
from sparseiso.core.errors import InputError
from sparseiso.core.parallel import Workers
from sparseiso.design.frame import Frame
from sparseiso.model.model import Model
from sparseiso.model.record import RowCounts
from sparseiso.model.summary import prose
from sparseiso.report.document import Code, Part, Section, page
from sparseiso.report.tables import Report

_LIBRARIES = ("sparseiso", "numpy", "scipy", "pandas")


@dataclass(frozen=True)
class Dossier:
    """What a fit or a card says of itself. An analysis is a function, which is called only if the rows are there."""

    model: Model[Any]
    rows: RowCounts
    training: Training | None
    finding: str
    selected: Sequence[str]
    description: Sequence[Part]
    method: Sequence[str]
    evaluate: Callable[..., Validation]
    cross_validate: Callable[..., Validation]
    call: str = ""
    formulas: Sequence[Part] = ()  # from which a prediction can be worked out
    effects: Mapping[str, Callable[[], Report]] = field(default_factory=dict)  # by what follows the heading
    checks: Mapping[str, Callable[[], Report]] = field(default_factory=dict)
    consistency: Callable[[], Any] | None = None
    whose: str = ""  # follows the heading of the consistency


def write(
    dossier: Dossier, path: str | os.PathLike[str], new: Frame | None, times: Sequence[float | None], title: str
) -> None:
    """Validation is at the first of `times` that its rows allow."""
    if not Path(path).absolute().parent.is_dir():
        raise FileNotFoundError(f"There is no folder for {os.fspath(path)!r}.")
    training, left_out = dossier.training, list[str]()
    with (training.estimator.workers if training else Workers()).bar("report") as show:
        outside = None if new is None else _at_a_time(dossier.evaluate, times, new.data)
        show(0.05)
        inside = (
            _optional("Cross-validation", left_out, _at_a_time, dossier.cross_validate, times) if training else None
        )
        show(0.25)
        effects = list(_each("Effects", dossier.effects, left_out))
        show(0.5)
        checks = list(_each("Checks", dossier.checks, left_out))
        consistency = dossier.consistency and dossier.consistency()
        of_support = consistency and consistency._finding()
        show(0.85)

        validations = [found for found in (inside, outside) if found is not None]
        findings = [dossier.finding, *(found._finding() for found in validations), *filter(None, [of_support])]
        findings += ["It has not been validated here."] * (not validations)
        cohort = [cohort_table(training.design, dossier.model, dossier.rows, dossier.selected, new)] if training else []
        methods = [*dossier.method, *_how_judged(inside, outside, bool(effects), bool(of_support)), _software(training)]
        sections = [
            Section("What was found", [" ".join(findings[:3])]),
            Section("The data", [prose.rows_used(dossier.rows), *cohort]),
            Section("The model", [*dossier.description, *effects, *dossier.formulas]),
            Section("Validation", [*(part for found in validations for part in found._in_document()), *checks]),
            Section("Consistency" + dossier.whose, consistency._in_document() if consistency else []),
            Section("Methods", [" ".join(methods), *[Code(dossier.call)] * bool(dossier.call), *left_out]),
        ]
        text = page(title, sections)
    Path(path).write_text(text, "utf-8", "replace", newline="\n")


def _at_a_time(validate: Callable[..., Validation], times: Sequence[float | None], *rows: Any) -> Validation:
    for time in times[:-1]:
        with suppress(InputError):
            return validate(*rows, time=time)
    return validate(*rows, time=times[-1])


def _optional(name: str, left_out: list[str], analysis: Callable[..., Any], *arguments: Any) -> Any:
    """None, for an analysis that these rows do not allow. The reason goes into `left_out`."""
    try:
        return analysis(*arguments)
    except InputError as refusal:
        left_out.append(f"{name} could not be given: {str(refusal).partition('. ')[0].rstrip('.')}.")
        return None


def _each(name: str, analyses: Mapping[str, Callable[[], Report]], left_out: list[str]) -> Iterator[Part]:
    for suffix, analysis in analyses.items():
        if (found := _optional(name + suffix, left_out, analysis)) is not None:
            summary, *others = found._in_document()
            summary.title += suffix
            yield from (summary, *others)


def _how_judged(
    inside: Validation | None, outside: Validation | None, has_effects: bool, has_curve: bool
) -> Iterator[str]:
    if has_effects:
        yield "Effects were estimated from unpenalised splines, with robust intervals that allow for any selection."
    if inside is not None:
        yield (
            f"Performance was estimated by cross-validation ({inside._trial.scheme}), which repeated every step of the "
            "fit in each fold."
        )
    if outside is not None:
        yield f"The final model was applied, unchanged, to {len(outside.predictions):,} rows of new data."
    if has_curve:
        yield "The error and the stability of the selection at other sample sizes were forecast by simulation."


def _software(training: Training | None) -> str:
    versions = prose.joined(
        [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in _LIBRARIES)]
    )
    seed = f", with the random seed {training.estimator.seed}" if training else ""
    return f"The analysis used {versions}{seed}."
