"""Predictions as other tools save them. Each file holds the same ten items."""

import json
import os
import zipfile

import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from tests.sources.test_truths import RIGHT, TRUTH, VERDICT, lines
from tests.support import cells, codes, flat, warned
from tests.test_advice_in_errors import table

FRAME = pd.DataFrame({"truth": TRUTH, "verdict": VERDICT})
# In a template for a row, t and v are the truth and the verdict as numbers, T and V as words, and n
# is the number of the row.
CLEAN_CSV = table("truth,verdict", "{T},{V}")
CSV_HALVES = CLEAN_CSV.splitlines(True)[1:6], CLEAN_CSV.splitlines(True)[6:]


def concatenate_halves(second_header, line_end="\n"):
    second = (second_header + "\n" + "".join(CSV_HALVES[1])).replace("\n", line_end)
    return "truth,verdict\n" + "".join(CSV_HALVES[0]) + second


@pytest.mark.parametrize(
    "text",
    [
        *(FRAME.to_json(orient=way) for way in ("columns", "records", "index", "split", "table")),
        FRAME.to_json(orient="records", indent=2),
        json.dumps({"model": "m", "predictions": FRAME.to_dict("records")}, indent=1),
        json.dumps(FRAME.to_dict("list")),
        FRAME.to_json(orient="records", lines=True).replace("\n{", "\n\ufeff{"),
        table("text\ttruth\tverdict", '"A" <a@b>\t{t}\t{v}'),
        table("text\ttruth\tverdict", '"open\t"{T}"\t{V}'),
        table("text\ttruth\tverdict", '"two\nlines, and a\ttab ""{n}"""\t{t}\t{v}'),
        table('"truth"\t"verdict"', '"{n}"\t"{T}"\t"{V}"'),
        table('"truth" "verdict"', '"{n}" "{T}" "{V}"'),
        table("truth,verdict", "row{n},{t},{v}"),
        *(concatenate_halves(header) for header in ("\ufefftruth,verdict", '"truth","verdict"')),
        concatenate_halves('\ufeff"truth",verdict', "\r\n"),
        concatenate_halves("truth,verdict", "\r\n"),
        *(
            table(header, "{t},{v}")
            for header in ("gold,pred", "Reference,.pred_class", "true,yhat")
        ),
        table("label,target,prediction", "{t},sales,{v}"),
        table("gold,pred,score", "{t},{v},{n}"),
        *(
            table("truth,verdict", row)
            for row in ("{T},__label__{V}", "{t},tensor({v})", "[{t}],{v}")
        ),
        table("truth,verdict", "{t},{v}", "-100,1", "None,0", "\\N,1"),
        '"","truth","verdict","Freq"\n"1",1,1,3\n"2",0,1,2\n"3",1,0,1\n"4",0,0,4\n',
        table("truth,verdict,Freq", "{t},{v},440"),
    ],
    ids=lambda text: ascii(text[:40]),
)
def test_an_unambiguous_file_gives_the_same_result_as_the_clean_file(write, text):
    assert cells(ff.evaluate(data=write(text, "file"))) == RIGHT


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (concatenate_halves("verdict,truth"), ["line 7", "another header"]),
        (concatenate_halves("Truth,Verdict"), ["line 7", "another header"]),
        (table("a,truth,verdict", "x,{t},{v}", 'say "a, b" now,1,1'), ["line 12", "4 cells"]),
        (table("id,truth,verdict", "{n},{t},{v},1"), ["line 2", "4 cells"]),
        ('{"truth": [1, 0], "verdict": [1]}', ['"truth" has 2 values']),
        ("[[1, 0], [0, 0], [1, 1]]", ["no names"]),
        ('[{"truth": 1,\n"verdict"}]', ["line 2", "not valid JSON"]),
        ('{"format": 1, "version": "1", "settings": {}}', ["fourfold.load"]),
        ("Jan  6 09:00:00 mx cron[1]: started\n", ["system log"]),
    ],
    ids=lambda each: ascii(each[:30]),
)
def test_an_ambiguous_or_malformed_file_is_refused_with_the_cause(cli, write, text, words):
    cli("report", write(text, "file")).refused(*words)


def test_none_and_minus_100_stay_classes_where_they_may_be():
    assert len(ff.evaluate(["None", "mild", "bad"], ["None", "bad", "bad"]).classes) == 3
    assert len(ff.evaluate([0, 1, -100], [0, 1, 1], labels=[0, 1, -100]).classes) == 3


@pytest.mark.parametrize(
    "date", ["20250314T093000Z", "20250314093000", "2025031409", "20250314_0930"]
)
def test_compact_dates_are_parsed(date):
    result = ff.evaluate(data={"truth": [1], "verdict": [1], "date": [date]}, by="day")
    assert list(result.groups) == ["2025-03-14"]


@pytest.mark.parametrize("partition_by", [None, "verdict"])
def test_a_folder_of_parquet_parts_is_read(write, tmp_path, partition_by):
    frame = pl.DataFrame(FRAME)
    write("", "table/_SUCCESS")
    if partition_by:
        for (value,), part in frame.group_by(partition_by):
            part.drop(partition_by).write_parquet(write("", f"table/verdict={value}/0.parquet"))
    else:
        for at, part in enumerate(frame.iter_slices(4)):
            part.write_parquet(tmp_path / f"table/part-{at}.snappy.parquet")
    assert cells(ff.evaluate(data=tmp_path / "table")) == RIGHT


def test_a_matrix_needs_no_row_labels(write):
    assert cells(ff.evaluate(data=write("spam,ham\n3,1\n2,4\n"), matrix=True)) == RIGHT


def write_workbook(path, rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(path)
    return path


def rewrite_zip_member(path, member, change):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w") as new:
        for name, content in members.items():
            new.writestr(name, change(content) if name == member else content)
    return path


WORKBOOK_ROWS = [["truth", "verdict", "count"], [1, 1, 3], [1, 0, 1], [0, 1, 2], [0, 0, 4]]
SHEET_XML_PATH = "xl/worksheets/sheet1.xml"


def test_merged_cells_are_filled_in_and_a_hidden_sheet_is_passed_over(tmp_path):
    def change(book):
        book.active.merge_cells("A2:A3")
        book.active.merge_cells("A4:A9")
        book.create_sheet("old", 0).sheet_state = "hidden"
        book.active = 1

    result = ff.evaluate(data=write_workbook(tmp_path / "a.xlsx", WORKBOOK_ROWS, change))
    assert cells(result) == RIGHT
    assert result.unlabelled == 0


@pytest.mark.parametrize("value", [b"<v />", b"<v>0</v>", b"<v>1</v>"])
def test_a_formula_counts_only_once_it_was_computed(cli, tmp_path, value):
    path = write_workbook(
        tmp_path / "a.xlsx", [WORKBOOK_ROWS[0], [1, "=A2", 3], *WORKBOOK_ROWS[2:]]
    )
    rewrite_zip_member(
        path, SHEET_XML_PATH, lambda xml: xml.replace(b"<v></v>", b"<v />").replace(b"<v />", value)
    )
    if b"1" in value:
        assert cells(ff.evaluate(data=path)) == RIGHT
    else:
        cli("report", path).refused("row 2", "formula")


def test_a_formula_in_a_column_that_is_not_used_does_no_harm(tmp_path):
    rows = [[*WORKBOOK_ROWS[0], "check"], *([*row, "=A2=B2"] for row in WORKBOOK_ROWS[1:])]
    assert cells(ff.evaluate(data=write_workbook(tmp_path / "a.xlsx", rows))) == RIGHT


@given(
    st.sampled_from(
        [SHEET_XML_PATH, "xl/styles.xml", "xl/workbook.xml", "docProps/core.xml", "parquet", "json"]
    ),
    st.floats(0, 1),
    st.binary(max_size=6),
)
def test_whatever_a_library_raises_on_a_bad_file_becomes_an_input_error(
    cli, tmp_path, part, where, noise
):
    def damaged(content):
        at = int(where * len(content))
        return content[:at] + noise + content[at + 4 :]

    path = tmp_path / "file"
    if part in ("parquet", "json"):
        getattr(FRAME, f"to_{part}")(path)
        path.write_bytes(damaged(path.read_bytes()))
    else:
        rewrite_zip_member(write_workbook(path, WORKBOOK_ROWS), part, damaged)
    ran = cli("report", path, "--json")
    assert ran.code in (0, 2), ran.err


def test_json_is_read_in_a_named_encoding(write):
    path = write('{"truth": "café", "verdict": "café"}\n'.encode("cp1252") * 2)
    assert list(ff.evaluate(data=path, encoding="cp1252").classes) == ["café"]


def test_a_log_is_recognised_though_its_first_result_comes_late(write):
    others = "Jan  6 09:00:00 mx postfix/smtpd[11]: connect from unknown\n" * 80_000
    result = "Jan  6 10:00:00 mx spamd[1]: spamd: result: Y 9 - A scantime=1,mid=<a@b>\n"
    assert ff.evaluate(spam=write(others + result, "mail.log")).counts.tp == 1


def test_a_header_that_looks_like_a_message_brings_a_warning(write):
    path = write(lines(["1,0", "1,1", "0,0"]))
    assert warned(ff.evaluate("1", "0", data=path))["lost-header"]
    assert "lost-header" not in codes(ff.evaluate(data=write(CLEAN_CSV)))


@pytest.mark.parametrize(
    "text",
    [
        "Here it is:\n```csv\ntruth,verdict\nspam,spam\nspam,ham\nham,ham\n```\n",
        "| truth | verdict |\n|:--|--:|\n| spam | spam |\n| spam | ham |\n| ham | ham |\n",
        "```\ntruth | verdict\n--- | ---\nspam | spam\nspam | ham\nham | ham\n```",
    ],
)
def test_markdown_is_read(write, text):
    assert cells(ff.evaluate(data=write(text))) == (1, 0, 1, 1)


@pytest.mark.parametrize(
    "text",
    ["```\ntruth,verdict\n1,1\n```\nSee, easy\n", '```json\n{"truth": 1, "verdict": 1}\n```\n'],
)
def test_a_fence_is_named_where_it_is_the_cause(cli, write, text):
    cli("report", write(text)).refused("Markdown fence")


@pytest.mark.parametrize("head", ["truth,verdict\n1,1\n", '{"truth": 1, "verdict": 1}\n' * 2])
def test_a_line_past_the_limit_is_refused_with_its_number(cli, write, head):
    path = write(head)
    os.truncate(path, 300_000_000)
    cli("report", path).refused("line 3", "limit of 67 MB")


MODELS = {"truth": [1, 1, 0, 0], "a": [1, 1, 0, 0], "b": [1, 0, 1, 0]}
MODELS |= {"p": [0.9, 0.8, 0.2, 0.1], "q": [0.9, 0.3, 0.7, 0.1]}


@pytest.mark.parametrize(
    ("names", "scores", "filters"),
    [
        ("Pred_Forest Pred_SVM Prob_Forest Prob_SVM", (3, 2), ["Forest", "SVM"]),
        ("rfPred lrPred rf_score lr_score", (2, 3), ["rf", "lr"]),
        ("one two first second", (2, 3), ["one", "two"]),
    ],
)
def test_each_models_verdict_and_score_are_paired(names, scores, filters):
    names = names.split()
    table = dict(zip(["truth", *names], MODELS.values(), strict=True))
    report = ff.compare(data=table, verdict=names[:2], score=[names[at] for at in scores])
    results = [report.filters[name] for name in filters]
    figures = [(result["accuracy"].value, result["auc"].value) for result in results]
    assert figures == [(1, 1), (0.5, 0.75)]


@pytest.mark.parametrize(
    ("columns", "advice"),
    [
        ("Probability_Churn,x", "--score Probability_Churn"),
        (".pred_yes,x", "--score .pred_yes"),
        (".pred_yes,.pred_no", "--class-scores .pred_"),
        ("churnProb,problem", "--score churnProb"),
    ],
)
def test_an_unused_probability_is_named(cli, write, columns, advice):
    path = write(f"truth,verdict,{columns}\nyes,yes,0.9,0.1\nno,no,0.2,0.8\n")
    out = flat(cli("report", path).out)
    assert advice in out
    assert out.count("not used") == 1
    assert cli("report", path, *advice.split()).code == 0


def test_models_are_found_by_the_last_word_of_their_columns(cli, write):
    write("y_true,LR_pred,LR_prob,xgb prediction\n1,1,0.9,0\n0,1,0.6,0\n0,0,0.1,0\n")
    found = cli("report", "results.csv", "--json").json["filters"]
    assert [found[name]["counts"]["fp"] for name in ("LR", "xgb")] == [1, 0]
    assert found["LR"]["measures"]["auc"]["value"] == 1
    write("y_true,cat_prob,dog_prob\ncat,0.9,0.1\ndog,0.4,0.6\n")
    cli("report", "results.csv").refused("no verdict or score column")


def test_each_model_has_its_own_confidence():
    table = {"truth": [1, 1, 0, 0], "a_pred": [1, 1, 0, 0], "b_pred": [1, 0, 1, 0]}
    table |= {"a_conf": [0.9, 0.6, 0.7, 0.8], "b_conf": [0.9, 0.6, 0.7, 0.8]}
    found = ff.compare(data=table, verdict=["a_pred", "b_pred"], confidence=["a_conf", "b_conf"])
    aucs = [entry["measures"]["auc"]["value"] for entry in found.to_dict()["filters"].values()]
    assert aucs == [1, 0.75]


def test_escapes_in_uniform_json_lines_are_decoded(write):
    line = json.dumps({"truth": "café", "verdict": "thé"}) + "\n"
    plain = json.dumps({"truth": "thé", "verdict": "thé"}, ensure_ascii=False) + "\n"
    result = ff.evaluate(data=write((line + plain) * 2000, "results.jsonl"), positive="thé")
    assert cells(result) == (2000, 2000, 0, 0)


def test_a_point_among_decimal_commas_is_not_read_as_one(cli, write):
    write("truth;score\n" + "spam;7,5\nham;0,5\n" * 2000 + "ham;1.234\n")
    cli("report", "results.csv").refused("the same decimal mark")
