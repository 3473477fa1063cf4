from hypothesis import given
from hypothesis import strategies as st

from fourfold.render.charts.labels import shorten_labels, text_width, wrap_label

PARTS = st.text("aW_.垃ש ", max_size=40)


@given(PARTS, st.sets(PARTS, min_size=1, max_size=6), PARTS, st.integers(7, 25))
def test_shortened_names_fit_and_stay_distinct(start, middles, end, room):
    short = shorten_labels([start + middle + end for middle in middles], room)
    assert len(set(short)) == len(middles)
    assert max(map(text_width, short)) <= room + 0.01


def test_a_shortened_name_keeps_what_sets_it_apart():
    names = [f"{'long_' * 9}{version}{'_tail' * 9}" for version in ("3.4", "4.0")]
    first, second = shorten_labels(names, 12)
    assert "3.4" in first
    assert "4.0" in second


@given(PARTS, st.integers(8, 25))
def test_a_wrapped_title_fits_and_loses_no_letter(text, room):
    lines = wrap_label(text, room, most_lines=40).split("\n")
    assert max(map(text_width, lines)) <= room
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


def test_a_title_does_not_break_inside_a_figure():
    assert wrap_label("it may flag 0.1% of mail", 8).split("\n")[1].startswith("0.1%")
