"""What a statistician would fit instead, for benchmarks/accuracy.py."""

from itertools import combinations

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LassoCV, RidgeCV
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline

from sparseiso.analyses.baselines.sklearn_models import logistic
from sparseiso.core.ranks import rank_columns, rank_correlations
from sparseiso.families.binomial import Binomial
from sparseiso.families.gaussian import Gaussian
from sparseiso.linear.wide.glm import Scaling, fit_glm

LASSO_COLUMNS = 2000
REFITTED = 300  # of all triples, those best by least squares are fitted by their own likelihood


def standardised(known, new, columns):
    X = known[columns].to_numpy(float)
    scaling = Scaling.of(X, np.ones(len(X)))
    return scaling.apply(X), scaling.apply(new[columns].to_numpy(float))


def best_triples(Z, y):
    triples = np.array(list(combinations(range(Z.shape[1]), 3)))
    gram = (Z.T @ Z + 1e-9 * np.eye(Z.shape[1]))[triples[:, :, None], triples[:, None]]
    moments = (y @ Z)[triples]
    explained = (np.linalg.solve(gram, moments[..., None])[..., 0] * moments).sum(axis=1)
    return triples[np.argsort(-explained)[:REFITTED]]


def best_three(Z, y, new, binary):
    """Logistic slopes have a standard normal prior, without which separable data has no fit."""
    family = Binomial("y", (0, 1)) if binary else Gaussian("y")
    likelihood, triples = family.likelihood(np.asarray(y, float), np.ones(len(y))), best_triples(Z, y)
    thetas, values = fit_glm(likelihood, Z[:, triples].transpose(1, 0, 2), float(binary))
    triple, theta = triples[values.argmax()], thetas[values.argmax()]
    return family.inverse_link(theta[0] + new[:, triple] @ theta[1:])


def penalised(Z, y, new, binary, l1):
    if not binary:
        model = LassoCV(cv=5, alphas=40, max_iter=3000) if l1 else RidgeCV(np.logspace(-4, 4, 40))
        return model.fit(Z, y).predict(new)
    models = [logistic(alpha, l1, 0) for alpha in np.logspace(1.5 if l1 else 3, -1.5, 10)]
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    tuned = GridSearchCV(Pipeline([("model", models[0])]), {"model": models}, scoring="neg_brier_score", cv=folds)
    return tuned.fit(Z, y).predict_proba(new)[:, 1]


def boosting(Z, y, new, binary, monotone=True):
    signs = np.where(rank_correlations(rank_columns(Z), y, np.ones(len(y))) < 0, -1, 1)
    kind = HistGradientBoostingClassifier if binary else HistGradientBoostingRegressor
    settings = {"max_iter": 80, "max_depth": 3, "learning_rate": 0.06, "max_features": 0.3, "min_samples_leaf": 5}
    model = kind(monotonic_cst=signs * monotone, random_state=0, **settings).fit(Z, y)
    return model.predict_proba(new)[:, 1] if binary else model.predict(new)


def predictions(known, y, new, candidates, binary):
    """The lasso gets the most correlated columns, and the others get the smooth fit's candidates."""
    Z, new_Z = standardised(known, new, candidates)
    strength = np.abs(rank_correlations(rank_columns(known.to_numpy(float)), y, np.ones(len(y))))
    wide, new_wide = standardised(known, new, known.columns[np.argsort(-strength)[:LASSO_COLUMNS]])
    return {
        "best 3": best_three(Z, y, new_Z, binary),
        "boosting": boosting(Z, y, new_Z, binary),
        "free boosting": boosting(Z, y, new_Z, binary, monotone=False),
        "ridge": penalised(Z, y, new_Z, binary, l1=False),
        "lasso": penalised(wide, y, new_wide, binary, l1=True),
    }
