from pathlib import Path

import pytest

from tests.render.browsers import start_chromium


@pytest.fixture(scope="module")
def chromium():
    with start_chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def drawn_pages():
    return {}


@pytest.fixture
def make_page(cli, tmp_path, drawn_pages):
    """Return the path of a command's page. Charts are slow, so each page is drawn only once."""

    def make(*arguments, code=0):
        key = tuple(each.read_bytes() if isinstance(each, Path) else each for each in arguments)
        if key not in drawn_pages:
            page = tmp_path / f"page{len(drawn_pages)}.html"
            drawn_pages[key] = page, cli(*arguments, "-o", page).code
        page, actual_code = drawn_pages[key]
        assert actual_code == code
        return page

    return make
