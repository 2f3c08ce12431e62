"""The manual as a site: python -m sphinx -W docs build/site

The pages are plain Markdown, written to be read in the repository. What only the site needs is in `site/`: the tables
of contents, and pages that include the Markdown files from outside this folder.
"""

import re
import shutil
from pathlib import Path

import sparseiso

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent

project = "sparseiso"
version = release = sparseiso.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
templates_path = ["site/templates"]
exclude_patterns = ["site/templates"]
default_role = "py:obj"
highlight_language = "text"
smartquotes = False  # it would turn a command's "--" into a dash

myst_enable_extensions = ["colon_fence"]
myst_heading_anchors = 3

autosummary_ignore_module_all = False  # each module's __all__ decides what the API reference lists
autosummary_context = {"top_level_names": sparseiso.__all__}
autodoc_typehints = "none"  # the docstrings give the types in words
numpydoc_show_class_members = False  # the class template lists them
toc_object_entries_show_parents = "hide"

html_theme = "pydata_sphinx_theme"
html_title = f"sparseiso {release}"
html_static_path = ["site/static"]
html_css_files = ["manual.css"]
html_show_copyright = html_show_sourcelink = html_copy_source = False
html_sidebars = {"index": []}
html_theme_options = {"navbar_align": "left", "secondary_sidebar_items": ["page-toc"], "show_toc_level": 2}

# Markdown files outside this folder, and the pages that include them.
INCLUDED = {
    ROOT / "README.md": DOCS / "index.md",
    ROOT / "CONTRIBUTING.md": DOCS / "site/contributing.md",
    ROOT / "CHANGELOG.md": DOCS / "site/changelog.md",
    ROOT / "data/README.md": DOCS / "site/datasets.md",
    ROOT / "vignettes/README.md": DOCS / "site/vignettes.md",
}
# A link to a file: not an image, a URL or an anchor of the same page.
LINK = re.compile(r"(?<!!)\[(?P<text>[^\[\]]+)\]\((?P<path>[\w./-]+)(?P<anchor>#[\w-]+)?\)")


def site_links(markdown: str, folder: Path) -> str:
    """Turn links relative to `folder` into links from the site's root. Sphinx offers other files as downloads."""

    def rewrite(link: re.Match[str]) -> str:
        target = (folder / link["path"]).resolve()
        if target.is_dir():  # a site cannot show a folder
            return link["text"]
        if not target.is_file():  # Sphinx reports it, unless it is code that only looks like a link
            return link[0]
        target = INCLUDED.get(target, target)
        path = target.relative_to(DOCS) if target.is_relative_to(DOCS) else ".." / target.relative_to(ROOT)
        return f"[{link['text']}](/{path.as_posix()}{link['anchor'] or ''})"

    return LINK.sub(rewrite, markdown)


def on_source_read(app, docname, source):
    page = app.env.doc2path(docname)
    if page.suffix == ".md":
        source[0] = site_links(source[0], page.parent)


def on_include_read(app, path, docname, source):
    source[0] = site_links(source[0], (DOCS / path).parent)


def on_missing_reference(app, env, node, text):
    """Docstrings inherited from scikit-learn cite its own manual, which an offline build cannot link to."""
    return text if "sparseiso.sklearn" in node["refdoc"] else None


def setup(app):
    from docutils import nodes  # here, so that the tests can read this file without the docs extra

    shutil.rmtree(DOCS / "api", ignore_errors=True)  # autosummary never removes the page of a name that has gone
    app.add_generic_role("math", nodes.literal, override=True)  # typeset mathematics would fetch MathJax from the web
    app.connect("source-read", on_source_read)
    app.connect("include-read", on_include_read)
    app.connect("missing-reference", on_missing_reference)
