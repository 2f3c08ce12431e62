"""Accuracy on eleven real data sets: s = 3, the same 20 screened columns and the same splits for every method."""

from functools import cache

import pandas as pd
from harness import read, run
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

import sparseiso as si

CLASSIFICATION = ["wdbc", "alzheimer_csf", "khan", "golub", "all_bcrabl", "breast_er"]
REGRESSION = ["hitters", "auto", "diabetes", "concrete", "firstyeargpa"]
METHODS = ["ipir", "ipir-smooth", "linear-subset", "ipir-averaged", "boosting", "linear-l2", "linear-l1"]
SEED = 2019  # none of the settings was chosen on these splits


@cache
def tables(folder):
    found = {}
    for name in CLASSIFICATION + REGRESSION:
        data = read(folder, name)
        response = "I(`class` == 2)" if name == "khan" else data.columns[0]
        kind = StratifiedShuffleSplit if name in CLASSIFICATION else ShuffleSplit
        splitter = kind(60 if len(data) < 100 else 20, test_size=0.25, random_state=SEED)
        found[name] = si.compare(
            f"{response} ~ .", data, 3, methods=METHODS, screen=20, cv=splitter, progress=False
        ).table
    return found


def rows(frame, means):
    for label, names in [*((name, [name]) for name in frame.columns), *means.items()]:
        yield {"data": label} | (100 * frame[names].mean(axis=1)).map("{:.1f}".format).to_dict()


def score(folder):
    frame = pd.DataFrame(
        {name: t["rsquared"] if "rsquared" in t else 1 - t["error"] for name, t in tables(folder).items()}
    )
    yield from rows(frame, {"**classification**": CLASSIFICATION, "**regression**": REGRESSION, "**all**": list(frame)})


def brier(folder):
    yield from rows(
        pd.DataFrame({name: tables(folder)[name]["brier"] for name in CLASSIFICATION}), {"**all**": CLASSIFICATION}
    )


if __name__ == "__main__":
    run(__doc__, {"score": score, "brier": brier}, needs_data=True)
