"""Several classes, beside abess and boosting. It needs the package abess."""

import numpy as np
import pandas as pd
from abess import MultinomialRegression
from accuracy import in_parallel
from harness import read, run
from sklearn.ensemble import HistGradientBoostingClassifier
from splits import splits

import sparseiso as si

SETS = ["vehicle", "fishing_mode", "su_tissue", "khan"]
N_SPLITS = 4
BOOSTED_COLUMNS = 100  # those of the largest F statistic


def skills(folder, name):
    data = si.datasets.load(name) if name == "khan" else read(folder, name)
    y = pd.factorize(data.pop(data.columns[0]), sort=True)[0]
    truth, rows = np.eye(y.max() + 1)[y], []
    for train, test in list(splits(len(y), y))[:N_SPLITS]:
        known, new = data.iloc[train], data.iloc[test]
        options = {"family": "multinomial", "n_best": 1, "n_jobs": 1}
        sparse = si.sparse_isoreg("y ~ .", known.assign(y=y[train]), 3, **options)
        free = sparse.update(average="all", direction="free")
        scaled = (data - known.mean()) / known.std().replace(0, 1)
        rival = MultinomialRegression(support_size=[len(sparse.selected)], alpha=[0.001]).fit(
            scaled.iloc[train], y[train]
        )
        strongest = (known.groupby(y[train]).mean().var() / known.var()).nlargest(BOOSTED_COLUMNS).index
        trees = HistGradientBoostingClassifier(
            learning_rate=0.06, max_depth=3, max_features=0.3, min_samples_leaf=5, random_state=0
        )
        chances = {
            "s = 3": sparse.predict_proba(new),
            "abess": rival.predict_proba(scaled.iloc[test]),
            "free average": free.predict_proba(new),
            "boosting": trees.fit(known[strongest], y[train]).predict_proba(new[strongest]),
        }
        constant = ((truth[test] - truth[train].mean(axis=0)) ** 2).sum()
        rows.append(
            {key: 100 * (1 - ((np.asarray(p) - truth[test]) ** 2).sum() / constant) for key, p in chances.items()}
        )
    return pd.DataFrame(rows).mean()


def skill(folder):
    found = pd.DataFrame(in_parallel(skills, folder, SETS))
    for name, row in [*found.items(), ("**mean**", found.mean(axis=1))]:
        yield {"data": name} | row.map("{:.1f}".format).to_dict()


def khan(folder):
    data = si.datasets.load("khan")
    fit = si.sparse_isoreg("class ~ .", data[:63], 3)
    yield {"wrong, of 20": int((fit.predict(data[63:]) != data["class"][63:]).sum())}


if __name__ == "__main__":
    run(__doc__, {"skill": skill, "khan": khan}, needs_data=True)
