"""A message names an option as its reader knows it, and leaves the user's own words alone."""

import re

import pytest

import fourfold as ff

REVERSED_SCORES_CSV = "truth,score\nspam,0.1\nspam,0.2\nham,0.8\nham,0.9\n"
FLAG_PATTERN = re.compile(r"--[a-z]")


def test_a_warning_names_a_flag_in_the_command_and_a_keyword_in_python(cli, write):
    path = write(REVERSED_SCORES_CSV)
    assert "add --lower-is-spam" in cli("report", path, "--json").err
    with pytest.warns(ff.FourfoldWarning, match="add `lower_is_spam`"):
        ff.evaluate(data=path)


def test_every_part_of_an_error_names_keywords_in_python():
    with pytest.raises(ff.InputError) as raised:
        ff.evaluate(["spam", "ham"], ["spam", "ham"], positive="cat")
    assert raised.value.place == "`positive`"
    assert "`labels`" in raised.value.remedy


def test_a_report_in_python_names_no_flag():
    classes = [f"class {number}" for number in range(40)]
    results = (
        ff.evaluate([*classes, classes[0]], [*classes, None], measure="fpr"),
        ff.evaluate([0, 1], score=[1, 2], measure="fpr"),
        ff.from_counts(tp=1, fp=1, fn=1),
        ff.compare([0, 1], {"a": [0, 1], "b": [1, "unsure"]}),
    )
    assert [FLAG_PATTERN.findall(str(result)) for result in results] == [[]] * len(results)


@pytest.mark.parametrize(
    ("rows", "own_words"),
    [
        ({"data": "results --old-run.csv"}, "results --old-run.csv"),
        ({"data": {"truth": [1], "a --by b": [1]}}, "a --by b"),
        ({"truth": ["spam", "ham", "x --level"], "verdict": [1, 0, 0]}, "x --level"),
    ],
)
def test_the_users_own_words_stay_as_they_are(rows, own_words):
    with pytest.raises(ff.InputError, match=own_words):
        ff.evaluate(**rows)
