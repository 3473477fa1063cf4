"""Find the confusion matrices that are consistent with published, rounded figures.

A rounded figure bounds a ratio of two sums of cells, which gives two linear constraints. The
feasible matrices therefore form a convex polytope, and every extreme value lies at a vertex.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, pairwise, product
from typing import NamedTuple

from fourfold.errors import InputError, format_option
from fourfold.stats.bounds import Bound
from fourfold.stats.cells import PROBE_TABLE, BinaryConfusion
from fourfold.stats.measure import Measure

HalfPlane = tuple[int, int, int]  # a x + b y <= c


def _floor_sum(n: int, slope: int, offset: int, divisor: int) -> int:
    """Return the sum of (slope * i + offset) // divisor over range(n), in logarithmic time."""
    total = 0
    while n:
        slope_quotient, slope = divmod(slope, divisor)
        offset_quotient, offset = divmod(offset, divisor)
        total += slope_quotient * n * (n - 1) // 2 + offset_quotient * n
        n, offset = divmod(slope * n + offset, divisor)
        slope, divisor = divisor, slope
    return total


def _count_lattice_points(start: int, stop: int, roof: HalfPlane, floor: HalfPlane) -> int:
    """Count the integer points between two lines, for x in range(start, stop)."""
    n = stop - start
    return n + sum(_floor_sum(n, -a, c - a * start, abs(b)) for a, b, c in (roof, floor))


def _line_height(plane: HalfPlane, x: int) -> Fraction:
    a, b, c = plane
    return Fraction(c - a * x, b)


def find_min_integer_x(planes: Sequence[HalfPlane]) -> int | None:
    """Return the smallest x of any integer point in a bounded polygon, or None if it has none."""
    cuts = set()
    for (a, b, c), (d, e, f) in combinations(planes, 2):
        if determinant := a * e - d * b:
            x = (c * e - f * b) // determinant
            cuts |= {x, x + 1}
    # Between two cuts no lines cross, so the same two bound the polygon throughout.
    for start, stop in pairwise(sorted(cuts)):
        if any(b == 0 and a * start > c for a, b, c in planes):
            continue
        roof = min((p for p in planes if p[1] > 0), key=lambda p: _line_height(p, start))
        floor = max((p for p in planes if p[1] < 0), key=lambda p: _line_height(p, start))
        is_open = _line_height(roof, start) >= _line_height(floor, start)
        if is_open and _count_lattice_points(start, stop, roof, floor):
            ends = range(start + 1, stop + 1)
            return start + bisect_left(
                ends, 1, key=lambda end: _count_lattice_points(start, end, roof, floor)
            )
    return None


def find_integer_range(planes: Sequence[HalfPlane]) -> tuple[int, int] | None:
    """Return the smallest and largest x of a polygon's integer points, or None if it has none."""
    least = find_min_integer_x(planes)
    mirrored = find_min_integer_x([(-a, b, c) for a, b, c in planes])
    if least is None or mirrored is None:
        return None
    return least, -mirrored


Vector = tuple[Fraction, ...]  # a weight, or a count, for each of TP, FP, FN and TN
Limit = tuple[Vector, Fraction]  # weights . table <= bound

_UNBOUNDED = Fraction(10**30)  # A vertex with this many samples stands for "unbounded".
_LARGEST_COUNT = 10**18  # A count above this comes from such a vertex.
_UNITS = [BinaryConfusion(*(int(i == j) for j in range(4))) for i in range(4)]


def cell_weights(quantity: str) -> Vector:
    """Return the 0/1 weights of TP, FP, FN and TN in a count such as "fp", "spam" or "total"."""
    return tuple(Fraction(getattr(unit, quantity)) for unit in _UNITS)


def _dot(weights: Vector, table: Sequence[Fraction]) -> Fraction:
    return sum((w * cell for w, cell in zip(weights, table, strict=True) if w), Fraction())


def _negate(weights: Vector) -> Vector:
    return tuple(-weight for weight in weights)


def _linear_coefficients(measure: Measure) -> tuple[Vector, Vector]:
    """Return the cell weights of a measure's numerator and denominator, which must be linear."""
    if measure.cells:
        top = tuple(Fraction(measure.ratio(unit).top) for unit in _UNITS)
        bottom = tuple(Fraction(measure.ratio(unit).bottom) for unit in _UNITS)
        table = [Fraction(cell) for cell in PROBE_TABLE]
        if math.isclose(measure.ratio(PROBE_TABLE).bottom, _dot(bottom, table)):
            return top, bottom
    raise InputError(
        f"a claim on {measure.key} cannot be audited",
        "Use the plain rates, f1, f_beta or tcr: each is a ratio of two sums of cells.",
        format_option("claim"),
    )


def printed_range(claim: Bound) -> tuple[Fraction | None, Fraction | None]:
    """Return the range that a rounded figure stands for, with None for an open end.

    For example, 94% means 93.5% to 94.5%, and <1% means at most 1%.
    """
    figure = Fraction(claim.figure)
    if claim.relation == "<":
        return None, figure
    if claim.relation == ">":
        return figure, None
    exponent = int(claim.figure.as_tuple().exponent)
    if claim.measure.bounds == (0, 1) and exponent >= 0:
        exponent = -2  # a bare 0 or 1 is 0% or 100%, and no figure that was rounded that far
    half = Fraction(10) ** exponent / 2
    return figure - half, figure + half


def ratio_limits(measure: Measure, low: Fraction | None, high: Fraction | None) -> Iterator[Limit]:
    """Yield the linear constraints that keep a measure defined and within [low, high]."""
    top, bottom = _linear_coefficients(measure)
    # The denominator must be at least 1.
    yield tuple(Fraction(-(weight > 0)) for weight in bottom), Fraction(-1)
    if high is not None:
        yield tuple(t - high * b for t, b in zip(top, bottom, strict=True)), Fraction()
    if low is not None:
        yield tuple(low * b - t for t, b in zip(top, bottom, strict=True)), Fraction()


def count_limits(quantity: str, least: int, most: int | None) -> Iterator[Limit]:
    """Yield the linear constraints that keep a count within [least, most]."""
    yield _negate(cell_weights(quantity)), Fraction(-least)
    if most is not None:
        yield cell_weights(quantity), Fraction(most)


class _Vertex(NamedTuple):
    point: Vector
    active: frozenset[int]  # the constraints that it lies on


def _find_vertices(limits: Sequence[Limit]) -> list[Vector]:
    """Return the vertices of the polytope that the constraints define.

    This is the double description method (Motzkin et al., 1953): start from the simplex of all
    matrices with at most `_UNBOUNDED` samples, and intersect it with one half-space at a time.
    """
    vertices = [_Vertex(tuple(Fraction() for _ in _UNITS), frozenset(range(4)))]
    for axis, unit in enumerate(_UNITS):
        point = tuple(_UNBOUNDED * cell for cell in unit)
        vertices.append(_Vertex(point, frozenset(range(5)) - {axis}))
    for number, (weights, bound) in enumerate(limits, 5):
        inside, outside, kept = [], [], []
        for vertex in vertices:
            excess = _dot(weights, vertex.point) - bound
            if excess > 0:
                outside.append((vertex, excess))
            elif excess < 0:
                inside.append((vertex, excess))
                kept.append(vertex)
            else:
                kept.append(_Vertex(vertex.point, vertex.active | {number}))
        for (near, near_excess), (far, far_excess) in product(inside, outside):
            edge = near.active & far.active
            if sum(edge <= vertex.active for vertex in vertices) == 2:
                fraction = near_excess / (near_excess - far_excess)
                ends = zip(near.point, far.point, strict=True)
                crossing = tuple(a + fraction * (b - a) for a, b in ends)
                kept.append(_Vertex(crossing, edge | {number}))
        vertices = kept
    return [vertex.point for vertex in vertices]


@dataclass(frozen=True)
class FeasibleTables:
    """The polytope of confusion matrices that satisfy some constraints, given by its vertices."""

    corners: Sequence[Vector]

    def count(self, quantity: str) -> tuple[int, int | None]:
        """Return the minimum and maximum of a count. The maximum is None if it is unbounded."""
        values = [_dot(cell_weights(quantity), corner) for corner in self.corners]
        least, most = math.ceil(min(values)), max(values)
        return least, None if most > _LARGEST_COUNT else math.floor(most)

    def rate(self, measure: Measure) -> tuple[float, float] | None:
        """Return the minimum and maximum of a measure, or None if it is always undefined."""
        top, bottom = _linear_coefficients(measure)
        sums = ((_dot(top, corner), _dot(bottom, corner)) for corner in self.corners)
        values = [
            round(float(numerator / denominator), 15)
            for numerator, denominator in sums
            if denominator
        ]
        return (min(values), max(values)) if values else None


def find_feasible_tables(
    limits: Sequence[Limit], spam: int | None, ham: int | None
) -> FeasibleTables | None:
    """Return the matrices that satisfy the constraints, or None if there are none.

    If both class sizes are given, the range of each count is exact. Otherwise it is an outer bound.
    """
    limits = list(limits)
    for quantity, size in (("spam", spam), ("ham", ham)):
        if size is not None:
            limits += count_limits(quantity, size, size)
    if spam is not None and ham is not None:
        planes = [_to_half_plane(limit, spam, ham) for limit in limits]
        planes += [(-1, 0, 0), (1, 0, spam), (0, -1, 0), (0, 1, ham)]
        tp = find_integer_range(planes)
        fp = find_integer_range([(b, a, c) for a, b, c in planes])
        if tp is None or fp is None:
            return None
        return FeasibleTables(
            _find_vertices([*count_limits("tp", *tp), *count_limits("fp", *fp), *limits])
        )
    # Rounding each range to integers can rule out a thin polytope.
    for quantity in BinaryConfusion._fields:
        corners = _find_vertices(limits)
        if not corners:
            return None
        limits += count_limits(quantity, *FeasibleTables(corners).count(quantity))
    corners = _find_vertices(limits)
    return FeasibleTables(corners) if corners else None


def _to_half_plane(limit: Limit, spam: int, ham: int) -> HalfPlane:
    """Rewrite a constraint as an integer half-plane in (TP, FP), given both class sizes."""
    (tp, fp, fn, tn), bound = limit
    terms = tp - fn, fp - tn, bound - fn * spam - tn * ham
    scale = math.lcm(*(term.denominator for term in terms))
    a, b, c = (int(term * scale) for term in terms)
    return a, b, c
