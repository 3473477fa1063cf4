"""The slowest of many inflated headers and log lines: python -m benchmarks.parsers

Each input has up to 200,000 bytes. A parser that takes seconds on one is not linear.
"""

import time
from functools import partial

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fourfold.products.catalog import PRODUCTS
from tests.products.test_any_bytes import (
    HEADER_SAMPLES,
    draw_inflated_sample,
    scan_headers,
    scan_log,
)


def find_slowest(make_scans, examples):
    """Return the most seconds of processor time that any of the drawn inputs took."""
    seconds = []

    @settings(
        max_examples=examples,
        deadline=None,
        derandomize=True,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.data())
    def time_one(data):
        scans = make_scans(data)
        start = time.thread_time()
        list(scans)
        seconds.append(time.thread_time() - start)

    time_one()
    return max(seconds)


def scan_any_header(data):
    return scan_headers(data.draw(draw_inflated_sample(HEADER_SAMPLES)))


if __name__ == "__main__":
    print("| Parser | Slowest input, seconds |\n|---|--:|")
    print(f"| all headers | {find_slowest(scan_any_header, 5000):.2f} |", flush=True)
    for log in (log for product in PRODUCTS for log in product.logs):
        print(f"| {log.title} | {find_slowest(partial(scan_log, log), 1500):.2f} |", flush=True)
