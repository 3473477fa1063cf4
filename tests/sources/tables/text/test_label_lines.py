import pytest

import fourfold as ff


@pytest.mark.parametrize(
    ("truths", "predictions"),
    [
        (
            '__label__a one, "two\n__label__b three\nfour; five __label__b\n__label__c six\n',
            "__label__a 0.9\n__label__b 0.8\n__label__a 0.6\n__label__c 0.7\n",
        ),
        ("+1 1:0.5 3:1\n-1 2:1e-3\n-1\n+1 qid:1 4:2\n", "1\n-1\n1\n1\n"),
        ("1 1:1\n2 1:2\n2 1:3\n3 1:4\n", "labels 1 2 3\n1 1 0 0\n2 0 1 0\n1 1 0 0\n3 0 0 1\n"),
        ("1 |f a b\n-1 2.0 |f c\n-1 |f d\n1 | e\n", "1\n-1\n1\n1\n"),
    ],
    ids=["fastText", "LIBSVM", "LIBSVM with probabilities", "Vowpal Wabbit"],
)
def test_only_a_lines_label_is_read(write, truths, predictions):
    result = ff.evaluate(data=write(predictions, "p.txt"), truth_from=write(truths, "t.txt"))
    assert result["accuracy"].value == 3 / 4


def test_several_labels_on_a_line_are_a_set_only_if_asked(write):
    truths = write("__label__a __label__b text\n__label__b more\n", "t.txt")
    files = {"data": write("__label__a\n__label__b\n", "p.txt"), "truth_from": truths}
    with pytest.raises(ff.InputError, match="2 of fastText's labels"):
        ff.evaluate(**files)
    assert ff.evaluate(**files, multi_label=",")["hamming_loss"].value == 1 / 4


def test_other_lines_with_text_after_the_label_are_refused(write):
    truths = write("".join(f"{label} some text {n}\n" for n, label in enumerate("ababab")), "t.txt")
    with pytest.raises(ff.InputError, match="more than a label"):
        ff.evaluate(data=write("a\nb\n" * 3, "p.txt"), truth_from=truths)
