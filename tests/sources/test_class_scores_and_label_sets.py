"""Per-class scores and multilabel targets, in every supported form."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import fourfold as ff
from tests.support import flat

TRUTH = ["cat", "dog", "owl", "dog", "cat"]
PROBABILITIES = np.array(
    [[0.7, 0.2, 0.1], [0.5, 0.3, 0.2], [0.1, 0.1, 0.8], [0.2, 0.7, 0.1], [0.3, 0.1, 0.6]]
)
CLASSES = ["cat", "dog", "owl"]
TRUE_LABEL_SETS = [{"bug", "ui"}, {"docs"}, set(), {"ui"}, {"bug", "docs"}]
PREDICTED_LABEL_SETS = [{"bug"}, {"docs"}, {"ui"}, set(), {"docs", "bug"}]
LABELS = ["bug", "docs", "ui"]


def evaluate_class_scores():
    return ff.evaluate(TRUTH, score=PROBABILITIES, labels=CLASSES).to_dict()


def evaluate_label_sets():
    return ff.evaluate(TRUE_LABEL_SETS, PREDICTED_LABEL_SETS).to_dict()


def make_score_table(prefix="p_", **more):
    columns = {
        prefix + name: PROBABILITIES[:, CLASSES.index(name)] for name in ("owl", "cat", "dog")
    }
    return pl.DataFrame({"truth": TRUTH, **columns, **more})


def make_indicator_matrix(sets):
    return np.array([[label in each for label in LABELS] for each in sets])


@pytest.mark.parametrize(
    "given",
    [
        {"score": PROBABILITIES.tolist(), "labels": CLASSES},
        {"score": pd.Series(list(PROBABILITIES)), "labels": CLASSES},
        {"score": pd.DataFrame(PROBABILITIES), "labels": CLASSES},
        {"score": make_score_table("").drop("truth")},
        {"score": make_score_table("").drop("truth").to_pandas(), "labels": CLASSES},
        {"score": make_score_table("proba ").drop("truth")},
    ],
)
def test_class_scores_are_read_from_python_objects(given):
    assert ff.evaluate(TRUTH, **given).to_dict() == evaluate_class_scores()


def test_class_scores_are_read_with_decimal_commas_and_a_prefix_in_any_case(write):
    path = write(make_score_table("P_").write_csv(separator=";").replace(".", ","))
    assert ff.evaluate(data=path, class_scores="p_").to_dict() == evaluate_class_scores()


def test_class_scores_need_no_prefix():
    table = make_score_table("").to_pandas()
    assert ff.evaluate(data=table, class_scores="").to_dict() == evaluate_class_scores()


def test_class_scores_are_joined_to_their_truths_by_id():
    scores = make_score_table(id=range(5)).drop("truth").reverse()
    gold = pl.DataFrame({"id": range(5), "truth": TRUTH})
    result = ff.evaluate(data=scores, truth_from=gold, class_scores="p_")
    assert result.to_dict() == evaluate_class_scores()


def test_two_files_of_class_scores_are_compared_by_id(cli):
    table = make_score_table(id=range(5))
    table.write_csv("a.csv")
    table.reverse().write_csv("b.csv")
    found = cli("compare", "a.csv", "b.csv", "--class-scores", "p_", "--json").json
    assert found["filters"]["b"] == evaluate_class_scores()


def test_a_column_that_another_flag_names_is_not_a_class():
    rows = make_score_table(p_site=list("aabbb"), p_n=[1] * 5).rename({"truth": "p_true"})
    found = ff.evaluate("p_true", data=rows, class_scores="p_", by="p_site", count="p_n")
    assert list(found.classes) == CLASSES
    tidy = make_score_table(".pred_", **{".pred_class": ["cat"] * 5})  # as tidymodels writes it
    assert ff.evaluate(data=tidy, class_scores=".pred_")["accuracy"].value == 2 / 5


def test_each_model_has_its_own_prefix():
    both = make_score_table("old_").hstack(make_score_table("new_").drop("truth")[::-1])
    assert list(ff.compare(data=both, class_scores=["old_", "new_"]).filters) == ["old", "new"]


def test_classes_that_are_relabelled_as_one_add_their_scores():
    merged = ff.evaluate(
        data=make_score_table(), class_scores="p_", relabel={"cat": "pet", "dog": "pet"}
    )
    assert merged["accuracy"].value == 4 / 5
    assert merged.classes["pet"]["auc"].value == 1


def test_two_columns_can_be_tuned():
    spam = np.linspace(0.01, 0.99, 50)
    given = {"truth": spam > 0.6, "score": np.c_[1 - spam, spam], "labels": [False, True]}
    assert ff.tune(**given, maximize="f1").threshold == ff.tune(spam > 0.6, spam).threshold
    assert ff.evaluate(**given, threshold=0.6).counts.fp == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"truth": TRUTH, "score": PROBABILITIES}, "have no class names.*`labels`"),
        (
            {"truth": TRUTH, "score": PROBABILITIES, "labels": CLASSES[:2]},
            "3 columns, but 2 labels",
        ),
        (
            {"truth": TRUTH, "score": make_score_table().drop("truth"), "labels": list("xyz")},
            "not named after",
        ),
        (
            {"data": make_score_table().drop("p_owl"), "class_scores": "p_"},
            '"owl" has no column of scores',
        ),
        (
            {"data": make_score_table(p_value=[0.5] * 5), "class_scores": "p_"},
            'no item is of the class "value"',
        ),
        ({"data": make_score_table(), "class_scores": "q_"}, "fewer than two columns"),
        (
            {"data": make_score_table(), "class_scores": "p_", "labels": [*CLASSES, "fox"]},
            "but the classes are",
        ),
        ({"data": make_score_table(), "class_scores": "p_", "threshold": 0.5}, "positive class"),
        (
            {
                "truth": make_indicator_matrix(TRUE_LABEL_SETS),
                "verdict": make_indicator_matrix(PREDICTED_LABEL_SETS) * 0.9,
            },
            "only 0 and 1",
        ),
        (
            {
                "truth": make_indicator_matrix(TRUE_LABEL_SETS),
                "verdict": make_indicator_matrix(PREDICTED_LABEL_SETS)[:, :2],
            },
            "2 columns, but 3 labels",
        ),
        (
            {
                "truth": make_indicator_matrix(TRUE_LABEL_SETS),
                "score": make_indicator_matrix(PREDICTED_LABEL_SETS) * 0.9,
            },
            "`threshold`",
        ),
        (
            {"truth": TRUE_LABEL_SETS, "verdict": make_indicator_matrix(PREDICTED_LABEL_SETS)},
            "matrix have no labels",
        ),
        (
            {"truth": TRUE_LABEL_SETS, "verdict": PREDICTED_LABEL_SETS, "labels": LABELS[:2]},
            '"ui" is not one of the labels',
        ),
        (
            {"truth": TRUE_LABEL_SETS, "verdict": PREDICTED_LABEL_SETS, "positive": "ui"},
            "no one label",
        ),
        ({"truth": TRUE_LABEL_SETS, "verdict": PREDICTED_LABEL_SETS[1:]}, "4 values, but 5 truths"),
        ({"data": pl.DataFrame({"truth": [["a"]], "verdict": [["a"]]})}, "multi_label"),
    ],
)
def test_inconsistent_input_is_refused(given, message):
    with pytest.raises(ff.InputError, match=f"(?s){message}"):
        ff.evaluate(**given)


@pytest.mark.parametrize(
    "form",
    [
        make_indicator_matrix,
        lambda sets: make_indicator_matrix(sets).astype(float).tolist(),
        lambda sets: sparse.coo_matrix(make_indicator_matrix(sets).astype(int)),
        lambda sets: pd.DataFrame(make_indicator_matrix(sets), columns=LABELS)[
            ["ui", "bug", "docs"]
        ],
        lambda sets: [sorted(each) for each in sets],
        lambda sets: pd.Series([tuple(each) for each in sets]),
        lambda sets: pl.Series([sorted(each) for each in sets]),
    ],
)
def test_multilabel_targets_are_read_from_python_objects(form):
    for truth in (form(TRUE_LABEL_SETS), TRUE_LABEL_SETS):
        result = ff.evaluate(truth, form(PREDICTED_LABEL_SETS), labels=LABELS)
        assert result.to_dict() == evaluate_label_sets()


@pytest.mark.parametrize(
    "cell",
    [";".join, lambda each: " ; ".join(each) + ";", str, json.dumps, lambda each: str(set(each))],
)
def test_multilabel_targets_are_read_from_delimited_cells(write, cell):
    rows = pl.DataFrame(
        {
            "id": range(5),
            "truth": [cell(sorted(s)) for s in TRUE_LABEL_SETS],
            "verdict": [cell(sorted(s)[::-1]) for s in PREDICTED_LABEL_SETS],
        }
    )
    path = write(rows.to_pandas().to_csv(index=False))
    assert ff.evaluate(data=path, multi_label=";").to_dict() == evaluate_label_sets()
    assert (
        ff.evaluate(rows["truth"], rows["verdict"], multi_label=";").to_dict()
        == evaluate_label_sets()
    )


def test_multilabel_targets_are_read_from_list_columns(write):
    rows = pl.DataFrame(
        {
            "truth": list(map(sorted, TRUE_LABEL_SETS)),
            "verdict": list(map(sorted, PREDICTED_LABEL_SETS)),
        }
    )
    for data in (rows, rows.to_pandas(), write(rows.write_ndjson(), "rows.jsonl")):
        assert ff.evaluate(data=data, multi_label=";").to_dict() == evaluate_label_sets()


def test_an_empty_cell_is_an_empty_label_set_but_an_unmatched_row_is_unlabelled(write):
    gold = write("id,truth\n1,bug;ui\n2,\n3,NA\n", "gold.csv")
    path = write("id,verdict\n1,UI;bug\n2,ui\n3,ui\n4,ui\n")
    found = ff.evaluate(data=path, truth_from=gold, multi_label=";", mistakes=5)
    assert found.unlabelled == 2
    assert found["subset_accuracy"].value == 1 / 2
    assert [(m.id, m.truth) for m in found.mistakes["wrong"]] == [("2", "")]


def test_multilabel_scores_take_a_threshold():
    found = ff.evaluate(
        make_indicator_matrix(TRUE_LABEL_SETS),
        score=make_indicator_matrix(PREDICTED_LABEL_SETS) * 0.5 + 0.1,
        threshold=0.6,
        labels=LABELS,
    )
    assert found["micro_f1"].value == 8 / 11


def test_the_page_has_a_curve_for_each_class_and_a_reliability_diagram(tmp_path):
    result = ff.evaluate(TRUTH, score=PROBABILITIES, labels=CLASSES)
    result.save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "reliability diagram" in page
    curves = result.plot_roc(save=tmp_path / "roc.png")
    assert [text.get_text() for text in curves.texts] == CLASSES
    assert curves.lines[2].get_xydata().tolist() == [[0, 0], [0, 1], [1, 1]]
    assert "Each class's ROC curve" in page.replace("&apos;", "'")


def test_a_multilabel_report_gives_the_counts_of_each_label():
    assert "bug 2 0 0 3" in flat(ff.evaluate(TRUE_LABEL_SETS, PREDICTED_LABEL_SETS))
