"""Formulas written with R's habits, and formulas too large to build."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sparseiso as si
from sparseiso.design.covariates import columns as covariates
from sparseiso.design.design import build_design
from sparseiso.design.expressions import resolve
from sparseiso.design.expressions.r_habits import SPELLINGS
from sparseiso.design.frame import Frame

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.MissingDataWarning")
RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.uniform(1, 5, (60, 6)), columns=["y", "t", "a", "x", "z", "years"]).assign(
    age=RNG.integers(20, 80, 60),
    status=RNG.integers(0, 3, 60),
    p=RNG.random(60) < 0.5,
    q=RNG.random(60) < 0.5,
    site=list("abc") * 20,
    sex=list("fm") * 30,
)
PLACES = [
    ("y ~ {}", None),
    ("y ~ increasing({})", None),
    ("y ~ C({})", None),
    ("{} ~ a", None),
    ("Surv(t, {}) ~ a", None),
    ("y ~ a", "{}"),
    ("y ~ a", "C({}):z"),
    ("y ~ a", "bs({}, df=3)"),
    ("y ~ a", "offset({})"),
]


def design(formula, adjust=None, data=DATA, names=None, **more):
    return build_design(formula, data, patsy.EvalEnvironment([names or {}]), adjust=adjust, **more)


@pytest.mark.parametrize(("formula", "adjust"), PLACES)
@pytest.mark.parametrize(
    ("term", "message"),
    [
        *((term, r"write \*\*") for term in ("I(age^2)", "I(x^2)", "I(2^p)", "np.log(age^status)", "I((age > 3)^2)")),
        ("age.map(lambda v: v^2)", r"write \*\*"),
        *((term, "brackets") for term in ("I(status == 1 & p)", "I(status == 2 | p)", "I(p & `age` > 50)")),
        *((term, "brackets") for term in ("I(x > 2 & z < 3)", "I((x > 2) & (age) > 3)", "status == 2 | p")),
        *((term, r"C\(site\)") for term in ("factor(site)", "as.factor(site)", "base::factor(site)")),
        *((term, r"cr\(x, df=4\)") for term in ("ns(x, 3)", "splines::ns(x, df=3)", "rcs(x, 4)", "s(x)")),
        ("log(x)", r"np\.log"),
        ("cluster(site)", "groups="),
    ],
)
def test_habits_from_r_are_refused_with_our_spelling_wherever_they_stand(term, message, formula, adjust):
    with pytest.raises(si.InputError, match=message):
        design(formula.format(term), adjust and adjust.format(term))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I((status == 1) & p)", (DATA.status == 1) & DATA.p),
        ("I((age & 1) == 1)", DATA.age % 2 == 1),
        ("I(q == (p | q))", DATA.q | ~DATA.p),
        ("I(p ^ ~q)", DATA.p == DATA.q),
        ("I((x > 3) ^ status.isin([1]))", (DATA.x > 3) != (DATA.status == 1)),
        ("I(site + '^ & ns::s(' == 'a^ & ns::s(')", DATA.site == "a"),
        ("pd.to_numeric(age)", DATA.age),
    ],
)
def test_what_can_mean_only_one_thing_is_taken(term, expected):
    assert_array_equal(design(f"y ~ {term}").sample.X[:, 0], expected)
    assert_array_equal(design("y ~ a", term).unprepared.raw[:, 0], expected)


@pytest.mark.parametrize("term", ["I(age ^ 2)", "I(status == 1 & p)"])
def test_a_saved_model_keeps_a_term_that_a_new_fit_refuses(term, tmp_path, monkeypatch):
    with monkeypatch.context() as unchecked:
        unchecked.setattr(resolve, "refuse_caret", lambda *_: None)
        unchecked.setattr(resolve, "refuse_loose_comparison", lambda *_: None)
        fit = si.sparse_isoreg(f"y ~ {term}", DATA.assign(y=DATA.y + 9 * eval(term[1:], {}, DATA)), 1)
    fit.save(tmp_path / "fit.json")
    assert_array_equal(si.load(tmp_path / "fit.json", trusted=True).predict(DATA), fit.fittedvalues)


@pytest.mark.slow
@pytest.mark.parametrize("name", SPELLINGS)
def test_each_function_of_r_gets_advice_that_works(name):
    with pytest.raises(si.InputError, match=re.escape(SPELLINGS[name])):
        design(f"y ~ a + {name}(x)", names={name: 2})  # a variable called s or offset is no function
    for _, adjust in re.findall(r"adjust=(['\"])(.*?)\1", SPELLINGS[name]):
        assert design("Surv(t, p) ~ a", adjust).covariates
    if term := re.fullmatch(r"Write (\S+\(.*\))\.", SPELLINGS[name]):
        assert design(f"y ~ {term[1]}").terms


@pytest.mark.parametrize(
    ("formula", "adjust", "message"),
    [
        ("survival::Surv(t, p) ~ a", None, "Leave out 'survival::'"),
        ("Surv(t, p) ~ a", "survival::strata(site)", "Leave out 'survival::'"),
        ("y ~ a + offset(log(years))", None, "adjust='offset"),
        ("y ~ a + (1 | site)", None, "groups="),
        ("y ~ a", "bs(x, knots=c(2, 3))", r"\[1, 2\]"),
        ("y ~ a", "bs(x, df=2^3)", r"write \*\*"),
        ("y ~ a * x", None, "direction may not"),
        ("y ~ bs(x, df=10000000)", None, "term of adjust"),
    ],
)
def test_other_advice(formula, adjust, message):
    with pytest.raises(si.InputError, match=message):
        design(formula, adjust)


def test_a_function_of_the_callers_may_have_a_name_from_r():
    assert_array_equal(design("y ~ s(x)", names={"s": lambda x: -x}).sample.X[:, 0], -DATA.x)


WIDE = (
    pd.DataFrame(RNG.random((600, 600)))
    .add_prefix("v")
    .join(DATA.sample(600, replace=True, ignore_index=True, random_state=0))
)
WIDE = WIDE.assign(g=np.arange(600) % 300, h=np.arange(600) // 2)


@pytest.mark.parametrize(
    "adjust",
    [
        *("bs(z, df=10000000)", "bs(z, 501)", "cr(z, df=1e7)", "cc(z, df=10**30)", "bs(z, degree=10**7)"),
        *("cr(z, knots=np.linspace(2, 3, 9999))", "te(cr(z, df=100), cr(x, df=100))", "bs(z, df=30):bs(x, df=30)"),
        *("C(g):C(h)", "C(g) + C(h)", "C(g):bs(z, df=4)", "C(g) * z", "bs(z, df=300) + bs(x, df=300)"),
        pytest.param("*".join(WIDE.columns[:30]), id="product"),
        pytest.param(f"({'+'.join(WIDE.columns[:40])})**20", id="power"),
        pytest.param(f"({'+'.join(WIDE.columns[:40])})**2", id="pairs"),
        pytest.param("+".join(WIDE.columns[:600]), id="sum"),
    ],
)
def test_too_many_columns_are_refused_before_any_is_built(adjust, monkeypatch):
    monkeypatch.delattr(covariates.CovariateFormula, "learn")
    with pytest.raises(si.InputError, match="the limit is 500"):
        design("y ~ a", adjust, WIDE)


@pytest.mark.parametrize(
    "adjust",
    [
        *("bs(z, df=5)", "bs(z, knots=[2, 3], degree=2, include_intercept=True)", "cr(z, knots=[2, 3])", "cc(z, df=4)"),
        *(
            "cc(z, knots=[2, 3])",
            "cr(z, df=4, constraints='center')",
            "te(cr(z, df=3), cc(x, df=3))",
            "site * bs(z, 3)",
        ),
        *("te(cr(z, df=3), cr(x, df=3), constraints='center')", "te(cr(z, df=3), x)", "site * sex"),
    ],
)
def test_the_columns_counted_are_those_made(adjust):
    coding = design("y ~ a", adjust).preparation.coding
    assert sum(block.width() for block in coding.formula.blocks) == len(coding.kept)


NAN = np.nan
DIRTY = pd.DataFrame(
    {
        "y": range(6),
        "x": [1, -999, 3, NAN, 5, 2],
        "k": [1, -999, 3, -999, 5, 2],
        "text": ["1", "<0.1", "3", None, "5", "2"],
    }
)
CLEAN = np.array([1, NAN, 3, NAN, 5, 2])


@pytest.mark.long
@pytest.mark.parametrize("data", [DIRTY, DIRTY.convert_dtypes()], ids=["numpy", "nullable"])
@pytest.mark.parametrize(
    ("term", "expected"),
    [
        *((term, CLEAN) for term in ("x.replace(-999, np.nan)", "k.replace({-999: None})", "k.replace(-999, pd.NA)")),
        *((term, CLEAN) for term in ("x.where(x >= 0)", "k.mask(k < 0)", "np.where(x < 0, np.nan, x)")),
        *((term, CLEAN) for term in ("k.where(lambda v: v > 0)", "k.map(lambda v: np.nan if v < 0 else v)")),
        *((term, CLEAN) for term in ("pd.to_numeric(text, errors='coerce')", "k.where(k > 0).astype(int)")),
        ("text.map({'1': 1, '2': 2, '3': 3, '5': 5})", CLEAN),
        *((term, np.log(CLEAN)) for term in ("np.log(x.where(x > 0))", "np.log(k).where(k > 0)")),
        ("np.where(x > 0, np.log(x), np.nan)", np.log(CLEAN)),
        ("I(k.replace(-999, np.nan) > 2)", [0, NAN, 1, NAN, 1, 0]),
        ("center(x.replace(-999, np.nan))", CLEAN - 2.75),
        ("x.replace(-999, np.nan).fillna(0)", np.nan_to_num(CLEAN)),
        ("x.where(x > 0).isna()", np.isnan(CLEAN)),
    ],
)
def test_a_term_may_make_missing_values(term, expected, data):
    built = design(f"y ~ {term}", data=data)
    assert_array_equal(built.complete, ~np.isnan(expected))
    assert_array_equal(built.terms[0].values(Frame(data)), expected)
    assert_array_equal([built.terms[0].values(Frame(data.iloc[[row]]))[0] for row in range(6)], expected)


@pytest.mark.parametrize(
    "term",
    [
        *("np.log(k.replace(5, np.nan))", "np.log(k).replace(0, np.nan)", "np.log(k).where(k < 5)", "k.map(np.log)"),
        *("np.where(k < 5, np.log(k), np.nan)", "pd.to_numeric(np.sqrt(k), errors='coerce')"),
    ],
)
def test_nan_from_arithmetic_is_refused_beside_cleaning(term):
    with pytest.raises(si.InputError, match="gives NaN at row 1"):
        design(f"y ~ {term}", data=DIRTY)


@pytest.mark.slow
@pytest.mark.parametrize("missing", ["drop", "impute"])
@pytest.mark.parametrize(
    ("formula", "adjust"), [("y ~ {}", None), ("{} ~ a", None), ("Surv({}, p) ~ a", None), ("y ~ a", "bs({}, df=3)")]
)
def test_cleaning_in_a_term_is_as_cleaning_the_column(formula, adjust, missing, tmp_path):
    dirty = DATA.assign(x=DATA.x.mask(DATA.index < 5, -999), clean=DATA.x.mask(DATA.index < 5))
    fit, right = (
        si.sparse_isoreg(
            formula.format(x), dirty, adjust=adjust and adjust.format(x), missing=missing, smooth=True, n_jobs=1
        )
        for x in ("x.replace(-999, np.nan)", "clean")
    )
    fit.save(tmp_path / "fit.json")
    assert_array_equal(fit.fittedvalues, right.fittedvalues)
    assert_allclose(si.load(tmp_path / "fit.json", trusted=True).predict(dirty), right.predict(dirty))


def test_missing_values_that_a_term_makes_are_reported_under_its_name():
    with pytest.raises(si.InputError, match=r"2 rows have missing values, most in 'k.where\(k > 0\)' \(2\)"):
        design("y ~ k.where(k > 0)", data=DIRTY, missing="raise")


def test_to_numeric_takes_new_data_that_needs_no_cleaning():
    term = design("y ~ pd.to_numeric(text, errors='coerce')", data=DIRTY).terms[0]
    assert_array_equal(term.values(Frame(pd.DataFrame({"text": [4.5]}))), [4.5])


def test_code_saved_without_the_mark_of_cleaning_keeps_its_values():
    source = design("y ~ I(k.where(k > 0) > 2)", data=DIRTY).terms[0].source
    saved = replace(source, code="I(_column_0.where(_column_0 > 0) > 2)")
    assert saved.evaluate(Frame(DIRTY)).tolist() == [0, 0, 1, 0, 1, 0]


def test_an_expression_that_overflows_on_a_made_up_row_is_still_fitted():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=["x", "z", "y"])
    term = "I(np.exp(x) + abs(z) + np.floor(x))"
    assert si.sparse_isoreg(f"y ~ {term}", data, smooth=True).selected == [term]
