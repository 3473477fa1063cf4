"""The lines that set thresholds in the filters that fourfold knows."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

_BOGOFILTER_HAM_CUTOFF = 0.45


def configuration(name: str, thresholds: Sequence[float | None]) -> Iterator[str]:
    """The lowest threshold marks mail as junk; where there are more, the highest rejects it."""
    levels = sorted({t for t in thresholds if t is not None and math.isfinite(t)})
    if not levels:
        return
    junk, reject = (np.format_float_positional(t, trim="-") for t in (levels[0], levels[-1]))
    if "rspamd" in name.lower():
        yield "# rspamd: local.d/actions.conf"
        yield f"add_header = {junk};"
        if len(levels) > 1:
            yield f"reject = {reject};"
    elif "spamassassin" in name.lower() or "spamd" in name.lower():
        yield "# SpamAssassin: local.cf"
        yield f"required_score {junk}"
        if len(levels) > 1:
            yield f"# It cannot reject. Have the mail server do so at a score of {reject}."
    elif "bogofilter" in name.lower():
        yield "# bogofilter: bogofilter.cf"
        yield f"spam_cutoff={junk}"
        if levels[0] < _BOGOFILTER_HAM_CUTOFF:
            yield f"ham_cutoff={junk}"
