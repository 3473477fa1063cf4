"""Each measure's true value in a population, by scikit-learn or by arithmetic."""

from functools import partial

import numpy as np
from sklearn import metrics

import fourfold as ff


def of_table(tp, fp, fn, tn):
    """Return the binary measures of four counts, or of four shares."""
    spam, ham, flagged, total = tp + fn, fp + tn, tp + fp, tp + fp + fn + tn
    catch, lose, precision = tp / spam, fp / ham, tp / flagged
    by_chance = (spam * flagged + ham * (fn + tn)) / total**2
    odds = (tp / fn) / (fp / tn)
    return {
        "sensitivity": catch,
        "fnr": 1 - catch,
        "specificity": 1 - lose,
        "fpr": lose,
        "ppv": precision,
        "fdr": 1 - precision,
        "npv": tn / (fn + tn),
        "fp_share": fp / total,
        "accuracy": (tp + tn) / total,
        "error_rate": (fp + fn) / total,
        "prevalence": spam / total,
        "balanced_accuracy": (catch + 1 - lose) / 2,
        "f1": 2 / (1 / catch + 1 / precision),
        "jaccard": tp / (tp + fp + fn),
        "f_beta@0.5": 5 / (1 / catch + 4 / precision),
        "g_score": (catch * precision) ** 0.5,
        "mcc": (catch - lose) * (spam * ham / flagged / (fn + tn)) ** 0.5,
        "kappa": ((tp + tn) / total - by_chance) / (1 - by_chance),
        "youden": catch - lose,
        "lr_positive": catch / lose,
        "lr_negative": (1 - catch) / (1 - lose),
        "dor": odds,
        "lam": 1 / (1 + odds**0.5),
        "tcr@50": spam / (50 * fp + fn),
    }


def of_classes(truth, verdict, weight=None):
    """Return the measures of predicted classes or, for matrices, of sets of labels."""
    scorers = {
        "accuracy": metrics.accuracy_score,
        "error_rate": metrics.zero_one_loss,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "kappa": metrics.cohen_kappa_score,
        "mcc": metrics.matthews_corrcoef,
    }
    if truth.ndim == 2:
        scorers = {
            "subset_accuracy": metrics.accuracy_score,
            "hamming_loss": metrics.hamming_loss,
            "samples_f1": partial(metrics.f1_score, average="samples", zero_division=np.nan),
        }
    elif truth.max() > 1:
        for way in ("linear", "quadratic"):
            scorers[f"{way}_kappa"] = partial(metrics.cohen_kappa_score, weights=way)
    values = {key: score(truth, verdict, sample_weight=weight) for key, score in scorers.items()}
    for way in ("macro", "micro", "weighted"):
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(
            truth, verdict, average=way, sample_weight=weight, zero_division=np.nan
        )
        values |= {f"{way}_precision": precision, f"{way}_recall": recall, f"{way}_f1": f1}
    return values


def of_class_scores(truth, score):
    """Return the measures of a matrix of scores, which has a column for each class."""
    values = {"macro_auc": metrics.roc_auc_score(truth, score, multi_class="ovr")}
    if truth.ndim == 1:
        values["top_k@2"] = metrics.top_k_accuracy_score(truth, score, k=2)
        is_true_class = truth[:, None] == np.unique(truth)
        values["brier"] = np.square(score - is_true_class).sum(1).mean()
        values["log_loss"] = metrics.log_loss(truth, score)
    return values


def of_scores(truth, score, weight=None):
    """Return the measures of scores, with those of probabilities if they lie between 0 and 1."""
    if score.ndim == 2:
        return of_class_scores(truth, score)
    fpr, catch, _ = metrics.roc_curve(truth, score, sample_weight=weight, drop_intermediate=False)
    values = {
        "auc": metrics.roc_auc_score(truth, score, sample_weight=weight),
        "partial_auc@0.01": metrics.roc_auc_score(truth, score, sample_weight=weight, max_fpr=0.01),
        "average_precision": metrics.average_precision_score(truth, score, sample_weight=weight),
        **{f"sensitivity@{most}": catch[fpr <= most].max() for most in (0.01, 0.001)},
    }
    if score.min() > 0 and score.max() < 1:
        values["brier"] = metrics.brier_score_loss(truth, score, sample_weight=weight)
        values["log_loss"] = np.average(-np.log(np.where(truth, score, 1 - score)), weights=weight)
    return values


def cells(truth, verdict, weight=None):
    """Return TP, FP, FN and TN, as sums of weights."""
    return metrics.confusion_matrix(truth, verdict, labels=[1, 0], sample_weight=weight).T.ravel()


def count_cells(is_spam, flagged):
    """Return TP, FP, FN and TN of two Boolean arrays. It is much faster than `cells`."""
    return [
        (verdict & truth).sum() for verdict in (flagged, ~flagged) for truth in (is_spam, ~is_spam)
    ]


def true_values(truth, verdict, score=None, weight=None):
    """Return every measure that these rows have, by its key."""
    values = of_classes(truth, verdict, weight)
    if truth.max() == 1 and truth.ndim == 1:
        values |= of_table(*cells(truth, verdict, weight).astype(float))
    return values if score is None else values | of_scores(truth, score, weight)


def of_population(mail, filter):
    """Return each measure's true value, using fourfold's own where there is no reference."""
    score = None if mail.scores is None else mail.scores[filter]
    ours = ff.evaluate(mail.truth, mail.verdicts[filter], score=score, **mail.options).measures
    listed = true_values(mail.truth, mail.verdicts[filter], score)
    return {
        key: estimate.value for key, estimate in ours.items() if estimate.low is not None
    } | listed
