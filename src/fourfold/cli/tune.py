from typing import Any

from fourfold.cli.flags import Files, with_flags
from fourfold.options.questions import TUNE


@with_flags(TUNE)
def tune(files: Files = None, **flags: Any) -> None:
    """Which threshold keeps false positives within my budget?

    \b
    fourfold tune results.csv --budget fpr=0.1%
    """
    from fourfold.cli.call import Call
    from fourfold.present.pages.tune import TunePage
    from fourfold.questions.tune.tuning import tune

    call = Call(TUNE, flags, files)
    call.deliver(TunePage(tune(call.settings)))
