"""The data sets that come with the package."""

import re
from pathlib import Path

import pandas as pd

from sparseiso.core.arguments import one_of


def _folder() -> Path:
    # A wheel has the files beside this module; a checkout has them once, at its top.
    installed = Path(__file__).with_name("data")
    return installed if installed.is_dir() else Path(__file__).parents[2] / "data"


def _descriptions() -> dict[str, str]:
    sections = re.split(r"^## ", (_folder() / "README.md").read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]
    return {section.split()[0]: section.strip() for section in sections}


def load(name: str) -> pd.DataFrame:
    """Read a bundled data set. The response is its first column.

    Parameters
    ----------
    name : {"alzheimer_csf", "auto", "concrete", "diabetes", "diamonds", "gbsg2", "hitters", "khan", "wdbc"}

    Examples
    --------
    >>> load("auto").shape
    (392, 8)
    """
    return pd.read_csv(_folder() / f"{one_of('name', name, list(_descriptions()))}.csv.gz").copy()


def describe(name: str | None = None) -> str:
    """What a data set holds, who collected it, and its licence; or the same for all of them.

    Examples
    --------
    >>> print(describe("concrete"))
    concrete
    ...Yeh (1998)...
    """
    descriptions = _descriptions()
    return (
        "\n\n".join(descriptions.values()) if name is None else descriptions[one_of("name", name, list(descriptions))]
    )
