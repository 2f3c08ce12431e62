"""What the figures of a paper show: effects, risk groups, calibration and terms."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.stats.proportion import proportion_confint

import sparseiso as si
from sparseiso.analyses.effects.plots import forest

plt.switch_backend("agg")
FORMULA = "Surv(time, event) ~ nodes + progesterone"
# The first two rows are of high risk.
FOUR = pd.DataFrame({"nodes": [30, 30, 1, 1], "progesterone": [0, 0, 900, 900], "time": [1, 3, 2, 4], "event": 1})


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def gbsg2():
    return si.datasets.load("gbsg2").assign(w=1.0, patient=np.arange(686))


@pytest.fixture(scope="module")
def cox(gbsg2):
    return si.sparse_isoreg(FORMULA, gbsg2[::2], 2, weights="w", groups="patient")


def texts(ax):
    return [text.get_text() for text in ax.texts]


def calibration_points(ax):
    """A row a bin: predicted, observed and the interval's ends."""
    points, _, (bars,) = ax.containers[0]
    return np.column_stack([points.get_xydata(), np.array(bars.get_segments())[:, :, 1]])


def test_forest_has_arrows_for_what_the_axis_cannot_hold():
    table = pd.DataFrame(
        [
            (1.0, 11.0, 2.0, 1.5, 3.0, 0.0001),
            ("$no", "$\\bad{$", 0.5, 0.0, np.inf, 1.0),
            (0.0, 1.0, np.nan, 0.0, np.inf, 1.0),
            (0.0, 1.0, 1.5, 0.8, 9000.0, 0.25),
        ],
        index=["nodes", "$x$", "never", "wide"],
        columns=["low", "high", "estimate", "ci_lower", "ci_upper", "pvalue"],
    )
    ax = forest(table, "odds ratio", True, 0.1, None)
    ax.figure.canvas.draw()
    assert ax.get_xscale() == "log" and ax.get_yticklabels()[0].get_text() == "nodes (1 → 11)"
    assert {"odds ratio (90% CI)", "2.00 (1.50 to 3.00)", "0.500 (0 to ∞)", "not bounded", "<0.001"} <= {*texts(ax)}
    arrows = [(line.get_marker(), line.get_ydata()[0]) for line in ax.lines if line.get_marker() in ("<", ">")]
    assert arrows == [("<", 1), (">", 1), (">", 3)]
    assert all(text.get_window_extent().x1 <= ax.figure.bbox.x1 for text in ax.texts)


def test_log_rank_by_hand(cox):
    # At times 1, 2 and 3 the high group is 2/4, 1/3 and 1/2 of those at risk, and it has two of the events.
    expected = 1 / 2 + 1 / 3 + 1 / 2
    variance = 1 / 4 + 2 / 9 + 1 / 4
    groups = cox.kaplan_meier(FOUR)
    assert groups.statistic == pytest.approx((2 - expected) ** 2 / variance)
    assert groups.pvalue == pytest.approx(stats.chi2.sf(8 / 13, 1))
    assert "0.433" in groups.summary().as_text() and "log-rank p = 0.433" in groups.plot().get_title()


def test_band_by_hand(cox):
    # One of two rows has the event, so Greenwood's variance of the log is 1 / (2 * 1).
    power = np.exp(stats.norm.isf(0.025) * np.sqrt(1 / 2) / np.log(2))
    assert_allclose(cox.kaplan_meier(FOUR).table.iloc[1], [1, 2, 0.5, 0.5**power, 0.5 ** (1 / power), 2])


def test_no_log_rank_test_where_it_would_be_false(cox, gbsg2):
    cases = [
        (None, "training rows"),
        (gbsg2[::2], "training rows"),
        (FOUR.assign(w=[1, 2, 1, 1]), "unequal weights"),
        (FOUR.assign(patient=[1, 1, 2, 3]), "independent rows"),
        (FOUR[:2], "at risk together"),
        (FOUR.assign(event=0), "at risk together"),
    ]
    for newdata, reason in cases:
        groups = cox.kaplan_meier(newdata)
        assert groups.statistic is None and groups.pvalue is None
        assert reason in " ".join(groups.summary().as_text().split())
        assert "log-rank" not in groups.plot().get_title()


def test_curves_follow_the_weights_but_not_their_scale(cox):
    weighted = cox.kaplan_meier(FOUR.assign(w=[3, 1, 1, 1])).table
    assert_allclose(weighted["survival"], cox.kaplan_meier(FOUR.iloc[[0, 0, 0, 1, 2, 3]]).table["survival"])
    assert_allclose(weighted, cox.kaplan_meier(FOUR.assign(w=[30, 10, 10, 10])).table)


def test_numbers_at_risk_and_censoring_marks(cox):
    ax = plt.subplots()[1]
    assert cox.kaplan_meier(FOUR.assign(event=[1, 0, 1, 1])).plot(ax=ax) is ax
    ticks = ax.get_xticks()
    assert texts(ax)[-len(ticks) :] == [str((tick <= 1) * 1 + (tick <= 3)) for tick in ticks]
    assert [line.get_xydata().tolist() for line in ax.lines if line.get_marker() == "|"] == [[], [[3, 0.5]], []]


@pytest.mark.slow
def test_repeats_count_each_row_once(cox):
    rows = np.arange(cox.nobs)
    folds = [(rows % 2 == k, rows % 2 != k) for k in (0, 1)]
    others = [(rows % 3 != k, rows % 3 == k) for k in (0, 1, 2)]
    once = cox.cross_validate(folds, time=1826)
    again = cox.cross_validate(folds + others, time=1826)
    # Each is divided by 1 + the rows over the mean training part, which is a half of them, or on average 0.6.
    assert again.kaplan_meier().statistic * (1 + 1 / 0.6) == pytest.approx(once.kaplan_meier().statistic * 3)
    assert again.kaplan_meier().groups.index.equals(again.predictions.index)
    assert "approximate" in again.kaplan_meier().summary().as_text()
    widths = [np.ptp(calibration_points(found.plot(kind="calibration"))[:, 2:], axis=1) for found in (once, again)]
    assert_allclose(*widths, rtol=0.1)  # the larger training parts lessen the correction for their overlap


def test_survival_calibration_is_kaplan_meier_within_bins(cox, gbsg2):
    new = gbsg2[1::2][:120]
    validation = cox.evaluate(new, time=1000)
    risk = 1 - cox.predict_survival(new, 1000)[1000]
    top = new[risk.rank() > 80]
    curve = SurvfuncRight(top["time"], top["event"])
    last = curve.surv_times.searchsorted(1000, "right") - 1
    share = 1 - curve.surv_prob[last]
    n = share * (1 - share) / curve.surv_prob_se[last] ** 2
    expected = [risk[top.index].mean(), share, *proportion_confint(share * n, n, method="wilson")]
    assert_allclose(calibration_points(validation.plot(kind="calibration"))[-1], expected)
    false, true = validation.plot(kind="roc").lines[1].get_data()
    assert np.trapezoid(true, false) == pytest.approx(validation.measures["auc"])


def test_a_bin_that_was_not_followed_to_the_time_is_left_out_and_counted(cox):
    new = FOUR.assign(time=[100, 300, 200, 400], event=[1, 0, 1, 0])
    ax = cox.evaluate(new, time=350).plot(kind="calibration")
    assert_allclose(np.array(ax.containers[0][0].get_ydata(), float), [0.5, np.nan])
    assert "1 of 2 bins" in ax.get_legend().get_title().get_text()


def test_calibration_of_two_classes_by_hand():
    data = pd.DataFrame({"x": [0] * 10 + [1] * 10, "y": [1] * 2 + [0] * 8 + [1] * 7 + [0] * 3})
    ax = si.sparse_isoreg("y ~ x", data, 1, loss="squared").evaluate(data).plot(kind="calibration")
    expected = [[k / 10, k / 10, *proportion_confint(k, 10, method="wilson")] for k in (2, 7)]
    assert_allclose(calibration_points(ax), expected)
    assert sum(bar.get_height() > 0 for bar in ax.patches) == 2


def test_calibration_says_what_it_lacks(cox, gbsg2):
    with pytest.raises(si.InputError, match="time="):
        cox.evaluate(gbsg2[1::2]).plot(kind="calibration")
    score = si.highdim.supervised_pc(FORMULA, gbsg2[::2], 1, 1)
    with pytest.raises(si.InputError, match="no baseline hazard"):
        score.evaluate(gbsg2[1::2], time=1826).plot(kind="calibration")
    assert plt.get_fignums() == []


@pytest.mark.parametrize("kind", ["fit", "terms", "dependence"])
def test_panels_are_in_the_predictors_own_units_on_the_given_axes(cox, gbsg2, kind):
    ax = plt.subplots()[1]
    assert cox.plot(ax=ax, kind=kind) is ax
    assert [panel.get_xlabel() for panel in ax.child_axes] == ["nodes", "progesterone"]
    assert ax.child_axes[0].lines[0].get_xdata().max() == gbsg2["nodes"][::2].max()
