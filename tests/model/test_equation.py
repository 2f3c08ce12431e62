"""A reader who has only the printed equation gets the model's predictions."""

import numpy as np
import pandas as pd
import pytest
from cohorts import RESPONSES, cohort
from numpy.testing import assert_allclose
from scipy.special import expit

import sparseiso as si


def study(n, seed):
    data = cohort(n, seed).assign(site=lambda rows: np.where(rows["m2"] > 0, "north", "south"))
    return data.assign(m0=data["m0"].mask(data.index % 7 == 0), m1=np.exp(data["m1"]), m3=data["m3"] * 1e-3 + 2024)


def by_hand(summary, rows):
    """The sum of the printed contributions, and the most that their rounding could add up to."""
    printed = pd.DataFrame(summary.tables[0].body, columns=["term", "value", "part"])
    total = np.zeros(len(rows))
    for term, own in printed.groupby("term"):
        parts = dict(zip(own["value"], own["part"].astype(float)))
        x = pd.Series("", rows.index) if term == "intercept" else eval(term, {"np": np}, dict(rows))
        missing, new = parts.pop("(missing)", np.nan), parts.pop("(new level)", np.nan)
        if x.dtype.kind == "f":
            found = np.interp(x, np.array(list(parts), float), list(parts.values()))
        else:
            found = x.map(lambda level, parts=parts, new=new: parts.get(level, new))
        total += np.where(x.isna(), missing, found)
    return total, printed["term"].nunique() * 10.0 ** -len(printed["part"][0].partition(".")[2])


@pytest.mark.filterwarnings("ignore::sparseiso.SparseIsoWarning")
@pytest.mark.parametrize("missing", ["level", "impute"])
@pytest.mark.parametrize("family", RESPONSES)
def test_the_printed_table_gives_the_predictions(family, missing):
    formula, adjust = f"{RESPONSES[family]} ~ m0 + np.log(m1) + centre", "age + I(age**2) + site + m3"
    fit = si.sparse_isoreg(formula, study(200, 0), family=family, adjust=adjust, missing=missing, interactions=False)
    new = study(60, 1).assign(age=lambda rows: rows["age"].clip(31, 79))
    new.loc[1, ["m0", "centre"]], new.loc[2, "m1"] = (50.0, "elsewhere"), 1e-3
    summary = fit.equation().summary()
    link, rounding = by_hand(summary, new)
    if family == "cox":
        (_, *times), (_, *baseline) = summary.tables[1].lines
        survival = fit.predict_survival(new, [float(time.split()[-1]) for time in times])
        assert_allclose(np.array(baseline, float) ** np.exp(link)[:, None], survival, atol=rounding)
    elif family == "ordinal":
        thresholds = np.array([float(value) for _, value in summary.tables[1].body])
        assert_allclose(
            expit(thresholds - link[:, None]), fit.predict_proba(new).cumsum(axis=1).iloc[:, :-1], atol=rounding
        )
    else:
        link_of = {"gaussian": lambda y: y, "binomial": lambda p: np.log(p / (1 - p)), "poisson": np.log}[family]
        assert_allclose(link, link_of(fit.predict(new)), atol=rounding, rtol=0)


def test_a_loaded_model_has_it_with_every_stratum(tmp_path):
    data = study(200, 0).dropna()
    fit = si.sparse_isoreg("Surv(time, event) ~ m0", data, adjust="np.log(age) + strata(site)")
    fit.save(tmp_path / "fit.json")
    equation = si.load(tmp_path / "fit.json", trusted=True).equation()
    pd.testing.assert_frame_equal(equation.table, fit.equation().table)
    assert equation.table["term"].value_counts()["np.log(age)"] == 2
    row = data[:1]
    baseline = equation.baseline[equation.baseline["stratum"] == f"site = {row['site'].item()}"]
    survival = baseline["survival"] ** np.exp(fit.predict(row).item())
    assert_allclose(survival, fit.predict_survival(row, baseline["time"]).iloc[0])


@pytest.mark.parametrize(("smooth", "advice"), [(True, "interactions=False"), (False, "smooth=True")])
def test_a_fit_that_is_no_sum_is_refused(smooth, advice):
    with pytest.raises(si.InputError, match=advice):
        si.sparse_isoreg("y ~ m0 + m1", cohort(), smooth=smooth).equation()
