"""The README, the manual's examples and the vignettes all run."""

import contextlib
import doctest
import io
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BUILD = runpy.run_path(str(ROOT / "vignettes" / "build.py"))
PAGES = [ROOT / "README.md", ROOT / "vignettes/README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_the_readme_shows_real_output(tmp_path, monkeypatch):
    pytest.importorskip("mip")
    monkeypatch.chdir(tmp_path)
    blocks, namespace = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL), {}
    printed = []
    for code in (text for language, text in blocks if language == "python"):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(code, namespace)
        printed.append(output.getvalue())
    shown = next(text for language, text in blocks if language == "text")
    assert doctest.OutputChecker().check_output(shown, printed[0], doctest.ELLIPSIS)
    assert "CBC; presolve kept" in shown
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".pdf", ".tex"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("source", BUILD["SOURCES"], ids=lambda source: source.stem)
def test_a_vignette_runs_and_its_page_is_up_to_date(source, tmp_path, monkeypatch):
    def without_output(page):
        return re.sub(r"```text\n.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)

    monkeypatch.setenv("SPARSEISO_QUICK", "1")
    assert without_output(BUILD["render"](source, tmp_path)) == without_output(BUILD["PAGES"] / f"{source.stem}.md")
