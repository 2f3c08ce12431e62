import itertools
import time
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from hypothesis import settings

import sparseiso as si
from sparseiso.core import parallel

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

QUICK_SEEDS = 10


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A sweep over many seeds runs its first few by default. A long test is also a slow one."""
    for item in items:
        seed = getattr(item, "callspec", SimpleNamespace(params={})).params.get("seed")
        if isinstance(seed, int) and seed >= QUICK_SEEDS:
            item.add_marker("long")
        if item.get_closest_marker("long"):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def no_earlier_figures():
    plt.close("all")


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


@pytest.fixture
def ticking_clock(monkeypatch):
    """Time passes by a millisecond each time that it is looked at, so a limit strikes alike on every machine."""
    looks = itertools.count()
    monkeypatch.setattr(parallel, "time", SimpleNamespace(monotonic=lambda: next(looks) / 1000, time=time.time))
