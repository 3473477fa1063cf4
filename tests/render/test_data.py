import json
import math

from hypothesis import given
from hypothesis import strategies as st

from fourfold.render.data import render_json

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.floats(-1e300, 1e300),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(JSON_VALUES)
def test_json_is_written_as_the_standard_library_writes_it(part):
    whole = {"a": part, "b": part, "c": [part, part, part]}
    assert render_json(whole) == json.dumps(whole, indent=2) + "\n"


def test_infinity_is_text():
    assert json.loads(render_json({"a": (math.inf, -math.inf)})) == {"a": ["inf", "-inf"]}
