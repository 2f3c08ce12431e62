"""Delayed entry and competing risks, from the formula to the reports."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sparseiso as si
from sparseiso.families.measures.censoring import aalen_johansen
from sparseiso.families.times import Times
from sparseiso.linear.wide.components import cox_scores

REFERENCE = Path(__file__).parents[1] / "reference"
R = json.loads((REFERENCE / "follow_up.json").read_text())
DATA = pd.read_csv(REFERENCE / "follow_up_input.csv")
RESPONSES = {"entry": "Surv(start, stop, event)", "competing": "Surv(stop, status, cause='relapse', censored='alive')"}
TIMES = [2, 5, 10]
both = pytest.mark.parametrize("kind", RESPONSES)


def fitted(kind, right="x + arm", data=DATA, **options):
    return si.sparse_isoreg(f"{RESPONSES[kind]} ~ {right}", data, **options)


@both
@pytest.mark.parametrize("case", ["plain", "strata", "weights"])
@pytest.mark.slow
def test_a_linear_fit_matches_r(kind, case):
    adjust = "x + arm" + " + strata(site)" * (case == "strata")
    fit = fitted(kind, "flat", adjust=adjust, weights="w" if case == "weights" else None)
    new = pd.DataFrame({"x": [0.5, 1.5, 0.5], "arm": [1, 1, 0], "site": "b", "flat": 0})
    link = fit.predict(new)
    found = [link[1] - link[0], link[0] - link[2], *fit.predict_incidence(new, TIMES).loc[0]]
    # R's finegray leaves the weights out of its censoring curve. Here they count, so that they act as repeated rows.
    tolerance = 3e-3 if (kind, case) == ("competing", "weights") else 1e-4
    assert_allclose([*found, fit.evaluate(DATA).measures["concordance"]], R[f"{kind} {case}"], rtol=tolerance)


@both
def test_effects_with_groups_are_rs_with_a_small_sample_allowance(kind):
    row = fitted(kind, "arm", adjust="x", groups="centre").effects().table.loc["arm"]
    estimate, error = R[f"{kind} arm"]
    assert row["estimate"] == pytest.approx(estimate, rel=1e-3)
    assert 1 < (row["ci_upper"] - row["ci_lower"]) / (2 * 1.96 * error) < 1.3


@both
def test_risk_groups_match_r(kind):
    fit = fitted(kind, "flat", DATA[:100].eval("stop = stop + 0.01"), adjust="x")  # so that DATA is new to it
    groups = fit.kaplan_meier(DATA, cuts=list(fit.predict({"x": [-0.499, 0.501], "flat": [0, 0]})))
    curve = groups.table[groups.table["group"] == 2]
    columns = ["survival" if kind == "entry" else "incidence", "ci_lower", "ci_upper"]
    at_times = curve.iloc[curve["time"].searchsorted(TIMES, "right") - 1]
    assert_allclose(at_times[columns].to_numpy().T.ravel(), R[f"{kind} curve"], rtol=1e-6)
    assert groups.statistic == pytest.approx(R[f"{kind} test"][0])
    assert ("competing events" in groups.summary().as_text()) == (kind == "competing")


def test_the_observed_incidence_and_its_error_match_r():
    by_then = DATA["stop"].to_numpy() <= 5
    is_case, ended = by_then & (DATA["event"] == 1).to_numpy(), by_then & (DATA["status"] != "alive").to_numpy()
    share, influence, _ = aalen_johansen(np.minimum(DATA["stop"].to_numpy(), 6), is_case, ended, np.ones(len(DATA)))
    assert_allclose([share, np.linalg.norm(influence)], R["share by 5"])


def test_validation_at_a_time_counts_a_competing_event_as_no_event():
    fit = fitted("competing")
    validation = fit.evaluate(DATA, time=5)
    share = R["share by 5"][0]
    expected = fit.predict_incidence(DATA, 5)[5].mean()
    assert validation.measures["observed_expected"] == pytest.approx(share / expected)
    assert validation.net_benefit([0.2]).loc[0.2, "all"] == pytest.approx(share - (1 - share) / 4)
    known = DATA[DATA["status"] != "alive"]
    risk, is_case = fit.predict_incidence(known, 5)[5], (known["event"] == 1) & (known["stop"] <= 5)
    measures = fit.evaluate(known, time=5).measures
    assert measures["brier"] == pytest.approx(((risk - is_case) ** 2).mean())
    assert measures["auc"] == pytest.approx(
        (1 + np.sign(np.subtract.outer(risk[is_case].to_numpy(), risk[~is_case].to_numpy())).mean()) / 2
    )


def test_splitting_a_patients_time_changes_no_score_and_no_test():
    whole = DATA.assign(patient=DATA.index, start=0)
    middle = whole["stop"] // 2 + 0.25
    split = pd.concat([whole.assign(stop=middle, event=0), whole.assign(start=middle)], ignore_index=True)
    fit = fitted("entry", data=whole[:100].eval("stop = stop + 0.01"), groups="patient")
    found = []
    for rows in (whole, split):
        times = Times(rows["stop"].to_numpy(float), rows["event"].to_numpy(bool), np.zeros(len(rows), int))
        times = Times(times.time, times.event, times.stratum, rows["start"].to_numpy(float))
        [score] = cox_scores(rows[["x"]].to_numpy(), times.likelihood(np.ones(len(rows))))
        found.append([score, fit.evaluate(rows).error, fit.kaplan_meier(rows).statistic])
    assert_allclose(*found)
    assert fit.kaplan_meier(whole.assign(patient=whole["centre"])).pvalue is None  # intervals that overlap


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ("Surv(stop, start, event)", "at row 0 .* stop must be later"),
        ("Surv(stop - 1e-12, stop, event)", "stop must be later"),
        ("Surv(start, stop, status, cause='death')", "both a start time and cause="),
        ("Surv(stop, status, cause='relapse')", "censored=0; it has 'alive'"),
        ("Surv(stop, event + 1, cause=2)", "censored=None"),
        ("Surv(stop, status, cause='Relapse', censored='alive')", "Use one of 'alive'"),
        ("Surv(stop, status, cause=relapse)", "text in quotes"),
        ("Surv(stop, event, cause=0)", "both as its cause"),
        ("Surv(stop, status, censored='alive')", "status != 'alive'"),
        ("Surv(stop, status.where(x > 0, status.str.upper()), cause='death', censored='alive')", "differ only in"),
        ("Surv(stop, status.where(x > 0, status + '.'), cause='death', censored='alive')", "differ only in"),
        ("Surv(stop, event.astype(object).where(x > 0, event.astype(str)), cause=1)", "differ only in"),
        ("Surv(stop, status)", "cause="),
    ],
)
def test_a_response_that_would_mislead_is_refused(response, message):
    with pytest.raises(si.InputError, match=message):
        si.sparse_isoreg(f"{response} ~ arm", DATA)


def test_what_makes_no_sense_is_refused():
    with pytest.raises(si.InputError, match="not all followed from time 0"):
        fitted("entry").cross_validate(time=5)
    fit = fitted("competing", family="cox")
    with pytest.raises(si.InputError, match="Use predict_incidence"):
        fit.predict_survival(DATA, 5)
    with pytest.raises(si.InputError, match="'lost', which the fit has not seen"):
        fit.evaluate(DATA.replace({"alive": "lost"}))


def test_spellings_of_one_response_agree():
    def risks(response, data=DATA):
        columns = ["x", "arm", *(name for name in ("start", "stop", "event", "status") if name in response)]
        return si.sparse_isoreg(f"{response} ~ .", data[columns], s=2).predict_incidence(DATA, 5)

    assert_allclose(risks("Surv(time2=stop, event=event, time=start)"), risks(RESPONSES["entry"]))
    assert_allclose(risks("Surv(-1 - start, stop, event)"), risks("Surv(stop, event)"))
    assert_allclose(risks("Surv(stop, event, cause=1)"), risks("Surv(stop, event)"))
    coded = DATA.assign(status=DATA["status"].map({"alive": 0, "relapse": 2, "death": 1}))
    for data in (coded, coded.astype({"status": "category"}), coded.astype({"status": float})):
        assert_allclose(risks("Surv(stop, status, cause=2)", data), risks(RESPONSES["competing"]))
    assert_allclose(
        risks("Surv(stop, event, cause=1, censored=None)"), risks("Surv(stop, 2 - event, cause=1, censored=None)")
    )


@pytest.mark.parametrize(("kind", "column"), [("entry", "start"), ("entry", "stop"), ("competing", "status")])
def test_a_row_with_a_missing_part_is_left_out(kind, column):
    data = DATA.assign(**{column: DATA[column].mask(DATA.index < 3)})
    fit = fitted(kind, data=data, missing="impute")
    assert fit.nobs == len(fit.evaluate(data).predictions) == len(DATA) - 3


@both
@pytest.mark.slow
def test_a_saved_fit_and_card_give_the_same_incidence(kind, tmp_path):
    fit = fitted(kind)
    for model in (fit, fit.scorecard()):
        model.save(tmp_path / "model.json")
        loaded = si.load(tmp_path / "model.json")
        assert loaded.predict_incidence(DATA, TIMES).equals(model.predict_incidence(DATA, TIMES))
        assert loaded.evaluate(DATA).error == model.evaluate(DATA).error
        assert loaded.summary().as_text() == model.summary().as_text()


def test_reports_of_competing_risks_speak_of_incidence(tmp_path):
    fit = fitted("competing", interactions=False)
    for text in (fit.summary().as_text(), fit.scorecard().summary().as_text()):
        assert "No. Competing Events" in text and "subdistribution" in text and "surviv" not in text
    assert "incidence by" in text
    fit.save_calculator(tmp_path / "page.html", times=5)
    assert "incidence by 5" in (tmp_path / "page.html").read_text()


@pytest.mark.long
@both
def test_every_method_finds_the_predictor(kind):
    formula = f"{RESPONSES[kind]} ~ x + arm + w + centre"
    fit = si.sparse_isoreg(formula, DATA, s=1)
    assert fit.selected == si.sparse_isoreg(formula, DATA, s=1, precondition=True).selected == ["x"]
    assert si.highdim.supervised_pc(formula, DATA, 1, 1, family="cox").selected == ["x"]
    assert fit.stability(6).frequencies.idxmax() == "x"
    assert fit.permutation_test(19).pvalue <= 0.1
    assert fit.check().table.loc[("proportional hazards", "x"), "pvalue"] > 0.01
    errors = si.compare(formula, DATA, s=1, cv=3).table["error"]
    assert (errors.drop("constant") < 0.45).all()


def test_errors_about_a_cause_name_it():
    data = pd.DataFrame({"time": np.arange(1.0, 31), "status": np.arange(30) % 3, "x": np.sin(np.arange(30))})
    with pytest.raises(si.InputError, match="cause="):
        si.sparse_isoreg("Surv(time, status, 2) ~ x", data)
    fit = si.sparse_isoreg("Surv(time, status, cause=2) ~ x", data)
    for report in (fit.effects, lambda rows: fit.evaluate(rows, time=10)):
        with pytest.raises(si.InputError, match="no event of that cause"):
            report(data[data["status"] != 2])
