"""Several fits in one table."""

from collections.abc import Mapping, Sequence

from sparseiso.api.results.base import FittedModel
from sparseiso.core.errors import InputError
from sparseiso.report.tables import Summary, Table


def summary_col(
    results: Sequence[FittedModel] | Mapping[str, FittedModel], model_names: Sequence[str] | None = None
) -> Summary:
    """Put fits side by side in one table, a column each.

    Parameters
    ----------
    results : list or dict of fits
        From `sparse_isoreg`, ``scorecard``, `load` or `sparseiso.highdim`. A dict's keys name the columns.
    model_names : list of str, optional
        A heading for each fit. By default a dict's keys, or (1), (2), ...

    Returns
    -------
    Summary
        An isotonic fit shows each selected predictor's direction, a score card the points of its lines, and a linear
        fit its largest slopes.

    Raises
    ------
    InputError
        If `results` holds anything but fits, or `model_names` has another length.

    See Also
    --------
    sparseiso.compare : Compare methods by their cross-validated error.

    Examples
    --------
    >>> import sparseiso as si
    >>> auto = si.datasets.load("auto")
    >>> fits = [si.sparse_isoreg("mpg ~ weight + year", auto, s, smooth=True) for s in (1, 2)]
    >>> si.summary_col(fits).tables[0].data[:3]
    [['', '(1)', '(2)'], ['weight', 'decreasing', 'decreasing'], ['year', '', 'increasing']]
    """
    fits = (
        list(results.values())
        if isinstance(results, Mapping)
        else [results]
        if isinstance(results, FittedModel)
        else list(results)
    )
    if not fits or not all(isinstance(fit, FittedModel) for fit in fits):
        raise InputError("results must be a list or a dict of fits, from sparse_isoreg, load or sparseiso.highdim.")
    if model_names is None:
        model_names = list(results) if isinstance(results, Mapping) else [f"({k + 1})" for k in range(len(fits))]
    if len(model_names) != len(fits):
        raise InputError(f"model_names has {len(model_names)} names for {len(fits)} fits. Give one each.")
    rows = []
    for part in zip(*(fit._column() for fit in fits)):  # the predictors, then the facts
        labels = dict.fromkeys(name for cells in part for name in cells)
        rows += [[name, *(cells.get(name) for cells in part)] for name in labels]
    notes = ["The fit statistics are in-sample. To compare how well the fits predict, use cross_validate()."]
    return Summary("Fits Side by Side", [Table(rows, ["", *model_names])], notes)
