"""A room imports only from the rooms below it."""

import ast
import re
from pathlib import Path

import pytest

import sparseiso

PACKAGE = Path(sparseiso.__file__).parent
FLOORS = [
    ["native"],
    ["core"],
    ["measures"],
    ["families"],
    ["sample"],
    ["isotonic", "linear"],
    ["selection", "smooth"],
    ["model"],
    ["inference"],
    ["rivals"],
    ["formula"],
    ["records"],
    ["display", "storage"],
    ["results"],
    ["call"],
    ["api", "sklearn", "highdim", "datasets"],
    ["compare"],
    ["__init__"],
]
FLOOR = {room: height for height, rooms in enumerate(FLOORS) for room in rooms}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("*.py")), ids=lambda path: str(path.relative_to(PACKAGE)))
def test_imports_run_one_way(path):
    room = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    for library, *rest in imports(path):
        if library == "sparseiso":
            assert rest[0] == room or FLOOR[rest[0]] < FLOOR[room]
        if FLOOR[room] < FLOOR["formula"]:
            assert library not in ("pandas", "patsy", "matplotlib")


# A line that asks which family it has: by its class or its name, or by whether it has some trait.
ASKS_THE_FAMILY = re.compile(
    r"isinstance\([^)]*, (Gaussian|Binomial|Cox|Ordinal|Poisson|Times)\b|classifier is|classes is"
    r"|\b(if|and|or|not|in|bool\() ?(not )?[\w.]*family\.(losses|logit|levels|diagnostics|interval_range|decimals)\b"
    r"|family\.(losses or|logit and|name\]|name\))"
)


def test_few_places_outside_the_families_ask_for_the_kind_of_response():
    # The reader of format 1 is left out: it must turn that format's flags into families.
    paths = [path for path in PACKAGE.rglob("*.py") if path.parent.name != "families" and path.name != "format1.py"]
    asking = [line for path in paths for line in path.read_text("utf-8").splitlines() if ASKS_THE_FAMILY.search(line)]
    assert 0 < len(asking) < 20, asking
