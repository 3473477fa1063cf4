"""Anyone can write a header or get a line into a log. No product's parser may crash.

`benchmarks/parsers.py` times the same inputs.
"""

import math
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fourfold.products.catalog import PRODUCTS
from fourfold.products.cleaning import strip_filter_marks
from fourfold.products.product import LogLine
from fourfold.sources.mail.headers import FieldReader, read_message_info
from fourfold.sources.mail.message import Message
from tests.products.test_dialects import WRITTEN
from tests.sources.logs.test_logs import SAMPLES
from tests.support import mail

# At this size, linear work takes milliseconds and quadratic work minutes.
SIZE = 200_000
LOGS = [log for product in PRODUCTS for log in product.logs]
HEADER_SAMPLES = [
    *(head for _, head, _, _ in WRITTEN),
    mail("Received: by a; 2 Mar 2026", "X-Bogosity: Spam, a"),
]


@st.composite
def draw_inflated_sample(draw, samples):
    """Draw a real sample with one of its slices, or arbitrary bytes, repeated many times."""
    text = draw(st.sampled_from(samples)).encode()
    at, length = draw(st.integers(0, len(text) - 1)), draw(st.integers(1, 30))
    piece = draw(st.one_of(st.just(text[at : at + length]), st.binary(min_size=1, max_size=6)))
    times = draw(st.sampled_from([1, SIZE // len(piece)]))
    return text[:at] + piece * times + draw(st.sampled_from([text[at:], b""]))


def assert_no_score_is_nan(scans):
    scores = [scan.score for scan in scans if scan and scan.score is not None]
    assert not any(math.isnan(float(score)) for score in scores)


def scan_log(log, data):
    own = [sample for sample in SAMPLES if log.marker.search(sample)]
    text = data.draw(draw_inflated_sample(own)).decode(errors="replace")
    lines = (LogLine(*each) for each in enumerate(text.split("\n")))
    return (logged.scan for _, logged in log.read(lines, Path("log")))


def scan_headers(head):
    fields = FieldReader(name for product in PRODUCTS for name in product.headers.fields)(head)
    # These two give no scan, but must not crash either.
    read_message_info(Message("", None, head), fields)
    strip_filter_marks(head)
    for product in PRODUCTS:
        if stamp := product.headers.restrict_to(fields).read(fields):
            yield stamp.scan


@settings(max_examples=400)
@given(draw_inflated_sample(HEADER_SAMPLES))
def test_every_header_parser_handles_arbitrary_bytes(head):
    assert_no_score_is_nan(scan_headers(head))


@pytest.mark.parametrize("log", LOGS, ids=lambda log: log.title)
@given(data=st.data())
def test_every_log_parser_handles_arbitrary_bytes(log, data):
    assert_no_score_is_nan(scan_log(log, data))


def test_a_long_rspamd_line_that_is_cut_before_any_rule_ends_is_read():
    [log] = [log for log in LOGS if log.title == "rspamd"]
    line = "rspamd_task_write_log: (default: F (no action): [-2.48/15.00] [" + "A" * SIZE
    [(_, logged)] = log.read([LogLine(0, line)], Path("log"))
    assert logged.scan.verdict == "no action"
    assert logged.scan.score == "-2.48"
