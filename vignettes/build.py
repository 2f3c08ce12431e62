"""Run vignettes and write their pages: python vignettes/build.py [NAME ...]

A vignette is a script whose cells start with "# %%". A "# %% [markdown]" cell is prose, in comments.
"""

import contextlib
import io
import re
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import matplotlib.pyplot as plt

HERE = Path(__file__).resolve().parent
PAGES = HERE.parent / "docs" / "vignettes"
SOURCES = sorted(path for path in HERE.glob("*.py") if path.name != "build.py")


def render(source: Path, folder: Path) -> Path:
    source = source.resolve()
    folder = folder.resolve()
    # Files that a vignette saves are for its reader, and do not belong in the checkout.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        page = _write_page(source, folder)
        for report in Path().glob(f"{source.stem}_report.html"):  # which the page links to
            shutil.copy(report, folder)
        return page


def _write_page(source: Path, folder: Path) -> Path:
    plt.switch_backend("agg")
    plt.close("all")  # any figure that is open would be taken for the vignette's
    folder.mkdir(exist_ok=True)
    parts, namespace, n_figures = [], {"__name__": "__main__"}, 0
    cells = re.split(r"^# %%( \[markdown\])?\n", source.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]
    for is_prose, text in zip(cells[::2], cells[1::2]):
        if is_prose:
            parts.append(re.sub(r"^# ?", "", text.strip(), flags=re.MULTILINE))
            continue
        parts.append(f"```python\n{text.strip()}\n```")
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(compile(text, source.name, "exec"), namespace)
        if output.getvalue():
            parts.append(f"```text\n{output.getvalue().rstrip()}\n```")
        for number in plt.get_fignums():
            n_figures += 1
            plt.figure(number).savefig(folder / f"{source.stem}_{n_figures}.png", dpi=90)
            parts.append(f"![Figure {n_figures}]({source.stem}_{n_figures}.png)")
        plt.close("all")
    page = folder / f"{source.stem}.md"
    page.write_text(
        "\n\n".join(parts) + f"\n\nBuilt from [{source.name}](../../vignettes/{source.name}).\n", encoding="utf-8"
    )
    return page


if __name__ == "__main__":
    for path in [HERE / f"{name}.py" for name in sys.argv[1:]] or SOURCES:
        with warnings.catch_warnings():  # one vignette's filters must not reach the next
            print(render(path, PAGES).relative_to(HERE.parent))
