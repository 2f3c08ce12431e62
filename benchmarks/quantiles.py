"""How good predict_quantiles is on real data sets. docs/evidence/accuracy.md has the method.

The forest needs the package quantile-forest.
"""

import numpy as np
import pandas as pd
from harness import read, run
from splits import NUMERIC, SET_ASIDE, splits

import sparseiso as si

LEVELS = np.arange(1, 20) / 20
OTHERS = ["bikeshare", "electricity", "wine_red", "developer_pay", "visits"]  # no part in choosing the method


def table_of(folder, name):
    """The predictors, the response and its family."""
    if name == "visits":
        data = read(folder, "self_rated_health")
        return data.drop(columns="visits"), data["visits"].to_numpy(float), "poisson"
    data = read(folder, name)
    y = data.pop(data.columns[0]).to_numpy(float)
    return data, y, "gaussian"


def one_law(fit, y, predicted):
    """The prediction plus the quantiles of the same out-of-fold residuals, cut and rounded as ours are."""
    folds = fit._calibration
    residuals = y[np.concatenate(folds.rows)] - np.concatenate(folds.predicted)
    quantiles = np.clip(predicted[:, None] + np.quantile(residuals, LEVELS, method="weibull"), *folds.limits)
    return quantiles.round() if folds.is_whole else quantiles


def forest(X, y, train, test, **settings):
    from quantile_forest import RandomForestQuantileRegressor

    X = pd.get_dummies(X).to_numpy(float)
    model = RandomForestQuantileRegressor(100, random_state=0, **settings)
    return model.fit(X[train], y[train]).predict(X[test], quantiles=list(LEVELS))


def pinball(y, quantiles):
    errors = y[:, None] - quantiles
    return np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean()


def measured(folder, name):
    """By method: the skill, and the 90% intervals' coverage, in all and in each third of the predictions."""
    data, y, family = table_of(folder, name)
    rows = []
    for train, test in splits(len(y)):
        known, new = data.iloc[train].assign(response=y[train]), data.iloc[test]
        fit = si.sparse_isoreg("response ~ .", known, 3, family=family, smooth=True, n_best=1, n_jobs=1)
        predicted = fit.predict(new).to_numpy()
        usable = ~np.isnan(predicted)  # a level that no training row had
        test, new, predicted = test[usable], new[usable], predicted[usable]
        found = {
            "ours": fit.predict_quantiles(new, LEVELS).to_numpy(),
            "one law": one_law(fit, y[train], predicted),
            "forest": forest(data[fit.selected], y, train, test),
            "forest, leaves of 5": forest(
                data[fit.selected], y, train, test, min_samples_leaf=5, max_samples_leaf=None
            ),
        }
        thirds = dict(zip(("low", "middle", "high"), np.array_split(np.argsort(predicted, kind="stable"), 3)))
        constant = pinball(y[test], np.quantile(y[train], LEVELS))
        for method, quantiles in found.items():
            covered = (quantiles[:, 0] <= y[test]) & (y[test] <= quantiles[:, -1])
            row = {"method": method, "skill": 1 - pinball(y[test], quantiles) / constant, "covers": covered.mean()}
            rows.append(row | {third: covered[part].mean() for third, part in thirds.items()})
    means = 100 * pd.DataFrame(rows).groupby("method", sort=False).mean()
    return means.assign(worst=means[["low", "middle", "high"]].min(axis=1))


def line(label, means):
    def joined(method, *measures):
        return "; ".join(f"{means.loc[method, measure]:.1f}" for measure in measures)

    skills = {f"skill, {method}": joined(method, "skill") for method in means.index}
    coverages = {f"coverage, {method}": joined(method, "covers", "worst") for method in ("ours", "one law")}
    return {"data": label} | skills | coverages


def lines(folder, names, groups):
    found = {}
    for name in names:
        found[name] = measured(folder, name)
        yield line(name + (" *" if name in SET_ASIDE else ""), found[name])
    for label, members in groups.items():
        yield line(f"**{len(members)} {label}**", sum(found[name] for name in members) / len(members))


def numeric(folder):
    aside = [name for name in NUMERIC if name in SET_ASIDE]
    worked_on = [name for name in NUMERIC if name not in aside]
    return lines(folder, NUMERIC, {"worked on": worked_on, "set aside": aside, "numeric": NUMERIC})


def others(folder):
    return lines(folder, OTHERS, {"others": OTHERS})


def diamonds(folder):
    """Coverage by third of the predicted price."""
    for method, row in measured(folder, "diamonds").iterrows():
        yield {"method": method} | row[["low", "middle", "high"]].to_dict()


if __name__ == "__main__":
    run(__doc__, {"numeric": numeric, "others": others, "diamonds": diamonds}, needs_data=True)
