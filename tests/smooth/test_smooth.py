"""The smooth fit."""

import pickle

import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import multivariate_t

import sparseiso as si
from sparseiso.families.gaussian import Gaussian
from sparseiso.linear.regression import Regression
from sparseiso.sklearn import SparseIsotonicClassifier
from sparseiso.smooth.basis import number_basis
from sparseiso.smooth.constraint import Monotonicity, nearest_monotone
from sparseiso.smooth.priors import support_shape

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
KINDS = [{"smooth": True}, {"average": "all"}, {"smooth": True, "average": 3}]
seeds = st.integers(0, 2**32)


def normal_table(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n, d))).add_prefix("g"), rng.normal(size=n)


def random_problem(seed):
    data, arguments = oracle.random_problem(seed, rows=(8, 90), distinct=(2, 5, 50, 1000))
    del arguments["loss"]
    arguments["direction"] = {name: way for name, way in arguments["direction"].items() if way != "both"}
    return data, arguments


def reported_directions(fit):
    if "used by the averaged fit" not in fit.summary().as_text():
        return fit.directions.to_dict()
    return {row[0]: row[1] for row in fit.summary().tables[2].data[1:]}


@pytest.mark.slow
@given(seeds, st.sampled_from(KINDS))
def test_monotone_at_random_points_inside_and_outside_the_range(seed, kind):
    data, arguments = random_problem(seed)
    fit = si.sparse_isoreg("y ~ .", data, weights="w", **arguments, **kind)
    rng = np.random.default_rng(seed)
    points = pd.DataFrame({name: rng.uniform(-x.max() - 1, 2 * x.max() + 1, 300) for name, x in data.items()})
    assert set(arguments["include"]) <= set(fit.selected)
    for name, way in reported_directions(fit).items():
        assert arguments["direction"].get(name, "auto") in (way, "auto")
        rise = fit.predict(
            points.assign(**{name: points[name] + rng.exponential(1 + data[name].std(), 300)})
        ) - fit.predict(points)
        assert (rise if way == "increasing" else -rise).min() >= -1e-12


@pytest.mark.slow
@settings(max_examples=25)
@given(seeds, st.sampled_from(KINDS))
def test_weights_equal_repeated_rows_in_any_order_and_units(seed, kind):
    data, arguments = random_problem(seed)
    weighted = si.sparse_isoreg("y ~ .", data, freq_weights="w", n_jobs=1, **arguments, **kind)
    rescaled = data.assign(g0=1e-9 * data["g0"], g1=1e6 * data["g1"] - 3e8)
    repeated = rescaled.loc[data.index.repeat(data["w"])].iloc[::-1, ::-1]
    other = si.sparse_isoreg("y ~ . - w", repeated, n_jobs=2, **arguments, **kind)
    assert sorted(other.selected) == sorted(weighted.selected)
    assert_allclose(other.predict(rescaled), weighted.fittedvalues, atol=1e-5)


def test_the_evidence_is_the_marginal_likelihood():
    # With the noise variance integrated out, the centred response is multivariate t.
    X, noise = normal_table(25, 2)
    design = (X - X.mean()).to_numpy()
    regression = Regression(
        Gaussian("y").likelihood(design[:, 0] + noise, np.ones(25)), np.empty((25, 0)), np.zeros(25)
    )
    variances = np.array([0.7, 0.1])
    found = regression.posterior(design, variances[None]).evidence - regression.null_evidence
    with_slopes, without = (
        multivariate_t(shape=np.eye(25) + design * v @ design.T, df=1e-9).logpdf(regression.likelihood.y)
        for v in (variances, 0)
    )
    assert found == pytest.approx(with_slopes - without, abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_the_projection_matches_a_general_solver_on_every_constraint(seed):
    rng = np.random.default_rng(seed)
    shape = support_shape([number_basis(x, np.ones(60)) for x in rng.normal(size=(60, 2)).T])
    design = shape.design()
    metric = design.T @ design + np.eye(14)
    centre = rng.normal(size=14)

    def rises(coefficients):
        surface = shape.surface(coefficients)
        lattice = (surface.mains[0].values[:, None] + surface.mains[1].values + surface.pairs[0].values)[:-1, :-1]
        return np.r_[np.diff(lattice, axis=0).ravel(), -np.diff(lattice, axis=1).ravel()]

    def distance(point):
        return (point - centre) @ metric @ (point - centre) / 100

    rows = np.array([rises(unit) for unit in np.eye(14)]).T
    constraints = {"type": "ineq", "fun": rises, "jac": lambda _: rows}
    theirs = minimize(distance, np.zeros(14), constraints=constraints, options={"ftol": 1e-12, "maxiter": 500})
    ours = nearest_monotone(centre, metric, 0, Monotonicity(shape, np.array([1, -1])))
    assert rises(ours).min() > -1e-6
    assert distance(ours) == pytest.approx(theirs.fun, rel=1e-5)


def test_as_good_as_a_line_where_the_truth_is_one_and_better_where_it_bends():
    data, noise = normal_table(2200, 3)
    for truth, most in [
        (data["g0"] - data["g1"], 1.02),
        (np.exp(data["g0"].clip(-2, 2)) * (3 + np.tanh(data["g1"])), 0.5),
    ]:
        y = truth + noise
        fit = si.sparse_isoreg("y ~ g0 + g1", data.assign(y=y)[:200], 2, smooth=True)
        A = np.column_stack([np.ones(2200), data[["g0", "g1"]]])
        line = A @ np.linalg.lstsq(A[:200], y[:200], rcond=None)[0]
        assert ((y - fit.predict(data))[200:] ** 2).mean() < most * ((y - line)[200:] ** 2).mean()


def test_a_partner_with_no_correlation_of_its_own_is_found_and_signed_given_the_other():
    data, noise = normal_table(150, 3000)
    data["g1"] += 2 * data["g2000"]
    data["y"] = data["g1"] - 2 * data["g2000"] + 0.3 * noise
    fit = si.sparse_isoreg("y ~ .", data, 2, smooth=True)
    assert fit.directions.to_dict() == {"g1": "increasing", "g2000": "decreasing"}
    assert fit.inclusion[["g1", "g2000"]].tolist() == pytest.approx([1, 1])
    assert "g2000" not in si.sparse_isoreg("y ~ .", data, 2, average="all", screen=2).inclusion


def test_a_stated_direction_against_the_data_leaves_the_others_their_best_fit():
    data, noise = normal_table(200, 2)
    data["g1"] = data["g0"] + 0.05 * data["g1"]
    data["y"] = 21 * data["g0"] - 20 * data["g1"] + 0.1 * noise
    held = si.sparse_isoreg("y ~ g0 + increasing(g1)", data, 2, smooth=True)
    assert held.rsquared == pytest.approx(si.sparse_isoreg("y ~ g0", data, 1, smooth=True).rsquared, abs=0.03)
    assert held.update(formula="y ~ g0 + g1").rsquared > 0.99


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("trouble", ["separable", "collinear", "constant", "wild x", "wild y", "exact", "two rows"])
def test_awkward_data_gives_a_finite_fit(kind, trouble):
    data, noise = normal_table(60, 4)
    data["y"] = data["g0"] + 0.3 * noise
    wild = np.where(data.index == 0, 1e12, 0)
    data = {
        "separable": data.assign(y=data["g0"] > 0),
        "collinear": data.assign(g1=data["g0"], g2=-2 * data["g0"]),
        "constant": data.assign(g1=1, g2=0, g3=5),
        "wild x": data.assign(g0=data["g0"] - wild),
        "wild y": data.assign(y=data["y"] + wild),
        "exact": data.assign(y=data["g0"] * 1e-170),
        "two rows": data[:2],
    }[trouble]
    fit = si.sparse_isoreg("y ~ .", data, 3, **kind)
    predicted = pd.concat([fit.fittedvalues, fit.predict(data.drop(columns="y") * 1e6)])
    assert np.isfinite(predicted).all() and "Not proved optimal" in fit.summary().as_text()
    if trouble == "separable":
        assert predicted.between(0, 1, inclusive="neither").all()
    if trouble not in ("wild y", "two rows"):
        assert fit.rsquared > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_weights_and_inclusion_agree(alzheimer, kind):
    fit = si.sparse_isoreg("impaired ~ .", alzheimer, 3, **kind)
    supports = fit.supports
    assert (fit.status, list(supports["terms"][0])) == ("heuristic", fit.selected) and np.isnan(fit.lower_bound)
    assert supports["weight"].sum() == pytest.approx(1) and supports["weight"].is_monotonic_decreasing
    by_hand = supports.explode("terms").groupby("terms")["weight"].sum()
    assert fit.inclusion[fit.inclusion > 0].to_dict() == pytest.approx(by_hand.to_dict())
    assert "Proved" not in fit.summary().as_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        {"method": "lpsr"},
        {"method": "slpsr-batch", "direction": "both"},
        {"direction": "both", "bins": 3},
        {"precondition": True, "average": 25},
        {"solver": "cbc", "presolve": False, "time_limit": 0.001},
        {"include": "year", "screen": 3, "loss": "squared"},
    ],
)
def test_every_combination_runs(auto, arguments):
    fit = si.sparse_isoreg("mpg ~ .", auto[::4], 2, smooth=True, **arguments)
    assert fit.rsquared > 0.65 and len(fit.tidy()) == 2 and "smooth" in fit.summary().as_text()
    assert (fit.predict(auto, "min") == fit.predict(auto, "max")).all()


@pytest.mark.parametrize("s", [10, 12])
def test_many_predictors(s):
    data, noise = normal_table(300, 40)
    fit = si.sparse_isoreg("y ~ .", data.assign(y=data.iloc[:, :s].sum(axis=1) + noise), s, smooth=True, n_best=1)
    assert fit.selected == list(data.columns[:s])


@pytest.mark.slow
def test_validation_stability_intervals_and_estimators_take_it(auto):
    fit = si.sparse_isoreg("mpg ~ weight + year + horsepower", auto[::3], 2, average="all")
    assert fit.cross_validate(3).measures["rsquared"] > 0.75
    assert fit.stability(4).frequencies["year"] == 1
    frame = fit.get_prediction(auto).summary_frame(0.1)
    assert auto["mpg"].between(frame["obs_ci_lower"], frame["obs_ci_upper"]).mean() > 0.85
    scores = si.compare("mpg ~ weight + year", auto[::3], 2, methods=["ipir-all", "linear-l2"], cv=3)
    assert scores.table["error"].idxmin() == "ipir-all"
    tuned = si.cv_sparse_isoreg("mpg ~ weight + year", auto[::3], [1, 2], average=[1, "all"], cv=3)
    assert tuned.table["average"].tolist() == [1, "all", 1, "all"]
    X = auto[["weight", "year"]]
    assert SparseIsotonicClassifier(average="all").fit(X, auto["mpg"] > 25).score(X, auto["mpg"] > 25) > 0.85


def test_the_terms_plot_has_a_panel_a_predictor_in_its_own_units(auto):
    panels = si.sparse_isoreg("mpg ~ weight + year", auto, 2, smooth=True).plot(kind="terms").figure.axes
    assert [panel.get_xlabel() for panel in panels] == ["weight", "year"]
    x, y = panels[0].lines[0].get_data()
    assert (x.min(), x.max()) == (auto["weight"].min(), auto["weight"].max()) and y[0] > y[-1]
    assert len(panels[0].collections[0].get_segments()) == len(auto)


@pytest.mark.slow
def test_update_repeats_the_call(auto):
    fit = si.sparse_isoreg("np.log(mpg) ~ . - origin", auto, 2, weights="cylinders")
    direct = si.sparse_isoreg("np.log(mpg) ~ . - origin", auto, 3, weights="cylinders", smooth=True)
    unpickled = pickle.loads(pickle.dumps(fit))
    for again in (fit, unpickled):
        assert again.update(smooth=True, s=3).summary().as_text() == direct.summary().as_text()
    assert fit.update(data=auto[:50], weights=None).nobs == 50
    assert fit.inclusion is None and "weight" not in fit.supports
    with pytest.raises(si.InputError, match="original table"):
        unpickled.update(weights=None)
    with pytest.raises(TypeError, match="Did you mean 'smooth'"):
        fit.update(smoth=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"average": "all", "smooth": False}, "needs the smooth one"),
        ({"average": "all", "method": "slpsr"}, "needs the smooth one"),
        ({"average": "every"}, "'all'"),
        ({"smooth": True, "s": 51}, "above the limit"),
    ],
)
def test_refusals(alzheimer, arguments, message):
    with pytest.raises(si.InputError, match=message):
        si.sparse_isoreg("impaired ~ .", alzheimer, **{"s": 2} | arguments)


def wide_table(seed):
    """Forty echoes of one cause hide ten columns that each add a little."""
    data, noise = normal_table(700, 400, seed)
    cause = data.pop("g399")
    data.iloc[:, :40] = 0.5 * data.iloc[:, :40].to_numpy() + cause.to_numpy()[:, None]
    return data.assign(y=3 * cause + 0.6 * data.iloc[:, 40:50].sum(axis=1) + 0.3 * noise)


@pytest.mark.slow
def test_the_average_reaches_past_the_candidates_and_stays_monotone():
    data = wide_table(0)
    fit = si.sparse_isoreg("y ~ .", data[:200], 3, average="all", direction={"g40": "decreasing"})
    directions = reported_directions(fit)
    assert {f"g{k}" for k in range(41, 50)} <= set(directions) and directions.get("g40") != "increasing"
    for name, way in directions.items():
        rise = fit.predict(data[:50].assign(**{name: data[name] + 1})) - fit.predict(data[:50])
        assert (rise if way == "increasing" else -rise).min() >= -1e-12


@pytest.mark.slow
def test_weights_equal_repeated_rows_on_wide_data():
    data = wide_table(1)[:80].assign(y=lambda rows: rows["y"] > 0)
    w = np.arange(80) % 3 + 1
    weighted = si.sparse_isoreg("y ~ .", data, 3, average="all", freq_weights=w)
    repeated = si.sparse_isoreg("y ~ .", data.loc[data.index.repeat(w)], 3, average="all")
    assert_allclose(repeated.predict(data), weighted.fittedvalues, atol=1e-5)


@pytest.mark.parametrize("shape", [(100, 20), (80, 1000)])
def test_a_fit_to_noise_is_much_flatter_than_least_squares(shape):
    ratios = []
    for seed in range(3):
        data, noise = normal_table(*shape, seed)
        fit = si.sparse_isoreg("y ~ .", data.assign(y=noise), 3, smooth=True, n_best=1)
        X = data[fit.selected] - data[fit.selected].mean()
        ratios.append(fit.fittedvalues.std() / (X @ np.linalg.lstsq(X, noise)[0]).std())
    assert np.median(ratios) < 0.7


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(("tail", "wild"), [((2, 100), None), ((60, 100), None), ((2, 100), 1e9)])
@pytest.mark.parametrize("kind", KINDS[:2])
def test_a_line_is_followed_along_a_long_tail(side, tail, wild, kind):
    rng = np.random.default_rng(1)
    x = np.where(rng.random(2000) < 0.93, rng.integers(0, 2, 2000), rng.integers(*tail, 2000)) * 1.0
    y = x / 10 + rng.normal(size=2000)
    x[0] = wild or x[0]
    fit = si.sparse_isoreg("y ~ x", {"x": side * x, "y": y}, **kind)
    assert_allclose(fit.predict({"x": side * np.array([0, 65, 80, 95])}), [0, 6.5, 8, 9.5], atol=0.5)


@pytest.mark.parametrize("wild", [99, -9999, 1e12])
def test_one_wild_value_does_not_bend_the_fit(wild):
    data, noise = normal_table(200, 1)
    clean = data.assign(y=2 * data["g0"] + noise)
    spoilt = clean.assign(g0=np.r_[wild, clean["g0"][1:]])
    new = {"g0": [-1.5, 0, 1.5]}
    assert_allclose(*(si.sparse_isoreg("y ~ g0", rows, smooth=True).predict(new) for rows in (spoilt, clean)), atol=0.2)


@pytest.mark.parametrize("settings", [{"s": 4, "smooth": True}, {"s": 4, "average": "all"}, {"smooth": True}])
@pytest.mark.parametrize("constant", ["checked", 0.0])
def test_a_constant_is_no_candidate(settings, constant):
    data, noise = normal_table(80, 6)
    data["y"] = data["g0"] + noise
    with_it, without = (si.sparse_isoreg("y ~ .", rows, **settings) for rows in (data.assign(a=constant), data))
    assert with_it.selected == without.selected
    assert_allclose(with_it.fittedvalues, without.fittedvalues)
