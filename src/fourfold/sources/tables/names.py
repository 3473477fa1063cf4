"""The names that people give to columns."""

import re
from functools import lru_cache

from fourfold.labels.vocabulary import fold_label


def _each(names: str) -> tuple[str, ...]:
    return tuple(names.split())


USUAL_NAMES = {
    "truth": _each("truth label actual y_true true_label ground_truth"),
    "verdict": _each("verdict predicted y_pred prediction predicted_label"),
    "score": _each("score probability y_score y_prob proba"),
}
# These count only where the usual ones leave a table unreadable: target can be a recipient.
FURTHER_NAMES = {
    "truth": _each(
        "gold gold_label gold_labels gold_class target targets reference references true "
        "true_class true_labels actual_label actual_class actuals class labels y y_test ytrue "
        "obs observed expected gt groundtruth"
    ),
    "verdict": _each(
        "pred preds predictions pred_label pred_labels pred_class .pred_class predicted_class "
        "predicted_labels prediction_label predict y_hat yhat ypred y_predicted"
    ),
    "score": _each(
        "prob probs probabilities scores pred_prob pred_proba predicted_prob y_proba y_pred_proba "
        "predicted_probability logit"
    ),
}
KEY_NAMES, DATE_NAMES = _each("id message_id"), _each("date timestamp datetime")
UNCOMPUTED = "<a formula with no value>"  # in the place of such a cell
_SUFFIXED = re.compile(r"(.*?[^\s_-]|[\s_-])[\s_-]++(verdict|score)", re.IGNORECASE)
_KEY = re.compile(r"(?i:(^|[\W_])(id|idx|index|key|g?uu?id|file|filename|path)$)|[a-z](Id|ID)$")
_USUAL, _FURTHER = (
    {name: role for role, names in each.items() for name in names}
    for each in (USUAL_NAMES, FURTHER_NAMES)
)
LONGEST_NAME = 300


@lru_cache(maxsize=1 << 15)
def _plain(name: str) -> str:
    return re.sub(r"[ _-]+", "_", fold_label(name))


def normalize_name(name: object) -> str:
    """A column's name, whatever its case and spacing."""
    return _plain(str(name))


def detect_role(column: str) -> str | None:
    """The role that a column's usual name gives it."""
    if role := _USUAL.get(name := normalize_name(column)):
        return role
    return next((role for role in ("verdict", "score") if name[1:].endswith(f"_{role}")), None)


def detect_fallback_role(column: str) -> str | None:
    return _FURTHER.get(normalize_name(column))


def parse_filter_name(column: str) -> str | None:
    """The NAME of `NAME_score` or `NAME_verdict`."""
    if normalize_name(column) in _USUAL or len(column) > LONGEST_NAME:
        return None
    match = _SUFFIXED.fullmatch(column.strip())
    return match[1] if match else None


def is_like_a_key(column: str) -> bool:
    return bool(_KEY.search(column.strip()))


def breakdown_column(by: str) -> str:
    """For a saved tally's groups, where their own name would be taken for something else."""
    return f"fourfold_by({by})"
