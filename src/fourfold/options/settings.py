"""Every option, declared once. Flags, keyword checks, the JSON and the manual derive from this."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache, partial
from typing import Any

from fourfold.errors import InputError, format_option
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
# For an option: what it does, and the options that it therefore rules out.
_RULES_OUT = {
    "confidence": ("gives the scores, and which way they run", ("score", "lower_is_spam")),
    "class_scores": (
        "gives the scores, and the highest is the likeliest",
        ("score", "confidence", "lower_is_spam"),
    ),
    "what_if": ("adds to the scores as the filter gave them", ("decimals", "confidence")),
    "rules": ("adds to the scores as the filter gave them", ("decimals", "confidence")),
}

# In Python these options can be whole arrays or tables.
_HOLD_DATA = (
    *("truth", "verdict", "score", "confidence", "count", "weight", "strata", "cluster", "by"),
    *("truth_from", "filter", "id", "replicate", "fold"),
)

_judging = partial(declare_option, recorded=_READING)
_repeating = partial(declare_option, repeats=True, default=())


@dataclass(frozen=True, kw_only=True)
class Settings:
    """With `data`, the truth, verdict and score name columns; without, they are the values."""

    command: Command = REPORT
    data: Any = None
    given: Mapping[str, Any] = field(default_factory=dict, compare=False)  # as they were typed
    own_thresholds: Mapping[str, float] = field(default_factory=dict)  # by filter, from `threshold`

    # Each question's own
    require: tuple[str, ...] = _repeating(
        REPORT | COMPARE,
        "KEY<=X",
        "Exit 1 unless this holds at the confidence level, as in fpr<=1%, fp<=3 or "
        "recall[CLASS]>=90%.",
        parsers.parse_texts,
        helps={
            COMPARE: "Exit 1 unless this holds: no-regression (not shown to be worse), not-worse "
            "(shown to be no worse), or as in fpr<=1%."
        },
    )
    thresholds: str | None = declare_option(
        REPORT, "FILE", "Write the counts at every threshold to a .csv file."
    )
    save_tally: str | None = declare_option(
        REPORT,
        "FILE",
        "Write the distinct rows with their counts, to be merged with others later.",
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
        "Add an ensemble that flags a message if any, or all, of the filters do.",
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
        f"How many false negatives one false positive costs; {USUAL_COST} for spam, otherwise 1.",
        parsers.parse_positive,
        recorded=TUNE,
    )
    maximize: str | None = declare_option(
        TUNE, "KEY", "Choose the threshold that maximizes this measure.", recorded=TUNE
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
        helps={
            COMPARE: "How much worse a gate allows; for not-worse, fpr=0.1% and sensitivity=1%."
        },
    )
    expect: tuple[str, ...] = _repeating(
        PLAN, "KEY=X", "The true rate that you expect.", parsers.parse_texts, recorded=PLAN
    )
    power: float = declare_option(
        PLAN,
        "P",
        "The statistical power at the expected rate; 0.8 by default.",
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
        SAMPLE | REVIEW,
        "N",
        "The sample size: how many messages you will label.",
        parsers.make_count_parser(2, 100_000),
        helps={REVIEW: "How many random messages of a history follow its suspects; 20 by default."},
    )
    suspects: bool = declare_option(
        SAMPLE,
        "",
        "List the likeliest mistakes, 20 by default, in place of a random sample.",
        parsers.parse_switch,
        default=False,
    )
    focus: str | None = declare_option(
        SAMPLE | REVIEW,
        "ERROR",
        "lost or missed: look for that error, or put the labels where they narrow its rate most.",
        parsers.make_choice_parser("lost", "missed"),
        recorded=SAMPLE,
    )
    seed: int = declare_option(
        SAMPLE | REVIEW,
        "N",
        "The random seed of the sample.",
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
        RUN,
        "SECONDS",
        "The time limit for each message; 60 by default.",
        parsers.parse_positive,
        default=60.0,
    )

    history: PathName | None = declare_option(
        WATCH, "FILE", "The SQLite file that keeps the mail seen so far.", required=WATCH
    )
    accept: bool = declare_option(
        WATCH,
        "",
        "Make the current rates the baseline, and clear the alarms.",
        parsers.parse_switch,
        default=False,
    )

    # What to read
    tp: int | None = declare_option(
        REPORT | AUDIT, "N", "True positives: spam that was stopped.", parsers.parse_whole_number
    )
    fp: int | None = declare_option(
        REPORT | AUDIT, "N", "False positives: good mail that was lost.", parsers.parse_whole_number
    )
    fn: int | None = declare_option(
        REPORT | AUDIT, "N", "False negatives: spam that was missed.", parsers.parse_whole_number
    )
    tn: int | None = declare_option(
        REPORT, "N", "True negatives: good mail delivered, if known.", parsers.parse_whole_number
    )
    ham: tuple[PathName, ...] = _repeating(
        MEASURING | RUN | EXTRACT | LISTING,
        "PATH",
        "Mail that a person confirmed as good: a mailbox, or imaps://USER@HOST/FOLDER.",
        parsers.parse_values,
        capabilities.FOLDERS,
    )
    spam: tuple[PathName, ...] = _repeating(
        MEASURING | RUN | EXTRACT | LISTING,
        "PATH",
        "Mail that a person confirmed as spam.",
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
        REPORT | COMPARE | TUNE | SAMPLE | REVIEW | RUN | EXTRACT | WATCH,
        "ROOT",
        "A server's mail root, or an account as imaps://USER@HOST. A log is joined to it.",
        parsers.parse_values,
        capabilities.FOLDERS,
        repeats=True,
        default=(),
        helps={
            REVIEW: "A mail root or IMAP account in which to look for the messages, by their ids.",
            RUN: "Every account under a mail root, or an IMAP account, as mail without truths.",
        },
    )
    since: str | None = declare_option(
        _DATED | LISTING | REVIEW,
        "DATE",
        "Only mail of this day or later.",
        parsers.parse_text,
        capabilities.DATED,
        capabilities.PERIODS,
        recorded=_READING,
    )
    until: str | None = declare_option(
        _DATED | LISTING | REVIEW,
        "DATE",
        "Only mail of this day or earlier.",
        parsers.parse_text,
        capabilities.DATED,
        capabilities.PERIODS,
        recorded=_READING,
        helps={WATCH: "Watch as on this day, and add no later mail. The default is now."},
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
        "How to read a custom header field: a pattern with groups named verdict and score.",
        None,
        capabilities.OWN_FIELD,
    )
    truth: Any = declare_option(
        MEASURING | EXTRACT | LISTING,
        "COL",
        "The column of ground-truth labels, or one for each annotator.",
        None,
        capabilities.ROWS,
        repeats=True,
    )
    truth_from: Any = declare_option(
        MEASURING | EXTRACT | LISTING,
        "FILE",
        "The ground truth: a review sheet, or a table that is joined on a key or paired by line.",
        None,
        capabilities.TABLES,
    )
    id: Any = declare_option(
        _READING | EXTRACT | LISTING,
        "COL",
        "The key that joins files, or A=B if they name it differently; empty to pair by line.",
        None,
        capabilities.KEYS,
        repeats=True,
    )
    verdict: Any = declare_option(
        _READING | LISTING | REVIEW,
        "COL",
        "A column of predicted labels; empty for none.",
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
        "The probability of each predicted label. This is not the confidence level.",
        None,
        capabilities.COLUMNS,
        capabilities.PLAIN_ROWS,
        repeats=True,
    )
    class_scores: tuple[str, ...] = declare_option(
        MEASURING,
        "PREFIX",
        "The prefix of the columns that hold one score for each class.",
        parsers.parse_texts,
        capabilities.TABLES,
        capabilities.PLAIN_ROWS,
        repeats=True,
        default=(),
    )
    multi_label: str | None = declare_option(
        REPORT | COMPARE,
        "SEP",
        "The separator between labels, for multilabel data.",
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
        "A column of strata, each of which was sampled by itself. Without weights, the rows that "
        "have no truth give the strata's sizes.",
        None,
        capabilities.COLUMNS,
        capabilities.PLAIN_ROWS,
        repeats=True,
        helps={SAMPLE: "A column that hints at the truth, such as a second filter's verdict."},
    )
    cluster: Any = declare_option(
        MEASURING,
        "COL",
        "What errors come together in: a column, or domain, sender, subject or day. Mail is "
        "clustered by domain unless this is empty.",
        None,
        capabilities.COLUMNS,
        capabilities.CLUSTERABLE,
    )
    replicate: Any = declare_option(
        MEASURING,
        "COL",
        "The column of each row's seed or trial, or file if each file is one.",
        None,
        capabilities.COLUMNS,
        capabilities.PLAIN_ROWS,
    )
    fold: Any = declare_option(
        MEASURING,
        "COL",
        "The column of each row's fold in a cross-validation.",
        None,
        capabilities.COLUMNS,
        capabilities.PLAIN_ROWS,
    )
    by: Any = declare_option(
        REPORT | COMPARE,
        "COL",
        "Break the results down by a column, or by day, week or month.",
        None,
        capabilities.COLUMNS,
        repeats=True,
    )
    bands: int | None = declare_option(
        REPORT | COMPARE,
        "N",
        "Group by N bands of a column of numbers; 0 keeps each value. A continuous one gets 5.",
        parsers.make_count_parser(most=1000),
        capabilities.BANDS,
    )
    date_order: str | None = declare_option(
        _DATED | LISTING,
        "ORDER",
        "dmy, mdy or ymd, for dates like 01/02/24.",
        parsers.parse_text,
        capabilities.DATES,
    )
    sheet: str | None = declare_option(
        _READING | LISTING | REVIEW,
        "NAME",
        "The workbook's sheet, if not the first.",
        parsers.parse_text,
        capabilities.WORKBOOK,
    )
    encoding: str | None = declare_option(
        _READING | LISTING | REVIEW,
        "NAME",
        "The text's encoding, if not UTF-8.",
        parsers.parse_text,
        capabilities.DELIMITED_TEXT,
    )
    matrix: bool = declare_option(
        REPORT | AUDIT,
        "",
        "The file is a confusion matrix; --truth says rows or columns.",
        parsers.parse_switch,
        capabilities.ROWS,
        default=False,
    )

    # How to judge it, and how sure to be
    relabel: tuple[str, ...] = declare_option(
        _JUDGING | SAMPLE | EXTRACT | LISTING,
        "FROM=TO",
        "Rename a label in truths and verdicts. FROM may be a /pattern/, and an empty TO means no "
        "label.",
        parsers.parse_relabel_rules,
        capabilities.PLAIN_ROWS,
        repeats=True,
        default=(),
        recorded=_READING,
    )
    positive: str | None = _judging(
        _JUDGING | LISTING | SAMPLE,
        "LABEL",
        "The positive class.",
        parsers.parse_text,
        capabilities.ROWS,
    )
    labels: tuple[str, ...] | None = _judging(
        _JUDGING | LISTING | SAMPLE,
        "A,B,...",
        "Every class, in order.",
        parsers.parse_comma_list,
        capabilities.ROWS,
    )
    threshold: float | None = _judging(
        ~TUNE & (_READING | SCORER) | LISTING,
        "X",
        "Flag scores of X and above.",
        parsers.parse_thresholds,
        capabilities.ROWS,
        repeats=COMPARE,
        helps={COMPARE: "Flag scores of X and above; NAME=X is for one filter."},
    )
    lower_is_spam: bool = _judging(
        _READING | LISTING,
        "",
        "Lower scores mean the positive class.",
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
        "Project the results onto this share of the positive class, such as 90%.",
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
        "Another measure to report, and in compare to test.",
        parsers.parse_texts,
        recorded=_READING,
    )
    mistakes: int = _judging(
        REPORT | COMPARE | WATCH,
        "N",
        "List N mistakes of each kind, first those whose truth is likeliest to be wrong.",
        parsers.parse_whole_number,
        capabilities.DECISIONS,
        helps={WATCH: "List up to N messages that each alarm touched, the likeliest errors first."},
        default=0,
    )
    decimals: int | None = _judging(
        _JUDGING,
        "N",
        "Round scores toward the negative class, to save memory on very large data.",
        parsers.make_count_parser(most=12),
        capabilities.SCORES,
    )
    largest_cluster: int | None = declare_option(
        MEASURING,
        "N",
        "Allow for an unseen cluster of N messages that is wholly wrong.",
        parsers.make_count_parser(1),
        capabilities.CLUSTERS,
        recorded=MEASURING,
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
        "Print the full report, and not only one screen.",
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
        if isinstance(self.confidence, float):
            cause = f"{format_option('confidence')} takes the probability of each row's prediction"
            raise InputError(cause, f"For the confidence level, use {format_option('level')}.")
        for name, (does, others) in _RULES_OUT.items():
            conflicting = [other for other in others if other in self.given]
            if name in self.given and conflicting:
                remedy = f"Leave out {format_option(conflicting[0])}."
                raise InputError(f"{format_option(name)} {does}", remedy)
        if self.own_thresholds and self.command != COMPARE:
            cause = "only a comparison takes a threshold for each filter"
            raise InputError(cause, "Give one number.", format_option("threshold"))
        thresholds = filter(None, (self.threshold, *self.own_thresholds.values()))
        if self.decimals is not None and any(round(x, self.decimals) != x for x in thresholds):
            cause = "the threshold has more decimals than the scores are rounded to"
            raise InputError(cause, f"Give more {format_option('decimals')}.")

    @classmethod
    def from_options(cls, command: Command, options: Mapping[str, Any]) -> "Settings":
        """Parse a call's options, by name. `data` may be among them, and None means not given."""
        for value in options.values():
            refuse_password(value)
        values, given = {}, {}
        for name, value in options.items():
            if value is None or name == "data":
                continue
            parse, default = OPTIONS[name].parse, getattr(cls, name)
            values[name] = parse(value, format_option(name)) if parse else value
            if value is not False and (default is None or values[name] != default):
                given[name] = value
        if isinstance(values.get("threshold"), dict):
            values["own_thresholds"] = values["threshold"]
            values["threshold"] = values["own_thresholds"].pop("", None)
        return cls(command=command, data=options.get("data"), given=given, **values)

    def for_filter(self, name: str) -> "Settings":
        """Return the settings with that filter's own threshold, if it has one."""
        if name not in self.own_thresholds:
            return self
        return replace(self, threshold=self.own_thresholds[name])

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


# Each section of --help runs from the option named here to the next section.
HELP_SECTIONS = {
    "Main options": "require",
    "Counts, in place of a file": "tp",
    "Mail and logs": "ham",
    "Columns": "truth",
    "Sampling design and groups": "count",
    "File format": "date_order",
    "Classes and thresholds": "relabel",
    "Statistics": "interval",
    "Output": "all",
}
OPTIONS: dict[str, Option] = {f.name: f.metadata["option"] for f in fields(Settings) if f.metadata}


@cache
def _recorded_by(command: Command) -> list[str]:
    return [name for name, declared in OPTIONS.items() if command in declared.recorded]


def find_help_section(name: str) -> str:
    """Return the title under which --help lists an option."""
    if name not in OPTIONS:  # the flag --help itself
        return list(HELP_SECTIONS)[-1]
    position = list(OPTIONS).index
    begun = [title for title, first in HELP_SECTIONS.items() if position(first) <= position(name)]
    return begun[-1]
