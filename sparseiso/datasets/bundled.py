"""The data sets that come with the package."""

import re
from pathlib import Path
from typing import Literal

import pandas as pd

from sparseiso.core.arguments import one_of

Name = Literal["alzheimer_csf", "auto", "concrete", "diabetes", "diamonds", "gbsg2", "hitters", "khan", "wdbc"]


def _folder() -> Path:
    # A wheel has the files beside this module; a checkout has them once, at its top.
    installed = Path(__file__).with_name("data")
    return installed if installed.is_dir() else Path(__file__).parents[2] / "data"


def _descriptions() -> dict[str, str]:
    sections = re.split(r"^## ", (_folder() / "README.md").read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]
    return {section.split()[0]: section.strip() for section in sections}


def load(name: Name) -> pd.DataFrame:
    """Read a data set that comes with the package.

    Parameters
    ----------
    name : {"alzheimer_csf", "auto", "concrete", "diabetes", "diamonds", "gbsg2", "hitters", "khan", "wdbc"}
        Which data set.

    Returns
    -------
    DataFrame
        A fresh copy, whose first column is the response.

    Raises
    ------
    InputError
        If there is no data set of that name.

    See Also
    --------
    sparseiso.datasets.describe : Each data set's columns, source and licence.
    """
    return pd.read_csv(_folder() / f"{one_of('name', name, list(_descriptions()))}.csv.gz").copy()


def describe(name: Name | None = None) -> str:
    """Say what a bundled data set holds, who collected it, and its licence.

    Parameters
    ----------
    name : str, optional
        A name that `load` takes. By default, all the data sets are described.

    Returns
    -------
    str
        The description, in Markdown.

    Raises
    ------
    InputError
        If there is no data set of that name.

    See Also
    --------
    sparseiso.datasets.load : Read the data.

    Examples
    --------
    >>> import sparseiso as si
    >>> print(si.datasets.describe("concrete"))
    concrete
    ...Yeh (1998)...
    """
    descriptions = _descriptions()
    return (
        "\n\n".join(descriptions.values()) if name is None else descriptions[one_of("name", name, list(descriptions))]
    )
