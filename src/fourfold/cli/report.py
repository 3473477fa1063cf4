from typing import Any

from fourfold.cli.flags import Files, add_flags
from fourfold.options.questions import REPORT


@add_flags(REPORT)
def report(files: Files = None, **flags: Any) -> None:
    """How much spam does it stop, and how much good mail does it lose?

    \b
    fourfold report results.csv
    fourfold report --tp 1022 --fp 1 --fn 394 --tn 3133
    """
    from fourfold.cli.call import Invocation
    from fourfold.present.pages.report import ReportPage
    from fourfold.questions.report import report

    call = Invocation(REPORT, flags, files)
    call.deliver(ReportPage(report(call.settings)))
