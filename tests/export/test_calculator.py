"""The saved calculator, filled in by a headless browser, shows what the model predicts."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from cohorts import RESPONSES, cohort
from numpy.testing import assert_allclose

import sparseiso as si

pytestmark = pytest.mark.slow
BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--allow-file-access-from-files",  # so that the driving page can reach into its frames
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
PHONE = 320  # pixels across the narrowest in use
TIMES = [0.2, 1.0]
NAME, RESPONSE = "</script><b>'dose'\" $x & <!--" + "_long" * 12, "</title><i>$y</i>"
LEVELS = {"a": "<img src=x>", "b": 'O\'Neil "é" \\', "c": "__proto__"}


def study(n, seed):
    data = cohort(n, seed)
    return data.assign(
        m0=data["m0"].mask(data.index % 7 == 0),
        m1=np.exp(data["m1"]),
        centre=data["centre"].mask(data.index % 11 == 3),
        flag=data["m3"] > 0,
        site=np.where(data["m2"] > 0, "north", "south"),
    )


def awkward(data):
    return pd.DataFrame({RESPONSE: data["y"], NAME: data["m1"], "constructor": data["centre"].map(LEVELS)}).dropna()


@pytest.fixture(scope="module")
def cases():
    """By name, a model and the rows to enter."""
    data, new = study(250, 0), study(15, 1)
    new.loc[1, ["m0", "centre"]] = 9.0, "elsewhere"
    found = {}
    for family, response in RESPONSES.items():
        adjust = "bs(age, df=4)" + " + strata(site)" * (family == "cox")
        missing = "impute" if family == "poisson" else "level"
        formula = f"{response} ~ m0 + np.log(m1) + centre + flag"
        found[family] = si.sparse_isoreg(formula, data, 4, family=family, missing=missing, adjust=adjust), new
    found["classes"] = (
        si.sparse_isoreg("kind ~ m0 + m1", data.assign(kind=data["grade"].astype(str)), missing="impute"),
        new,
    )
    found["card"] = found["binomial"][0].scorecard(), new
    found["scaled card"] = found["card"][0].recalibrate(study(200, 2)).scaled(), new
    found["cox card"] = found["cox"][0].scorecard(), new
    found["names"] = si.sparse_isoreg(f"`{RESPONSE}` ~ .", awkward(data), 2, smooth=True), awkward(study(15, 1))
    typed = pd.DataFrame({"m1": ["1.5", " 1,5 ", "1000", "", "abc", "1,500", "-1", "70,000"]})
    found["typing"] = si.sparse_isoreg("ill ~ np.log(m1)", data, 1, family="binomial", smooth=True), typed
    steps = pd.DataFrame({"a": np.repeat([1.0, 10, 100, 1e3, 1e4, 1e5], 5), "b": 1.0})
    steps["y"] = 2.0 * (steps["a"] >= 1000)
    edges = pd.DataFrame({"a": [1000, 999, 3, 0], "b": [1, 1, 0, 0]})
    found["log10"] = si.sparse_isoreg("y ~ np.log10(a)", steps, family="gaussian").scorecard(lines=1), edges[:3]
    found["ratio"] = si.sparse_isoreg("y ~ I((a / b).fillna(0).clip(upper=500))", steps, smooth=True), edges
    thousands = data.assign(m0=data["m0"].abs() * 3000 + 900, m2=data["m2"].rank(pct=True))
    worded = si.sparse_isoreg("Surv(time, event) ~ m0 + m2", thousands, missing="impute")
    found["worded"] = worded, pd.DataFrame({"Marker": ["1.200", "6,298", None], "m2": 0.5})
    counts = data.assign(visits=np.round(np.exp(data["m2"])), years=data["age"] / 50)
    rate = si.sparse_isoreg("visits ~ m2 + site", counts, 2, family="poisson", adjust="offset(np.log(years))")
    found["rate"] = rate, pd.DataFrame({"m2": 1.0, "site": ["north", "east", "south"], "years": [0.0, 1, 2]})
    return found


@pytest.fixture(scope="module")
def folder(cases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("calculators")
    for name, (model, _) in cases.items():
        model.save_calculator(folder / f"{name}.html", TIMES if "cox" in name else None)
    with pytest.warns(si.SparseIsoWarning, match="past the last follow-up"):
        labels = {"event": "relapse", "time": "years", "m0": ("Marker", "mg/dL")}
        cases["worded"][0].save_calculator(folder / "worded.html", [1, 500], "Relapse", labels)
    return folder


@pytest.fixture(scope="module")
def shown(cases, folder):
    """What each page showed. One launch of the browser serves them all."""
    if BROWSER is None:
        pytest.skip("needs Chromium")
    rows = {name: new.astype(object).where(new.notna(), None).to_dict("records") for name, (_, new) in cases.items()}
    driver = Path(__file__).with_name("calculator_driver.js").read_text("utf-8")
    (folder / "driver.js").write_text(f"{driver}\nconst cases = {json.dumps(rows)};", "utf-8")
    frames = "".join(f'<iframe name="{name}" src="{name}.html" width="{PHONE}"></iframe>' for name in cases)
    (folder / "index.html").write_text(f'<!DOCTYPE html><output></output><script src="driver.js"></script>{frames}')
    command = [BROWSER, *FLAGS, f"--user-data-dir={folder / 'profile'}", "--enable-logging=stderr", "--dump-dom"]
    run = subprocess.run([*command, (folder / "index.html").as_uri()], capture_output=True, text=True, timeout=120)
    # Errors in a script, and whatever the page's security policy refuses, are reported on the console.
    assert not [line for line in run.stderr.splitlines() if ":CONSOLE" in line and folder.name in line]
    found = re.search("<output>(.+)</output>", run.stdout)
    assert found, run.stderr
    return json.loads(unquote(found[1]))


def column(page, key):
    return [answer[key] for answer in page["answers"]]


@pytest.mark.filterwarnings("ignore:.*has not seen")
def test_the_page_gives_the_predictions_and_their_parts(cases, shown):
    for name in [*RESPONSES, "card", "cox card", "names"]:
        (model, new), page = cases[name], shown[name]
        close = {"rtol": 1e-3, "atol": 1e-3} if name in RESPONSES else {"atol": 1e-9}  # a spline is interpolated
        assert_allclose(column(page, "prediction"), model.predict(new), err_msg=name, **close)
        if "card" in name:
            assert column(page, "points") == list(model.points(new)) == list(map(sum, column(page, "parts")))
            assert column(page, "names")[0] == list(model.table["condition"])
        else:
            terms = model.predict_terms(new)[column(page, "names")[0]]
            assert len(terms.columns) >= len(model.selected)
            assert_allclose(column(page, "parts"), terms, err_msg=name, **close)
        if "cox" in name:
            assert_allclose(column(page, "more"), 1 - model.predict_survival(new, TIMES), **close)
        elif name == "ordinal":
            assert_allclose(column(page, "more"), model.predict_proba(new), **close)
        assert page["overflow"] == 0 and all(page["reachable"])


@pytest.mark.filterwarnings("ignore:.*has not seen", "ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["log10", "ratio", "rate"])
def test_the_page_calculates_as_numpy_does(cases, shown, name):
    model, new = cases[name]
    assert_allclose(column(shown[name], "prediction"), model.predict(new), rtol=1e-9)


def test_the_page_gives_each_class(cases, shown):
    model, new = cases["classes"]
    assert_allclose(column(shown["classes"], "more"), model.predict_proba(new), atol=1e-9)


def test_the_page_answers_in_words_and_says_what_is_amiss(cases, shown):
    point, comma, beyond, blank, word, grouped, negative, vague = shown["typing"]["answers"]
    unusable = blank, word, vague, negative
    assert grouped == comma
    chance = cases["typing"][0].predict({"m1": [1.5]}).iloc[0]
    assert point == comma | {"echoes": [""]} and comma["echoes"] == ["Read as 1.5"]
    assert point["words"] == f"Probability that ill is yes: {chance:.1%}"
    assert beyond["prediction"] is not None and "m1 is outside the training range" in beyond["words"]
    for answer, words in zip(unusable, ["fill in m1", "not a number", "two things", "no prediction"], strict=True):
        assert answer["prediction"] is None and not answer["parts"] and words in answer["words"]
    assert "has not seen this level of centre" in shown["gaussian"]["answers"][1]["words"]


def test_the_page_is_worded_as_asked_and_echoes_what_it_understood(shown):
    page = shown["worded"]
    assert page["title"] == "Relapse" and "fill in Marker, m2" in page["cleared"]
    first, second, missing = page["answers"]
    assert (first["echoes"][0], second["echoes"][0]) == ("Read as 1200 mg/dL", "Read as 6298 mg/dL")
    assert "the training median" in missing["echoes"][0]
    assert "Risk of relapse by 500 years" in first["words"] and "Follow-up ended at" in first["notices"][0]
    assert shown["cox"]["resultTop"] >= 0


def test_a_card_shows_its_most_and_what_unmet_lines_are_worth(cases, shown):
    card = cases["card"][0]
    answer = shown["card"]["answers"][0]
    assert f"of at most {card.risks().index.max()}" in answer["words"]
    unmet = [f"0 ({worth} if it holds)" for worth, part in zip(card.table["points"], answer["parts"]) if not part]
    assert unmet and unmet == [cell for cell in answer["cells"] if "holds" in cell]


@pytest.mark.filterwarnings("ignore:.*has not seen")
def test_a_recalibrated_and_scaled_card(cases, shown):
    card, new = cases["scaled card"]
    assert column(shown["scaled card"], "points") == list(card.points(new))
    assert_allclose(column(shown["scaled card"], "prediction"), card.predict(new))


def test_a_label_for_no_column_is_refused(cases, tmp_path):
    with pytest.raises(si.InputError, match="'m0'"):
        cases["worded"][0].save_calculator(tmp_path / "page.html", labels={"m00": "Marker"})


def test_names_stay_text(shown):
    page = shown["names"]
    assert page["title"] == f"Calculator for {RESPONSE}" and set(page["fields"]) == {NAME, "constructor"}
    assert not {"b", "i", "img"} & set(page["tags"]) and page["tags"].count("script") == 2


def test_the_file_asks_for_nothing_and_holds_no_rows(folder):
    text = (folder / "gaussian.html").read_text("utf-8")
    assert "default-src 'none'" in text and not re.search(r"https?:|\b(src|href)=|url\(|@import", text)
    numbers = set(map(float, re.findall(r"-?\d+\.\d+", text)))
    held = study(250, 0)[["m0", "m1", "age", "y"]].isin(numbers)
    # A range's ends, and some knots, are single values of one column.
    assert not held["y"].any() and held.mean().max() < 0.1 and not held[["m0", "m1", "age"]].all(axis=1).any()
