"""What is approximated, or made in chunks, on a long table comes out as the plain arithmetic does."""

import itertools

import numpy as np
import pytest
from cohorts import MARKERS, RESPONSES, cohort
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import sparseiso as si
from sparseiso.core.chunks import CHUNK_ROWS, matrix_of
from sparseiso.families.partial_likelihood import PartialLikelihood
from sparseiso.linear.regression import regression_of
from sparseiso.linear.wide import glm, ridge
from sparseiso.smooth import projection

LONG = cohort(CHUNK_ROWS + 900)


def sample_of(family):
    return si.sparse_isoreg(RESPONSES[family] + " ~ m0 + m1 + m2 + m3", LONG, 1, family=family, smooth=True)


@pytest.mark.parametrize("family", RESPONSES)
@pytest.mark.slow
def test_the_approximation_leaves_the_fit_as_it_was(family, monkeypatch):
    def fitted():
        return si.sparse_isoreg(RESPONSES[family] + MARKERS, LONG, 2, family=family, adjust="age")

    quick = fitted()
    monkeypatch.setattr(projection, "approximated", list)
    plain = fitted()
    assert quick.selected == plain.selected
    assert_allclose(quick.predict_terms(), plain.predict_terms(), atol=0.01)
    assert_allclose(quick.fittedvalues, quick.predict(LONG), atol=1e-9)
    assert quick.supports["objective"].iloc[0] == pytest.approx(plain.supports["objective"].iloc[0], abs=0.5)


@pytest.mark.parametrize("family", RESPONSES)
@pytest.mark.parametrize("is_guided", [False, True])
def test_an_expansion_in_chunks_has_the_likelihoods_derivatives(family, is_guided):
    sample = sample_of(family)._training.design.sample
    X, likelihood = sample.X, regression_of(sample).likelihood
    own, slopes = likelihood.start, np.array([0.3, -0.2, 0.1, 0.0])
    if is_guided:
        likelihood = likelihood.guided(X[:, 0], own, 0.5)
    assert_derivatives(likelihood, X, slopes)


def test_ties_and_strata_may_span_chunks():
    time, event = LONG["time"].to_numpy().round(1), LONG["event"].to_numpy(bool)
    likelihood = PartialLikelihood(time, event, np.arange(len(LONG)) % 3, np.ones(len(LONG)))
    assert_derivatives(likelihood, LONG[["m0", "m1"]].to_numpy(), np.array([0.3, -0.2]))


def assert_derivatives(likelihood, X, slopes):
    n_own, point = len(likelihood.start), np.r_[likelihood.start, slopes]
    steps = 1e-5 * np.eye(len(point))

    def expansion(at):
        return likelihood.expand(matrix_of(*X.shape, X.__getitem__), X @ at[n_own:], at[:n_own])

    def values(at):
        return likelihood.values(at[:, n_own:] @ X.T, at[:, :n_own])

    gradient, information = expansion(point)
    assert_allclose(gradient, (values(point + steps) - values(point - steps)) / 2e-5, atol=1e-3)
    changes = [expansion(point - step).gradient - expansion(point + step).gradient for step in steps]
    assert_allclose(information, np.array(changes) / 2e-5, atol=1e-3)


def test_one_step_gives_each_folds_ridge():
    sample = sample_of("binomial")._training.design.sample
    rows, penalties = np.arange(sample.n), np.array([1e3, 10, 0.1])
    folds = [(rows[rows % 5 != k], rows[k::5]) for k in range(5)]
    Z = glm.Scaling.of(sample.X, sample.w).apply(sample.X)
    refitted = np.zeros(len(penalties))
    for (train, test), (k, penalty) in itertools.product(folds, enumerate(penalties)):
        model = LogisticRegression(C=1 / penalty, tol=1e-10).fit(Z[train], sample.y[train])
        refitted[k] += ((model.predict_proba(Z[test])[:, 1] - sample.y[test]) ** 2).sum()
    assert_allclose(
        ridge.Ridge.of(sample).held_out_loss(folds, penalties, sample.family), refitted / sample.n, rtol=2e-3
    )


def test_a_long_table_keeps_the_whole_of_an_interaction():
    # The additive model, which has no interaction, is far ahead of any two predictors.
    data = LONG.assign(y=lambda rows: 4 * rows.m0.clip(0) * rows.m1.clip(0) + 0.8 * (rows.m2 + rows.m3))
    two = si.sparse_isoreg("y ~ m0 + m1", data, smooth=True)
    chosen = si.sparse_isoreg("y ~ m0 + m1 + m2 + m3", data, 2, smooth=True)
    assert_allclose(chosen.fittedvalues, two.fittedvalues, atol=0.02)
