"""Reading a saved model."""

import os

from sparseiso.api.results.card import ScoreCard
from sparseiso.api.results.classes import ClassesResults
from sparseiso.api.results.fit import SparseIsoResults
from sparseiso.core.arguments import flag
from sparseiso.model.model import CardRecord
from sparseiso.model.storage import envelope


def load(path: str | os.PathLike[str], *, trusted: bool = False) -> SparseIsoResults | ScoreCard:
    """Read a model that `SparseIsoResults.save` wrote.

    Parameters
    ----------
    path : str or path-like
        The JSON file, from this release or an earlier one.
    trusted : bool, default False
        Loading runs no code. A model with a term such as ``np.log(x)`` would run that term, so it needs True.

    Returns
    -------
    SparseIsoResults
        It predicts, evaluates and summarises. Without its training data it cannot be resampled, and its only plot is
        the nomogram.

    Raises
    ------
    InputError
        If the file is not a saved model, or holds code and is not `trusted`.

    See Also
    --------
    sparseiso.SparseIsoResults.save : Write a model.

    Examples
    --------
    >>> import sparseiso as si
    >>> auto = si.datasets.load("auto")
    >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fit.save(f"{folder}/fit.json")
    ...     si.load(f"{folder}/fit.json").selected
    ['weight']
    """
    stored = envelope.read(path, flag("trusted", trusted))
    if isinstance(stored, CardRecord):
        return ScoreCard(stored)
    classes = [SparseIsoResults(own.record, own.model, None)._restore(own) for own in stored.classes]
    if classes:
        return ClassesResults(stored.record, stored.model, None, classes)._restore(stored)
    return SparseIsoResults(stored.record, stored.model, None)._restore(stored)
