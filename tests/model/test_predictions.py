"""Survival curves, prediction intervals, rules and notes: what a fit tells its user. R's numbers are survival 3.5's."""

import datetime
import pickle
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sparseiso as si
from sparseiso.core.errors import SeparationWarning
from sparseiso.families.partial_likelihood import PartialLikelihood
from sparseiso.linear.regression import Regression, regression_of
from sparseiso.linear.separation import restrained
from sparseiso.sklearn import SparseIsotonicClassifier, SparseIsotonicRegressor

NO_PARAMETERS = np.empty(0)


def fit(formula, data, s=None, **more):
    return si.sparse_isoreg(formula, data, s, n_jobs=1, **more)


def notes(model):
    return " ".join(model.summary().notes)


def cohort(n=120):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    y = 0.6 * x + rng.normal(size=n)
    years = rng.uniform(1, 3, n)
    columns = {"x": x, "z": rng.normal(size=n), "y": y, "years": years, "t": rng.exponential(np.exp(-0.6 * x))}
    columns |= {"e": 1, "ill": (y > 0) * 1, "k": rng.poisson(0.3 * years * np.exp(0.5 * x))}
    return pd.DataFrame(columns | {"grade": np.digitize(y, [-0.5, 0.5]), "site": np.resize(list("bcdef"), n)})


def test_a_stored_cox_model_keeps_its_survival_curves(auto, tmp_path):
    """The values are those of the release that wrote the sample."""
    expected = [
        [0.1745468342962438, 2.0469646541618776e-11, 3.004967356931288e-64],
        [0.3838217189903748, 1.3687045029063055e-06, 1.4227770427184535e-35],
        [1.0, 1.0, 0.7642465228456145],
        [0.9941226712379427, 0.9202465605450784, 0.6102237849463851],
    ]
    cars = auto.assign(size=pd.cut(auto["weight"], [0, 2500, 3500, 9999]))[5::100]
    opened = si.load(Path(__file__).parents[1] / "stored/v2_cox.json", trusted=True)
    opened.save(tmp_path / "again.json")
    for model in (opened, si.load(tmp_path / "again.json", trusted=True)):
        assert_allclose(model.predict_survival(cars, [15, 20, 25]), expected, rtol=1e-10)


def tied_rows():
    i = np.arange(40)
    time = 1.0 + i * 7 % 5
    return time, i % 4 != 0, i % 2, (i * 11 % 13 / 4 - time / 3)[:, None]


@pytest.mark.parametrize(
    ("w", "slope", "curves"),
    [
        (
            np.ones(40),
            0.314300922108,
            [
                [0.9038641465, 0.7899416811, 0.6508980194, 0.4803077257, 0.2177583794],
                [0.8134538880, 0.6173851921, 0.4103171704, 0.2060131564, 0.0248953011],
            ],
        ),
        (
            0.5 + np.arange(40) % 3 * 0.7,
            0.31948034178,
            [
                [0.9353216906, 0.8254576924, 0.6837805322, 0.4788141218, 0.1962927584],
                [0.7711609519, 0.5920215605, 0.3789564504, 0.1994206753, 0.0206818036],
            ],
        ),
    ],
)
def test_curves_with_ties_match_survfit(w, slope, curves):
    # survfit(coxph(Surv(time, event) ~ x + strata(stratum), weights = w), data.frame(x = 0.5))
    time, event, stratum, x = tied_rows()
    likelihood = PartialLikelihood(time, event, stratum, w)
    found = Regression(likelihood, x, np.zeros(40)).null
    assert_allclose(found, slope, atol=1e-7)
    survival = likelihood.baseline(x @ found).survival(np.full(2, 0.5 * found[0]), np.arange(2), np.arange(1.0, 6))
    assert_allclose(survival, curves, atol=1e-7)


@pytest.mark.parametrize("slope", [0.4, 12])
@pytest.mark.parametrize("size", [1, 9, 300])
def test_ties_of_any_size_get_efrons_terms(size, slope):
    time, event, stratum, x = tied_rows()
    x = x[:, 0]
    w = size * (1.0 + np.arange(40) % 3)
    risk = w * np.exp(slope * x)
    value, information, scores = 0.0, 0.0, np.zeros(40)
    for when, group in set(zip(time[event], stratum[event])):
        dies = event & (time == when) & (stratum == group)
        lives = (time >= when) & (stratum == group) & ~dies
        kept = np.arange(1, w[dies].sum() + 1) / w[dies].sum()
        total, first, second = ((risk * x**k)[lives].sum() + kept * (risk * x**k)[dies].sum() for k in range(3))
        mean = first / total
        value += slope * (w * x)[dies].sum() - np.log(total).sum()
        information += (second / total - mean**2).sum()
        scores += dies * w * (x - mean.mean())
        for rows, part in ((lives, 1 / total), (dies, kept / total)):
            scores -= rows * risk * (x * part.sum() - part @ mean)
    rows = np.repeat(np.arange(40), w.astype(int))
    likelihood = PartialLikelihood(time[rows], event[rows], stratum[rows], np.ones(len(rows)))
    at = x[rows, None], slope * x[rows], NO_PARAMETERS
    assert_allclose(likelihood.values(slope * x[None, rows], NO_PARAMETERS), value, rtol=1e-11)
    assert_allclose(likelihood.expand(*at).gradient, scores.sum(), rtol=1e-10)
    assert_allclose(likelihood.expand(*at).information, information, rtol=1e-9)
    assert_allclose(np.bincount(rows, likelihood.row_scores(*at)[:, 0]), scores, atol=1e-10 * np.abs(scores).max())


def test_large_weights_take_no_more_memory():
    peaks = []
    for size in (1, 1, 3000):  # the first fit compiles
        tracemalloc.start()
        fit("Surv(t, e) ~ x + z", cohort().assign(w=size), weights="w")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 2 * peaks[1]


SEPARATED = {
    "no deaths": ("Surv(t, e) ~ x", "auto", {"e": 0}),
    "no cases": ("ill ~ x", "auto", {"ill": 0}),
    "only cases": ("ill ~ x", "auto", {"ill": 1}),
    "zero counts": ("k ~ x", "poisson", {"k": 0}),
    "bottom level": ("grade ~ x", "ordinal", {"grade": 0}),
    "top level": ("grade ~ x", "ordinal", {"grade": 2}),
}


def with_odd_site(name, outcome):
    data = cohort()
    data.loc[:5, ["site", *outcome]] = [name, *outcome.values()]
    return data


@pytest.mark.slow
@pytest.mark.parametrize("kind", SEPARATED)
def test_a_separated_level_is_named_and_finite_whether_or_not_it_is_the_reference(kind):
    formula, family, outcome = SEPARATED[kind]
    gaps = []
    for name in ("arran", "orkney"):
        with pytest.warns(SeparationWarning, match=f"rows with site = '{name}' have"):
            model = fit(formula, with_odd_site(name, outcome), family=family, adjust="site + z")
        assert name in notes(model)
        links = model._model.predictor.link_model.slopes @ model._training.design.sample.given.Z.T
        gaps.append(abs(links[:6].mean() - links[6:].mean()))
    assert 1 < gaps[0] < 4.5 and gaps[0] == pytest.approx(gaps[1], abs=0.1)


def test_a_stratum_without_events_is_named():
    with pytest.warns(SeparationWarning, match="site = 'orkney' have no events"):
        fit("Surv(t, e) ~ x", with_odd_site("orkney", {"e": 0}), adjust="strata(site)")


@pytest.mark.slow
def test_a_level_that_is_separated_only_in_a_fold_has_moderate_held_out_links():
    data = with_odd_site("orkney", {"e": 0})
    data.loc[0, "e"] = 1
    with warnings.catch_warnings():
        warnings.simplefilter("error", SeparationWarning)
        model = fit("Surv(t, e) ~ x", data, adjust="site")
    assert np.abs(model.cross_validate(cv=3).predictions).to_numpy().max() < 5


@pytest.mark.parametrize(("adjust", "words"), [("y", "covariate 'y' separates"), ("high + z", "high = 1 have")])
def test_numbers_can_separate_too(adjust, words):
    data = cohort().assign(high=lambda data: (data.y > 1.5) * 1)
    with pytest.warns(SeparationWarning, match=words):
        model = fit("ill ~ x", data, adjust=adjust)
    assert 0.8 < model.predict()[data.high == 1].median() < 1 - 1e-6


def test_no_prior_without_separation():
    data = cohort().assign(twin=lambda data: data.z + 1e-5 * data.years)
    data["k"] = np.where(data.site == "b", data.index == 0, 1_000_000 + data.k)
    regression = regression_of(fit("k ~ x", data, family="poisson", adjust="site + z + twin")._training.design.sample)
    assert restrained(regression) is regression


@pytest.mark.parametrize(("formula", "family", "least"), [("k ~ x", "poisson", 0), ("grade ~ x", "ordinal", 1)])
def test_intervals_of_counts_and_levels_are_whole(formula, family, least):
    data = cohort()
    table = fit(formula, data, family=family).get_prediction(data).summary_frame(0.1)
    ends = table[["obs_ci_lower", "obs_ci_upper"]].to_numpy()
    observed = data[formula.split()[0]] + least
    assert (ends == ends.round()).all() and ends.min() == least
    assert observed.between(*ends.T).mean() >= 0.9


def test_an_interval_is_negative_only_if_a_training_response_is():
    data = cohort().assign(price=lambda data: np.exp(data.y))
    lowest = {
        name: fit(f"{name} ~ x", data, smooth=True).get_prediction(data).summary_frame().obs_ci_lower.min()
        for name in ("price", "y")
    }
    assert lowest["price"] == 0 and lowest["y"] < -1


@pytest.mark.parametrize(
    ("times", "events", "median"),
    [
        ([1, 2, 3, 4], [1, 1, 1, 1], 2.5),
        ([1, 2, 3, 6], [1, 1, 0, 1], 4),
        ([1, 2, 3, 6], [1, 1, 0, 0], 2),
        ([1, 2, 3], [1, 1, 1], 2),
    ],
)
def test_median_survival_is_survfits(times, events, median):
    groups = fit("Surv(t, e) ~ x", cohort()).kaplan_meier(pd.DataFrame({"t": times, "e": events, "x": 2.0}))
    assert float(groups.summary().tables[0].data[1][-1]) == median


def test_an_ordinal_regressor_predicts_in_the_units_of_y():
    data = cohort()
    X, values = data[["x"]], np.array([0, 10, 50])
    model = SparseIsotonicRegressor(family="ordinal").fit(X, values[data.grade])
    assert_allclose(model.predict(X), model.result_.predict_proba(X) @ values)
    assert model.predict(X).mean() == pytest.approx(values[data.grade].mean(), rel=0.05)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "ordinal", "cox"])
def test_the_classifier_refuses_other_families(family):
    with pytest.raises(si.InputError, match="Use family='auto'"):
        SparseIsotonicClassifier(family=family).fit(cohort()[["x"]], cohort().ill)


@pytest.mark.parametrize(
    ("term", "sign", "condition"),
    [
        ("I(age >= 30)", 1, "age >= 30"),
        ("I(age >= 30)", -1, "age < 30"),
        ("I(`âge (y)` == 40)", -1, "`âge (y)` != 40"),
        ("I((age > 30) | (age < 0))", 1, "((age > 30) | (age < 0))"),
        ("old", 1, "old >= 1"),
        ("old", -1, "old <= 0"),
    ],
)
def test_rules_state_a_condition_and_leave_out_what_always_holds(term, sign, condition):
    data = pd.DataFrame({"age": [20, 20, 40, 40], "dose": [2, 3, 2, 3]}).assign(old=lambda data: data.age > 30)
    data = data.assign(y=2 * sign * data.old + data.dose, **{"âge (y)": data.age})
    assert fit(f"y ~ {term} + dose", data).rules()["rule"].tolist() == [
        f"if {condition} and dose >= 3",
        f"if {condition} and dose >= 2",
        "if dose >= 3",
        "otherwise",
    ]


@pytest.mark.parametrize(
    ("formula", "more"), [("Surv(t, e) ~ x", {}), ("k ~ x", {"family": "poisson"}), ("y ~ x", {"adjust": "z"})]
)
def test_rules_do_not_advise_an_exact_fit_where_there_is_none(formula, more):
    with pytest.raises(si.InputError, match="has only the smooth one") as refusal:
        fit(formula, cohort(), **more).rules()
    assert "smooth=False" not in str(refusal.value)


def test_a_note_says_that_codes_are_read_as_amounts():
    data = cohort().assign(years=lambda data: (10 * data.years).round(), cylinders=lambda data: 4 + 2 * data.grade)
    assert "0 to 2, which are read as amounts" in notes(fit("grade ~ x", data, smooth=True))
    for response, family in [("grade", "gaussian"), *((name, "auto") for name in ("y", "years", "cylinders", "ill"))]:
        assert "as amounts" not in notes(fit(f"{response} ~ x", data, family=family, smooth=True))


def test_a_log_offset_on_whole_numbers_points_to_poisson():
    def points(response, **more):
        return "family='poisson'" in notes(fit(f"{response} ~ x", cohort(), adjust="offset(np.log(years))", **more))

    assert points("k") and points("ill")
    assert not (points("y") or points("k", family="gaussian") or points("k", family="poisson"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "labels",
    [
        [7157, 672],
        [0.5, "672"],
        list(pd.date_range("2020-01-01", periods=2)),
        [datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)],
        list(pd.period_range("2020-01", periods=2, freq="M")),
        [("a", 1), ("a", 2)],
    ],
)
def test_results_index_a_table_whose_labels_are_not_text(labels, tmp_path):
    data = cohort()[["x", "z", "y"]].set_axis(pd.Index([*labels, "y"], tupleize_cols=False), axis=1)
    model = fit("y ~ .", data, 2, smooth=True, include=[labels[1]], direction={labels[1]: "decreasing"})
    model.save(tmp_path / "fit.json")
    for result in (model, si.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(model)).update(n_best=2)):
        assert result.selected == labels and data[result.selected].shape == (120, 2)
        assert result.directions.to_dict() == dict(zip(labels, ["increasing", "decreasing"]))
        assert list(result.tidy().index) == list(result.supports.terms[0]) == list(result.inclusion.index) == labels
        assert result.summary().as_text() == model.summary().as_text()
        assert_allclose(result.predict(data), model.predict())
    stability = model.stability(2)
    assert list(stability.frequencies.index) == labels and str(labels[0]) in stability.summary().as_text()


@pytest.mark.parametrize(
    ("keyword", "spelling"),
    [("strata", 'adjust="strata'), ("offset", 'adjust="offset'), ("cluster", "groups="), ("subset", "only those rows")],
)
def test_a_keyword_of_r_is_answered_with_ours(keyword, spelling):
    with pytest.raises(si.InputError, match=spelling):
        fit("Surv(t, e) ~ x", cohort(), **{keyword: "site"})
