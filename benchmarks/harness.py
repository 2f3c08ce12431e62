"""What the benchmarks share: timing, data and Markdown tables."""

import argparse
import multiprocessing
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

import sparseiso as si


def arguments(doc: str, sections: dict, needs_data: bool = False) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=doc)
    if needs_data:
        parser.add_argument("folder", type=Path, help="holds the data sets that cannot be bundled, as NAME.csv.gz")
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    return parser.parse_args()


def run(doc: str, sections: dict, needs_data: bool = False) -> None:
    """Print each chosen section's rows as a table. A section that needs data is given the folder."""
    chosen = arguments(doc, sections, needs_data)
    warnings.simplefilter("ignore", si.SparseIsoWarning)
    si.sparse_isoreg("mpg ~ .", si.datasets.load("auto")[:30], 2).summary()  # kernels and CBC are loaded
    for name in chosen.only:
        print(f"\n### {name}\n", flush=True)
        for number, row in enumerate(sections[name](*([chosen.folder] if needs_data else []))):
            if number == 0:
                print("| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
            print("| " + " | ".join(map(shown, row.values())) + " |", flush=True)


def shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def timed(function, *args, repeats: int = 1, **kwargs):
    """The median seconds of a call, and its last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*args, **kwargs)
        seconds.append(time.perf_counter() - start)
    return sorted(seconds)[repeats // 2], result


def read(folder: Path, name: str) -> pd.DataFrame:
    path = folder / f"{name}.csv.gz"
    data = pd.read_csv(path).copy() if path.exists() else si.datasets.load(name)
    # Most benchmarks take khan as two classes. An earlier release has its labels as codes.
    return data.assign(**{"class": data["class"].isin(["EWS", 2]) * 1}) if name == "khan" else data


def in_new_process(function, *args) -> dict:
    """The row that `function` returns, with the peak memory of a process that did nothing else."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(with_peak, function, *args).result()


def with_peak(function, *args) -> dict:
    warnings.simplefilter("ignore", si.SparseIsoWarning)
    row = function(*args)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return row | {"peak MB": round(peak)}
