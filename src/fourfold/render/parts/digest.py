"""Text, tables and charts on a server's mail: its outcomes, rules, senders and users' moves."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import partial
from textwrap import shorten
from typing import TYPE_CHECKING

from fourfold.analyses.measuring.outcomes import Breakdown, Digest, Filing, Suspect
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import Note, pick_wording
from fourfold.labels.vocabulary import OUTCOMES
from fourfold.options.settings import Settings
from fourfold.render.document import (
    CHART_WIDTH,
    Block,
    BulletList,
    Chart,
    Code,
    Details,
    Heading,
    Table,
    Text,
)
from fourfold.render.numbers import capitalize_first, format_exact, join_with_and, pluralize
from fourfold.render.parts import charts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEW_ROWS, _WEEK, _MOST_DAYS_DRAWN = 3, 7, 120
_SUBJECT = 50
_MOVES = ("rescued", "reported")


def _list_digests(results: Sequence[ClassifierResult]) -> dict[str, Digest]:
    """Return each filter's digest, keyed by a "name: " prefix that is empty for one filter."""
    return {f"{r.name}: " if len(results) > 1 else "": r.digest for r in results if r.digest}


def format_title(results: Sequence[ClassifierResult]) -> str:
    """Return a title that names the filters and counts the messages and accounts."""
    digest = results[0].digest
    assert digest
    messages = digest.messages or digest.filing.messages
    title = join_with_and([result.name for result in results])
    if (threshold := results[0].settings.threshold) is not None:
        title += f" at threshold {format_exact(threshold)}"
    title += f" on {pluralize(messages, 'message')}" if len(results) == 1 else ""
    accounts = digest.filing.accounts
    return f"{title} in {pluralize(accounts, 'account')}" if accounts else title


def _describe_outcomes(digest: Digest) -> str:
    parts = [f"{outcome} {count:,}" for outcome, count in digest.outcomes.items() if count]
    return f"It {join_with_and(parts)}." if parts else ""


def _describe_moves(filing: Filing) -> str:
    if not filing.messages:
        return ""
    return (
        f"Users rescued {pluralize(filing.rescued, 'message')} that it had flagged, and "
        f"reported {filing.reported:,} that it had delivered."
    )


def describe_digests(results: Sequence[ClassifierResult]) -> str:
    """Return sentences on what each filter did, and on what users moved."""
    digests = _list_digests(results)
    sentences = [
        f"{prefix}{_describe_outcomes(digest)} {_describe_moves(digest.filing)}".strip()
        for prefix, digest in digests.items()
    ]
    if any(digest.filing.messages for digest in digests.values()):
        sentences.append(
            "As counts of its mistakes these are lower bounds, for many mistakes are never noticed "
            "or never moved."
        )
    else:
        sentences.append("With no labels, how often it was right is not known.")
    return " ".join(sentences)


def _count_table(
    name: str, columns: Sequence[str], rows: Breakdown, keys: Iterable[str]
) -> list[Table]:
    cells = [[key, *(f"{rows[key][column]:,}" for column in columns)] for key in keys]
    return [Table([name, *columns], cells)]


def _breakdown_blocks(
    title: str, name: str, columns: Sequence[str], rows: Breakdown, shown: Sequence[str]
) -> Iterator[Block]:
    """Yield a table of the `shown` rows, and the full table as a detail section."""
    brief: list[Block] = (
        [Heading(title), *_count_table(name, columns, rows, shown)] if shown else []
    )
    if len(shown) == len(rows):
        yield from brief
    else:
        yield Details(f"{title}, in full", partial(_count_table, name, columns, rows, rows), brief)


def _list_most(rows: Breakdown, column: str) -> list[str]:
    keys = sorted((key for key in rows if rows[key][column]), key=lambda key: -rows[key][column])
    return keys[:_FEW_ROWS]


def _daily_chart(digest: Digest) -> Chart:
    days = list(digest.by_day)[-_MOST_DAYS_DRAWN:]
    series = {
        outcome: [digest.by_day[day][outcome] for day in days]
        for outcome in OUTCOMES
        if digest.outcomes[outcome]
    }

    def draw(ax: "Axes") -> None:
        from fourfold.render.charts import tables

        tables.plot_daily_counts(ax, "Mail by day", list(map(date.fromisoformat, days)), series)

    caption = "Each message counts once, by what the filter finally did with it."
    return Chart(caption, draw, (CHART_WIDTH, 2.8))


def _account_chart(filing: Filing) -> Iterator[Block]:
    """Yield a bar chart of the accounts with the most moved messages, if any were moved."""
    rows: dict[str, tuple[Sequence[float], str]] = {}
    for name, counts in list(filing.by_account.items())[:5]:
        rescued, reported = (counts[kind] for kind in _MOVES)
        if rescued or reported:
            rows[name] = (rescued, reported), f"{rescued:,} and {reported:,}"
    if rows:
        kinds = "rescued from junk", "reported as spam"
        yield charts.error_bar_chart(
            "Mail that users moved", "The accounts with the most.", kinds, rows
        )


def _list_leaders(title: str, rows: Breakdown, column: str, keys: Sequence[str]) -> list[list[str]]:
    return [
        [title if not index else "", key, f"{rows[key][column]:,} of {rows[key]['messages']:,}"]
        for index, key in enumerate(keys)
    ]


def _leaders_table(digest: Digest) -> Table:
    """Return the few senders, rules and accounts that stand out, in one table."""
    filing = digest.filing
    flagged = digest.outcomes.get("junked", 0) + digest.outcomes.get("rejected", 0)
    rules = [
        rule
        for rule, hits in digest.rules.items()
        if hits["flagged"] and hits["flagged"] * digest.messages >= flagged * hits["messages"]
    ]
    rows = []
    for title, breakdown, column in (
        ("Senders most rescued", filing.by_sender, "rescued"),
        ("Senders most reported", filing.by_sender, "reported"),
        ("Accounts that rescued most", filing.by_account, "rescued"),
        ("Senders most flagged", digest.senders, "flagged"),
    ):
        rows += _list_leaders(title, breakdown, column, _list_most(breakdown, column))
    rows += _list_leaders("Rules that flag most", digest.rules, "flagged", rules[:_FEW_ROWS])
    return Table(["", "", "of its mail"], rows, text_columns=2)


def suspect_blocks(suspects: Sequence[Suspect]) -> list[Block]:
    points = []
    for each in suspects:
        example = ""
        if each.subject:
            example = f', as in "{shorten(each.subject, _SUBJECT, placeholder="...")}"'
        count = pluralize(each.messages, "message")
        reasons = capitalize_first("; ".join(each.reasons))
        points.append(f"{each.sender or each.id}: {count}{example}. {reasons}.")
    return [BulletList(points)]


def _tables(digest: Digest, prefix: str, *, has_room: bool) -> Iterator[Block]:
    filing = digest.filing
    columns = [outcome for outcome in OUTCOMES if digest.outcomes.get(outcome)]
    columns += _MOVES if filing.messages else ()
    if digest.suspects and has_room:
        yield from (
            Heading(f"{prefix}Good mail that was probably lost"),
            *suspect_blocks(digest.suspects),
        )
    days = list(digest.by_day)[-_WEEK:] if has_room else []
    yield from _breakdown_blocks(f"{prefix}By day", "day", columns, digest.by_day, days)
    if has_room and (leaders := _leaders_table(digest)).rows:
        yield from (Heading(f"{prefix}What stands out"), leaders)
    of_moves = (*_MOVES, "messages")
    for title, name, counts, rows in (
        ("Moves by account", "account", of_moves, filing.by_account),
        ("Moves by sender", "domain", of_moves, filing.by_sender),
        ("Moves by rule", "rule", of_moves, filing.by_rule),
        ("Flagged mail by sender", "domain", ("flagged", "rejected", "messages"), digest.senders),
        ("Flagged mail by rule", "rule", ("flagged", "messages"), digest.rules),
    ):
        if rows:
            yield Details(f"{prefix}{title}", partial(_count_table, name, counts, rows, rows))


def digest_blocks(results: Sequence[ClassifierResult], *, has_room: bool) -> Iterator[Block]:
    """Yield the charts and tables. Without room, all of them are detail sections."""
    digests = _list_digests(results)
    for digest in list(digests.values())[:1]:
        if digest.by_day:
            yield _daily_chart(digest)
        yield from _account_chart(digest.filing)
    for prefix, digest in digests.items():
        yield from _tables(digest, prefix, has_room=has_room)


def sampling_advice(
    settings: Settings, inputs: Sequence[str], roots: Sequence[str]
) -> Iterator[Block]:
    """Yield the command that leads from this mail to rates."""
    period = {name: day for name in ("since", "until") if (day := getattr(settings, name))}
    words = [*inputs, *(word for root in roots for word in ("--mailboxes", root))]
    words += (word for name, day in period.items() for word in (f"--{name}", day))
    keywords = [repr(list(inputs))] if inputs else []
    if roots:
        keywords.append(f"mailboxes={list(roots)}")
    keywords += (f"{name}={day!r}" for name, day in period.items())
    yield Text("For rates, have a person check a sample:")
    yield Code(
        pick_wording(
            command=f"fourfold sample {shlex.join(words)} --size 500 -o sheet.xlsx",
            python=f'fourfold.sample({", ".join(keywords)}, size=500, output="sheet.xlsx")',
        )
    )


def filing_notes(result: ClassifierResult) -> Iterator[Note]:
    """Yield warnings if the folders do not seem to reflect users' corrections."""
    digest = result.digest
    assert digest
    filing = digest.filing
    if not (digest.stored and filing.messages):
        return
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
