"""Compiled code is never older than the sources that went into it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sparseiso
from sparseiso.core.native.cache import sources_of

PACKAGE = Path(sparseiso.__file__).parent
STEP = "from sparseiso.core.native.jit import step\n\n@step\ndef factor():\n    return {}\n"
KERNEL = (
    "from sparseiso.core import inner\nfrom sparseiso.core.native.jit import kernel\n\n"
    "@kernel\ndef scaled(x):\n    return x * inner.factor()\n"
)


@pytest.mark.long
def test_a_changed_step_compiles_its_kernel_again(tmp_path):
    copy = tmp_path / "sparseiso"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "__init__.py").write_text("")
    (copy / "core" / "outer.py").write_text(KERNEL)
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}

    def answer_and_compilations(factor):
        (copy / "core" / "inner.py").write_text(STEP.format(factor))
        code = "from sparseiso.core.outer import scaled; print(scaled(1), len(scaled.stats.cache_misses))"
        command = [sys.executable, "-B", "-c", code]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert [answer_and_compilations(factor) for factor in (2, 2, 50)] == [["2", "1"], ["2", "0"], ["50", "1"]]
    assert len(list(copy.rglob("*.nbi"))) == 1  # the outdated files are gone


def test_the_key_follows_imports_all_the_way():
    covered = {name.rpartition(".")[2] for name in sources_of("sparseiso.exact.isotonic.solve")}
    assert {"solve", "cut", "tree", "bits", "vectors", "jit"} <= covered


def test_the_package_imports_itself_only_in_the_form_that_the_key_reads():
    plain_import = re.compile(r"^import sparseiso", re.MULTILINE)
    assert [path for path in PACKAGE.rglob("*.py") if plain_import.search(path.read_text("utf-8"))] == []
