"""Output about classifiers other than spam filters uses no mail vocabulary."""

import re

import numpy as np
import pytest

MAIL_WORDS = re.compile(r"\b(?:spam|ham|mail|message|filter|junk|unscanned)s?\b", re.IGNORECASE)
LABELS = {
    "binary": (["0", "1"], []),
    "named": (["dog", "cat"], ["--positive", "cat"]),
    "multiclass": (["a", "b", "c"], []),
}
CALLS = [
    "report old.csv",
    "compare old.csv new.csv",
    "compare old.csv new.csv --baseline new --require not-worse",
    "diff old.csv new.csv",
    "tune old.csv",
    "tune old.csv --budget fpr=30%",
]
CASES = [
    (kind, call)
    for kind in LABELS
    for call in CALLS
    if not (kind == "multiclass" and call.startswith("tune"))
]


def make_table(labels, noise, seed):
    rng = np.random.default_rng(seed)
    lines = ["id,truth,predicted,score" if len(labels) == 2 else "id,truth,predicted"]
    for row in range(300):
        truth = row % len(labels)
        score = truth + rng.normal(0, noise)
        predicted = min(max(round(score), 0), len(labels) - 1)
        line = f"{row},{labels[truth]},{labels[predicted]}"
        lines.append(f"{line},{score:.3f}" if len(labels) == 2 else line)
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(("kind", "call"), CASES)
def test_output_about_other_classifiers_has_no_mail_words(cli, write, kind, call):
    labels, options = LABELS[kind]
    write(make_table(labels, noise=0.6, seed=1), "old.csv")
    write(make_table(labels, noise=0.4, seed=2), "new.csv")

    output = cli(*call.split(), *options, "--all").out

    assert output
    assert MAIL_WORDS.findall(output) == []
