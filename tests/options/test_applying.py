"""No option is ignored in silence: it changes the result, or is refused."""

import inspect
import random
import shutil
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest
from openpyxl import Workbook

import fourfold as ff
from fourfold.errors import format_flag
from fourfold.options.commands import Command
from fourfold.options.settings import OPTIONS, Settings
from fourfold.stats import claims
from tests.support import DATA, mail, maildir, mbox, status

REFUSED = 2  # the exit code for bad input
# For each option, a value that differs from what would hold without it. A switch has None.
VALUES = {
    "checked": True,
    "suspects": None,
    "require": "fpr<=1%",
    "all": None,
    "thresholds": "out.thresholds.csv",
    "save_tally": "out.tally.csv",
    "what_if": "A_RULE=2",
    "rules": None,
    "most_rules": "3",
    "rank_by": "mcc",
    "baseline": "a",
    "combine": "any",
    "budget": "fnr=40%",
    "cost": "0.1",
    "maximize": "mcc",
    "margin": "ppv=5%",
    "expect": "fpr=0.5%",
    "power": "0.95",
    "claim": "ppv=90%",
    "fp_rate": "1%",
    "spam_count": "100",
    "ham_count": "2000",
    "message_count": "2000",
    "vendors": "vendors.csv",
    "size": "30",
    "focus": "lost",
    "seed": "5",
    "filter": "more=command:echo 2",
    "train": "50%",
    "online": None,
    "jobs": "1",
    "timeout": "0.000001",
    "history": "other.db",
    "accept": None,
    "tp": "94",
    "fp": "2",
    "fn": "6",
    "tn": "70",
    "ham": "more.mbox",
    "spam": "more.mbox",
    "mailboxes": "vmail",
    "since": "2026-01-20",
    "until": "2026-01-02",
    "headers": "X-Other-Score",
    "pattern": "(?P<score>1)",
    "truth": "second",
    "truth_from": "truths.csv",
    "id": "team",
    "confidence": "size",
    "class_scores": "s",
    "multi_label": "a",
    "relabel": "spam=ham",
    "verdict": "second",
    "score": "size",
    "count": "size",
    "weight": "size",
    "strata": "team",
    "cluster": "team",
    "replicate": "team",
    "fold": "team",
    "by": "team",
    "bands": "2",
    "date_order": "dmy",
    "sheet": "other",
    "encoding": "utf-16",
    "matrix": None,
    "positive": "ham",
    "labels": "spam,ham,phishing",
    "threshold": "2",
    "lower_is_spam": None,
    "unsure_as": "spam",
    "unscanned_as": "spam",
    "interval": "wilson",
    "level": "0.8",
    "prevalence": "90%",
    "volume": "1000",
    "measure": "tcr@7",
    "mistakes": "2",
    "decimals": "0",
    "largest_cluster": "40",
    "largest_weight": "40",
    "json": None,
    "output": "out.other.csv",
}
KEYWORDS = sorted(
    OPTIONS.keys()
    & inspect.signature(ff.evaluate).parameters.keys() - {"truth", "verdict", "score"}
)
SOURCES = {
    "csv": "table.csv",
    "parquet": "table.parquet",
    "workbook": "table.xlsx",
    "verdicts": "verdicts.csv",
    "scores": "scores.csv",
    "classes": "classes.csv",
    "matrix": "grid.csv --matrix",
    "sheet": "sheet.csv",
    "mail": "--ham ham.mbox --spam spam.mbox",
    "log": "spamd.log --truth-from logged.csv",
}
COMMAND_LINES = [
    *(f"report {source}" for source in SOURCES.values()),
    "report --tp 90 --fp 1 --fn 10 --tn 99",
    "report --mailboxes vmail",
    "compare two.csv",
    "compare two.parquet",
    *(f"tune {SOURCES[kind]}" for kind in ("csv", "scores", "mail")),
    *(f"audit --claim recall=94% {SOURCES[kind]}" for kind in ("csv", "matrix", "sheet", "mail")),
    "audit --claim recall=94% --fp-rate 0.3%",
    "audit --vendors vendors.csv",
    *(
        f"sample {file} --size 20 -o out.csv"
        for file in ("table.csv", "table.parquet", "spamd.log")
    ),
    *(f"extract {SOURCES[kind]} -o out.csv" for kind in ("csv", "mail", "log")),
    "diff table.csv changed.csv",
    "plan --budget fpr=1%",
    "plan --margin fpr=1%",
    "explain",
    "explain fpr",
    "demo -o out.md",
    "run --ham ham.mbox --spam spam.mbox --filter f=command:./filter -o out.parquet",
]
# Valid for that source, but without effect on this particular input.
NO_EFFECT_EXPECTED = {
    ("mail", "unsure_as"),
    ("log", "unsure_as"),
    ("log", "unscanned_as"),
    ("server", "unsure_as"),
}


def make_rows(size=80):
    generator = random.Random(1)
    for number in range(size):
        truth = generator.choice(["spam", "ham"])
        score = round(generator.gauss(6 if truth == "spam" else 2, 2), 1)
        verdict = "unsure" if number % 9 == 0 else "spam" if score >= 5 else "ham"
        scanned = number % 13 > 0
        yield {
            "id": f"m{number}@example.org",
            "truth": truth,
            "verdict": verdict if scanned else None,
            "score": score if scanned else None,
            "second": generator.choice(["spam", "ham"]),
            "size": number % 4 + 1,
            "team": generator.choice("abc"),
        }


def format_message(number, row):
    fields = [f"X-Other-Score: {number % 7}"]
    if row["score"] is not None:
        fields.append(status("Yes" if row["score"] >= 5 else "No", row["score"]))
    return mail(*fields, number=number)


def format_log_line(row):
    flag, score = "Y" if (row["score"] or 0) >= 5 else ".", int(row["score"] or 0)
    return (
        f"Jan  5 10:00:00 mx spamd[1]: spamd: result: {flag} {score} - A_RULE scantime=0.1,size=9,"
        f"user=u,required_score=5.0,mid=<{row['id']}>,autolearn=no\n"
    )


@pytest.fixture(scope="module")
def input_folder(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("inputs"), pl.DataFrame(make_rows())
    two = table.rename({"verdict": "a_verdict", "score": "a_score"})
    tables = {
        "table": table,
        "two": two.with_columns(b_verdict="second", b_score="size"),
        "changed": table.with_columns(verdict="second", score="size"),
        "verdicts": table.drop("score"),
        "scores": table.drop("verdict"),
        "classes": table.with_columns(truth="team", verdict=pl.col("team").shift()),
        "truths": table.select("id", truth="second"),
        "logged": table.select("id", "truth", "second"),
    }
    for name, each in tables.items():
        each.write_csv(folder / f"{name}.csv")
        each.write_parquet(folder / f"{name}.parquet")
    book = Workbook()
    for sheet, size in ((book.active, 30), (book.create_sheet("other"), 20)):
        for line in (table.columns, *table.head(size).rows()):
            sheet.append(line)
    book.save(folder / "table.xlsx")
    messages = {"ham": [], "spam": [], "more": [format_message(99, table.row(1, named=True))]}
    for number, row in enumerate(make_rows(30)):
        messages[row["truth"]].append(format_message(number, row))
    texts = {f"{name}.mbox": mbox(*each) for name, each in messages.items()} | {
        "spamd.log": "".join(map(format_log_line, make_rows())),
        "grid.csv": ",spam,ham,unsure,unscanned\nspam,9,1,1,1\nham,2,8,1,1\n",
        "vendors.csv": "vendor,recall,fp_rate\nA,99%,1%\n",
        "filter": "#!/bin/sh\necho spam\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    maildir(folder / "vmail" / "a", *messages["ham"])
    maildir(folder / "vmail" / "a" / ".Junk", *messages["spam"])
    (folder / "filter").chmod(0o755)
    shutil.copy(DATA / "released" / "sheet-1.csv", folder / "sheet.csv")
    return folder


def run_and_capture(cli, *arguments):
    """Run a command and return all its output, except the echoed settings."""
    ran = cli(*arguments)
    files = {path.name: path.read_bytes() for path in Path().glob("out.*") if path.is_file()}
    for name in files:
        Path(name).unlink()
    files.pop("out.parquet", None)  # a run's table holds times
    printed = ran.out
    if "--json" in arguments and ran.code < REFUSED:
        printed = ran.json | {"settings": None}
    return ran, (printed, files)


def test_every_option_has_a_value_to_try():
    assert VALUES.keys() == OPTIONS.keys()


def find_source_kind(call):
    if "--mailboxes" in call:
        return "server"
    return next((kind for kind, source in SOURCES.items() if source in call), None)


def list_flags_to_try(call):
    """Yield the name and the words of each option that the command takes and the call lacks."""
    command = Command[call.split()[0].upper()]
    for name, value in VALUES.items():
        flag = format_flag(name)
        is_given = f"{flag} {value or ''}" in f"{call} "
        if command in OPTIONS[name].commands and not is_given:
            yield name, [flag] if value is None else [flag, value]


@pytest.fixture
def solve_each_claim_once(monkeypatch):
    """Most flags leave an audit's constraints as they were, and solving them exactly is slow."""
    solve = cache(claims.find_feasible_tables)
    monkeypatch.setattr(
        claims, "find_feasible_tables", lambda limits, spam, ham: solve(tuple(limits), spam, ham)
    )


@pytest.mark.usefixtures("solve_each_claim_once")
@pytest.mark.parametrize("call", COMMAND_LINES)
def test_every_flag_changes_the_result_or_is_rejected(cli, input_folder, call):
    shutil.copytree(input_folder, ".", dirs_exist_ok=True)
    words = call.split()
    plain, plain_text = run_and_capture(cli, *words)
    _, plain_json = run_and_capture(cli, *words, "--json")
    assert plain.code < REFUSED, plain.err
    assert "ignored" not in plain.err

    ignored_flags = []
    for name, flag_words in list_flags_to_try(call):
        if name in ("all", "json"):  # these change only what is printed
            before = plain_text
            ran, after = run_and_capture(cli, *words, *flag_words)
        else:
            before = plain_json
            ran, after = run_and_capture(cli, *words, *flag_words, "--json")
        assert ran.code <= REFUSED, ran.err
        may_change_nothing = (
            name == "jobs"  # more jobs are only faster
            or (name == "all" and "--all" not in ran.out + plain.out)  # nothing was held back
            or (find_source_kind(call), name) in NO_EFFECT_EXPECTED
        )
        if after == before and ran.code != REFUSED and not may_change_nothing:
            ignored_flags.append(flag_words[0])
    assert ignored_flags == []


TABLE = pl.DataFrame(make_rows())


class Answer(NamedTuple):
    """All that a function gives, except the echoed settings."""

    figures: dict
    warnings: list


def call_with_arrays(function, **options):
    arrays = {role: TABLE[role].to_list() for role in ("truth", "verdict", "score")}
    if function is ff.compare:
        arrays["verdict"] = {"a": arrays["verdict"], "b": TABLE["second"]}
        arrays["score"] = {"a": arrays["score"], "b": TABLE["size"]}
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = function(**arrays, **options)
    figures = result.to_dict() | {"settings": None}
    return result, Answer(figures, [str(each.message) for each in caught])


call_without_options = cache(call_with_arrays)


@pytest.mark.parametrize("name", KEYWORDS)
@pytest.mark.parametrize("function", [ff.evaluate, ff.tune, ff.compare], ids=lambda f: f.__name__)
def test_every_keyword_changes_the_result_or_is_rejected_with_arrays(
    input_folder, monkeypatch, function, name
):
    monkeypatch.chdir(input_folder)
    value = VALUES[name] or True
    if value in TABLE.columns:
        value = TABLE[value]
    try:
        result, answer = call_with_arrays(function, **{name: value})
    except ff.InputError:
        return  # rejected, and so not ignored
    plain_result, plain_answer = call_without_options(function)
    if name == "all":  # it changes only the text, and only if something was held back
        assert str(result) != str(plain_result) or "all=True" not in str(plain_result)
    else:
        assert answer != plain_answer


@pytest.mark.parametrize(
    ("call", "flags"),
    [
        ("report table.csv --sheet March", "--sheet cannot be used here, because no workbook"),
        ("report table.parquet --encoding cp1252", "--encoding cannot"),
        ("report table.csv --headers rspamd", "--headers cannot"),
        ("report --ham ham.mbox --headers spamassassin --pattern x", "--pattern cannot"),
        ("report table.csv --date-order nonsense", "--date-order cannot"),
        ("report verdicts.csv --lower-is-spam", "--lower-is-spam cannot"),
        ("report classes.csv --prevalence 0.5", "--prevalence cannot"),
        ("report grid.csv --matrix --by team", "--by cannot"),
        ("report table.csv --truth second --ham ham.mbox", "--ham cannot"),
        (
            "audit --claim fpr=0.1% --verdict ours",
            "--verdict cannot be used here, because no results",
        ),
        ("audit --fp-rate 1% --fp-rate 2%", "--fp-rate was given more than once"),
        ("plan --budget fpr=1% --expect 0.1% --expect 0.2%", "--expect was given more than once"),
    ],
)
def test_an_option_that_cannot_apply_is_rejected_by_name(cli, input_folder, call, flags):
    shutil.copytree(input_folder, ".", dirs_exist_ok=True)
    cli(*call.split()).refused(flags)


def test_the_library_names_the_keyword_and_gives_a_code():
    with pytest.raises(ff.InputError, match="`sheet` cannot") as refused:
        ff.evaluate([1, 0], [1, 0], sheet="March")
    assert refused.value.code == "inapplicable-option"


def test_a_scorer_rejects_an_option_that_it_would_ignore():
    with pytest.raises(ff.InputError, match="scorer has no use for it"):
        ff.scorer("f1", level=0.9)


def test_an_unknown_keyword_is_rejected_with_a_suggestion():
    with pytest.raises(TypeError, match='Did you mean "cluster"'):
        ff.evaluate([1, 0], [1, 0], campaign=["a", "b"])


def test_settings_without_data_keep_every_other_option():
    settings = Settings(seed=7, most_rules=7, weight=[1, 2], data="file.csv").without_data()
    assert settings.seed == 7
    assert settings.most_rules == 7
    assert settings.weight is None
    assert settings.data is None


@pytest.mark.parametrize(("level", "is_accepted"), [(0.05, False), (0.49, False), (0.5, True)])
def test_a_confidence_level_below_a_half_is_taken_for_a_significance_level(cli, level, is_accepted):
    ran = cli("report", "--tp", 9, "--fp", 1, "--fn", 1, "--level", level)
    assert (ran.code == 0) == is_accepted


def test_a_value_that_is_the_default_is_no_cause_for_a_warning():
    assert ff.evaluate([1, 0], score=[2, 1], unsure_as="ham", matrix=False).notes == ()
