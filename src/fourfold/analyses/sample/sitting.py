"""The weekly sitting over a history: suspects first, then a random share for the rates."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fourfold.analyses.findings import Findings
from fourfold.analyses.report import ReportFindings, report
from fourfold.analyses.sample.drawing import draw_sample
from fourfold.analyses.sample.suspects import USUAL_SUSPECTS, make_sheet_rows
from fourfold.analyses.suspects.answers import store_answer
from fourfold.analyses.suspects.opening import rank_input
from fourfold.analyses.suspects.ranking import Ranking, describe_suspects, wants_lost
from fourfold.analyses.suspects.to_do import ToDo, make_to_do
from fourfold.errors import InputError
from fourfold.options.settings import Settings
from fourfold.sources.history.labelling import store_sheet
from fourfold.sources.history.store import read_history, update_history
from fourfold.sources.sheets.classes import MAIL_CLASSES, name_mail_class
from fourfold.sources.sheets.codes import RowCode, SheetRow
from fourfold.sources.source import ROW_CODE_COLUMN

USUAL_SHARE = 20
_CONTENDERS = 200  # of each kind, among which the answers may change the order
_LEARNED_ODDS = 2  # An answer adds this, times their likeness, to another message's log odds.


def _to_cells(rows: pl.DataFrame) -> list[dict[str, str]]:
    return rows.cast(pl.String).fill_null("").to_dicts()


class Suspects:
    """Deals the suspects one by one. Each answer moves those that are like it."""

    def __init__(self, ranking: Ranking, focus: str | None) -> None:
        groups = ranking.rank_groups()
        if focus:
            groups = groups.filter(flagged=focus == "lost")
        self.contenders = groups.filter(pl.int_range(pl.len()).over("flagged") < _CONTENDERS)
        self._ranking, self._focus = ranking, focus
        self._groups = self.contenders["group"].to_list()
        self._members = ranking.select_members(self.contenders["group"])
        self._likeness = ranking.measure_likeness(self.contenders)
        self.dealt: list[pl.DataFrame] = []
        self.truths: dict[int, bool] = {}

    def deal_next(self) -> None:
        shifts = np.zeros(len(self._groups))
        for at, is_spam in self.truths.items():
            likeness = self._likeness[self._groups.index(self.dealt[at]["group"][0])]
            shifts += _LEARNED_ODDS * likeness * (1 if is_spam else -1)
        shown = [suspect["group"][0] for suspect in self.dealt]
        groups = self._ranking.rank_groups(
            pl.col("group").replace_strict(self._groups, shifts),
            self._members.filter(~pl.col("group").is_in(shown)),
        )
        of_kind = groups.filter(flagged=wants_lost(len(shown), self._focus))
        self.dealt.append((groups if of_kind.is_empty() else of_kind).head(1))

    def select_members(self, at: int) -> pl.DataFrame:
        return self._members.filter(group=self.dealt[at]["group"][0])


class _RandomShare:
    """A new sample of the mail that has no label yet. It is stored with its first answer."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self._path, self._is_stored = path, False
        self.truths: dict[int, bool] = {}
        try:
            self._sheet, _ = draw_sample(settings)
        except InputError as error:
            if error.code != "all-asked":
                raise
            self._sheet = pl.DataFrame()
        self.cells = _to_cells(self._sheet)

    def write_label(self, at: int, is_spam: bool | None) -> None:
        codes = self._sheet[ROW_CODE_COLUMN]
        with update_history(self._path) as history:
            if self._is_stored:
                code = RowCode.parse(codes[at])
                history.write_label(code.sheet_id, code.row_index, is_spam)
            else:
                rows = [
                    SheetRow(
                        text, RowCode.parse(text), name_mail_class(is_spam if row == at else None)
                    )
                    for row, text in enumerate(codes)
                ]
                ids = self._sheet.select("id", code=ROW_CODE_COLUMN)
                list(store_sheet(history, rows, ids, str(self._path)))
        self._is_stored = True


@dataclass(frozen=True, kw_only=True)
class SittingFindings(Findings):
    """What to do after a sitting, and the rates if the history has random labels."""

    to_do: ToDo
    report: ReportFindings | None

    @property
    def lists_messages(self) -> bool:
        return True

    def records(self) -> list[dict[str, object]]:
        return list(map(asdict, self.to_do.hand_back))

    def to_json_fields(self) -> dict[str, Any]:
        rates = self.report.to_json_fields() if self.report else {}
        return rates | {"to_do": asdict(self.to_do)}


class Sitting:
    """A `Deck` whose answers go into the history at once."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path, self.classes = path, MAIL_CLASSES
        self._size = settings.size or USUAL_SHARE
        self._settings = replace(settings, size=self._size, mailboxes=())
        self._ranked = rank_input(self._settings)
        self._suspects = Suspects(self._ranked.ranking, settings.focus)
        # Where there is little mail, some is left for the random share.
        self.suspect_count = min((len(self._suspects.contenders) + 1) // 2, USUAL_SUSPECTS)
        self._share: _RandomShare | None = None

    def __len__(self) -> int:
        return self.suspect_count + (len(self._share.cells) if self._share else self._size)

    def deal(self, at: int) -> dict[str, str] | None:
        if at < self.suspect_count:
            while len(self._suspects.dealt) <= at:
                self._suspects.deal_next()
            return _to_cells(make_sheet_rows(describe_suspects(self._suspects.dealt[at])))[0]
        # It is drawn only now, so that it leaves out what the suspects' answers have settled.
        self._share = self._share or _RandomShare(self.path, self._settings)
        return self._share.cells[at - self.suspect_count] if at < len(self) else None

    def list_cells(self, column: str) -> Collection[str]:
        if column == "place":
            return self._ranked.ranking.messages["place"].drop_nulls().to_list()
        drawn = [cells.get(column, "") for cells in self._share.cells] if self._share else []
        return [*self._suspects.contenders[column], *drawn]

    @property
    def truths(self) -> dict[int, str]:
        of_share = self._share.truths if self._share else {}
        answers = self._suspects.truths | {self.suspect_count + at: t for at, t in of_share.items()}
        return {at: "spam" if is_spam else "ham" for at, is_spam in answers.items()}

    def write_label(self, at: int, truth: str | None) -> None:
        is_spam = None if truth is None else truth == "spam"
        if at < self.suspect_count:
            shown, members = self._suspects.dealt[at]["id"][0], self._suspects.select_members(at)
            with update_history(self.path) as history:
                store_answer(history, shown, members, is_spam)
            truths = self._suspects.truths
            if self._share and not self._share.truths:
                self._share = None  # What it should leave out has changed.
        else:
            assert self._share
            at, truths = at - self.suspect_count, self._share.truths
            self._share.write_label(at, is_spam)
        if is_spam is None:
            truths.pop(at, None)
        else:
            truths[at] = is_spam

    def conclude(self, for_report: Settings) -> SittingFindings:
        has_period = bool(self._settings.since or self._settings.until)
        with read_history(self.path) as history:
            to_do = make_to_do(self._ranked, history, is_whole_period=has_period)
            random = [draw.number for draw in history.draws if draw.frame]
            has_rates = (
                history.read_labels().filter(pl.col("draw").is_in(random))["is_spam"].count()
            )
        rates = report(for_report) if has_rates else None
        return SittingFindings(
            to_do=to_do,
            report=rates,
            provenance=(rates or self._ranked).provenance,
            settings_used=rates.settings_used if rates else {},
        )
