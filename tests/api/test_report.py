"""`save_report`: its order, what it leaves out, and that it holds no rows and asks for nothing."""

import re
from html import unescape

import matplotlib.pyplot as plt
import numpy as np
import pytest
from cohorts import RESPONSES, cohort, fitted

import sparseiso as si

pytestmark = pytest.mark.slow
SECTIONS = ["What was found", "The data", "The model", "Validation", "Consistency", "Methods"]


def written(model, folder, **options):
    figures = plt.get_fignums()
    model.save_report(folder / "report.html", **options)
    assert plt.get_fignums() == figures
    text = re.sub(r"data:image/png;base64,[^\"]+", "", (folder / "report.html").read_text("utf-8"))
    assert not re.search(r"https?:|<script|<link|url\(|@import|src=\"[^\"]", text)
    return text


def found(tag, text):
    return [unescape(inside) for inside in re.findall(f"<{tag}>(.*?)</{tag}>", text, re.DOTALL)]


def test_a_report_has_its_parts_in_order_and_keeps_names_as_text(tmp_path):
    name = "<b>$x & 'y'</b>"
    data, new = (cohort(100, seed).rename(columns={"m0": name}).assign(w=np.linspace(1, 2, 100)) for seed in (0, 1))
    data.loc[:4, "m1"] = np.nan
    fit = si.sparse_isoreg(f"ill ~ `{name}` + m1", data, interactions=False, weights=data["w"], random_state=7)
    text = written(fit, tmp_path, newdata=new, title="<i>Study</i>")
    assert found("h2", text) == SECTIONS and found("h1", text) == ["<i>Study</i>"]
    assert not re.search("<[bi]>", text)
    assert found("h3", text) == [
        "Effects",
        "Equation",
        "Cross-Validation",
        "Evaluation on New Data",
        "Checks of the assumptions",
    ]
    finding, rows, *_, methods = found("p", text)
    assert len(finding.split(". ")) == 3 and f"rises with {name}" in finding
    assert f"{fit.evaluate(new).measures['auc']:.3g}" in finding and "5 were dropped" in rows
    assert "seed 7" in methods and si.__version__ in methods
    assert found("pre", text)[0].endswith("data, weights=weights, interactions=False, random_state=7)")
    assert "stability index" in text and text.count("<img") >= 10 and "()" not in text
    numbers = set(re.findall(r"\d+\.\d{3,}", text))
    assert np.mean([f"{abs(value):.4g}" in numbers for value in data["m1"]]) < 0.3


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::sparseiso.SparseIsoWarning")
@pytest.mark.parametrize("kind", [*RESPONSES, "exact", "classes", "card", "entry", "competing", "score", "multiple"])
def test_every_kind_of_model_has_one(kind, tmp_path):
    data = cohort(80).assign(kind=lambda rows: rows["grade"].astype(str), status=np.arange(80) % 3)
    data["start"] = data["time"].where(data["time"] > 0, np.nan) / 4
    models = {
        "exact": lambda: fitted("gaussian", data),
        "classes": lambda: si.sparse_isoreg("kind ~ m0 + m1", data, 1),
        "card": lambda: fitted("cox", data).scorecard(),
        "entry": lambda: si.sparse_isoreg("Surv(start, time, event) ~ m0", data),
        "competing": lambda: si.sparse_isoreg("Surv(time, status, cause=1, censored=0) ~ m0", data),
        "score": lambda: fitted("cox", data, precondition=True),
        "multiple": lambda: si.sparse_isoreg("y ~ m0 + start", data, missing="multiple"),
    }
    model = models.get(kind, lambda: fitted(kind, data, smooth=True))()
    text = written(model, tmp_path, newdata=data)
    assert [title.split(",")[0] for title in found("h2", text)] == SECTIONS
    assert "Cross-Validation" in text and "<img" in text


def test_what_does_not_apply_is_left_out(tmp_path):
    tiny = written(si.sparse_isoreg("y ~ m0", cohort(7), smooth=True), tmp_path)
    assert "Effects could not be given" in tiny
    fitted("cox", cohort()).save(tmp_path / "fit.json")
    loaded = si.load(tmp_path / "fit.json")
    assert found("h2", written(loaded, tmp_path)) == [*SECTIONS[:3], "Methods"]
    assert "by time 0.25" in written(loaded, tmp_path, newdata=cohort(100, 1), time=0.25)


@pytest.mark.parametrize(("options", "message"), [({"time": 3}, "Surv"), ({"newdata": cohort()[["y"]]}, "m0")])
def test_bad_arguments_are_refused_and_nothing_is_written(options, message, tmp_path):
    with pytest.raises(si.InputError, match=message):
        fitted("gaussian", cohort()).save_report(tmp_path / "report.html", **options)
    assert not list(tmp_path.iterdir())
