"""What a release offered stays, and what it stored keeps opening."""

import inspect
import json
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

import fourfold as ff
from fourfold.cli.app import command_line
from fourfold.stats.registry import MEASURES
from manual.library import PARTS, fields_of
from manual.signatures import FUNCTIONS, sources
from simulations.rescoring import corpus
from tests.support import DATA, DEMO, DEMO_COUNTS, FORMATS, ROOT, cells, read_csv

RELEASED = DATA / "released"
SCHEMA = json.loads((ROOT / "docs" / "schema.json").read_text())


def describe_parameters(owner, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name != "self":
            position = "" if parameter.kind > parameter.POSITIONAL_OR_KEYWORD else f" at {place}"
            yield f"{owner}({parameter.replace(annotation=parameter.empty)}){position}"


def describe_class(name, kind):
    if kind is ff.Accumulator:  # the only class that users call
        yield from describe_parameters(name, kind)
    for member in {*dir(kind), *fields_of(kind)}:
        if not member.startswith("_"):
            yield f"{name}.{member}"
            if inspect.isfunction(method := getattr(kind, member, None)):
                yield from describe_parameters(f"{name}.{member}", method)


def surface():
    """Yield a line for each public name, parameter, field, measure and flag."""
    for name in ff.__all__:
        yield name
        if inspect.isfunction(thing := getattr(ff, name)):
            yield from describe_parameters(name, thing)
        elif inspect.isclass(thing) and not issubclass(thing, Exception):
            yield from describe_class(name, thing)
    yield from (f"part {part.__name__}.{field}" for part in PARTS for field in fields_of(part))
    for measure in MEASURES:
        suffix = "@" if measure.parameter else ""
        yield from (f"measure {name}{suffix}" for name in (measure.name, *measure.aliases))
    for name, command in command_line().commands.items():
        flags = (flag for parameter in command.params for flag in parameter.opts)
        yield from (f"fourfold {name} {flag}" for flag in flags if flag.startswith("-"))


def test_the_public_surface_is_as_listed():
    assert sorted(surface()) == (RELEASED / "surface.txt").read_text().splitlines()


def test_an_option_has_one_name_in_library_and_command():
    commands = command_line().commands
    only_for_commands = {"files", "json", "output"}
    for name in ("compare", "tune", "plan", "audit", "sample", "run", "diff", "watch"):
        keywords = set(inspect.signature(getattr(ff, name)).parameters)
        flags = {parameter.name for parameter in commands[name].params}
        assert flags <= keywords | only_for_commands


def expand(schema):
    """Yield a schema, and those that it offers as alternatives or refers to."""
    yield schema
    if schema is not SCHEMA:  # whose alternatives are the other commands' shapes
        for alternative in schema.get("anyOf", []):
            yield from expand(alternative)
    if "$ref" in schema:
        yield from expand(SCHEMA["$defs"][schema["$ref"].split("/")[-1]])


def find_undocumented_keys(value, schemas, path=""):
    """Yield keys missing from the schema, in objects for which it lists any keys."""
    schemas = [each for schema in schemas for each in expand(schema)]
    if isinstance(value, list):
        of_items = [s["items"] for s in schemas if "items" in s]
        for item in value:
            yield from find_undocumented_keys(item, of_items, path)
    elif isinstance(value, dict):
        named = {key for s in schemas for key in (*s.get("properties", ()), *s.get("required", ()))}
        for key, item in value.items():
            if named and key not in named:
                yield f"{path}/{key}"
            inner = (
                s.get("properties", {}).get(key, s.get("additionalProperties")) for s in schemas
            )
            yield from find_undocumented_keys(item, list(filter(None, inner)), f"{path}/{key}")


def test_the_schema_is_a_valid_json_schema():
    Draft202012Validator.check_schema(SCHEMA)


def test_a_key_that_the_schema_lacks_is_found(cli):
    printed = cli("report", "--tp", 1, "--fp", 1, "--fn", 1, "--json").json
    printed["filters"]["filter"]["counts"]["extra"] = 1
    found = find_undocumented_keys(printed, [SCHEMA, SCHEMA["$defs"]["report"]])
    assert "/filters/filter/counts/extra" in found


@pytest.mark.parametrize(
    ("shape", "command"),
    [
        ("report", ["report", DEMO, "--by", "folder", "--mistakes", 2, "--require", "fpr<=1%"]),
        ("report", ["report", "--tp", 1, "--fp", 0, "--fn", 0]),
        ("report", ["report", RELEASED / "sheet-1.csv"]),
        ("report", ["report", "--ham", FORMATS / "spamassassin" / "report_safe_0"]),
        ("compare", ["demo"]),
        ("compare", ["compare", "weighted.csv", "--weight", "w", "--cluster", "w"]),
        ("tune", ["tune", DEMO, "--budget", "fpr=0.01%", "--budget", "recall=90%"]),
        ("tune", ["tune", DEMO]),
        ("tune", ["tune", "rules.csv", "--rules", "--budget", "fpr=1%"]),
        ("report", ["report", "rules.csv", "--what-if", "DIET_1=2", "--threshold", 5]),
        ("plan", ["plan", "--budget", "fpr=1%", "--margin", "recall=1%"]),
        (
            "audit",
            ["audit", DEMO, "--score", "rspamd_score", "--fp-rate", "1%", "--spam-count", 99],
        ),
        ("vendors", ["audit", "--vendors", "vendors.csv"]),
        ("sample", ["sample", DEMO, "--score", "rspamd_score", "--size", 50, "-o", "s.csv"]),
        ("extract", ["extract", FORMATS / "rspamd" / "rspamd.log", "-o", "x.parquet"]),
        ("explain", ["explain"]),
        ("report", ["report", "weighted.csv", "--by", "w", "--by", "truth", "--volume", 100]),
        ("compare", ["compare", DEMO, "--baseline", "rspamd", "--require", "not-worse"]),
        ("compare", ["compare", "weighted.csv", "--combine", "any"]),
        (
            "diff",
            ["diff", DEMO, DEMO, "--verdict", "rspamd_verdict", "--verdict", "spamprobe_verdict"],
        ),
        ("watch", ["watch", "--history", "history.sqlite"]),
    ],
)
def test_json_follows_the_schema_and_is_the_same_each_time(cli, write, shape, command):
    write("vendor,recall\nA,99%\n", "vendors.csv")
    write("truth,a_verdict,b_verdict,w\n1,1,0,1.5\n0,0,1,2.25\n", "weighted.csv")
    if "rules.csv" in command:
        corpus().write_csv("rules.csv")
    shutil.copy(RELEASED / "history-1.sqlite", "history.sqlite")
    printed = cli(*command, "--json").json
    assert set(find_undocumented_keys(printed, [SCHEMA, SCHEMA["$defs"][shape]])) == set()
    Draft202012Validator(SCHEMA | {"anyOf": [{"$ref": f"#/$defs/{shape}"}]}).validate(printed)
    Path("s.csv").unlink(missing_ok=True)
    assert cli(*command, "--json").json == printed


def test_json_of_format_1_still_fits_and_has_lost_no_key(cli):
    def keys(value, path=()):
        for key, item in value.items() if isinstance(value, dict) else ():
            yield from keys(item, (*path, key)) if isinstance(item, dict) else [(*path, key)]

    kept = json.loads((RELEASED / "report-1.json").read_text())
    Draft202012Validator(SCHEMA).validate(kept)
    assert set(keys(kept)) <= set(keys(cli("report", RELEASED / "tally.csv", "--json").json))


@pytest.mark.parametrize("name", ["tally.csv", "tally.parquet"])
def test_a_saved_tally_still_opens(name):
    assert cells(ff.evaluate(data=RELEASED / name)) == DEMO_COUNTS["spamassassin"]


def test_a_tally_with_a_design_still_opens():
    result = ff.evaluate(data=RELEASED / "tally-weighted.csv", by="g")
    assert cells(result) == (1, 1, 20, 20)
    assert cells(result.groups["n"]) == (1, 0, 20, 0)
    assert {"weighted", "campaigns"} <= {note.code for note in result.notes}


def test_a_saved_comparison_still_opens():
    saved = ff.load(RELEASED / "compare-1.json")
    Draft202012Validator(SCHEMA).validate(saved.to_dict())
    assert cells(saved.filters["b"].groups["x"]) == (80, 2, 5, 0)
    assert saved.filters["b"].per_volume["fp"].value == pytest.approx(1000 * 2 / 300)
    assert saved.pairs[0].tests["sensitivity"].difference == pytest.approx(0.15)


def test_the_sheet_of_a_diff_still_opens():
    old = {"id": list("abcd"), "verdict": ["ham", "spam", "spam", "ham"]}
    new = old | {"verdict": ["spam", "spam", "ham", "spam"]}
    changed = ff.diff(old, new, truth_from=RELEASED / "changed.csv").messages
    assert {each.id: each.change for each in changed} == {
        "a": "newly_lost",
        "c": "no_longer_lost",
        "d": "no_longer_missed",
    }


def test_a_results_table_still_opens():
    assert cells(ff.evaluate(data=RELEASED / "results.csv", threshold=6)) == (4, 0, 0, 4)


@pytest.mark.parametrize("name", ["sheet-1.csv", "sheet-1.xlsx"])
def test_a_review_sheet_still_opens(name):
    counts = ff.evaluate(data=RELEASED / name).counts
    assert (counts.tp + counts.fp, counts.fn + counts.tn) == (1222 + 20, 194 + 3114)


def test_a_sheet_of_logged_mail_still_opens():
    # It lists all the mail of a simulated server, so it gives that server's true counts.
    assert cells(ff.evaluate(data=RELEASED / "sheet-2.csv")) == (49, 12, 19, 96)


def test_a_history_of_format_2_still_opens_and_takes_its_sheet_of_suspects(cli):
    shutil.copy(RELEASED / "history-2.sqlite", "mail.db")
    [entry] = cli("report", "mail.db", "--json").json["filters"].values()
    assert entry["outcomes"] == {"delivered": 115, "deferred": 0, "junked": 48, "rejected": 13}
    assert "estimated from 30 labels" in cli("report", "mail.db").out
    watch = ("watch", "--history", "mail.db", "--until", "2026-03-09", "--json")
    assert cli(*watch, "--truth-from", RELEASED / "suspects-1.csv").json["to_do"]["lost"] == 12


def test_an_unfinished_run_still_resumes(tmp_path):
    # Its filter had given the first two messages 1 when it was stopped.
    shutil.copytree(RELEASED / "run-1", tmp_path / "r.csv.run")

    def score(_):
        return 2

    score.__qualname__ = "score"
    ff.run(ham=FORMATS / "messages", filter={"f": score}, output=tmp_path / "r.csv")
    assert [row["f_score"] for row in read_csv(tmp_path / "r.csv")] == ["1.0"] * 2 + ["2.0"] * 6


def test_results_pickle():
    for result in (
        ff.compare(data=DEMO),
        ff.tune(data=DEMO, budget="fpr=1%"),
        ff.audit(fp_rate="1%"),
    ):
        text = str(result)
        assert str(pickle.loads(pickle.dumps(result))) == text


@pytest.mark.parametrize(
    ("command", "unloaded"),
    [
        ("--help", {"numpy"}),
        ("report --tp 1 --fp 1 --fn 1", {"polars", "matplotlib", "scipy.stats"}),
    ],
)
def test_heavy_libraries_load_only_when_needed(command, unloaded):
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "fourfold", *command.split()],
        capture_output=True,
        text=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "typer" in loaded
    assert loaded & unloaded == set()


def test_the_command_prints_its_version(cli):
    assert cli("--version").out == f"fourfold {ff.__version__}\n"


def test_a_shell_can_complete_a_flag(cli, monkeypatch):
    monkeypatch.setenv("_FOURFOLD_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "fourfold tune --bu")
    monkeypatch.setenv("COMP_CWORD", "2")
    assert cli().out.split() == ["--budget"]


def test_signatures_and_docstrings_spell_out_the_options_as_they_are_declared():
    assert [path.name for path, text in sources().items() if text != path.read_text()] == []


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__qualname__)
def test_every_keyword_is_explained(function):
    explained = re.findall(r"(?m)^(\w[\w, ]*?)(?: : .*)?\n    \S", inspect.getdoc(function))
    names = {name for each in explained for name in each.split(", ")}
    assert inspect.signature(function).parameters.keys() - {"self"} <= names
