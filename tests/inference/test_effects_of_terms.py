"""Effects, stability and permutations with factors, free predictors and missing values that are kept."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sparseiso import sparse_isoreg
from sparseiso.analyses.effects.direct import holm


def table(n=400, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 4)), columns=["x", "u", "noise", "age"]).assign(
        g=rng.choice(list("abc"), n)
    )
    lacks = rng.random(n) < 0.25
    link = 2.0 * (data.g == "b") + np.where(lacks, 2, data.x) - (data.u - 0.7) ** 2 / 2
    time = rng.exponential(np.exp(-link))
    return data.assign(
        x=data.x.mask(lacks),
        y=link + rng.normal(size=n),
        sick=1 * (link > rng.logistic(size=n)),
        grade=np.digitize(link + rng.logistic(size=n), [-1, 1]),
        visits=rng.poisson(np.exp(link / 2)),
        time=time.clip(max=5),
        event=1 * (time < 5),
    )


def fitted(response="y", **options):
    return sparse_isoreg(f"{response} ~ g + x + free(u) + noise", table(), missing="level", **options)


def test_a_level_has_the_difference_in_means_from_the_first():
    data = table()
    found = sparse_isoreg("y ~ g", data, smooth=True).effects().table
    means = data.groupby("g").y.mean()
    assert found[["low", "high"]].to_numpy().tolist() == [["a", "b"], ["a", "c"]]
    assert_allclose(found.estimate[["g[b]", "g[c]"]], means[1:] - means["a"], atol=1e-5)
    assert_allclose(found.pvalue, sparse_isoreg("y ~ C(g)", data, s=None, smooth=True).effects().table.pvalue)


def test_a_missing_value_is_set_against_the_median():
    data = pd.DataFrame({"x": np.r_[np.arange(41.0), np.full(10, np.nan)]})
    data["y"] = data.x.fillna(27) + np.resize([-1e-3, 1e-3], 51)
    row = sparse_isoreg("y ~ x", data, missing="level").effects().table.loc["x[missing]"]
    assert (row.low, row.high) == (20, "missing")
    assert row.estimate == pytest.approx(7, abs=0.01)


@pytest.mark.parametrize(
    ("response", "family"),
    [("y", "auto"), ("sick", "auto"), ("grade", "ordinal"), ("visits", "poisson"), ("Surv(time, event)", "auto")],
)
@pytest.mark.slow
def test_every_family_after_a_selection_and_on_new_data(response, family):
    fit = fitted(response, s=3, family=family)
    for effects in (fit.effects(n_splits=1), fit.effects(table(seed=1))):
        found = effects.table
        assert list(found.index) == ["g[b]", "g[c]", "x", "x[missing]", "u"]
        assert (found.estimate.drop("g[c]") > 0).all()
        assert found.pvalue["g[b]"] < 0.05 < found.pvalue["g[c]"]
        assert "x[missing]" in effects.summary().as_text()


def test_a_factor_counts_once_and_its_rows_share_its_part():
    new = table(seed=1)
    selected = fitted(s=3).effects(new).table.pvalue
    plain = sparse_isoreg("y ~ g + x + free(u)", table(), s=None, missing="level").effects(new).table.pvalue
    assert_allclose(selected, np.minimum(plain * [6, 6, 6, 6, 3], 1))


def test_holm_frees_only_the_share_of_a_rejected_row():
    # The first row is half a test of 2; the next has the 1.5 that are left; the last stands alone.
    assert_allclose(holm(np.array([0.001, 0.01, 0.2]), 2, np.array([0.5, 1, 0.5])), [0.004, 0.015, 0.2])


def test_rare_levels_of_a_long_factor_are_pooled():
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(40), np.arange(40) + 5)
    data = pd.DataFrame({"g": [f"k{code:02}" for code in codes], "y": codes + rng.normal(size=len(codes)) / 100})
    effects = sparse_isoreg("y ~ g", data, smooth=True).effects()
    assert set(effects.table.low) == {"k39"}
    assert_allclose(effects.table.estimate, -np.arange(1, 30), atol=0.02)
    assert "40 levels" in " ".join(effects.summary().as_text().split())


@pytest.mark.filterwarnings("ignore:.*level")
def test_new_data_may_lack_a_level_and_have_a_new_one():
    new = table(seed=1).replace({"g": {"c": "z"}})
    found = fitted(s=3).effects(new).table
    assert found.estimate["g[b]"] == pytest.approx(2, abs=0.4)
    assert found.pvalue["g[c]"] == 1


def test_stability_counts_a_factor_once():
    assert fitted(s=3).stability(n_resamples=2).frequencies.to_dict() == {"g": 1, "x": 1, "u": 1, "noise": 0}


@pytest.mark.parametrize("options", [{"adjust": "age"}, {"include": ["g"]}])
@pytest.mark.slow
def test_permutations_keep_codes_and_missing_values_whole(options):
    assert fitted(s=2, **options).permutation_test(2).pvalue == pytest.approx(1 / 3)
