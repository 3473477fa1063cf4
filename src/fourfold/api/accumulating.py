"""One result from many batches."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.analyses.inputs import make_read_plan, open_input, roles_to_read, validate_options
from fourfold.analyses.measuring.reading import refuse_several
from fourfold.analyses.report import measure_tally
from fourfold.api.evaluation import Evaluation
from fourfold.api.keywords import check_keywords, collect_options
from fourfold.api.result import emit_warnings
from fourfold.errors import InputError
from fourfold.options.commands import REPORT
from fourfold.tally.tally import Tally


class Accumulator:
    """Gathers batches, and keeps only their tallies. The options are those of `evaluate`.

    >>> running = ff.Accumulator(threshold=0.5)
    >>> running.update([0, 0], score=[0.1, 0.6])
    >>> running.update([1, 1], score=[0.9, 0.8])
    >>> running.result().counts
    Counts(tp=2, fp=1, fn=0, tn=1)
    """

    @check_keywords
    def __init__(
        self,
        *,
        name: str | None = None,
        # "python -m manual" writes the rest from the options' declarations.
        multi_label: str | None = None,
        relabel: Mapping[Any, Any] | str | Sequence[str] | None = None,
        positive: Any = None,
        labels: str | Sequence[object] | None = None,
        threshold: float | str | Mapping[str, float] | None = None,
        lower_is_spam: bool = False,
        unsure_as: str = "ham",
        unscanned_as: str = "ham",
        interval: str = "clopper-pearson",
        level: float | str = 0.95,
        prevalence: float | str | None = None,
        volume: int | str | None = None,
        measure: str | Sequence[str] | None = None,
        mistakes: int | str = 0,
        decimals: int | str | None = None,
        largest_cluster: int | str | None = None,
        largest_weight: float | str | None = None,
        all: bool = False,
    ) -> None:
        """Start with no rows.

        Parameters
        ----------
        name : str
            The name of the filter in the result.

        Other Parameters
        ----------------
        multi_label : SEP
            The separator between labels, for multilabel data.
        relabel : FROM=TO
            Rename a label in truths and verdicts. FROM may be a /pattern/, and an empty TO means no
            label. A list gives several.
        positive : LABEL
            The positive class.
        labels : A,B,...
            Every class, in order.
        threshold : X
            Flag scores of X and above.
        lower_is_spam
            Lower scores mean the positive class.
        unsure_as : AS
            Count unsure verdicts as ham (the default) or spam, or drop them.
        unscanned_as : AS
            Count unscanned mail as ham (the default) or spam, or drop it.
        interval : METHOD
            For proportions clopper-pearson (the default), wilson, jeffreys or agresti-coull; for
            the AUC delong.
        level : P
            The confidence level; 0.95 by default.
        prevalence : P
            Project the results onto this share of the positive class, such as 90%.
        volume : N
            The mail in a period, to turn rates into messages lost and missed.
        measure : KEY
            Another measure to report, and in compare to test. A list gives several.
        mistakes : N
            List N mistakes of each kind, first those whose truth is likeliest to be wrong.
        decimals : N
            Round scores toward the negative class, to save memory on very large data.
        largest_cluster : N
            Allow for an unseen cluster of N messages that is wholly wrong.
        largest_weight : W
            The largest weight that any message could have had.
        all
            Print the full report, and not only one screen.
        """
        self._options = collect_options(locals())
        self._name, self._settings = name, validate_options(REPORT, self._options)
        self._tally: Tally | None = None

    def update(
        self,
        truth: Any,
        verdict: Any = None,
        *,
        score: Any = None,
        count: Any = None,
        weight: Any = None,
        strata: Any = None,
        cluster: Any = None,
        by: Any = None,
    ) -> None:
        """Add one batch, which may be empty or hold a single class. Each argument is as for
        `evaluate`, with one value for each row.
        """
        shape = getattr(truth, "shape", None) or ()
        if tuple(shape[:1]) == (0,) or (isinstance(truth, list | tuple) and not truth):
            return
        drawn = {"count": count, "weight": weight, "strata": strata, "cluster": cluster, "by": by}
        settings = validate_options(
            REPORT, {**self._options, **drawn}, truth=truth, verdict=verdict, score=score
        )
        source = open_input(make_read_plan(settings), settings, is_batch=True)
        refuse_several(source, "Give each its own Accumulator.")
        [rows] = source.rows(roles_to_read(source, settings)).values()
        if settings.largest_weight and rows.weight is None:
            rows = replace(rows, weight=np.ones(len(rows)))
        tally = Tally.from_rows(rows)
        if self._tally and tally.parts != (earlier := self._tally.parts):
            cause = (
                f"this batch has {' and '.join(tally.parts)}, and those before it "
                f"{' and '.join(earlier)}"
            )
            raise InputError(cause, "Give every batch the same.")
        self._tally = self._tally + tally if self._tally else tally

    def result(self) -> Evaluation:
        """Return what `evaluate` would give for all the rows so far. More rows may follow."""
        if not self._tally:
            raise InputError("there are no rows yet", "Give some to update().")
        findings = measure_tally(self._tally, self._settings).with_name(self._name)
        result = Evaluation(findings, self._settings.all)
        emit_warnings(result.notes)
        return result
