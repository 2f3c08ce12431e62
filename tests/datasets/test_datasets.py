import pytest

import sparseiso as si

SHAPES = {
    "alzheimer_csf": (333, 131),
    "auto": (392, 8),
    "concrete": (1030, 9),
    "diabetes": (442, 11),
    "diamonds": (53940, 10),
    "hitters": (263, 20),
    "khan": (83, 2309),
    "wdbc": (569, 31),
}


@pytest.mark.parametrize("name", SHAPES)
def test_each_set_loads_with_its_credit(name):
    data = si.datasets.load(name)
    assert data.shape == SHAPES[name]
    assert f"`{data.columns[0]}`" in si.datasets.describe(name)
    assert "licence" in si.datasets.describe(name)


def test_an_unknown_set_lists_the_known():
    with pytest.raises(si.InputError, match="'wdbc'"):
        si.datasets.load("iris")


def test_output_noise_has_its_variance():
    truth = si.datasets.simulate(20_000, 5)
    assert (truth.data["y"] - truth.function(truth.data)).var() == pytest.approx(0.1, rel=0.05)


def test_input_noise_leaves_a_binary_response_whose_support_is_found():
    truth = si.datasets.simulate(600, 12, model="input", noise_variance=0.003, random_state=1)
    assert 0 < (truth.data["y"] != truth.function(truth.data)).mean() < 0.2
    assert si.sparse_isoreg("y ~ .", truth.data, 3).selected == truth.support
