"""fourfold tells how good a spam filter, or any classifier, really is."""

from importlib import import_module
from typing import TYPE_CHECKING

from fourfold.errors import FourfoldWarning, InputError, Note
from fourfold.version import __version__

if TYPE_CHECKING:
    from fourfold.api.accumulating import Accumulator
    from fourfold.api.auditing import Audit, Audits, audit
    from fourfold.api.changes import Diff, diff
    from fourfold.api.comparison import Comparison, compare
    from fourfold.api.evaluation import Evaluation, Report, evaluate, from_counts
    from fourfold.api.loading import Saved, load
    from fourfold.api.planning import Plan, plan
    from fourfold.api.running import run
    from fourfold.api.sampling import Sample, sample
    from fourfold.api.scoring import scorer
    from fourfold.api.tuning import Tuning, tune
    from fourfold.api.watching import Watch, watch
    from fourfold.stats.estimate import Estimate
    from fourfold.tally.tally import Counts

__all__ = [
    "Accumulator",
    "Audit",
    "Audits",
    "Comparison",
    "Counts",
    "Diff",
    "Estimate",
    "Evaluation",
    "FourfoldWarning",
    "InputError",
    "Note",
    "Plan",
    "Report",
    "Sample",
    "Saved",
    "Tuning",
    "Watch",
    "__version__",
    "audit",
    "compare",
    "diff",
    "evaluate",
    "from_counts",
    "load",
    "plan",
    "run",
    "sample",
    "scorer",
    "tune",
    "watch",
]

# Loaded on first use, so that --help does not wait for NumPy.
_MODULES = {
    "api.accumulating": ("Accumulator",),
    "api.auditing": ("Audit", "Audits", "audit"),
    "api.changes": ("Diff", "diff"),
    "api.comparison": ("Comparison", "compare"),
    "api.evaluation": ("Evaluation", "Report", "evaluate", "from_counts"),
    "api.loading": ("Saved", "load"),
    "api.planning": ("Plan", "plan"),
    "api.running": ("run",),
    "api.sampling": ("Sample", "sample"),
    "api.scoring": ("scorer",),
    "api.tuning": ("Tuning", "tune"),
    "api.watching": ("Watch", "watch"),
    "stats.estimate": ("Estimate",),
    "tally.tally": ("Counts",),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"fourfold.{module}"), name)
        raise AttributeError(f"module 'fourfold' has no attribute {name!r}")

    def __dir__():
        return __all__
