"""What a change did, in words and tables."""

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

_ON_SCREEN, _FEW_RULES, _SHORT_SUBJECT, _LONG_SUBJECT = 6, 4, 40, 120


def _of_classes(findings: DiffFindings) -> Iterator[str]:
    n, (old, new, count) = findings.changes, findings.moves[0]
    yield (
        f"The change moves {pluralize(sum(n.values()), 'item')} to another class: "
        f"{n['newly_wrong']:,} from right to wrong, and {n['no_longer_wrong']:,} from wrong to "
        "right."
    )
    move = f"from {quote(old or NO_CLASS)} to {quote(new or NO_CLASS)}"
    yield f"The commonest move is {move} ({count:,})."


def _row(message: Changed, longest: int, by_class: bool) -> list[str | Figure]:
    subject = message.subject or ""
    subject = subject if len(subject) <= longest else f"{subject[: longest - 3]}..."
    rules = [*(f"+{rule}" for rule in message.came), *(f"-{rule}" for rule in message.went)]
    if longest == _SHORT_SUBJECT and len(rules) > _FEW_RULES:
        rules[_FEW_RULES - 1 :] = [f"and {len(rules) - _FEW_RULES + 1} more"]
    sides = [None if x is None else format_exact(x) for x in (message.old_score, message.new_score)]
    ends = (message.old, message.new) if by_class else sides
    return [
        Figure(message.id, message.sender or ""),
        Figure(subject, " ".join(rules)),
        *(end or "" for end in ends),
    ]


def _lists(findings: DiffFindings, most: int | None) -> Iterator[Block]:
    """With a limit, each kind of change gets a share of it, and the first kinds get the most."""
    kinds, left = [kind for kind, count in findings.changes.items() if count], most
    for at, kind in enumerate(kinds):
        rows = findings.changed.filter(pl.col("change") == kind)
        if left is not None:
            rows = rows.head(left if at == len(kinds) - 1 else -(-2 * left // 3))
            left -= len(rows)
        if rows.is_empty():
            return
        longest, by_class = (
            _LONG_SUBJECT if most is None else _SHORT_SUBJECT,
            "moved" in findings.changes,
        )
        cells = [_row(Changed(*row), longest, by_class) for row in rows.iter_rows()]
        header = ["id", "subject and rules", "old", "new"]
        used = [at for at in range(4) if any(row[at] not in ("", Figure("")) for row in cells)]
        some = f"{len(rows)} of " if len(rows) < findings.changes[kind] else ""
        yield Heading(
            f"{changes.change_title(kind, findings.words)} ({some}{findings.changes[kind]:,})"
        )
        yield Table(
            [header[at] for at in used],
            [[row[at] for at in used] for row in cells],
            1 + (1 in used),
        )


def _rules(findings: DiffFindings, most: int | None = None) -> list[Block]:
    rows = []
    for cause in findings.causes[:most]:
        by = f" by {format_signed(cause.points)}" if cause.points else ""
        rows.append([cause.rule, cause.change + by, f"{cause.messages:,}"])
    return [Table(["rule", "", f"of {len(findings.changed):,} changes"], rows, text_columns=2)]


def _moves(findings: DiffFindings, most: int | None = None) -> list[Block]:
    rows = [[old or NO_CLASS, new or NO_CLASS, f"{n:,}"] for old, new, n in findings.moves[:most]]
    return [Table(["from", "to", "items"], rows, text_columns=2)]


class DiffPage(Page[DiffFindings]):
    formats = tuple(dict.fromkeys(FORMATS + SHEET_FORMATS))

    def title(self) -> str:
        return f"What changed, on {pluralize(self.findings.compared, self.findings.words.item)}"

    def conclusion(self) -> str:
        left_out = self.findings.left_out
        if not left_out:
            return self._what_changed()
        unpaired = pluralize(left_out, self.findings.words.item)
        return f"{self._what_changed()} That leaves out {unpaired} that could not be paired."

    def _what_changed(self) -> str:
        findings = self.findings
        if not any(findings.changes.values()):
            what = "flag" if findings.moves else "verdict"
            return (
                f"The change alters no {what} on these "
                f"{pluralize(findings.compared, findings.words.item)}."
            )
        if "moved" in findings.changes:
            return " ".join(_of_classes(findings))
        return " ".join(changes.describe_mail_count(findings.changes, findings.words))

    def evidence(self) -> Iterator[Block]:
        findings = self.findings
        if len(findings.changed):
            yield changes.changes_chart(findings.changes, findings.words)
        if len(findings.changed) > _ON_SCREEN:
            brief = list(_lists(findings, _ON_SCREEN))
            yield Details("Every message that changed", partial(_lists, findings, None), brief)
        else:
            yield from _lists(findings, None)
        for title, blocks, count, few in (
            ("The rules behind the changes", _rules, len(findings.causes), _FEW_RULES),
            ("The moves between classes", _moves, len(findings.moves), DOZEN // 2),
        ):
            shown: list[Block] = [Heading(title), *blocks(findings, few)] if count else []
            yield from (
                [Details(f"{title}, in full", partial(blocks, findings), shown)]
                if count > few
                else shown
            )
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
