"""The fourfold tables that fit some published figures.

A rounded figure bounds a ratio of two sums of cells, which is two linear limits on the table. All
the tables that fit therefore form a convex solid, and every range is found at its corners.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, pairwise, product

from fourfold.errors import InputError, format_option
from fourfold.stats import claims
from fourfold.stats.bounds import Bound
from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.measure import Measure

HalfPlane = tuple[int, int, int]  # a x + b y <= c


def _floor_sum(n: int, slope: int, offset: int, divisor: int) -> int:
    """The sum of (slope * i + offset) // divisor over range(n), in Euclid's number of steps."""
    total = 0
    while n:
        (steep, slope), (lift, offset) = divmod(slope, divisor), divmod(offset, divisor)
        total += steep * n * (n - 1) // 2 + lift * n
        n, offset = divmod(slope * n + offset, divisor)
        slope, divisor = divisor, slope
    return total


def _count(start: int, stop: int, roof: HalfPlane, floor: HalfPlane) -> int:
    n = stop - start
    return n + sum(_floor_sum(n, -a, c - a * start, abs(b)) for a, b, c in (roof, floor))


def _height(plane: HalfPlane, x: int) -> Fraction:
    a, b, c = plane
    return Fraction(c - a * x, b)


def find_min_integer_x(planes: Sequence[HalfPlane]) -> int | None:
    """The smallest x of any whole-number point in a bounded polygon."""
    cuts = set()
    for (a, b, c), (d, e, f) in combinations(planes, 2):
        if crossing := a * e - d * b:
            x = (c * e - f * b) // crossing
            cuts |= {x, x + 1}
    # Between two cuts no lines cross, so the same two bound the polygon throughout.
    for start, stop in pairwise(sorted(cuts)):
        if any(b == 0 and a * start > c for a, b, c in planes):
            continue
        roof = min((p for p in planes if p[1] > 0), key=lambda p: _height(p, start))
        floor = max((p for p in planes if p[1] < 0), key=lambda p: _height(p, start))
        if _height(roof, start) >= _height(floor, start) and _count(start, stop, roof, floor):
            ends = range(start + 1, stop + 1)
            return start + bisect_left(ends, 1, key=lambda end: _count(start, end, roof, floor))
    return None


def find_integer_range(planes: Sequence[HalfPlane]) -> tuple[int, int] | None:
    """The smallest and largest x of the whole-number points, if there are any."""
    least, mirrored = (
        find_min_integer_x(planes),
        find_min_integer_x([(-a, b, c) for a, b, c in planes]),
    )
    if least is None or mirrored is None:
        return None
    return least, -mirrored


Vector = tuple[Fraction, ...]  # a weight, or a count, for each of TP, FP, FN and TN
Limit = tuple[Vector, Fraction]  # weights . table <= bound
_Corners = dict[Vector, frozenset[int]]  # each corner, and the limits that it touches

_ENDLESS = Fraction(10**30)  # messages; a corner out here means that there is no upper limit
_UNITS = [BinaryConfusion(*(int(i == j) for j in range(4))) for i in range(4)]


def cell_weights(quantity: str) -> Vector:
    """The cells that a count such as "fp", "spam" or "total" adds up."""
    return tuple(Fraction(getattr(unit, quantity)) for unit in _UNITS)


def _dot(weights: Vector, table: Sequence[Fraction]) -> Fraction:
    return sum((w * cell for w, cell in zip(weights, table, strict=True) if w), Fraction())


def _negated(weights: Vector) -> Vector:
    return tuple(-weight for weight in weights)


def _sums(measure: Measure) -> tuple[Vector, Vector]:
    if measure.cells:
        top = tuple(Fraction(measure.ratio(unit).top) for unit in _UNITS)
        bottom = tuple(Fraction(measure.ratio(unit).bottom) for unit in _UNITS)
        table = [Fraction(cell) for cell in (7, 2, 3, 11)]
        if math.isclose(measure.ratio(BinaryConfusion(7, 2, 3, 11)).bottom, _dot(bottom, table)):
            return top, bottom
    raise InputError(
        f"a claim on {measure.key} cannot be audited",
        "Use the plain rates, f1, f_beta or tcr: each is a ratio of two sums of cells.",
        format_option("claim"),
    )


def printed_range(claim: Bound) -> tuple[Fraction | None, Fraction | None]:
    """What a figure stands for: 94% is 93.5% to 94.5%, and <1% is no more than 1%."""
    figure = Fraction(claim.figure)
    if claim.relation != "=":
        if claim.relation == "<":
            return None, figure
        return figure, None
    exponent = int(claim.figure.as_tuple().exponent)
    if claim.measure.bounds == (0, 1) and exponent >= 0:
        exponent = -2  # a bare 0 or 1 is 0% or 100%, and no figure that was rounded that far
    half = Fraction(10) ** exponent / 2
    return figure - half, figure + half


def ratio_limits(measure: Measure, low: Fraction | None, high: Fraction | None) -> Iterator[Limit]:
    top, bottom = _sums(measure)
    yield tuple(Fraction(-(weight > 0)) for weight in bottom), Fraction(-1)  # it is not 0/0
    if high is not None:
        yield tuple(t - high * b for t, b in zip(top, bottom, strict=True)), Fraction()
    if low is not None:
        yield tuple(low * b - t for t, b in zip(top, bottom, strict=True)), Fraction()


def count_limits(quantity: str, least: int, most: int | None) -> Iterator[Limit]:
    yield _negated(cell_weights(quantity)), Fraction(-least)
    if most is not None:
        yield cell_weights(quantity), Fraction(most)


def _corners(limits: Sequence[Limit]) -> list[Vector]:
    """Start from every table of at most `_ENDLESS` messages, and cut away limit by limit."""
    corners: _Corners = {tuple(Fraction() for _ in _UNITS): frozenset(range(4))}
    for axis, unit in enumerate(_UNITS):
        corners[tuple(_ENDLESS * cell for cell in unit)] = frozenset(range(5)) - {axis}
    for number, (weights, bound) in enumerate(limits, 5):
        excess = {corner: _dot(weights, corner) - bound for corner in corners}
        kept = {
            c: on | {number} if excess[c] == 0 else on
            for c, on in corners.items()
            if excess[c] <= 0
        }
        inside, outside = ([c for c in corners if sign * excess[c] > 0] for sign in (-1, 1))
        for near, far in product(inside, outside):
            edge = corners[near] & corners[far]
            if sum(edge <= touched for touched in corners.values()) == 2:
                part = excess[near] / (excess[near] - excess[far])
                crossing = tuple(a + part * (b - a) for a, b in zip(near, far, strict=True))
                kept[crossing] = edge | {number}
        corners = kept
    return list(corners)


@dataclass(frozen=True)
class FeasibleTables:
    corners: Sequence[Vector]

    def count(self, quantity: str) -> tuple[int, int | None]:
        """The range of a count; None for no upper limit."""
        values = [_dot(cell_weights(quantity), corner) for corner in self.corners]
        return math.ceil(min(values)), None if max(values) > 10**18 else math.floor(max(values))

    def rate(self, measure: Measure) -> tuple[float, float] | None:
        top, bottom = _sums(measure)
        sums = ((_dot(top, corner), _dot(bottom, corner)) for corner in self.corners)
        values = [round(float(over / under), 15) for over, under in sums if under]
        return (min(values), max(values)) if values else None


def find_feasible_tables(
    limits: Sequence[Limit], spam: int | None, ham: int | None
) -> FeasibleTables | None:
    """The tables within the limits. With both sizes, the range of each count is exact."""
    limits = list(limits)
    for quantity, size in (("spam", spam), ("ham", ham)):
        if size is not None:
            limits += count_limits(quantity, size, size)
    if spam is not None and ham is not None:
        planes = [_in_tp_and_fp(limit, spam, ham) for limit in limits]
        planes += [(-1, 0, 0), (1, 0, spam), (0, -1, 0), (0, 1, ham)]
        tp, fp = (
            claims.find_integer_range(planes),
            claims.find_integer_range([(b, a, c) for a, b, c in planes]),
        )
        if tp is None or fp is None:
            return None
        return FeasibleTables(
            _corners([*count_limits("tp", *tp), *count_limits("fp", *fp), *limits])
        )
    for quantity in BinaryConfusion._fields:  # counts are whole, which can close a narrow gap
        corners = _corners(limits)
        if not corners:
            return None
        limits += count_limits(quantity, *FeasibleTables(corners).count(quantity))
    corners = _corners(limits)
    return FeasibleTables(corners) if corners else None


def _in_tp_and_fp(limit: Limit, spam: int, ham: int) -> claims.HalfPlane:
    (tp, fp, fn, tn), bound = limit
    terms = tp - fn, fp - tn, bound - fn * spam - tn * ham
    scale = math.lcm(*(term.denominator for term in terms))
    a, b, c = (int(term * scale) for term in terms)
    return a, b, c
