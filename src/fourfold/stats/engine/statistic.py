"""A figure as a function of masses, drawn with the unseen units that would hurt or help it most."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Self

import numpy as np

from fourfold.stats.cells import SEED
from fourfold.stats.differences import Difference, difference_from_draws, lower_quantile
from fourfold.stats.engine.frame import SamplingFrame
from fourfold.stats.proportions import Limits, tail_probability
from fourfold.tally.rows import Floats

LOW, HIGH = -1, 1
METHOD = "padded bayesian bootstrap"
_AT_ONCE, _WORTH_KEEPING = 1 << 16, 1 << 22  # masses: for the processor's cache, and for ours
_Added = tuple[tuple[int, int], ...]  # the adverse units: for each, its slot and its stratum


@lru_cache(maxsize=2)  # all of a result's measures share them, but they are too large to keep
def _multipliers(shapes: bytes, draws: int) -> tuple[Floats, Floats]:
    """For each block, and for two adverse units. All have a mean of 1."""
    random, shape = np.random.default_rng(SEED + 1), np.frombuffer(shapes)
    adverse = random.standard_exponential((2, draws))
    if (shape == 1).all():
        return random.standard_exponential((draws, len(shape))), adverse
    return random.standard_gamma(shape, (draws, len(shape))) / shape, adverse


def _by_pool(shapes: bytes, pools: bytes, draws: int, columns: Floats, part: slice) -> Floats:
    """Some draws of the blocks' columns, summed in each pool."""
    multipliers, pool = _multipliers(shapes, draws)[0][part], np.frombuffer(pools, np.int64)
    ends = pairwise(np.searchsorted(pool, np.arange(pool[-1] + 2)))
    return np.array([multipliers[:, start:stop] @ columns[start:stop] for start, stop in ends])


@lru_cache(maxsize=4)  # measures of the same cells differ only in their adverse units
def _kept(shapes: bytes, pools: bytes, draws: int, columns: bytes) -> Floats:
    blocks = np.frombuffer(columns).reshape(len(pools) // 8, -1)
    parts = (slice(at, at + 400) for at in range(0, draws, 400))  # small products are the faster
    return np.concatenate([_by_pool(shapes, pools, draws, blocks, part) for part in parts], axis=1)


@dataclass(frozen=True, eq=False)
class Statistic:
    """A slot is one adverse unit. It may be any of some outcomes, in any stratum."""

    frame: SamplingFrame
    masses: Floats  # by block and cell
    of: Callable[[Floats], Floats]  # from masses, with the cells on the last axis
    outcomes: Floats  # what it adds to the cells, by slot, stratum and outcome; NaN if it cannot be
    single: bool = False  # whether only the slot that tells most is filled
    exact: float | None = None  # where the cells are coarser than the data
    is_signed: bool = False  # whether some cells are sums that can be negative
    widen: Callable[[float, float], Limits] = lambda low, high: (low, high)
    _drawn: dict[tuple[int, _Added, int], Floats] = field(default_factory=dict)

    def _value_of(self, masses: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(self.of(masses))

    @cached_property
    def _coarse(self) -> float:
        return float(self._value_of(self.masses.sum(0)))

    @property
    def value(self) -> float:
        return self._coarse if self.exact is None else self.exact

    @cached_property
    def _effects(self) -> Floats:
        """How far each outcome moves the figure, with every multiplier at 1."""
        frame, added = self.frame, np.nan_to_num(self.outcomes)
        # A trace in empty cells keeps a ratio such as x / 0 finite, so that moves compare.
        totals = self.masses.sum(0)
        before = np.where((totals > 0) | self.is_signed, totals, 1e-9 * added.sum((0, 1, 2)))
        if len(frame.pool_sizes) > 1:
            pooled = np.equal.outer(frame.pools, frame.blocks.pool) @ self.masses
            added = added - (pooled[:, None] + added) / (
                frame.pool_sizes[frame.pools, None, None] + 1
            )
        after = before + added if self.is_signed else np.maximum(before + added, 0)
        effects = self._value_of(after) - self._value_of(before)
        return np.where(np.isnan(self.outcomes[..., 0]), np.nan, np.nan_to_num(effects))

    def moves(self, way: int) -> Floats:
        """By slot and stratum, the furthest move that way; -inf where no unit can be."""
        return self._moves[way]

    @cached_property
    def _moves(self) -> dict[int, Floats]:
        return {way: np.nan_to_num(way * self._effects, nan=-np.inf).max(-1) for way in (LOW, HIGH)}

    def adverse(self, moves: Floats) -> _Added:
        best = moves.max(1)
        slots = [int(best.argmax())] if self.single else range(len(best))
        return tuple((slot, int(moves[slot].argmax())) for slot in slots if best[slot] > 1e-15)

    def draws(self, way: int, added: _Added, how_many: int) -> Floats:
        if (key := (way, added, how_many)) not in self._drawn:
            self._drawn[key] = self._draw(*key)
        return self._drawn[key]

    def _draw(self, way: int, added: _Added, how_many: int) -> Floats:
        frame, cells = self.frame, self.masses.shape[1]
        pools, columns = len(frame.pool_sizes), np.column_stack([self.masses, frame.blocks.units])
        key = frame.blocks.shape.tobytes(), frame.blocks.pool.tobytes(), how_many
        extra = _multipliers(key[0], how_many)[1][[slot for slot, _ in added]].T
        homes = frame.pools[[stratum for _, stratum in added]]
        picks = (self.outcomes[at][np.nanargmax(way * self._effects[at])] for at in added)
        outcomes = np.reshape(list(picks), (len(added), cells))
        kept = (
            _kept(*key, columns.tobytes()) if pools * how_many * cells <= _WORTH_KEEPING else None
        )
        values, step = np.empty(how_many), max(_AT_ONCE // cells, 16)
        for part in (slice(at, at + step) for at in range(0, how_many, step)):
            pooled = _by_pool(*key, columns, part) if kept is None else kept[:, part]
            masses, more = pooled[0, :, :-1], extra[part]
            if pools > 1:  # each pool keeps the number of units that it was given
                scale = frame.pool_sizes / (pooled[..., -1].T + more @ np.eye(pools)[homes])
                masses, more = (
                    np.einsum("dp,pdc->dc", scale, pooled[..., :-1]),
                    more * scale[:, homes],
                )
            values[part] = self._value_of(masses + np.dot(more, outcomes))
        if self.exact is not None and math.isfinite(self.exact):
            values += self.exact - self._coarse
        return np.where(np.isnan(values), way * np.inf, values)  # 0/0 could stand for anything

    def towards(self, way: int, tail: float) -> Floats:
        return self.draws(way, self.adverse(self.moves(way)), self.frame.draws_for(tail))

    def limit(self, way: int, tail: float, drawn_for: float | None = None) -> float:
        draws = self.towards(way, drawn_for or tail)
        return way * max(-lower_quantile(-way * draws, tail), way * self.value)

    def limits(self, level: float) -> Limits:
        return self.widen(
            self.limit(LOW, tail_probability(level)), self.limit(HIGH, tail_probability(level))
        )

    def gaps(self, other: "Statistic", way: int, tail: float) -> Floats:
        """Draws of this less another on the same frame, had unseen units gone that way."""
        added, how_many = (
            self.adverse(self.moves(way) + other.moves(-way)),
            self.frame.draws_for(tail),
        )
        with np.errstate(invalid="ignore"):
            gaps = self.draws(way, added, how_many) - other.draws(-way, added, how_many)
        return np.where(np.isnan(gaps), way * np.inf, gaps)

    def less(self, other: Self, level: float) -> Difference:
        lows, highs = (self.gaps(other, way, tail_probability(level)) for way in (LOW, HIGH))
        return difference_from_draws(self.value - other.value, lows, highs, level, METHOD)
