from typing import Any

from fourfold.cli.flags import add_flags
from fourfold.options.questions import RUN

INTERRUPTED = 130


@add_flags(RUN)
def run(**flags: Any) -> None:
    """How would these filters do on my mail?

    If it is interrupted, the same command carries on.

    \b
    fourfold run --ham Inbox --spam Junk --filter sa=spamd:127.0.0.1:783 -o results.csv
    """
    from fourfold.cli.call import Invocation, print_to_stderr
    from fourfold.present.pages.report import ReportPage
    from fourfold.questions.run import run

    call = Invocation(RUN, flags)
    try:
        call.deliver(ReportPage(run(call.settings)))
    except KeyboardInterrupt:
        print_to_stderr("Stopped. The same command carries on from here.")
        raise SystemExit(INTERRUPTED) from None
