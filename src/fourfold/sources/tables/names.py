"""Conventional column names, and the roles that they imply."""

import re
from functools import lru_cache

from fourfold.labels.vocabulary import fold_label


def _split(names: str) -> tuple[str, ...]:
    return tuple(names.split())


USUAL_NAMES = {
    "truth": _split("truth label actual y_true true_label ground_truth"),
    "verdict": _split("verdict predicted y_pred prediction predicted_label"),
    "score": _split("score probability y_score y_prob proba"),
}
# These are only a fallback, because they have other meanings: "target" can be a recipient.
FURTHER_NAMES = {
    "truth": _split(
        "gold gold_label gold_labels gold_class target targets reference references true "
        "true_class true_labels actual_label actual_class actuals class labels y y_test ytrue "
        "obs observed expected gt groundtruth"
    ),
    "verdict": _split(
        "pred preds predictions pred_label pred_labels pred_class .pred_class predicted_class "
        "predicted_labels prediction_label predict y_hat yhat ypred y_predicted"
    ),
    "score": _split(
        "prob probs probabilities scores pred_prob pred_proba predicted_prob y_proba y_pred_proba "
        "predicted_probability logit"
    ),
}
KEY_NAMES, DATE_NAMES = _split("id message_id"), _split("date timestamp datetime")
SENDER_NAMES = _split("sender_domain sender from")
# What is kept of a message that is followed singly, and the columns that may hold each fact.
TRACED_NAMES = {"key": KEY_NAMES, "date": DATE_NAMES, "sender": SENDER_NAMES} | {
    name: (name,)
    for name in _split("subject place sender_hash recipients time account folder filed sampled_as")
}
TRIAL_COLUMN = "fourfold_trial"  # the parts of a key that the ground truth's table lacks
TRACED_NAMES["trial"] = (TRIAL_COLUMN,)
ITEM_KEY_NAMES = _split(  # what data sets call their key
    "item_id sample_id example_id instance_id doc_id question_id prompt_id task_id uid uuid guid "
    "idx index"
)
MAIN_KEY_COLUMN = "fourfold_main_key"  # of a key of several columns, the one that varies most
REPLICATE_NAMES = _split("replicate seed random_state trial epoch repeat repetition run run_id")
FOLD_NAMES = _split("fold cv_fold kfold fold_id")
UNCOMPUTED = "<a formula with no value>"  # the placeholder for such a cell
_SUFFIXED = re.compile(r"(.*?[^\s_-]|[\s_-])[\s_-]++(verdict|score)", re.IGNORECASE)
_LAST_WORD = re.compile(r"(.+)[\s_-]([a-zA-Z]+)")
_KEY = re.compile(r"(?i:(^|[\W_])(id|idx|index|key|g?uu?id|file|filename|path)$)|[a-z](Id|ID)$")
_USUAL, _FURTHER = (
    {name: role for role, names in names_by_role.items() for name in names}
    for names_by_role in (USUAL_NAMES, FURTHER_NAMES)
)
LONGEST_NAME = 300
_WORD = re.compile(r"[^\W_][^\W_A-Z]*(?<![A-Z])|[A-Z]+(?![a-z])\d*|[^\W_]")  # also in camelCase
_ROLE_WORDS = {
    **dict.fromkeys(_split("verdict pred preds predicted prediction predictions yhat"), "verdict"),
    **dict.fromkeys(
        _split("score scores prob probs proba probability probabilities logit"), "score"
    ),
}


@lru_cache(maxsize=1 << 15)
def _normalize(name: str) -> str:
    return re.sub(r"[ _-]+", "_", fold_label(name))


def normalize_name(name: object) -> str:
    """Return a column name in lower case, with spaces and hyphens replaced by underscores."""
    return _normalize(str(name))


def detect_role(column: str) -> str | None:
    """Return "truth", "verdict" or "score" if the column has a standard name, or else None."""
    if role := _USUAL.get(name := normalize_name(column)):
        return role
    return next((role for role in ("verdict", "score") if name[1:].endswith(f"_{role}")), None)


def detect_fallback_role(column: str) -> str | None:
    """Return the role implied by a less common name, such as "target", or else None."""
    return _FURTHER.get(normalize_name(column))


def parse_filter_name(column: str) -> str | None:
    """Return the NAME of `NAME_score` or `NAME_verdict`, or else None."""
    if normalize_name(column) in _USUAL or len(column) > LONGEST_NAME:
        return None
    match = _SUFFIXED.fullmatch(column.strip())
    return match[1] if match else None


def parse_model_column(column: str) -> tuple[str, str] | None:
    """Return the NAME and the role of a column such as `NAME_pred` or `NAME_prob`, or None."""
    match = _LAST_WORD.fullmatch(column[:LONGEST_NAME].strip())
    role = match and _ROLE_WORDS.get(match[2].lower())
    return (match[1], role) if match and role else None


def split_role_word(column: str) -> tuple[str | None, str]:
    """Return the role that a word of the name suggests, as in "Prob_Forest", and the rest."""
    words = _WORD.findall(column[:LONGEST_NAME])
    roles = [_ROLE_WORDS.get(word.lower()) for word in words]
    rest = "_".join(word for word, role in zip(words, roles, strict=True) if not role)
    if "score" in roles or column.startswith(".pred_"):  # tidymodels' name for a probability
        return "score", rest
    return "verdict" if "verdict" in roles else None, rest


def is_like_a_key(column: str) -> bool:
    return bool(_KEY.search(column.strip()))


def breakdown_column(by: str) -> str:
    """Return the name for a group column in a saved tally, which cannot clash with a role."""
    return f"fourfold_by({by})"
