from typing import Any

from fourfold.cli.flags import Files, add_flags
from fourfold.options.questions import TUNE


@add_flags(TUNE)
def tune(files: Files = None, **flags: Any) -> None:
    """Which threshold keeps false positives within my budget?

    \b
    fourfold tune results.csv --budget fpr=0.1%
    """
    from fourfold.cli.call import Invocation
    from fourfold.present.pages.tune import TunePage
    from fourfold.questions.tune.tuning import tune

    call = Invocation(TUNE, flags, files)
    call.deliver(TunePage(tune(call.settings)))
