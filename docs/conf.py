"""Sphinx reads the Markdown where it lies, so that links work on the site and off."""

project = "scopstats"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = project
html_show_copyright = False
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "vignettes/*.md", "data/README.md"]
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_use_ivar = True
napoleon_use_rtype = False

CONTENTS = {
    "Vignettes": "vignettes/*",
    "Manual": "docs/glossary docs/coming-from docs/choosing docs/formulas docs/data "
    "docs/responses docs/untidy-data docs/results docs/effects docs/shrunk "
    "docs/saving docs/auctions docs/large-data docs/scikit-learn",
    "Reference": "docs/api docs/methods docs/benchmarks docs/architecture data/README "
    "CHANGELOG",
}


def add_contents(app, name, source):
    if name == root_doc:
        for caption, pages in CONTENTS.items():
            options = ["```{toctree}", ":hidden:", ":glob:", f":caption: {caption}"]
            source[0] += "\n".join(["", *options, *pages.split(), "```", ""])


def setup(app):
    app.connect("source-read", add_contents)
