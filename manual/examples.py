"""Runs a page's examples, and gives the page with what they really print.

A `console` block has commands after "$ ", and a `pycon` block statements after ">>> ". Output that
ends in a line of three dots keeps its number of paragraphs. A `python` block is only run, and a
`csv NAME` block is written to that file.
"""

import io
import os
import re
import shlex
import subprocess
import sys
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import pexpect
import polars as pl
import pyte

from fourfold.analyses.inputs import validate_options
from fourfold.analyses.sample.reviewing import LabellingSession
from fourfold.cli.app import main
from fourfold.options.commands import REVIEW
from fourfold.render.pages.sitting import SittingPage
from fourfold.render.terminal import print_document

BLOCK = re.compile(r'^```(\w+)(?: title="(\S+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_STATEMENT = re.compile(r"^>>> (.*)\n((?:(?!>>> ).*\n)*)", re.MULTILINE)
_EXIT_CODE, _CUT = "echo $?", "...\n"


def words_of(line):
    return shlex.split(line.replace("\\\n", " "), comments=True)


def _label_history(path, labels, size=None):
    """Return the page that ends the review, with this folder's name as if it were /srv."""
    session = LabellingSession(validate_options(REVIEW, {"size": size}, data=[path]))
    while not session.is_over:
        session.answer(labels[session.cells["id"]])
    with redirect_stdout(io.StringIO()) as out:
        print_document(SittingPage(session.conclude()).document())
    return f"\n({len(session)} answers later)\n\n{out.getvalue()}".replace(str(Path.cwd()), "/srv")


def _review(sheet, *flags):
    """Return a review's first screen, a history's last page too, and the exit status.

    The answers are the corpus's labels.
    """
    height = 11 if sheet.endswith(".db") else 9
    screen, command = pyte.Screen(80, height), ["-m", "fourfold", "review", sheet, *flags]
    stream, terminal = pyte.ByteStream(screen), os.environ | {"TERM": "xterm"}
    with pexpect.spawn(sys.executable, command, env=terminal, dimensions=(height, 80)) as process:
        while "q quit" not in screen.display[-1]:
            stream.feed(process.read_nonblocking(1 << 16, 120))
    shown = re.sub(r"\n{3,}", "\n\n", "".join(f"{line.rstrip()}\n" for line in screen.display))
    labels = dict(pl.read_csv("labels.csv").iter_rows())
    if sheet.endswith(".db"):
        return shown + _label_history(sheet, labels, *flags[1:]), 0
    pl.read_csv(sheet).with_columns(truth=pl.col("id").replace_strict(labels)).write_csv(sheet)
    return shown, 0


def _run(line):
    """Return what a command line prints, and its exit status."""
    program, *arguments = words_of(line)
    if program != "fourfold":
        return subprocess.check_output(line, shell=True, stderr=subprocess.PIPE, text=True), 0
    if arguments[0] == "review":
        return _review(*arguments[1:])
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            main(arguments)
        except SystemExit as stopped:
            code = stopped.code or 0
    return out.getvalue() or err.getvalue(), code


def _cut_as_shown(shown, printed):
    """Return what was printed, cut to as many paragraphs as the page shows before its dots."""
    if not shown.endswith(_CUT):
        return printed
    kept = printed.split("\n\n")[: shown.count("\n\n")]
    return "".join(f"{paragraph.rstrip()}\n\n" for paragraph in kept) + _CUT


def _refresh_console(text):
    transcript, code = [], 0
    for line, shown in _COMMAND.findall(text):
        assert line == _EXIT_CODE or not code, (
            f"{transcript[-1]}exits {code}, and the page does not say so"
        )
        printed, code = (f"{code}\n", 0) if line == _EXIT_CODE else _run(line)
        transcript.append(f"$ {line}\n{_cut_as_shown(shown, printed)}")
    assert not code, f"{transcript[-1]}exits {code}, and the page does not say so"
    return "".join(transcript)


def _refresh_pycon(text, names):
    transcript = []
    for line, shown in _STATEMENT.findall(text):
        with redirect_stdout(io.StringIO()) as out:
            exec(compile(line, "<manual>", "single"), names)
        transcript.append(f">>> {line}\n{_cut_as_shown(shown, out.getvalue())}")
    return "".join(transcript)


def refreshed(page, files):
    """Return the page with its examples' real output. It runs in a new folder, beside `files`."""
    names = {}

    def refresh_block(found):
        language, file, text = found.groups()
        if language == "csv":
            Path(file).write_text(text)
        elif language == "python":
            exec(text, names)
        elif language == "console":
            return f"```console\n{_refresh_console(text)}```"
        elif language == "pycon":
            return f"```pycon\n{_refresh_pycon(text, names)}```"
        return found[0]

    with TemporaryDirectory() as folder, chdir(folder), warnings.catch_warnings(action="ignore"):
        for path in files.iterdir():
            Path(path.name).symlink_to(path)
        return BLOCK.sub(refresh_block, page)
