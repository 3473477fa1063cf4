"""The `run` command: scan a mail corpus with each filter, and evaluate the verdicts."""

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
from fourfold.sources.disk.paths import ScratchFile
from fourfold.sources.folder_truths import TAKEN_AS_CHECKED
from fourfold.sources.mail.server import MailServer, Root, parse_root
from fourfold.sources.mail.walking import Mailbox, list_mailbox_paths
from fourfold.sources.opening import open_source
from fourfold.sources.outputs import TABLE_FORMATS, Output
from fourfold.sources.plan import ReadPlan
from fourfold.sources.readers import make_period
from fourfold.sources.source import ROW_CAPABILITIES, Provenance
from fourfold.tally.tally import Tally

USUAL_JOBS, MOST_JOBS = 4, 256
_REPLAY_NOTE = Note(
    "replayed",
    "Old mail, replayed, scores differently from live mail: dates have passed and block lists "
    "have changed. The envelope is what your server's own header fields still tell of it.",
)


def _split_train_test(
    items: Sequence[CorpusMessage], share: float | None, online: bool
) -> tuple[list[int], list[int]]:
    """Return the indices of the training and test messages.

    `share` is the fraction to train on. With training, messages are ordered by time, so that the
    earliest are used.
    """
    order = list(range(len(items)))
    if share or online:
        order.sort(key=lambda index: (items[index].time, items[index].digest))
    cut = round(len(order) * (share or 0))
    if share and not 0 < cut < len(order):
        cause = f"of {len(order):,} messages that leaves none to {'test' if cut else 'train'} on"
        raise InputError(cause, "Give more mail, or another share.", format_option("train"))
    return order[:cut], order[cut:]


def _message_key(item: CorpusMessage) -> str:
    return f"{item.digest.hex()[:16]}{item.about.truth}"


def _restore_order(items: Sequence[CorpusMessage], keys: Sequence[str]) -> list[CorpusMessage]:
    """Return the messages in the order of `keys`, which an earlier run recorded."""
    by_key: dict[str, list[CorpusMessage]] = {}
    for item in reversed(items):
        by_key.setdefault(_message_key(item), []).append(item)
    return [by_key[key].pop() for key in keys]


def _describe_run(
    items: Sequence[CorpusMessage], filters: Sequence[Filter], *training: object
) -> dict[str, object]:
    """Return the corpus, filters and training settings that identify a run in its journal."""
    corpus_hash = hashlib.sha256(
        b"".join(item.digest + str(item.about.truth).encode() for item in items)
    )
    return {
        "mail": corpus_hash.hexdigest(),
        ORDER: list(map(_message_key, items)),
        "filters": [[spec.name, spec.kind, spec.target] for spec in filters],
        "training": list(training),
    }


def _to_frame(rows: list[Any], fields: Sequence[str]) -> pl.DataFrame:
    schema = {name: pl.Float64 if name == "seconds" else pl.String for name in fields}
    return pl.DataFrame([tuple(row) for row in rows], schema, orient="row")


def _build_results_table(
    items: Sequence[CorpusMessage], tests: Sequence[int], names: list[str], journal: Journal
) -> pl.DataFrame:
    """Return one row per test message, with its metadata and each filter's output."""
    table = _to_frame([items[index].about for index in tests], MessageInfo._fields)
    for name in names:
        outcomes = journal.outcomes(name)
        scans = _to_frame([outcomes[index] for index in tests], ScanRecord._fields)
        # Drop empty columns, but a filter needs either a verdict or a score column.
        has_scores = scans["score"].count() > 0
        kept = [c for c in scans if c.count() or (c.name == "verdict" and not has_scores)]
        table = table.with_columns(column.alias(f"{name}_{column.name}") for column in kept)
    return table


def _scan_failure_notes(table: pl.DataFrame, names: Sequence[str]) -> Iterator[Note]:
    """Yield a warning, with the commonest reasons, for each filter that failed on some mail."""
    for name in names:
        column = f"{name}_problem"
        if column in table:
            reasons = Counter(table[column].drop_nulls()).most_common(3)
            summary = "; ".join(f"{count:,} x {quote(reason)}" for reason, count in reasons)
            text = f"{name} could not scan some mail: {summary}. See the column {quote(column)}."
            yield Note("scan-failed", text, level="warning")


def _training_notes(
    items: Sequence[CorpusMessage], training: Sequence[int], tests: Sequence[int], online: bool
) -> Iterator[Note]:
    """Yield notes on the training set, and on test messages that duplicate it (leakage)."""
    seen, repeated = {items[index].body_digest for index in training}, 0
    for index in tests:
        repeated += items[index].body_digest in seen
        if online:
            seen.add(items[index].body_digest)
    if repeated:
        text = f"Test messages that repeat the body of a training message: {repeated:,}."
        yield Note(
            "repeats-training", f"{text} They flatter a filter that learns.", level="warning"
        )
    if training:
        truths = Counter(items[index].about.truth for index in training)
        text = (
            f"The earliest {len(training):,} messages ({truths['spam']:,} spam, {truths['ham']:,} "
            "good) were for training, and no filter was tested on them."
        )
        yield Note("trained", text, "blocking" if len(truths) < 2 else "info")


def _find_mail(settings: Settings) -> tuple[list[Mailbox], list[Root]]:
    """Return the labelled mailboxes and the unlabelled mail roots. Only one kind may be given."""
    mailboxes = [
        Mailbox.from_path(path, truth)
        for truth in ("ham", "spam")
        for path in getattr(settings, truth)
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
    return mailboxes, list(map(parse_root, settings.mailboxes))


def _check_options(settings: Settings, runners: Sequence[Runner]) -> None:
    available = {*ROW_CAPABILITIES, capabilities.FOLDERS, capabilities.DATED}
    if settings.jobs == 1 or not (settings.online and all(runner.learns for runner in runners)):
        available.add(capabilities.PARALLEL)
    if settings.since or settings.until:
        available.add(capabilities.DATES)
    check_options_apply(settings, available)


def run(settings: Settings) -> ReportFindings:
    """Run the filters on the mail, write the results table, and return a report on it.

    Progress is kept in a journal beside the output, so that an interrupted run can resume.
    """
    share, online, output = settings.train, bool(settings.online), settings.output
    learning = bool(share or online)
    filters = parse_filters(settings.filter, learning)
    mailboxes, roots = _find_mail(settings)
    scratch, inputs = ScratchFile(), [*list_mailbox_paths(mailboxes), *MailServer(roots).paths]
    target = Output(output or scratch.path.with_suffix(".csv"), TABLE_FORMATS, inputs, private=True)
    target.check_name()
    corpus = Corpus(mailboxes, roots, make_period(make_read_plan(settings)))
    items, names = corpus.items, [spec.name for spec in filters]
    target.check(_to_frame([item.about for item in items], MessageInfo._fields).lazy())
    with open_journal(
        Path(f"{target.path.resolve()}.run"), _describe_run(items, filters, share, online)
    ) as journal:
        if journal.order:
            items = corpus.items = _restore_order(items, journal.order)
        training, tests = _split_train_test(items, share, online)
        runners = []
        for number, spec in enumerate(filters):
            folder = journal.folder / f"filter-{number}"
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            config = AdapterConfig(spec.target, settings.timeout, folder, learning)
            runners.append(Runner(spec, config, corpus, journal))
        _check_options(settings, runners)
        if learning and any(runner.learns for runner in runners):
            refuse_telling_fields(corpus)
        for spec, runner in zip(filters, runners, strict=True):
            # A callable need not be thread-safe, so it gets one job unless more are asked for.
            jobs = settings.jobs or (1 if spec.kind == PYTHON else USUAL_JOBS)
            runner.run(training, tests, online, min(jobs, MOST_JOBS))
        rows, duplicate_notes = cluster_copies(
            _build_results_table(items, tests, names, journal).lazy()
        )
        table = rows.collect()
        target.write_table(table.lazy())

    notes = [
        *corpus.notes,
        *duplicate_notes,
        *_scan_failure_notes(table, names),
        _REPLAY_NOTE,
        *([TAKEN_AS_CHECKED] if mailboxes else []),
    ]
    if learning:
        notes += _training_notes(items, training, tests, online)
        if untrained := [runner.name for runner in runners if not runner.learns]:
            text = (
                f"Tested as they are, since fourfold does not train them: {format_list(untrained)}."
            )
            notes.append(Note("not-trained", text))
    source = open_source(ReadPlan(data=table))
    step_downs = (note for note in source.provenance.notes if note.code == "few-domains")
    source.provenance = Provenance(str(output or ""), (*inputs, target.path), (*notes, *step_downs))
    if not roots:
        return measure_source(source, Settings())
    rows_by_filter = source.iter_filter_rows(source.filters)
    unlabelled = {
        name: ClassifierResult.from_tally(Tally.from_rows(rows), Settings(), name=name)
        for name, rows in rows_by_filter
    }
    return ReportFindings.from_results(unlabelled, source.provenance)
