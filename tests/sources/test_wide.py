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
CHANCES = np.array(
    [[0.7, 0.2, 0.1], [0.5, 0.3, 0.2], [0.1, 0.1, 0.8], [0.2, 0.7, 0.1], [0.3, 0.1, 0.6]]
)
CLASSES = ["cat", "dog", "owl"]
TRUE = [{"bug", "ui"}, {"docs"}, set(), {"ui"}, {"bug", "docs"}]
GIVEN = [{"bug"}, {"docs"}, {"ui"}, set(), {"docs", "bug"}]
LABELS = ["bug", "docs", "ui"]


def of_scores():
    return ff.evaluate(TRUTH, score=CHANCES, labels=CLASSES).to_dict()


def of_sets():
    return ff.evaluate(TRUE, GIVEN).to_dict()


def table(prefix="p_", **more):
    columns = {prefix + name: CHANCES[:, CLASSES.index(name)] for name in ("owl", "cat", "dog")}
    return pl.DataFrame({"truth": TRUTH, **columns, **more})


def ones(sets):
    return np.array([[label in each for label in LABELS] for each in sets])


@pytest.mark.parametrize(
    "given",
    [
        {"score": CHANCES.tolist(), "labels": CLASSES},
        {"score": pd.Series(list(CHANCES)), "labels": CLASSES},
        {"score": pd.DataFrame(CHANCES), "labels": CLASSES},
        {"score": table("").drop("truth")},
        {"score": table("").drop("truth").to_pandas(), "labels": CLASSES},
        {"score": table("proba ").drop("truth")},
    ],
)
def test_scores_in_python(given):
    assert ff.evaluate(TRUTH, **given).to_dict() == of_scores()


def test_scores_in_files(cli, write):
    semicolons = table("P_").write_csv(separator=";").replace(".", ",")
    assert ff.evaluate(data=write(semicolons), class_scores="p_").to_dict() == of_scores()
    assert ff.evaluate(data=table("").to_pandas(), class_scores="").to_dict() == of_scores()
    scores, gold = table(id=range(5)).drop("truth"), pl.DataFrame({"id": range(5), "truth": TRUTH})
    assert (
        ff.evaluate(data=scores[::-1], truth_from=gold, class_scores="p_").to_dict() == of_scores()
    )
    files = [
        write(table(id=range(5))[::step].write_csv(), f"{name}.csv")
        for name, step in (("a", 1), ("b", -1))
    ]
    found = cli("compare", *files, "--class-scores", "p_", "--json").json
    assert found["filters"]["b"] == of_scores()


def test_a_column_that_another_flag_names_is_not_a_class():
    rows = table(p_site=list("aabbb"), p_n=[1] * 5).rename({"truth": "p_true"})
    found = ff.evaluate("p_true", data=rows, class_scores="p_", by="p_site", count="p_n")
    assert list(found.classes) == CLASSES
    tidy = table(".pred_", **{".pred_class": ["cat"] * 5})  # as tidymodels writes it
    assert ff.evaluate(data=tidy, class_scores=".pred_")["accuracy"].value == 2 / 5


def test_a_prefix_for_each_model_and_new_names_for_classes():
    both = table("old_").hstack(table("new_").drop("truth")[::-1])
    assert list(ff.compare(data=both, class_scores=["old_", "new_"]).filters) == ["old", "new"]
    merged = ff.evaluate(data=table(), class_scores="p_", relabel={"cat": "pet", "dog": "pet"})
    assert (merged["accuracy"].value, merged.classes["pet"]["auc"].value) == (4 / 5, 1)


def test_two_columns_can_be_tuned():
    spam = np.linspace(0.01, 0.99, 50)
    given = {"truth": spam > 0.6, "score": np.c_[1 - spam, spam], "labels": [False, True]}
    assert ff.tune(**given, maximize="f1").threshold == ff.tune(spam > 0.6, spam).threshold
    assert ff.evaluate(**given, threshold=0.6).counts.fp == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"truth": TRUTH, "score": CHANCES}, "have no class names.*`labels`"),
        ({"truth": TRUTH, "score": CHANCES, "labels": CLASSES[:2]}, "3 columns, but 2 labels"),
        (
            {"truth": TRUTH, "score": table().drop("truth"), "labels": list("xyz")},
            "not named after",
        ),
        ({"data": table().drop("p_owl"), "class_scores": "p_"}, '"owl" has no column of scores'),
        (
            {"data": table(p_value=[0.5] * 5), "class_scores": "p_"},
            'no item is of the class "value"',
        ),
        ({"data": table(), "class_scores": "q_"}, "fewer than two columns"),
        (
            {"data": table(), "class_scores": "p_", "labels": [*CLASSES, "fox"]},
            "but the classes are",
        ),
        ({"data": table(), "class_scores": "p_", "threshold": 0.5}, "positive class"),
        ({"truth": ones(TRUE), "verdict": ones(GIVEN) * 0.9}, "only 0 and 1"),
        ({"truth": ones(TRUE), "verdict": ones(GIVEN)[:, :2]}, "2 columns, but 3 labels"),
        ({"truth": ones(TRUE), "score": ones(GIVEN) * 0.9}, "`threshold`"),
        ({"truth": TRUE, "verdict": ones(GIVEN)}, "matrix have no labels"),
        ({"truth": TRUE, "verdict": GIVEN, "labels": LABELS[:2]}, '"ui" is not one of the labels'),
        ({"truth": TRUE, "verdict": GIVEN, "positive": "ui"}, "no one label"),
        ({"truth": TRUE, "verdict": GIVEN[1:]}, "4 values, but 5 truths"),
        ({"data": pl.DataFrame({"truth": [["a"]], "verdict": [["a"]]})}, "multi_label"),
    ],
)
def test_what_does_not_fit_is_refused(given, message):
    with pytest.raises(ff.InputError, match=f"(?s){message}"):
        ff.evaluate(**given)


@pytest.mark.parametrize(
    "form",
    [
        ones,
        lambda sets: ones(sets).astype(float).tolist(),
        lambda sets: sparse.coo_matrix(ones(sets).astype(int)),
        lambda sets: pd.DataFrame(ones(sets), columns=LABELS)[["ui", "bug", "docs"]],
        lambda sets: [sorted(each) for each in sets],
        lambda sets: pd.Series([tuple(each) for each in sets]),
        lambda sets: pl.Series([sorted(each) for each in sets]),
    ],
)
def test_sets_in_python(form):
    assert ff.evaluate(form(TRUE), form(GIVEN), labels=LABELS).to_dict() == of_sets()
    assert ff.evaluate(TRUE, form(GIVEN), labels=LABELS).to_dict() == of_sets()


@pytest.mark.parametrize(
    "cell",
    [";".join, lambda each: " ; ".join(each) + ";", str, json.dumps, lambda each: str(set(each))],
)
def test_sets_in_cells(write, cell):
    rows = pl.DataFrame(
        {
            "id": range(5),
            "truth": [cell(sorted(s)) for s in TRUE],
            "verdict": [cell(sorted(s)[::-1]) for s in GIVEN],
        }
    )
    path = write(rows.to_pandas().to_csv(index=False))
    assert ff.evaluate(data=path, multi_label=";").to_dict() == of_sets()
    assert ff.evaluate(rows["truth"], rows["verdict"], multi_label=";").to_dict() == of_sets()


def test_sets_in_columns_of_lists(write):
    rows = pl.DataFrame({"truth": list(map(sorted, TRUE)), "verdict": list(map(sorted, GIVEN))})
    for data in (rows, rows.to_pandas(), write(rows.write_ndjson(), "rows.jsonl")):
        assert ff.evaluate(data=data, multi_label=";").to_dict() == of_sets()


def test_an_empty_cell_is_no_label_but_a_row_without_a_partner_has_no_truth(write):
    gold = write("id,truth\n1,bug;ui\n2,\n3,NA\n", "gold.csv")
    path = write("id,verdict\n1,UI;bug\n2,ui\n3,ui\n4,ui\n")
    found = ff.evaluate(data=path, truth_from=gold, multi_label=";", mistakes=5)
    assert (found.unlabelled, found["subset_accuracy"].value) == (2, 1 / 2)
    assert [(m.id, m.truth) for m in found.mistakes["wrong"]] == [("2", "")]


def test_scores_of_several_labels_take_a_threshold():
    found = ff.evaluate(ones(TRUE), score=ones(GIVEN) * 0.5 + 0.1, threshold=0.6, labels=LABELS)
    assert found["micro_f1"].value == 8 / 11


def test_the_page_has_each_classes_curve_and_a_reliability_diagram(tmp_path):
    result = ff.evaluate(TRUTH, score=CHANCES, labels=CLASSES)
    result.save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "reliability diagram" in page
    curves = result.plot_roc(save=tmp_path / "roc.png")
    assert [text.get_text() for text in curves.texts] == CLASSES
    assert curves.lines[2].get_xydata().tolist() == [[0, 0], [0, 1], [1, 1]]
    assert "Each class's ROC curve" in page.replace("&apos;", "'")
    assert "bug 2 0 0 3" in flat(ff.evaluate(TRUE, GIVEN))
