"""Terms that are code, such as ``np.log(x)``.

Nothing of patsy's can be pickled, and it looks names up in the caller by reference. So an `Expression` holds only
the code, copies of the outside names that it uses, and the state of its transforms, and builds a `Program`
anew for each evaluation. Columns are renamed in the code, so that one called ``C`` or ``I`` hides no function.

A term means what it means in pandas. `arithmetic`, `missing_values` and `rowwise` each hold one qualification of that.
"""

import importlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from sparseiso.core.arrays import Bools
from sparseiso.core.errors import InputError, listing
from sparseiso.design import coding
from sparseiso.design.expressions.arithmetic import assigns_by_mask
from sparseiso.design.expressions.missing_values import CLEANED, cleaned, mentions_missing, missing_rows
from sparseiso.design.expressions.program import Inputs, Program, row_count, take
from sparseiso.design.expressions.rowwise import depends_on_other_rows
from sparseiso.design.frame import Frame, as_typed, readable

ALIAS = "_column_{}"  # a column's name in the code, which is saved: it must not change
_MANY_COLUMNS = 100  # with fewer, a RecursionError comes from the caller's own function
_USES_ORDER = re.compile(r"[<>]|\.(?:cat|lt|le|gt|ge|between)\b")


@dataclass(frozen=True)
class Expression:
    name: str
    code: str  # with the columns renamed
    columns: tuple[str, ...]
    modules: dict[str, str]  # the name in the code, and the name to import
    objects: dict[str, Any]  # the caller's functions and constants
    transforms: dict[str, dict[str, Any]]  # what center(), standardize() and the like have learnt
    numeric: tuple[bool, ...] = ()  # for each column, whether it held numbers in the training data
    # For a categorical column whose order the code uses: its categories, and whether they are ordered.
    categories: dict[str, tuple[tuple[coding.Label, ...], bool]] = field(default_factory=dict)
    # If False, the term sees numbers as floats and booleans as integers, and is missing wherever a column is.
    # Files of format 1 lack this field and mean False.
    own_dtypes: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        # cloudpickle, so that a lambda or a function from a script is there in another process.
        return _unpickle, (cloudpickle.dumps(vars(self)),)

    def suited_to(self, frame: Frame) -> "Expression":
        """The term on its columns' own dtypes, or on floats if it works only so, as ``a.to_numpy() ** -1`` does."""
        inputs = self._columns(frame)
        inputs = take(inputs, ~_incomplete(inputs))
        on_floats = replace(self, own_dtypes=False)
        first = take(inputs, slice(1000))  # enough to see what the code does, and quick on any table
        if assigns_by_mask(lambda: self._with_transforms(first)._evaluate(first)):
            return on_floats
        if not any(pd.api.types.infer_dtype(values) in ("integer", "boolean") for values in inputs.values()):
            return self
        return on_floats if not self._works(inputs) and on_floats._works(inputs) else self

    def _works(self, inputs: Inputs) -> bool:
        try:
            trial = self._with_transforms(inputs)
            values = trial._evaluate(inputs)
        except InputError:
            return False
        if values.isna().any() or pd.api.types.infer_dtype(values) in ("mixed", "mixed-integer"):
            return False
        return not self.own_dtypes or not trial._program().overflows(inputs, _on_floats(inputs))

    def learn(self, frame: Frame, rows: np.ndarray) -> "Expression":
        """A copy whose transforms have seen the given rows."""
        inputs = take(self._columns(frame), rows)
        learnt = replace(
            self._with_transforms(inputs),
            numeric=tuple(_holds_numbers(frame[column]) for column in self.columns),
            categories=self._categories(frame),
        )
        learnt._evaluate(inputs)  # so that a term that cannot run at all says why
        if depends_on_other_rows(learnt._program(), self._as_seen(inputs)):
            raise InputError(
                f"The term {self.name!r} gives a row a value that depends on the other rows, so it cannot be "
                "applied to new data. Use center(), standardize() or a fixed number, or add it to the data as a column."
            )
        return learnt

    def evaluate(self, frame: Frame) -> pd.Series:
        """A value for each row, on a RangeIndex; missing where it rests on a missing value."""
        inputs = self._columns(frame)
        rows = np.flatnonzero(~self._missing(inputs))
        values = self._evaluate(take(inputs, rows)) if len(rows) else pd.Series([], dtype=float)
        if values.isna().any():
            label = frame.data.index[rows[values.isna().argmax()]]
            raise InputError(
                f"The term {self.name!r} gives NaN at row {label}, where its columns are not missing. Change the "
                "transform, drop such rows, or make their values missing, as in np.log(x.where(x > 0))."
            )
        return values.set_axis(rows).reindex(pd.RangeIndex(len(frame)))

    def missing_in_training(self, frame: Frame) -> Bools:
        """The rows that have no value, before the rows to learn from are known."""
        inputs = self._columns(frame)
        incomplete = _incomplete(inputs)
        if not incomplete.any() and CLEANED not in self.code:
            return incomplete
        # A condition such as center(x) > 0 cannot be followed until center() has seen some rows.
        provisional = self if incomplete.all() else self._with_transforms(take(inputs, ~incomplete))
        return provisional._missing(inputs)

    def _missing(self, inputs: Inputs) -> Bools:
        incomplete = _incomplete(inputs)
        missing = self._missing_of_incomplete(inputs, incomplete).copy()
        if CLEANED in self.code and not incomplete.all():
            program = self._program()
            with self._explaining_errors():
                missing[~incomplete] = missing_rows(program, program.tree, self._as_seen(take(inputs, ~incomplete)))
        return missing

    def _missing_of_incomplete(self, inputs: Inputs, incomplete: Bools) -> Bools:
        if not self.own_dtypes or not incomplete.any():
            return incomplete
        program = self._program()
        missing = incomplete.copy()
        try:
            with self._explaining_errors():
                missing[incomplete] = missing_rows(program, program.tree, take(inputs, incomplete))
                if (kept := incomplete & ~missing).any():
                    program.run(program.tree, take(inputs, kept))
        except InputError:
            if mentions_missing(program.tree):
                raise
            return incomplete  # The term fails on missing values, as x.astype(int) does, and never asks for them.
        return missing

    def _with_transforms(self, inputs: Inputs) -> "Expression":
        with self._explaining_errors():
            return replace(self, transforms=self._program().learn(self._as_seen(inputs)))

    def _as_seen(self, inputs: Inputs) -> Inputs:
        return inputs if self.own_dtypes else _on_floats(inputs)

    def _categories(self, frame: Frame) -> dict[str, tuple[tuple[coding.Label, ...], bool]]:
        categories = {}
        for column in self.columns:
            dtype = frame[column].dtype
            if isinstance(dtype, pd.CategoricalDtype) and (".cat." in self.code or dtype.ordered):
                labels = tuple(map(coding.plain, dtype.categories))
                if _USES_ORDER.search(self.code) and list(labels) == list(dtype.categories):
                    categories[column] = (labels, bool(dtype.ordered))
        return categories

    def _columns(self, frame: Frame) -> Inputs:
        inputs = {}
        for k, column in enumerate(self.columns):
            values = frame[column].reset_index(drop=True)
            # pd.to_numeric takes text or numbers, and which of them a file gives depends on its stray entries.
            uses = re.findall(rf"(to_numeric\()?{ALIAS.format(k)}\b(\.?)", self.code)
            if self.numeric and set(uses) != {("to_numeric(", "")}:
                values = self._as_in_training(values, column, self.numeric[k])
            inputs[ALIAS.format(k)] = values
        return inputs

    def _as_in_training(self, values: pd.Series, column: str, numeric: bool) -> pd.Series:
        if values.isna().all():
            # A wholly missing column has whatever dtype pandas guessed.
            if values.dtype.kind in "fOV" and not isinstance(values.dtype, pd.CategoricalDtype):
                values = pd.Series(np.nan, values.index, dtype=np.float64 if numeric else object)
        elif column not in self.categories and _holds_numbers(values) != numeric:  # x == 1 is quietly false of "1"
            raise InputError(
                f"The term {self.name!r} was fitted with {'numbers' if numeric else 'labels'} in "
                f"{column!r}, which now holds {listing(values.dropna(), 1)}. Convert it to the type that it had."
            )
        if column not in self.categories:
            return values
        # As plain text, "high" > "low" would be quietly false.
        labels, ordered = self.categories[column]
        codes = np.nan_to_num(coding.level_codes(values, labels, column), nan=-1).astype(int)
        return pd.Series(pd.Categorical.from_codes(codes, list(labels), ordered))

    def _outside_names(self) -> dict[str, Any]:
        modules = {alias: importlib.import_module(module) for alias, module in self.modules.items()}
        # A cut such as data.x.median() is a float32 if x is, and must still equal the values that it equalled.
        return modules | {name: as_typed(value) for name, value in self.objects.items()} | {CLEANED: cleaned}

    def _program(self) -> Program:
        aliases = [ALIAS.format(k) for k in range(len(self.columns))]
        return Program(self.code, aliases, self._outside_names(), self.transforms, plain=not self.own_dtypes)

    def _run_on_floats(self, inputs: Inputs) -> Any:
        import patsy

        factor = patsy.EvalFactor(self.code)
        state: dict[str, Any] = {}
        factor.memorize_passes_needed(state, patsy.EvalEnvironment([self._outside_names()]))
        for key, learnt in self.transforms.items():
            vars(state["transforms"][key]).update(learnt)
        return factor.eval(state, _on_floats(inputs))

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):  # NaN and inf are reported with the term's name instead
                yield
        except Exception as error:
            cause = error.__cause__ or error
            if isinstance(cause, RecursionError) and len(self.columns) > _MANY_COLUMNS:
                raise too_long(self.name) from None
            raise InputError(
                f"The term {self.name!r} could not be evaluated: {type(cause).__name__}: {cause}. Check that it runs "
                "in pandas, and that columns meant as numbers do not hold text."
            ) from cause

    def _evaluate(self, inputs: Inputs) -> pd.Series:
        with self._explaining_errors():
            if self.own_dtypes:
                program = self._program()
                values = program.run(program.tree, inputs)
            else:
                values = self._run_on_floats(inputs)
        n = row_count(inputs)
        if np.shape(values) == (n, 1):
            values = np.asarray(values)[:, 0]
        if np.shape(values) != (n,):
            hint = " It depends on the other rows." if np.shape(values) == () else ""
            raise InputError(
                f"The term {self.name!r} gives shape {np.shape(values)}, not one value for each of {n} rows.{hint}"
            )
        return readable(pd.Series(values).reset_index(drop=True))


def too_long(text: str) -> InputError:
    return InputError(
        f"The term {text[:40] + '...'!r} has too many parts for a formula. Make it a column of the data, as in "
        "data['total'] = data[names].sum(axis=1, skipna=False)."
    )


def _incomplete(inputs: Inputs) -> Bools:
    return np.any([values.isna().to_numpy(dtype=bool) for values in inputs.values()], axis=0)


def _on_floats(inputs: Inputs) -> Inputs:
    converted = {}
    for alias, values in inputs.items():
        kind = pd.api.types.infer_dtype(values)
        if kind in ("integer", "floating", "mixed-integer-float", "decimal", "boolean"):
            values = values.astype(np.int64 if kind == "boolean" else np.float64)
        converted[alias] = values.copy()
    return converted


def _holds_numbers(values: pd.Series) -> bool:
    return coding.holds_numbers(values.astype(object) if isinstance(values.dtype, pd.CategoricalDtype) else values)


def _unpickle(fields: bytes) -> Expression:
    return Expression(**cloudpickle.loads(fields))
