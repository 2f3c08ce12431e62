"""Finding the columns that rise and fall."""

import numpy as np
import pandas as pd
import pytest

from sparseiso import sparse_isoreg
from sparseiso.model.humps import humped


def named(formula, data, **options):
    training = sparse_isoreg(formula, data, s=1, smooth=True, **options)._training
    return [training.design.names[k] for k in humped(training.refit(training.design.sample))]


def table(n=400, d=3):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(n, d))).add_prefix("x"), rng


def test_a_hump_is_found_among_many_columns_and_a_hinge_is_not():
    data, rng = table(d=300)
    data["y"] = 3 * data.x0.clip(0) - data.x7**2 + rng.normal(size=400)
    assert named("y ~ .", data) == ["x7"]


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_hump_is_found_in_other_families(family):
    data, rng = table(n=800)
    link = 1 + data.x0 / 2 - data.x1**2
    data["y"] = rng.poisson(np.exp(link)) if family == "poisson" else 1 * (2 * link > rng.logistic(size=800))
    assert named("y ~ .", data, family=family) == ["x1"]


def test_imputed_values_with_an_effect_of_their_own_are_no_hump():
    data, rng = table(n=1000)
    missing = rng.random(1000) < 0.2
    data["y"] = data.x0 + 3 * missing + rng.normal(size=1000)
    assert named("y ~ .", data.assign(x1=data.x1.mask(missing)), missing="impute") == []
