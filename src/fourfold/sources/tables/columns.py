"""Detection of the columns that hold the ground truth and each filter's verdicts and scores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from fourfold.errors import InputError, format_list, format_option, quote, suggest
from fourfold.labels.class_scores import refuse_duplicate_classes
from fourfold.labels.vocabulary import normalize_label
from fourfold.options.parsers import as_list
from fourfold.sources.dates import PERIODS
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import (
    CLASS_ROLE_PREFIX,
    ONLY_FILTER,
    ROW_CODE_COLUMN,
    STRATUM_COLUMN,
    VOTES_COLUMN,
    WEIGHT_COLUMN,
)
from fourfold.sources.tables.cluster_keys import CLUSTER_KEYS, DAY, SUBJECT, ClusterKey, KeysByTruth
from fourfold.sources.tables.names import (
    DATE_NAMES,
    breakdown_column,
    detect_fallback_role,
    detect_role,
    normalize_name,
    parse_filter_name,
    parse_model_column,
    split_role_word,
)
from fourfold.tally.rows import VOTES_ROLE, Rounding

MOST_COLUMNS = 20_000
MOST_FILTERS = 100


@dataclass(frozen=True)
class Header:
    """A table's column names, with look-ups that ignore case and spacing."""

    place: str
    names: Sequence[str]
    fields: Sequence[str] = ()  # the paths that an option could name too

    @cached_property
    def _normalized_names(self) -> list[str]:
        return list(map(normalize_name, self.names))

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    def with_role(self, *roles: str) -> list[str]:
        """Return the columns with a standard name for any of `roles`, or else a fallback name."""
        usual = [name for name in self.names if detect_role(name) in roles]
        return usual or [name for name in self.names if detect_fallback_role(name) in roles]

    def find(self, *wanted: str, flag: str = "") -> str | None:
        """Return the column with any of these names, or None. Raise if there are several."""
        keys = set(map(normalize_name, wanted))
        matches = [
            name
            for name, key in zip(self.names, self._normalized_names, strict=True)
            if key in keys
        ]
        return self.pick_one(matches, wanted[0], flag)

    def pick_one(self, candidates: list[str], role: str, flag: str) -> str | None:
        """Return the single candidate column, or None. Raise if there are several."""
        if len(candidates) < 2:
            return candidates[0] if candidates else None
        differ = len({name.strip() for name in candidates}) > 1
        listed = format_list([name.strip() for name in candidates])
        raise InputError(
            f"{len(candidates)} columns could be the {role}: {listed}",
            f"Name one with {flag}." if flag and differ else "Rename all but one.",
            self.place,
            "ambiguous-column",
        )

    def require(self, wanted: object, flag: str) -> str:
        """Return the column that the option `flag` names, preferring an exact match."""
        if not isinstance(wanted, str | int):
            raise InputError(
                "with data, this must be the name of a column",
                "Give names with the data, or the values themselves without it.",
                flag,
            )
        exact = [name for name in self.names if name.strip() == str(wanted)]
        column = self.pick_one(exact, str(wanted), flag) or self.find(str(wanted), flag=flag)
        if column:
            return column
        raise InputError(
            f"there is no column {quote(wanted)} for {flag}",
            f"{suggest(str(wanted), [*self.names, *self.fields])}{self.inventory}",
            self.place,
        )

    def optional(self, role: str, sought: object, usual: str = "") -> str | None:
        """Return the column `sought`, or by default the one with the standard name.

        False or an empty string turns the column off.
        """
        if sought is None:
            return self.find(usual or role)
        if sought is False or (isinstance(sought, str) and not sought):
            return None
        return self.require(sought, format_option(role))

    @property
    def inventory(self) -> str:
        """A sentence that lists the columns, for error messages."""
        columns = f"The columns are {format_list([n for n in self.names if n.strip()], 30)}."
        fields = [path for path in self.fields if path not in self.positions]
        return f"{columns} Its other fields are {format_list(fields, 40)}." if fields else columns


@dataclass(frozen=True)
class ColumnRoles:
    """The columns of a table that hold each role."""

    truth: str
    filters: dict[str, dict[str, str]]  # for each filter, its column in each role
    count: str | None = None
    slices: dict[str, str] = field(default_factory=dict)  # the column in each role, such as "group"
    weight: str | None = None
    periods: dict[str, str] = field(default_factory=dict)  # for date groups, such as "week"
    date_order: str | None = None
    rounding: Rounding | None = None
    cluster_keys: KeysByTruth | None = None  # set if the classes may be clustered differently

    @property
    def has_clusters(self) -> bool:
        return any(role.startswith("cluster") for role in self.slices)

    @property
    def cluster_noun(self) -> str | None:
        """What to call one cluster, or None if only the copies of an item are clustered."""
        keys = (key.noun for key in CLUSTER_KEYS.values() if key.role in self.slices)
        return next(keys, "cluster" if "cluster" in self.slices else None)

    @property
    def groups(self) -> list[str]:
        """The roles of the group-by columns."""
        return [role for role in self.slices if role.startswith("group")]

    @property
    def strata(self) -> list[str]:
        """The roles of the columns whose combinations are the strata."""
        return [role for role in self.slices if role.startswith("stratum")]

    @property
    def design(self) -> list[str]:
        """The columns that say how the rows were sampled. A breakdown says nothing of that."""
        return [column for role, column in self.slices.items() if role not in self.groups]

    @property
    def taken(self) -> list[str]:
        """The columns used for ground truth, verdicts, scores, counts and weights."""
        of_filters = [column for roles in self.filters.values() for column in roles.values()]
        return [self.truth, *of_filters, *as_list(self.count), *as_list(self.weight)]


def find_columns(header: Header, plan: ReadPlan) -> ColumnRoles:
    """Assign columns to roles, from the options or else from the column names."""
    refuse_too_wide(len(header.names), header.place)
    truth = find_truth_column(header, plan.truth)
    truth_is_fallback = plan.truth is None and not detect_role(truth)
    filters = {}
    if not plan.class_scores:
        filters = _find_filters(
            header, _get_requested_columns(header, plan, truth), truth, truth_is_fallback
        )
    columns = ColumnRoles(
        truth,
        filters,
        header.optional("count", plan.count),
        weight=header.optional("weight", plan.weight, WEIGHT_COLUMN),
        rounding=Rounding.from_decimals(plan.decimals, plan.sign),
    )
    if columns.taken.count(truth) > 1:
        cause = f"column {quote(truth)} cannot be the truth and something else as well"
        raise InputError(
            cause,
            f"Check {format_option('truth')}, {format_option('verdict')} and "
            f"{format_option('score')}.",
            header.place,
        )
    columns = _add_clusters(columns, header, plan)
    if votes := header.find(VOTES_COLUMN):
        columns.slices[VOTES_ROLE] = votes
    for index, name in enumerate(as_list(plan.strata) or [None]):
        if strata := header.optional("strata", name, STRATUM_COLUMN):
            columns.slices[f"stratum {index}" if index else "stratum"] = strata
    for index, by in enumerate(as_list(plan.by)):
        columns = _add_group(columns, f"group {index}", header, by, plan.date_order)
    if plan.class_scores:
        columns.filters.update(_find_class_score_filters(header, columns, plan))
    return columns


def find_key_column(header: Header, key: ClusterKey) -> str | None:
    return next(filter(None, map(header.find, key.columns)), None)


def _add_clusters(columns: ColumnRoles, header: Header, plan: ReadPlan) -> ColumnRoles:
    """Find the column that `cluster` names, or else the one that holds the key of that name."""
    key = CLUSTER_KEYS.get(normalize_name(plan.cluster)) if isinstance(plan.cluster, str) else None
    # Outside mail, a "subject" is a person, whose number must not be normalised away.
    is_mail_subject = key is SUBJECT and header.find("sender_domain")
    if key is None or (header.find(key.name) and not is_mail_subject):
        if column := header.optional("cluster", plan.cluster, "campaign"):
            columns.slices["cluster"] = column
        return columns
    column = find_key_column(header, key)
    if not column:
        cause = f"no column gives each row's {key.name}"
        remedy = f"Add one named {quote(key.columns[0])}, or name another. {header.inventory}"
        raise InputError(cause, remedy, f"{header.place}, {format_option('cluster', key.name)}")
    columns.slices[key.role] = column
    if key is DAY:
        return replace(columns, periods={key.role: "day"}, date_order=plan.date_order)
    return columns


def _add_group(
    columns: ColumnRoles, role: str, header: Header, by: object, order: str | None
) -> ColumnRoles:
    if isinstance(by, str) and (saved := header.find(breakdown_column(by))):
        columns.slices[role] = saved
    elif isinstance(by, str) and normalize_name(by) in PERIODS and not header.find(by):
        columns.slices[role] = find_date_column(header, format_option("by", by))
        columns.periods[role] = normalize_name(by)
        return replace(columns, date_order=order)
    else:
        columns.slices[role] = header.require(by, format_option("by"))
    return columns


def _find_class_score_filters(
    header: Header, columns: ColumnRoles, plan: ReadPlan
) -> dict[str, dict[str, str]]:
    """Return one filter per `class_scores` prefix, skipping columns that have another use."""
    prefixes = plan.class_scores
    verdicts = [header.require(name, format_option("verdict")) for name in as_list(plan.verdict)]
    if plan.verdict is None and len(prefixes) == 1:
        candidates = [name for name in header.with_role("verdict") if name != columns.truth]
        verdicts = as_list(header.pick_one(candidates, "verdict", format_option("verdict")))
    if verdicts and len(verdicts) != len(prefixes):
        cause = f"there are {len(verdicts)} verdict columns, but {len(prefixes)} prefixes"
        raise InputError(
            cause, f"Give {format_option('verdict')} once for each {format_option('class_scores')}."
        )
    used = {*columns.taken, *columns.slices.values(), *verdicts, header.find("id")}
    filters: dict[str, dict[str, str]] = {}
    for index, prefix in enumerate(prefixes):
        longer = tuple(p.lower() for p in prefixes if len(p) > len(prefix))
        class_columns = [
            name
            for name in header.names
            if name not in used and (low := name.strip().lower()).startswith(prefix.lower())
            if len(low) > len(prefix) and not low.startswith(longer)
        ]
        if len(class_columns) < 2:
            cause = f"fewer than two columns begin with {quote(prefix)} and end in a class"
            raise InputError(
                cause, f"Check {format_option('class_scores')}. {header.inventory}", header.place
            )
        labels = [normalize_label(name.strip()[len(prefix) :]) for name in class_columns]
        refuse_duplicate_classes(labels, header.place)
        roles = {
            CLASS_ROLE_PREFIX + label: name
            for label, name in zip(labels, class_columns, strict=True)
        }
        name = ONLY_FILTER if len(prefixes) == 1 else prefix.strip("_-. ") or prefix
        filters[name] = roles | ({"verdict": verdicts[index]} if verdicts else {})
    return filters


def find_date_column(header: Header, wanted_for: str) -> str:
    return header.find(*DATE_NAMES) or header.require("date", wanted_for)


def _get_requested_columns(header: Header, plan: ReadPlan, truth: str) -> dict[str, object]:
    """Return the requested verdict and score columns.

    A confidence is read as a score, and needs a verdict column of its own.
    """
    if plan.confidence is None:
        return {"verdict": plan.verdict, "score": plan.score}
    scores = [
        header.require(name, format_option("confidence")) for name in as_list(plan.confidence)
    ]
    verdicts = as_list(plan.verdict) or [n for n in header.with_role("verdict") if n != truth]
    if len(verdicts) != len(scores):
        remedy = (
            f"Give {format_option('verdict')} and {format_option('confidence')} once for each "
            f"classifier. {header.inventory}"
        )
        raise InputError("each confidence column needs one verdict column", remedy, header.place)
    return {"verdict": verdicts, "score": scores}


def find_truth_column(header: Header, sought: object) -> str:
    if sought is not None:
        return header.require(sought, format_option("truth"))
    if column := header.pick_one(header.with_role("truth"), "truth", format_option("truth")):
        return column
    raise InputError(
        "no ground-truth column was found",
        f"Name it with {format_option('truth')}, or take it from another table with "
        f"{format_option('truth_from')}. "
        f"{header.inventory}",
        header.place,
        "missing-column",
    )


def _pair_columns(verdicts: list[str], scores: list[str]) -> Iterator[tuple[str, str, str]]:
    """Yield the verdict, the score and the name of each filter that was given both.

    They are paired by what their names share. Equally many that share nothing are paired in order,
    unless each names a filter of its own.
    """
    stems = {column: split_role_word(column)[1] for column in (*verdicts, *scores)}
    by_stem = [{stems[column].lower(): column for column in side} for side in (verdicts, scores)]
    shared = by_stem[0].keys() & by_stem[1].keys() - {""}
    if shared and sum(map(len, by_stem)) == len(stems):
        for stem in shared:
            verdict, score = (side[stem] for side in by_stem)
            yield verdict, score, parse_filter_name(score) or stems[verdict]
    elif len(verdicts) == len(scores) and not all(map(parse_filter_name, stems)):
        for verdict, score in zip(verdicts, scores, strict=True):
            yield verdict, score, verdict.strip()


def _name_filters(verdicts: list[str], scores: list[str], *, are_requested: bool) -> dict[str, str]:
    """Return the name of the filter that each column belongs to."""

    def name_of(column: str) -> str:
        is_bare = normalize_name(column) in ("verdict", "score")
        if is_bare or not (are_requested or parse_filter_name(column)):
            return ONLY_FILTER
        return parse_filter_name(column) or column.strip()

    names = {column: name_of(column) for column in (*verdicts, *scores)}
    if len(verdicts) == len(scores) == 1:
        [verdict], [score] = verdicts, scores
        # A lone verdict and a lone score belong to one filter, unless both name their own.
        if not (parse_filter_name(verdict) and parse_filter_name(score)):
            names[verdict] = names[score] = parse_filter_name(score) or names[verdict]
    elif are_requested:
        for verdict, score, name in _pair_columns(verdicts, scores):
            names[verdict] = names[score] = name
    return names


def _find_models(
    header: Header, truth: str, *, declines_verdicts: bool
) -> dict[str, dict[str, str]]:
    """Return the filters of columns such as `lr_pred` and `lr_prob`, or raise InputError.

    A score needs a verdict of the same name, since it could also be that of a class.
    """
    models: dict[str, dict[str, str]] = {}
    for column in header.names:
        if column != truth and (found := parse_model_column(column)):
            name, role = found
            candidates = [*as_list(models.setdefault(name, {}).get(role)), column]
            models[name][role] = header.pick_one(candidates, role, format_option(role)) or column
    if not models or declines_verdicts or not all("verdict" in roles for roles in models.values()):
        raise InputError(
            "no verdict or score column was found",
            f"Name one with {format_option('verdict')} or {format_option('score')}; a review "
            f"sheet needs its {quote(ROW_CODE_COLUMN)}. {header.inventory}",
            header.place,
            "missing-column",
        )
    refuse_too_many(len(models), header.place)
    return models


def _find_filters(
    header: Header, requested: Mapping[str, object], truth: str, truth_is_fallback: bool
) -> dict[str, dict[str, str]]:
    """Return each filter's verdict and score columns, keyed by filter name and role."""
    named = {
        role: [name for name in as_list(names) if not isinstance(name, str) or name]
        for role, names in requested.items()
    }
    sought = {
        role: [header.require(name, format_option(role)) for name in names]
        for role, names in named.items()
    }
    by_name = {
        role: [name for name in header.names if detect_role(name) == role and name != truth]
        for role in sought
    }
    explicit, declines_verdicts = any(sought.values()), "" in as_list(requested["verdict"])
    # Fallback names apply only if the standard ones are not enough, so they never override those.
    if not any(by_name.values()) or (truth_is_fallback and not explicit):
        for role in (role for role in sought if not by_name[role]):
            by_name[role] = [
                n for n in header.names if detect_fallback_role(n) == role and n != truth
            ]
    chosen = sought if explicit else by_name | ({"verdict": []} if declines_verdicts else {})
    if not any(chosen.values()):
        return _find_models(header, truth, declines_verdicts=declines_verdicts)

    names = _name_filters(chosen["verdict"], chosen["score"], are_requested=explicit)
    filters: dict[str, dict[str, str]] = {}
    spellings: dict[str, str] = {}
    for column in sorted(names, key=header.positions.__getitem__):
        name = spellings.setdefault(normalize_name(names[column]), names[column])
        role = "verdict" if column in chosen["verdict"] else "score"
        candidates = [*as_list(filters.setdefault(name, {}).get(role)), column]
        filters[name][role] = header.pick_one(candidates, role, format_option(role)) or column
    # If only scores were named, each filter's verdict column is used too.
    if explicit and not (sought["verdict"] or declines_verdicts):
        for name, roles in filters.items():
            usual_name = "verdict" if name == ONLY_FILTER else f"{name}_verdict"
            if verdict_column := header.find(usual_name):
                roles["verdict"] = verdict_column
    refuse_too_many(len(filters), header.place)
    return filters


def refuse_too_wide(columns: int, place: str) -> None:
    if columns > MOST_COLUMNS:
        cause = f"the table has {columns:,} columns"
        raise InputError(cause, f"The limit is {MOST_COLUMNS:,}. Drop some.", place)


def refuse_unequal(lengths: Mapping[str, int], place: str) -> None:
    """Raise if the columns differ in length."""
    if len(set(lengths.values())) > 1:
        shortest, longest = (pick(lengths, key=lengths.__getitem__) for pick in (min, max))
        cause = (
            f"{quote(longest)} has {lengths[longest]:,} values, "
            f"and {quote(shortest)} has {lengths[shortest]:,}"
        )
        raise InputError(cause, "Give every column one value for each message.", place)


def refuse_too_many(filters: int, place: str) -> None:
    """Raise if there are more than `MOST_FILTERS` filters."""
    if filters > MOST_FILTERS:
        remedy = (
            f"The limit is {MOST_FILTERS}. Keep fewer, or name some with "
            f"{format_option('verdict')} or "
            f"{format_option('score')}."
        )
        raise InputError(f"the table has {filters:,} filters", remedy, place)


def is_of_mail(header: Header) -> bool:
    """Return whether fourfold built this table from mail or logs, now or in an earlier run."""
    return {"place", "sender_domain"} <= set(header.names)
