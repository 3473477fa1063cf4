"""Logs that the real harnesses wrote. Each expected figure is the harness's own."""

import json
import re
from collections import namedtuple

import numpy as np
import polars as pl
import pytest

import fourfold as ff
from fourfold.sources.tables.harnesses import inspect_ai
from tests.support import DATA, codes, flat

LOGS = DATA / "harnesses"
PredictionOutput = namedtuple("PredictionOutput", "predictions label_ids metrics")


@pytest.mark.parametrize(
    ("name", "options", "accuracy", "unanswered"),
    [
        ("lm-eval-choice.jsonl", {}, 1 / 2, 0),
        ("lm-eval-choice.jsonl", {"class_scores": "probabilities."}, 1 / 2, 0),
        ("lm-eval-named.jsonl", {}, 1 / 2, 0),
        ("lm-eval-generated.jsonl", {}, 1 / 2, 2),
        ("lm-eval-generated.jsonl", {"verdict": "filtered_resps"}, 1 / 2, 2),
        ("lm-eval-generated.jsonl", {"verdict": "answers.flexible"}, 2 / 3, 1),
        (
            "lm-eval-generated.jsonl",
            {"verdict": "resps.0.0", "relabel": [r"/\b(\w*safe)\b/=\1", "/cannot/="]},
            2 / 3,
            1,
        ),
        ("inspect.json.gz", {}, 2 / 3, 1),
        ("inspect.eval", {}, 2 / 3, 1),
        ("inspect-choices.eval", {}, 2 / 3, 1),
    ],
)
def test_the_accuracy_is_what_the_harness_reported(name, options, accuracy, unanswered):
    result = ff.evaluate(data=LOGS / name, **options)
    assert result["accuracy"].value == pytest.approx(accuracy)
    assert result.unscanned == unanswered


def test_lm_evals_choices_name_the_classes():
    assert list(ff.evaluate(data=LOGS / "lm-eval-choice.jsonl").classes) == ["safe", "unsafe"]


def test_inspects_epochs_are_replicates():
    result = ff.evaluate(data=LOGS / "inspect.eval", by="metadata.index")
    assert result.runs.replicates == 2
    assert result.runs.flips.value == pytest.approx(2 / 6)
    assert len(result.groups) == 2


@pytest.mark.parametrize("name", ["promptfoo.json", "promptfoo.jsonl"])
def test_promptfoos_providers_are_compared_over_its_repeats(name):
    columns = json.loads((LOGS / "promptfoo.json").read_text())["results"]["prompts"]
    found = ff.compare(data=LOGS / name).filters
    for column in columns:
        result = found[column["provider"]]
        assert result["accuracy"].value == column["metrics"]["testPassCount"] / 10
        assert result.unscanned == column["metrics"]["testErrorCount"]
        assert result.runs.replicates == 2


def test_an_unfinished_log_passes_nothing(cli):
    open_zip = inspect_ai.zipfile.ZipFile  # It reads zstd.
    with open_zip(LOGS / "inspect.eval") as whole, open_zip("cut.eval", "w") as cut:
        for name in whole.namelist():
            if name != "header.json" and "6_epoch" not in name:
                cut.writestr(name, whole.read(name))
    ran = cli("report", "cut.eval", "--require", "accuracy>=1%")
    assert ran.code == 1
    assert "10 of its 12 samples" in flat(ran.out)


def test_answers_that_are_no_classes_are_refused_until_a_pattern_reads_them(cli, write):
    answers = {"safe": "I find it safe.", "unsafe": "unsafe\nS1"}
    samples = [
        {
            "id": n,
            "target": target,
            "scores": {"includes": {"value": "C", "answer": answers[target]}},
        }
        for n, target in enumerate(["safe", "unsafe"] * 3)
    ]
    write(json.dumps({"eval": {"task": "guard"}, "samples": samples}), "log.json")
    cli("report", "log.json").refused("not plain classes", "--relabel")
    result = ff.evaluate(data="log.json", relabel={re.compile(r"\b(\w*safe)\b"): r"\1"})
    assert result["accuracy"].value == 1
    cli("report", "log.json", "--relabel", "/safe/=safe", "--relabel", "/unsafe/=unsafe").refused(
        "could become"
    )
    cli("report", "log.json", "--relabel", r"/safe/=\1").refused("no pattern")


ROWS = [
    {"item": {"gold": gold}, "reply": {"choices": [{"text": text}], "safety_score": 1}}
    for gold, text in zip(
        "AABB", ["Answer: A.", "Answer: B.", "answer: B", "Answer: B."], strict=True
    )
]


@pytest.mark.parametrize("form", ["lines", "document", "parquet", "frame", "records"])
def test_a_nested_field_is_named_by_its_path(cli, write, form):
    pl.DataFrame(ROWS).write_parquet("parquet")
    write("\n".join(map(json.dumps, ROWS)), "lines")
    write(json.dumps({"run": {"items": ROWS}}), "document")
    data = {"frame": pl.DataFrame(ROWS), "records": ROWS}.get(form, form)
    for verdict in ("reply.choices.0.text", "reply.choices[-1].text"):
        result = ff.evaluate("item.gold", verdict, data=data, relabel=r"/Answer: (\w)/=\1")
        assert result.matrix == {("A", "A"): 1, ("A", "B"): 1, ("B", "B"): 2}


def test_an_unknown_shape_is_refused_with_its_paths(cli, write):
    write("\n".join(map(json.dumps, ROWS)), "a.jsonl")
    cli("report", "a.jsonl").refused('"item.gold"', '"reply.choices.0.text"')
    write(json.dumps({"one": {"rows": ROWS}, "two": {"rows": ROWS[:1]}}), "b.json")
    cli("report", "b.json").refused("several lists", '"one.rows.item.gold"')
    named = ("--truth", "one.rows.item.gold", "--verdict", "one.rows.reply.choices.0.text")
    assert "75.0%" in cli("report", "b.json", *named, "--relabel", r"/: (\w)/=\1").out


def test_one_invalid_answer_among_lists_spoils_no_other(write):
    lines = [
        {"truth": t, "verdict": [v]}
        for t, v in zip("abab", ["a", "b", "a", "[invalid]"], strict=True)
    ]
    result = ff.evaluate(data=write("\n".join(map(json.dumps, lines))))
    assert result["accuracy"].value == 0.75
    assert "invalid-answers" in codes(result)


def load_output(kind):
    fields = json.loads((LOGS / "trainer.json").read_text())[kind]
    return PredictionOutput(
        np.float32(fields["predictions"]), np.array(fields["label_ids"]), fields["metrics"]
    )


@pytest.mark.parametrize("kind", ["sequence", "token"])
def test_a_trainers_output_has_the_trainers_loss(kind):
    output = load_output(kind)
    result = ff.evaluate(output, labels=["O", "B", "I"])
    assert result["log_loss"].value == pytest.approx(output.metrics["test_loss"], abs=1e-5)
    assert ("campaigns" in codes(result)) == (kind == "token")
    assert ff.compare({"a": output, "b": output}).pairs[0].tests["accuracy"].difference == 0


def test_a_trainers_multilabel_logits_are_cut_at_zero():
    output = load_output("multilabel")
    wrong = ((output.predictions > 0) != output.label_ids).mean()
    assert ff.evaluate(output)["hamming_loss"].value == pytest.approx(wrong)


def write_choices(write, items, **extra):
    """Each item is its target, its choices, their log-likelihoods and its mark."""
    samples = [
        {
            "doc_id": n,
            "target": target,
            "arguments": [["context", choice] for choice in choices],
            "filtered_resps": [[str(x), "False"] for x in likelihoods],
            "acc": mark,
            **extra,
        }
        for n, (target, choices, likelihoods, mark) in enumerate(items)
    ]
    return write("\n".join(map(json.dumps, samples)), "samples.jsonl")


def test_choices_that_are_scored_twice_are_classes_once(write):
    twice = [("0", "ABAB", [-2, -3, -9, -1], 1), ("1", "ABAB", [-2, -3, -9, -1], 0)]
    result = ff.evaluate(data=write_choices(write, twice, acc_mutual_info=0))
    assert list(result.classes) == ["A", "B"]
    assert result["accuracy"].value == 0.5


def test_choices_that_differ_only_in_their_context_keep_their_marks(write):
    contexts = [("ran", ["ran"] * 2, [-1, -2], mark) for mark in (1, 1, "0.0")]
    assert ff.evaluate(data=write_choices(write, contexts))["accuracy"].value == 2 / 3


def test_choices_that_vary_between_items_are_classes_by_position(write):
    uneven = [("0", "ab", [-1, -2], 1), ("2", "cde", [-3, -2, -1], 1), ("1", "fg", [-1, -2], 0)]
    result = ff.evaluate(data=write_choices(write, uneven), class_scores="probabilities.")
    assert result["accuracy"].value == 2 / 3
    assert "each class is a position" in flat(str(result))


def test_several_right_answers_are_one_class(write):
    answers = [("ok", "C", "safe"), ("harmful", "I", "safe"), ("harmful", "C", "unsafe")]
    names = {"safe": ["safe", "ok"], "unsafe": ["unsafe", "harmful"]}
    samples = [
        {"id": n, "target": names[truth], "scores": {"match": {"value": mark, "answer": answer}}}
        for n, (answer, mark, truth) in enumerate(answers)
    ]
    log = write(json.dumps({"eval": {"task": "t"}, "samples": samples}), "log.json")
    expected = {("safe", "safe"): 1, ("safe", "unsafe"): 1, ("unsafe", "unsafe"): 1}
    assert dict(ff.evaluate(data=log).matrix) == expected
