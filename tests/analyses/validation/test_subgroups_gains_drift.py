"""`by`, `gains`, `drift` and `ks`, against hand calculations."""

import pickle

import numpy as np
import pandas as pd
import pytest
from cohorts import RESPONSES, cohort, fitted
from numpy.testing import assert_allclose
from scipy.stats import ks_2samp
from statsmodels.duration.survfunc import SurvfuncRight

import sparseiso as si

NEW = cohort(400, 1).assign(w=lambda rows: rows["age"] / 40)


@pytest.mark.parametrize("family", RESPONSES)
def test_a_subgroup_is_the_evaluation_of_its_rows(family):
    fit = fitted(family, cohort().assign(w=1.0), smooth=True, weights="w")
    options = {"time": 0.5} if family == "cox" else {}
    table = fit.evaluate(NEW, **options).by("centre")
    for centre, rows in NEW.groupby("centre"):
        alone = fit.evaluate(rows, **options)
        assert table.loc[centre, "rows"] == len(rows)
        assert_allclose(table.loc[centre, alone.measures.index], alone.measures)
        last = alone.measures.index[-1]
        assert_allclose(table.loc[centre, [f"{last}_lower", f"{last}_upper"]], alone.conf_int(measure=last))


def test_subgroups_of_a_cross_validation():
    data = cohort().set_axis(range(500, 660))
    data.loc[data.index[:7], "m0"] = np.nan
    data["site"] = data["centre"].mask(data.index % 10 == 0)
    fit = fitted("gaussian", data, smooth=True)
    validation = fit.cross_validate(4)
    errors = ((data["y"] - validation.predictions) ** 2).dropna().groupby(data["site"], dropna=False)
    data.sort_values("y", inplace=True)
    for table in (validation.by("site"), validation.by(data["site"])):
        assert_allclose(table["error"], errors.mean())
    assert len(validation.by("age")) == 4 and validation.drift is None
    with pytest.raises(si.InputError, match="'site'"):
        validation.by("sight")
    with pytest.raises(si.InputError, match="pickle"):
        pickle.loads(pickle.dumps(validation)).by("site")


def test_a_subgroup_with_no_events_has_no_measures():
    table = fitted("cox", cohort()).evaluate(NEW).by("event")
    assert table["error"].isna().tolist() == [True, False]


def groups_of(table, score):
    return np.repeat(table.index, table["rows"])[score.rank(ascending=False).astype(int) - 1]


def test_gains_and_ks_of_two_classes_with_weights():
    fit = fitted("binomial", cohort().assign(w=1.0), smooth=True, weights="w")
    risk, ill = fit.predict(NEW), NEW["ill"] == "yes"
    table = fit.evaluate(NEW).gains(5)
    sums = (
        pd.DataFrame({"w": NEW["w"], "y": NEW["w"] * ill, "p": NEW["w"] * risk}).groupby(groups_of(table, risk)).sum()
    )
    assert_allclose(table["share"], 0.2, atol=0.005)
    assert_allclose(table[["observed", "predicted"]], sums[["y", "p"]].div(sums["w"], axis=0))
    assert_allclose(table["lift"], table["observed"] / np.average(ill, weights=NEW["w"]))
    assert_allclose(table["captured"], sums["y"].cumsum() / sums["y"].sum())
    assert fit.evaluate(NEW.drop(columns="w")).measures["ks"] == pytest.approx(
        ks_2samp(risk[ill], risk[~ill]).statistic
    )


def test_an_exposure_neither_ranks_nor_scales():
    fit = fitted("poisson", cohort(), adjust="offset(np.log(age))")
    validation = fit.evaluate(NEW)
    table = validation.gains(4)
    sums = NEW.groupby(groups_of(table, fit.predict(NEW.assign(age=1.0))))[["visits", "age"]].sum()
    assert_allclose(table["observed"], sums["visits"] / sums["age"])
    calibration, terms = validation.plot(kind="calibration"), fit.plot(kind="terms")
    for ax in (calibration, terms):
        assert "per unit of exposure" in ax.get_ylabel() and ax.get_ylim()[1] < 0.3


def test_gains_allow_for_censoring():
    fit = fitted("cox", cohort())
    table = fit.evaluate(NEW, time=0.5).gains(3)
    for group, rows in NEW.groupby(groups_of(table, fit.predict(NEW))):
        curve = SurvfuncRight(rows["time"], rows["event"])
        assert table.loc[group, "observed"] == pytest.approx(1 - curve.surv_prob[curve.surv_times <= 0.5][-1])
    with pytest.raises(si.InputError, match="time="):
        fit.evaluate(NEW).gains()


@pytest.mark.long
@pytest.mark.parametrize("shift", [0.0, 1.0])
def test_the_interval_of_ks_covers(shift):
    from scipy.stats import norm

    fit = si.sparse_isoreg(
        "y ~ x", pd.DataFrame({"x": np.linspace(-6, 6, 40), "y": [0, 0, 0, 1] * 5 + [1, 1, 1, 0] * 5}), smooth=True
    )
    rng, truth, y = np.random.default_rng(0), 2 * norm.cdf(shift / 2) - 1, np.arange(200) % 5 == 0
    ends = [fit.evaluate({"y": 1 * y, "x": rng.normal(shift * y)}).conf_int(measure="ks") for _ in range(200)]
    assert np.mean([low <= truth <= high for low, high in ends]) > 0.93


@pytest.mark.filterwarnings("ignore::sparseiso.SparseIsoWarning")
def test_drift_by_hand_and_after_saving(tmp_path):
    data = cohort(200).assign(w=1.0)
    fit = si.sparse_isoreg("y ~ np.exp(m0) + C(centre)", data, adjust="age", weights="w")
    new = NEW.assign(m0=NEW["m0"].mask(NEW.index < 40) + 1, centre=NEW["centre"].mask(NEW.index % 8 == 0, "z"))
    drift = fit.evaluate(new).drift
    cuts = np.r_[-np.inf, np.sort(data["m0"])[19:-1:20], np.inf]
    shares = new["w"].groupby(pd.cut(new["m0"], cuts), observed=False).sum() / new["w"][40:].sum()
    outside = new["m0"].notna() & ~new["m0"].between(data["m0"].min(), data["m0"].max())
    by_hand = [((shares - 0.1) * np.log(shares / 0.1)).sum(), *np.average([outside, new["m0"].isna()], 1, new["w"])]
    assert list(drift.index) == ["m0", "centre", "age"]
    assert_allclose(drift.loc["m0"], by_hand)
    assert drift.loc["centre", "outside"] == pytest.approx(np.average(new["centre"] == "z", weights=new["w"]))
    assert_allclose(fit.evaluate(data).drift, 0, atol=1e-12)
    fit.save(tmp_path / "fit.json")
    pd.testing.assert_frame_equal(si.load(tmp_path / "fit.json", trusted=True).evaluate(new).drift, drift)


@pytest.mark.parametrize("factor", [1000, 0.001, 12, 0.3])
@pytest.mark.parametrize("kind", ["exact", "smooth", "card", "linear"])
def test_a_wrong_unit_is_warned_of_once(kind, factor, recwarn):
    fit = (
        si.highdim.ridge("y ~ m0 + age", cohort())
        if kind == "linear"
        else si.sparse_isoreg("y ~ m0 + age", cohort(), smooth=kind != "exact")
    )
    model = fit.scorecard(lines=12) if kind == "card" else fit
    model.predict(NEW)
    assert not recwarn.list
    model.predict(NEW.assign(age=NEW["age"] * factor, m0=NEW["m0"] + 20))
    (warning,) = recwarn.list
    assert warning.category is si.ExtrapolationWarning and "'m0'" in str(warning.message)
    assert "'age'" in str(warning.message) or kind == "card"


@pytest.mark.slow
def test_a_small_cohort_is_said_to_differ_only_if_it_has_moved():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(460, 2)), columns=["a", "noise"]).eval("y = a + noise")
    fit = si.sparse_isoreg("y ~ a", data[:60], smooth=True)
    cohorts = [data[start : start + 20] for start in range(60, 460, 20)]
    validations = [fit.evaluate(rows) for rows in cohorts]
    assert sum(found.drift.loc["a", "psi"] > 0.25 for found in validations) > 15
    assert sum("differ from training" in found.summary().as_text() for found in validations) <= 1
    assert "differ from training" in fit.evaluate(data[60:120].eval("a = a / 4")).summary().as_text()
