"""`sample --suspects`: write the likeliest mistakes as a sheet, in place of a random sample."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import polars as pl

from fourfold.analyses.findings import Findings
from fourfold.analyses.measuring.outcomes import Suspect
from fourfold.analyses.suspects.opening import rank_input
from fourfold.analyses.suspects.ranking import describe_suspects, take_top
from fourfold.errors import InputError, format_option
from fourfold.options.applying import inapplicable_option_error
from fourfold.options.capabilities import Capability
from fourfold.options.commands import SAMPLE
from fourfold.options.settings import Settings
from fourfold.sources.outputs import SHEET_FORMATS, Output
from fourfold.sources.sheets.sheet import write_sheet
from fourfold.sources.source import CHANGES_COLUMN, SUSPECTS_MARK

USUAL_SUSPECTS = 20
_OF_RANDOM_SAMPLES = ("seed", "strata", "level")


def _to_record(suspect: Suspect) -> dict[str, object]:
    return asdict(suspect) | {"reasons": "; ".join(suspect.reasons)}


@dataclass(frozen=True, kw_only=True)
class SuspectFindings(Findings):
    """The likeliest mistakes among `messages` messages."""

    suspects: Sequence[Suspect]
    messages: int

    @property
    def size(self) -> int:
        return len(self.suspects)

    @property
    def lists_messages(self) -> bool:
        return True

    def records(self) -> list[dict[str, object]]:
        return list(map(_to_record, self.suspects))

    def to_json_fields(self) -> dict[str, Any]:
        suspects = list(map(asdict, self.suspects))
        return {"size": self.size, "messages": self.messages, "suspects": suspects}


def make_sheet_rows(suspects: Sequence[Suspect]) -> pl.DataFrame:
    """Return the rows of a sheet of suspects, with an empty truth."""
    rows = pl.DataFrame(list(map(_to_record, suspects)), infer_schema_length=None).drop("chance")
    return rows.select(
        pl.lit(None, pl.String).alias("truth"),
        "id",
        pl.exclude("id", "messages").cast(pl.String),
        "messages",
        pl.lit(SUSPECTS_MARK).alias(CHANGES_COLUMN),
    )


def sample_suspects(settings: Settings) -> SuspectFindings:
    if given := settings.given.keys() & _OF_RANDOM_SAMPLES:
        raise inapplicable_option_error(min(given), Capability("suspects are not drawn at random"))
    target = Output(str(settings.output), SHEET_FORMATS, private=True, exclusive=True)
    target.check_name()
    ranking, _, provenance = rank_input(settings)
    groups = take_top(ranking.rank_groups(), settings.size or USUAL_SUSPECTS, settings.focus)
    if groups.is_empty():
        cause = "there is no unlabelled message of that kind"
        raise InputError(
            cause, f"Check {format_option('focus')} and the input.", provenance.description
        )
    findings = SuspectFindings(
        suspects=describe_suspects(groups),
        messages=len(ranking.messages),
        settings_used=settings.record(SAMPLE) | {"output": str(settings.output)},
        provenance=provenance,
    )
    write_sheet(make_sheet_rows(findings.suspects), replace(target, inputs=provenance.paths))
    return findings
