import dataclasses
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy import log1p  # noqa: F401 (used in a formula)
from pandas.testing import assert_series_equal

import sparseiso as si
from sparseiso.model.storage import current
from sparseiso.model.storage import envelope as storage

STORED = Path(__file__).parents[1] / "stored"
FITS = {
    "plain": ("mpg ~ weight + year + horsepower", {"s": 2}),
    "factors": ("thrifty ~ size + C(origin)", {"s": 2, "method": "slpsr"}),
    "expressions": ("np.log(mpg) ~ standardize(weight) + log1p(year) + center(horsepower)", {"s": 3}),
    "smoothed": (
        "thrifty ~ weight + year + horsepower",
        {"s": 2, "smooth": True, "average": 2, "weights": "cylinders"},
    ),
    "survival": ("Surv(mpg, I(year > 72)) ~ weight + horsepower", {"s": 1, "precondition": True}),
}


def cars():
    data = si.datasets.load("auto")
    size = pd.cut(data["weight"], [0, 2500, 3500, 9999])
    return data.assign(thrifty=np.where(data["mpg"] > 25, "yes", "no"), size=size)


def raw_cars():
    """With a text column, missing values, and the columns of each kind of survival response."""
    data = cars()
    return data.assign(
        made=np.array(["USA", "Europe", "Japan"])[data["origin"] - 1],
        horsepower=data["horsepower"].mask(data.index % 7 == 5),
        entry=data["mpg"] / 3,
        status=data["year"] % 3,
        ended=data["year"] % 3 > 0,
        excess=(data["mpg"] - 20).clip(0),
    )


def fitted(name):
    return si.sparse_isoreg(FITS[name][0], cars()[::12], **FITS[name][1])


@pytest.mark.slow
@pytest.mark.parametrize("name", FITS)
def test_a_loaded_model_predicts_and_summarises_as_before(name, tmp_path):
    fit, data = fitted(name), cars()
    fit.save(tmp_path / "fit.json")
    json.loads((tmp_path / "fit.json").read_text(), parse_constant=pytest.fail)
    loaded = pickle.loads(pickle.dumps(si.load(tmp_path / "fit.json", trusted=name in ("expressions", "survival"))))
    for rule in ("blend", "min", "max"):
        assert_series_equal(loaded.predict(data, rule), fit.predict(data, rule), check_exact=True)
    assert loaded.summary().as_text() == fit.summary().as_text()
    assert loaded.evaluate(data).error == fit.evaluate(data).error
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "fit.json").read_text()


@pytest.mark.parametrize("name", FITS)
def test_files_of_format_1_still_open(name):
    """These samples are never rewritten."""
    loaded, expected = si.load(STORED / f"v1_{name}.json", trusted=True), pd.read_csv(STORED / "v1_predictions.csv")
    np.testing.assert_allclose(loaded.predict(cars()[5::40]), expected[name], rtol=1e-9)
    assert loaded.nobs == 33 and loaded.selected[0] in loaded.summary().as_text()
    assert len(loaded.consistency_bound().table) == 3


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(STORED.glob("v[12]_*.json")), ids=lambda path: path.stem)
def test_every_stored_sample_opens_whole_and_can_be_saved_again(path, tmp_path):
    """The expected values were written by the release that wrote the sample."""
    expected = json.loads((STORED / f"expected_{path.stem[:2]}.json").read_text())[path.stem]
    opened = si.load(path, trusted=True)
    opened.save(tmp_path / "again.json")
    again = si.load(tmp_path / "again.json", trusted=True)
    assert again.summary().as_text() == opened.summary().as_text()
    for model in (opened, again):
        for rule, values in expected["predictions"].items():
            np.testing.assert_allclose(model.predict(cars()[5::20], rule), values, rtol=1e-12)
        assert (model.selected, model.status) == (expected["selected"], expected["status"])
        assert model.supports["objective"].tolist() == expected["objectives"]
        assert model.consistency_bound().table["applies"].tolist() == expected["applies"]
        np.testing.assert_allclose(model.tidy().iloc[:, 1:], expected["tidy"], rtol=1e-12)
        np.testing.assert_allclose(
            [model.rsquared, model.evaluate(cars()).error], [expected["rsquared"], expected["error"]]
        )


def test_a_key_with_a_default_may_be_absent(tmp_path):
    fitted("plain").save(tmp_path / "fit.json")
    document = json.loads((tmp_path / "fit.json").read_text())
    del document["content"]["record"]["doubts"], document["content"]["effects"]
    (tmp_path / "less.json").write_text(json.dumps(document | {"sha256": storage._checksum(document["content"])}))
    assert si.load(tmp_path / "less.json").summary().as_text() == fitted("plain").summary().as_text()


def test_the_facts_in_the_sentences_of_format_2_are_kept():
    cox, poisson, averaged = (si.load(STORED / f"v2_{name}.json", trusted=True) for name in ("cox", "poisson", "all"))
    for model in (cox, poisson):
        steps = json.loads((STORED / f"v2_{model._family.name}.json").read_text())["content"]["record"]["steps"]
        for step in steps[:2]:  # the covariates; and the missing values, or the groups
            assert any(note.startswith(step["note"].split(". ")[0]) for note in model.summary().notes)
    assert averaged._record.average_all and averaged._record.n_weighed == len(averaged.supports)


@pytest.mark.slow
def test_another_process_scores_new_rows(tmp_path):
    fitted("factors").save(tmp_path / "fit.json")
    code = (
        "import pandas as pd, sparseiso as si\n"
        "print(*si.load('fit.json').predict_class(pd.DataFrame({'size': ['(0, 2500]', '(3500, 9999]'], 'origin': [3, "
        "1]})))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split() == ["yes", "no"]


@pytest.mark.parametrize("use", ["cross_validate", "stability", "permutation_test", "predict", "plot"])
def test_what_needs_the_data_says_so(use):
    with pytest.raises(si.InputError, match="needs the training data"):
        getattr(si.load(STORED / "v1_plain.json"), use)()


def test_code_needs_trust_and_must_be_importable(tmp_path):
    with pytest.raises(si.InputError, match="trusted=True"):
        si.load(STORED / "v1_expressions.json")
    half = lambda x: x / 2  # noqa: E731, F841
    with pytest.raises(si.InputError, match=r"'half\(weight\)'.*as a column"):
        si.sparse_isoreg("mpg ~ half(weight)", cars(), 1).save(tmp_path / "fit.json")
    assert not list(tmp_path.iterdir())


def resealed(text):
    document = json.loads(text)
    document["content"]["model"]["predictor"]["members"][0]["function"]["lower_level"]["values"][-1] = 10**6
    return json.dumps(document | {"sha256": storage._checksum(document["content"])})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[1, 2]", "not a saved sparseiso model"),
        (lambda text: text.replace("weight", "height"), "checksum"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "newer sparseiso"),
        (resealed, "corner rows"),
    ],
)
def test_damaged_and_newer_files(tmp_path, change, message):
    (tmp_path / "fit.json").write_text(change((STORED / "v1_plain.json").read_text()))
    with pytest.raises(si.InputError, match=message):
        si.load(tmp_path / "fit.json")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    (tmp_path / "fit.json").write_text("old")

    def full(descriptor):
        raise OSError("disk full")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="disk full"):
        fitted("plain").save(tmp_path / "fit.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("path", sorted(STORED.glob("v[34]_*.json")), ids=lambda path: path.stem)
@pytest.mark.slow
def test_files_of_formats_3_and_4_predict_what_they_did(path, tmp_path):
    """These samples are never rewritten. Each answer is a method's name, its further arguments, and its values."""
    expected = json.loads((STORED / f"expected_{path.stem[:2]}.json").read_text())[path.stem]
    opened = si.load(path, trusted=True)
    opened.save(tmp_path / "again.json")
    for model in (opened, si.load(tmp_path / "again.json", trusted=True)):
        for method, arguments, values in expected["answers"]:
            np.testing.assert_allclose(getattr(model, method)(raw_cars()[5::20], *arguments), values, rtol=1e-10)
        assert model.evaluate(raw_cars()).error == pytest.approx(expected["error"])
        assert all(name in model.summary().as_text() for name in expected["names"])


@pytest.mark.parametrize("kind", current.KINDS)
def test_every_field_has_a_stored_name(kind):
    live = current.KINDS[kind][0]
    names = [field.name for field in dataclasses.fields(live)] if dataclasses.is_dataclass(live) else live._fields
    assert sorted(current.attributes(kind).values()) == sorted(names)
