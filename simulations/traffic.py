"""A filter's days of mail, with weekends, holidays, campaigns and drifting waves of spam."""

from datetime import date, timedelta

import numpy as np
import polars as pl

START = date(2024, 1, 1)
# The share of good mail in each hour of the day.
GOOD_HOURS = np.array([1] * 6 + [4, 8] + [14] * 10 + [7, 5, 4, 3, 2, 1]) / 180
# Each rule's points, and its chances on good mail and on spam.
RULES = {
    "BAYES_HAM": (-3.0, 0.8, 0.03),
    "BAYES_SPAM": (5.0, 0.01, 0.8),
    "R_SPF_ALLOW": (-0.2, 0.9, 0.5),
    "MIME_GOOD": (-0.1, 0.95, 0.9),
    "RBL_EXAMPLE": (5.0, 0.002, 0.3),
}
OUTAGES = ("rule hits all", "Bayes is lost", "level too low", "sender blocked", "filter dies")
HARMLESS = ("fourfold wave", "holiday", "forged sender")


class Traffic:
    """Call `make_day` for each day in turn. `per_day` is the mail of a working day."""

    def __init__(self, per_day, seed, holidays_a_year=10):
        self._per_day, self._random = per_day, np.random.default_rng(seed)
        senders = int(2 * per_day**0.75)
        weights = 1 / np.arange(2, senders + 2)
        self._sender_shares = weights / weights.sum()
        self._sender_scores = self._random.normal(1, 1, senders)
        self._holiday_chance, self._holiday_left = holidays_a_year / 365 / 1.5, 0
        self._wave, self.day = 0.0, 0

    def _draw_good(self, change):
        """Return each message's sender, its base score, and the send that it is a copy of.

        A negative sender is one that writes only once.
        """
        random = self._random
        if random.random() < self._holiday_chance:
            self._holiday_left = random.choice([1, 1, 1, 3])
        is_holiday = change == "holiday" or (self._holiday_left > 0 and not change)
        self._holiday_left -= 1
        is_weekend = (START + timedelta(self.day)).weekday() >= 5
        volume = 0.6 * self._per_day * (0.15 if is_holiday else 0.3 if is_weekend else 1)
        sends = random.poisson(volume / 1.3)
        sender = random.choice(len(self._sender_shares), sends, p=self._sender_shares)
        score = self._sender_scores[sender] + random.normal(0, 1.3, sends)
        sender = np.where(random.random(sends) < 0.15, -random.integers(1, 10**9, sends), sender)
        copies = np.where(random.random(sends) < 0.04, random.geometric(1 / 8, sends), 1)
        return (
            np.repeat(sender, copies),
            np.repeat(score, copies),
            np.repeat(np.arange(sends), copies),
        )

    def _draw_spam(self, change):
        """Return the same for spam, whose volume and scores drift together in waves."""
        random = self._random
        self._wave = 0.8 * self._wave + random.normal(0, 0.3 * 0.6)
        volume = 0.4 * self._per_day * np.exp(self._wave) * (4 if change == "fourfold wave" else 1)
        sends = random.poisson(volume / 3)
        copies, sender = random.geometric(1 / 3, sends), -random.integers(1, 10**9, sends)
        if change == "forged sender":
            sender[: sends // 2] = random.choice([0, 0, 0, 1, 7, 20], sends // 2)
        score = random.normal(4.2 + self._wave, 2, sends)
        return (
            np.repeat(sender, copies),
            np.repeat(score, copies),
            np.repeat(np.arange(sends), copies),
        )

    def make_day(self, change="", from_hour=0, lost_times=1):
        """Return the next day's results table, with `change` in force from `from_hour` on."""
        random, good, spam = self._random, self._draw_good(change), self._draw_spam(change)
        is_spam = np.repeat([False, True], [len(good[0]), len(spam[0])])
        sender, score, send = (np.concatenate(pair) for pair in zip(good, spam, strict=True))
        send = 2 * send + is_spam  # so that no good send has a spam's number
        size = len(is_spam)

        def draw_by_send():
            """Return a uniform number for each message, which the copies of a send share."""
            return random.random(send.max(initial=0) + 1)[send]

        hour = np.where(
            is_spam,
            draw_by_send() * 24,
            np.searchsorted(GOOD_HOURS.cumsum(), draw_by_send() * GOOD_HOURS.sum()),
        )
        minute = hour.astype(int) * 60 + random.integers(60, size=size)
        is_changed = minute >= from_hour * 60
        hits = {
            name: draw_by_send() < np.where(is_spam, on_spam, on_good)
            for name, (_, on_good, on_spam) in RULES.items()
        }
        hits["BAYES_HAM"] &= ~hits["BAYES_SPAM"]
        hits["R_SPF_ALLOW"] &= ~(is_spam & (sender >= 0))
        if change == "rule hits all":
            hits["RBL_EXAMPLE"] |= is_changed
        if change == "Bayes is lost":
            hits["BAYES_HAM"] &= ~is_changed
            hits["BAYES_SPAM"] &= ~is_changed
        score = score + sum(RULES[name][0] * is_hit for name, is_hit in hits.items())
        if change == "sender blocked":
            score += 12 * (is_changed & (sender == 0))
        if lost_times > 1:  # The usual rate of loss is about 0.5%.
            score += 12 * (~is_spam & (draw_by_send() < 0.005 * (lost_times - 1)))
        level = np.where(is_changed & (change == "level too low"), 3, 6)
        actions = pl.Series(["no action", "add header", "reject", None])
        action = np.where(
            is_changed & (change == "filter dies"), 3, (score >= level) * 1 + (score >= 15)
        )
        tokens = (
            pl.when(pl.Series(hits[name])).then(pl.lit(f"{name}={points}"))
            for name, (points, *_) in RULES.items()
        )
        campaign = pl.when(pl.Series(is_spam & (send % 3 == 0))).then(
            pl.lit(f"FUZZY_{self.day // 9}=0.5")
        )
        today, self.day = START + timedelta(self.day), self.day + 1
        is_scanned = pl.Series(action < 3)
        return pl.select(
            id=pl.format("{}.{}@x", pl.lit(self.day), pl.int_range(size)),
            date=pl.format(
                "{} {}:{}",
                pl.lit(str(today)),
                pl.Series(minute // 60),
                pl.Series(minute % 60).cast(pl.String).str.zfill(2),
            ),
            hour=pl.Series(minute // 60),
            sender_domain=pl.format("s{}.example", pl.Series(sender)),
            is_spam=pl.Series(is_spam),
            verdict=actions.gather(action),
            score=pl.when(is_scanned).then(pl.Series(score.round(2))),
            rules=pl.when(is_scanned).then(
                pl.concat_str(*tokens, campaign, separator=" ", ignore_nulls=True)
            ),
        )
