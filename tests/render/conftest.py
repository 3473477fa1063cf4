import pytest

from tests.render.browsers import start_chromium


@pytest.fixture(scope="module")
def chromium():
    with start_chromium() as browser:
        yield browser
