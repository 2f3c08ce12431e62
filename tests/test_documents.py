"""The README, the manual's examples and the vignettes all run."""

import contextlib
import doctest
import importlib.util
import io
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BUILD = runpy.run_path(str(ROOT / "vignettes" / "build.py"))
PAGES = [ROOT / "README.md", ROOT / "vignettes/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
OUTPUT = re.compile(r"```text\n(.*?)```", re.DOTALL)
NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
# Which of a page's outputs average over trials. Quick mode runs fewer of those, so only their words can be compared.
SIMULATED = {"cancer_study": {0}, "paper_tables": {0, 1, 2}, "wide_linear": {0, 1, 2}}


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


def test_ci_runs_the_readmes_test_command():
    command = next(line for line in (ROOT / "README.md").read_text("utf-8").splitlines() if "-m pytest" in line)
    assert command in (ROOT / ".ci" / "run").read_text("utf-8")


def words(output):
    # The length of a ruled line follows the width of the numbers.
    return re.sub(r"[-=]{4,}", "", NUMBER.sub(" ", output)).split()


def same_number(fresh, shown):
    """Another machine may round the last decimal the other way. Whole numbers must match."""
    decimals = max(len(text.partition(".")[2]) for text in (fresh, shown))
    tolerance = 1.5 * 10**-decimals if decimals else 0
    return abs(float(fresh) - float(shown)) <= tolerance


@pytest.mark.parametrize("source", BUILD["SOURCES"], ids=lambda source: source.stem)
def test_a_vignette_runs_and_its_page_is_up_to_date(source, tmp_path, monkeypatch):
    monkeypatch.setenv("SPARSEISO_QUICK", "1")
    fresh = BUILD["render"](source, tmp_path).read_text("utf-8")
    shown = (BUILD["PAGES"] / f"{source.stem}.md").read_text("utf-8")
    advice = f"Rebuild the page: python vignettes/build.py {source.stem}"
    assert OUTPUT.sub("(output)", fresh) == OUTPUT.sub("(output)", shown), advice
    if importlib.util.find_spec("mip") is None:
        pytest.skip("The pages' summaries name CBC, which is not installed.")
    for k, (new, old) in enumerate(zip(OUTPUT.findall(fresh), OUTPUT.findall(shown), strict=True)):
        assert words(new) == words(old), advice
        if k not in SIMULATED.get(source.stem, ()):
            numbers = zip(NUMBER.findall(new), NUMBER.findall(old), strict=True)
            assert [pair for pair in numbers if not same_number(*pair)] == [], advice
