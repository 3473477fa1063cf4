"""The state of a manual labelling session, over a sheet or a history."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from fourfold.analyses.inputs import make_read_plan, open_input
from fourfold.analyses.report import ReportFindings, report
from fourfold.analyses.sample.decks import Deck, SheetDeck
from fourfold.analyses.sample.sitting import Sitting, SittingFindings
from fourfold.options import capabilities
from fourfold.options.addresses import ImapFolder
from fourfold.options.applying import check_options_apply, inapplicable_option_error
from fourfold.options.capabilities import Capability
from fourfold.options.commands import REPORT
from fourfold.options.parsers import PathName
from fourfold.options.settings import Settings
from fourfold.products.cleaning import strip_subject_tags
from fourfold.sources.disk.paths import as_path
from fourfold.sources.mail.finding import MessageFinder, MessageQuery
from fourfold.sources.mail.preview import MessagePreview, make_preview
from fourfold.sources.mail.server import parse_root
from fourfold.sources.readers import Input
from fourfold.sources.sheets.answers import EditableSheet
from fourfold.sources.sheets.classes import MAIL_CLASSES
from fourfold.sources.source import (
    CHANGES_COLUMN,
    CLASSES_COLUMN,
    EVIDENCE_COLUMN,
    ROW_CAPABILITIES,
    ROW_CODE_COLUMN,
    SUSPECTS_MARK,
)
from fourfold.sources.tables.formats import TableOptions
from fourfold.sources.tables.names import DATE_NAMES

# Only these columns are ever shown, because any other could reveal the verdict.
_FIELDS = {
    "From": ("from", "sender", "sender_domain"),
    "To": ("to", "recipient"),
    "Subject": ("subject", "title"),
    "Date": DATE_NAMES,
}
_OF_DRAWING = {"size", "seed", "focus", "since", "until", "verdict"}
_TEXT_COLUMNS = (
    "text",
    "body",
    "message",
    "content",
    "snippet",
    "preview",
    "sms",
    "comment",
    "sentence",
)


def _preview_from_cells(cells: dict[str, str], query: MessageQuery) -> MessagePreview:
    """Build a preview from the sheet's own cells, for a message that could not be fetched."""

    def first(names: tuple[str, ...]) -> str:
        return next(filter(None, map(cells.get, names)), "")

    fields = {title: first(names) for title, names in _FIELDS.items()}
    fields["Subject"], text = strip_subject_tags(fields["Subject"]), first(_TEXT_COLUMNS)
    if not (text or fields["Subject"]) and query.id != query.place:
        fields["Id"] = query.id  # This is a last resort, since an id may name the folder.
    if rules := cells.get(EVIDENCE_COLUMN):
        fallback = f"(The message is not stored. It hit these rules.)\n\n{rules}"
    elif query.place:
        fallback = "(The message was not found. This is what the sheet has.)"
    else:
        fallback = ""
    return MessagePreview(fields, text or fallback)


def _preview_item(cells: dict[str, str]) -> MessagePreview:
    """Show every cell of an item that is no mail. The sheet was written without the verdicts."""
    hidden = ("truth", ROW_CODE_COLUMN, CLASSES_COLUMN)
    parts = (f"{name}: {cell}" for name, cell in cells.items() if cell and name not in hidden)
    return MessagePreview({}, "\n\n".join(parts))


def is_suspect(cells: dict[str, str]) -> bool:
    return cells.get(CHANGES_COLUMN) == SUSPECTS_MARK


def _to_query(cells: dict[str, str]) -> MessageQuery:
    return MessageQuery(*(cells.get(name, "") for name in MessageQuery._fields))


class LabellingSession:
    """A cursor over a deck of messages, with answers and undo. `at` is the current position."""

    def __init__(self, settings: Settings) -> None:
        [path] = settings.data
        self._for_report = replace(settings, command=REPORT, mailboxes=(), verdict=None, given={})
        self.deck: Deck
        if Input(path).is_history:
            self.deck = Sitting(as_path(path), settings)
        else:
            self.deck = SheetDeck(self._open_sheet(path, settings))
        bases = list(dict.fromkeys([Path.cwd(), self.deck.path.parent]))
        self.finder = MessageFinder(bases, list(map(parse_root, settings.mailboxes)))
        self._load_preview = lru_cache(maxsize=8)(self._find_preview)
        self.at, self._seen = -1, list[int]()
        self._given: list[tuple[int, str | None]] = []  # each answer's row and previous label
        self._advance_to_unlabelled()

    def _open_sheet(self, path: PathName, settings: Settings) -> EditableSheet:
        sheet = EditableSheet(path, TableOptions(settings.sheet, settings.encoding))
        if of_history := sorted(settings.given.keys() & _OF_DRAWING):
            raise inapplicable_option_error(of_history[0], Capability("a sheet is already drawn"))
        check_options_apply(settings, {*ROW_CAPABILITIES, capabilities.FOLDERS, *sheet.available})
        if sheet.is_sample:
            # Reject a damaged sheet before the user spends time labelling it.
            open_input(make_read_plan(self._for_report), self._for_report)
        return sheet

    def _find_preview(self, sought: MessageQuery) -> MessagePreview | None:
        self.finder.expect(self.deck.list_cells("id"))
        content = self.finder.content(sought)
        return make_preview(content) if content else None

    def preview_at(self, at: int) -> MessagePreview:
        cells = self.deck.deal(at) or {}
        if self.deck.classes is not MAIL_CLASSES:
            return _preview_item(cells)
        sought = _to_query(cells)
        return self._load_preview(sought) or _preview_from_cells(cells, sought)

    @property
    def cells(self) -> dict[str, str]:
        """The current message's row, as in a sheet. It is empty after the last."""
        return self.deck.deal(self.at) or {}

    @property
    def accounts(self) -> list[ImapFolder]:
        """The IMAP accounts that the sheet refers to, and that the user did not name."""
        queries = (MessageQuery("", place, "") for place in self.deck.list_cells("place"))
        places = filter(None, (query.on_server for query in queries if ";UID=" in query.place))
        accounts = dict.fromkeys(folder._replace(folder="") for folder, _ in places)
        return [account for account in accounts if account not in self.finder.named_accounts]

    def __len__(self) -> int:
        return len(self.deck)

    @property
    def answered(self) -> int:
        return len(self.deck.truths)

    @property
    def is_over(self) -> bool:
        return not self.cells

    @property
    def truth(self) -> str | None:
        """The current message's label, or None if it has none."""
        return self.deck.truths.get(self.at)

    def _advance_to_unlabelled(self) -> None:
        labelled = self.deck.truths
        self.at += 1
        while self.at in labelled:
            self.at += 1

    def skip(self) -> None:
        """Move to the next unlabelled message or, after going back, retrace the same steps."""
        if self._seen:
            self.at = self._seen.pop()
        else:
            self._advance_to_unlabelled()

    def answer(self, truth: str) -> None:
        """Label the current message, and move on."""
        self._given.append((self.at, self.truth))
        if truth != self.truth:
            self.deck.write_label(self.at, truth)
        self.skip()

    def undo(self) -> None:
        """Return to the last answer and revert it. If there is none, clear the current label."""
        at, truth = self._given.pop() if self._given else (self.at, None)
        if at < self.at:
            self._seen.append(self.at)
        self.at = at
        if truth != self.truth:
            self.deck.write_label(at, truth)

    def back(self) -> None:
        """Move to the previous row without changing any label."""
        if self.at:
            self._seen.append(self.at)
            self.at -= 1

    def conclude(self) -> ReportFindings | SittingFindings | None:
        """Return what the labels so far come to, or None for a sheet that gives no rate."""
        if isinstance(self.deck, Sitting):
            return self.deck.conclude(self._for_report)
        is_sample = any(self.deck.list_cells(ROW_CODE_COLUMN))
        return report(self._for_report) if is_sample and self.answered else None
