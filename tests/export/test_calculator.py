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
    found["cox card"] = found["cox"][0].scorecard(), new
    found["names"] = si.sparse_isoreg(f"`{RESPONSE}` ~ .", awkward(data), 2, smooth=True), awkward(study(15, 1))
    typed = pd.DataFrame({"m1": ["1.5", " 1,5 ", "1000", "", "abc", "1,500", "-1"]})
    found["typing"] = si.sparse_isoreg("ill ~ np.log(m1)", data, 1, family="binomial", smooth=True), typed
    steps = pd.DataFrame({"a": np.repeat([1.0, 10, 100, 1e3, 1e4, 1e5], 5), "b": 1.0})
    steps["y"] = 2.0 * (steps["a"] >= 1000)
    edges = pd.DataFrame({"a": [1000, 999, 3, 0], "b": [1, 1, 0, 0]})
    found["log10"] = si.sparse_isoreg("y ~ np.log10(a)", steps, family="gaussian").scorecard(lines=1), edges[:3]
    found["ratio"] = si.sparse_isoreg("y ~ I((a / b).fillna(0).clip(upper=500))", steps, smooth=True), edges
    counts = data.assign(visits=np.round(np.exp(data["m2"])), years=data["age"] / 50)
    rate = si.sparse_isoreg("visits ~ m2 + site", counts, 2, family="poisson", adjust="offset(np.log(years))")
    found["rate"] = rate, pd.DataFrame({"m2": 1.0, "site": ["north", "east", "south"], "years": [0.0, 1, 2]})
    return found


@pytest.fixture(scope="module")
def folder(cases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("calculators")
    for name, (model, _) in cases.items():
        model.save_calculator(folder / f"{name}.html", TIMES if "cox" in name else None)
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
    point, comma, beyond, *unusable = shown["typing"]["answers"]
    chance = cases["typing"][0].predict({"m1": [1.5]}).iloc[0]
    assert point == comma and point["words"] == f"Probability that ill is yes: {chance:.1%}"
    assert beyond["prediction"] is not None and "m1 is outside the training range" in beyond["words"]
    for answer, words in zip(unusable, ["fill in m1", "not a number", "not a number", "no prediction"], strict=True):
        assert answer["prediction"] is None and not answer["parts"] and words in answer["words"]
    assert "has not seen this level of centre" in shown["gaussian"]["answers"][1]["words"]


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
