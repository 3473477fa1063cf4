"""The manual's pages, and which of them are generated."""

from pathlib import Path

from fourfold.analyses.explain import explain
from fourfold.options.settings import Settings
from fourfold.render.pages.explain import ExplainPage
from manual import library, options, products

ROOT = Path(__file__).parent.parent
_REFERENCE = ROOT / "docs" / "reference"


def _measures():
    return ExplainPage(explain(None, Settings(all=True))).as_file(".md")


GENERATED = {
    _REFERENCE / "library.md": library.page,
    _REFERENCE / "measures.md": _measures,
    _REFERENCE / "options.md": options.page,
    _REFERENCE / "products.md": products.page,
}
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted((ROOT / "docs").rglob("*.md")),
]
WRITTEN = [page for page in PAGES if page not in GENERATED]
