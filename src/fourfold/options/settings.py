"""Every option, declared once. Flags, keyword checks, the JSON and the manual derive from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date
from functools import cache, partial
from typing import Any, TypedDict

from fourfold.errors import InputError, format_option, quote, suggest
from fourfold.options import capabilities, parsers
from fourfold.options.addresses import refuse_password
from fourfold.options.commands import (
    AUDIT,
    COMMANDS,
    COMPARE,
    DEMO,
    DIFF,
    EXPLAIN,
    EXTRACT,
    LISTING,
    MEASURING,
    PLAN,
    REPORT,
    REVIEW,
    RUN,
    SAMPLE,
    SCORER,
    TUNE,
    WATCH,
    Command,
    Option,
    declare_option,
)
from fourfold.options.parsers import PathName

USUAL_COST, USUAL_MOST_RULES = 50, 20
INTERVALS = ("clopper-pearson", "wilson", "jeffreys", "agresti-coull", "delong")
_TREATMENT = parsers.make_choice_parser("ham", "spam", "drop")
_READING = MEASURING | SAMPLE
_DATED = _READING | EXTRACT | RUN
_JUDGING = MEASURING | SCORER
_RULES_OUT = {
    "confidence": ("gives the scores, and which way they run", ("score", "lower_is_spam")),
    "class_scores": (
        "gives the scores, and the highest is the likeliest",
        ("score", "confidence", "lower_is_spam"),
    ),
    "what_if": ("adds to the scores as the filter gave them", ("decimals", "confidence")),
    "rules": ("adds to the scores as the filter gave them", ("decimals", "confidence")),
}

_HOLD_DATA = (
    *("truth", "verdict", "score", "confidence", "count", "weight", "strata", "cluster", "by"),
    *("truth_from", "filter"),
)
_IN_OTHER_LIBRARIES = {
    "sample_weight": "weight",
    "pos_label": "positive",
    "target_names": "labels",
    "y_true": "truth",
    "y_pred": "verdict",
    **dict.fromkeys(("y_score", "y_prob", "y_proba", "proba"), "score"),
    **dict.fromkeys(("groups", "sensitive_features"), "by"),
    "average": "measure",
    "campaign": "cluster",
}

_judging = partial(declare_option, recorded=_READING)
_repeating = partial(declare_option, repeats=True, default=())


@dataclass(frozen=True, kw_only=True)
class Settings:
    """With `data`, the truth, verdict and score name columns; without, they are the values."""

    command: Command = REPORT
    data: Any = None
    given: Mapping[str, Any] = field(default_factory=dict, compare=False)  # as they were typed

    # Each question's own
    require: tuple[str, ...] = _repeating(
        REPORT | COMPARE,
        "KEY<=X",
        "Exit 1 unless the confidence limit meets this, or a count such as fp does.",
        parsers.parse_texts,
        helps={COMPARE: "Exit 1 unless this is met: not-worse, or KEY<=X as for a report."},
    )
    thresholds: str | None = declare_option(
        REPORT, "FILE", "Write the counts at every threshold to a .csv file."
    )
    save_tally: str | None = declare_option(
        REPORT,
        "FILE",
        "Write the distinct rows and their counts, to add up later.",
        None,
        capabilities.PLAIN_ROWS,
    )
    what_if: Mapping[str, float] | None = declare_option(
        REPORT,
        "RULE=DELTA",
        "Add DELTA to the score of each message that hit RULE, and judge again.",
        parsers.parse_score_changes,
        capabilities.RULE_HITS,
        repeats=True,
        recorded=REPORT,
    )
    rank_by: str | None = declare_option(COMPARE, "KEY", "Rank by this measure.", recorded=COMPARE)
    baseline: str | None = declare_option(
        COMPARE, "NAME", "Test against this filter only.", parsers.parse_text, recorded=COMPARE
    )
    combine: str | None = declare_option(
        COMPARE,
        "HOW",
        "any or all: add the filter that flags what any, or all, of the others flag.",
        parsers.make_choice_parser("any", "all"),
        recorded=COMPARE,
    )
    budget: tuple[str, ...] = _repeating(
        TUNE | PLAN,
        "KEY=X",
        "A limit on fpr, fdr or fp_share, or a floor on sensitivity.",
        parsers.parse_texts,
        recorded=TUNE | PLAN,
    )
    cost: float | None = declare_option(
        TUNE | COMPARE,
        "N",
        f"Go by cost: a false positive costs N misses; {USUAL_COST} for spam, and else 1.",
        parsers.parse_positive,
        recorded=TUNE,
    )
    maximize: str | None = declare_option(
        TUNE, "KEY", "Find the best value of this measure.", recorded=TUNE
    )
    rules: bool = declare_option(
        TUNE,
        "",
        "Also find better scores for a few rules.",
        parsers.parse_switch,
        capabilities.RULE_HITS,
        default=False,
        recorded=TUNE,
    )
    most_rules: int | None = declare_option(
        TUNE,
        "N",
        f"How many rules may change; {USUAL_MOST_RULES} by default.",
        parsers.make_count_parser(1, 100),
        capabilities.RESCORING,
        recorded=TUNE,
    )
    margin: tuple[str, ...] = _repeating(
        PLAN | COMPARE,
        "KEY=X",
        "A margin of error, such as sensitivity=1%.",
        parsers.parse_texts,
        recorded=PLAN,
        helps={COMPARE: "How much worse is not worse; by default fpr=0.1% and sensitivity=1%."},
    )
    expect: tuple[str, ...] = _repeating(
        PLAN, "KEY=X", "The true rate that you expect.", parsers.parse_texts, recorded=PLAN
    )
    power: float = declare_option(
        PLAN,
        "P",
        "The chance of certifying at that rate; 0.8 by default.",
        parsers.parse_rate,
        capabilities.EXPECTED_RATE,
        default=0.8,
        recorded=PLAN,
    )
    claim: tuple[str, ...] = _repeating(
        AUDIT, "KEY=X", "A figure as printed, such as sensitivity=94%.", parsers.parse_texts
    )
    fp_rate: str | None = declare_option(
        AUDIT, "X", "A false-positive rate of unknown definition.", parsers.parse_text
    )
    spam_count: int | None = declare_option(
        AUDIT, "N", "The spam in the vendor's test.", parsers.parse_whole_number
    )
    ham_count: int | None = declare_option(
        AUDIT, "N", "The good mail in the vendor's test.", parsers.parse_whole_number
    )
    message_count: int | None = declare_option(
        AUDIT, "N", "All the mail in the vendor's test.", parsers.parse_whole_number
    )
    vendors: PathName | None = declare_option(AUDIT, "FILE", "A table of several vendors' figures.")
    size: int | None = declare_option(
        SAMPLE,
        "N",
        "How many messages you will read.",
        parsers.make_count_parser(2, 100_000),
        required=SAMPLE,
    )
    focus: str | None = declare_option(
        SAMPLE,
        "ERROR",
        "lost or missed: put the labels where they narrow that rate most.",
        parsers.make_choice_parser("lost", "missed"),
        recorded=SAMPLE,
    )
    seed: int = declare_option(
        SAMPLE,
        "N",
        "Another seed draws another sample.",
        parsers.parse_whole_number,
        default=0,
        recorded=SAMPLE,
    )
    filter: Any = declare_option(
        RUN,
        "NAME=KIND:TARGET",
        "spamd:HOST:PORT, spamd:SOCKET, rspamd:URL, bogofilter:DIR or command:LINE.",
        repeats=True,
        required=RUN,
    )
    train: float | None = declare_option(
        RUN, "P", "Train on this share: the earliest mail.", parsers.parse_rate
    )
    online: bool = declare_option(RUN, "", "Classify, then train, in date order.", default=False)
    jobs: int | None = declare_option(
        RUN,
        "N",
        "Messages to scan at once; 4 by default.",
        parsers.make_count_parser(1),
        capabilities.PARALLEL,
    )
    timeout: float = declare_option(
        RUN, "SECONDS", "For each message; 60 by default.", parsers.parse_positive, default=60.0
    )

    history: PathName | None = declare_option(
        WATCH, "FILE", "The SQLite file that keeps the mail seen so far.", required=WATCH
    )
    accept: bool = declare_option(
        WATCH,
        "",
        "Take the present rates as usual, and clear the alarms.",
        parsers.parse_switch,
        default=False,
    )

    # What to read
    tp: int | None = declare_option(
        REPORT | AUDIT, "N", "Spam stopped.", parsers.parse_whole_number
    )
    fp: int | None = declare_option(
        REPORT | AUDIT, "N", "Good mail lost.", parsers.parse_whole_number
    )
    fn: int | None = declare_option(REPORT | AUDIT, "N", "Spam missed.", parsers.parse_whole_number)
    tn: int | None = declare_option(
        REPORT, "N", "Good mail delivered, if known.", parsers.parse_whole_number
    )
    ham: tuple[PathName, ...] = _repeating(
        MEASURING | RUN | EXTRACT | LISTING,
        "PATH",
        "Mail that a person found good: a mailbox, or imaps://USER@HOST/FOLDER.",
        parsers.parse_values,
        capabilities.FOLDERS,
    )
    spam: tuple[PathName, ...] = _repeating(
        MEASURING | RUN | EXTRACT | LISTING,
        "PATH",
        "Mail that a person found spam.",
        parsers.parse_values,
        capabilities.FOLDERS,
    )
    checked: bool = declare_option(
        MEASURING,
        "",
        "A person checked these folders, though they only repeat the filter's verdicts.",
        parsers.parse_switch,
        capabilities.FOLDER_TRUTHS,
        default=False,
    )
    mailboxes: tuple[PathName, ...] = declare_option(
        REPORT | TUNE | SAMPLE | REVIEW | RUN | EXTRACT | WATCH,
        "ROOT",
        "Every account under a server's mail root, as its users filed the mail.",
        parsers.parse_values,
        capabilities.FOLDERS,
        repeats=True,
        default=(),
        helps={
            TUNE: "Every account under a mail root, with a review sheet as --truth-from.",
            REVIEW: "A mail root in which to look for the messages, by their ids.",
            RUN: "Every account under a mail root, as mail without truths.",
        },
    )
    since: str | None = declare_option(
        _DATED | LISTING,
        "DATE",
        "Only mail of this day or later.",
        parsers.parse_text,
        capabilities.DATED,
        capabilities.PLAIN_ROWS,
        recorded=_READING,
    )
    until: str | None = declare_option(
        _DATED | LISTING,
        "DATE",
        "Only mail of this day or earlier.",
        parsers.parse_text,
        capabilities.DATED,
        capabilities.PLAIN_ROWS,
        recorded=_READING,
    )
    headers: tuple[str, ...] = _repeating(
        _READING | EXTRACT | LISTING,
        "PRODUCT",
        "The product whose headers count, or the name of a header field.",
        parsers.parse_texts,
        capabilities.MAIL_HEADERS,
    )
    pattern: str | None = declare_option(
        _READING | EXTRACT | LISTING,
        "REGEX",
        "For such a field: groups named verdict and score.",
        None,
        capabilities.OWN_FIELD,
    )
    truth: Any = declare_option(
        MEASURING | EXTRACT | LISTING, "COL", "The column of true classes.", None, capabilities.ROWS
    )
    truth_from: Any = declare_option(
        MEASURING | EXTRACT | LISTING,
        "FILE",
        "The truths: a review sheet, or a table that is joined on a key or paired by line.",
        None,
        capabilities.TABLES,
    )
    id: str | None = declare_option(
        _READING | EXTRACT | LISTING,
        "COL",
        "The key that joins files, or A=B if they name it differently; empty to pair by line.",
        parsers.parse_text,
        capabilities.KEYS,
    )
    verdict: Any = declare_option(
        _READING | LISTING,
        "COL",
        "A column of verdicts; empty for none.",
        None,
        capabilities.COLUMNS,
        repeats=True,
    )
    score: Any = declare_option(
        _READING | LISTING,
        "COL",
        "A column of scores.",
        None,
        capabilities.COLUMNS,
        capabilities.SCORES,
        repeats=True,
    )
    confidence: Any = declare_option(
        MEASURING,
        "COL",
        "The column with the probability of the verdict given, not of spam.",
        None,
        capabilities.COLUMNS,
        capabilities.PLAIN_ROWS,
    )
    class_scores: tuple[str, ...] = declare_option(
        MEASURING,
        "PREFIX",
        "The columns PREFIX + class hold a score for each class.",
        parsers.parse_texts,
        capabilities.TABLES,
        capabilities.PLAIN_ROWS,
        repeats=True,
        default=(),
    )
    multi_label: str | None = declare_option(
        REPORT | COMPARE,
        "SEP",
        "A truth or verdict holds several labels, with this between them.",
        parsers.parse_separator,
        capabilities.COLUMNS,
        capabilities.PLAIN_ROWS,
        recorded=REPORT | COMPARE,
    )
    count: Any = declare_option(
        _JUDGING,
        "COL",
        "The column that counts identical rows.",
        None,
        capabilities.COLUMNS,
        capabilities.PLAIN_ROWS,
    )
    weight: Any = declare_option(
        MEASURING,
        "COL",
        "The column of sampling weights: how many messages a row stands for.",
        None,
        capabilities.COLUMNS,
        capabilities.PLAIN_ROWS,
    )
    strata: Any = declare_option(
        _READING,
        "COL",
        "The column of strata, each of which was sampled by itself.",
        None,
        capabilities.COLUMNS,
        capabilities.PLAIN_ROWS,
        helps={SAMPLE: "A column that hints at the truth, such as a second filter's verdict."},
    )
    cluster: Any = declare_option(
        MEASURING,
        "COL",
        "The column of what fails together, such as a campaign or a sender.",
        None,
        capabilities.COLUMNS,
        capabilities.PLAIN_ROWS,
    )
    by: Any = declare_option(
        REPORT | COMPARE,
        "COL",
        "Break down by a column, or day, week or month; by all at once if several.",
        None,
        capabilities.COLUMNS,
        repeats=True,
    )
    date_order: str | None = declare_option(
        _DATED | LISTING,
        "ORDER",
        "dmy, mdy or ymd, for dates like 01/02/24.",
        None,
        capabilities.DATES,
    )
    sheet: str | None = declare_option(
        _READING | LISTING | REVIEW,
        "NAME",
        "The workbook's sheet, if not the first.",
        None,
        capabilities.WORKBOOK,
    )
    encoding: str | None = declare_option(
        _READING | LISTING | REVIEW,
        "NAME",
        "The text's encoding, if not UTF-8.",
        None,
        capabilities.DELIMITED_TEXT,
    )
    matrix: bool = declare_option(
        REPORT | AUDIT,
        "",
        "The file is a confusion matrix; --truth says rows or columns.",
        None,
        capabilities.ROWS,
        default=False,
    )

    # How to judge it, and how sure to be
    relabel: tuple[str, ...] = declare_option(
        _JUDGING | SAMPLE | EXTRACT | LISTING,
        "FROM=TO",
        "Rename a label in truths and verdicts; an empty TO means no label.",
        parsers.parse_relabel_rules,
        capabilities.PLAIN_ROWS,
        repeats=True,
        default=(),
        recorded=_READING,
    )
    positive: str | None = _judging(
        _JUDGING | LISTING,
        "LABEL",
        "The class to take as spam.",
        parsers.parse_text,
        capabilities.ROWS,
    )
    labels: tuple[str, ...] | None = _judging(
        _JUDGING | LISTING,
        "A,B,...",
        "Every class, in order.",
        parsers.parse_comma_list,
        capabilities.ROWS,
    )
    threshold: float | None = _judging(
        ~TUNE & (_READING | SCORER) | LISTING,
        "X",
        "Flag scores of X and above.",
        parsers.parse_number,
        capabilities.ROWS,
    )
    lower_is_spam: bool = _judging(
        _READING | LISTING,
        "",
        "Low scores mean spam.",
        parsers.parse_switch,
        capabilities.SCORES,
        default=False,
    )
    unsure_as: str = _judging(
        _JUDGING | LISTING,
        "AS",
        "Count unsure verdicts as ham (the default) or spam, or drop them.",
        _TREATMENT,
        capabilities.VERDICTS,
        capabilities.SPAM_CLASS,
        default="ham",
    )
    unscanned_as: str = _judging(
        _JUDGING | LISTING,
        "AS",
        "Count unscanned mail as ham (the default) or spam, or drop it.",
        _TREATMENT,
        capabilities.SPAM_CLASS,
        default="ham",
    )
    interval: str = _judging(
        MEASURING,
        "METHOD",
        "For proportions clopper-pearson (the default), wilson, jeffreys or agresti-coull; for "
        "the AUC delong.",
        parsers.make_choice_parser(*INTERVALS),
        capabilities.METHOD,
        default=INTERVALS[0],
    )
    level: float = declare_option(
        _READING | PLAN,
        "P",
        "The confidence level; 0.95 by default.",
        parsers.parse_confidence_level,
        capabilities.SIZES,
        default=0.95,
        recorded=_READING | PLAN,
    )
    prevalence: float | None = _judging(
        _JUDGING,
        "P",
        "Project onto mail with this share of spam, such as 90%.",
        parsers.parse_rate,
        capabilities.MIX,
        helps={AUDIT: "The share of spam in the vendor's test."},
    )
    volume: int | None = declare_option(
        REPORT | COMPARE,
        "N",
        "The mail in a period, to turn rates into messages lost and missed.",
        parsers.make_count_parser(1),
        capabilities.TABLE_OF_FOUR,
        recorded=REPORT | COMPARE,
    )
    measure: tuple[str, ...] = _repeating(
        REPORT | COMPARE | TUNE,
        "KEY",
        "One more measure, which compare also tests.",
        parsers.parse_texts,
        recorded=_READING,
    )
    mistakes: int = _judging(
        REPORT | COMPARE,
        "N",
        "List the N most confident mistakes of each kind.",
        parsers.parse_whole_number,
        capabilities.DECISIONS,
        default=0,
    )
    decimals: int | None = _judging(
        _JUDGING,
        "N",
        "Round scores toward good mail, to save memory on huge data.",
        parsers.make_count_parser(most=12),
        capabilities.SCORES,
    )
    largest_weight: float | None = declare_option(
        MEASURING,
        "W",
        "The largest weight that any message could have had.",
        parsers.parse_positive,
        capabilities.COLUMNS,
        capabilities.PLAIN_ROWS,
        recorded=MEASURING,
    )

    # What to write
    all: bool = declare_option(
        MEASURING | DEMO | REVIEW | RUN | EXPLAIN | LISTING,
        "",
        "Print all the evidence, and not only one screen.",
        parsers.parse_switch,
        default=False,
        helps={EXPLAIN: "Explain every measure in full."},
    )
    json: bool = declare_option(COMMANDS, "", "Print JSON instead of the report.", default=False)
    output: PathName | None = declare_option(
        COMMANDS,
        "FILE",
        "Also write an .html, .md, .json or .csv file.",
        short="-o",
        recorded=SAMPLE,
        required=SAMPLE | RUN | EXTRACT,
        helps={
            RUN | EXTRACT: "The .csv or .parquet file to write.",
            SAMPLE: "The .csv or .xlsx sheet to write.",
            DIFF: "Also write an .html, .md or .json file, or a .csv or .xlsx sheet to review.",
            WATCH: "Also write an .html, .md, .json or .csv file, or a .prom file for Prometheus.",
        },
    )

    def __post_init__(self) -> None:
        for name, (does, others) in _RULES_OUT.items():
            for other in (o for o in others if name in self.given and o in self.given):
                raise InputError(
                    f"{format_option(name)} {does}", f"Leave out {format_option(other)}."
                )
        if self.decimals is None or not self.threshold:
            return
        if round(self.threshold, self.decimals) != self.threshold:
            cause = "the threshold has more decimals than the scores are rounded to"
            raise InputError(cause, f"Give more {format_option('decimals')}.")

    @classmethod
    def of(cls, command: Command, keywords: Mapping[str, Any], **own: Any) -> "Settings":
        """From a call's `**options`, and the arguments that it has by name."""
        known = Options.__annotations__
        for name in keywords.keys() - known.keys():
            hint = suggest(_IN_OTHER_LIBRARIES.get(name, name), [*known, *own])
            raise TypeError(f"There is no option {quote(name)}. {hint}".strip())
        for value in (*keywords.values(), *own.values()):
            refuse_password(value)
        data, values, given = own.pop("data", None), {}, {}
        for name, value in {**keywords, **own}.items():
            if value is None:
                continue
            parse, default = OPTIONS[name].parse, getattr(cls, name)
            values[name] = parse(value, format_option(name)) if parse else value
            if value is not False and (default is None or values[name] != default):
                given[name] = value
        return cls(command=command, data=data, given=given, **values)

    def without_data(self) -> "Settings":
        """Return a copy for a result to keep, without the user's arrays or tables."""
        kept = {name: getattr(self, name) for name in OPTIONS if name not in _HOLD_DATA}
        return Settings(**kept)

    def record(self, command: Command) -> dict[str, Any]:
        """Return the options that a result's JSON shows."""
        return {name: getattr(self, name) for name in _recorded_by(command)}

    @property
    def sign(self) -> int:
        """What turns a score so that higher means spam, and back."""
        return -1 if self.lower_is_spam else 1

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in self.record(self.command).items())
        return f"Settings({', '.join(shown)})"


OPTIONS: dict[str, Option] = {f.name: f.metadata["option"] for f in fields(Settings) if f.metadata}


@cache
def _recorded_by(command: Command) -> list[str]:
    return [name for name, declared in OPTIONS.items() if command in declared.recorded]


class Options(TypedDict, total=False):
    """The keywords that the functions share, for type checkers. A rate can be text, as "90%"."""

    ham: PathName | Sequence[PathName] | None
    spam: PathName | Sequence[PathName] | None
    mailboxes: PathName | Sequence[PathName] | None
    checked: bool
    since: date | str | None
    until: date | str | None
    headers: str | Sequence[str] | None
    pattern: str | None
    truth_from: Any
    id: str | None
    confidence: Any
    class_scores: str | Sequence[str] | None
    multi_label: str | None
    relabel: Mapping[Any, Any] | str | Sequence[str] | None
    count: Any
    weight: Any
    strata: Any
    largest_weight: float | str | None
    cluster: Any
    by: Any
    date_order: str | None
    sheet: str | None
    encoding: str | None
    matrix: bool
    positive: object
    labels: Sequence[object] | None
    threshold: float | str | None
    lower_is_spam: bool
    unsure_as: str
    unscanned_as: str
    interval: str
    level: float | str
    prevalence: float | str | None
    volume: int | str | None
    measure: str | Sequence[str] | None
    what_if: Mapping[str, float] | str | Sequence[str] | None
    mistakes: int
    decimals: int | None
    all: bool
