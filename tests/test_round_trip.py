"""What fourfold writes, it reads back with the same counts and names."""

import re
from pathlib import Path

import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import fourfold as ff
from fourfold.sources.disk.files import InputFile
from fourfold.sources.guards import escape_formula, unescape_formula
from fourfold.sources.tables.formats import TableOptions, open_table_file
from tests.support import DATA, DEMO, cells

AWKWARD_STRINGS = [
    *("+", "-", "=1+1", "@a", "'+", "''=a", "'a", "-1,5", "a,b", "a;b", 'a"b', '"', "a\nb", "a\rb"),
    *("\x1b[2J", "a\x00b", "\x9b", "<U+001B>", "<U+", "\ufffe", "\u202e", "sum", "Total", "truth", "score"),
]  # fmt: skip
CELL_TEXT = st.one_of(
    st.sampled_from(AWKWARD_STRINGS), st.text(st.characters(codec="utf-8"), min_size=1, max_size=4)
)
GROUP_COLUMN_NAMES = [
    "month",
    "week",
    "count",
    "verdict",
    "label",
    "a_score",
    "campaign",
    "filter",
    "+",
    "^a$",
]
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe]")


@given(CELL_TEXT)
def test_formula_escaping_is_reversible(text):
    assert unescape_formula(escape_formula(text)) == text
    assert not CONTROL_CHARACTERS.search(escape_formula(text))


def run_report(cli, *arguments):
    ran = cli("report", *arguments, "--json")
    assert ran.code == 0, ran.err
    return list(ran.json["filters"].values())


@settings(max_examples=25)
@given(
    st.lists(st.tuples(CELL_TEXT, CELL_TEXT), min_size=2, max_size=5),
    st.sampled_from(GROUP_COLUMN_NAMES),
    st.sampled_from([".csv", ".parquet"]),
)
def test_tallies_extracts_and_json_round_trip(cli, rows, by, ending):
    labels, groups = zip(*rows, strict=True)
    frame = pl.DataFrame({"y_true": labels, "y_pred": [*labels[1:], labels[0]], "group": groups})
    frame.write_parquet("rows.parquet")
    frame.rename({"group": by}).write_parquet("named.parquet")
    columns = ("--truth=y_true", "--verdict=y_pred", "--count", "", "--cluster", "", "--by", by)
    outputs = ("--save-tally", f"tally{ending}", "-o", "r.json", "--json")
    first = cli("report", "named.parquet", *columns, *outputs)
    assume(first.code != 2)
    [entry] = first.json["filters"].values()
    assert run_report(cli, f"tally{ending}", "--by", by) == [entry]
    assert cli("extract", "rows.parquet", "-o", f"all{ending}").code == 0
    assert run_report(cli, f"all{ending}", "--by", "group") == [entry]
    loaded = ff.load("r.json")
    assert list(loaded.groups) == list(entry["groups"])
    assert loaded.to_dict() == first.json
    if ending == ".csv":
        for name in ("all.csv", "tally.csv"):
            assert not CONTROL_CHARACTERS.search(Path(name).read_bytes().decode())


@settings(max_examples=15)
@given(st.lists(CELL_TEXT, min_size=2, max_size=6), st.sampled_from(["sheet.csv", "sheet.xlsx"]))
def test_sheets_round_trip(cli, subjects, name):
    Path(name).unlink(missing_ok=True)
    subjects = [subject + "." for subject in subjects]
    ff.sample({"verdict": ["spam"] * len(subjects), "subject": subjects}, size=9, output=name)
    sheet = open_table_file(InputFile(name), TableOptions())
    found = sheet.lazy({"subject": "subject"}).collect()["subject"]
    assert sorted(text.strip() for text in found) == sorted(text.strip() for text in subjects)


def test_an_extract_has_decimal_points_and_the_usual_names(cli, write):
    cli("extract", write("gold;pred;score\nspam;spam;7,125\nham;spam;-1,5\n"), "-o", "out.csv")
    assert cells(ff.evaluate(data="out.csv")) == (1, 1, 0, 0)
    assert ff.evaluate(data="out.csv").thresholds()["threshold"].to_list() == [7.125, -1.5]


def test_a_loaded_result_has_the_figures_that_were_saved(tmp_path):
    result = ff.compare(data=DEMO, by="folder", measure="tcr@9")
    result.save(tmp_path / "r.json")
    loaded = ff.load(tmp_path / "r.json")
    assert (loaded.pairs, loaded.ranking) == (result.pairs, result.ranking)
    from_file, computed = loaded.filters["rspamd"], result.filters["rspamd"]
    for member in ("measures", "counts", "matrix"):
        assert getattr(from_file, member) == getattr(computed, member)
    assert from_file.name == "rspamd"
    assert from_file.groups["hard-ham-1"]["recall"] == computed.groups["hard-ham-1"]["recall"]
    assert (type(loaded), type(from_file)) == (ff.Comparison, ff.Evaluation)
    assert loaded.to_frame().equals(result.to_frame())
    assert from_file.to_frame().equals(computed.to_frame())
    assert str(loaded).startswith("Saved results of") and loaded.answer == result.answer


def meets_requirement(result, requirement):
    try:
        result.require(requirement)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize(
    ("more", "limits"),
    [
        # No error in 300 has the one-sided bound 1 - 0.05 ** (1 / 300), which is 0.994%.
        ({}, {"fpr<=1%": True, "fpr<=0.99%": False, "fp<=0": True}),
        ({"verdict": ["ham", "spam", None]}, {"fpr<=1%": False, "fpr<=9%": True, "fp<=0": False}),
        ({"sample_weight": [2, 1, 2]}, {"fpr<=0.9%": False, "fpr<=5%": True}),
    ],
    ids=["plain", "unscanned", "weighted"],
)
def test_a_loaded_result_meets_the_requirements_that_the_computed_one_does(tmp_path, more, limits):
    rows = {
        "truth": ["ham", "spam", "ham"],
        "verdict": ["ham", "spam", "ham"],
        "count": [290, 90, 10],
    }
    result = ff.evaluate(data=rows | more)
    result.save(tmp_path / "r.json")
    for each in (result, ff.load(tmp_path / "r.json")):
        assert {limit: meets_requirement(each, limit) for limit in limits} == limits


@pytest.mark.parametrize("classes", ["01", "abc"])
def test_a_loaded_result_draws_what_the_file_holds_and_refuses_the_rest(tmp_path, classes):
    truth = list(classes * 20)
    score = range(len(truth)) if len(classes) == 2 else None
    result = ff.evaluate(truth, sorted(truth), score=score, by=["x", "y"] * (len(truth) // 2))
    result.save(tmp_path / "r.json")
    loaded = ff.load(tmp_path / "r.json")
    for plot in ("plot_matrix", "plot_measure"):
        from_file, computed = (
            [t.get_text() for t in getattr(r, plot)().texts] for r in (loaded, result)
        )
        assert from_file == computed != []
    assert loaded.classes[classes[0]].counts == result.classes[classes[0]].counts
    for needs_rows in (loaded.plot_roc, loaded.roc, lambda: loaded + loaded):
        with pytest.raises(ff.InputError, match="saved result"):
            needs_rows()


TWO_RUNS = [{"id": ["a", "b"], "verdict": [first, "ham"]} for first in ("ham", "spam")]
VENDORS = "vendor,recall,fp_rate\nA,80%,0.1%\nB,90%,0.2%\n"
SCORED = {"truth": [0] * 400 + [1] * 100, "score": range(500)}
DATED = {"id": ["a", "b"], "date": ["2025-01-01"] * 2, "verdict": ["spam", "ham"]}
OTHER_COMMANDS = {
    "tune": (lambda _: ff.tune(data=SCORED, budget="fpr=1%"), ["threshold"]),
    "audit": (
        lambda _: ff.audit(
            claim="sensitivity=94.0%", fp_rate="0.1%", spam_count=1000, ham_count=1000
        ),
        ["consistent", "readings"],
    ),
    "vendors": (lambda folder: ff.audit(vendors=folder / "vendors.csv"), []),
    "diff": (lambda _: ff.diff(*TWO_RUNS), ["changes", "messages"]),
    "plan": (lambda _: ff.plan(budget="fpr=0.1%"), ["ham_needed", "spam_needed"]),
    "sample": (
        lambda folder: ff.sample(DATED, size=2, output=folder / "sheet.csv"),
        ["size", "messages"],
    ),
    "watch": (
        lambda folder: ff.watch(DATED, history=folder / "h"),
        ["messages", "added", "alarms"],
    ),
}


@pytest.mark.filterwarnings("ignore::fourfold.FourfoldWarning")
@pytest.mark.parametrize("command", OTHER_COMMANDS)
def test_every_result_loads_as_the_class_that_was_computed(tmp_path, command):
    compute, members = OTHER_COMMANDS[command]
    (tmp_path / "vendors.csv").write_text(VENDORS)
    result = compute(tmp_path)
    result.save(tmp_path / "r.json")
    loaded = ff.load(tmp_path / "r.json")
    assert (type(loaded), loaded.to_dict()) == (type(result), result.to_dict())
    for member in ("answer", "notes", *members):
        assert getattr(loaded, member) == getattr(result, member)
    assert loaded.answer.split()[0] in str(loaded)
    if command != "watch":  # Its JSON holds no daily counts.
        assert loaded.to_frame().equals(result.to_frame())


def test_a_saved_result_that_was_edited_is_refused(tmp_path):
    (tmp_path / "r.json").write_text('{"format": 1, "version": "2.0.0", "vendors": {"A": 3}}')
    (tmp_path / "s.json").write_text('{"format": 1, "version": "2.0.0", "filters": 3}')
    for name in ("r.json", "s.json"):
        with pytest.raises(ff.InputError, match="changed after"):
            ff.load(tmp_path / name)


def test_a_tally_keeps_groups_by_two_periods(tmp_path, cli):
    # Monday 29 January 2024 begins a week that lies in two months.
    days = ["2024-01-30", "2024-02-01", "2024-02-02", "2024-02-06"]
    rows = "".join(f"ham,ham,{day}\n" for day in days)
    (tmp_path / "a.csv").write_text(f"truth,verdict,date\n{rows}spam,spam,{days[0]}\n")
    cli("report", tmp_path / "a.csv", "--by=week", "--by=month", "--save-tally", tmp_path / "t.csv")
    groups = ff.evaluate(data=tmp_path / "t.csv", by=["week", "month"]).groups
    assert {key: group.counts.tn for key, group in groups.items()} == {
        ("2024-01-29", "2024-01"): 1,
        ("2024-01-29", "2024-02"): 2,
        ("2024-02-05", "2024-02"): 1,
    }


def test_what_release_1_saved_loads():
    assert ff.load(DATA / "released" / "report-1.json")["recall"].value == 1083 / 1416


def test_loading_a_table_points_to_evaluate():
    with pytest.raises(ff.InputError, match="evaluate"):
        ff.load(DEMO)
