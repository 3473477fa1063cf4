"""fourfold tells how good a spam filter, or any classifier, really is."""

from importlib import import_module
from typing import TYPE_CHECKING

from fourfold.errors import FourfoldWarning, InputError, Note
from fourfold.version import __version__

if TYPE_CHECKING:
    from fourfold.analyses.audit import Audit, Audits, audit
    from fourfold.analyses.compare import Comparison, compare
    from fourfold.analyses.evaluation import Evaluation
    from fourfold.analyses.plan import Plan, plan
    from fourfold.analyses.report import Report, evaluate, from_counts
    from fourfold.analyses.run import run
    from fourfold.analyses.sample import Sample, sample
    from fourfold.analyses.scorer import scorer
    from fourfold.analyses.tune import Tuning, tune
    from fourfold.stats.estimate import Estimate
    from fourfold.tally.tally import Counts

__all__ = [
    "Audit",
    "Audits",
    "Comparison",
    "Counts",
    "Estimate",
    "Evaluation",
    "FourfoldWarning",
    "InputError",
    "Note",
    "Plan",
    "Report",
    "Sample",
    "Tuning",
    "__version__",
    "audit",
    "compare",
    "evaluate",
    "from_counts",
    "plan",
    "run",
    "sample",
    "scorer",
    "tune",
]

# Loaded on first use, so that --help does not wait for NumPy.
_HOMES = {
    "Counts": "tally.tally",
    "Report": "analyses.report",
    "Sample": "analyses.sample",
    "Audit": "analyses.audit",
    "Audits": "analyses.audit",
    "Plan": "analyses.plan",
    "Tuning": "analyses.tune",
    "Comparison": "analyses.compare",
    "sample": "analyses.sample",
    "run": "analyses.run",
    "scorer": "analyses.scorer",
    "audit": "analyses.audit",
    "compare": "analyses.compare",
    "plan": "analyses.plan",
    "tune": "analyses.tune",
    "Estimate": "stats.estimate",
    "Evaluation": "analyses.evaluation",
    "evaluate": "analyses.report",
    "from_counts": "analyses.report",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'fourfold' has no attribute {name!r}")
        return getattr(import_module(f"fourfold.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
