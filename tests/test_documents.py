"""The README, the manual's examples and the vignettes all run."""

import contextlib
import doctest
import importlib.util
import io
import re
import runpy
import textwrap
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
BUILD = runpy.run_path(str(ROOT / "vignettes" / "build.py"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "vignettes/README.md"]
PAGES += sorted(ROOT.glob("docs/**/*.md"))
MANUAL = [page for page in sorted(ROOT.glob("docs/**/*.md")) if page.parent.name not in ("vignettes", "site")]
BLOCK = re.compile(r"^(?P<fence> *(?:`{3,}|~{3,}))(?P<language>.*)\n(?P<code>(?s:.*?))^(?P=fence)$", re.MULTILINE)
# Only "python" is run, so any other label, or none, could hide an example from the tests.
LANGUAGES = {"python", "sh", "text", "json", "r", "sql"}
OUTPUT = re.compile(r"```text\n(.*?)```", re.DOTALL)
NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
# Which of a page's outputs average over trials. Quick mode runs fewer of those, so only their words can be compared.
SIMULATED = {"cancer_study": {0}, "paper_tables": {0, 1, 2}, "wide_linear": {0, 1, 2}}


def examples(text):
    """A page's Python blocks, each padded so that a traceback gives its line on the page."""
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start("code"))
        assert block["language"] in LANGUAGES, f"Line {line}: label the block as one of {sorted(LANGUAGES)}."
        if block["language"] == "python":
            yield "\n" * line + textwrap.dedent(block["code"])


def test_examples_are_found_in_order_and_inside_lists():
    page = "```python\na = 1\n```\n```sh\nls\n```\n- Then:\n  ```python\n  b = a\n  ```\n"
    assert list(examples(page)) == ["\na = 1\n", "\n" * 8 + "b = a\n"]


@pytest.mark.parametrize("label", ["py", "python3", "Python", "pycon", ""])
def test_an_example_cannot_escape_by_its_label(label):
    with pytest.raises(AssertionError, match="Line 1: label the block"):
        list(examples(f"```{label}\na = 1\n```\n"))


@pytest.mark.slow
@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_the_manuals_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for code in examples(page.read_text("utf-8")):
        exec(compile(code, str(page), "exec"), namespace)
    plt.close("all")


@pytest.mark.long
def test_the_readme_shows_real_output(tmp_path, monkeypatch):
    pytest.importorskip("mip")
    monkeypatch.chdir(tmp_path)
    readme, namespace = (ROOT / "README.md").read_text("utf-8"), {}
    printed = []
    for code in examples(readme):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(code, namespace)
        printed.append(output.getvalue())
    for shown, output in zip(OUTPUT.findall(readme)[:2], printed):
        assert doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS)
    assert "CBC; presolve kept" in readme
    assert printed[-1] == OUTPUT.findall(readme)[-1]
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".pdf", ".tex"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_ci_runs_the_readmes_test_command():
    command = next(line for line in (ROOT / "README.md").read_text("utf-8").splitlines() if "-m pytest" in line)
    assert command in (ROOT / ".ci" / "run").read_text("utf-8")


@pytest.mark.parametrize("page", ["README.md", "CONTRIBUTING.md"])
def test_ci_builds_the_manual_as_the_page_says(page):
    command = re.search(r"python -m sphinx -W [\w /]+", (ROOT / page).read_text("utf-8"))[0]
    assert command in (ROOT / ".ci" / "run").read_text("utf-8").splitlines()


@pytest.mark.parametrize(
    ("link", "on_the_site"),
    [
        ("[a](docs/limits.md#platforms)", "[a](/limits.md#platforms)"),
        ("[a](data/README.md)", "[a](/site/datasets.md)"),
        ("[a](vignettes/build.py)", "[a](/../vignettes/build.py)"),
        ("[a](tests/stored)", "a"),
        ("[a](no_such_page.md)", "[a](no_such_page.md)"),
        ("![a](docs/vignettes/quick_start_1.png)", "![a](docs/vignettes/quick_start_1.png)"),
    ],
)
def test_links_in_the_repository_become_links_on_the_site(link, on_the_site):
    site_links = runpy.run_path(str(ROOT / "docs" / "conf.py"))["site_links"]
    assert site_links(link, ROOT) == on_the_site


def words(output):
    # The length of a ruled line follows the width of the numbers.
    return re.sub(r"[-=]{4,}", "", NUMBER.sub(" ", output)).split()


def same_number(fresh, shown):
    """Another machine may round the last decimal the other way. Whole numbers must match."""
    decimals = max(len(text.partition(".")[2]) for text in (fresh, shown))
    tolerance = 1.5 * 10**-decimals if decimals else 0
    return abs(float(fresh) - float(shown)) <= tolerance


@pytest.mark.long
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
