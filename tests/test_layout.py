"""A room imports only from the rooms below it."""

import ast
from pathlib import Path

import pytest

import sparseiso

PACKAGE = Path(sparseiso.__file__).parent
FLOORS = [
    ["core"],
    ["isotonic", "linear"],
    ["selection"],
    ["estimator"],
    ["inference"],
    ["formula"],
    ["results"],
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
