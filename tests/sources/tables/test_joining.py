"""Joining of per-filter tables, and pivoting of long tables, on `id`."""

import re

import pytest

import fourfold as ff
from tests.support import cells

CSV_HEADER = "id,truth,verdict\n"
JOIN_WARNING_CODES = {"repeated-ids", "missing-ids", "disputed-truths", "unmatched-ids"}


@pytest.fixture
def compare_tables(write):
    def compare(*contents, **options):
        paths = [write(text, f"{name}.csv") for name, text in zip("abc", contents, strict=False)]
        return ff.compare(data=paths, **options)

    return compare


def list_join_warnings(result):
    """Return each warning code with the count that follows the colon in its text."""
    return [
        (note.code, int(re.search(r": (\d+)", note.text)[1]))
        for note in result.notes
        if note.code in JOIN_WARNING_CODES and note.warning
    ]


def get_counts_by_filter(result):
    return {name: cells(each) for name, each in result.filters.items()}


@pytest.mark.parametrize(
    ("one", "other"), [("7", "7.0"), ("m@x", "<m@x>"), ("m", '" m "'), ("-m", "'-m")]
)
def test_an_id_matches_however_it_is_written(compare_tables, one, other):
    comparison = compare_tables(
        f"{CSV_HEADER}{one},spam,spam\nz,ham,ham\n", f"{CSV_HEADER}{other},spam,ham\nz,ham,ham\n"
    )
    assert get_counts_by_filter(comparison) == {"a": (1, 0, 0, 1), "b": (0, 0, 1, 1)}
    assert list_join_warnings(comparison) == []


def test_a_message_id_serves_as_the_id(compare_tables):
    comparison = compare_tables(
        CSV_HEADER + "m,spam,spam\n", "message_id,truth,verdict\nm,spam,ham\n"
    )
    assert get_counts_by_filter(comparison) == {"a": (1, 0, 0, 0), "b": (0, 0, 1, 0)}


@pytest.mark.parametrize(
    ("more", "expected", "of_a"),
    [
        ("", [], (1, 0, 1, 1)),
        ("2,spam,spam\n2,spam,ham\n", [("repeated-ids", 1)], (1, 0, 1, 1)),
        (",spam,spam\n<>,ham,ham\n", [("missing-ids", 2)], (1, 0, 1, 1)),
        (",spam,spam\n,ham,ham\n", [("missing-ids", 2)], (1, 0, 1, 1)),
        ("4,spam,spam\n5,ham,ham\n", [("unmatched-ids", 2)], (1, 0, 2, 2)),
    ],
)
def test_each_kind_of_stray_row_has_its_own_warning(compare_tables, more, expected, of_a):
    rows = CSV_HEADER + "1,spam,spam\n2,spam,ham\n3,ham,ham\n"
    comparison = compare_tables(rows, rows + more)
    assert list_join_warnings(comparison) == expected
    assert cells(comparison.filters["a"]) == of_a


def test_ground_truth_may_come_from_any_table_but_must_not_conflict(compare_tables):
    comparison = compare_tables(
        CSV_HEADER + "1,spam,spam\n2,,spam\n3,n/a,spam\n4,ham,spam\n5,spam,spam\n6,,spam\n",
        CSV_HEADER + "1,1,ham\n2,spam,ham\n3,ham,ham\n4,,ham\n5,ham,ham\n6,,ham\n",
    )
    assert get_counts_by_filter(comparison) == {"a": (2, 2, 0, 0), "b": (0, 0, 2, 2)}
    assert list_join_warnings(comparison) == [("disputed-truths", 1)]
    assert comparison.filters["a"].unlabelled == 2


def test_one_shared_message_is_enough_and_none_is_not(compare_tables):
    a, b = CSV_HEADER + "1,spam,spam\n2,ham,ham\n", CSV_HEADER + "3,spam,spam\n"
    assert cells(compare_tables(a, b + "2,ham,ham\n").filters["b"]) == (1, 0, 1, 1)
    with pytest.raises(ff.InputError, match="same"):
        compare_tables(a, b)


def test_a_long_table_reads_like_the_wide_one(write):
    rows = "1,z,spam,spam\n1, a ,spam,ham\n2,a,ham,spam\n2,z,ham,ham\n"
    comparison = ff.compare(data=write("id,filter,truth,verdict\n" + rows))
    assert list(get_counts_by_filter(comparison).items()) == [
        ("z", (1, 0, 0, 1)),
        ("a", (0, 1, 1, 0)),
    ]


def test_a_long_table_may_hold_one_filter(write):
    result = ff.evaluate(data=write("id,filter,truth,verdict\n1,a,spam,spam\n2,a,ham,ham\n"))
    assert result.name == "a"
    assert cells(result) == (1, 0, 0, 1)


@pytest.mark.parametrize(
    ("rows", "word"),
    [
        ("1,a,spam,spam\n1,,spam,spam\n", "no filter"),
        ('1,a,spam,spam\n1," ",spam,spam\n', "no filter"),
        ("".join(f"1,f{at},spam,spam\n" for at in range(101)), "100"),
    ],
    ids=["empty", "blank", "many"],
)
def test_a_long_table_that_cannot_be_pivoted_is_refused(write, rows, word):
    with pytest.raises(ff.InputError, match=word):
        ff.evaluate(data=write("id,filter,truth,verdict\n" + rows))


def test_rows_with_a_count_cannot_be_joined(compare_tables):
    with pytest.raises(ff.InputError, match="count"):
        compare_tables(CSV_HEADER + "1,spam,spam\n", "id,truth,verdict,count\n1,spam,spam,5\n")


@pytest.mark.parametrize(
    ("a", "b", "place"),
    [
        ("1,spam,spam\n2,ham,hma\n", "2,ham,ham\n1,spam,spam\n", "a.csv, line 3"),
        ("1,spam,spam\n2,ham,ham\n", "2,ham,hma\n1,spam,spam\n", "b.csv, line 2"),
        ("1,spam,spam\n2,ham,ham\n", "1,spam,spam\n2,ham,ham\n3,hma,ham\n", "b.csv, line 4"),
    ],
)
def test_a_bad_cell_is_located_in_the_file_that_holds_it(compare_tables, a, b, place):
    with pytest.raises(ff.InputError, match=place):
        compare_tables(CSV_HEADER + a, CSV_HEADER + b, labels=["spam", "ham"])


def test_one_file_may_have_decimal_commas(compare_tables):
    a, b = "id,truth,score\n1,spam,2\n2,ham,1\n", "id;truth;score\n1;spam;1,25\n2;ham;1,5\n"
    assert [result["auc"].value for result in compare_tables(a, b).filters.values()] == [1, 0]


def test_metadata_comes_from_whichever_table_has_it(compare_tables):
    comparison = compare_tables(
        "id,truth,verdict,folder\n1,spam,spam,x\n2,ham,spam,\n",
        "id,truth,verdict,folder,subject,place\n2,ham,ham,y,Hello,Inbox\n1,spam,ham,,Buy,Junk\n",
        by="folder",
        mistakes=5,
    )
    result = comparison.filters["a"]
    assert {name: cells(group) for name, group in result.groups.items()} == {
        "x": (1, 0, 0, 0),
        "y": (0, 1, 0, 0),
    }
    [lost] = result.mistakes["fp"]
    assert lost.id == "2"
    assert lost.subject == "Hello"
    assert lost.place == "Inbox"


def test_each_filter_keeps_its_own_rules(compare_tables):
    comparison = compare_tables(
        CSV_HEADER + "1,spam,spam\n2,ham,spam\n",
        "id,truth,verdict,rules\n1,spam,spam,OTHER\n2,ham,spam,MONEY\n",
        mistakes=5,
    )
    rules = {name: [r.rule for r in each.rules] for name, each in comparison.filters.items()}
    assert rules == {"a": [], "b": ["MONEY"]}


def test_a_comparison_does_not_overwrite_a_table_it_joined(compare_tables, tmp_path):
    comparison = compare_tables(CSV_HEADER + "1,spam,spam\n", CSV_HEADER + "1,spam,ham\n")
    with pytest.raises(ff.InputError):
        comparison.save(tmp_path / "b.csv")


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (CSV_HEADER + "1.0,ham,ham\n8,ham,ham\n", True),
        (CSV_HEADER + "7,ham,ham\n7,ham,ham\n", False),
        (CSV_HEADER + ",ham,ham\n", False),
        ("truth,verdict\nham,ham\n", False),
    ],
)
def test_concatenated_tables_warn_only_if_they_share_ids(write, second, expected):
    first = write(CSV_HEADER + "1,spam,spam\n,ham,ham\n", "a.csv")
    notes = ff.evaluate(data=[first, write(second, "b.csv")]).notes
    assert any(note.code == "duplicates" and note.warning for note in notes) == expected


def test_a_decimal_comma_is_read_beside_a_table_with_points(write):
    a = write("id;truth;score\nx;spam;7,125\ny;ham;1,250\n", "a.csv")
    b = write("id,truth,score\nx,spam,7.125\ny,ham,1.25\n", "b.csv")
    result = ff.compare(data=[a, b], threshold=5)
    assert result.filters["a"].counts == ff.Counts(tp=1, fp=0, fn=0, tn=1)


def test_a_long_table_keeps_its_filters_in_order_of_appearance(write):
    names = list("qwertyui")
    rows = [f"{truth},{name},{truth},spam\n" for name in names for truth in ("spam", "ham")]
    result = ff.compare(data=write("id,filter,truth,verdict\n" + "".join(rows)))
    assert list(result.filters) == names


def test_misclassified_rows_keep_their_order_after_a_join(write):
    ids = [f"m{number * 7 % 40}" for number in range(40)]
    text = "id,truth,verdict\n" + "".join(f"{each},spam,ham\n" for each in ids)
    result = ff.compare(data=[write(text, "a.csv"), write(text, "b.csv")], mistakes=40)
    assert [mistake.id for mistake in result.filters["a"].mistakes["fn"]] == ids


def test_each_export_has_its_own_names_for_columns(cli, write):
    write("Message ID,Action\n1,Blocked\n2,Allowed\n3,Blocked\n", "a.csv")
    write("Ref,Disposition\n3,Delivered\n2,Delivered\n1,Quarantined\n", "b.csv")
    write("Message-ID,truth\n1,spam\n2,ham\n3,ham\n", "gold.csv")
    named = ("--verdict", "Action", "--verdict", "Disposition", "--truth-from", "gold.csv")
    found = cli("compare", "a.csv", "b.csv", *named, "--id", "Ref=Message-ID", "--json").json
    assert [each["counts"]["fp"] for each in found["filters"].values()] == [1, 0]
    cli("compare", "a.csv", "b.csv", *named, "--verdict", "Typo", "--id", "").refused("no column")
    by_line = cli("report", "a.csv", *named[:2], *named[4:], "--id", "", "--json").json
    assert by_line["filters"]["Action"]["counts"]["fp"] == 1


def test_files_are_paired_by_line_if_their_truths_agree(cli, write):
    one = write("id,truth,verdict\n7,1,1\n7,1,0\n8,0,0\n", "a.csv")
    other = write("truth,verdict\n1,1\n1,1\n0,1\n", "b.csv")
    filters = cli("compare", one, other, "--id", "", "--json").json["filters"]
    assert [tuple(filters[name]["counts"].values()) for name in "ab"] == [
        (1, 0, 1, 1),
        (2, 1, 0, 0),
    ]
    shuffled = write("truth,verdict\n1,1\n0,1\n1,1\n", "c.csv")
    cli("compare", one, shuffled, "--id", "").refused("differ in row 2")
    cli("compare", one, write("truth,verdict\n1,1\n", "d.csv"), "--id", "").refused("3 rows")
