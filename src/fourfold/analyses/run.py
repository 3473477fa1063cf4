"""How would these filters do on my mail?"""

import hashlib
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fourfold.analyses.inputs import make_read_plan
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.report import ReportFindings, measure_source
from fourfold.errors import InputError, Note, format_list, format_option, quote
from fourfold.filters.adapter import AdapterConfig
from fourfold.filters.corpus import Corpus, CorpusMessage
from fourfold.filters.journal import ORDER, Journal, ScanRecord, open_journal
from fourfold.filters.kinds import PYTHON, Filter, parse_filters
from fourfold.filters.leaks import refuse_telling_fields
from fourfold.filters.runner import Runner
from fourfold.options import capabilities
from fourfold.options.applying import check_options_apply
from fourfold.options.settings import Settings
from fourfold.sources.about import MessageInfo
from fourfold.sources.collected import cluster_copies
from fourfold.sources.disk.paths import ScratchFile, require_existing
from fourfold.sources.folder_truths import TAKEN_AS_CHECKED
from fourfold.sources.mail.walking import Mailbox, list_mailbox_paths
from fourfold.sources.opening import open_source
from fourfold.sources.outputs import TABLE_FORMATS, Output
from fourfold.sources.plan import ReadPlan
from fourfold.sources.readers import make_period
from fourfold.sources.source import OF_ROWS, Provenance
from fourfold.tally.tally import Tally

USUAL_JOBS, MOST_JOBS = 4, 256
_REPLAYED = Note(
    "replayed",
    "Old mail, replayed, scores differently from live mail: dates have passed and block lists "
    "have changed. The envelope is what your server's own header fields still tell of it.",
)


def _split(
    items: Sequence[CorpusMessage], share: float | None, online: bool
) -> tuple[list[int], list[int]]:
    """The positions of the messages to train on, and of those to test on."""
    order = list(range(len(items)))
    if share or online:
        order.sort(key=lambda at: (items[at].time, items[at].digest))
    cut = round(len(order) * (share or 0))
    if share and not 0 < cut < len(order):
        cause = f"of {len(order):,} messages that leaves none to {'test' if cut else 'train'} on"
        raise InputError(cause, "Give more mail, or another share.", format_option("train"))
    return order[:cut], order[cut:]


def _key(item: CorpusMessage) -> str:
    return f"{item.digest.hex()[:16]}{item.about.truth}"


def _in_order(items: Sequence[CorpusMessage], keys: Sequence[str]) -> list[CorpusMessage]:
    alike: dict[str, list[CorpusMessage]] = {}
    for item in reversed(items):
        alike.setdefault(_key(item), []).append(item)
    return [alike[key].pop() for key in keys]


def _plan(
    items: Sequence[CorpusMessage], filters: Sequence[Filter], *training: object
) -> dict[str, object]:
    mail = hashlib.sha256(b"".join(item.digest + str(item.about.truth).encode() for item in items))
    return {
        "mail": mail.hexdigest(),
        ORDER: list(map(_key, items)),
        "filters": [[each.name, each.kind, each.target] for each in filters],
        "training": list(training),
    }


def _frame(rows: list[Any], fields: Sequence[str]) -> pl.DataFrame:
    schema = {name: pl.Float64 if name == "seconds" else pl.String for name in fields}
    return pl.DataFrame([tuple(row) for row in rows], schema, orient="row")


def _table(
    items: Sequence[CorpusMessage], tests: Sequence[int], names: list[str], journal: Journal
) -> pl.DataFrame:
    table = _frame([items[at].about for at in tests], MessageInfo._fields)
    for name in names:
        outcomes = journal.outcomes(name)
        own = _frame([outcomes[at] for at in tests], ScanRecord._fields)
        kept = [c for c in own if c.count() or (c.name == "verdict" and not own["score"].count())]
        table = table.with_columns(column.alias(f"{name}_{column.name}") for column in kept)
    return table


def _problems(table: pl.DataFrame, names: Sequence[str]) -> Iterator[Note]:
    for name in names:
        column = f"{name}_problem"
        if column in table:
            reasons = Counter(table[column].drop_nulls()).most_common(3)
            why = "; ".join(f"{count:,} x {quote(reason)}" for reason, count in reasons)
            text = f"{name} could not scan some mail: {why}. See the column {quote(column)}."
            yield Note("scan-failed", text, level="warning")


def _about_training(
    items: Sequence[CorpusMessage], training: Sequence[int], tests: Sequence[int], online: bool
) -> Iterator[Note]:
    seen, repeated = {items[at].body_digest for at in training}, 0
    for at in tests:
        repeated += items[at].body_digest in seen
        if online:
            seen.add(items[at].body_digest)
    if repeated:
        text = f"Test messages that repeat the body of a training message: {repeated:,}."
        yield Note(
            "repeats-training", f"{text} They flatter a filter that learns.", level="warning"
        )
    if training:
        truths = Counter(items[at].about.truth for at in training)
        text = (
            f"The earliest {len(training):,} messages ({truths['spam']:,} spam, {truths['ham']:,} "
            "good) were for training, and no filter was tested on them."
        )
        yield Note("trained", text, "blocking" if len(truths) < 2 else "info")


def _mail(settings: Settings) -> tuple[list[Mailbox], list[Path]]:
    mailboxes = [
        Mailbox.of(path, truth) for truth in ("ham", "spam") for path in getattr(settings, truth)
    ]
    if not (mailboxes or settings.mailboxes):
        remedy = (
            f"Name it with {format_option('ham')} and {format_option('spam')}, or with "
            f"{format_option('mailboxes')}."
        )
        raise InputError("there is no mail", remedy)
    if settings.mailboxes and (mailboxes or settings.train or settings.online):
        cause = "a mail root is read by itself, and has no truths to train on"
        raise InputError(cause, "Leave out the rest.", format_option("mailboxes"))
    return mailboxes, list(map(require_existing, settings.mailboxes))


def _check_options(settings: Settings, runners: Sequence[Runner]) -> None:
    available = {*OF_ROWS, capabilities.FOLDERS, capabilities.DATED}
    if settings.jobs == 1 or not (settings.online and all(runner.learns for runner in runners)):
        available.add(capabilities.PARALLEL)
    if settings.since or settings.until:
        available.add(capabilities.DATES)
    check_options_apply(settings, available)


def run(settings: Settings) -> ReportFindings:
    share, online, output = settings.train, bool(settings.online), settings.output
    learning = bool(share or online)
    filters = parse_filters(settings.filter, learning)
    mailboxes, roots = _mail(settings)
    scratch, inputs = ScratchFile(), [*list_mailbox_paths(mailboxes), *roots]
    target = Output(output or scratch.path.with_suffix(".csv"), TABLE_FORMATS, inputs, private=True)
    target.check_name()
    corpus = Corpus(mailboxes, roots, make_period(make_read_plan(settings)))
    items, names = corpus.items, [each.name for each in filters]
    target.check(_frame([item.about for item in items], MessageInfo._fields).lazy())
    with open_journal(
        Path(f"{target.path.resolve()}.run"), _plan(items, filters, share, online)
    ) as journal:
        items = corpus.items = _in_order(items, journal.order) if journal.order else items
        training, tests = _split(items, share, online)
        runners = []
        for number, each in enumerate(filters):
            shutil.rmtree(folder := journal.folder / f"filter-{number}", ignore_errors=True)
            folder.mkdir()
            runners.append(
                Runner(
                    each,
                    AdapterConfig(each.target, settings.timeout, folder, learning),
                    corpus,
                    journal,
                )
            )
        _check_options(settings, runners)
        if learning and any(runner.learns for runner in runners):
            refuse_telling_fields(corpus)
        for each, runner in zip(filters, runners, strict=True):
            # A callable need not be thread-safe, so it gets one job unless more are asked for.
            jobs = settings.jobs or (1 if each.kind == PYTHON else USUAL_JOBS)
            runner.run(training, tests, online, min(jobs, MOST_JOBS))
        rows, of_copies = cluster_copies(_table(items, tests, names, journal).lazy())
        table = rows.collect()
        target.write_table(table.lazy())

    notes = [
        *corpus.notes,
        *of_copies,
        *_problems(table, names),
        _REPLAYED,
        *([TAKEN_AS_CHECKED] if mailboxes else []),
    ]
    if learning:
        notes += _about_training(items, training, tests, online)
        if untrained := [runner.name for runner in runners if not runner.learns]:
            text = (
                f"Tested as they are, since fourfold does not train them: {format_list(untrained)}."
            )
            notes.append(Note("not-trained", text))
    source = open_source(ReadPlan(data=table))
    source.provenance = Provenance(str(output or ""), (*inputs, target.path), tuple(notes))
    if not roots:
        return measure_source(source, Settings())
    every = source.rows_apart(source.filters)
    unlabelled = {n: ClassifierResult.of(Tally.of(rows), Settings(), name=n) for n, rows in every}
    return ReportFindings.of(unlabelled, source.provenance)
