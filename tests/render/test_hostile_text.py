"""Text from the user's data stays text in every output."""

import csv
import io
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.support import mail, read_csv, status

HOSTILE = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "$\\frac{$ and $x^$",
    "[red]a[/blue] :smile:",
    "a|b ![i](http://x.test) *c* `d`",
    "{x} {0} '\"&amp;",
    "=HYPERLINK(1)",
    "+1+cmd",
    "-2+3",
    "@SUM(1)",
    "\x1b]0;title\x07\x1b[2J\u202e",
]


def make_hostile_csv():
    """Return a table with each hostile text as an id, a subject and a group."""
    text = io.StringIO()
    name = "<b>$x^$"
    rows = (["ham", "spam", n, each, each, each] for n, each in enumerate(HOSTILE))
    header = ["truth", f"{name}_verdict", f"{name}_score", "id", "subject", "group"]
    csv.writer(text).writerows([header, *rows, ["spam", "spam", 1, "", "", ""]])
    return text.getvalue()


@pytest.fixture
def hostile_report(cli, write):
    return lambda *more: cli(
        "report", write(make_hostile_csv()), "--by", "group", "--mistakes", 20, *more
    )


def test_terminal_output_has_no_control_characters(hostile_report):
    text = hostile_report().out
    assert not {"\x1b", "\x07", "\u202e"} & set(text)
    assert HOSTILE[3] in text


def test_an_error_message_has_no_escape_sequences(cli, write):
    ran = cli("report", write(f"truth,verdict\nspam,{HOSTILE[-1]}\n"))
    ran.refused("0;title")
    assert "\x1b" not in ran.err


def test_markdown_output_is_escaped(hostile_report):
    hostile_report("-o", "x.md")
    tokens = MarkdownIt("commonmark").enable("table").parse(Path("x.md").read_text())
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close"}
    assert set(HOSTILE[:-1]) <= {child.content for child in inline}


def test_spreadsheet_formulas_are_escaped(hostile_report, cli, write):
    hostile_report("-o", "x.csv")
    assert {"'" + text for text in HOSTILE[6:10]} <= {row["group"] for row in read_csv("x.csv")}
    message = mail(status("No", -1.5)).replace("message 1", "=1+1")
    cli("extract", write(message, "in/1").parent, "-o", "y.csv")
    [row] = read_csv("y.csv")
    assert (row["subject"], row["spamassassin_score"]) == ("'=1+1", "-1.5")
