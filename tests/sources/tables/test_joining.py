"""Joining of per-filter tables, and pivoting of long tables, on `id`."""

import re

import pytest

import fourfold as ff
from tests.support import cells

HEAD = "id,truth,verdict\n"
JOINING = {"repeated-ids", "missing-ids", "disputed-truths", "unmatched-ids"}


@pytest.fixture
def join(write):
    def compare(*contents, **options):
        paths = [write(text, f"{name}.csv") for name, text in zip("abc", contents, strict=False)]
        return ff.compare(data=paths, **options)

    return compare


def warnings_on_joining(result):
    """Return each warning code with the count that follows the colon in its text."""
    return [
        (note.code, int(re.search(r": (\d+)", note.text)[1]))
        for note in result.notes
        if note.code in JOINING and note.warning
    ]


def all_cells(result):
    return {name: cells(each) for name, each in result.filters.items()}


@pytest.mark.parametrize(
    ("one", "other"), [("7", "7.0"), ("m@x", "<m@x>"), ("m", '" m "'), ("-m", "'-m")]
)
def test_an_id_matches_however_it_is_written(join, one, other):
    comparison = join(f"{HEAD}{one},spam,spam\nz,ham,ham\n", f"{HEAD}{other},spam,ham\nz,ham,ham\n")
    assert all_cells(comparison) == {"a": (1, 0, 0, 1), "b": (0, 0, 1, 1)}
    assert warnings_on_joining(comparison) == []


def test_a_message_id_serves_as_the_id(join):
    comparison = join(HEAD + "m,spam,spam\n", "message_id,truth,verdict\nm,spam,ham\n")
    assert all_cells(comparison) == {"a": (1, 0, 0, 0), "b": (0, 0, 1, 0)}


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
def test_each_kind_of_stray_row_has_its_own_warning(join, more, expected, of_a):
    rows = HEAD + "1,spam,spam\n2,spam,ham\n3,ham,ham\n"
    comparison = join(rows, rows + more)
    assert (warnings_on_joining(comparison), cells(comparison.filters["a"])) == (expected, of_a)


def test_a_truth_may_come_from_any_table_but_not_be_disputed(join):
    comparison = join(
        HEAD + "1,spam,spam\n2,,spam\n3,n/a,spam\n4,ham,spam\n5,spam,spam\n6,,spam\n",
        HEAD + "1,1,ham\n2,spam,ham\n3,ham,ham\n4,,ham\n5,ham,ham\n6,,ham\n",
    )
    assert all_cells(comparison) == {"a": (2, 2, 0, 0), "b": (0, 0, 2, 2)}
    assert warnings_on_joining(comparison) == [("disputed-truths", 1)]
    assert comparison.filters["a"].unlabelled == 2


def test_one_shared_message_is_enough_and_none_is_not(join):
    a, b = HEAD + "1,spam,spam\n2,ham,ham\n", HEAD + "3,spam,spam\n"
    assert cells(join(a, b + "2,ham,ham\n").filters["b"]) == (1, 0, 1, 1)
    with pytest.raises(ff.InputError, match="same"):
        join(a, b)


def test_a_long_table_reads_like_the_wide_one(write):
    rows = "1,z,spam,spam\n1, a ,spam,ham\n2,a,ham,spam\n2,z,ham,ham\n"
    comparison = ff.compare(data=write("id,filter,truth,verdict\n" + rows))
    assert list(all_cells(comparison).items()) == [("z", (1, 0, 0, 1)), ("a", (0, 1, 1, 0))]


def test_a_long_table_may_hold_one_filter(write):
    result = ff.evaluate(data=write("id,filter,truth,verdict\n1,a,spam,spam\n2,a,ham,ham\n"))
    assert (result.name, cells(result)) == ("a", (1, 0, 0, 1))


@pytest.mark.parametrize(
    ("rows", "word"),
    [
        ("1,a,spam,spam\n1,,spam,spam\n", "no filter"),
        ('1,a,spam,spam\n1," ",spam,spam\n', "no filter"),
        ("".join(f"1,f{at},spam,spam\n" for at in range(101)), "100"),
    ],
    ids=["empty", "blank", "many"],
)
def test_a_long_table_that_cannot_be_widened_is_refused(write, rows, word):
    with pytest.raises(ff.InputError, match=word):
        ff.evaluate(data=write("id,filter,truth,verdict\n" + rows))


def test_rows_with_a_count_cannot_be_joined(join):
    with pytest.raises(ff.InputError, match="count"):
        join(HEAD + "1,spam,spam\n", "id,truth,verdict,count\n1,spam,spam,5\n")


@pytest.mark.parametrize(
    ("a", "b", "place"),
    [
        ("1,spam,spam\n2,ham,hma\n", "2,ham,ham\n1,spam,spam\n", "a.csv, line 3"),
        ("1,spam,spam\n2,ham,ham\n", "2,ham,hma\n1,spam,spam\n", "b.csv, line 2"),
        ("1,spam,spam\n2,ham,ham\n", "1,spam,spam\n2,ham,ham\n3,hma,ham\n", "b.csv, line 4"),
    ],
)
def test_a_bad_cell_is_located_in_the_file_that_holds_it(join, a, b, place):
    with pytest.raises(ff.InputError, match=place):
        join(HEAD + a, HEAD + b, labels=["spam", "ham"])


def test_one_file_may_have_decimal_commas(join):
    a, b = "id,truth,score\n1,spam,2\n2,ham,1\n", "id;truth;score\n1;spam;1,25\n2;ham;1,5\n"
    assert [result["auc"].value for result in join(a, b).filters.values()] == [1, 0]


def test_what_describes_a_message_comes_from_whichever_table_has_it(join):
    comparison = join(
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
    assert (lost.id, lost.subject, lost.place) == ("2", "Hello", "Inbox")


def test_each_filter_keeps_its_own_rules(join):
    comparison = join(
        HEAD + "1,spam,spam\n2,ham,spam\n",
        "id,truth,verdict,rules\n1,spam,spam,OTHER\n2,ham,spam,MONEY\n",
        mistakes=5,
    )
    rules = {name: [r.rule for r in each.rules] for name, each in comparison.filters.items()}
    assert rules == {"a": [], "b": ["MONEY"]}


def test_a_comparison_does_not_overwrite_a_table_it_joined(join, tmp_path):
    comparison = join(HEAD + "1,spam,spam\n", HEAD + "1,spam,ham\n")
    with pytest.raises(ff.InputError):
        comparison.save(tmp_path / "b.csv")


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (HEAD + "1.0,ham,ham\n8,ham,ham\n", True),
        (HEAD + "7,ham,ham\n7,ham,ham\n", False),
        (HEAD + ",ham,ham\n", False),
        ("truth,verdict\nham,ham\n", False),
    ],
)
def test_tables_end_to_end_bring_a_warning_only_if_they_share_ids(write, second, expected):
    first = write(HEAD + "1,spam,spam\n,ham,ham\n", "a.csv")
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


def test_joined_mistakes_keep_the_order_of_the_rows(write):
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
