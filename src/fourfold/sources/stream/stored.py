"""Reading the mail that a server stores: where each copy lies, and what its headers say."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from fourfold.errors import InputError, Note
from fourfold.sources.about import COPIES
from fourfold.sources.collected import CollectedTable, cluster_copies
from fourfold.sources.mail.folders import Filed
from fourfold.sources.mail.message import LazyMessageFile
from fourfold.sources.mail.reading import HeaderScanPass
from fourfold.sources.mail.server import MailServer
from fourfold.sources.mail.stamping import FiledItem, HeaderJob
from fourfold.sources.plan import ReadPlan
from fourfold.sources.stream.coverage import Expiry, find_expiry

COPY_COLUMNS = ("id", "date", "sender_domain", "place", *Filed._fields)
# The latest of the known messages are read again, so that a filter's headers are judged on enough.
_READ_AGAIN = 2000


class StoredMail:
    """One pass over a server's mail. Files among the `known` copies are not opened again."""

    def __init__(self, server: MailServer, job: HeaderJob, known: pl.DataFrame | None) -> None:
        self.server, self._pass = server, HeaderScanPass(job, Filed._fields)
        if known is None:
            known = pl.DataFrame(schema=dict.fromkeys(COPY_COLUMNS, pl.String))
        older = known.sort("date", "place", descending=True, nulls_last=True).slice(_READ_AGAIN)
        self._unseen = set(older["place"].to_list())
        self._pass.take(self._skip_known(server.items(self._pass.found.skipped)))
        self._unchanged = older.filter(~pl.col("place").is_in(list(self._unseen)))
        found = self._pass.found
        count = found.sides.total() + found.outside.total() + len(self._unchanged)
        server.refuse_if_unread(count, found.skipped)

    def _skip_known(self, items: Iterator[FiledItem]) -> Iterator[FiledItem]:
        for item, filed in items:
            if isinstance(item, LazyMessageFile) and item.path in self._unseen:
                self._unseen.remove(item.path)
            else:
                yield item, filed

    @property
    def notes(self) -> list[Note]:
        return list(self.server.notes(self._pass.found.skipped))

    @property
    def skipped_notes(self) -> list[Note]:
        return list(self._pass.found.skipped.notes())

    def copies(self, *more: str) -> pl.DataFrame:
        """Return the `COPY_COLUMNS` of every copy, and `more` columns of those that were read."""
        read = self._pass.copies().select(*COPY_COLUMNS, *more).collect()
        return pl.concat([read, self._unchanged], how="diagonal")

    def find_expiry(self) -> Expiry | None:
        known = self._unchanged.filter(pl.col("training").is_null(), pl.col("date").is_not_null())
        counts = known.group_by("filed", "date").len().iter_rows()
        return find_expiry(self._pass.found.days + Counter({(f, day): n for f, day, n in counts}))

    def results(self, plan: ReadPlan) -> tuple[CollectedTable, list[Note]]:
        """Return a results table with an empty `truth`, from the filter's headers, and notes."""
        place = self.server.name
        rows, notes = self._pass.results(place, adds_second_filter=plan.accepts_digest)
        if expiry := self.find_expiry():
            if plan.estimates_rates:
                rows = _keep_covered_days(rows, expiry, place)
            if plan.truth_from is None or plan.estimates_rates:
                notes.append(expiry.note(is_left_out=plan.estimates_rates))
        rows = cluster_copies(drop_leftovers(rows))[0].drop("training")
        rows = rows.with_columns(truth=pl.lit(None, pl.String))
        table = CollectedTable.from_rows(place, rows, self.server.paths, self._pass.found.survey)
        return table, [*self.notes, *notes]


def _keep_covered_days(rows: pl.LazyFrame, expiry: Expiry, place: str) -> pl.LazyFrame:
    covered = rows.filter(pl.col("date") >= expiry.first_day)
    if covered.head(1).collect().is_empty():
        cause = f"{expiry.filed.capitalize()} has expired for these days, so they give no rate"
        remedy = f"Give the filter's log too, or choose days from {expiry.first_day} on."
        raise InputError(cause, remedy, place)
    return covered


def drop_leftovers(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Drop what copying leaves in an account: a copy in Trash, or the original of a taught one."""
    is_taught, is_trash = pl.col("training").is_not_null(), pl.col("filed") == "trash"
    key = pl.concat_str("account", COPIES).hash()
    rank = is_taught.cast(pl.Int8) - is_trash.cast(pl.Int8)
    ranks = rows.filter(pl.col(COPIES).is_not_null()).select(key=key, rank=rank).collect()
    mixed = ranks.group_by("key").agg(least=pl.min("rank"), most=pl.max("rank"))
    mixed = mixed.filter(pl.col("least") < pl.col("most"))
    if mixed.is_empty():
        return rows
    return rows.filter(rank >= key.replace_strict(mixed["key"], mixed["most"], default=-1))
