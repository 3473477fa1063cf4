"""The whole-number points of a convex polygon, counted without visiting them."""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations, pairwise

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
    return None if least is None or mirrored is None else (least, -mirrored)
