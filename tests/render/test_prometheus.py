"""The gauges, and the manual's units and alert rules, checked by the real tools."""

import re
import subprocess
from pathlib import Path

import pytest

from manual.examples import BLOCK
from tests.mail_server import logged, write_log
from tests.support import ROOT, program

RULE_TEST = """
rule_files: [fourfold.rules.yml]
tests:
  - interval: 1m
    input_series:
      - {{series: '{series}', values: '1 1'}}
      - {{series: 'node_textfile_mtime_seconds{{file="/x/fourfold.prom"}}', values: '0+0x300'}}
    promql_expr_test:
      - expr: count(ALERTS) by (alertname)
        eval_time: 1m
        exp_samples: [{{labels: '{{alertname="SpamFilterAlarm"}}', value: 1}}]
      - expr: count(ALERTS) by (alertname)
        eval_time: 4h
        exp_samples: [{{labels: '{{alertname="SpamFilterNotWatched"}}', value: 1}}]
"""


@pytest.fixture
def manual_files(cli):
    for _, name, text in BLOCK.findall((ROOT / "docs/commands/watch.md").read_text()):
        if name:
            Path(name).write_text(text)


def run(name, *arguments, **more):
    done = subprocess.run([program(name), *arguments], capture_output=True, text=True, **more)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_systemd_accepts_the_units(manual_files):
    said = run("systemd-analyze", "verify", "./fourfold-watch.service", "./fourfold-watch.timer")
    assert "fourfold-watch" not in said


def test_the_alert_rules_fire_on_the_gauges(cli, manual_files):
    write_log(*(logged(f"m{day}x{n}", day=day) for day in range(1, 16) for n in range(60)))
    assert cli("watch", "mail.log", "--history", "a\x1b\tb.db", "-o", "f.prom").code == 1
    gauges = Path("f.prom").read_text()
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", gauges)
    run("promtool", "check", "metrics", input=gauges)
    [series] = re.findall(r"(?m)^(fourfold_alarm{.*}) 1\.0$", gauges)
    assert 'measure="silence"' in series
    assert "history=" in series
    Path("test.yml").write_text(RULE_TEST.format(series=series))
    run("promtool", "test", "rules", "test.yml")
