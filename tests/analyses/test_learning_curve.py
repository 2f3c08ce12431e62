"""The learning curve, and the consistency report that leads with it."""

import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from cohorts import MARKERS, RESPONSES, cohort
from numpy.testing import assert_allclose

import sparseiso as si
from sparseiso.analyses.consistency.population import Population, group_share
from sparseiso.families.base import Noise

pytestmark = pytest.mark.slow


def text(report):
    return " ".join(report.summary().as_text().split())


@pytest.fixture(scope="module")
def exact():
    return si.sparse_isoreg("y" + MARKERS, cohort(80), 2, solver="search")


@pytest.fixture(scope="module")
def curve(exact):
    return exact.learning_curve(n_simulations=5)


def test_the_curve_passes_through_the_real_cross_validation_and_falls_to_its_floor(exact, curve):
    table, validation = curve.table, exact.cross_validate()
    assert list(table.index) == [40, 80, 160, 320, 800]
    assert_allclose(table.loc[80, ["error", "ci_lower", "ci_upper"]], [validation.error, *validation.conf_int()])
    assert table["error"].is_monotonic_decreasing and table["recovery"].is_monotonic_increasing
    assert 1 < curve.floor <= table["error"][800] < table["error"][80]  # the noise alone has a variance of 1
    assert table["recovery"][800] == 1


def test_rows_needed_reads_the_curve_backwards(curve):
    errors = curve.table["error"]
    assert curve.rows_needed(error=errors[160]) == 160
    assert curve.rows_needed(error=(errors[40] + errors[80]) / 2) == round(math.sqrt(40 * 80))
    assert curve.rows_needed(error=errors[160], recovery=0) == 160
    assert curve.rows_needed(error=curve.floor / 2) == math.inf
    with pytest.raises(si.InputError, match="needs a goal"):
        curve.rows_needed()


def test_the_result_depends_on_the_seed_alone(exact):
    tables = [exact.update(**more).learning_curve([50], 3).table for more in ({}, {"n_jobs": 1}, {"random_state": 1})]
    assert list(tables[0].index) == [50]
    assert tables[0].equals(tables[1]) and not tables[0].equals(tables[2])


def test_the_plot_has_the_band_the_floor_the_baseline_and_this_study(curve):
    labels = [entry.get_text() for entry in curve.plot().get_legend().get_texts()]
    assert labels == ["error, with its band", "this study", "baseline: a constant", "floor", "recovery"]
    plt.close("all")


def test_noise_is_promised_nothing():
    curve = si.sparse_isoreg("y" + MARKERS, cohort(80).assign(y=cohort(80, 1)["y"]), 2).learning_curve([800], 3)
    assert "Nothing clearly beats a constant" in text(curve)
    assert curve.rows_needed(recovery=0.1) == math.inf
    assert curve.table["error"][800] > 0.9 * cohort(80, 1)["y"].var()


def test_a_copy_of_a_predictor_is_named_as_what_limits_recovery():
    data = cohort(80).assign(m2=lambda rows: 2 * rows["m0"])
    curve = si.sparse_isoreg("y" + MARKERS, data, 2).learning_curve([400], 12)
    assert curve.table["recovery"][400] < 0.85
    assert "Near copies limit recovery: m0 has m2" in text(curve)


def test_a_wide_exact_fit_is_simulated_on_a_screened_set(alzheimer):
    fit = si.sparse_isoreg("impaired ~ .", alzheimer[:100], 3, solver="search")
    assert "screened set of 20 of the 130 columns" in text(fit.learning_curve([100], 2))


def test_a_report_leads_with_the_answers_or_says_what_to_call(tmp_path):
    fit = si.sparse_isoreg("y ~ m0", cohort(40))
    assert fit.consistency_bound().summary().lead == fit.learning_curve().summary().lead
    assert fit.learning_curve().summary().lead[0].startswith("On new rows the error (mean squared) is about")
    fit.save(tmp_path / "fit.json")
    for other in si.load(tmp_path / "fit.json"), si.sparse_isoreg("y ~ m0", cohort(3000)):
        assert "learning_curve()" in other.consistency_bound().summary().lead[0]


@pytest.mark.parametrize(
    ("formula", "rows", "arguments", "message"),
    [
        ("y ~ m0", 20, {}, "at least 30 rows"),
        ("I(y > 3.5) ~ m0", 80, {}, "at least 10 events"),
        ("y ~ m0", 80, {"sizes": [5]}, "A size=5"),
        ("y ~ m0", 80, {"n_simulations": 1}, "n_simulations=1"),
    ],
)
def test_refusals(formula, rows, arguments, message):
    with pytest.raises(si.InputError, match=message):
        si.sparse_isoreg(formula, cohort(rows)).learning_curve(**arguments)


def studies():
    data = cohort(240).assign(
        cost=lambda rows: np.exp(rows["y"] / 3),
        claims=lambda rows: rows["visits"] * np.exp(rows["m3"] / 3),
        entry=lambda rows: np.minimum(0.05 * (rows.index % 3), rows["time"]) - 0.01,
        status=lambda rows: rows["event"] * (1 + (rows["m2"] > 0.8)),
        m3=lambda rows: rows["m3"].mask(rows.index % 9 == 0),
    )
    responses = [*((left, family) for family, left in RESPONSES.items()), ("cost", "gamma"), ("claims", "tweedie")]
    responses += [("Surv(entry, time, event)", "cox"), ("Surv(time, status, cause=1, censored=0)", "cox")]
    return data, responses


@pytest.mark.parametrize(("response", "family"), studies()[1])
def test_a_drawn_response_is_like_the_real_one(response, family):
    fit = si.sparse_isoreg(f"{response} ~ m0 + m1", studies()[0], family=family, smooth=True)
    sample, rng = fit._training.design.sample, np.random.default_rng(0)
    rows = Population.of(sample, np.zeros(2, bool)).rows(6000, rng)
    truth = fit._origin.fit
    noise = Noise(rng.random(rows.n), rows.outcome, fit.cross_validate(3)._tested, truth.predictor.baseline, rng)
    drawn = sample.family.draw(truth.forecast(rows), noise)
    for real, new in zip(sample.family.columns(sample.outcome), sample.family.columns(drawn)):
        assert abs(new.mean() - real.mean()) < 0.15 * real.std()
    ties = [
        np.corrcoef(X[:, 0], sample.family.severity(y, np.ones(len(X))))[0, 1]
        for X, y in ((sample.X, sample.outcome), (rows.X, drawn))
    ]
    assert ties[1] == pytest.approx(ties[0], abs=0.1)


@pytest.mark.long
@pytest.mark.parametrize(("response", "family"), studies()[1])
def test_every_family_with_covariates_a_factor_gaps_and_groups(response, family):
    options = {"family": family, "adjust": "bs(age, df=4)", "groups": "patient", "missing": "impute"}
    fit = si.sparse_isoreg(response + MARKERS + " + centre", studies()[0], 2, **options)
    table = fit.learning_curve([60, 1000], 3).table
    assert table["error"][1000] < table["error"][60] and table["recovery"][1000] > 0.6


def test_new_rows_keep_the_margins_the_correlations_and_the_groups():
    rng = np.random.default_rng(0)
    site = np.arange(400) // 8
    a = rng.normal(size=50)[site] + rng.normal(size=400)
    data = pd.DataFrame(
        {
            "a": np.exp(a),
            "b": (a + rng.normal(size=400) > 0) + 1,
            "kind": np.where(a > 1, "p", rng.choice(list("qr"), 400)),
        }
    )
    sample = si.sparse_isoreg("y ~ .", data.assign(y=a), groups=site)._training.design.unprepared
    new = Population.of(sample, np.array([False, False, True])).rows(8000, rng)
    assert set(new.X[:, 1]) == {1, 2} and len(np.unique(new.X[:, 0])) > 7000
    assert_allclose(np.median(new.X[:, 0]), data["a"].median(), rtol=0.15)
    assert_allclose(*(pd.DataFrame(X).corr("spearman") for X in (new.X, sample.X)), atol=0.2)
    assert_allclose(*(group_share(np.log(rows.X[:, :1]), rows.groups) for rows in (new, sample)), atol=0.1)
    no_factor = Population.of(sample.on([0, 1]), np.array([False, False])).rows(8000, rng)
    assert_allclose(*(group_share(np.log(rows.X[:, :1]), rows.groups) for rows in (no_factor, sample)), atol=0.1)
