"""What users of Python, scikit-learn and statsmodels take for granted."""

import os
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

import sparseiso as si

FORMULA = "mpg ~ weight + year"
LINEAR = [getattr(si.highdim, name) for name in si.highdim.__all__]


@pytest.fixture(scope="module")
def fit(auto):
    return si.sparse_isoreg(FORMULA, auto, 1)


@pytest.mark.parametrize("function", [si.sparse_isoreg, si.cv_sparse_isoreg, si.compare, *LINEAR])
def test_a_misspelt_keyword_names_the_function_and_the_nearest_argument(function, auto):
    with pytest.raises(TypeError, match=rf"^{function.__name__}\(\) .* 'njobs'. Did you mean 'n_jobs'\?"):
        function(FORMULA, auto, njobs=1)


def test_keywords_in_compares_dicts_are_checked(auto):
    with pytest.raises(TypeError, match=r"estimators\['own'\] of compare\(\) .* Did you mean 'smooth'\?"):
        si.compare(FORMULA, auto, 1, estimators={"own": {"smoth": True}})
    with pytest.raises(si.InputError, match=r"Give it to compare\(\) itself"):
        si.compare(FORMULA, auto, 1, estimators={"own": {"weights": "year"}})


def test_a_formula_sees_the_callers_names_at_any_depth(auto):
    def fit_for_caller(formula):
        return si.sparse_isoreg(formula, auto, 1, eval_env=1)

    halve = lambda x: x / 2  # noqa: E731, F841
    assert fit_for_caller("mpg ~ halve(weight)").selected == ["halve(weight)"]
    assert si.highdim.ridge("mpg ~ halve(weight)", auto, 1).selected == ["halve(weight)"]


@pytest.mark.parametrize("sizes", [range(1, 6), [1, 2, 9], np.arange(1, 4)])
def test_sizes_beyond_the_predictors_are_left_out(auto, sizes):
    assert si.cv_sparse_isoreg(FORMULA, auto, sizes, cv=2).table["s"].tolist() == [1, 2]


@pytest.mark.parametrize(("sizes", "said"), [(3, "only 2 predictors"), ([3, 4], "only 2 predictors"), ([0, 1], "s=0")])
def test_sizes_that_make_no_sense_are_refused(auto, sizes, said):
    with pytest.raises(si.InputError, match=said):
        si.cv_sparse_isoreg(FORMULA, auto, sizes, cv=2)


@pytest.mark.slow
def test_cv_takes_pairs_as_a_list_a_generator_or_masks(fit, auto):
    expected = fit.cross_validate(KFold(3)).error
    pairs = list(KFold(3).split(auto))
    masks = [[np.isin(np.arange(len(auto)), part) for part in pair] for pair in pairs]
    assert [fit.cross_validate(cv).error for cv in (pairs, iter(pairs), masks)] == [expected] * 3
    assert si.compare(FORMULA, auto, 1, methods=["ipir"], cv=iter(pairs)).table["error"].item() == expected
    tuning = si.cv_sparse_isoreg(FORMULA, auto, 1, cv=iter(pairs))
    assert tuning.table["error"].item() == tuning.nested(pairs).error == expected
    assert "as given, 3 splits" in tuning.summary().as_text()


@pytest.mark.slow
def test_pairs_keep_their_rows_when_some_are_dropped(auto):
    gaps = auto.assign(mpg=auto["mpg"].mask(np.arange(len(auto)) < 5))
    fit = si.sparse_isoreg(FORMULA, gaps, 1)
    predictions = fit.cross_validate([(range(300), range(300, len(auto)))]).predictions.dropna()
    assert predictions.index.equals(auto.index[300:])
    assert_allclose(predictions, si.sparse_isoreg(FORMULA, gaps[:300], 1).predict(auto[300:]))
    pairs = [(train + 5, test + 5) for train, test in KFold(3).split(gaps.dropna())]
    assert fit.cross_validate(pairs).error == fit.cross_validate(KFold(3)).error


@pytest.mark.parametrize(
    ("cv", "said"),
    [
        ([], "no .train, test. pairs"),
        ([1, 2], "not a .train, test. pair"),
        ([([0, 1], [])], "empty part"),
        ([([0, 1], [-1])], "positions from 0 to 391"),
        ([([0, 1], [392])], "positions from 0 to 391"),
        ([([0, 1], [1, 2])], "both the training and the test part"),
    ],
)
def test_bad_pairs_are_refused(fit, cv, said):
    with pytest.raises(si.InputError, match=said):
        fit.cross_validate(cv)


@pytest.mark.parametrize("kind", ["dict", "polars"])
def test_evaluate_takes_other_tables(fit, auto, kind):
    columns = auto[["mpg", "weight"]].to_dict("list")
    table = columns if kind == "dict" else pytest.importorskip("polars").DataFrame(columns)
    assert fit.evaluate(table).summary().as_text() == fit.evaluate(pd.DataFrame(columns)).summary().as_text()


@pytest.mark.parametrize("form", ["as_text", "as_html", "as_latex", "as_csv"])
def test_edits_to_a_summarys_table_show(fit, form):
    summary = fit.summary()
    table = summary.tables[1]
    table[1][0].data = "Mass"
    table.insert_stubs(0, ["Stub"])
    table.append(["Added", 1.5])
    table.title = "Caption"
    del table[0]
    for shown in (summary, pickle.loads(pickle.dumps(summary))):
        text = getattr(shown, form)()
        assert all(word in text for word in ("Mass", "Stub", "Added", "Caption"))
        assert "rank corr." not in text


def test_format_settings_that_a_table_cannot_follow_are_reported(fit):
    with pytest.warns(si.SparseIsoWarning, match="layout is fixed"):
        fit.summary().tables[1].as_text(colsep="|")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_save_keeps_a_files_mode(fit, tmp_path, mode):
    path = tmp_path / "model.json"
    path.touch()
    path.chmod(mode)
    fit.save(path)
    assert path.stat().st_mode & 0o777 == mode


def test_save_and_load_expand_the_home_folder(fit, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    fit.save("~/model.json")
    assert (tmp_path / "model.json").exists()
    assert si.load("~/model.json").selected == fit.selected
