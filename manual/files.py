"""The files that the manual's examples read: python -m manual.files FOLDER

The scores, rules, truths and senders' domains are the demo's. The rest is invented.
"""

import shutil
import sys
import zlib
from datetime import datetime, timedelta
from email.utils import format_datetime
from pathlib import Path

import polars as pl

from fourfold.analyses.compare.comparison import SCORES

_DATA = Path(__file__).parent.parent / "tests" / "data"
_FIRST_DAY, _DAYS, _DAY_OF_THE_INCIDENT = datetime(2026, 3, 1, 12), 50, 32
_FLAGS = ("add header", "reject")
_SUBJECTS = {
    "ham": ("Minutes of the meeting", "This week's newsletter", "Your order", "The next release"),
    "spam": ("You have won", "Cheap loans", "Work from home", "Your order"),
}


def _load_demo():
    """Return the demo's rows in a fixed shuffled order, each with an id, a day and a sender."""
    rules = pl.read_csv(_DATA / "rules.csv.gz").pivot("filter", index="id").fill_null("")
    rules = rules.select("id", pl.exclude("id").name.suffix("_rules"))
    rows = pl.read_csv(SCORES, infer_schema_length=None).join(rules, "id", maintain_order="left")
    # A checksum stands in for a random number, and is the same with every release of NumPy.
    chance = pl.Series([zlib.crc32(each.encode()) for each in rows["id"]])
    rows = rows.with_columns(chance=chance).sort("chance").with_row_index("number", 1)
    return rows.with_columns(
        id=pl.format("m{}@example.org", "number"),
        day=(pl.col("number") - 1) * _DAYS // pl.len(),
        sender=pl.format(
            "{}@{}",
            pl.when(truth="ham")
            .then(pl.lit("info"))
            .otherwise(pl.format("offer{}", pl.col("chance") % 9)),
            pl.col("domain").fill_null("unknown.example"),
        ),
    )


def _time(row):
    return _FIRST_DAY + timedelta(row["day"])


def _message(row):
    rules = "; ".join(row["rspamd_rules"].split())
    return (
        f"From: {row['sender']}\nDate: {format_datetime(_time(row))}\n"
        f"Subject: {_SUBJECTS[row['truth']][row['chance'] % 4]}\nMessage-ID: <{row['id']}>\n"
        f"X-Rspamd-Action: {row['rspamd_verdict']}\n"
        f"X-Spamd-Result: default: False [{row['rspamd_score']:.2f} / 15.00]; {rules}\n"
        "\nThe text of the message stands here.\n"
    )


def _write_mail(folder, rows):
    """Two folders that a person has checked, and a server whose users move a third of mistakes."""
    for name, truth in (("Inbox", "ham"), ("Junk", "spam")):
        own = rows.filter(truth=truth).iter_rows(named=True)
        (folder / name).write_text("".join(f"From - \n{_message(row)}\n" for row in own))
    for row in rows.filter(pl.col("rspamd_verdict") != "reject").iter_rows(named=True):
        is_junk = (
            row["truth"] == "spam" if row["chance"] % 3 == 0 else row["rspamd_verdict"] in _FLAGS
        )
        account = ("office", "sales", "support", "web")[row["number"] % 4]
        home = folder / "vmail/example.org" / account / (".Junk/cur" if is_junk else "cur")
        home.mkdir(parents=True, exist_ok=True)
        (home / f"{row['number']}.mx:2,S").write_text(_message(row))


def _write_log(path, rows):
    lines = (
        f"{_time(row)} #1(normal) <a1>; task; rspamd_task_write_log: id: <{row['id']}>, "
        f"from: <{row['sender']}>, (default: F ({row['rspamd_verdict']}): "
        f"[{row['rspamd_score']:.2f}/15.00] [{row['rspamd_rules'].replace(' ', ',')}]), len: 999\n"
        for row in rows.iter_rows(named=True)
    )
    path.write_text("".join(lines))


def _with_incident(rows):
    """A block list starts to hit the mailing lists."""
    is_hit = (pl.col("day") >= _DAY_OF_THE_INCIDENT) & pl.col("folder").str.starts_with("easy")
    return rows.with_columns(
        rspamd_verdict=pl.when(is_hit).then(pl.lit(_FLAGS[0])).otherwise("rspamd_verdict"),
        rspamd_score=pl.col("rspamd_score") + 10 * is_hit,
        rspamd_rules=pl.col("rspamd_rules") + is_hit.replace_strict({True: " RBL_X", False: ""}),
    )


def _rescored(rows, name, threshold, **changes):
    """Return one filter's results, after each rule in `changes` has gained those points."""
    hits = pl.col(f"{name}_rules").str.split(" ").list
    points = (hits.contains(rule) * change for rule, change in changes.items())
    score = pl.sum_horizontal(f"{name}_score", *points).round(2)
    verdict = pl.when(score >= threshold).then(pl.lit("spam")).otherwise(pl.lit("ham"))
    return rows.select("id", "truth", verdict=verdict, score=score, rules=f"{name}_rules")


def _write_changes(folder, rows):
    """Two runs before and after a change of rules, and two before and after one of threshold."""
    changes = {"SPOOFED_FREEMAIL_NO_RDNS": -2, "NORMAL_HTTP_TO_IP": 3}
    _rescored(rows, "spamassassin", 5).write_csv(folder / "old.csv")
    _rescored(rows, "spamassassin", 5, **changes).write_csv(folder / "new.csv")
    for name, threshold in (("before.csv", 6), ("after.csv", 8.87)):
        _rescored(rows, "rspamd", threshold).drop("truth").write_csv(folder / name)


def _write_trial(folder, rows):
    """Two products' exports, each in its own words."""
    alpha = (
        pl.col("rspamd_verdict").is_in(_FLAGS).replace_strict({True: "Blocked", False: "Allowed"})
    )
    beta = pl.col("spamprobe_verdict").replace_strict({"SPAM": "Quarantined", "GOOD": "Delivered"})
    rows.select(pl.col("id").alias("Message ID"), Action=alpha).write_csv(folder / "alpha.csv")
    rows.select(Ref="id", Disposition=beta).write_csv(folder / "beta.csv")


def write(folder):
    folder.mkdir(exist_ok=True)
    rows = _load_demo()
    shutil.copy(SCORES, folder / "results.csv")
    rows.select("id", "truth").write_csv(folder / "labels.csv")
    rows.select("truth", "spamassassin_score", "spamassassin_rules").write_csv(folder / "hits.csv")
    _write_mail(folder, rows)
    _write_log(folder / "rspamd.log", rows)
    _write_log(folder / "incident.log", _with_incident(rows))
    _write_changes(folder, rows)
    _write_trial(folder, rows)
    for path in (_DATA / "formats" / "messages").iterdir():
        (home := folder / ("ham" if "-ham" in path.name else "spam")).mkdir(exist_ok=True)
        shutil.copy(path, home)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
