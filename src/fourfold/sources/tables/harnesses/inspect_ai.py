"""Inspect's logs: one JSON document, or a ZIP archive with a document for each sample."""

import json
import sys
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from fourfold.errors import InputError, Note
from fourfold.labels.classes import natural_sort_key
from fourfold.sources.disk.files import InputFile
from fourfold.sources.tables.harnesses.harness import Harness, Trial, note_other_answers
from fourfold.sources.tables.nested import Row

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_HEADERS = ("header.json", "_journal/start.json")  # The first is written only at the end.
_MOST_SAMPLE_BYTES = 500_000_000
_TRANSCRIPT = ("events", "events_data", "attachments")


def is_archive(file: InputFile) -> bool:
    try:
        with zipfile.ZipFile(file.path) as archive:
            return not set(_HEADERS).isdisjoint(archive.namelist())
    except zipfile.BadZipFile:
        return False


def read_archive(file: InputFile) -> Iterator[Row]:
    """Yield the log as the JSON format has it, but with its samples read one at a time."""

    def load(name: str) -> Any:
        if archive.getinfo(name).file_size > _MOST_SAMPLE_BYTES:
            cause = f"the limit for one sample is {_MOST_SAMPLE_BYTES // 10**6} MB"
            raise InputError(cause, "Export the answers as a table.", f"{file.name}, {name}")
        try:
            return json.loads(archive.read(name))
        except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, ValueError):
            cause = "this part of the log is damaged"
            raise InputError(cause, "Copy the file again.", f"{file.name}, {name}") from None

    with zipfile.ZipFile(file.path) as archive:
        names = set(archive.namelist())  # A sample that was tried again is listed twice.
        samples = sorted((n for n in names if n.startswith("samples/")), key=natural_sort_key)
        header = load(next(name for name in _HEADERS if name in names))
        yield {**header, "samples": (load(name) for name in samples if name.endswith(".json"))}


def _read_sample(sample: Row, scorer: str | None) -> Trial:
    score = (sample.get("scores") or {}).get(scorer) or {}
    answer, target = score.get("answer"), sample["target"]
    if scorer is None:
        answer = (sample.get("output") or {}).get("completion")
    also_right = []
    if isinstance(target, list) and scorer == "choice":  # All of these must be chosen.
        target = ", ".join(target)
    elif isinstance(target, list):
        target, *also_right = target or [None]
    fields = {key: value for key, value in sample.items() if key not in _TRANSCRIPT}
    is_right = score.get("value") == "C"
    return Trial(
        sample["id"],
        target,
        answer,
        fields,
        sample.get("epoch"),
        is_marked_right=is_right,
        also_right=also_right,
    )


def _read(logs: Iterable[Row]) -> Iterator[Trial | Note]:
    for log in logs:
        scorers = [scorer["name"] for scorer in log["eval"].get("scorers") or ()]
        n_samples = 0
        for sample in log.get("samples") or ():
            scores = sample.get("scores") or {}
            if len(scores) >= len(scorers):  # Two scorers of one name get other names here.
                scorers = list(scores)
            yield _read_sample(sample, next(iter(scorers), None))
            n_samples += 1
        yield from note_other_answers("scorer", scorers, "scores.{}.answer")
        ids = (log["eval"].get("dataset") or {}).get("sample_ids") or ()
        planned = len(ids) * ((log["eval"].get("config") or {}).get("epochs") or 1)
        if n_samples < planned:
            text = (
                f"The log has {n_samples:,} of its {planned:,} samples, and the rest may be the "
                'hard ones. Finish it with "inspect eval-retry".'
            )
            yield Note("unfinished-log", text, "blocking")


INSPECT = Harness(
    "Inspect", lambda log: isinstance(log.get("eval"), dict) and "task" in log["eval"], _read
)
