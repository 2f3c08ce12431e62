"""Testing a fit's assumptions."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import sparseiso as si
from sparseiso.families.ordinal import Ordinal

HAZARDS, ODDS = "proportional hazards", "proportional odds"
R = pd.read_csv(Path(__file__).parents[1] / "reference" / "cox_zph.csv")


@pytest.fixture(scope="module")
def patients():
    data = si.datasets.load("gbsg2")
    return data.assign(years=np.ceil(data.time / 365), many=1 * (data.nodes > 3), w=1.5 * (1 + data["size"] % 4))


def table(n=400, d=2):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(n, d))).add_prefix("x"), rng


def words(report):
    return " ".join(report.summary().as_text().split())


@pytest.mark.parametrize(
    ("case", "time", "adjust"),
    [
        ("plain", "time", "age + hormones + C(grade)"),
        ("ties", "years", "age + hormones + C(grade)"),
        ("strata", "years", "age + C(grade) + strata(menopause) + offset(size / 100)"),
        ("weights", "years", "age + C(grade) + strata(menopause)"),
        ("spline", "time", "bs(age, df=4)"),
    ],
)
def test_the_test_of_hazards_is_that_of_r(patients, case, time, adjust):
    weights = "w" if case == "weights" else None
    fit = si.sparse_isoreg(f"Surv({time}, event) ~ many", patients, adjust=adjust, weights=weights)
    found, expected = fit.check().table.loc[HAZARDS], R[R.case == case]
    assert_allclose(found[["statistic", "df"]], expected[["chisq", "df"]], rtol=1e-5)
    if weights:  # R's p-values take weights as counts of subjects
        assert (found.pvalue.to_numpy() >= expected.p.to_numpy() - 1e-6).all()
    else:
        assert_allclose(found.pvalue, expected.p, rtol=1e-4)


@pytest.mark.parametrize("term", ["stage", "C(stage)"])
def test_a_factor_is_one_term_as_a_predictor_too(patients, term):
    data = patients.assign(stage=patients.grade.map({1: "I", 2: "II", 3: "III"}))
    found = si.sparse_isoreg(f"Surv(time, event) ~ many + {term}", data, adjust="age + hormones").check().table
    assert list(found.loc["monotone"].index) == ["many"]
    assert_allclose(found.loc[HAZARDS].statistic[["many", "age", "hormones", term, "GLOBAL"]], R.chisq[:5], rtol=1e-5)


def test_the_drift_of_odds_has_the_derivatives_of_the_wider_model():
    rng = np.random.default_rng(0)
    x, level, w = rng.normal(size=(30, 1)), np.arange(30) % 4, rng.uniform(1, 2, 30)
    share = np.cumsum(np.bincount(level, w))[:-1] / w.sum()

    def value(p):
        at_most = expit(p[:3] - x * (p[3] + p[4] * share))
        return w @ np.log(np.diff(at_most, prepend=0, append=1)[np.arange(30), level])

    at, steps = np.array([-1, 0.2, 1, 0.5, 0]), 1e-4 * np.eye(5)

    def slopes(p):
        return np.array([value(p + step) - value(p - step) for step in steps]) / 2e-4

    drift = Ordinal("y", (1, 2, 3, 4)).likelihood(level + 1.0, w).drift(x, x, 0.5 * x[:, 0], at[:3])
    assert_allclose([drift.gradient, drift.row_scores.sum(axis=0)], [slopes(at)] * 2, atol=1e-5)
    assert_allclose(drift.information, [(slopes(at - step) - slopes(at + step)) / 2e-4 for step in steps], atol=1e-4)


@pytest.mark.parametrize("smooth", [False, True])
def test_a_hump_fails_as_the_summary_says_and_a_hinge_does_not(smooth):
    data, rng = table()
    data["y"] = 3 * data.x0.clip(0) - data.x1**2 + rng.normal(size=400)
    fit = si.sparse_isoreg("y ~ x0 + x1", data, 2, smooth=smooth)
    checks = fit.check()
    assert (checks.table.pvalue < 0.05).tolist() == [False, True]
    assert words(checks).count("free(x1)") == 1
    assert "free(x1)" in words(fit)
    assert list(si.sparse_isoreg("y ~ x0 + free(x1)", data).check().table.index) == [("monotone", "x0")]


def test_a_hump_that_was_not_selected_is_named_too():
    data, rng = table()
    data["y"] = 3 * data.x0 - data.x1**2 + rng.normal(size=400)
    said = words(si.sparse_isoreg("y ~ .", data, 1).check())
    assert "free(x1)" in said
    assert "No assumption fails" not in said


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_forced_direction_that_is_wrong_given_the_others_fails(family):
    data, rng = table(800)
    data["x0"] += 1.5 * data.x1
    link = 0.7 * data.x0 - 0.7 * data.x1
    data["y"] = rng.poisson(np.exp(link)) if family == "poisson" else 1 * (2 * link > rng.logistic(size=800))
    fit = si.sparse_isoreg("y ~ x0 + increasing(x1)", data, 2, family=family, smooth=True)
    assert "Write decreasing(x1) or free(x1)" in words(fit.check())


def test_a_response_without_noise_passes():
    data, _ = table()
    checks = si.sparse_isoreg("y ~ x0 + x1", data.assign(y=data.x0), 2).check()
    assert "No assumption fails" in words(checks)


def test_a_curved_effect_is_not_taken_for_a_drift():
    data, rng = table(2000)
    data = data.assign(x0=np.exp(data.x0), time=rng.exponential(np.exp(-1.5 * data.x0)), event=1)
    as_predictor = si.sparse_isoreg("Surv(time, event) ~ x0", data).check()
    as_line = si.sparse_isoreg("Surv(time, event) ~ x1", data, adjust="x0").check()
    assert "No assumption fails" in words(as_predictor)
    assert as_line.table.pvalue[HAZARDS, "x0"] < 0.001
    assert "cr(x0, df=4)" in words(as_line)


def test_crossing_hazards_fail_and_the_advice_mends_them():
    data, rng = table()
    data["arm"] = rng.choice(["a", "b"], 400)
    data = data.assign(time=rng.exponential(np.exp(-data.x0 / 2)) ** np.where(data.arm == "a", 1, 0.5), event=1)
    assert "Write strata(arm)" in words(si.sparse_isoreg("Surv(time, event) ~ x0", data, adjust="arm").check())
    mended = si.sparse_isoreg("Surv(time, event) ~ x0", data, adjust="strata(arm)").check()
    assert "No assumption fails" in words(mended)


def test_odds_that_differ_by_threshold_fail_and_are_drawn():
    data, rng = table()
    data[r"$\arm$"] = rng.integers(2, size=400)
    data["y"] = np.digitize(data.x0 + rng.logistic(size=400) * (1 + 2 * data[r"$\arm$"]), [-1.5, 0, 1.5])
    checks = si.sparse_isoreg("y ~ . - x1", data, 2, family="ordinal").check()
    assert checks.table.adjusted_pvalue[ODDS, r"$\arm$"] < 0.01
    assert "Fit each cut" in words(checks)
    figure = checks.plot().figure
    figure.canvas.draw()
    assert len(figure.axes) == 4
    assert (np.diff(figure.axes[3].lines[-1].get_ydata()) > 0).all()
    plt.close(figure)


def test_copies_of_a_row_in_one_group_are_no_new_evidence(patients):
    def pvalues(data, **options):
        return si.sparse_isoreg("Surv(time, event) ~ many", data, adjust="age", **options).check().table.pvalue[HAZARDS]

    copies = pd.concat([patients.assign(patient=patients.index)] * 4, ignore_index=True)
    once = np.log(pvalues(patients))
    assert_allclose(np.log(pvalues(copies, groups="patient")), once, rtol=0.2)
    assert (np.log(pvalues(copies)) < 2 * once).all()


def test_missing_values_rare_levels_and_few_events(patients):
    data = patients.assign(nodes=patients.nodes.mask(patients.index % 5 == 0), site=np.minimum(patients.index // 3, 2))
    data["site"] += patients.index > 300
    checks = si.sparse_isoreg("Surv(time, event) ~ nodes", data, adjust="C(site)", missing="level").check()
    assert checks.table.df[HAZARDS].tolist() == [1, 1, 2]
    assert "only the levels that are large enough" in words(checks)
    figure, ax = plt.subplots()
    assert checks.plot(ax) is ax
    assert len(ax.child_axes) == 3
    plt.close(figure)
    few = si.sparse_isoreg("Surv(time, event) ~ free(age)", patients[:12]).check()
    assert few.table.pvalue.isna().all()
    with pytest.raises(si.InputError, match="nothing to plot"):
        few.plot()


def test_an_average_of_many_predictors_is_capped():
    data, rng = table(200, 14)
    data["y"] = data.sum(axis=1) + rng.normal(size=200)
    checks = si.sparse_isoreg("y ~ .", data, 2, average="all").check()
    assert len(checks.table) == 10
    assert "The 10 of most weight are checked" in words(checks)


def test_what_cannot_be_checked(patients, tmp_path):
    fit = si.sparse_isoreg("size ~ free(age)", patients)
    assert "Nothing could be tested" in words(fit.check())
    with pytest.raises(si.InputError, match="alpha"):
        fit.check(alpha=5)
    fit.save(tmp_path / "fit.json")
    with pytest.raises(si.InputError, match="check"):
        si.load(tmp_path / "fit.json").check()


def test_terms_that_cannot_be_tested_are_no_pass_and_labels_are_kept():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({1: rng.normal(size=200), 2: 0.0}).assign(y=lambda rows: rows[1] + rng.normal(size=200))
    checks = si.sparse_isoreg("y ~ .", data, 2, smooth=True).check()
    assert list(checks.table.loc["monotone"].index) == [1, 2]
    assert checks.summary().notes[0].startswith("1 of the 2 tests could not be made")
