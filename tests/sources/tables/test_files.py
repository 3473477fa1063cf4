"""A messy table gives the same result as the clean one, or an error that names the cause."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import unicodedata

import openpyxl
import polars as pl
import pytest

import fourfold as ff
from fourfold.sources.tables import columns
from tests.support import cells, flat

BINARY_ROWS = [
    ["truth", "subject", "verdict", "score"],
    ["spam", "a", "spam", "7.5"],
    ["spam", "b", "ham", "-0.25"],
    ["ham", "c", "ham", "-1.5"],
    ["ham", "d", "spam", "1200"],
    ["ham", "e", "ham", ""],
    ["spam", "f", "spam", "0.000000000002"],
    ["ham", "g", "ham", "0.000000000001"],
]
MULTICLASS_ROWS = [
    ["truth", "subject", "verdict"],
    ["café", "a", "café"],
    ["café", "b", "1"],
    ["1", "c", "1"],
    ["日本", "d", "日本"],
    ["日本", "e", "café"],
]


def make_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def map_cells(rows, change):
    return [[change(cell) for cell in row] for row in rows]


def replace_subjects(rows, subject):
    return [rows[0], *([row[0], subject, *row[2:]] for row in rows[1:])]


def make_workbook(rows, title=()):
    def typed(cell):
        try:
            return float(cell)
        except ValueError:
            return cell or None

    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in [*title, *map_cells(rows, typed)]:
        book.active.append(row)
    book.create_sheet("Other").append(["nothing", "here"])
    book.save(out)
    return out.getvalue()


def make_long_csv(rows):
    ids = ([number, "filter", *row] for number, row in enumerate(rows[1:]))
    return make_csv([["id", "filter", *rows[0]], *ids])


# Each takes the rows `r`, of which the first is the header, and gives a file's content.
FILE_VARIANTS = {
    "semicolons, decimal commas": lambda r: make_csv(r, delimiter=";").replace(".", ","),
    "quoted decimal commas": lambda r: make_csv(map_cells(r, lambda c: c.replace(".", ","))),
    "tabs": lambda r: make_csv(r, delimiter="\t"),
    "bars": lambda r: make_csv(r, delimiter="|"),
    "sep line": lambda r: "sep=^\r\n" + make_csv(r, delimiter="^"),
    "byte-order mark": lambda r: "\ufeff" + make_csv(r),
    "byte-order mark, quoted": lambda r: "\ufeff" + make_csv(r, quoting=csv.QUOTE_ALL),
    "CRLF": lambda r: make_csv(r, lineterminator="\r\n"),
    "CR": lambda r: make_csv(r, lineterminator="\r"),
    "mixed line ends": lambda r: make_csv(r).replace("\n", "\r\n", 2),
    "no last line end": lambda r: make_csv(r).rstrip("\n"),
    "spaces after separators": lambda r: make_csv(r).replace(",", ", "),
    "spaces before quotes": lambda r: make_csv(r, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "trailing separators": lambda r: make_csv(r).replace("\n", ",\n"),
    "trailing separators in rows": lambda r: make_csv(r[:1]) + make_csv(r[1:]).replace("\n", ",\n"),
    "blank lines": lambda r: "\n" + make_csv(r, lineterminator="\n\n"),
    "empty rows": lambda r: make_csv([*r[:2], [""] * len(r[0]), *r[2:], [""] * len(r[0])]),
    "empty columns": lambda r: make_csv([["", row[0], "", *row[1:]] for row in r]),
    "title and metadata": lambda r: 'Results, "May"\nscore,high\n\n' + make_csv(r),
    "repeated header": lambda r: make_csv(r[:3]) + make_csv([r[0], *r[3:]]),
    "upper-case header": lambda r: make_csv([map_cells(r, str.upper)[0], *r[1:]]),
    "labels in mixed case": lambda r: make_csv(
        [r[0], map_cells(r, str.upper)[1][:1] + r[1][1:], *r[2:]]
    ),
    "stray spaces": lambda r: make_csv(map_cells(r, lambda cell: f"\xa0{cell} ")),
    "decomposed accents": lambda r: make_csv(r[:2]) + unicodedata.normalize("NFD", make_csv(r[2:])),
    "1.0 for 1": lambda r: make_csv(map_cells(r, lambda c: c + ".0" if c.isdigit() else c)),
    "exponents": lambda r: make_csv(r).replace("1200", "1.2E+03").replace("7.5", "75e-1"),
    "typographic minus": lambda r: make_csv(r).replace("-", "−"),
    "NA": lambda r: make_csv(map_cells(r, lambda cell: cell or "NA")),
    "NaN": lambda r: make_csv(map_cells(r, lambda cell: cell or "NaN")),
    "line breaks in text": lambda r: make_csv(replace_subjects(r, 'two\r\nlines, "quoted"')),
    "stray quotes": lambda r: make_csv(replace_subjects(r, "@")).replace("@", '5" disk'),
    "cp1252 unused": lambda r: (
        make_csv(replace_subjects(r, "@")).encode().replace(b"@", b"\x93caf\xe9\x94")
    ),
    "usual names": lambda r: make_csv(r).replace("truth", "y_true").replace("verdict", "Predicted"),
    "gzip": lambda r: gzip.compress(make_csv(r).encode()),
    "xz": lambda r: lzma.compress(make_csv(r).encode()),
    "bzip2": lambda r: bz2.compress(make_csv(r).encode()),
    "xlsx": make_workbook,
    "xlsx with a title": lambda r: make_workbook(r, [["Results"], []]),
    "JSON Lines": lambda r: "\n".join(json.dumps(dict(zip(r[0], x, strict=True))) for x in r[1:]),
    "long": make_long_csv,
}


def evaluate_file(path, **options):
    result = ff.evaluate(data=path, **options)
    return result.to_dict(), result.unlabelled


@pytest.fixture(scope="module", params=[BINARY_ROWS, MULTICLASS_ROWS], ids=["binary", "classes"])
def rows(request):
    """Run a test once with each of the two tables."""
    return request.param


@pytest.fixture(scope="module")
def clean_result(rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "results.csv"
    path.write_bytes(make_csv(rows).encode())
    return evaluate_file(path)


def test_the_clean_files_give_the_expected_metrics(write):
    binary = ff.evaluate(data=write(make_csv(BINARY_ROWS)))
    assert cells(binary) == (2, 1, 1, 3)
    assert binary["auc"].value == 8 / 12
    assert ff.evaluate(data=write(make_csv(MULTICLASS_ROWS)))["accuracy"].value == 3 / 5


@pytest.mark.parametrize("form", FILE_VARIANTS)
def test_every_variant_gives_the_same_result_as_the_clean_file(write, rows, clean_result, form):
    saved = write(FILE_VARIANTS[form](rows), "résultats [1] 結果*.csv")
    assert evaluate_file(saved) == clean_result


def test_several_files_are_one_table(write, rows, clean_result):
    parts = [
        write(make_csv(rows[:3]), "a.csv"),
        write(make_workbook([rows[0], *rows[3:]]), "b.xlsx"),
    ]
    assert evaluate_file(parts) == clean_result


def test_another_encoding_is_read_on_request(write, rows, clean_result):
    wide = write(make_csv(rows, delimiter="\t").encode("utf-16"), "wide.txt")
    assert evaluate_file(wide, encoding="utf-16") == clean_result


def test_a_gzipped_table_is_read_from_standard_input(cli, monkeypatch):
    reading_end, writing_end = os.pipe()
    os.write(writing_end, gzip.compress(make_csv(BINARY_ROWS).encode()))
    os.close(writing_end)
    with os.fdopen(reading_end) as pipe:
        monkeypatch.setattr("sys.stdin", pipe)
        ran = cli("report", "-", "--json")
    assert ran.json["filters"]["filter"]["counts"]["tn"] == 3


def test_a_long_table_reads_like_the_wide_one(cli, write):
    rows = "id,filter,truth,verdict\n1,a,spam,spam\n1,b,spam,ham\n2,b,ham,ham\n2,a,ham,spam\n"
    wide = write("id,truth,a_verdict,b_verdict\n1,spam,spam,ham\n2,ham,spam,ham\n", "wide.csv")
    assert cli("compare", write(rows), "--json").json == cli("compare", wide, "--json").json


def test_the_report_says_which_columns_it_took(cli, write):
    assert 'truth from "Label"' in flat(cli("report", write("Label,y_pred\n1,1\n")).out)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda r: make_csv([*r[:4], ["Total", "", "3", "4"][: len(r[0])]]), ["line 5", "total"]),
        (lambda r: make_workbook([*r[:4], ["", "Sum", "3"]]), ["row 5", "total"]),
        (lambda r: make_csv([r[0], ["(class)"] * len(r[0]), *r[1:]]), ["line 2", "units"]),
        (lambda r: make_csv([*r[:2], r[2][:-1], *r[3:]]), ["line 3", "cells"]),
        (lambda r: make_csv([*r[:2], [*r[2], "5"], *r[3:]]), ["line 3", "cells"]),
        (lambda r: make_csv(r[:3]) + 'ham,"open\n' + make_csv(r[3:]), ["line 4", "quote"]),
        (lambda r: "", ["empty"]),
        (lambda r: make_csv(r[:1]), ["no rows"]),
        (lambda r: make_csv(r).encode("utf-16"), ["--encoding"]),
        (
            lambda r: make_csv(r[:2]).encode() + b"caf\xe9" + make_csv(r[2:]).encode(),
            ["line 3", "--encoding"],
        ),
        (lambda r: make_csv(r).replace("subject", "label"), ['"truth", "label"', "--truth"]),
        (lambda r: make_csv(r).replace("subject", "verdict"), ["2 columns", "Rename"]),
        (lambda r: make_csv(r).replace("truth", "checked"), ['"checked", "subject"', "--truth"]),
        (lambda r: gzip.compress(make_csv(r).encode())[:-9], ["cut short"]),
        (lambda r: make_workbook(r)[:-99], ["workbook"]),
        (lambda r: b"PAR1 and no more", ["cannot be read"]),
        (lambda r: '{"truth": 1, "verdict": 1}\n{"truth":', ["line 2", "JSON"]),
    ],
)
def test_the_error_message_names_the_cause(cli, write, rows, damage, words):
    cli("report", write(damage(rows))).refused("results.csv", *words)


@pytest.mark.parametrize("save", [make_csv, make_workbook])
@pytest.mark.parametrize("score", ["#DIV/0!", "high", "1,5"])
def test_a_non_numeric_score_is_refused(cli, write, save, score):
    path = write(save([*BINARY_ROWS[:2], ["ham", "x", "ham", score]]))
    cli("report", path).refused(' 3, column "score"', score)


@pytest.mark.parametrize(("count", "read"), [("3.0", 3), ('"7,563"', 7563), ("1 200", 1200)])
def test_counts_are_read_as_spreadsheets_write_them(write, count, read):
    assert ff.evaluate(data=write(f"truth,verdict,count\n1,1,{count}\n")).counts.tp == read


@pytest.mark.parametrize("count", ["-1", "2.5", "", "1.000", "many"])
def test_invalid_counts_are_refused(cli, write, count):
    cli("report", write(f"truth,verdict,count\n1,1,{count}\n")).refused('line 2, column "count"')


def test_a_worksheet_is_selected_by_name(cli, write):
    path = write(make_workbook(BINARY_ROWS), "book.xlsx")
    cli("report", path, "--sheet", "Othr").refused('Did you mean "Other"')
    assert cli("report", path, "--sheet", "sheet").code == 0


def test_a_plain_file_is_scanned_in_place(write, monkeypatch):
    monkeypatch.setattr("fourfold.sources.tables.text.tidying.Spool", None)
    path = write(
        make_csv(replace_subjects(BINARY_ROWS, 'a, "b" c'), lineterminator="\r\n").replace(
            ', "', ',"'
        )
    )
    assert cells(ff.evaluate(data=path)) == (2, 1, 1, 3)


def test_a_fault_deep_in_a_large_file_is_found(cli, write):
    path = write("truth,verdict\n" + "spam,spam\n" * 300_000 + "ham\n" + "ham,ham\n" * 9)
    cli("report", path).refused("line 300,002")


def test_too_many_filters_or_columns_are_refused():
    wide = {f"f{n}_score": [1] for n in range(columns.MOST_FILTERS + 1)}
    with pytest.raises(ff.InputError, match="limit is 100"):
        ff.compare(data=pl.DataFrame({"truth": [1], **wide}))
    with pytest.raises(ff.InputError, match="limit is 20,000"):
        ff.evaluate(data=pl.DataFrame({str(n): [1] for n in range(columns.MOST_COLUMNS + 1)}))
