import pytest
from effect_data import study

import sparseiso as si


@pytest.fixture(scope="module")
def fit():
    return si.sparse_isoreg("y ~ g0 + stage", study(), adjust="age + I(age**2) + arm")
