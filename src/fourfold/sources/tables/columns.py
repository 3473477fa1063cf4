"""Which columns hold the truth, and each filter's verdicts and scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from fourfold.errors import InputError, format_list, format_option, quote, suggest
from fourfold.labels.class_scores import refuse_duplicate_classes
from fourfold.labels.vocabulary import normalize_label
from fourfold.options.parsers import as_list
from fourfold.sources.dates import PERIODS
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import (
    OF_CLASS,
    ONLY_FILTER,
    SHEET_COLUMN,
    STRATUM_COLUMN,
    WEIGHT_COLUMN,
)
from fourfold.sources.tables.names import (
    DATE_NAMES,
    breakdown_column,
    detect_fallback_role,
    detect_role,
    normalize_name,
    parse_filter_name,
)
from fourfold.tally.rows import Rounding

MOST_COLUMNS = 20_000
MOST_FILTERS = 100


@dataclass(frozen=True)
class Header:
    """A table's column names, to look up."""

    place: str
    names: Sequence[str]

    @cached_property
    def _plain(self) -> list[str]:
        return list(map(normalize_name, self.names))

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    def with_role(self, *roles: str) -> list[str]:
        """By their usual names or, failing those, by further ones."""
        usual = [name for name in self.names if detect_role(name) in roles]
        return usual or [name for name in self.names if detect_fallback_role(name) in roles]

    def find(self, *wanted: str, flag: str = "") -> str | None:
        """The one column that has any of these names, if there is one."""
        keys = set(map(normalize_name, wanted))
        found = [name for name, key in zip(self.names, self._plain, strict=True) if key in keys]
        return self.only(found, wanted[0], flag)

    def only(self, found: list[str], role: str, flag: str) -> str | None:
        if len(found) < 2:
            return found[0] if found else None
        differ = len({name.strip() for name in found}) > 1
        raise InputError(
            f"{len(found)} columns could be the {role}: {format_list([n.strip() for n in found])}",
            f"Name one with {flag}." if flag and differ else "Rename all but one.",
            self.place,
            "ambiguous-column",
        )

    def require(self, wanted: object, flag: str) -> str:
        if not isinstance(wanted, str | int):
            raise InputError(
                "with data, this must be the name of a column",
                "Give names with the data, or the values themselves without it.",
                flag,
            )
        exact = [name for name in self.names if name.strip() == str(wanted)]
        if found := self.only(exact, str(wanted), flag) or self.find(str(wanted), flag=flag):
            return found
        raise InputError(
            f"there is no column {quote(wanted)} for {flag}",
            f"{suggest(str(wanted), self.names)}{self.inventory}",
            self.place,
        )

    def optional(self, role: str, sought: object, usual: str = "") -> str | None:
        """The column that is named, or else the one of the usual name. False or "" is none."""
        if sought is None:
            return self.find(usual or role)
        if sought is False or (isinstance(sought, str) and not sought):
            return None
        return self.require(sought, format_option(role))

    @property
    def inventory(self) -> str:
        return f"The columns are {format_list([name for name in self.names if name.strip()], 30)}."


@dataclass(frozen=True)
class ColumnRoles:
    truth: str
    filters: dict[str, dict[str, str]]  # for each filter, its column in each role
    count: str | None = None
    slices: dict[str, str] = field(default_factory=dict)  # the column in each role, such as "group"
    weight: str | None = None
    periods: dict[str, str] = field(default_factory=dict)  # of groups that are dates, as "week"
    date_order: str | None = None
    rounding: Rounding | None = None

    @property
    def groups(self) -> list[str]:
        """The roles of the columns that the groups go by."""
        return [role for role in self.slices if role.startswith("group")]

    @property
    def taken(self) -> list[str]:
        of_filters = [column for roles in self.filters.values() for column in roles.values()]
        return [self.truth, *of_filters, *as_list(self.count), *as_list(self.weight)]


def find_columns(header: Header, plan: ReadPlan) -> ColumnRoles:
    refuse_too_wide(len(header.names), header.place)
    truth = find_truth_column(header, plan.truth)
    is_further_truth = plan.truth is None and not detect_role(truth)
    columns = ColumnRoles(
        truth,
        {}
        if plan.class_scores
        else _find_filters(header, _asked(header, plan, truth), truth, is_further_truth),
        header.optional("count", plan.count),
        weight=header.optional("weight", plan.weight, WEIGHT_COLUMN),
        rounding=Rounding.of(plan.decimals, plan.sign),
    )
    if columns.taken.count(truth) > 1:
        cause = f"column {quote(truth)} cannot be the truth and something else as well"
        raise InputError(
            cause,
            f"Check {format_option('truth')}, {format_option('verdict')} and "
            f"{format_option('score')}.",
            header.place,
        )
    if clusters := header.optional("cluster", plan.cluster, "campaign"):
        columns.slices["cluster"] = clusters
    if strata := header.optional("strata", plan.strata, STRATUM_COLUMN):
        columns.slices["stratum"] = strata
    for at, by in enumerate(as_list(plan.by)):
        columns = _with_group(columns, f"group {at}", header, by, plan.date_order)
    if plan.class_scores:
        columns.filters.update(_of_class_scores(header, columns, plan))
    return columns


def _with_group(
    columns: ColumnRoles, role: str, header: Header, by: object, order: str | None
) -> ColumnRoles:
    if isinstance(by, str) and (saved := header.find(breakdown_column(by))):
        columns.slices[role] = saved
    elif isinstance(by, str) and normalize_name(by) in PERIODS and not header.find(by):
        columns.slices[role], columns.periods[role] = (
            find_date_column(header, format_option("by", by)),
            normalize_name(by),
        )
        return replace(columns, date_order=order)
    else:
        columns.slices[role] = header.require(by, format_option("by"))
    return columns


def _of_class_scores(
    header: Header, columns: ColumnRoles, plan: ReadPlan
) -> dict[str, dict[str, str]]:
    """A filter for each prefix. A column that has another use is no class."""
    prefixes = plan.class_scores
    verdicts = [header.require(name, format_option("verdict")) for name in as_list(plan.verdict)]
    if plan.verdict is None and len(prefixes) == 1:
        found = [name for name in header.with_role("verdict") if name != columns.truth]
        verdicts = as_list(header.only(found, "verdict", format_option("verdict")))
    if verdicts and len(verdicts) != len(prefixes):
        cause = f"there are {len(verdicts)} columns of verdicts, and {len(prefixes)} of prefixes"
        raise InputError(
            cause, f"Give {format_option('verdict')} once for each {format_option('class_scores')}."
        )
    used = {*columns.taken, *columns.slices.values(), *verdicts, header.find("id")}
    filters: dict[str, dict[str, str]] = {}
    for at, prefix in enumerate(prefixes):
        longer = tuple(p.lower() for p in prefixes if len(p) > len(prefix))
        own = [
            name
            for name in header.names
            if name not in used and (low := name.strip().lower()).startswith(prefix.lower())
            if len(low) > len(prefix) and not low.startswith(longer)
        ]
        if len(own) < 2:
            cause = f"fewer than two columns begin with {quote(prefix)} and end in a class"
            raise InputError(
                cause, f"Check {format_option('class_scores')}. {header.inventory}", header.place
            )
        labels = [normalize_label(name.strip()[len(prefix) :]) for name in own]
        refuse_duplicate_classes(labels, header.place)
        roles = {OF_CLASS + label: name for label, name in zip(labels, own, strict=True)}
        name = ONLY_FILTER if len(prefixes) == 1 else prefix.strip("_-. ") or prefix
        filters[name] = roles | ({"verdict": verdicts[at]} if verdicts else {})
    return filters


def find_date_column(header: Header, wanted_for: str) -> str:
    return header.find(*DATE_NAMES) or header.require("date", wanted_for)


def _asked(header: Header, plan: ReadPlan, truth: str) -> dict[str, object]:
    """A confidence is read as a score, and needs its verdict whatever that is called."""
    if plan.confidence is None:
        return {"verdict": plan.verdict, "score": plan.score}
    scores = [
        header.require(name, format_option("confidence")) for name in as_list(plan.confidence)
    ]
    verdicts = as_list(plan.verdict) or [n for n in header.with_role("verdict") if n != truth]
    if len(verdicts) != 1 or len(scores) != 1:
        cause = "a confidence belongs to one column of verdicts"
        raise InputError(
            cause, f"Name it with {format_option('verdict')}. {header.inventory}", header.place
        )
    return {"verdict": verdicts, "score": scores}


def find_truth_column(header: Header, sought: object) -> str:
    if sought is not None:
        return header.require(sought, format_option("truth"))
    if found := header.only(header.with_role("truth"), "truth", format_option("truth")):
        return found
    raise InputError(
        "no column is named as the truth usually is",
        f"Name it with {format_option('truth')}, or take it from another table with "
        f"{format_option('truth_from')}. "
        f"{header.inventory}",
        header.place,
        "missing-column",
    )


def _find_filters(
    header: Header, asked: Mapping[str, object], truth: str, is_further_truth: bool
) -> dict[str, dict[str, str]]:
    sought = {
        role: [header.require(name, format_option(role)) for name in as_list(names) if name != ""]
        for role, names in asked.items()
    }
    by_name = {
        role: [name for name in header.names if detect_role(name) == role and name != truth]
        for role in sought
    }
    explicit, declines_verdicts = any(sought.values()), "" in as_list(asked["verdict"])
    # Where the truth has no usual name either, nothing that worked can be changed by these.
    if not any(by_name.values()) or (is_further_truth and not explicit):
        for role in (role for role in sought if not by_name[role]):
            by_name[role] = [
                n for n in header.names if detect_fallback_role(n) == role and n != truth
            ]
    chosen = sought if explicit else by_name | ({"verdict": []} if declines_verdicts else {})
    if not any(chosen.values()):
        raise InputError(
            "no column is named as verdicts or scores usually are",
            f"Name one with {format_option('verdict')} or {format_option('score')}; a review "
            "sheet needs its "
            f"{quote(SHEET_COLUMN)}. "
            f"{header.inventory}",
            header.place,
            "missing-column",
        )

    def name_of(column: str) -> str:
        if normalize_name(column) in sought or not (explicit or parse_filter_name(column)):
            return ONLY_FILTER
        return parse_filter_name(column) or column.strip()

    names = {column: name_of(column) for columns in chosen.values() for column in columns}
    if [len(columns) for columns in chosen.values()] == [1, 1]:
        verdict, score = names
        if not (
            parse_filter_name(verdict) and parse_filter_name(score)
        ):  # then they are one filter's
            names[verdict] = names[score] = parse_filter_name(score) or names[verdict]

    filters: dict[str, dict[str, str]] = {}
    spelled: dict[str, str] = {}
    for column in sorted(names, key=header.positions.__getitem__):
        name = spelled.setdefault(normalize_name(names[column]), names[column])
        role = "verdict" if column in chosen["verdict"] else "score"
        rivals = [*as_list(filters.setdefault(name, {}).get(role)), column]
        filters[name][role] = header.only(rivals, role, format_option(role)) or column
    if explicit and not (
        sought["verdict"] or declines_verdicts
    ):  # a score brings its own verdicts along
        for name, roles in filters.items():
            if own := header.find("verdict" if name == ONLY_FILTER else f"{name}_verdict"):
                roles["verdict"] = own
    refuse_too_many(len(filters), header.place)
    return filters


def refuse_too_wide(columns: int, place: str) -> None:
    if columns > MOST_COLUMNS:
        cause = f"the table has {columns:,} columns"
        raise InputError(cause, f"The limit is {MOST_COLUMNS:,}. Drop some.", place)


def refuse_unequal(lengths: Mapping[str, int], place: str) -> None:
    if len(set(lengths.values())) > 1:
        shortest, longest = (pick(lengths, key=lengths.__getitem__) for pick in (min, max))
        cause = (
            f"{quote(longest)} has {lengths[longest]:,} values, "
            f"and {quote(shortest)} has {lengths[shortest]:,}"
        )
        raise InputError(cause, "Give every column one value for each message.", place)


def refuse_too_many(filters: int, place: str) -> None:
    if filters > MOST_FILTERS:
        remedy = (
            f"The limit is {MOST_FILTERS}. Keep fewer, or name some with "
            f"{format_option('verdict')} or "
            f"{format_option('score')}."
        )
        raise InputError(f"the table has {filters:,} filters", remedy, place)


def is_of_mail(header: Header) -> bool:
    """Whether fourfold made this table from mail or logs, now or with `extract` or `run`."""
    return {"place", "sender_domain"} <= set(header.names)
