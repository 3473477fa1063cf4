"""What-if analysis: scores recomputed with different points for some rules."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from fourfold.errors import InputError, Note, format_list, format_option, quote, suggest
from fourfold.sources.source import DerivedSource, ExtraColumns, RolesByFilter, Source
from fourfold.tally.rows import Rows

if TYPE_CHECKING:
    import polars as pl


def select_filters_with_rules(source: Source, option: str) -> tuple[list[str], list[Note]]:
    """Return the filters that have both scores and rules, and a note on any others."""
    names = [name for name in source.with_rules if "score" in source.filters[name]]
    if not names:
        cause = f"{format_list(source.with_rules)} has rules, but no scores to change"
        raise InputError(
            cause, f"Name its scores with {format_option('score')}.", format_option(option)
        )
    others = [name for name in source.filters if name not in names]
    text = f"Left out because they lack scores or rules: {format_list(others)}."
    return names, [Note("no-rules", text)] if others else []


class RescoredSource(DerivedSource):
    """A source whose scores are recomputed with the rule points in `changes`.

    It keeps only the filters that use a changed rule, and only their scores.
    """

    def __init__(self, source: Source, changes: Mapping[str, float]) -> None:
        super().__init__(source)
        self._changes = changes
        names, self._notes = select_filters_with_rules(source, "what_if")
        self.before = source.rows(dict.fromkeys(names, ("score", "rules")))
        rules_by_filter = {
            name: rows.hits.labels for name, rows in self.before.items() if rows.hits
        }
        all_rules = {rule for rules in rules_by_filter.values() for rule in rules}
        unknown = [rule for rule in changes if rule not in all_rules]
        if unknown:
            rule = unknown[0]
            remedy = (
                suggest(rule, sorted(all_rules), 3)
                or f"The rules are {format_list(sorted(all_rules))}."
            )
            if not all_rules:
                remedy = "No rule is listed at all: check the column of rules."
            raise InputError(
                f"no message hit {quote(rule)}", remedy.strip(), format_option("what_if")
            )
        self.filters = {name: ["score"] for name in names if changes.keys() & rules_by_filter[name]}
        if others := [name for name in names if name not in self.filters]:
            text = f"Left out, as they have none of these rules: {format_list(others)}."
            self._notes.append(Note("no-rules", text))

    def reading_notes(self) -> Iterator[Note]:
        yield from (*super().reading_notes(), *self._notes)

    def rows(self, wanted: RolesByFilter) -> dict[str, Rows]:
        return {name: self.before[name].rescored(self._changes) for name in wanted}

    def batches(
        self, wanted: RolesByFilter, beside: ExtraColumns
    ) -> Iterator[tuple["pl.DataFrame", dict[str, Rows]]]:
        for about, batch in self._source.batches(dict.fromkeys(wanted, ("score", "rules")), beside):
            yield about, {name: rows.rescored(self._changes) for name, rows in batch.items()}
