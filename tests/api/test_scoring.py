"""The scorer, in real scikit-learn."""

import numpy as np
import pytest
import sklearn
from sklearn import metrics
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import fourfold as ff
from tests.support import close

X, Y = make_classification(200, n_features=6, weights=[0.75], flip_y=0.1, random_state=0)
WEIGHT = np.random.default_rng(0).uniform(1, 5, 200)
SKLEARN_SCORERS = {
    "recall": "recall",
    "log_loss": "neg_log_loss",
    "auc": "roc_auc",
    "mcc": "matthews_corrcoef",
}


@pytest.mark.parametrize("key", SKLEARN_SCORERS)
def test_a_weighted_search_scores_as_scikit_learns_does(key):
    def scores(scoring):
        trees = GridSearchCV(
            DecisionTreeClassifier(random_state=0), {"max_depth": [None, 2]}, scoring=scoring, cv=3
        )
        return list(trees.fit(X, Y, sample_weight=WEIGHT).cv_results_["mean_test_score"])

    assert scores(ff.scorer(key)) == close(scores(SKLEARN_SCORERS[key]))


def test_weights_reach_the_scorer_among_several_as_they_reach_scikit_learns():
    scoring = {"ours": ff.scorer("recall"), "theirs": "recall"}
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, scoring=scoring, refit=False, cv=3)
    results = search.fit(X, Y, sample_weight=WEIGHT).cv_results_
    assert results["mean_test_ours"] == close(results["mean_test_theirs"])


def test_weights_reach_the_scorer_by_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=True)
        weighted = metrics.make_scorer(metrics.recall_score).set_score_request(sample_weight=True)
        ours, theirs = (
            GridSearchCV(model, {"C": [1]}, scoring=scoring, cv=3).fit(X, Y, sample_weight=WEIGHT)
            for scoring in (ff.scorer("recall"), weighted)
        )
    assert ours.best_score_ == close(theirs.best_score_)


def test_permutation_importance_is_that_of_scikit_learns_scorer():
    model = LogisticRegression().fit(X, Y)
    ours, theirs = (
        permutation_importance(
            model, X, Y, scoring=s, sample_weight=WEIGHT, n_repeats=2, random_state=0
        )
        for s in (ff.scorer("f1"), "f1")
    )
    assert ours.importances_mean == close(theirs.importances_mean)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("key", ["mcc", "ppv", "fdr", "lr_positive"])
def test_a_model_that_flags_nothing_does_not_win(key):
    with pytest.warns(ff.FourfoldWarning, match="undefined"):
        model = LogisticRegressionCV(Cs=[1e-6, 1.0], cv=3, scoring=ff.scorer(key)).fit(X, Y)
    assert np.ravel(model.C_)[0] == 1


def test_an_infinite_ratio_is_scored_as_with_half_a_message_in_each_cell():
    tree, spam, ham = DecisionTreeClassifier().fit(X, Y), Y.sum(), (1 - Y).sum()
    assert ff.scorer("lr_positive")(tree, X, Y) == close(
        (spam + 0.5) / (spam + 1) / (0.5 / (ham + 1))
    )


def test_an_undefined_precision_scores_below_any_real_one():
    assert ff.scorer("ppv")(DummyClassifier().fit(X, Y), X, Y) < 0


@pytest.mark.parametrize("labels", [(0, 1), ("ham", "spam")])
def test_the_scorer_works_with_a_tuned_threshold(labels):
    truth = np.array(labels)[Y]
    ours, theirs = (
        TunedThresholdClassifierCV(LogisticRegression(), scoring=s, cv=2, thresholds=20).fit(
            X, truth
        )
        for s in (ff.scorer("f1"), metrics.make_scorer(metrics.f1_score, pos_label=labels[1]))
    )
    assert (ours.best_threshold_, ours.best_score_) == close(
        (theirs.best_threshold_, theirs.best_score_)
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("macro_auc", "roc_auc_ovr"), ("log_loss", "neg_log_loss"), ("top_k@2", "top_k_accuracy")],
)
def test_the_scorer_accepts_per_class_scores(ours, theirs):
    features, truth = make_classification(150, n_classes=4, n_informative=5, random_state=0)
    found, expected = (
        cross_val_score(LogisticRegression(), features, truth, scoring=scoring, cv=3)
        for scoring in (ff.scorer(ours), theirs)
    )
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(("ours", "theirs"), [("micro_f1", "f1_micro"), ("macro_auc", "roc_auc")])
def test_the_scorer_accepts_multilabel_targets(ours, theirs):
    features, truth = make_multilabel_classification(150, random_state=0)
    found, expected = (
        cross_val_score(KNeighborsClassifier(), features, truth, scoring=scoring, cv=3)
        for scoring in (ff.scorer(ours), theirs)
    )
    assert found == pytest.approx(expected)


def test_the_scorer_drives_early_stopping_in_gradient_boosting():
    data = make_classification(300, random_state=1)
    ours, theirs = (
        HistGradientBoostingClassifier(
            max_iter=5, early_stopping=True, scoring=each, random_state=1
        ).fit(*data)
        for each in (ff.scorer("mcc"), "matthews_corrcoef")
    )
    # Before the first tree MCC is undefined, which scikit-learn takes for 0.
    assert ours.validation_score_[1:] == pytest.approx(theirs.validation_score_[1:])


@pytest.mark.parametrize(
    ("key", "reference", "sign"),
    [("auc", metrics.roc_auc_score, 1), ("log_loss", metrics.log_loss, -1)],
)
def test_classes_that_are_merged_into_the_positive_one_add_their_probabilities(
    key, reference, sign
):
    features, truth = make_classification(150, n_informative=3, n_classes=3, random_state=0)
    model = LogisticRegression().fit(features, truth)
    expected = reference(truth > 0, model.predict_proba(features)[:, 1:].sum(axis=1))
    scorer = ff.scorer(key, relabel={2: 1}, positive=1)
    assert scorer(model, features, truth) == close(sign * expected)


def test_merged_classes_add_their_probabilities():
    features, truth = make_classification(400, n_informative=5, n_classes=4, random_state=0)
    model = LogisticRegression().fit(features, truth)
    chances = model.predict_proba(features)
    merged = np.column_stack([chances[:, 1:3], chances[:, 0] + chances[:, 3]])
    expected = metrics.roc_auc_score(np.where(truth == 0, 3, truth), merged, multi_class="ovr")
    scorer = ff.scorer("macro_auc", relabel={0: 3})
    assert scorer(model, features, truth) == pytest.approx(expected)
