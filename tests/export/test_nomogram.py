"""A nomogram, read from its drawn labels as a person would, gives the fit's predictions."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from cohorts import RESPONSES, cohort
from numpy.testing import assert_allclose

import sparseiso as si

plt.switch_backend("agg")
pytestmark = pytest.mark.slow
ADDITIVE = {"smooth": True, "interactions": False}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def axes_of(ax):
    """For each axis, the place of each label."""
    found = {}
    for text in ax.texts:
        if text.get_label():
            found.setdefault(text.get_label(), {})[text.get_text()] = text.get_position()[0]
    return found


def value_of(label):
    try:
        return np.nan if label == "missing" else float(label.lstrip("≤≥").replace("−", "-"))
    except ValueError:
        return label


def read_off(axes, columns):
    """Rows whose values are all printed, and the place of each row's total."""
    rng = np.random.default_rng(0)
    labels = {name: rng.choice(list(axes[name]), 200).tolist() for name in columns}
    places, points = zip(*((place, float(label)) for label, place in axes["Points"].items()))
    totals = sum(np.interp([axes[name][label] for label in own], places, points) for name, own in labels.items())
    line = np.polyfit([float(label) for label in axes["Total points"]], list(axes["Total points"].values()), 1)
    return pd.DataFrame({name: map(value_of, own) for name, own in labels.items()}), np.polyval(line, totals)


def predictions(fit, rows, axis):
    if axis.startswith("Survival at"):
        return fit.predict_survival(rows, float(axis.split()[-1])).iloc[:, 0]
    if "≥" in axis:
        return fit.predict_proba(rows).loc[:, axis.split()[-1].rstrip(")") :].sum(axis=1)
    return fit.predict(rows)


@pytest.mark.parametrize("family", RESPONSES)
@pytest.mark.slow
def test_reading_the_axes_gives_the_prediction(family):
    data = cohort(400)
    data = data.assign(m0=data["m0"].mask(data.index % 7 == 0), m1=np.exp(data["m1"]))
    data["centre"] = data["centre"].mask(data["m0"] > 1, "d")
    data["arm"] = np.where((data["age"] - 55).abs() > 18, "new", "old")
    formula = f"{RESPONSES[family]} ~ m0 + np.log(m1) + age + centre"
    fit = si.sparse_isoreg(
        formula, data, 4, family=family, missing="level", direction={"age": "free"}, adjust="arm", **ADDITIVE
    )
    axes = axes_of(fit.plot(kind="nomogram"))
    names = list(axes)
    terms, outcomes = names[1 : names.index("Total points")], names[names.index("Total points") + 1 :]
    assert {"m0", "m1", "age", "arm"} <= set(terms) and "missing" in axes["m0"] and "missing" not in axes["m1"]
    rows, places = read_off(axes, terms)
    rows = rows if "centre" in rows else rows.assign(centre="a")
    assert len(outcomes) == {"ordinal": 2, "cox": 3}.get(family, 1)
    for name in outcomes:
        predicted = predictions(fit, rows, name).to_numpy()
        order = np.argsort(predicted)
        ticks = {value_of(label): place for label, place in axes[name].items()}
        inside = [value for value in ticks if predicted.min() < value < predicted.max()]
        assert len(inside) >= 3
        # To half a percent of the axis, which is under a millimetre.
        assert_allclose(np.interp(inside, predicted[order], places[order]), [ticks[v] for v in inside], atol=0.5)


@pytest.mark.slow
def test_names_stay_text_and_labels_keep_apart(tmp_path):
    data = cohort(300).rename(columns={"m0": r"_cost $\bad{$", "y": "$y_$"})
    data["centre"] = pd.cut(data["m1"], 3, labels=["$1_$", "_low", r"$\no$"]).astype(str)
    fit = si.sparse_isoreg("`$y_$` ~ .", data[["$y_$", r"_cost $\bad{$", "centre"]], 2, **ADDITIVE)
    fit.save(tmp_path / "fit.json")
    for model in (fit, si.load(tmp_path / "fit.json")):
        ax = model.plot(kind="nomogram")
        ax.figure.canvas.draw()  # bad mathematics would raise here
        shown = {text.get_text().replace(r"\$", "$") for text in ax.texts}
        assert {"$y_$", r"_cost $\bad{$", "$1_$", "_low", r"$\no$"} <= shown
        boxes = [text.get_window_extent() for text in ax.texts]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)
        assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    ax = fit.scorecard().plot()
    ax.figure.canvas.draw()
    assert any(text.get_text().startswith(r"_cost \$\bad{\$ ≥ ") for text in ax.get_yticklabels())


def test_a_fit_that_is_no_sum_is_refused():
    data = cohort(300)
    data["y"] = 5 * np.minimum(data["m0"], data["m2"]) + data["m3"] / 10
    for arguments, message in [
        ({"smooth": False}, "an exact fit"),
        ({"smooth": True}, "'m.' and 'm.' act together"),
        ({"adjust": "age * m1", **ADDITIVE}, "is an interaction"),
    ]:
        with pytest.raises(si.InputError, match=message):
            si.sparse_isoreg("y ~ m0 + m2", data, 2, **arguments).plot(kind="nomogram")


def test_a_short_axis_that_bends_can_be_read_between_its_ticks():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(0, 1, 2000), "pgr": np.round(rng.lognormal(4, 1.5, 2000).clip(0, 4000))})
    data["y"] = 10 * data["x"] - 1.2 * -np.expm1(-data["pgr"] / 150) + rng.normal(size=2000) / 10
    fit = si.sparse_isoreg("y ~ x + pgr", data, **ADDITIVE)
    ticks = sorted((value_of(label), place) for label, place in axes_of(fit.plot(kind="nomogram"))["pgr"].items())
    at = np.array([0, 100, 300, 500, 1500, 4000])
    part = fit.predict({"x": 0.5 + 0 * at, "pgr": at})
    per_point = np.ptp(fit.predict({"x": [data["x"].min(), data["x"].max()], "pgr": [0, 0]})) / 100
    assert_allclose(np.interp(at, *np.transpose(ticks)), (part - part.min()) / per_point, atol=1.5)


def test_its_times_can_be_chosen():
    fit = si.sparse_isoreg("Surv(time, event) ~ m0", cohort())
    assert list(axes_of(fit.plot(kind="nomogram", times=[0.25, 2])))[-2:] == ["Survival at 0.25", "Survival at 2"]
