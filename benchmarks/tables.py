"""Ordinary tables, with text columns, missing values and shapes that rise and fall.

docs/evidence/accuracy.md has the method.

EBM needs the package interpret-core.
"""

import numpy as np
import pandas as pd
from accuracy import in_parallel, skill_of
from harness import read, run, timed
from sklearn import ensemble
from sklearn.model_selection import ShuffleSplit
from splits import OTHERS, SEED, SIX
from threadpoolctl import threadpool_limits

import sparseiso as si

FREE = {"average": "all", "direction": "free", "missing": "level"}
OURS = {
    "monotone": {"average": "all", "missing": "level"},
    "free, additive": FREE | {"interactions": False},
    "free": FREE,
}


def ebm(binary):
    from interpret import glassbox

    kind = glassbox.ExplainableBoostingClassifier if binary else glassbox.ExplainableBoostingRegressor
    return kind(outer_bags=4, interactions=5, n_jobs=1, random_state=0)


def boosting(binary):
    kind = ensemble.HistGradientBoostingClassifier if binary else ensemble.HistGradientBoostingRegressor
    return kind(max_depth=4, max_iter=500, learning_rate=0.05, early_stopping=True, random_state=0)


def held_out(folder, name):
    data = read(folder, name)
    y = data.pop(data.columns[0]).to_numpy(float)
    data = data.astype(dict.fromkeys(data.select_dtypes(exclude="number"), "category"))
    binary = set(y) == {0, 1}
    n_train = min(1000, int(0.75 * len(y)))
    splitter = ShuffleSplit(3, train_size=n_train, test_size=min(2000, len(y) - n_train), random_state=SEED)
    parts = []
    for number, (train, test) in enumerate(splitter.split(y)):
        known, new = data.iloc[train], data.iloc[test]
        found = {
            key: si.sparse_isoreg("response ~ .", known.assign(response=y[train]), n_jobs=1, **own).predict(new)
            for key, own in OURS.items()
        }
        for key, rival in {"boosting": boosting, "EBM": ebm}.items():
            model = rival(binary).fit(known, y[train])
            found[key] = model.predict_proba(new)[:, 1] if binary else model.predict(new)
        parts.append(pd.DataFrame(found).assign(split=number, y=y[test], constant=y[train].mean()))
    return pd.concat(parts, ignore_index=True)


def skill(folder):
    for label, names in {"**the six**": SIX, "**the others**": OTHERS}.items():
        frame = pd.DataFrame({name: skill_of(held) for name, held in in_parallel(held_out, folder, names).items()})
        for name, row in [*frame.items(), (label, frame.mean(axis=1))]:
            yield {"data": name} | row.map("{:.1f}".format).to_dict()


@threadpool_limits.wrap(1)
def speed(folder):
    """1,000 rows and 20 columns."""
    data = read(folder, "developer_pay")[:1000]
    y = data.pop(data.columns[0])
    for binary, response in enumerate([y, (y > np.median(y)) * 1]):
        ours = timed(si.sparse_isoreg, "y ~ .", data.assign(y=response), n_jobs=1, repeats=3, **FREE)[0]
        theirs = timed(ebm(binary).fit, data, response, repeats=3)[0]
        yield {"response": "two classes" if binary else "a number", "ours, s": ours, "EBM, s": theirs}


if __name__ == "__main__":
    run(__doc__, {"skill": skill, "speed": speed}, needs_data=True)
