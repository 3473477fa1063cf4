"""Chromium and Firefox behind one small interface, and scripts that measure a page."""

import base64
import io
from contextlib import contextmanager

import pypdf
from marionette_driver.marionette import Marionette
from playwright.sync_api import sync_playwright

from tests.daemons import free_port
from tests.support import program

CHROMIUM_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.connectivity-service.enabled": False,
    "ui.useOverlayScrollbars": 1,
}


def _read_sheets(pdf):
    return [sheet.extract_text() for sheet in pypdf.PdfReader(io.BytesIO(pdf)).pages]


class Chromium:
    def __init__(self, browser):
        self._page = browser.new_page()

    def open(self, path, width):
        self._page.set_viewport_size({"width": width, "height": 800})
        self._page.goto(path.as_uri())

    def run(self, function):
        return self._page.evaluate(function)

    def print_sheets(self, path, only=""):
        """Return the text of each printed sheet, or of those in a range such as "1-2"."""
        self._page.goto(path.as_uri())
        margin = dict.fromkeys(("top", "bottom", "left", "right"), "1cm")
        return _read_sheets(self._page.pdf(format="A4", margin=margin, page_ranges=only))


class Firefox:
    """Debian's Firefox, which Playwright cannot drive."""

    def __init__(self, session):
        self._session = session

    def open(self, path, width):
        frame = path.with_name("frame.html")  # A window cannot be as narrow as a phone.
        frame.write_text(f'<iframe src="{path.name}" width="{width}" height="800"></iframe>')
        self._session.navigate(frame.as_uri())
        self._session.switch_to_frame(0)

    def run(self, function):
        return self._session.execute_script(f"return ({function})()", sandbox=None)

    def print_sheets(self, path, only=""):
        self._session.navigate(path.as_uri())
        options = {"page": {"width": 21, "height": 29.7}, "shrinkToFit": False}
        if only:
            options["pageRanges"] = [only]
        pdf = self._session._send_message("WebDriver:Print", options, key="value")  # noqa: SLF001
        return _read_sheets(base64.b64decode(pdf))


@contextmanager
def start_chromium():
    with sync_playwright() as playwright:
        flags = [*CHROMIUM_OFFLINE, "--disable-gpu"]  # an emulated GPU only costs time
        yield playwright.chromium.launch(executable_path=program("chromium"), args=flags)


@contextmanager
def start_firefox(folder):
    session = Marionette(
        port=free_port(),
        bin=program("firefox-esr"),
        headless=True,
        prefs=_FIREFOX_PREFERENCES,
        workspace=str(folder),
        gecko_log=str(folder / "firefox.log"),
    )
    try:
        session.start_session()
        yield Firefox(session)
    finally:
        session.cleanup()


OPEN_DETAILS_JS = "() => document.querySelectorAll('details').forEach((part) => (part.open = true))"
# Every word with a digit in it, outside code and charts that scroll: where it is, and how large.
FIND_NUMBERS_JS = """() => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), found = [];
  for (let node; (node = walker.nextNode()); ) {
    const parent = node.parentElement, scale = parent.getScreenCTM?.();
    if (parent.closest("pre, .wide")) continue;
    for (const word of node.data.matchAll(/(?<!\\S)[-(]*\\d[\\d.,%)]*(?!\\S)/g)) {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const boxes = [...range.getClientRects()];
      const size = parseFloat(getComputedStyle(parent).fontSize) * (scale ? Math.hypot(scale.a, scale.b) : 1);
      if (boxes.length) found.push({text: word[0], right: boxes[0].right, size, lines: new Set(boxes.map((box) => box.top)).size});
    }
  }
  return found;
}"""
FIND_CLIPPED_TEXT_JS = """() => [...document.querySelectorAll("svg text")].filter((text) => {
  const own = text.getBoundingClientRect(), chart = text.closest("svg").getBoundingClientRect();
  return own.left < chart.left - 1 || own.right > chart.right + 1 || own.top < chart.top - 2 || own.bottom > chart.bottom + 2;
}).map((text) => text.textContent)"""
