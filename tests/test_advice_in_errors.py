"""Where a message says what to give, giving just that leads to the right answer."""

import shlex

import pytest

from tests.sources.test_truths import RIGHT, TRUTH, VERDICT, keyed, lines

CLASS_NAMES = ["ham", "spam"]
SURE = [0.99, 0.98, 0.55, 0.91, 0.97, 0.62, 0.85, 0.74, 0.7, 0.93]


def table(header, row, *more):
    """Return a table of `TRUTH` and `VERDICT`, and then the lines in `more`.

    `row` is a template. In it t and v are the truth and verdict as numbers, T and V the same as
    words, n is the row's number, and p the confidence in its verdict.
    """
    rows = [
        row.format(t=t, v=v, T=CLASS_NAMES[t], V=CLASS_NAMES[v], n=n, p=SURE[n])
        for n, (t, v) in enumerate(zip(TRUTH, VERDICT, strict=True))
    ]
    return lines([*rows, *more], header)


GOLD_FLAG = "--truth-from gold"
# The file, perhaps a gold file, the flags, what the message says, and the flags that follow from it.
ADVICE_CASES = [
    (table("a,verdict", "{t},{v}"), "", "", "--truth", "--truth a"),
    (table("truth,b", "{t},{v}"), "", "", "--verdict", "--verdict b"),
    (table("gold,target,pred", "{t},x,{v}"), "", "", "--truth", "--truth gold"),
    (table("truth,pred", "{t},0.{v}1"), "", "", "--score", "--score pred --threshold 0.1"),
    (table("truth,pred,score", "{t},{v},{n}"), "", "", "--verdict pred", "--verdict pred"),
    (table("truth,verdict", "{T},L_{v}"), "", "", "--relabel VERDICT=TRUTH", "--relabel L_0=ham --relabel L_1=spam"),
    (table("truth,verdict", "{T},{V}", "skip,ham"), "", "", "--relabel skip=spam", "--relabel skip="),
    (table("truth,verdict", "c{t},c{v}", "?,c0"), "", "--positive c1", "--relabel '?='", "--relabel '?='"),
    (table("truth,verdict", "{t},{v}", "-1,0"), "", "", "--relabel -1=", "--relabel -1="),
    (table("truth,verdict,score", "{t},{v},{p}"), "", "", "--confidence", "--confidence score"),
    (table("truth,verdict,p", "c{t},c{v},{p}"), "", "--confidence p", "--positive", "--positive c1"),
    (table("truth,verdict,filter", "{t},{v},q{n}"), "", "", "--by filter", "--by filter"),
    (table("truth,verdict,date", "{t},{v},24-12-2{n}"), "", "--by day", "--date-order: ymd", "--date-order ymd"),
    ("g,truth,verdict,n\na,1,1,3\na,0,1,2\na,1,0,1\na,0,0,1\nb,0,0,3\n", "", "", "--count n", "--count n"),
    ("truth,verdict,Weight\n1,1,3\n0,1,2\n1,0,1\n0,0,4\n", "", "", "--weight Weight", "--weight Weight"),
    ("actual,ham,spam\nham,4,2\nspam,1,3\n", "", "", "--matrix", "--matrix"),
    (",0,1\n0,4,2\n1,1,3\n", "", "", "--matrix", "--matrix"),
    ("0,1\n4,2\n1,3\n", "", "", "--matrix", "--matrix"),
    (table("truth;verdict;x", "{T}é;{V}é;").encode("cp1252"), "", "--positive spamé", "--encoding", "--encoding cp1252"),
    (lines(VERDICT), lines(TRUTH), "", "--truth-from", GOLD_FLAG),
    (lines(VERDICT), keyed("id,label", TRUTH), GOLD_FLAG, "--id ''", "--id ''"),
    (keyed("doc,pred", VERDICT, -1), keyed("doc,label", TRUTH), GOLD_FLAG, "--id doc", "--id doc"),
    (keyed("index,pred", VERDICT, -1), keyed("idx,label", TRUTH), GOLD_FLAG, "--id index=idx", "--id index=idx"),
    (lines(VERDICT, "mine"), lines(TRUTH), GOLD_FLAG, "--verdict", "--verdict mine"),
    (lines(VERDICT, "y1"), lines(TRUTH, "y0"), GOLD_FLAG, "--truth or --verdict", "--truth y0 --verdict y1"),
    (table("id,label,score", "m{n},{v},{n}"), keyed("id,label", TRUTH), GOLD_FLAG, "--verdict label", "--verdict label"),
]  # fmt: skip


@pytest.mark.parametrize(
    ("ours", "gold", "flags", "said", "followed"),
    ADVICE_CASES,
    ids=[case[-1] for case in ADVICE_CASES],
)
def test_the_suggested_flag_gives_the_correct_counts(cli, write, ours, gold, flags, said, followed):
    write(gold, "gold")
    call = ["report", write(ours, "ours"), "--json", *shlex.split(flags)]
    first = cli(*call)
    assert said in first.err + first.out.partition('"notes"')[2]
    [entry] = cli(*call, *shlex.split(followed)).json["filters"].values()
    assert tuple(entry["counts"].values()) == RIGHT


@pytest.mark.parametrize(
    ("broken", "said", "mend"),
    [
        (table(None, "{t},{v}"), "no header", lambda text: "truth,verdict\n" + text),
        (table(None, "{T},{V}"), "no header", lambda text: "truth,verdict\n" + text),
        ("x\n" * 120 + table("truth,verdict", "{t},{v}"), "99 rows", lambda text: text[240:]),
        (table("truth,verdict", "{t},{v}", "Total,10"), "Delete the row", lambda text: text[:-9]),
        (
            table("a\ttruth\tverdict", "x{n}x\t{t}\t{v}").replace("x2", '"').replace("5x", '"'),
            "line 4: this file has two readings",
            lambda text: text.replace('"', "", 1),
        ),
    ],
    ids=["numbers", "words", "long preamble", "row of totals", "stray quotes"],
)
def test_the_suggested_edit_gives_the_correct_counts(cli, write, broken, said, mend):
    cli("report", write(broken)).refused(said)
    [entry] = cli("report", write(mend(broken)), "--json").json["filters"].values()
    assert tuple(entry["counts"].values()) == RIGHT
