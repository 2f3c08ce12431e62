"""The anchor-point generator of Gamarnik and Gaudio (2019)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from sparseiso.core.arguments import number_between, one_of, whole_number
from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.core.limits import check_table_size
from sparseiso.design.frame import Frame


@dataclass(frozen=True)
class Simulation:
    """Simulated data with its truth, as returned by `sparseiso.datasets.simulate`.

    Attributes
    ----------
    data : DataFrame
        The response ``y``, then the predictors ``x1``, ``x2``, ...
    support : list of str
        The predictors that the true function depends on.
    anchors : DataFrame
        The anchor points, on those predictors.

    Examples
    --------
    >>> import sparseiso as si
    >>> truth = si.datasets.simulate(n=50, d=5, s=2)
    >>> truth.data.shape, len(truth.support)
    ((50, 6), 2)
    """

    data: pd.DataFrame
    support: list[str]
    anchors: pd.DataFrame

    def function(self, newdata: pd.DataFrame) -> pd.Series:
        """Evaluate the true function, without noise.

        Parameters
        ----------
        newdata : DataFrame
            Rows with the columns in `support`.

        Returns
        -------
        Series
            1 for a row at or above any anchor, and else 0.

        Raises
        ------
        InputError
            If a column is absent.

        Examples
        --------
        >>> import sparseiso as si
        >>> truth = si.datasets.simulate(n_anchors=2)
        >>> truth.function(truth.anchors).tolist()
        [1.0, 1.0]
        """
        frame = Frame(newdata, "newdata")
        points = np.column_stack([frame[name] for name in self.support])
        return pd.Series(_above_an_anchor(points, self.anchors.to_numpy()), index=frame.data.index)


def _above_an_anchor(points: Floats, anchors: Floats) -> Floats:
    return np.any([(points >= anchor).all(axis=1) for anchor in anchors], axis=0).astype(float)


def simulate(
    n: int = 200,
    d: int = 20,
    s: int = 3,
    *,
    model: Literal["output", "input"] = "output",
    noise_variance: float = 0.1,
    n_anchors: int = 10,
    random_state: int | np.random.Generator | None = 0,
) -> Simulation:
    """Draw uniform predictors and a monotone 0/1 function of `s` of them, placed at random.

    Parameters
    ----------
    n, d, s : int, default 200, 20 and 3
        The numbers of rows, of predictors, and of predictors that the function depends on.
    model : {"output", "input"}, default "output"
        Gaussian noise is added to the function's value, ``y = f(x) + w``, or to its argument, ``y = f(x + w)``.
    noise_variance : float, default 0.1
        The variance of that noise.
    n_anchors : int, default 10
        The function is 1 at or above any of this many uniform points.
    random_state : int, Generator or None, default 0
        The seed. None gives new data each time.

    Returns
    -------
    Simulation
        With ``data``, ``support``, ``anchors`` and ``function(newdata)``.

    Raises
    ------
    InputError
        If `s` is more than `d`, an argument is out of range, or the table would be too large.

    See Also
    --------
    sparseiso.datasets.load : Real data.

    References
    ----------
    Gamarnik and Gaudio (2019). Sparse High-Dimensional Isotonic Regression. NeurIPS.

    Examples
    --------
    >>> import sparseiso as si
    >>> truth = si.datasets.simulate(n=50, d=5, noise_variance=0)
    >>> truth.function(truth.data).tolist() == truth.data["y"].tolist()
    True
    """
    n, d, s = whole_number("n", n), whole_number("d", d), whole_number("s", s)
    if s > d:
        raise InputError(f"s={s} is more than d={d}. Use s <= {d}.")
    check_table_size(n, d)
    model = one_of("model", model, ("output", "input"))
    deviation = number_between("noise_variance", noise_variance, 0, closed=True) ** 0.5
    rng = np.random.default_rng(random_state)
    X, support = rng.random((n, d)), np.sort(rng.choice(d, s, replace=False))
    anchors = rng.random((whole_number("n_anchors", n_anchors, 1, 10_000), s))
    if model == "output":
        y = _above_an_anchor(X[:, support], anchors) + rng.normal(0, deviation, n)
    else:
        y = _above_an_anchor(X[:, support] + rng.normal(0, deviation, (n, s)), anchors).astype(int)
    data = pd.DataFrame(X, columns=[f"x{k + 1}" for k in range(d)])
    data.insert(0, "y", y)
    names = [f"x{k + 1}" for k in support]
    return Simulation(data, names, pd.DataFrame(anchors, columns=names))
