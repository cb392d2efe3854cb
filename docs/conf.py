"""Sphinx's settings, for `make docs`."""

import re
from typing import Any

from solitaire_env import __version__

project, release = "solitaire-env", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinxarg.ext"]
html_theme, html_title, html_show_copyright = "furo", f"{project} {release}", False
html_static_path = html_css_files = ["site.css"]
myst_heading_anchors, myst_ref_domains = 3, ["std", "py"]
smartquotes = False  # They would turn a flag's two hyphens into a dash.

default_role = "literal"  # Docstrings put code between single backticks.
autodoc_default_options = {"members": True}
autodoc_typehints, autodoc_preserve_defaults, add_module_names = "none", True, False
napoleon_use_ivar, napoleon_attr_annotations = True, False
napoleon_custom_sections = ["Actions", "Observations", "Rewards", "Endings", "Info", "Limits"]


def _allow_plurals_of_code(*arguments: Any) -> None:
    """reStructuredText needs a break between a closing backtick and a letter."""
    lines = arguments[-1]
    lines[:] = [re.sub(r"(`\w+`)s\b", r"\1\\ s", line) for line in lines]


def _link_within_site(*arguments: Any) -> None:
    """The pages name files, so that their links work outside the site too."""
    source = arguments[-1]
    source[0] = source[0].replace("](reference.md#solitaire_", "](#solitaire_")
    source[0] = re.sub(r"\]\((\.\./)?CHANGELOG\.md", "](changelog.md", source[0])


def setup(app: Any) -> None:
    app.connect("source-read", _link_within_site)
    app.connect("include-read", _link_within_site)
    app.connect("autodoc-process-docstring", _allow_plurals_of_code)
