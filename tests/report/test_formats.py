"""Tables in every format, rules and plots, with names that are markup somewhere."""

import html
import io
import re
import shutil
import subprocess

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sparseiso as si

plt.switch_backend("agg")
NAMES = ["<b>x", "a_b^2%", "$x$", "=1+1", "$\\bad{$", "_[β]~#&é中", "-long," + "name" * 40]


@pytest.fixture(scope="module")
def data():
    table = pd.DataFrame(np.random.default_rng(0).random((120, len(NAMES))), columns=NAMES)
    return table.assign(**{"@y$": np.where(table.sum(axis=1) > 3.5, "=yes", "$no")})


@pytest.fixture(scope="module")
def reports(data):
    fit = si.sparse_isoreg("`@y$` ~ .", data, 4, include=NAMES[:4])
    wide = si.sparse_isoreg("`@y$` ~ .", data, 3, average=30)
    tuning = si.cv_sparse_isoreg("`@y$` ~ .", data, [1, 2], bins=[None, 3], cv=2)
    compared = si.compare("`@y$` ~ .", data, methods=["constant"], estimators={name: {"s": 1} for name in NAMES}, cv=2)
    linear = si.highdim.forward_stagewise("`@y$` ~ .", data, 0.1, 50, family="gaussian")
    return [
        fit,
        wide,
        linear,
        tuning,
        compared,
        fit.cross_validate(2),
        fit.stability(3),
        fit.permutation_test(3),
        fit.learning_curve([40], 2),
    ]


@pytest.fixture(scope="module")
def summaries(reports):
    side_by_side = si.summary_col(dict(zip(NAMES, reports[:3] * 2)))
    return [*(report.summary() for report in reports), reports[0].rules(0.5).summary(), side_by_side]


@pytest.mark.slow
def test_html_keeps_names_as_text(summaries):
    for summary in summaries:
        assert set(re.findall(r"</?(\w+)", summary.as_html())) <= {"p", "strong", "table", "tr", "th", "td", "span"}
    shown = html.unescape(re.sub("<[^>]*>", "", summaries[1]._repr_html_()))
    assert all(name in shown for name in NAMES) and "$x$" not in summaries[1].as_html()


def test_csv_parses_and_holds_no_formula(summaries):
    for part in [*summaries, *summaries[0].tables]:
        cells = pd.read_csv(io.StringIO(part.as_csv()), header=None, dtype=str).stack().dropna()
        assert all(re.fullmatch(r"-[\d.e-]+", text) for text in cells if text[0] in "=+-@")
    assert "'=1+1" in summaries[0].as_csv() and NAMES[-1] in summaries[1].as_csv()


def test_text_stays_narrow(summaries):
    assert max(len(line) for summary in summaries for line in summary.as_text().splitlines()) <= 120


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_with_no_packages_and_fits_the_page(summaries, tmp_path):
    long = si.sparse_isoreg("progression ~ bmi + bp + s5", si.datasets.load("diabetes"), 3).rules().summary()
    body = "\n\\clearpage\n".join(summary.as_latex() for summary in [*summaries, long])
    (tmp_path / "all.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}\n{body}\\end{{document}}", "utf-8"
    )
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL
    )
    log = run.stdout.decode(errors="replace")
    assert run.returncode == 0, log[-2000:]
    assert max(map(float, re.findall(r"Overfull \\hbox \(([\d.]+)pt", log)), default=0) < 90
    assert "Overfull \\vbox" not in log


@pytest.mark.long
def test_every_plot_draws_on_the_given_axes(data, reports):
    others = [
        si.sparse_isoreg(f"`{response}` ~ . - `@y$`", data, s, include=NAMES[4 : 4 + s])
        for s in (1, 2, 3)
        for response in ("@y$", "$x$")
    ]
    calls = [(report, {}) for report in [*reports, *others]]
    calls += [(reports[k], {"kind": kind}) for k in (0, 5) for kind in ("roc", "calibration", "residuals")]
    for report, arguments in calls:
        figure, ax = plt.subplots()
        assert report.plot(ax=ax, **arguments) is ax
        figure.canvas.draw()  # a name read as mathematics would fail here
        assert plt.get_fignums() == [figure.number] and (ax.has_data() or ax.child_axes)
        plt.close(figure)
    with pytest.raises(si.InputError, match="two classes"):
        others[1].plot(kind="roc")


def test_rules_by_hand():
    grade = pd.Categorical(["low", "mid", "top", "low"], ["low", "mid", "top"], ordered=True)
    data = pd.DataFrame({"age": [60, 50.5, 70, 30], "grade": grade, "y": ["no", "yes", "yes", "yes"]})
    fit = si.sparse_isoreg("y ~ decreasing(age) + increasing(grade)", data, 2)
    expected = {"if age <= 30", "if age <= 50.5 and grade >= mid", "if age <= 70 and grade is top"}
    assert set(fit.rules()["rule"][:-1]) == set(fit.rules(0.5)["rule"][:-1]) == expected
    assert fit.rules()["probability"].tolist() == [1, 1, 1, 0]
    assert fit.rules(0.5).iloc[-1].tolist() == ["otherwise", "no"]
    assert fit.rules(0).to_numpy().tolist() == [["otherwise", "yes"]]


@pytest.mark.slow
def test_rules_reproduce_the_fit(alzheimer):
    fit = si.sparse_isoreg("tau ~ p_tau + decreasing(Ab_42)", alzheimer, 2)
    rules = fit.rules()
    holds = [alzheimer.eval(text.removeprefix("if ")) for text in rules["rule"][:-1]]
    assert_allclose(np.select(holds, rules["prediction"][:-1], rules["prediction"].iloc[-1]), fit.fittedvalues)
    with pytest.raises(si.InputError, match="average=1"):
        si.sparse_isoreg("tau ~ p_tau + Ab_42", alzheimer, 1, average=2).rules()
