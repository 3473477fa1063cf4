from typing import Any

from fourfold.cli.flags import Files, add_flags
from fourfold.options.questions import EXTRACT


@add_flags(EXTRACT)
def extract(files: Files = None, **flags: Any) -> None:
    """Write mail or logs as a results table.

    \b
    fourfold extract mail.log --ham Inbox --spam Junk -o results.csv
    """
    from fourfold.cli.call import Invocation
    from fourfold.present.pages.extract import ExtractPage
    from fourfold.questions.extract import extract

    call = Invocation(EXTRACT, flags, files)
    call.deliver(ExtractPage(extract(call.settings)))
