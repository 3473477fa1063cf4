import json
import os
import pty
import subprocess
import sys

import polars as pl
import pytest

import fourfold as ff
from tests.support import DEMO, DEMO_COUNTS, flat, read_csv

BOGOFILTER_COUNTS = ("--tp", 1022, "--fp", 1, "--fn", 394, "--tn", 3133)
EXPECTED_SUMMARY = """\
How much spam does it stop?       72.2%  (69.8% to 74.5%)    1,022 of 1,416
When it says spam, is it right?   99.90% (99.46% to 99.998%) 1,022 of 1,023
How much good mail does it lose?  1 in 3,134; it could be as bad as 1 in 563
"""


def test_the_demo_counts_what_the_filters_did(cli):
    filters = cli("demo", "--json").json["filters"]
    assert {name: tuple(f["counts"].values()) for name, f in filters.items()} == DEMO_COUNTS
    assert [entry["unsure"] for entry in filters.values()] == [0, 120, 455, 0]
    areas = [round(entry["measures"]["auc"]["value"], 4) for entry in filters.values()]
    assert areas == [0.9548, 0.9925, 0.9992, 0.9980]


def test_the_demo_gives_its_credit_and_caveat(cli):
    text = flat(cli("demo").out)
    assert "Apache SpamAssassin project" in text
    assert "no ranking of today's filters" in text


def test_the_same_answers_from_counts_a_file_and_python(cli):
    assert EXPECTED_SUMMARY in cli("report", *BOGOFILTER_COUNTS).out
    assert EXPECTED_SUMMARY in cli("report", DEMO, "--verdict", "bogofilter_verdict").out
    assert EXPECTED_SUMMARY in str(ff.from_counts(tp=1022, fp=1, fn=394, tn=3133))


def test_parquet_reads_like_csv(cli):
    pl.read_csv(DEMO, infer_schema_length=None).write_parquet("scores.parquet")
    from_csv = cli("report", DEMO, "--json").json
    assert cli("report", "scores.parquet", "--json").json == from_csv


def test_scores_with_a_threshold_and_counts(cli, write):
    path = write("truth,score,count\nspam,5,30\nspam,4.9,10\nham,7,1\nham,0,99\nham,9,0\n")
    entry = cli("report", path, "--threshold", 5, "--json").json["filters"]["filter"]
    assert entry["counts"] == {"tp": 30, "fp": 1, "fn": 10, "tn": 99}


@pytest.mark.parametrize("arguments", [("demo",), ("report", DEMO, "--all"), ("explain",)])
def test_a_pipe_gets_80_plain_columns(cli, arguments):
    text = cli(*arguments).out
    assert max(map(len, text.splitlines())) <= 80
    assert text.isascii()
    assert "\x1b" not in text


@pytest.mark.parametrize(("no_color", "styled"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_styles_unless_no_color(no_color, styled):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "fourfold", "explain", "fpr"]
    subprocess.run(command, stdout=theirs, env={"TERM": "xterm", **no_color}, check=True)
    assert (b"\x1b[" in os.read(ours, 65536)) == styled


def test_every_format_has_the_same_figures(cli, tmp_path):
    printed = cli("report", *BOGOFILTER_COUNTS, "--json", "-o", "x.json").json
    assert json.loads((tmp_path / "x.json").read_text()) == printed
    cli("report", *BOGOFILTER_COUNTS, "-o", "x.csv")
    rows = {row["measure"]: row for row in read_csv("x.csv")}
    assert float(rows["sensitivity"]["value"]) == 1022 / 1416
    for key, estimate in printed["filters"]["filter"]["measures"].items():
        assert float(rows[key]["low"]) == estimate["low"]
    cli("report", *BOGOFILTER_COUNTS, "-o", "x.md")
    assert "**72.2%** (69.8% to 74.5%) 1,022 of 1,416" in (tmp_path / "x.md").read_text()


def test_json_spells_infinity_and_undefined(cli):
    ran = cli("report", "--tp", 5, "--fp", 0, "--fn", 1, "--tn", 9, "--measure", "auc", "--json")
    measures = ran.json["filters"]["filter"]["measures"]
    assert (measures["lr_positive"]["value"], measures["auc"]["value"]) == ("inf", None)


def test_more_measures_on_request(cli):
    assert "lr_positive" not in cli("report", *BOGOFILTER_COUNTS).out
    assert "lr_positive" in cli("report", *BOGOFILTER_COUNTS, "--all").out
    assert "tcr@9" in cli("report", *BOGOFILTER_COUNTS, "--measure", "tcr@9").out


def test_custom_labels_appear_in_the_report_text(cli, write):
    ran = cli("report", write("truth,verdict\nfraud,fraud\nfair,fraud\n"), "--positive", "fraud")
    assert 'Share of "fair" that was flagged' in ran.out
    assert "spam" not in ran.out


def test_a_warning_goes_to_standard_error(cli, write):
    ran = cli("report", write("truth,verdict\nspam,\nham,ham\n"), "--json")
    assert ran.json["filters"]["filter"]["unscanned"] == 1
    assert "1 message unscanned" in ran.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["result.csv"], ["no such file", 'Did you mean "results.csv"']),
        (["results.csv", "--verdict", "verdikt"], ["results.csv", 'Did you mean "verdict"']),
        (["results.csv", "--measure", "recal"], ['Did you mean "recall"']),
        (["results.csv", "--interval", "wilsen"], ["--interval", 'Did you mean "wilson"']),
        (["results.csv", "--level", "95"], ["--level", "Did you mean 95%"]),
        (["results.csv", "--threshold", "5"], ["no scores"]),
        (["results.csv", "-o", "results.csv"], ["this is an input"]),
        (["results.csv", "-o", "x.pdf"], ['".json"']),
        ([DEMO, "--truth", "id"], ['column "id"', "looks like an id"]),
        (["--tp", "-1", "--fp", "1", "--fn", "1"], ["--tp: -1 is not a count"]),
        (["--tp", "1.5", "--fp", "1", "--fn", "1"], ["whole number"]),
        (["--tp", "1", "--fp", "1"], ["--fn"]),
        ([], ["nothing to evaluate"]),
    ],
)
def test_bad_input_is_reported_as_an_error(cli, write, arguments, words):
    write("truth,verdict\nspam,spam\n")
    cli("report", *arguments).refused(*words)


def test_an_unknown_label_is_reported_with_its_location(cli, write):
    path = write('truth,verdict,subject\nspam,spam,"two\nlines"\nspma,ham,x\n')
    cli("report", path).refused('line 4, column "truth"', 'Did you mean "spam"')


def test_an_internal_error_exits_3(cli, monkeypatch):
    monkeypatch.setattr("fourfold.analyses.explain.explain", lambda *_: 1 / 0)
    assert cli("explain").code == 3


def test_explain(cli):
    text = flat(cli("explain", "fallout").out)
    for part in ("FP / (FP + TN)", "How much good mail", "fall_out", "0.10%", "fp_share"):
        assert part in text


def test_a_terminal_shows_progress_and_the_output_stays_clean():
    ours, theirs = pty.openpty()
    command = [
        sys.executable,
        "-m",
        "fourfold",
        "report",
        DEMO,
        "--score",
        "rspamd_score",
        "--json",
    ]
    ran = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, env={"TERM": "xterm"})
    assert b"Counting" in os.read(ours, 65536)
    assert json.loads(ran.stdout)["unlabelled"] == 0


@pytest.mark.parametrize("name", ["~results.csv", "./~results.csv"])
def test_a_tilde_that_names_no_user_is_part_of_a_name(cli, write, name):
    write("truth,verdict\nspam,spam\nspam,ham\nham,ham\n", "~results.csv")
    assert cli("report", name, "--save-tally", "~tally.parquet", "-o", "~out.md").code == 0
    counts = cli("report", "~tally.parquet", "--json").json["filters"]["filter"]["counts"]
    assert counts == {"tp": 1, "fp": 0, "fn": 1, "tn": 1}


@pytest.mark.parametrize("header", ["a_score,b_verdict", "b_verdict,a_score"])
def test_groups_of_filters_with_and_without_verdicts(cli, write, header):
    cells = {"a_score": ["3", "1"], "b_verdict": ["spam", "ham"]}
    lines = [
        ",".join([truth, team, month, *(cells[name][at] for name in header.split(","))])
        for team, month in (("sales", "2024-01-05"), ("legal", "2024-02-05"))
        for at, truth in enumerate(["spam", "ham"])
    ]
    path = write("\n".join([f"truth,team,date,{header}", *lines]))
    assert cli("report", path, "--by", "team").out.count("legal") == 2
    assert cli("report", path, "--by", "month", "-o", "page.html").code == 0
