"""The page for `diff`, which lists the predictions that changed."""

import math
from collections.abc import Iterator
from functools import partial

import polars as pl

from fourfold.analyses.diff.changes import Changed, DiffFindings, write_changed
from fourfold.errors import pick_wording, quote
from fourfold.options.parsers import PathName
from fourfold.render.document import DOZEN, Block, Details, Figure, Heading, Table, Text
from fourfold.render.numbers import format_exact, format_signed, pluralize
from fourfold.render.pages.page import FORMATS, Page
from fourfold.render.parts import changes
from fourfold.render.parts.classes import NO_CLASS
from fourfold.sources.disk.paths import as_path
from fourfold.sources.outputs import SHEET_FORMATS

_ON_SCREEN, _FEW_RULES = 6, 4  # the messages and the rules that a brief list shows
_SHORT_SUBJECT, _LONG_SUBJECT = 40, 120  # characters, in a brief list and in a full one


def _describe_class_moves(findings: DiffFindings) -> Iterator[str]:
    counts = findings.changes
    old, new, count = findings.moves[0]
    yield (
        f"The change moves {pluralize(sum(counts.values()), 'item')} to another class: "
        f"{counts['newly_wrong']:,} from right to wrong, and "
        f"{counts['no_longer_wrong']:,} from wrong to right."
    )
    move = f"from {quote(old or NO_CLASS)} to {quote(new or NO_CLASS)}"
    yield f"The commonest move is {move} ({count:,})."


def _format_row(message: Changed, *, is_brief: bool, by_class: bool) -> list[str | Figure]:
    longest = _SHORT_SUBJECT if is_brief else _LONG_SUBJECT
    subject = message.subject or ""
    subject = subject if len(subject) <= longest else f"{subject[: longest - 3]}..."
    rules = [*(f"+{rule}" for rule in message.came), *(f"-{rule}" for rule in message.went)]
    if is_brief and len(rules) > _FEW_RULES:
        rules[_FEW_RULES - 1 :] = [f"and {len(rules) - _FEW_RULES + 1} more"]
    scores = [
        None if x is None else format_exact(x) for x in (message.old_score, message.new_score)
    ]
    ends = (message.old, message.new) if by_class else scores
    return [
        Figure(message.id, message.sender or ""),
        Figure(subject, " ".join(rules)),
        *(Figure(end or "", wraps=by_class) if end else "" for end in ends),
    ]


def _change_tables(findings: DiffFindings, most: int | None) -> Iterator[Block]:
    """Yield a table of the changed items for each kind of change.

    If `most` limits the total rows, each kind but the last gets up to two thirds of those left.
    """
    kinds, remaining = findings.changed["change"].unique(maintain_order=True), most
    for index, kind in enumerate(kinds):
        rows = findings.changed.filter(pl.col("change") == kind)
        if remaining is not None:
            rows = rows.head(remaining if index == len(kinds) - 1 else math.ceil(2 * remaining / 3))
            remaining -= len(rows)
        if rows.is_empty():
            return
        is_brief, by_class = most is not None, "moved" in findings.changes
        cells = [
            _format_row(Changed(*row), is_brief=is_brief, by_class=by_class)
            for row in rows.iter_rows()
        ]
        header = ["id", "subject and rules", "old", "new"]
        columns = [
            index for index in range(4) if any(row[index] not in ("", Figure("")) for row in cells)
        ]
        portion = f"{len(rows)} of " if len(rows) < findings.changes[kind] else ""
        yield Heading(
            f"{changes.change_title(kind, findings.words)} ({portion}{findings.changes[kind]:,})"
        )
        yield Table(
            [header[index] for index in columns],
            [[row[index] for index in columns] for row in cells],
            1 + (1 in columns),
        )


def _total_tables(findings: DiffFindings) -> Iterator[Table]:
    cells = findings.words.cells
    titles = {"fp": cells.fp, "fn": cells.fn, "wrong": "wrong"}
    labelled = sum(total["of"] for kind, total in findings.totals.items() if kind in titles)
    if labelled < findings.compared:
        titles = {kind: f"{title}, of the labelled alone" for kind, title in titles.items()}
    if rows := [
        [titles.get(kind, kind), *(f"{total[key]:,}" for key in ("old", "new", "of"))]
        for kind, total in findings.totals.items()
    ]:
        yield Table(["", "before", "after", "out of"], rows)


def _rule_blocks(findings: DiffFindings, most: int | None = None) -> list[Block]:
    rows = []
    for cause in findings.causes[:most]:
        by = f" by {format_signed(cause.points)}" if cause.points else ""
        rows.append([cause.rule, cause.change + by, f"{cause.messages:,}"])
    return [Table(["rule", "", f"of {len(findings.changed):,} changes"], rows, text_columns=2)]


def _move_blocks(findings: DiffFindings, most: int | None = None) -> list[Block]:
    rows = [[old or NO_CLASS, new or NO_CLASS, f"{n:,}"] for old, new, n in findings.moves[:most]]
    return [Table(["from", "to", "items"], rows, text_columns=2)]


class DiffPage(Page[DiffFindings]):
    formats = tuple(dict.fromkeys(FORMATS + SHEET_FORMATS))

    def title(self) -> str:
        return f"What changed, on {pluralize(self.findings.compared, self.findings.words.item)}"

    def conclusion(self) -> str:
        left_out = self.findings.left_out
        if not left_out:
            return self._describe_changes()
        unpaired = pluralize(left_out, self.findings.words.item)
        return f"{self._describe_changes()} That leaves out {unpaired} that could not be paired."

    def _describe_changes(self) -> str:
        findings = self.findings
        if not any(findings.changes.values()):
            what = "flag" if findings.moves else "verdict"
            return (
                f"The change alters no {what} on these "
                f"{pluralize(findings.compared, findings.words.item)}."
            )
        if "moved" in findings.changes:
            return " ".join(_describe_class_moves(findings))
        sentences = list(changes.describe_mail_count(findings.changes, findings.words))
        sentences += changes.describe_rejections(
            findings.changes, findings.good_rejections, is_first=not sentences
        )
        return " ".join(sentences)

    def evidence(self) -> Iterator[Block]:
        findings = self.findings
        if len(findings.changed):
            yield changes.changes_chart(findings.changes, findings.words)
            yield from _total_tables(findings)
        if len(findings.changed) > _ON_SCREEN:
            brief = list(_change_tables(findings, _ON_SCREEN))
            title = f"Every {findings.words.item} that changed"
            yield Details(title, partial(_change_tables, findings, None), brief)
        else:
            yield from _change_tables(findings, None)
        for title, blocks, count, few in (
            ("The rules behind the changes", _rule_blocks, len(findings.causes), _FEW_RULES),
            ("The moves between classes", _move_blocks, len(findings.moves), DOZEN // 2),
        ):
            summary: list[Block] = [Heading(title), *blocks(findings, few)] if count else []
            if count > few:
                yield Details(f"{title}, in full", partial(blocks, findings), summary)
            else:
                yield from summary
        if findings.changes.get("newly_flagged") or findings.changes.get("newly_delivered"):
            how = pick_wording(
                command="label the sheet that -o FILE.xlsx writes, and give it as --truth-from",
                python='save("sheet.xlsx"), fill that in, and pass it as truth_from',
            )
            yield Text(f"To learn which of these were right, {how}.")

    def save(self, path: PathName) -> None:
        if as_path(path).suffix.lower() in SHEET_FORMATS:
            write_changed(self.findings.changed, path, self.findings.provenance.paths)
        else:
            super().save(path)
