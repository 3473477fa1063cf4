"""The keywords of the public functions: collecting them, and explaining one that is unknown."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from fourfold.errors import quote, suggest
from fourfold.options.applying import inapplicable_option_error
from fourfold.options.capabilities import Capability
from fourfold.options.commands import REPORT
from fourfold.options.settings import OPTIONS, Settings

_IN_OTHER_LIBRARIES = {
    "sample_weight": "weight",
    "pos_label": "positive",
    "target_names": "labels",
    "y_true": "truth",
    "y_pred": "verdict",
    **dict.fromkeys(("y_score", "y_prob", "y_proba", "proba"), "score"),
    **dict.fromkeys(("groups", "sensitive_features"), "by"),
    "average": "measure",
    "campaign": "cluster",
}
_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def collect_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that were given, and `data`, from a function's `locals()`."""
    return {
        name: value
        for name, value in arguments.items()
        if value is not None and (name in OPTIONS or name == "data")
    }


def check_keywords(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Make a function say what was probably meant by a keyword that it does not take."""
    known = inspect.signature(function).parameters
    title = function.__qualname__.removesuffix(".__init__")

    @wraps(function)
    def checked(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        for name in sorted(kwargs.keys() - known.keys()):
            if name not in OPTIONS:
                hint = suggest(_IN_OTHER_LIBRARIES.get(name, name), known)
                raise TypeError(f"There is no option {quote(name)}. {hint}".strip())
            # One dictionary of options may serve several functions, so a default is no error.
            if Settings.from_options(REPORT, {name: kwargs.pop(name)}).given:
                raise inapplicable_option_error(name, Capability(f"{title} has no use for it"))
        return function(*args, **kwargs)

    return checked
