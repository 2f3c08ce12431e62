"""The smooth fits' accuracy beside an earlier release's, in one run.

Check that release out, as by `git worktree add OLD ec35a2e`, and give OLD after the folder of data sets.
"""

import argparse
import os
import pickle
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from harness import read
from sklearn.model_selection import ShuffleSplit
from splits import BINARY, NUMERIC, ORDINAL, RAW_TABLES, SEED, SET_ASIDE, SURVIVAL, WIDE_BINARY, splits

import sparseiso as si

FITS = {"smooth": {"smooth": True}, "all": {"average": "all"}, "free": {"average": "all", "direction": "free"}}
QUIET = {"n_best": 1, "n_jobs": 1, "progress": False}


def skill(known, new, fits, **shared):
    found = {}
    for name, own in fits.items():
        predicted = si.sparse_isoreg("response ~ .", known, **own, **shared, **QUIET).predict(new)
        errors = new["response"] - predicted, new["response"] - known["response"].mean()
        found[name] = 100 * (1 - (errors[0] ** 2).mean() / (errors[1] ** 2).mean())
    return found


def with_response(folder, name):
    data = read(folder, name)
    y = data.pop(data.columns[0]).to_numpy(float)
    return data.copy().assign(response=y)


def of_a_set(folder, name):
    data = with_response(folder, name)
    parts = splits(len(data), data["response"] if name in BINARY else None)
    return [skill(data.iloc[train], data.iloc[test], FITS, s=3) for train, test in parts]


def of_a_raw_table(folder, name):
    data = with_response(folder, name)
    data = data.astype(dict.fromkeys(data.select_dtypes(exclude="number"), "category"))
    n_train = min(1000, int(0.75 * len(data)))
    splitter = ShuffleSplit(3, train_size=n_train, test_size=min(2000, len(data) - n_train), random_state=SEED)
    return [
        skill(data.iloc[train], data.iloc[test], FITS, s=3, missing="level") for train, test in splitter.split(data)
    ]


def of_a_study(folder, name):
    """The concordance; or for ordered levels, the share of a constant's ranked probability score that is removed."""
    data = read(folder, name)
    response, family = ("Surv(time, event)", "cox") if name in SURVIVAL else (data.columns[0], "ordinal")
    compare = partial(
        si.compare, f"{response} ~ .", data, family=family, methods=["constant"], n_jobs=1, progress=False
    )
    found = []
    for split in splits(len(data), data["event"] if family == "cox" else None):
        error = compare(estimators={key: FITS[key] for key in ("smooth", "all")}, cv=[split]).table["error"]
        found.append(dict(100 * (1 - error.drop("constant") / (1 if family == "cox" else error["constant"]))))
    return found


def measured(folder):
    warnings.simplefilter("ignore")
    kinds = [(of_a_set, BINARY + NUMERIC), (of_a_raw_table, RAW_TABLES), (of_a_study, SURVIVAL + ORDINAL)]
    found = {(kind.__name__, name): pd.DataFrame(kind(folder, name)).mean() for kind, names in kinds for name in names}
    return pd.DataFrame(found).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("old", type=Path, nargs="?")
    given = parser.parse_args()
    if given.old is None:  # this is the process that runs one release
        return pickle.dump(measured(given.folder), sys.stdout.buffer)
    runs = {
        label: subprocess.Popen(
            [sys.executable, __file__, given.folder], stdout=subprocess.PIPE, env=os.environ | {"PYTHONPATH": str(root)}
        )
        for label, root in {"before": given.old, "now": Path(__file__).parents[1]}.items()
    }
    table = pd.concat({label: pickle.load(run.stdout) for label, run in runs.items()}, axis=1).swaplevel(axis=1)[
        list(FITS)
    ]
    sets, raw, studies = (table.loc[kind] for kind in ("of_a_set", "of_a_raw_table", "of_a_study"))
    means = {"the 28 sets": sets, "the 9 set aside": sets.loc[SET_ASIDE], "wide, two classes": sets.loc[WIDE_BINARY]}
    means |= {"raw tables": raw, "survival": studies.loc[SURVIVAL], "ordered levels": studies.loc[ORDINAL]}
    print(
        table.droplevel(0).round(1),
        pd.DataFrame({name: part.mean() for name, part in means.items()}).T.round(2),
        sep="\n\n",
    )


if __name__ == "__main__":
    pd.set_option("display.max_rows", None, "display.width", 200)
    main()
