"""Decision curves, and risk groups at chosen cuts."""

from dataclasses import dataclass, replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import RidgeClassifier
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

import sparseiso as si
from sparseiso.analyses.validation.decision import net_benefit
from sparseiso.families.cox import CoxAtTime, Times
from sparseiso.families.measures import tested

plt.switch_backend("agg")
# The fitted risks are 0.2 and 0.7.
CLASSES = pd.DataFrame({"x": [0] * 10 + [1] * 10, "y": [1] * 2 + [0] * 8 + [1] * 7 + [0] * 3, "w": 1})
FORMULA = "Surv(time, event) ~ nodes + progesterone"


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def classes():
    return si.sparse_isoreg("y ~ x", CLASSES, 1, loss="squared", weights="w")


@pytest.fixture(scope="module")
def gbsg2():
    return si.datasets.load("gbsg2")


@pytest.fixture(scope="module")
def cox(gbsg2):
    return si.sparse_isoreg(FORMULA, gbsg2[::2], 2)


def six_patients(family, thresholds):
    time, event = np.array([1.0, 2, 3, 6, 4, 7]), np.array([1, 0, 1, 0, 1, 0], bool)
    risk, rows = np.array([0.8, 0.8, 0.5, 0.5, 0.1, 0.1]), np.arange(6)
    forecast = tested.Forecast(risk, chances=risk[:, None])
    part = tested.Tested(Times(time, event, 0 * rows), np.ones(6), forecast, rows, rows, 0 * rows, np.inf)
    return net_benefit(family, {"model": part}, thresholds, "model")


def test_net_benefit_of_two_classes_by_hand(classes):
    table = classes.evaluate(CLASSES).net_benefit([0, 0.2, 0.5, 0.7, 0.8])
    assert list(table)[:4] == ["model", "all", "none", "constant"] and table.index.name == "threshold"
    # A risk that is on the threshold is treated.
    assert_allclose(table["model"] * 20, [9, 9 - 11 / 4, 7 - 3, 7 - 3 * 7 / 3, 0], atol=1e-12)
    assert_allclose(table["all"] * 20, [9, 9 - 11 / 4, 9 - 11, 9 - 11 * 7 / 3, 9 - 11 * 4])
    assert not table["none"].any()


def test_net_benefit_of_survival_by_hand():
    table = six_patients(CoxAtTime("y", 5), [0.5, 0.6, 0.9])
    # At 0.5 four are treated, whose survival is 3/4 * 1/2. At 0.6 the last of two is censored early. At 0.9 none is.
    assert_allclose(table["model"], [4 / 6 * (5 / 8 - 3 / 8), np.nan, 0])
    survival = 5 / 6 * 3 / 4 * 2 / 3
    assert_allclose(table["all"], 1 - survival - survival * np.array([1, 1.5, 9]))


def test_net_benefit_rests_on_the_observed_share_alone():
    @dataclass(frozen=True)
    class Other(CoxAtTime):
        def observed_share(self, tested, rows):
            return replace(super().observed_share(tested, rows), value=0.75)

    assert_allclose(six_patients(Other("y", 5), 0.5).iloc[0], [4 / 6 * 0.5, 0.5, 0])


def test_weights_are_repeated_rows(classes):
    new = CLASSES.assign(w=np.arange(20) % 3)
    repeated = new.loc[new.index.repeat(new["w"])].assign(w=1)
    assert_allclose(classes.evaluate(new).net_benefit(), classes.evaluate(repeated).net_benefit(), atol=1e-12)


def test_repeats_are_pooled_as_sensitivity_and_specificity_are(classes):
    validation = classes.cross_validate(2, repeats=2, threshold=0.25)
    found = validation.measures
    expected = 0.45 * found["sensitivity"] - 0.55 * (1 - found["specificity"]) / 3
    assert validation.net_benefit().loc[0.25, "model"] == pytest.approx(expected)


def test_a_cards_net_benefit_agrees_with_statsmodels(cox, gbsg2):
    card, new = cox.scorecard(), gbsg2[1::2]
    treated = new[1 - card.predict_survival(new, 1000)[1000] >= 0.25]
    curve = SurvfuncRight(treated["time"], treated["event"])
    survival = curve.surv_prob[curve.surv_times <= 1000][-1]
    expected = len(treated) / len(new) * (1 - survival - survival / 3)
    assert len(treated) < len(new)
    assert card.evaluate(new, time=1000).net_benefit(0.25)["model"].item() == pytest.approx(expected)


def test_the_default_thresholds_are_finer_for_a_rare_event():
    data = pd.DataFrame({"x": np.arange(400) // 200, "y": np.isin(np.arange(400), [0, 200, 201, 202])})
    index = si.sparse_isoreg("y ~ x", data, 1, loss="squared").evaluate(data).net_benefit().index
    assert (len(index), index[0], index[-1]) == (99, 0.0002, 0.0198)


def test_the_plot_draws_the_table(classes):
    validation = classes.evaluate(CLASSES)
    ax = plt.subplots()[1]
    assert validation.plot(ax, kind="decision") is ax
    drawn = dict(zip([text.get_text() for text in ax.get_legend().get_texts()], ax.lines))
    assert_allclose(drawn["model"].get_ydata(), validation.net_benefit()["model"])
    assert_allclose(drawn["treat all"].get_ydata(), validation.net_benefit()["all"])


def test_a_comparison_leaves_out_what_gives_no_risks():
    def compared(methods, name="margins"):
        return si.compare("y ~ x", CLASSES[["x", "y"]], 1, methods=methods, estimators={name: RidgeClassifier()}, cv=2)

    scores = compared(["ipir-smooth"])
    assert list(scores.net_benefit(0.3)) == ["ipir-smooth", "all", "none"]
    assert len(scores.plot(kind="decision").lines) == 3
    with pytest.raises(si.InputError, match="predict_proba"):
        compared([]).net_benefit()
    with pytest.raises(si.InputError, match="named 'all'"):
        compared(["constant"], "all").net_benefit()


@pytest.mark.parametrize("thresholds", [1, [0.1, 20], -0.1, [], np.nan, "0.1", [[0.1]], True, [0.1, None]])
def test_bad_thresholds_are_refused(classes, thresholds):
    with pytest.raises(si.InputError, match="thresholds"):
        classes.evaluate(CLASSES).net_benefit(thresholds)


def test_a_response_with_no_risks_is_refused(cox, gbsg2):
    with pytest.raises(si.InputError, match=r"net_benefit .*time="):
        cox.evaluate(gbsg2[1::2]).net_benefit()
    with pytest.raises(si.InputError, match=r"decision.*two classes"):
        si.sparse_isoreg("size ~ nodes", gbsg2).evaluate(gbsg2).plot(kind="decision")
    with pytest.raises(si.InputError, match="only a risk score"):
        si.highdim.supervised_pc(FORMULA, gbsg2[::2], 1, 1).evaluate(gbsg2[1::2], time=1000).plot(kind="decision")
    assert plt.get_fignums() == []


def test_chosen_cuts_are_on_the_scale_of_predict(cox, gbsg2):
    new = gbsg2[1::2]
    expected = 1 + (cox.predict(new) > -0.25) + (cox.predict(new) > 0.5)
    for groups in (cox.kaplan_meier(new, cuts=[-0.25, 0.5]), cox.evaluate(new).kaplan_meier(cuts=(-0.25, 0.5))):
        assert groups.groups.tolist() == expected.tolist() and groups.pvalue < 0.001
        names = [text.get_text() for text in groups.plot().get_legend().get_texts()]
        assert names[:3] == ["score ≤ -0.25", "-0.25 < score ≤ 0.5", "score > 0.5"]
    thirds = cox.kaplan_meier(new, 3)
    assert cox.kaplan_meier(new, cuts=thirds.cuts).table.equals(thirds.table)
    assert cox.kaplan_meier(cuts=0).pvalue is None


def test_out_of_fold_rows_are_cut_on_their_predictions(cox):
    validation = cox.cross_validate(2)
    assert validation.kaplan_meier(cuts=0.2).groups.tolist() == (1 + (validation.predictions > 0.2)).tolist()


def test_a_card_is_cut_on_its_points_also_when_loaded(cox, gbsg2, tmp_path):
    card, new = cox.scorecard(), gbsg2[1::2]
    groups = card.kaplan_meier(new, cuts=[3, 6])
    assert groups.groups.tolist() == (1 + (card.points(new) >= 4) + (card.points(new) >= 7)).tolist()
    assert "2: points 4 to 6" in groups.summary().as_text()
    card.save(tmp_path / "card.json")
    assert si.load(tmp_path / "card.json").kaplan_meier(new, cuts=[3, 6]).pvalue == groups.pvalue


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cuts": [0.5, 0]}, "increasing order"),
        ({"cuts": [0, 0]}, "0 twice"),
        ({"cuts": [0, 50]}, "no row has score > 50"),
        ({"cuts": 0, "n_groups": 2}, "not both"),
        ({"cuts": range(6)}, "at most 5"),
        ({"cuts": [np.inf]}, "finite"),
        ({"cuts": []}, "is empty"),
    ],
)
def test_bad_cuts_are_refused(cox, arguments, message):
    with pytest.raises(si.InputError, match=message):
        cox.kaplan_meier(**arguments)


@pytest.mark.parametrize(
    ("shares", "n_groups"), [((4, 6), 2), ((9, 1), 2), ((1, 2, 7), 3), ((7, 2, 1), 3), ((4, 6), 4)]
)
def test_tied_scores_leave_no_group_empty(shares, n_groups):
    dose = np.tile(np.repeat(range(len(shares)), shares), 30)
    data = pd.DataFrame({"dose": dose, "t": np.random.default_rng(0).exponential(3.0**-dose), "e": 1})
    fit, new = si.sparse_isoreg("Surv(t, e) ~ dose", data[:150]), data[150:]
    for groups in (fit.kaplan_meier(new, n_groups), fit.evaluate(new).kaplan_meier(n_groups)):
        assert groups.groups.tolist() == (new["dose"] + 1).tolist()
        assert groups.statistic == pytest.approx(survdiff(new["t"], new["e"], new["dose"])[0])


def followed(n, seed, coarse):
    """Coarse rows take few values: two arms, and whole years up to the fifth."""
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 2, n) if coarse else rng.normal(size=n)
    t = rng.exponential(4 * np.exp(-x / 2))
    return pd.DataFrame({"x": x, "t": np.minimum(np.ceil(t) if coarse else t, 5), "e": t < 5})


@pytest.mark.parametrize("coarse", [False, True])
def test_fitted_rows_get_no_test_however_they_are_passed(coarse):
    data, new = followed(200, 0, coarse), followed(200, 1, coarse)
    fit = si.sparse_isoreg("Surv(t, e) ~ x", data)
    tables = [data[1:].sample(frac=1, random_state=0).reset_index(drop=True), data[::3]]
    tables.append(pd.concat([data[:20], new.set_axis(new.index + 200)], ignore_index=not coarse))
    assert [fit.kaplan_meier(table).pvalue for table in tables] == [None] * 3
    assert fit.evaluate(tables[0]).kaplan_meier().pvalue is None
    assert fit.kaplan_meier(new).pvalue < 0.05  # though, if coarse, each of its rows equals a fitted one
