"""What users rescued and reported, in words and tables."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from fourfold.analyses.measuring.mistakes import Counted, Filing
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import Note, pick_wording
from fourfold.render.document import DOZEN, Block, Code, Details, Heading, Table, Text
from fourfold.render.numbers import pluralize
from fourfold.render.parts import charts
from fourfold.render.parts.mistakes import error_analysis_blocks

_MOST_ROWS = 5


def filing_title(results: Sequence[ClassifierResult]) -> str:
    filing = results[0].filing
    assert filing
    who = " and ".join(result.name for result in results)
    return (
        f"{who} on {pluralize(filing.messages, 'message')} in "
        f"{pluralize(filing.accounts, 'account')}"
    )


def _filings(results: Sequence[ClassifierResult]) -> dict[str, Filing]:
    return {f"{r.name}: " if len(results) > 1 else "": r.filing for r in results if r.filing}


def describe_filing(results: Sequence[ClassifierResult]) -> str:
    each = (
        f"{whose}Users rescued {pluralize(filing.rescued, 'message')} that it had flagged, and "
        f"reported {filing.reported:,} that it had delivered."
        for whose, filing in _filings(results).items()
    )
    return (
        f"{' '.join(each)} As counts of its mistakes these are lower bounds, for many mistakes "
        "are never noticed or never moved."
    )


def _wrong(rows: Counted) -> list[str]:
    return [key for key, each in rows.items() if each["rescued"] or each["reported"]]


def _table(name: str, rows: Counted, keys: Iterable[str]) -> list[Table]:
    kinds = ("rescued", "reported", "messages")
    return [Table([name, *kinds], [[key, *(f"{rows[key][k]:,}" for k in kinds)] for key in keys])]


def _breakdown(title: str, name: str, rows: Counted, most: int) -> Iterator[Block]:
    first = _wrong(rows)[:most]
    brief: list[Block] = [Heading(title), *_table(name, rows, first)] if first else []
    if len(first) == len(rows):
        yield from brief
    else:
        yield Details(f"{title}, in full", partial(_table, name, rows, rows), brief)


def _picture(filing: Filing) -> Iterator[Block]:
    rows: dict[str, tuple[Sequence[float], str]] = {}
    for name in _wrong(filing.by_account)[:_MOST_ROWS]:
        rescued, reported = (filing.by_account[name][kind] for kind in ("rescued", "reported"))
        rows[name] = (rescued, reported), f"{rescued:,} and {reported:,}"
    if rows:
        kinds = "rescued from junk", "reported as spam"
        yield charts.error_bar_chart(
            "Mail that users moved", "The accounts with the most.", kinds, rows
        )


def filing_blocks(results: Sequence[ClassifierResult], roots: Sequence[Path]) -> Iterator[Block]:
    filings = _filings(results)
    yield from _picture(next(iter(filings.values())))
    names = list(dict.fromkeys(map(str, roots)))
    how = pick_wording(
        command=f"fourfold sample --mailboxes {shlex.join(names)} --size 500 -o sheet.xlsx",
        python=f'fourfold.sample(mailboxes={names}, size=500, output="sheet.xlsx")',
    )
    yield Text("Filing gives no rate. For true rates, have a person check a sample:")
    yield Code(how)
    for whose, filing in filings.items():
        yield from _breakdown(f"{whose}By account", "account", filing.by_account, DOZEN)
        yield from _breakdown(f"{whose}By sender", "domain", filing.by_sender, _MOST_ROWS)
        yield from _breakdown(f"{whose}By rule", "rule", filing.by_rule, _MOST_ROWS)
    yield from error_analysis_blocks(results, has_room=False)


def filing_notes(result: ClassifierResult) -> Iterator[Note]:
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
