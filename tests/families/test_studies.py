"""Covariates, survival, grades, counts, missing values and repeated patients."""

import pickle

import numpy as np
import pandas as pd
import patsy
import pytest
from cohorts import GRADES, MARKERS, RESPONSES, cohort, fitted
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

import sparseiso as si
from sparseiso.analyses import permutation
from sparseiso.design.folds import random_half
from sparseiso.sklearn import SparseIsotonicRegressor

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def with_missing_values(data):
    return data.assign(
        m0=data["m0"].mask(data.index % 9 == 0),
        age=data["age"].mask(data.index % 20 == 1),
        centre=data["centre"].mask(data.index == 2),
    )


@pytest.mark.long
@pytest.mark.parametrize("family", RESPONSES)
@pytest.mark.parametrize("average", [1, "all"])
def test_a_whole_study_in_every_family(family, average, tmp_path):
    data = with_missing_values(cohort())
    before = data.copy()
    adjust = "bs(age, df=4) + " + ("strata(centre)" if family == "cox" else "centre")
    fit = fitted(family, data, adjust=adjust, missing="impute", groups="patient", average=average)
    assert fit.directions.to_dict() == {"m0": "increasing", "m1": "decreasing"}
    text = " ".join(fit.summary().as_text().split())
    assert (
        family in text
        and "27 missing values" in text
        and "m0 (18), age (8), centre (1)" in text
        and "40 groups" in text
    )
    validation = fit.cross_validate(3)
    assert validation.error < validation.baselines["error"][["constant", "covariates only"]].min()
    assert "grouped" in validation.summary().as_text()
    new = with_missing_values(cohort(seed=1)).assign(age=lambda rows: 2 * rows["age"] - 55)  # past the spline's range
    fit.save(tmp_path / "fit.json")
    for copy in (si.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))):
        assert_series_equal(copy.predict(new), fit.predict(new), check_exact=True)
        assert copy.summary().as_text() == fit.summary().as_text()
        assert copy.evaluate(new).error == fit.evaluate(new).error
        if family == "cox":
            assert_frame_equal(copy.predict_survival(new, [0.5, 1]), fit.predict_survival(new, [0.5, 1]))
    assert np.isfinite(fit.predict(new)).all()
    assert (fit.predict(new.assign(m0=new["m0"] + 0.3, m1=new["m1"] - 1)) >= fit.predict(new) - 1e-12).all()
    assert fit.plot().get_xlabel() == "m0"
    assert_frame_equal(data, before)


@pytest.mark.slow
@pytest.mark.parametrize("family", RESPONSES)
def test_weights_equal_repeated_rows(family):
    data = with_missing_values(cohort(80))
    w = data.index % 3
    settings = {"adjust": "cr(age, df=3)", "missing": "impute"}
    weighted = fitted(family, data, freq_weights=w, **settings)
    assert_allclose(
        fitted(family, data.loc[data.index.repeat(w)], **settings).predict(data), weighted.fittedvalues, atol=1e-5
    )


@pytest.mark.slow
@pytest.mark.parametrize("family", ["ordinal", "poisson", "cox"])
def test_compare_stability_and_the_permutation_test(family):
    data = cohort(100)
    scores = si.compare(RESPONSES[family] + MARKERS, data, 2, family=family, adjust="age", cv=3).table["error"]
    assert scores.drop(["constant", "covariates only"]).max() < scores[["constant", "covariates only"]].min()
    fit = fitted(family, data, groups="patient")
    assert fit.stability(3).frequencies["m0"] == 1 and fit.permutation_test(3).pvalue == 0.25


def test_a_proxy_of_a_curved_confounder_is_chosen_only_without_adjust():
    data = cohort(400)
    curve = ((data["age"] - 55) / 12) ** 2
    data = data.assign(proxy=curve + 0.3 * data["m3"], y=curve + 0.4 * data["m0"] + 0.5 * data["m2"])[
        ["y", "age", "proxy", "m0", "m1"]
    ]
    assert si.sparse_isoreg("y ~ . - age", data, 1, smooth=True).selected == ["proxy"]
    adjusted = si.sparse_isoreg("y ~ .", data, 1, adjust="bs(age, df=4)")
    assert adjusted.selected == ["m0"] and "age" not in adjusted.inclusion


@pytest.mark.parametrize(
    "adjust",
    [
        "centre * age",
        "C(centre, Treatment('b')):np.log(age) + I(m3 > 0)",
        "0 + C(centre, Sum) + cr(age, df=4) + standardize(m3)",
        "(centre + m2 + m3) ** 2",
        "centre / bs(age, knots=[50, 60], degree=2)",
        "te(cr(age, df=3), cc(m3, df=3)) + C(patient % 3, levels=[2, 1, 0])",
    ],
)
def test_covariates_span_what_patsy_builds(adjust):
    data = cohort().assign(flat=0)
    design = np.column_stack([np.ones(len(data)), patsy.dmatrix(adjust, data)])
    expected = design @ np.linalg.lstsq(design, data["y"], rcond=1e-10)[0]
    assert_allclose(si.sparse_isoreg("y ~ flat", data, adjust=adjust).fittedvalues, expected, atol=1e-5)


@pytest.mark.parametrize("arguments", [{"adjust": "bs(age, df=5) + centre"}, {}])
def test_knots_and_fills_are_learnt_inside_each_fold(arguments):
    data = with_missing_values(cohort()).sort_values("age", ignore_index=True)
    train, test = np.arange(100), np.arange(100, 160)
    whole, part = (fitted("gaussian", rows, missing="impute", **arguments) for rows in (data, data.iloc[train]))
    assert_allclose(whole.cross_validate([(train, test)]).predictions[test], part.predict(data.iloc[test]), atol=1e-9)


def test_a_gap_gets_the_median_or_the_commonest_level():
    data = pd.DataFrame({"x": [1, 2, 4, 9, None, 9], "site": [*"abbc", None, "b"], "y": [1, 2, 3, 4, 3, None]})
    with pytest.warns(si.MissingDataWarning):  # the row with no response
        fit = si.sparse_isoreg("y ~ x + C(site)", data, missing="impute", smooth=True)
    assert fit.nobs == 5
    assert fit.predict({"x": None, "site": None}).item() == fit.predict({"x": 3, "site": "b"}).item()


@pytest.mark.slow
def test_ordered_levels_keep_their_labels_and_intervals_their_range():
    data = cohort()
    fit = si.sparse_isoreg("grade ~ m0 + m1", data)
    chances = fit.predict_proba(data)
    assert chances.columns.tolist() == GRADES
    assert_allclose(chances.sum(axis=1), 1)
    assert_allclose(chances @ np.array([1, 2, 3]), fit.fittedvalues)
    assert (fit.predict_class(data) == chances.idxmax(axis=1)).all()
    assert si.sparse_isoreg("ill ~ m0", data).predict_proba(data).columns.tolist() == ["no", "yes"]
    for model, y, limits in [
        (fit, data["grade"].cat.codes + 1, (1, 3)),
        (fitted("poisson", data), data["visits"], (0, 99)),
    ]:
        frame = model.get_prediction(data).summary_frame(0.1)
        assert frame[["obs_ci_lower", "obs_ci_upper"]].stack().between(*limits).all()
        assert y.between(frame["obs_ci_lower"], frame["obs_ci_upper"]).mean() > 0.85


@pytest.mark.slow
def test_an_empty_level_or_stratum_in_a_fold_does_not_end_the_validation():
    data = cohort(80)
    data.loc[0, "centre"] = "lone"
    data["grade"] = data["grade"].cat.add_categories("fatal").mask(data.index == 1, "fatal")
    for family, adjust in [("ordinal", "centre"), ("cox", "strata(centre) + bs(age, knots=[31.5])")]:
        assert np.isfinite(fitted(family, data, adjust=adjust).cross_validate(4).table["error"]).all()


def test_groups_are_left_out_of_the_dot_and_kept_whole():
    fit = si.sparse_isoreg("y ~ .", cohort()[["y", "m0", "patient"]], groups="patient")
    assert fit.selected == fit.update(groups=cohort()["patient"]).selected == ["m0"]
    sample = fit._training.design.sample.take(np.arange(3, 160))
    half = random_half(sample, np.random.default_rng(0))
    assert not set(sample.groups[half.train]) & set(sample.groups[half.test])
    donors = sample.groups[permutation._donors(sample, np.random.default_rng(0))]
    assert (pd.Series(donors).groupby(sample.groups).nunique() == 1).all() and (donors != sample.groups).mean() > 0.8


def test_survival_needs_no_other_argument():
    fit = si.sparse_isoreg("Surv(time, event) ~ .", si.datasets.load("gbsg2"))
    assert len(fit.selected) == 8 and fit.directions[["nodes", "hormones"]].tolist() == ["increasing", "decreasing"]
    assert "Efron" in fit.summary().as_text() and "R-squared" not in fit.summary().as_text()


def test_an_estimator_takes_counts_and_gaps():
    data = with_missing_values(cohort())
    model = SparseIsotonicRegressor(2, family="poisson", missing="impute").fit(data[["m0", "m1", "m2"]], data["visits"])
    assert model.get_support().tolist() == [True, True, False] and model.predict(data[["m0", "m1", "m2"]]).min() > 0


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("Surv(time, m0 > 99) ~ m1", {}, "no events"),
        ("Surv(time - 1, event) ~ m1", {}, "negative time"),
        ("I(visits - 1) ~ m1", {"family": "poisson"}, "negative count"),
        ("time ~ m1", {"family": "poisson"}, "fraction"),
        ("I(age > 0) ~ m1", {"family": "ordinal"}, "constant"),
        ("centre ~ m1", {"family": "ordinal"}, "order of"),
        ("y ~ m1", {"family": "ordinal"}, "160 levels"),
        ("y ~ m1", {"family": "cox"}, "needs Surv"),
        ("y ~ m1", {"family": "binomial"}, "two values"),
        ("Surv(time, event) ~ m1", {"family": "poisson"}, "does not suit"),
        ("y ~ m1 + age", {"adjust": "bs(age, df=4)"}, "both a predictor and a covariate"),
        ("y ~ m1", {"adjust": "age + I(2 * age + 1)"}, r"'I\(2 \* age \+ 1\)' is .*collinear"),
        ("y ~ m1", {"adjust": "C(age > 0)"}, "one level"),
        ("Surv(time, event) ~ m1", {"adjust": "centre + strata(centre)"}, "collinear"),
        ("y ~ m1", {"adjust": "strata(centre)"}, "is for Surv"),
        ("y ~ m1", {"adjust": "np.abs(y)"}, "the response"),
        ("y ~ m1", {"adjust": "agee"}, "Did you mean 'age'"),
        ("y ~ m1", {"adjust": "age**2"}, r"I\(x\*\*2\)"),
        ("y ~ m1", {"adjust": "bs(age)"}, "spline"),
        ("y ~ m1", {"adjust": "C(age)"}, "too many"),
        ("y ~ m1", {"adjust": ["age"]}, "right-hand side"),
        ("y ~ m1", {"adjust": "age", "smooth": False}, "adjust needs the smooth one"),
        ("y ~ m1", {"adjust": "age", "precondition": True}, "cannot be combined with adjust"),
        ("grade ~ m1", {"method": "lpsr"}, "for an exact fit"),
        ("grade ~ m1", {"precondition": True}, "cannot take the response"),
        ("grade ~ m1", {"positive": "mild"}, "two-valued"),
        ("y ~ m1 + patient", {"groups": "patient"}, "left unused"),
        ("y ~ m1", {"adjust": "(1 | patient)"}, "no random effects"),
        ("y ~ m1", {"adjust": "age - offset(m2)"}, "cannot subtract"),
        ("visits ~ m1", {"adjust": "offset(age)", "family": "poisson"}, "logarithmic"),
        (
            "y ~ m1",
            {"adjust": "centre", "weights": 1.0 * (cohort()["centre"] != "c")},
            "'c', which the fit has not seen",
        ),
    ],
)
def test_clear_errors(formula, arguments, message):
    with pytest.raises(si.InputError, match=message):
        si.sparse_isoreg(formula, cohort(), **arguments)


def test_errors_at_prediction():
    data = cohort()
    fit = fitted("cox", data, adjust="strata(centre)")
    with pytest.raises(si.InputError, match="'centre' has 'd'"):
        fit.predict(data.assign(centre="d"))
    with pytest.raises(si.InputError, match="times=-1"):
        fit.predict_survival(data, [-1])
    with pytest.raises(si.InputError, match="predict_proba needs"):
        fit.predict_proba(data)
    with pytest.raises(si.InputError, match="no survival curves"):
        fitted("cox", data, precondition=True).predict_survival(data, 1)
    assert fit.predict_survival(with_missing_values(data), 1)[1].isna().sum() == 19


@pytest.mark.parametrize("first_year", [2010, 2020])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "cox"])
@pytest.mark.slow
def test_raw_powers_of_a_year_give_the_fit_of_centred_ones(family, first_year):
    data = cohort(300).assign(
        year=lambda rows: np.linspace(first_year, 2024.99, 300).astype(int)[rows.age.argsort().argsort()]
    )
    data["u"] = data.year - 2020
    raw, centred = (fitted(family, data, adjust=f"{x} + I({x}**2) + I({x}**3)") for x in ("year", "u"))
    assert_allclose(raw.fittedvalues, centred.fittedvalues, atol=1e-5)
    assert_allclose(raw.predict_terms()["year"], centred.predict_terms()["u"], atol=1e-4)
    effects = [fit.effects(data).table.iloc[-1][["estimate", "ci_upper"]].astype(float) for fit in (raw, centred)]
    assert_allclose(*effects, atol=1e-4)


def test_training_rsquared_does_not_credit_an_offset():
    data = cohort().assign(total=lambda rows: rows.y + rows.age)
    fit = si.sparse_isoreg("total ~ m0", data, adjust="offset(age)")
    assert fit.rsquared == pytest.approx(1 - (fit.resid**2).mean() / data.y.var(ddof=0))
