from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

import sparseiso as si

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    return lambda name: pd.read_csv(Path(__file__).parent / "reference" / f"{name}.csv").copy()


@pytest.fixture(scope="session")
def alzheimer():
    return si.datasets.load("alzheimer_csf")


@pytest.fixture(scope="session")
def wdbc():
    return si.datasets.load("wdbc")


@pytest.fixture(scope="session")
def auto():
    return si.datasets.load("auto")
