"""The manual shows what the code really prints, and `make docs` brings it up to date."""

import doctest
import inspect
import re
from typing import get_args

import pytest

import fourfold as ff
from fourfold.cli.app import command_line
from fourfold.errors import ErrorCode
from manual import files
from manual.examples import BLOCK, refreshed, words_of
from manual.pages import GENERATED, PAGES, WRITTEN
from tests.support import ROOT

PUBLIC_FUNCTIONS = [name for name in ff.__all__ if inspect.isfunction(getattr(ff, name))]
# Releases of NumPy differ in their seeded draws, which can turn the last digit of a bound.
INTERVAL_PATTERN = re.compile(r"\((\d\d\.\d)% to (\d\d\.\d)%\)")


def find_interval_bounds(page):
    return [float(limit) for pair in INTERVAL_PATTERN.findall(page) for limit in pair]


@pytest.fixture(scope="module")
def examples_folder(tmp_path_factory):
    files.write(folder := tmp_path_factory.mktemp("examples"))
    return folder


@pytest.mark.parametrize("page", WRITTEN, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(examples_folder, page):
    printed, shown = refreshed(page.read_text(), examples_folder), page.read_text()
    assert INTERVAL_PATTERN.sub("(...)", printed) == INTERVAL_PATTERN.sub("(...)", shown)
    assert find_interval_bounds(printed) == pytest.approx(find_interval_bounds(shown), rel=0.003)


def test_an_example_that_is_out_of_date_or_fails_in_silence_is_found(examples_folder):
    stale = "```console\n$ fourfold plan --budget fpr=1%\n300\n```"
    assert "299 good messages" in refreshed(stale, examples_folder)
    with pytest.raises(AssertionError, match="exits 2"):
        refreshed(stale.replace("1%", "1"), examples_folder)


@pytest.mark.parametrize("page", GENERATED, ids=lambda page: page.name)
def test_the_reference_is_current(page):
    assert page.read_text() == GENERATED[page]()


def test_commands_that_are_shown_without_output_have_real_flags():
    blocks = (text for page in WRITTEN for _, _, text in BLOCK.findall(page.read_text()))
    lines = re.findall(r"(?m)^(?: +- run: )?fourfold ((?:.*\\\n)*.*)", "".join(blocks))
    assert len(lines) > 10
    for name, *arguments in map(words_of, lines):
        command_line().commands[name].make_context(name, arguments)


@pytest.mark.parametrize("name", [*PUBLIC_FUNCTIONS, "Accumulator"])
def test_each_functions_docstring_has_an_example_that_runs(cli, name):
    text = inspect.getdoc(getattr(ff, name))
    example = doctest.DocTestParser().get_doctest(text, {"ff": ff}, name, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried > 0
    assert failed == 0


@pytest.mark.parametrize("command", command_line().commands)
def test_each_command_has_an_example_in_its_help_and_on_its_page(cli, command):
    assert f"\n  fourfold {command}" in cli(command, "--help").out
    assert f"$ fourfold {command}" in (ROOT / "docs" / "commands" / f"{command}.md").read_text()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.parent == ROOT], ids=lambda page: page.name
)
def test_links_from_outside_the_site_lead_somewhere(page):
    for file, anchor in re.findall(r"]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            assert f"# {anchor.replace('-', ' ')}\n" in target.read_text().lower()


def test_every_note_code_is_in_the_manual():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    used = set(re.findall(r'(?:Note\(\s*|code(?:: str = |=))"([a-z-]+)"', source))
    page = (ROOT / "docs" / "reference" / "json.md").read_text()
    table = page.split("## Note codes")[1].split("##")[0]
    used -= set(get_args(ErrorCode))
    assert used == set(re.findall(r"`([a-z-]+)`(?=,| \|\n)", table)) - {"compare", "audit"}
