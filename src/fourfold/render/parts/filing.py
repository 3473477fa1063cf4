"""Text and tables on the messages that users rescued from junk or reported as spam."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from fourfold.analyses.measuring.mistakes import Filing, FilingBreakdown
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import Note, pick_wording
from fourfold.render.document import DOZEN, Block, Code, Details, Heading, Table, Text
from fourfold.render.numbers import pluralize
from fourfold.render.parts import charts
from fourfold.render.parts.mistakes import error_analysis_blocks

_MAX_ROWS = 5


def filing_title(results: Sequence[ClassifierResult]) -> str:
    """Return a title that names the filters and counts the messages and accounts."""
    filing = results[0].filing
    assert filing
    names = " and ".join(result.name for result in results)
    return (
        f"{names} on {pluralize(filing.messages, 'message')} in "
        f"{pluralize(filing.accounts, 'account')}"
    )


def _filings_by_prefix(results: Sequence[ClassifierResult]) -> dict[str, Filing]:
    """Return each filter's counts, keyed by a "name: " prefix that is empty for one filter."""
    return {f"{r.name}: " if len(results) > 1 else "": r.filing for r in results if r.filing}


def describe_filing(results: Sequence[ClassifierResult]) -> str:
    """Return sentences that give each filter's counts, and explain that they are lower bounds."""
    sentences = (
        f"{prefix}Users rescued {pluralize(filing.rescued, 'message')} that it had flagged, and "
        f"reported {filing.reported:,} that it had delivered."
        for prefix, filing in _filings_by_prefix(results).items()
    )
    return (
        f"{' '.join(sentences)} As counts of its mistakes these are lower bounds, for many "
        "mistakes are never noticed or never moved."
    )


def _keys_with_errors(rows: FilingBreakdown) -> list[str]:
    return [key for key, counts in rows.items() if counts["rescued"] or counts["reported"]]


def _count_table(name: str, rows: FilingBreakdown, keys: Iterable[str]) -> list[Table]:
    kinds = ("rescued", "reported", "messages")
    return [Table([name, *kinds], [[key, *(f"{rows[key][k]:,}" for k in kinds)] for key in keys])]


def _breakdown_blocks(
    title: str, name: str, rows: FilingBreakdown, max_rows: int
) -> Iterator[Block]:
    """Yield a table of the first rows with errors, and the full table as a detail section."""
    top_keys = _keys_with_errors(rows)[:max_rows]
    brief: list[Block] = [Heading(title), *_count_table(name, rows, top_keys)] if top_keys else []
    if len(top_keys) == len(rows):
        yield from brief
    else:
        yield Details(f"{title}, in full", partial(_count_table, name, rows, rows), brief)


def _account_chart(filing: Filing) -> Iterator[Block]:
    """Yield a bar chart of the accounts with the most moved messages, if any were moved."""
    rows: dict[str, tuple[Sequence[float], str]] = {}
    for name in _keys_with_errors(filing.by_account)[:_MAX_ROWS]:
        rescued, reported = (filing.by_account[name][kind] for kind in ("rescued", "reported"))
        rows[name] = (rescued, reported), f"{rescued:,} and {reported:,}"
    if rows:
        kinds = "rescued from junk", "reported as spam"
        yield charts.error_bar_chart(
            "Mail that users moved", "The accounts with the most.", kinds, rows
        )


def filing_blocks(results: Sequence[ClassifierResult], roots: Sequence[Path]) -> Iterator[Block]:
    """Yield the chart, a command to sample the mail, and breakdowns by account, sender and rule."""
    filings = _filings_by_prefix(results)
    yield from _account_chart(next(iter(filings.values())))
    names = list(dict.fromkeys(map(str, roots)))
    sample_command = pick_wording(
        command=f"fourfold sample --mailboxes {shlex.join(names)} --size 500 -o sheet.xlsx",
        python=f'fourfold.sample(mailboxes={names}, size=500, output="sheet.xlsx")',
    )
    yield Text("Filing gives no rate. For true rates, have a person check a sample:")
    yield Code(sample_command)
    for prefix, filing in filings.items():
        yield from _breakdown_blocks(f"{prefix}By account", "account", filing.by_account, DOZEN)
        yield from _breakdown_blocks(f"{prefix}By sender", "domain", filing.by_sender, _MAX_ROWS)
        yield from _breakdown_blocks(f"{prefix}By rule", "rule", filing.by_rule, _MAX_ROWS)
    yield from error_analysis_blocks(results, has_room=False)


def filing_notes(result: ClassifierResult) -> Iterator[Note]:
    """Yield warnings if the folders do not seem to reflect users' corrections."""
    filing = result.filing
    assert filing
    if filing.rescued > filing.flagged / 2:
        text = (
            f"Most of what {result.name} flagged lies outside junk. If the server does not file "
            "flagged mail there, or under a name that is not known, nobody rescued it."
        )
        yield Note("not-filed", text, level="warning")
    if not filing.rescued + filing.reported:
        text = (
            f"The folders never disagree with {result.name}. Folders that nobody reviews only "
            "repeat the filter's own verdicts, so this does not show that it made no mistakes."
        )
        yield Note("own-labels", text, level="warning")
