"""Summarise one day, and test it for the signs of an outage that need no labels.

See "Monitoring" in docs/methods.md.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import median, pstdev

import numpy as np
import polars as pl
from scipy.special import stdtr

from fourfold.analyses.watch.daily import as_condition
from fourfold.analyses.watch.signals import SIGNALS
from fourfold.analyses.watch.usual import DaySummary, Sign, Usual
from fourfold.stats.monitoring import ALARMING, FEWEST_DAYS, SUSPICIOUS, weigh_excess

_PER_SENDER = 3  # A sender's messages fail together, so they count as at most this many.
_MOST_SENDERS, _MOST_FOR_RULES, _RAREST_RULE = 3000, 20_000, 0.02
# Each of these rates must reach this share, and three times its usual level.
_LEAST_SHARES = {"regular_flagged": 0.05, "rejected": 0.05, "level": 0.01, "level_raised": 0.01}
_COMMON_RULE, _GONE = 0.2, 0.05  # on every usual day; and the part of that which may be left
_DAYS_OF_A_RULE = FEWEST_DAYS, 25  # On flagged mail a rule may be of a campaign, which ends.
_RARE_RULE, _EVERYWHERE = 0.6, 0.9
_LEAST_SHIFT = 0.15  # of the distance from usual delivered scores to the lowest flagged ones
# Of thousands of small senders, one is flagged now and then. An alarm needs this share of the mail.
_LARGE_SHARE = 0.001
_LARGE_SENDER, _MOST_DAYS, _BLOCKED = 5, 0.6, 0.8  # messages a day; days with mail; share flagged
_FEWEST_ERRORS, _LEAST_ERROR_SHARE = 10, 0.05
_LATEST_PART, _FEWEST_LATEST = 1 / 8, 100  # of a usual day's mail, for a day that is not over


def _weigh_by_sender() -> pl.Expr:
    weight = (_PER_SENDER / pl.len().over("sender")).clip(upper_bound=1)
    return pl.when(pl.col("sender").is_null()).then(1).otherwise(weight)


def _count_capped(rows: pl.DataFrame, measure: str) -> tuple[float, float]:
    signal = SIGNALS[measure]
    among = rows.select("sender", "flagged", "rejected", is_among=signal.among).filter("is_among")
    weight = _weigh_by_sender()
    return among.select(x=weight.filter(as_condition(signal.event)).sum(), n=weight.sum()).row(0)


def _summarise_senders(rows: pl.DataFrame) -> dict[str, Sequence[float]]:
    is_genuine = pl.col("regular") | pl.col("busiest").is_null()
    by_sender = (
        rows.filter("scanned", is_genuine, pl.col("sender").is_not_null())
        .group_by("sender")
        .agg(pl.len(), pl.sum("flagged"), pl.median("score").round(3))
        .sort(pl.col("len") - pl.col("flagged"), "len", "sender", descending=True)
    )
    return {sender: cells for sender, *cells in by_sender.head(_MOST_SENDERS).iter_rows()}


def _summarise_rules(rows: pl.DataFrame) -> tuple[dict[str, Sequence[float]], list[int]]:
    """Return each common rule's share of the delivered and the flagged mail, and those sizes."""
    # Rows are ordered by hashed key, so the first ones are effectively random.
    scanned = rows.head(_MOST_FOR_RULES).filter(
        "scanned", ~pl.col("forced"), pl.col("rejected") | ~pl.col("refused")
    )
    if not scanned["rules"].count():
        return {}, [0, 0]
    flagged = int(scanned["flagged"].sum())
    sides = [len(scanned) - flagged, flagged]
    hits = scanned.select("flagged", hit=pl.col("rules").str.split(" ")).explode("hit").drop_nulls()
    totals = hits.group_by("hit").agg(pl.len(), pl.sum("flagged"))
    # A rule that gives no points cannot break a filter.
    totals = totals.filter(~pl.col("hit").str.contains(r"=-?0*\.?0*$|^$"))
    totals = totals.group_by(pl.col("hit").str.replace(r"=.*", "")).sum()
    shares = totals.select(
        "hit",
        (pl.col("len") - pl.col("flagged")) / max(sides[0], 1),
        pl.col("flagged") / max(flagged, 1),
    ).filter(pl.max_horizontal("len", "flagged") >= _RAREST_RULE)
    return {
        rule: [round(share, 4) for share in pair] for rule, *pair in shares.sort("hit").iter_rows()
    }, sides


def _summarise_scores(rows: pl.DataFrame) -> dict[str, float]:
    score, flagged = pl.col("score"), pl.col("flagged")
    delivered, junked = score.filter(~flagged), score.filter(flagged, ~pl.col("rejected"))
    quantiles = {
        "delivered": delivered.median(),
        "highest delivered": delivered.quantile(0.99, "lower"),
        "lowest flagged": score.filter(flagged).quantile(0.05, "higher"),
        "flagged": score.filter(flagged).median(),
        "highest junked": junked.quantile(0.95, "lower"),
    }
    found = rows.filter("scanned", ~pl.col("forced"), score.is_finite()).select(**quantiles)
    return {name: value for name, value in found.row(0, named=True).items() if value is not None}


def _summarise(day: int, rows: pl.DataFrame, *, is_whole: bool) -> DaySummary:
    minutes = rows["minute"].drop_nulls().to_numpy()
    hours = np.bincount(minutes // 60, minlength=24).tolist() if len(minutes) else []
    rules, sides = _summarise_rules(rows)
    rates = {measure: _count_capped(rows, measure) for measure in _LEAST_SHARES}
    senders, scores = _summarise_senders(rows), _summarise_scores(rows)
    return DaySummary(day, len(rows), is_whole, hours, senders, rules, sides, scores, rates)


def _test_rates(today: DaySummary, rows: pl.DataFrame, usual: Usual) -> Iterator[Sign]:
    for measure, least_share in _LEAST_SHARES.items():
        earlier = [day.rates[measure] for day in usual.days(measure) if day.rates[measure][1]]
        events, among = today.rates[measure]
        if len(earlier) < FEWEST_DAYS or events < least_share * among:
            continue
        usual_events, usual_among = np.sum(earlier, axis=0)
        tolerated = max(3 * (usual_events + 0.5) / (usual_among + 1), least_share / 5)
        evidence = weigh_excess(events, among, min(tolerated, 0.9))
        if evidence >= SUSPICIOUS and events > _PER_SENDER:
            signal = SIGNALS[measure]
            touched = len(rows.filter(as_condition(signal.among, signal.event)))
            yield Sign(
                measure, usual_events / usual_among, events / among, touched, evidence >= ALARMING
            )


def _find_gone_rules(today: DaySummary, usual: Usual) -> Iterator[Sign]:
    """Yield the rules that hit much of one side's mail on every usual day, and now hit none."""
    days, gone = usual.days("rule_gone"), {}
    for rule in days[-1].rules if days else ():
        lowest = []
        for side in (0, 1):
            shares = usual.rule_shares(rule, side, "rule_gone")
            lowest.append(min(shares) if len(shares) >= _DAYS_OF_A_RULE[side] else 0)
        side, now = int(np.argmax(lowest)), today.rules.get(rule, (0, 0))
        size = today.sides[side]
        # Hits that have only moved to the other side are no loss of the rule.
        share = np.dot(now, today.sides) / max(size, 1)
        if lowest[side] >= _COMMON_RULE and share <= _GONE * lowest[side]:
            evidence = weigh_excess(size * (1 - share), size, 1 - lowest[side] / 2)
            gone[rule] = evidence, median(usual.rule_shares(rule, side, "rule_gone")), share
    if gone and (strongest := max(gone.values()))[0] >= SUSPICIOUS:
        names = {
            rule: before for rule, (evidence, before, _) in gone.items() if evidence >= SUSPICIOUS
        }
        yield Sign(
            "rule_gone", *strongest[1:], today.messages, strongest[0] >= ALARMING, rules=names
        )


def _find_spreading_rules(today: DaySummary, rows: pl.DataFrame, usual: Usual) -> Iterator[Sign]:
    """Yield the rules that now hit nearly all mail, and that delivered mail seldom had."""
    spreading = {}
    for rule, shares in today.rules.items():
        overall = np.dot(shares, today.sides) / sum(today.sides)
        if overall >= _EVERYWHERE and shares[0] >= _EVERYWHERE:
            before = usual.rule_shares(rule, 0, "rule_everywhere")
            if len(before) >= FEWEST_DAYS and max(before) <= _RARE_RULE:
                delivered = rows.filter("scanned", ~pl.col("flagged")).select(
                    _weigh_by_sender().sum()
                )
                size = max(delivered.item(), today.sides[0] / 10)
                tolerated = (max(before) + _RARE_RULE) / 2
                spreading[rule] = (
                    weigh_excess(shares[0] * size, size, tolerated),
                    median(before),
                    shares[0],
                )
    if spreading and (strongest := max(spreading.values()))[0] >= SUSPICIOUS:
        names = {rule: share for rule, (*_, share) in spreading.items()}
        is_alarming = strongest[0] >= ALARMING
        yield Sign("rule_everywhere", *strongest[1:], today.messages, is_alarming, rules=names)


def _find_score_shift(today: DaySummary, usual: Usual) -> Iterator[Sign]:
    """Yield a sign if most regular senders' scores have moved from their own usual ones.

    The shift is also recorded in `today`, for later days to be held against.
    """
    level, typical = usual.score("lowest flagged"), usual.score("delivered")
    pairs = [
        (regular.score, today.senders[sender][2])
        for sender, regular in usual.regulars.items()
        if sender in today.senders and None not in (regular.score, today.senders[sender][2])
    ]
    if level is None or typical is None or len(pairs) < 2 * _PER_SENDER:
        return
    before, now = np.array(pairs, float).clip(-1e9, 1e9).T
    shifts = now - before
    shift = float(np.median(shifts))
    today.scores = {**today.scores, "shift": shift}
    earlier = [day.scores["shift"] for day in usual.days("score_shift") if "shift" in day.scores]
    if len(earlier) < FEWEST_DAYS:
        return
    if abs(shift) < max(_LEAST_SHIFT * abs(level - typical), 5 * pstdev(earlier), 1e-9):
        return
    error = max(float(shifts.std(ddof=1)), 1e-9) / math.sqrt(len(shifts))
    evidence = -math.log(max(2 * stdtr(len(shifts) - 1, -abs(shifts.mean()) / error), 1e-300))
    if evidence >= SUSPICIOUS:
        start, messages = float(np.median(before)), today.messages
        yield Sign("score_shift", start, start + shift, messages, evidence >= ALARMING)


def _find_blocked_senders(rows: pl.DataFrame, usual: Usual) -> Iterator[Sign]:
    """Yield the large regular senders whose mail is flagged in place of being delivered.

    Spam that forges a sender comes on top of that sender's own mail, which is still delivered.
    """
    days, regulars = len(usual.days()), usual.regulars
    if len(usual.days("sender_blocked")) < FEWEST_DAYS:
        return
    known = rows.filter(pl.col("busiest").is_not_null(), "scanned")
    by_sender = known.group_by("sender").agg(pl.len(), pl.sum("flagged"), own=pl.sum("regular"))
    delivered = len(known) - int(known["flagged"].sum())
    total = sum(habits.messages for habits in regulars.values())
    blocked, is_alarming = {}, False
    is_mostly_flagged = pl.col("flagged") >= (_BLOCKED * pl.col("len")).clip(_LARGE_SENDER)
    for sender, messages, flagged, own in (
        by_sender.filter(is_mostly_flagged).sort("sender").iter_rows()
    ):
        habits = regulars[sender]
        expected = delivered * habits.messages / max(total - habits.messages, 1)
        is_large = habits.messages >= _LARGE_SENDER * days and habits.days >= _MOST_DAYS * days
        is_missing = messages - flagged <= (1 - _BLOCKED) * expected and expected >= _LARGE_SENDER
        is_daily = habits.days >= days - 1
        looks_genuine = own >= messages / 2
        if (
            is_large
            and habits.most_flagged < _BLOCKED
            and is_missing
            and (looks_genuine or (is_daily and expected >= 4 * _LARGE_SENDER))
        ):
            blocked[sender] = flagged, messages
            is_alarming |= habits.messages >= _LARGE_SHARE * total
    if blocked:
        flagged, messages = map(int, np.sum(list(blocked.values()), axis=0))
        shares = {sender: count / flagged for sender, (count, _) in blocked.items()}
        yield Sign("sender_blocked", 0, flagged / messages, flagged, is_alarming, senders=shares)


def _test_errors(today: DaySummary, errors: Mapping[str, int], usual: Usual) -> Iterator[Sign]:
    """Record the log's error lines in `today`, and yield a sign if they are unusually many."""
    lines = sum(errors.values())
    today.rates = {**today.rates, "errors": (lines, today.messages)}
    days = usual.days("errors")
    highest = max((day.rates["errors"][0] / day.messages for day in days), default=0)
    least = max(_FEWEST_ERRORS, today.messages * max(_LEAST_ERROR_SHARE, 5 * highest))
    if len(days) >= FEWEST_DAYS and lines >= least:
        kinds = {kind: count / lines for kind, count in errors.items()}
        yield Sign("errors", highest, lines / today.messages, today.messages, True, rules=kinds)


def _find_signs(today: DaySummary, rows: pl.DataFrame, usual: Usual) -> Iterator[Sign]:
    yield from _test_rates(today, rows, usual)
    yield from _find_gone_rules(today, usual)
    yield from _find_spreading_rules(today, rows, usual)
    yield from _find_score_shift(today, usual)
    yield from _find_blocked_senders(rows, usual)


def assess_day(
    day: int,
    messages: pl.DataFrame,
    errors: Mapping[str, int],
    usual: Usual,
    *,
    is_whole: bool,
    is_last: bool,
) -> DaySummary:
    """Return a day's summary with its signs. `errors` counts the log's error lines by kind.

    On the last day the latest mail is also tested by itself, or a healthy morning would hide an
    outage until the next day.
    """
    rows = usual.describe(messages)
    today = _summarise(day, rows, is_whole=is_whole)
    signs = [*_find_signs(today, rows, usual), *_test_errors(today, errors, usual)]
    usual_volume = median([summary.messages for summary in usual.days()] or [0])
    latest = max(int(usual_volume * _LATEST_PART), _FEWEST_LATEST)
    has_order = rows["minute"].count() or rows["revision"].n_unique() > 1
    if is_last and has_order and len(rows) > latest:
        part = rows.sort("minute", "revision").tail(latest).sort("key")
        signs += _find_signs(_summarise(day, part, is_whole=False), part, usual)
    strongest_first = sorted(signs, key=lambda sign: not sign.is_alarming)
    today.signs = list({sign.measure: sign for sign in reversed(strongest_first)}.values())
    return today
