"""Drawing a stratified sheet to label, and the estimates from it once it is filled in."""

import csv
from collections import Counter
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from fourfold.analyses.inputs import validate_options
from fourfold.analyses.report import report
from fourfold.options.commands import REPORT
from fourfold.sources.sheets.codes import RowCode
from fourfold.stats.designs import strata
from fourfold.stats.engine.samples import ANY
from simulations import sheets
from tests.support import DEMO, DEMO_COUNTS, FORMATS, cells, codes, flat, maildir, read_csv, scanned

TRUTH_BY_ID = {row["id"]: row["truth"] for row in read_csv(DEMO)}
RSPAMD_ARGUMENTS = (DEMO, "--score", "rspamd_score")


def write_sheet(rows, name="filled.csv", **dialect):
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return name


@pytest.fixture(scope="module")
def sheets_by_size():
    """The sheets drawn so far. The seed is fixed, so another draw would give the same bytes."""
    return {}


@pytest.fixture
def labelled_sample(cli, sheets_by_size):
    """Gives a function that draws sheet.csv from the demo, and returns its rows with their truths."""

    def filled(size=300):
        if size in sheets_by_size:
            Path("sheet.csv").write_bytes(sheets_by_size[size])
        else:
            assert cli("sample", *RSPAMD_ARGUMENTS, "--size", size, "-o", "sheet.csv").code == 0
            sheets_by_size[size] = Path("sheet.csv").read_bytes()
        return [row | {"truth": TRUTH_BY_ID[row["id"]]} for row in read_csv("sheet.csv")]

    return filled


def test_a_sheet_is_blind_shuffled_and_stratified(labelled_sample):
    row_codes = [RowCode.parse(row["fourfold_code"]) for row in labelled_sample(200)]
    written = read_csv("sheet.csv")
    assert list(written[0]) == ["truth", "id", "folder", "date", "domain", "fourfold_code"]
    assert {row["truth"] for row in written} == {""}
    assert len({row["id"] for row in written}) == 200
    assert [code.row_index for code in row_codes] != sorted(code.row_index for code in row_codes)
    sizes = sorted(Counter((code.flagged, code.stratum_size) for code in row_codes).items())
    assert [drawn for _, drawn in sizes] == [10, 20, 70] * 2
    assert sum(size for (flagged, size), _ in sizes if flagged) == 1222 + 20
    score = {row["id"]: float(row["rspamd_score"]) for row in read_csv(DEMO)}
    # Strata are numbered outwards from the threshold, the delivered ones first.
    bands = [
        [score[r["id"]] for r, c in zip(written, row_codes, strict=True) if c.stratum == n]
        for n in (2, 1, 0, 3, 4, 5)
    ]
    assert all(max(lower) <= min(upper) for lower, upper in pairwise(bands))


def test_every_tied_message_is_as_likely_as_any():
    random, drawn = np.random.default_rng(1), Counter()
    for _ in range(1000):
        _, rows = next(strata.draw_stratified_sample(np.zeros(40), 20, random))
        drawn.update(rows.tolist())
    assert len(drawn) == 40
    assert 25 < min(drawn.values()) < max(drawn.values()) < 80


def test_a_full_census_has_no_sampling_error(labelled_sample):
    result = ff.evaluate(data=write_sheet(labelled_sample(9999)))
    assert cells(result) == DEMO_COUNTS["rspamd"]
    assert result.unsure == sum(row["rspamd_verdict"] == "greylist" for row in read_csv(DEMO))
    assert (result.estimated["fp"].low, result.estimated["fp"].high) == (20, 20)


def test_errors_are_weighted_by_their_strata(labelled_sample, cli):
    rows = labelled_sample()
    row_codes = [(RowCode.parse(row["fourfold_code"]), row["truth"]) for row in rows]
    drawn = Counter(code.stratum for code, _ in row_codes)
    missed = sum(
        c.stratum_size / drawn[c.stratum]
        for c, truth in row_codes
        if truth == "spam" and not c.flagged
    )
    entry = cli("report", write_sheet(rows), "--json").json["filters"]["filter"]
    assert entry["counts"]["fn"] == round(missed)
    assert entry["estimated"]["fn"]["low"] <= 194 <= entry["estimated"]["fn"]["high"]
    assert entry["classes"]["ham"]["measures"]["sensitivity"] == pytest.approx(
        entry["measures"]["specificity"]
    )
    assert "How many good messages were lost?" in cli("report", "filled.csv").out


def join_demo_and_weights(rows):
    """The sheet's rows with the demo's columns, and the weight of each by arithmetic."""
    demo = {row["id"]: row for row in read_csv(DEMO)}
    row_codes = [RowCode.parse(row["fourfold_code"]) for row in rows]
    drawn = Counter(code.stratum for code in row_codes)
    more = ("rspamd_score", "spamprobe_verdict")
    joined = [row | {name: demo[row["id"]][name] for name in more} for row in rows]
    return joined, np.array([code.stratum_size / drawn[code.stratum] for code in row_codes])


def test_a_sheet_is_a_stratified_sample_for_every_command(labelled_sample, cli):
    rows, weight = join_demo_and_weights(labelled_sample(600))
    sheet, is_spam = write_sheet(rows), np.array([row["truth"] == "spam" for row in rows])
    score = np.array([float(row["rspamd_score"]) for row in rows])

    at_three = ff.evaluate(data=sheet, score="rspamd_score", threshold=3)
    assert at_three.counts.tp == pytest.approx(weight[is_spam & (score >= 3)].sum())

    groups = ff.evaluate(data=sheet, by="folder").groups
    in_folder = np.array([row["folder"] == "hard-ham-1" for row in rows])
    assert sum(cells(groups["hard-ham-1"])) == pytest.approx(weight[in_folder].sum())

    tuned = ff.tune(data=sheet, budget="fpr=5%")
    assert weight[~is_spam & (score >= tuned.threshold)].sum() < 0.05 * weight[~is_spam].sum()

    compared = ff.compare(data=sheet, verdict="spamprobe_verdict")
    stopped = np.array([row["spamprobe_verdict"] == "SPAM" for row in rows])
    expected = np.average(stopped[is_spam], weights=weight[is_spam])
    assert compared.filters["spamprobe"]["sensitivity"].value == pytest.approx(expected)
    test = compared.pairs[0].tests["sensitivity"]
    assert test.low < (1222 - 1293) / 1416 < test.high


def test_a_sheet_without_the_columns_for_a_command_is_refused(labelled_sample, cli):
    sheet = write_sheet(labelled_sample())
    cli("tune", sheet).refused("no scores")
    cli("compare", sheet).refused("only one filter")
    cli("report", sheet, "--threshold", 1).refused("score")


def test_the_same_answer_through_xlsx_and_a_sorted_semicolon_file(labelled_sample, cli):
    rows = labelled_sample()
    cli("sample", *RSPAMD_ARGUMENTS, "--size", 300, "-o", "sheet.xlsx")
    book = openpyxl.load_workbook("sheet.xlsx")
    assert book.active.column_dimensions["F"].hidden
    for truth, identity, *_ in book.active.iter_rows(min_row=2):
        truth.value = TRUTH_BY_ID[identity.value].title()
    book.save("sheet.xlsx")
    write_sheet(sorted(rows, key=lambda row: row["id"]), "sorted.csv", delimiter=";")
    answers = [
        ff.evaluate(data=name).to_dict() for name in (write_sheet(rows), "sheet.xlsx", "sorted.csv")
    ]
    assert answers[0] == answers[1] == answers[2]


def test_an_unfinished_sheet_has_wider_intervals_and_says_so(labelled_sample):
    rows = labelled_sample()
    whole = ff.evaluate(data=write_sheet(rows))["sensitivity"]
    half = ff.evaluate(data=write_sheet(rows[:150] + [row | {"truth": ""} for row in rows[150:]]))
    assert half["sensitivity"].high - half["sensitivity"].low > whole.high - whole.low
    assert "sheet-unfinished" in codes(half)


def test_a_sheet_whose_spam_is_mostly_unlabelled_is_not_taken_for_biased(labelled_sample):
    rows = labelled_sample()
    few_flagged = [row | {"truth": ""} if row["truth"] == "spam" else row for row in rows[9:]]
    assert "biased-labels" not in codes(ff.evaluate(data=write_sheet(rows[:9] + few_flagged)))


def test_a_stratum_with_no_label_could_be_all_wrong(labelled_sample):
    rows = labelled_sample()
    # Stratum 5 holds the top 70% of the 1,242 flagged messages.
    unread = [
        row | {"truth": ""} if RowCode.parse(row["fourfold_code"]).stratum == 5 else row
        for row in rows
    ]
    result = ff.evaluate(data=write_sheet(unread))
    assert result.estimated["fp"].high >= 0.7 * 1242
    assert "empty-stratum" in codes(result)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda rows: rows[1:], ["deleted: 1 of 300"]),
        (lambda rows: [*rows, rows[0]], ["duplicated: 1"]),
        (
            lambda rows: [
                rows[0] | {"fourfold_code": rows[0]["fourfold_code"][:-1] + "1"},
                *rows[1:],
            ],
            ["line 2", "damaged"],
        ),
        (lambda rows: [rows[0] | {"fourfold_code": "v4-abc"}, *rows[1:]], ["format 4"]),
        (lambda rows: [rows[0] | {"truth": "maybe"}, *rows[1:]], ["line 2", "leave it empty"]),
        (lambda rows: [row | {"truth": ""} for row in rows], ["no row has a truth"]),
    ],
)
def test_a_damaged_sheet_is_refused(labelled_sample, cli, damage, words):
    cli("report", write_sheet(damage(labelled_sample()))).refused(*words)


def test_a_sheet_is_never_read_as_a_plain_sample_nor_overwritten(labelled_sample, cli):
    sheet = write_sheet(labelled_sample())
    for arguments in (
        ("compare", DEMO),
        ("report", DEMO),
        ("report", "--weight", "id"),
        ("extract", "-o", "x.csv"),
        ("sample", "--size", 9, "-o", "x.csv"),
    ):
        cli(*arguments, sheet).refused("strata")
    cli("report", sheet, "--unsure-as", "spam").refused("when it was drawn")
    cli("extract", DEMO, "--truth-from", sheet, "-o", "x.csv").refused("strata")
    with pytest.raises(ff.InputError, match="cannot be added"):
        ff.evaluate(data=sheet) + ff.evaluate(data=sheet)
    cli("sample", *RSPAMD_ARGUMENTS, "--size", 9, "-o", sheet).refused("never overwritten")
    cli("report", DEMO, "-o", sheet).refused("never overwritten")


def test_a_sheet_from_a_log_gives_each_messages_place(cli):
    ran = cli("sample", FORMATS / "rspamd/rspamd.log", "--size", 4, "-o", "log.csv")
    assert "how tight the answer will be" in flat(ran.out)
    assert ["rspamd.log:" in row["place"] for row in read_csv("log.csv")] == [True] * 4


def test_verdicts_alone_give_two_strata_and_a_subject_never_becomes_a_formula(cli, write):
    table = write("verdict,subject\n" + "spam,=1+1\nham,=1+1\n" * 50)
    found = cli("sample", table, "--size", 40, "-o", "plain.xlsx", "--json").json
    assert [(s["size"], s["drawn"]) for s in found["strata"]] == [(50, 20)] * 2
    assert openpyxl.load_workbook("plain.xlsx").active["C2"].data_type == "s"


@pytest.mark.parametrize("spam_share", [0.7, 0.1])
def test_the_intervals_from_a_sheet_cover_the_true_values(spam_share):
    assert min(sheets.sheets(80, [("rspamd", spam_share, 500, None, None)]).values()) >= 0.9


@pytest.mark.parametrize(("focus", "flagged"), [("lost", 170), ("missed", 30), (None, 100)])
def test_a_focus_gives_one_predicted_class_most_of_the_labels(tmp_path, focus, flagged):
    drawn = ff.sample(DEMO, score="rspamd_score", size=200, focus=focus, output=tmp_path / "s.csv")
    found = drawn.to_dict()["strata"]
    assert sum(stratum["drawn"] for stratum in found if stratum["flagged"]) == flagged
    assert sum(stratum["drawn"] for stratum in found if not stratum["flagged"]) == 200 - flagged


def test_the_outlook_gives_both_widths_and_what_a_focus_costs(cli, write):
    table = write("verdict\n" + "spam\nham\n" * 50_000)
    ran = cli("sample", table, "--size", 600, "--focus", "lost", "-o", "s.csv", "--json")
    none_wrong = ran.json["outlook"][0]
    # With no error in n labels the bound is 1 - 0.025^(1/n), and the classes are equally large.
    assert none_wrong["fpr_high"] == pytest.approx(1 - 0.025 ** (1 / 510), rel=0.06)
    assert 1 - none_wrong["sensitivity_low"] == pytest.approx(1 - 0.025 ** (1 / 90), rel=0.08)
    assert "Without it" in flat(
        cli("sample", table, "--size", 60, "--focus", "lost", "-o", "t.csv").out
    )


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=10), st.integers(40, 600))
def test_labels_follow_square_root_allocation(sizes, labels):
    labels = min(labels, sum(sizes))
    shares = np.array(strata.allocate_labels(labels, sizes))
    assert shares.sum() == labels
    assert (np.minimum(sizes, 2) <= shares).all()
    assert (shares <= sizes).all()
    if (free := (shares > 2) & (shares < sizes)).any():
        roots = np.sqrt(sizes)[free]
        assert shares[free] == pytest.approx(shares[free].sum() * roots / roots.sum(), abs=2)


@pytest.mark.parametrize(
    "hint", ["spamprobe_verdict", "spamprobe_score", "truth", "folder", "date"]
)
@pytest.mark.parametrize("size", [2, 9, 300, 9999])
def test_any_hint_stays_out_of_the_sheet_and_leaves_the_totals_whole(cli, hint, size):
    ran = cli(
        "sample", *RSPAMD_ARGUMENTS, "--strata", hint, "--size", size, "-o", "s.csv", "--json"
    )
    rows = read_csv("s.csv")
    assert list(rows[0]) == [
        name
        for name in ("truth", "id", "folder", "date", "domain", "fourfold_code")
        if name != hint or name == "truth"
    ]
    assert len(rows) == min(size, 4550)
    assert {row["truth"] for row in rows} == {""}
    assert sum(each["size"] for each in ran.json["strata"]) == 4550
    counts = ff.evaluate(
        data=write_sheet([row | {"truth": TRUTH_BY_ID[row["id"]]} for row in rows])
    ).counts
    assert (counts.tp + counts.fp, counts.fn + counts.tn) == (1242, 3308)
    if hint == "truth" and size == 300:  # each stratum is then all right or all wrong
        assert (counts.fp, counts.fn) == (20, 194)


def test_disagreements_get_more_of_the_labels_however_the_hint_is_spelled(cli, write):
    rows = "spam,Spam\nspam,yes\n" * 4950 + "spam, HAM\n" * 100 + "ham,ham\n" * 500
    table = write("verdict,llm_verdict\n" + rows)
    found = cli("sample", table, "--strata", "llm_verdict", "--size", 220, "-o", "s.csv", "--json")
    assert [tuple(each.values()) for each in found.json["strata"]] == [
        (False, 500, 110, "ham"),
        (True, 100, 10, "ham"),
        (True, 9900, 100, "spam"),
    ]


def test_a_hint_with_a_value_for_every_row_is_refused(cli, tmp_path):
    pl.select(id=pl.int_range(30_000), verdict=pl.lit("spam")).write_csv(tmp_path / "t.csv")
    cli("sample", "t.csv", "--strata", "id", "--size", 9, "-o", "s.csv").refused("20,000 values")


def test_filing_is_the_hint_of_a_mail_root(cli, tmp_path):
    maildir(tmp_path / "vmail/a", *(scanned(9 if n < 3 else 1, n) for n in range(40)))
    junk = (
        scanned(1 if n < 42 else 9, n).replace("Subject: ", "Subject: [SPAM] ")
        for n in range(40, 80)
    )
    maildir(tmp_path / "vmail/a/.Junk", *junk)
    ran = cli("sample", "--mailboxes", "vmail", "--size", 20, "-o", "s.csv", "--json")
    sizes = {(s["flagged"], s["hint"]): s["size"] for s in ran.json["strata"]}
    assert sizes == {(False, "ham"): 37, (False, "spam"): 2, (True, "ham"): 3, (True, "spam"): 38}
    rows = read_csv("s.csv")
    assert not {"filed", "folder", "fourfold_stratum"} & set(rows[0])
    assert {row["subject"].split()[0] for row in rows} == {"message"}


def test_a_perfect_hint_is_not_treated_as_ground_truth(cli):
    """If each stratum were assumed to hold one class, most could contain no unsampled error."""
    cli("sample", *RSPAMD_ARGUMENTS, "--strata", "truth", "--size", 100, "-o", "s.csv")
    rows, _ = join_demo_and_weights(
        [row | {"truth": TRUTH_BY_ID[row["id"]]} for row in read_csv("s.csv")]
    )
    settings = validate_options(
        REPORT, {"threshold": 8.5}, data=write_sheet(rows), score="rspamd_score"
    )
    [result] = report(settings).results
    assert set(result.cases.constraints.truth) == {ANY}


@pytest.mark.parametrize(("hint", "most"), [(None, 0.8), ("99% right", 0.6), ("misleading", 1)])
def test_a_targeted_sample_narrows_the_interval_and_keeps_coverage(hint, most):
    covered, width = sheets.reviews("rspamd", 0.7, 600, "lost", hint, 40)["fpr"]
    assert covered >= 0.9
    assert width < most * 0.0338  # the mean width in release 1.0.0, which had no focus


def test_the_strictest_budget_that_is_offered_gives_a_threshold(cli):
    score = np.concatenate([np.linspace(0, 3, 3000), np.linspace(1, 12, 400)])
    rows = pl.DataFrame({"truth": ["ham"] * 3000 + ["spam"] * 400, "score": score})
    rows = rows.with_columns(verdict=pl.col("score") >= 6).with_row_index("id")
    ff.sample(rows.drop("truth"), size=200, output="sheet.csv")
    sheet = pl.read_csv("sheet.csv").drop("truth").join(rows.select("id", "truth"), "id")
    tune = partial(ff.tune, data=rows.drop("truth"), truth_from=sheet)
    [choice] = tune(budget="fpr=0.01%").to_dict()["filters"]["filter"]["budgets"]
    assert tune(budget=f"fpr={1.01 * choice['certifiable']:.5f}").threshold is not None
