"""Multiple imputation by chained equations, with predictive mean matching (van Buuren, 2018).

Each incomplete variable in turn is regressed on all the others and on the outcome, and a missing value is copied from
one of the five observed rows whose predictions are nearest. So skew, bounds and levels are kept. The regression is
redrawn each time by a Bayesian bootstrap. Variables that are made from one column share a donor.

A number enters both as it is and as its normal score, and a factor as its indicators. A survival time enters as the
event and the Nelson-Aalen hazard (White and Royston, 2009).

scikit-learn's imputer has no factors, and that of statsmodels draws from the global generator, so the chain is here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints, standardised
from sparseiso.core.errors import InputError
from sparseiso.core.ranks import rank_shares
from sparseiso.design.preparation import COMMONEST
from sparseiso.design.sample import Sample
from sparseiso.design.terms import main_levels
from sparseiso.families.abilities import Survival

N_IMPUTATIONS = 20
MOST_IMPUTED_ROWS = 50_000  # the tables are held together
_DONORS = 5
_SWEEPS = 3  # between two tables, and twice that before the first
_ROWS_PER_REGRESSOR = 4  # with fewer, only those that correlate most are kept
_MOST_LEVELS = 12  # of a factor, that get an indicator
_WIDEST = 5.0  # standard deviations, at which a number is clipped as a regressor


def check_imputable(n: int) -> None:
    if n > MOST_IMPUTED_ROWS:
        raise InputError(
            f"The data has {n:,} rows, and the limit for multiple imputation is {MOST_IMPUTED_ROWS:,}. Use "
            "missing='impute' or missing='level'."
        )


def completed(sample: Sample, seed: int | Sequence[int]) -> Sample:
    """The completed tables of a prepared sample, one under another; or the sample, if it is not to be imputed."""
    recipe, d = sample.recipe, sample.X.shape[1]
    if not recipe.n_imputations:
        return sample
    values = with_gaps(sample)
    if sample.supplied is None:
        tables = np.array(list(_chain(sample, values, np.random.default_rng(seed))))
    else:
        tables = np.tile(values, (recipe.n_imputations, 1, 1))
        own = np.flatnonzero(sample.supplied.places >= 0)
        tables[:, :, own] = sample.supplied.X[:, :, sample.supplied.places[own]].swapaxes(0, 1)
        tables[:, :, d:] = sample.supplied.raw.swapaxes(0, 1)
    rows = sample.singly_imputed().take(np.tile(np.arange(sample.n), len(tables)))
    X, raw = np.split(np.vstack(list(tables)), [d], axis=1)
    rows = replace(rows, X=X, table=np.repeat(np.arange(len(tables)), sample.n))
    if recipe.coding is None:
        return rows
    rows = replace(rows, raw=raw, covariates=recipe.coding.apply(raw))
    if isinstance(rows.family, Survival):  # a stratum may have been imputed
        return replace(rows, outcome=rows.family.stratified(rows.outcome, rows.given.stratum))
    return rows


def with_gaps(sample: Sample) -> Floats:
    """The predictors and then the covariates' variables, as they were observed."""
    X = sample.X if sample.gaps is None else np.where(sample.gaps, np.nan, sample.X)
    return X if sample.raw is None else np.column_stack([X, sample.raw])


@dataclass
class _Variable:
    """One or more columns that are made from the same source, as regressors."""

    columns: Ints
    missing: Bools
    coded: Floats  # standardised; a missing row holds its donor's
    n_targets: int  # the first of those, which are predicted for the matching
    donor: Ints


def _chain(sample: Sample, values: Floats, generator: np.random.Generator) -> Iterator[Floats]:
    recipe, d = sample.recipe, sample.X.shape[1]
    sources = np.concatenate([own for own in (recipe.predictor_sources, recipe.covariate_sources) if own is not None])
    kinds = np.zeros(0, int) if recipe.covariate_kinds is None else recipe.covariate_kinds
    is_factor = np.r_[sample.n_levels > 0, kinds[: values.shape[1] - d] == COMMONEST]
    # Some rows may have no value of a variable at all, as in a small fold. It then stays as it was filled.
    values = np.where(np.isnan(values).all(axis=0), 0.0, values)
    variables = [
        _variable(values, np.flatnonzero(sources == source), is_factor, generator) for source in np.unique(sources)
    ]
    outcome = [_coded(sample.family.severity(sample.outcome, sample.counts), False)]
    outcome += [] if sample.strata is None else [_coded(1.0 * sample.strata, True)]
    of_outcome = np.column_stack([np.ones(sample.n), *outcome])
    units = np.unique(sample.units, return_inverse=True)[1]

    incomplete = [variable for variable in variables if variable.missing.any()]
    for table in range(recipe.n_imputations):
        for variable in incomplete * (1 if len(incomplete) == 1 else _SWEEPS * (2 if table == 0 else 1)):
            others = np.column_stack([values[:, :0], *(other.coded for other in variables if other is not variable)])
            _redraw(variable, of_outcome, others, sample.counts, units, generator)
        filled = values.copy()
        for variable in incomplete:
            own = values[:, variable.columns]
            filled[:, variable.columns] = np.where(np.isnan(own), own[variable.donor], own)
        yield filled


def _variable(values: Floats, columns: Ints, is_factor: Bools, generator: np.random.Generator) -> _Variable:
    missing = np.asarray(np.isnan(values[:, columns]).any(axis=1))
    observed = np.flatnonzero(~missing)
    donor = np.where(missing, generator.choice(observed, len(missing)), np.arange(len(missing)))
    coded = np.column_stack([_coded(values[observed, k], is_factor[k]) for k in columns])
    is_number = len(columns) == 1 and not is_factor[columns[0]]
    return _Variable(
        columns, missing, coded[np.searchsorted(observed, donor)], 1 if is_number else coded.shape[1], donor
    )


def _coded(x: Floats, is_factor: bool) -> Floats:
    from scipy.special import ndtri

    w = np.ones(len(x))
    if is_factor:
        columns = 1.0 * (x[:, None] == main_levels(x, w, _MOST_LEVELS))
    else:
        columns = np.column_stack([ndtri(rank_shares(x[:, None], w)), standardised(x)[0]])
    return np.clip((columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-12), -_WIDEST, _WIDEST)


def _redraw(
    variable: _Variable, of_outcome: Floats, others: Floats, w: Floats, units: Ints, generator: np.random.Generator
) -> None:
    from scipy.spatial import KDTree

    missing, observed = variable.missing, np.flatnonzero(~variable.missing)
    target = variable.coded[observed, : variable.n_targets]
    if others.shape[1] > (most := len(observed) // _ROWS_PER_REGRESSOR):
        others = others[:, np.argsort(-np.abs(target.T @ others[observed]).max(axis=0), kind="stable")[:most]]
    regressors = np.column_stack([of_outcome, others])
    known = regressors[observed]

    def slopes(weights: Floats) -> Floats:
        weighted = known.T * weights[observed]
        return np.linalg.solve(weighted @ known + 0.1 * np.eye(known.shape[1]), weighted @ target)

    drawn = slopes(w * generator.exponential(size=units.max() + 1)[units])
    wanted = regressors[missing] @ drawn
    offered = known @ slopes(w)
    nearest = KDTree(offered).query(wanted, range(1, min(_DONORS, len(observed)) + 1))[1]
    chosen = nearest[np.arange(len(nearest)), generator.integers(nearest.shape[1], size=len(nearest))]
    variable.donor[missing] = observed[_among_ties(offered, chosen, generator)]
    variable.coded[missing] = variable.coded[variable.donor[missing]]


def _among_ties(offered: Floats, chosen: Ints, generator: np.random.Generator) -> Ints:
    """Many rows may predict alike, as with factors alone. Each of them is then as likely to give its value."""
    key = offered.sum(axis=1).round(10)
    order = np.argsort(key, kind="stable")
    return order[generator.integers(*(np.searchsorted(key[order], key[chosen], side) for side in ("left", "right")))]
