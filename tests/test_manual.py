"""Every example in the manual runs, in a folder that holds the files it names."""

import re
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest

from docs import options, products
from fourfold.cli.app import command_line
from simulations.rescoring import corpus
from tests.support import DEMO, FORMATS, ROOT, mail, status

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def examples(cli, write):
    shutil.copy(DEMO, "results.csv")
    shutil.copy(FORMATS / "spamassassin" / "spamd.log", "spamd.log")
    rows = pl.read_csv(DEMO, infer_schema=False)
    corpus().rename(lambda name: name if name == "truth" else f"spamassassin_{name}").write_csv(
        "hits.csv"
    )
    for file, name in (("old.csv", "spamassassin"), ("new.csv", "rspamd")):
        rows.select("id", "truth", verdict=f"{name}_verdict").write_csv(file)
    for path in (FORMATS / "spamassassin" / "report_safe_0").iterdir():
        write(path.read_bytes(), f"{'Inbox' if path.name[3:6] == 'ham' else 'Junk'}/{path.name}")
    for number in range(300):
        write(mail(status("No", number % 4), number=number), f"Inbox/{number}")
    shutil.copytree("Inbox", "vmail/example.org/a/cur")
    shutil.copytree("Junk", "vmail/example.org/a/.Junk/cur")
    write("id,truth\nsample03.7f3a@example.org,spam\n", "labels.csv")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples(examples, cli, page):
    names = {}
    for language, file, text in BLOCK.findall(page.read_text()):
        if language == "csv":
            Path(file).write_text(text)
        elif language == "python":
            exec(text, names)
        else:
            for line in text.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                ran = cli(*arguments)
                assert (program, ran.code) == ("fourfold", 0), f"{line}\n{ran.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            assert f"# {anchor.replace('-', ' ')}\n" in target.read_text().lower()


@pytest.mark.parametrize("command", command_line().commands)
def test_each_commands_help_has_an_example(cli, command):
    assert f"\n  fourfold {command}" in cli(command, "--help").out


def test_every_note_code_is_in_the_manual():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    used = set(re.findall(r'(?:Note\(\s*|code(?:: str = |=))"([a-z-]+)"', source))
    table = (ROOT / "docs" / "json.md").read_text().split("## Note codes")[1].split("##")[0]
    assert used == set(re.findall(r"`([a-z-]+)`(?=,| \|\n)", table)) - {"compare", "audit"}


def test_the_tables_of_options_and_products_are_current():
    assert (ROOT / "docs" / "products.md").read_text() == products.page()
    assert (ROOT / "docs" / "options.md").read_text() == options.page()
