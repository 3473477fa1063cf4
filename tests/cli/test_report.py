import json
import os
import pty
from contextlib import redirect_stderr, redirect_stdout

import polars as pl
import pytest
from scipy.stats import beta
from sklearn.metrics import roc_auc_score

import fourfold as ff
from tests.support import DEMO, DEMO_COUNTS, flat, read_csv

BOGOFILTER_COUNTS = ("--tp", 1022, "--fp", 1, "--fn", 394, "--tn", 3133)


def exact_interval(hits, trials):
    """Return Clopper and Pearson's 95% interval."""
    return beta.ppf(0.025, hits, trials - hits + 1), beta.ppf(0.975, hits + 1, trials - hits)


def assert_fits_80_plain_columns(text):
    assert max(map(len, text.splitlines())) <= 80
    assert text.isascii()
    assert "\x1b" not in text


def test_the_demo_has_the_filters_own_counts_and_scikit_learns_aucs(cli):
    filters = cli("demo", "--json").json["filters"]
    assert {name: tuple(entry["counts"].values()) for name, entry in filters.items()} == DEMO_COUNTS
    assert [entry["unsure"] for entry in filters.values()] == [0, 120, 455, 0]
    rows = pl.read_csv(DEMO, infer_schema_length=None)
    for name in DEMO_COUNTS:
        expected = roc_auc_score(rows["truth"] == "spam", rows[f"{name}_score"])
        assert filters[name]["measures"]["auc"]["value"] == pytest.approx(expected), name


def test_the_demo_gives_its_credit_and_caveat_in_80_plain_columns(cli):
    text = cli("demo").out
    assert "Apache SpamAssassin project" in flat(text)
    assert "no ranking of today's filters" in flat(text)
    assert_fits_80_plain_columns(text)


def test_counts_a_file_and_python_give_the_same_summary(cli):
    recall_low, recall_high = exact_interval(1022, 1416)
    precision_low, precision_high = exact_interval(1022, 1023)
    _, fpr_high = exact_interval(1, 3134)
    summary = (
        f"How much spam does it stop?       72.2%  ({recall_low:.1%} to {recall_high:.1%})    1,022 of 1,416\n"
        f"When it says spam, is it right?   99.90% ({precision_low:.2%} to {precision_high:.3%}) 1,022 of 1,023\n"
        f"How much good mail does it lose?  1 in 3,134; it could be as bad as 1 in {1 / fpr_high:.0f}\n"
    )
    assert summary in cli("report", *BOGOFILTER_COUNTS).out
    assert summary in cli("report", DEMO, "--verdict", "bogofilter_verdict").out
    assert summary in str(ff.from_counts(tp=1022, fp=1, fn=394, tn=3133))


def test_parquet_reads_like_csv(cli):
    pl.read_csv(DEMO, infer_schema_length=None).write_parquet("scores.parquet")
    from_csv = cli("report", DEMO, "--json").json
    assert cli("report", "scores.parquet", "--json").json == from_csv


def test_a_threshold_splits_scores_that_have_counts(cli, write):
    path = write("truth,score,count\nspam,5,30\nspam,4.9,10\nham,7,1\nham,0,99\nham,9,0\n")
    entry = cli("report", path, "--threshold", 5, "--json").json["filters"]["filter"]
    assert entry["counts"] == {"tp": 30, "fp": 1, "fn": 10, "tn": 99}


@pytest.mark.parametrize("arguments", [("report", DEMO, "--all"), ("explain",)])
def test_a_pipe_gets_80_plain_columns(cli, arguments):
    assert_fits_80_plain_columns(cli(*arguments).out)


@pytest.fixture
def terminal(monkeypatch):
    """Yield a pseudo-terminal to write to, and a function that reads what it shows."""
    monkeypatch.setenv("TERM", "xterm")
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    screen, device = pty.openpty()
    with os.fdopen(device, "w") as stream:

        def read_screen():
            print("$ exit", file=stream, flush=True)
            shown = b""
            while b"$ exit" not in shown:
                shown += os.read(screen, 65536)
            return shown

        yield stream, read_screen
    os.close(screen)


@pytest.mark.parametrize("no_color", [False, True])
def test_a_terminal_gets_styles_unless_no_color(cli, terminal, monkeypatch, no_color):
    stream, read_screen = terminal
    if no_color:
        monkeypatch.setenv("NO_COLOR", "1")
    with redirect_stdout(stream):
        assert cli("explain", "fpr").code == 0
    shown = read_screen()
    assert b"FP / (FP + TN)" in shown
    assert (b"\x1b[" not in shown) == no_color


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
    assert measures["lr_positive"]["value"] == "inf"
    assert measures["auc"]["value"] is None


def test_more_measures_are_shown_on_request(cli):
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


def test_explain_gives_a_measures_formula_question_and_other_names(cli):
    text = flat(cli("explain", "fallout").out)
    for part in ("FP / (FP + TN)", "How much good mail", "fall_out", "0.10%", "fp_share"):
        assert part in text


def test_a_terminal_shows_progress_and_the_output_stays_clean(cli, terminal):
    stream, read_screen = terminal
    with redirect_stderr(stream):
        ran = cli("report", DEMO, "--score", "rspamd_score", "--json")
    assert b"Counting" in read_screen()
    assert ran.json["unlabelled"] == 0


@pytest.mark.parametrize("name", ["~results.csv", "./~results.csv"])
def test_a_tilde_that_names_no_user_is_part_of_a_name(cli, write, name):
    write("truth,verdict\nspam,spam\nspam,ham\nham,ham\n", "~results.csv")
    assert cli("report", name, "--save-tally", "~tally.parquet", "-o", "~out.md").code == 0
    counts = cli("report", "~tally.parquet", "--json").json["filters"]["filter"]["counts"]
    assert counts == {"tp": 1, "fp": 0, "fn": 1, "tn": 1}


@pytest.mark.parametrize("columns", [("a_score", "b_verdict"), ("b_verdict", "a_score")])
def test_a_filter_with_scores_and_one_with_verdicts_are_both_grouped(cli, columns):
    rows = pl.DataFrame(
        {
            "truth": ["spam", "ham"] * 2,
            "team": ["sales", "sales", "legal", "legal"],
            "date": ["2024-01-05", "2024-01-05", "2024-02-05", "2024-02-05"],
            "a_score": [3, 1] * 2,
            "b_verdict": ["spam", "ham"] * 2,
        }
    )
    rows.select("truth", "team", "date", *columns).write_csv("results.csv")
    assert cli("report", "results.csv", "--by", "team").out.count("legal") == 2
    assert cli("report", "results.csv", "--by", "month", "-o", "page.html").code == 0
