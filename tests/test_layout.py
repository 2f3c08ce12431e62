"""Imports run one way: a package imports only from the layers below it, and no modules form a circle."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import sparseiso

PACKAGE = Path(sparseiso.__file__).parent
LAYERS = [
    ["core"],
    ["report", "families"],
    ["design"],
    ["linear"],
    ["estimation"],
    ["exact", "smooth"],
    ["model"],
    ["analyses"],
    ["export"],
    ["api"],
    ["sklearn", "highdim", "datasets"],
    ["__init__"],
]
NUMERICAL = {"core", "families", "linear", "estimation", "exact", "smooth"}
LAYER = {package: height for height, packages in enumerate(LAYERS) for package in packages}
TREES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): ast.parse(path.read_text(encoding="utf-8"))
    for path in sorted(PACKAGE.rglob("*.py"))
}


def imports(module):
    """Also those that are made only for types, or inside a function."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if name in TREES or node.module == "sparseiso" else node.module


@pytest.mark.parametrize("package", LAYER)
def test_imports_run_one_way(package):
    for module in (module for module in TREES if module.split(".")[1] == package):
        for library, *rest in (name.split(".") for name in imports(module)):
            if library == "sparseiso":
                assert rest[0] == package or LAYER[rest[0]] < LAYER[package], module
            if package in NUMERICAL:
                assert library not in ("pandas", "patsy", "matplotlib"), module


def test_every_package_has_a_layer_and_no_modules_form_a_circle():
    assert {module.split(".")[1] for module in TREES} == set(LAYER)
    graph = {module: [name if name in TREES else f"{name}.__init__" for name in imports(module)] for module in TREES}
    assert set(TopologicalSorter(graph).static_order()) >= set(TREES)


def test_no_two_classes_share_a_name():
    names = Counter(node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []
