"""bins, average and smooth."""

import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import sparseiso as si

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.SparseIsoWarning")
SETTINGS = st.sampled_from(
    [{"average": 4}, {"bins": 3}, {"smooth": True}, {"precondition": True}, {"smooth": True, "average": 3, "bins": 4}]
)


def test_bins_select_and_the_raw_values_fit():
    # Two bins pool (0, 1) and (2, 3), at a loss of 1/2 each; the raw values fit exactly.
    fit = si.sparse_isoreg("y ~ x", pd.DataFrame({"x": [1, 2, 3, 4], "y": [0, 1, 2, 3]}), 1, bins=2)
    assert_allclose([fit.objective, fit.lower_bound, fit.ssr], [1, 1, 0])


def test_an_average_is_the_mean_of_its_supports_and_lists_their_predictors(auto):
    fit = si.sparse_isoreg("mpg ~ . - origin", auto[:300], 2, average=12)
    parts = [
        si.sparse_isoreg("mpg ~ " + " + ".join(terms), auto[:300], 2, direction=dict(zip(terms, directions)))
        for terms, directions in zip(fit.supports["terms"], fit.supports["directions"])
    ]
    assert len(parts) == 12 and fit.selected == parts[0].selected
    assert_allclose(fit.predict(auto), np.mean([part.predict(auto) for part in parts], axis=0))
    assert fit.ssr == pytest.approx((fit.resid**2).sum())
    shares = fit.supports["terms"].explode().value_counts() / 12
    assert {row[0]: row[2] for row in fit.summary().tables[2].data[1:]} == shares.map("{:.0%}".format).to_dict()


@pytest.mark.long
@given(st.integers(0, 2**32), SETTINGS)
def test_the_fit_stays_monotone_and_weights_equal_repeated_rows(seed, settings):
    data, arguments = oracle.random_problem(seed, rows=(10, 80))
    arguments = {"s": arguments["s"], "direction": "decreasing", "solver": "search"} | settings
    fit = si.sparse_isoreg("y ~ .", data, freq_weights="w", **arguments)
    assert_allclose(fit.predict(data), fit.fittedvalues, atol=1e-12)
    new = data + np.random.default_rng(seed).normal(size=data.shape)
    for rule in ("min", "blend", "max"):
        assert (fit.predict(new + 0.5 * (data > 1), rule) <= fit.predict(new, rule) + 1e-12).all()
    repeated = si.sparse_isoreg("y ~ . - w", data.loc[data.index.repeat(data["w"])].iloc[::-1, ::-1], **arguments)
    assert sorted(repeated.selected) == sorted(fit.selected)
    assert_allclose(repeated.predict(new), fit.predict(new), atol=1e-6)


def test_a_smoothed_fit_claims_no_proof_and_ignores_n_best(alzheimer):
    fit, other = (si.sparse_isoreg("impaired ~ .", alzheimer, 3, screen=12, smooth=True, n_best=k) for k in (1, 40))
    assert (fit.status, fit.selected) == ("heuristic", other.selected)
    without = si.sparse_isoreg("impaired ~ " + " + ".join(fit.selected[1:]), alzheimer, 2, smooth=True)
    assert fit.tidy()["loss_if_dropped"].iloc[0] == pytest.approx(without.ssr)
    assert other.supports["weight"].is_monotonic_decreasing
    assert fit.fittedvalues.between(0, 1).all()
    assert not fit.consistency_bound().table["applies"].any()
    assert "smooth" in fit.summary().as_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"average": 3, "direction": "both"}, "disagree on a sign"),
        ({"average": 3, "direction": {"tau": "both"}}, "disagree on a sign"),
        ({"average": 3, "method": "slpsr"}, "average=3.*method='slpsr'"),
        ({"average": 3, "presolve": False}, "average=3.*presolve=False"),
        ({"bins": 1}, "bins=1"),
        ({"n_jobs": 0}, "n_jobs=0"),
    ],
)
def test_refusals(alzheimer, arguments, message):
    with pytest.raises(si.InputError, match=message):
        si.sparse_isoreg("impaired ~ .", alzheimer, 2, **arguments)


@pytest.mark.parametrize("settings", [{"smooth": True}, {"precondition": True}])
def test_the_scale_of_fractional_weights_does_not_matter(auto, settings):
    w = np.random.default_rng(0).uniform(1, 2, len(auto))
    small, large = (si.sparse_isoreg("mpg ~ .", auto, 2, weights=k * w, **settings) for k in (0.01, 1000))
    assert_allclose(small.fittedvalues, large.fittedvalues)


@pytest.mark.parametrize(
    ("kind", "idle"),
    [
        ({"smooth": True}, {"loss": "misclassification"}),
        ({"smooth": True, "average": 2}, {"presolve": False}),
        ({"adjust": "age"}, {"solver": "cbc"}),
        ({"method": "slpsr"}, {"solver": "search"}),
    ],
)
def test_an_argument_that_does_not_apply_warns_and_changes_nothing(alzheimer, kind, idle):
    plain = si.sparse_isoreg("impaired ~ tau + Ab_42 + MMP10", alzheimer, 2, **kind)
    with pytest.warns(si.SparseIsoWarning, match=f"{next(iter(idle))}=.* has no effect"):
        fit = plain.update(**idle)
    assert fit.fittedvalues.equals(plain.fittedvalues)
    assert fit.method == kind.get("method", "smooth")
