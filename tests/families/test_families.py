"""Made linear and unpenalised, each family is statsmodels' model."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from statsmodels.miscmodels.ordinal_model import OrderedModel

import sparseiso as si
from sparseiso.families.measures.ranking import discordant_pairs

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(150, 3)), columns=["a", "b", "shift"])
    link = 0.8 * data["a"] - 0.5 * data["b"] + data["shift"]
    return data.assign(
        flat=1.0,
        w=rng.integers(1, 4, 150),
        site=rng.choice(["x", "y", "z"], 150),
        gaussian=100 + link + rng.normal(size=150),
        binomial=1.0 * (link + rng.logistic(size=150) > 0),
        poisson=rng.poisson(np.exp(link)),
        ordinal=np.digitize(link + rng.logistic(size=150), [-1, 0.5, 2]),
        time=np.ceil(4 * rng.exponential(np.exp(-link))),
        event=rng.random(150) < 0.7,
    )


def linear(response, data, adjust="a + b + offset(shift)", **arguments):
    """Covariates are linear and unpenalised, and a constant predictor adds nothing to them."""
    return si.sparse_isoreg(f"{response} ~ flat", data, adjust=adjust, **{"freq_weights": "w"} | arguments)


def repeated(data):
    return data.loc[data.index.repeat(data["w"])]


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("scale", [1, 0.37])
def test_glm(study, family, scale):
    kind = getattr(sm.families, family.title())()
    X = sm.add_constant(study[["a", "b"]])
    theirs = sm.GLM(study[family], X, kind, offset=study["shift"], var_weights=scale * study["w"]).fit(tol=1e-12)
    ours = linear(family, study, family=family, weights=scale * study["w"], freq_weights=None)
    assert_allclose(ours.fittedvalues, theirs.mu, rtol=1e-6)


def test_ordinal(study):
    rows = repeated(study)
    model = OrderedModel(rows["ordinal"], rows[["a", "b"]], offset=rows["shift"].to_numpy(), distr="logit")
    theirs = model.fit(model.fit(method="bfgs", disp=0).params, method="newton", disp=0)
    fit = linear("ordinal", study, family="ordinal")
    assert_allclose(fit.predict_proba(rows), theirs.predict(), atol=1e-6)
    assert_allclose(fit.predict(rows), theirs.predict() @ [1, 2, 3, 4], atol=1e-6)


@pytest.mark.parametrize("stratified", [False, True])
def test_cox_with_ties_weights_an_offset_and_strata(study, stratified):
    rows = repeated(study)
    settings = {"strata": rows["site"].to_numpy()} if stratified else {}
    model = sm.PHReg(
        rows["time"], rows[["a", "b"]], rows["event"], offset=rows["shift"].to_numpy(), ties="efron", **settings
    )
    theirs = model.fit(tol=1e-12)
    fit = linear("Surv(time, event)", study, "a + b + offset(shift)" + (" + strata(site)" if stratified else ""))
    link = study[["a", "b"]] @ theirs.params + study["shift"]
    assert_allclose(fit.fittedvalues - fit.fittedvalues.mean(), link - link.mean(), atol=1e-6)
    # statsmodels' baseline is Breslow's whatever the ties, so Efron's is added up here, one death at a time.
    rows = rows.assign(risk=np.exp(rows[["a", "b"]] @ theirs.params + rows["shift"]))
    for site, own in rows.groupby("site") if stratified else [("x", rows)]:
        jumps = {
            time: np.sum(1 / (own.risk[own.time >= time].sum() - np.arange(len(dead)) * dead.risk.mean()))
            for time, dead in own[own.event == 1].groupby("time")
        }
        ours = fit.predict_survival({"a": 0, "b": 0, "shift": 0, "flat": 1, "site": site}, list(jumps))
        assert_allclose(ours.iloc[0], np.exp(-np.cumsum(list(jumps.values()))), atol=1e-6)


def test_a_survival_curve_by_hand():
    # With no predictors the hazard rises by 1/4 at time 1, and by 1/2 at time 3, when two rows are left.
    data = pd.DataFrame({"time": [1, 2, 3, 4], "event": [1, 0, 1, 0], "flat": 0})
    fit = si.sparse_isoreg("Surv(time, event) ~ flat", data)
    curve = fit.predict_survival(data[:1], [0, 1, 2.5, 3])
    assert curve.columns.tolist() == [0, 1, 2.5, 3]
    assert_allclose(curve.iloc[0], np.exp([0, -0.25, -0.25, -0.75]))
    with pytest.warns(si.SparseIsoWarning, match="past the last follow-up"):
        fit.predict_survival(data, 9)


def test_discordant_pairs_against_every_pair(study):
    risk, time, event, w = study["a"].round(1).to_numpy(), *(study[name].to_numpy() for name in ("time", "event", "w"))
    pairs = event[:, None] * ((time > time[:, None]) | ((time == time[:, None]) & ~event)) * np.outer(w, w)
    wrong = pairs * (np.sign(risk - risk[:, None]) + 1) / 2
    assert_allclose(discordant_pairs(risk, time, event, w * 1.0), [m.sum(0) + m.sum(1) for m in (wrong, pairs)])


@pytest.mark.parametrize("seed", range(8))
def test_one_outlier_does_not_derail_the_linear_cox_fit(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": np.r_[60, rng.normal(size=299)], "flat": 0, "event": rng.random(300) < 0.3})
    data = data.assign(time=np.r_[0.1, rng.exponential(size=299)])
    data.loc[0, "event"] = True
    slope = si.highdim.supervised_pc("Surv(time, event) ~ x", data, 1, 1).params["x"]
    link = si.sparse_isoreg("Surv(time, event) ~ flat", data, adjust="x").fittedvalues
    assert slope == pytest.approx((link[0] - link[1]) / (data["x"][0] - data["x"][1]), abs=1e-5)
