"""A review: which message is up, what a person may see of it, and what an answer does."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from fourfold.analyses.inputs import make_read_plan, open_input
from fourfold.analyses.report import ReportFindings, report
from fourfold.options import capabilities
from fourfold.options.addresses import ImapFolder
from fourfold.options.applying import check_options_apply
from fourfold.options.commands import REPORT
from fourfold.options.settings import Settings
from fourfold.products.cleaning import strip_subject_tags
from fourfold.sources.disk.paths import require_existing
from fourfold.sources.mail.finding import MessageFinder, MessageQuery
from fourfold.sources.mail.preview import MessagePreview, make_preview
from fourfold.sources.sheets.answers import EditableSheet
from fourfold.sources.source import OF_ROWS
from fourfold.sources.tables.formats import TableOptions
from fourfold.sources.tables.names import DATE_NAMES

# Only these columns are ever shown, for any other could tell the verdict.
_FIELDS = {
    "From": ("from", "sender", "sender_domain"),
    "To": ("to", "recipient"),
    "Subject": ("subject", "title"),
    "Date": DATE_NAMES,
}
_TEXTS = ("text", "body", "message", "content", "snippet", "preview", "sms", "comment", "sentence")


def _from_cells(cells: dict[str, str], sought: MessageQuery) -> MessagePreview:
    def first(names: tuple[str, ...]) -> str:
        return next(filter(None, map(cells.get, names)), "")

    fields = {title: first(names) for title, names in _FIELDS.items()}
    fields["Subject"], text = strip_subject_tags(fields["Subject"]), first(_TEXTS)
    if not (text or fields["Subject"]) and sought.id != sought.place:
        fields["Id"] = sought.id  # as a last resort: it may name a folder
    if sought.place:
        absent = "(The message was not found. This is what the sheet has.)"
    else:
        absent = ""
    return MessagePreview(fields, text or absent)


class LabellingSession:
    def __init__(self, settings: Settings) -> None:
        [path] = settings.data
        self.sheet = EditableSheet(path, TableOptions(settings.sheet, settings.encoding))
        check_options_apply(settings, {*OF_ROWS, capabilities.FOLDERS, *self.sheet.available})
        self._for_report = replace(settings, command=REPORT, mailboxes=(), given={})
        if self.sheet.is_sample:
            open_input(
                make_read_plan(self._for_report), self._for_report
            )  # so that a damaged sheet costs no work
        self._keys = list(self.sheet.rows)
        self._cells = [row.cells for row in self.sheet.rows.values()]
        self._sought = [
            MessageQuery(*(cells.get(name, "") for name in MessageQuery._fields))
            for cells in self._cells
        ]
        bases = list(dict.fromkeys([Path.cwd(), self.sheet.path.parent]))
        roots = list(map(require_existing, settings.mailboxes))
        self.finder = MessageFinder((each.id for each in self._sought), bases, roots)
        self.letter_at = lru_cache(maxsize=8)(self._letter_at)
        self.at, self._seen = -1, list[int]()
        self._given: list[tuple[int, bool | None]] = []  # each answer's place, and what it replaced
        self._to_next_open()

    def _letter_at(self, at: int) -> MessagePreview:
        content = self.finder.content(self._sought[at])
        if content:
            return make_preview(content)
        return _from_cells(self._cells[at], self._sought[at])

    @property
    def accounts(self) -> list[ImapFolder]:
        """On the IMAP servers that the sheet names."""
        places = filter(None, (each.on_server for each in self._sought))
        return list(dict.fromkeys(folder._replace(folder="") for folder, _ in places))

    def __len__(self) -> int:
        return len(self._keys)

    @property
    def answered(self) -> int:
        return sum(truth is not None for truth in self.sheet.truths.values())

    @property
    def is_over(self) -> bool:
        return self.at == len(self)

    @property
    def truth(self) -> bool | None:
        """Whether the message that is up has been marked as spam."""
        return self.sheet.truths.get(self._keys[self.at])

    def _to_next_open(self) -> None:
        self.at += 1
        while not self.is_over and self.truth is not None:
            self.at += 1

    def skip(self) -> None:
        """After going back, the same messages come again."""
        if self._seen:
            self.at = self._seen.pop()
        else:
            self._to_next_open()

    def answer(self, is_spam: bool) -> None:
        self._given.append((self.at, self.truth))
        if is_spam != self.truth:
            self.sheet.give(self._keys[self.at], is_spam)
        self.skip()

    def undo(self) -> None:
        """Back to the last answer, taken back. Before any, it clears the message that is up."""
        at, truth = self._given.pop() if self._given else (self.at, None)
        if at < self.at:
            self._seen.append(self.at)
        self.at = at
        if truth != self.truth:
            self.sheet.give(self._keys[at], truth)

    def back(self) -> None:
        if self.at:
            self._seen.append(self.at)
            self.at -= 1

    def report(self) -> ReportFindings:
        return report(self._for_report)
