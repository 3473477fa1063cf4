"""Label leakage: no filter is trained on a header that reveals the ground truth."""

import random

import pytest

import fourfold as ff
from tests.support import mbox, program


def write_folders(write, on_spam, on_ham="X-Other: a", marked_share=1.0):
    """Random words, so that nothing but a mark can tell the classes apart."""
    chance, found = random.Random(1), {}
    for truth, mark in (("ham", on_ham), ("spam", on_spam)):
        texts = []
        for n in range(100):
            body = " ".join(f"word{chance.randrange(500)}" for _ in range(30))
            date = f"Date: {n % 28 + 1} Mar 2026 10:00 +0000"
            fields = [mark if n < 100 * marked_share else on_ham, date]
            texts.append("\n".join([*fields, f"From: a@example.org\n\n{body}\n"]))
        found[truth] = write(mbox(*texts), truth)
    return found


def test_a_known_mark_teaches_a_real_bogofilter_nothing(write):
    program("bogofilter")
    folders = write_folders(write, "X-Other: a\nX-Quarantine-ID: <abc>\nDeliver-To: Junk")
    result = ff.run(**folders, filter="b=bogofilter:", train="50%").filters["b"]
    assert result["auc"].low < 0.5 < result["auc"].high


class TrainableFilter:
    def __call__(self, message):
        return "ham"

    def train(self, message, truth):
        pass


@pytest.mark.parametrize(
    ("on_spam", "on_ham", "named"),
    [
        (
            "X-Other: a\nX-Gate-Held: 77",
            "X-Other: a",
            'the field "X-Gate-Held" is on 90% of the spam',
        ),
        ("X-Gate: bad (7.1)", "X-Gate: fine (0.3)", 'in the field "X-Gate"'),
        ("X-Gate: 1", "X-Gate: 0", 'in the field "X-Gate"'),
        ("Subject: [Werbung 7.1] Hi", "Subject: Hi", "Werbung"),
        *(
            (f"Subject: {each}", "Subject: Hi", '"Subject"')
            for each in ("Spam: Hi", "SPAM Hi", "Hi [SPAM]")
        ),
        ("X-Other: a", "X-Other: a\nX-Passed: a", '"X-Passed" is on 10% of the spam and 100%'),
    ],
)
def test_an_unknown_header_that_leaks_labels_stops_training(
    write, tmp_path, on_spam, on_ham, named
):
    folders = write_folders(write, on_spam, on_ham, marked_share=0.9)
    with pytest.raises(ff.InputError, match=named):
        ff.run(**folders, filter={"f": TrainableFilter()}, online=True, output=tmp_path / "r.csv")
    assert not list(tmp_path.glob("r.csv*"))
    ff.run(**folders, filter={"f": TrainableFilter()})  # without training, nothing can leak


@pytest.mark.parametrize(
    ("on_spam", "on_ham", "marked_share"),
    [
        ("Subject: Cheap pills", "Subject: [users] A question\nList-Id: <users>", 1),
        ("Subject: a", "DKIM-Signature: v=1", 1),
        ("X-Route: bulk", "X-Route: desk", 0.6),
    ],
)
def test_sender_headers_and_weak_correlations_do_not_stop_training(
    write, on_spam, on_ham, marked_share
):
    folders = write_folders(write, on_spam, on_ham, marked_share)
    result = ff.run(**folders, filter={"f": TrainableFilter()}, online=True)
    assert result.filters["f"].counts.tn == 100
