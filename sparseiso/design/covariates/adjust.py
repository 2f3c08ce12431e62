"""Reading an ``adjust=`` formula.

patsy expands its terms and chooses their contrasts; the variables are read as ours.
"""

import ast
import inspect
import math
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparseiso.core.arrays import Bools, Floats
from sparseiso.core.errors import InputError, listing
from sparseiso.design import coding, parse
from sparseiso.design.covariates.columns import (
    SPLINES,
    Block,
    Contrast,
    CovariateCoding,
    CovariateFormula,
    Number,
    Part,
    Spline,
    variables_of,
)
from sparseiso.design.expressions.r_habits import refuse_caret, refuse_r_function, refuse_r_syntax
from sparseiso.design.expressions.resolve import LIBRARIES, QUOTED, as_python, refuse_r_habits, without_backticks
from sparseiso.design.frame import Frame
from sparseiso.design.terms import Source, Term, read
from sparseiso.families.base import Family

# Round limits. Every covariate is in every fit, and the strata's count is a product that can explode.
MAX_COLUMNS = 500
MAX_STRATA = 100_000
# Terms are counted before patsy merges the repeats, so this limit is looser. This many expand in a moment.
_MOST_TERMS = 10 * MAX_COLUMNS


@dataclass
class _Variable:
    piece: parse.Piece
    as_levels: bool = False  # whatever it holds
    order: Any = None  # C(x, levels=...)


@dataclass
class _Factor:
    """One of patsy's factors: a variable, with any contrast; or a spline."""

    part: Number | Spline
    contrast: Any = None


@dataclass
class AdjustReader:
    """First `read` finds the variables, which decide the complete rows.

    Then `terms` and `formula` look at those rows.
    """

    frame: Frame
    environment: Any
    variables: list[_Variable] = field(default_factory=list)
    products: list[list[str]] = field(default_factory=list)  # each term's factors
    factors: dict[str, _Factor] = field(default_factory=dict)
    offsets: list[int] = field(default_factory=list)
    strata: list[int] = field(default_factory=list)

    @property
    def pieces(self) -> list[parse.Piece]:
        return [variable.piece for variable in self.variables]

    def read(self, text: object) -> None:
        for term in _patsy_terms(text, self.frame):
            codes = [factor.code for factor in term.factors]
            for code in codes:
                if code not in self.frame and code not in self.factors:
                    refuse_r_habits(code)
            special = [code for code in codes if _is_special(code)]
            if special and len(codes) > 1:
                raise InputError(f"adjust has {special[0]} in an interaction. Add it as a term of its own.")
            if special:
                self._read_special(special[0])
            elif codes:
                self.products.append(codes)
                self.factors |= {code: self._factor(code) for code in codes if code not in self.factors}
                _check_width(len(self.products))
        self._spell_named_levels()

    def _spell_named_levels(self) -> None:
        """Spell the levels that ``C(x, Treatment(...), levels=...)`` names as the covariate's own levels are spelt."""
        import patsy

        for variable in self.variables:
            if variable.order is not None:
                variable.order = list(map(coding.spelt, variable.order))
        for factor in self.factors.values():
            contrast = factor.contrast  # It may be the caller's own object, so it is replaced and not changed.
            if type(contrast) is patsy.Treatment and contrast.reference is not None:
                factor.contrast = patsy.Treatment(coding.spelt(contrast.reference))
            elif type(contrast) is patsy.Sum and contrast.omit is not None:
                factor.contrast = patsy.Sum(coding.spelt(contrast.omit))

    def _variable(self, node: ast.expr, as_levels: bool = False, order: Any = None) -> int:
        variable = _Variable(parse.argument(ast.unparse(node), self.frame), as_levels, order)
        if variable not in self.variables:
            self.variables.append(variable)
        return self.variables.index(variable)

    def _read_special(self, code: str) -> None:
        call: Any = _syntax(code)
        is_offset = _called(code) == "offset"
        if call.keywords or not call.args or (is_offset and len(call.args) > 1):
            raise InputError(f"{code} is not understood. Write offset(np.log(years)), or strata(centre, sex).")
        (self.offsets if is_offset else self.strata).extend(self._variable(node, not is_offset) for node in call.args)

    def _factor(self, code: str) -> _Factor:
        import patsy

        if code in self.frame:
            self.variables.append(_Variable(parse.Piece(code, True)))
            return _Factor(Number(code, len(self.variables) - 1))
        node: Any = _syntax(code)
        if _called(code) in ("increasing", "decreasing"):
            raise InputError(
                f"adjust has {code}, but covariates are not monotone. Make it a predictor, and use include=."
            )
        if _called(code) != "C":
            return _Factor(self._numeric(node, code))
        given = self._bound(patsy.builtins.C, node)
        order = self._constant(given["levels"]) if "levels" in given else None
        contrast = self._constant(given["contrast"]) if "contrast" in given else None
        return _Factor(
            Number(code, self._variable(given["data"], True, None if order is None else list(order))), contrast
        )

    def _numeric(self, node: Any, name: str) -> Number | Spline:
        import patsy

        function = _called(ast.unparse(node))
        if function not in SPLINES:
            variable = self._variable(node)
            piece = self.variables[variable].piece
            return Number(piece.name if piece.is_column else name, variable)
        if function == "te":
            inputs = node.args
            given = {keyword.arg: keyword.value for keyword in node.keywords}
        else:
            given = self._bound(getattr(patsy, function).__patsy_stateful_transform__().transform, node)
            inputs = [given.pop("x")]
        options = {key: np.asarray(self._constant(value)).tolist() for key, value in given.items()}
        spline = Spline(name, function, tuple(self._numeric(part, ast.unparse(part)) for part in inputs), options, {})
        _check_width(Block(name, (spline,)).width())
        return spline

    def _bound(self, function: Any, call: ast.Call) -> dict[str, Any]:
        """A call's arguments, as syntax, by their parameters' names."""
        try:
            return (
                inspect.signature(function).bind(*call.args, **{str(k.arg): k.value for k in call.keywords}).arguments
            )
        except TypeError as error:
            raise InputError(f"adjust has {ast.unparse(call)}, which is not understood: {error}.") from None

    def _constant(self, node: ast.expr) -> Any:
        import patsy.builtins

        refuse_caret(node, ast.unparse(node))
        try:
            return self.environment.with_outer_namespace(vars(patsy.builtins) | LIBRARIES).eval(ast.unparse(node))
        except Exception as error:
            if isinstance(error, NameError) and f"{error.name}(" in ast.unparse(node):
                refuse_r_function(str(error.name), ast.unparse(node))
            raise InputError(
                f"adjust has the setting {ast.unparse(node)}, which could not be evaluated: {error}. A setting is a "
                "constant, and cannot use the data's columns."
            ) from error

    def terms(self, sources: list[Source], frame: Frame, fitted: Bools) -> tuple[Term, ...]:
        """Each variable, with the levels that it has in the rows that will be fitted."""
        return tuple(
            _term(variable, source, read(source, frame)[fitted]) for variable, source in zip(self.variables, sources)
        )

    def formula(self, terms: tuple[Term, ...]) -> CovariateFormula:
        splines = [factor.part for factor in self.factors.values() if isinstance(factor.part, Spline)]
        for variable in [*self.offsets, *(k for spline in splines for k in variables_of(spline))]:
            if terms[variable].levels is not None:
                raise InputError(f"adjust needs numbers in {terms[variable].name!r}, for an offset or a spline.")
        n_levels = tuple(len(terms[variable].levels or ()) for variable in self.strata)
        if math.prod(n_levels) > MAX_STRATA:
            raise InputError(f"strata() makes {math.prod(n_levels):,} strata, and the limit is {MAX_STRATA:,}.")
        blocks = self._blocks(terms)
        _check_width(sum(block.width() for block in blocks))
        return CovariateFormula(tuple(blocks), tuple(self.offsets), tuple(self.strata), n_levels)

    def _levels(self, code: str, terms: tuple[Term, ...]) -> tuple[Any, ...] | None:
        part = self.factors[code].part
        return terms[part.variable].levels if isinstance(part, Number) else None

    def _blocks(self, terms: tuple[Term, ...]) -> list[Block]:
        """patsy is shown one made-up row, since its choice of contrasts rests only on the terms and the levels."""
        import patsy

        lookups = {}
        row = {}
        for code, factor in self.factors.items():
            levels = self._levels(code, terms)
            lookups[code] = patsy.LookupFactor(code, levels is not None, factor.contrast, levels)
            row[code] = [0.0 if levels is None else levels[0]]
        for codes in self.products:
            _check_width(math.prod(len(self._levels(code, terms) or [0]) for code in codes) - 1)
        wanted = [patsy.INTERCEPT, *(patsy.Term([lookups[code] for code in codes]) for codes in self.products)]
        try:
            info = patsy.design_matrix_builders([wanted], lambda: iter([row]), patsy.EvalEnvironment([]))[0]
        except (patsy.PatsyError, ValueError, TypeError) as error:
            raise InputError(f"A contrast in adjust could not be used: {error}") from error
        return [
            Block(term.name(), tuple(self._part(factor, subterm.contrast_matrices) for factor in subterm.factors))
            for term in wanted[1:]
            for subterm in info.term_codings[term]
        ]

    def _part(self, factor: Any, contrasts: dict[Any, Any]) -> Part:
        part: Any = self.factors[factor.name()].part
        if factor not in contrasts:
            return part
        return Contrast(
            part.name, part.variable, contrasts[factor].matrix.astype(float), tuple(contrasts[factor].column_suffixes)
        )


def _patsy_terms(text: Any, frame: Frame) -> list[Any]:
    import patsy
    from patsy.parse_formula import parse_formula

    if not isinstance(text, str) or not text.strip():
        raise InputError(
            f"adjust={text!r} cannot be used. Give a formula's right-hand side, such as 'age + C(centre)'."
        )
    parse.refuse_unquoted_names(text, frame)
    refuse_r_syntax(re.sub(QUOTED, '""', text), text)
    code = without_backticks(text)
    pieces = list(parse.split(code.replace("~", "+"), "+-"))
    _check_width(len({piece for sign, piece in pieces if sign != "-" and piece and not _is_special(piece)}))
    for sign, piece in pieces:
        if sign == "-" and _is_special(piece):
            raise InputError(f"adjust cannot subtract {piece}. For a negative offset write offset(-x).")
        if re.fullmatch(r"\(.*\|.*\)", piece) and _called(piece) == "":
            raise InputError(f"adjust has {piece}, but there are no random effects. Use groups=, C() or strata().")
        if piece == "." or re.fullmatch(r"[\w.]+\s*(\*\*|\^)\s*\d+", piece):
            raise InputError(f"adjust cannot take {piece!r}. Name each covariate, and write a power as I(x**2).")
    try:
        tree = parse_formula(code)
        _count_terms(tree)
        description = patsy.ModelDesc.from_formula(tree)
    except patsy.PatsyError as error:
        raise InputError(f"adjust={text!r} is not a valid formula: {error.message}.") from None
    if description.lhs_termlist:
        raise InputError(f"adjust={text!r} has a response. Give only the right-hand side.")
    return list(description.rhs_termlist)


def _count_terms(node: Any) -> int:
    """At most how many terms a part of patsy's parse tree expands to. A product of 30 variables has a billion."""
    counts = list(map(_count_terms, node.args))
    count = sum(counts) or 1
    if node.type in (":", "*"):
        count = math.prod(counts) + (count if node.type == "*" else 0)
    elif node.type == "**" and node.args[1].type == "NUMBER" and node.args[1].token.extra.isdigit():
        order = min(int(node.args[1].token.extra), counts[0])
        count = sum(math.comb(counts[0], k + 1) for k in range(order))
    if count > _MOST_TERMS:
        raise InputError(
            f"adjust expands to over {_MOST_TERMS:,} terms, and the limit is {MAX_COLUMNS} columns. Use fewer "
            "interactions."
        )
    return count


def _is_special(code: str) -> bool:
    return _called(code) in ("offset", "strata")


def _syntax(code: str) -> ast.expr:
    try:
        return ast.parse(as_python(code), mode="eval").body
    except SyntaxError:
        raise InputError(
            f"adjust has {code!r}, which is neither a column nor valid Python. Check its spelling."
        ) from None


def _called(code: str) -> str | None:
    parts = parse.call_parts(code)
    return parts[0] if parts else None


def _term(variable: _Variable, source: Source, column: Any) -> Term:
    name = variable.piece.name
    levels = coding.covariate_levels(column, name, variable.as_levels)
    if variable.order is not None:
        wanted = [coding.plain(level) for level in variable.order]
        coding.level_codes(column, wanted, name)  # which refuses a value that is not among them
        levels = tuple(level for level in wanted if level in (levels or ()))
    return Term(name, source, levels)


def _check_width(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"adjust makes {count:,} columns or more, and the limit is {MAX_COLUMNS}. Use smaller splines or fewer "
            "interactions, or merge rare levels; for an identifier, use groups= or strata()."
        )


def check_coding(learnt: CovariateCoding, raw: Floats) -> None:
    """Of the coding on all rows. Within a fold a term may turn out redundant and be left out; here that is an error."""
    _check_width(len(learnt.kept))
    if len(learnt.kept) + 2 > len(raw):
        raise InputError(
            f"adjust makes {len(learnt.kept)} columns, too many for {len(raw)} rows. Use fewer covariates."
        )
    useful = {block.term for block, _ in learnt.described(raw)}
    if redundant := dict.fromkeys(block.term for block in learnt.formula.blocks if block.term not in useful):
        raise InputError(
            f"The covariate {listing(redundant)} is constant, has one level, or is collinear with the covariates "
            "before it or the strata. Leave it out of adjust."
        )


def check_offset(offset: Floats, family: Family[Any]) -> None:
    if np.ptp(offset) > family.widest_offset:
        raise InputError(
            f"The offset runs from {offset.min():.4g} to {offset.max():.4g}, but it is added on the scale of the link, "
            "which is logarithmic. For an exposure write offset(np.log(exposure))."
        )
