import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

import sparseiso as si
from sparseiso.analyses.consistency import bounds


@pytest.fixture(scope="module")
def simulated():
    return si.datasets.simulate(200, 62).data


def test_the_worked_sample_sizes(simulated):
    needed = si.sparse_isoreg("y ~ .", simulated, 3).consistency_bound(eps=0.5, p1=0.3).table["log10_n_required"]
    assert needed["l2_error"] == pytest.approx(245.64, abs=0.005)
    assert 10 ** needed["support_recovery"] == pytest.approx(157_853, abs=1)


def test_both_theorems_by_hand():
    # s = 1 and eps = 1 leave 8 d exp(128 ln 2 + 2^65 - n / 512).
    assert bounds.l2_log_failure(2**73, 5, 1, 1.0) == pytest.approx(2.0**64)
    assert bounds.l2_log10_n(5, 1, 1.0, 0.05) == pytest.approx(74 * math.log10(2))
    # s = 2 at n = 2^152: 2^66 2^76 - 2^143.
    assert bounds.l2_log_failure(2**152, 5, 2, 1.0) == pytest.approx(-(2.0**142))
    data = pd.DataFrame({"x": range(640), "y": range(640)})
    report = si.sparse_isoreg("y ~ x", data, 1, method="slpsr-batch", direction="increasing").consistency_bound()
    assert report.p1 == 1
    assert report.table.loc["support_recovery"].tolist()[1::2] == [pytest.approx(math.exp(-10)), True]


def test_p1_by_hand():
    # Of the five pairs that differ in x, three agree with y, one disagrees and one is tied in y.
    data = pd.DataFrame({"x": [1, 2, 2, 3], "y": [1, 1, 5, 4]})
    assert si.sparse_isoreg("y ~ x", data, 1).consistency_bound().p1 == pytest.approx(2 / 5)


def theorems(fit, folder, **arguments):
    """The notes of a loaded model, which simulates nothing."""
    fit.save(folder / "fit.json")
    return " ".join(si.load(folder / "fit.json", trusted=True).consistency_bound(**arguments).summary().notes)


@pytest.mark.parametrize("eps", [1, 0.1, 1e-3, 1e-100, 5e-324])
def test_no_eps_overflows(simulated, eps, tmp_path):
    fit = si.sparse_isoreg("y ~ .", simulated, 2, direction="increasing")
    report = fit.consistency_bound(eps)
    assert report.table.loc["l2_error", "failure_probability"] == 1
    assert report.table.loc["l2_error", "log10_n_required"] > 40
    assert "vacuous" in theorems(fit, tmp_path, eps=eps)


def test_the_error_bound_by_hand():
    # One corner and no errors: (1 - risk)^99 = alpha / (2 signs * 100 rows * (1 + 1)(1 + 2)).
    data = pd.DataFrame({"x": range(100), "y": np.arange(100) >= 50})
    table = si.sparse_isoreg("y ~ x", data, 1).consistency_bound().table
    assert table.loc["prediction_error", "tolerance"] == pytest.approx(1 - (0.05 / 1200) ** (1 / 99))
    delta = 0.1 / (math.comb(9, 2) * 4 * math.comb(80, 3) * 20 * math.comb(80, 1) * 6)
    assert bounds.compression_bound(80, 9, 2, [3, 1], 7, 0.1) == pytest.approx(beta.isf(delta, 8, 76 - 7))


def test_the_error_bound_beats_guessing_on_wdbc_and_counts_columns_before_screening(wdbc, tmp_path):
    fit = si.sparse_isoreg("malignant ~ .", wdbc, 3, screen=10)
    row = fit.consistency_bound().table.loc["prediction_error"]
    assert row.tolerance < 0.37 and row.informative and row.applies
    narrow = si.sparse_isoreg("malignant ~ " + " + ".join(fit.selected), wdbc, 3)
    assert narrow.consistency_bound().table.loc["prediction_error", "tolerance"] < row.tolerance
    notes = theorems(narrow.update(method="slpsr-batch", direction="increasing", loss="squared"), tmp_path)
    assert all(words in notes for words in ("are dependent", "tied values", "optimistic"))
    assert "the min rule misclassifies at most" in " ".join(fit.summary().notes)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sparseiso.ComparabilityWarning")
def test_the_error_bound_holds_at_its_level():
    failures, limits = 0, []
    for seed in range(40):
        data = si.datasets.simulate(4300, 10, 2, model="input", noise_variance=0.003, random_state=seed).data
        fit = si.sparse_isoreg("y ~ .", data[:300], 2, direction="both", solver="search", n_best=1)
        for rule in ("min", "max", "blend"):
            limits.append(fit.consistency_bound(rule=rule).table.loc["prediction_error", "tolerance"])
            failures += (fit.predict_class(data[300:], rule) != data["y"][300:]).mean() > limits[-1]
    assert failures <= 0.05 * len(limits)
    assert np.median(limits) < 0.4


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sparseiso.DegeneracyWarning")
@pytest.mark.parametrize(
    ("formula", "arguments", "applies"),
    [
        ("y ~ .", {}, [True, False, False]),
        ("y ~ .", {"direction": "auto"}, [False, False, False]),
        ("y ~ .", {"screen": 10}, [False, False, False]),
        ("y ~ .", {"method": "slpsr-batch"}, [False, True, False]),
        ("y ~ .", {"method": "lpsr", "screen": 5}, [False, False, False]),
        ("I(y > 0.5) ~ .", {}, [False, False, True]),
        ("I(y > 0.5) ~ .", {"weights": np.arange(200)}, [False, False, False]),
        ("I(y > 0.5) ~ x1 + I(center(x2) * x3)", {}, [False, False, False]),
    ],
)
def test_what_applies(simulated, formula, arguments, applies, tmp_path):
    fit = si.sparse_isoreg(formula, simulated, 2, **{"direction": "increasing"} | arguments)
    assert fit.consistency_bound().table["applies"].tolist() == applies
    notes = theorems(fit, tmp_path)
    assert [words in notes for words in ("Theorem 1", "Theorem 2", "misclassifies")] == applies
    assert "are dependent" not in notes


def test_a_summary_calls_a_bound_informative_only_if_it_applies_and_is_of_use():
    def says_so(formula, data, **options):
        return "bounds is informative" in " ".join(si.sparse_isoreg(formula, data, 1, **options).summary().notes)

    data = pd.DataFrame(np.random.default_rng(0).random((400, 2)), columns=["x", "z"]).eval("y = x")
    batch = {"method": "slpsr-batch", "direction": "increasing"}
    assert says_so("y ~ x + z", data, **batch)
    assert not says_so("y ~ x + z", data)  # theorem 2 is for another method
    assert not says_so("y ~ x + z", data[:60], **batch)  # it fails with a probability of up to 0.78
    assert not says_so("y ~ x", data, **batch)  # there was nothing to select
    assert not says_so("z ~ x", data)
