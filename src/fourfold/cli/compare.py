from typing import Any

from fourfold.cli.flags import Files, add_flags
from fourfold.options.questions import COMPARE


@add_flags(COMPARE)
def compare(files: Files = None, **flags: Any) -> None:
    """Is this filter really better than that one?

    \b
    fourfold compare results.csv
    fourfold compare old.csv new.csv --baseline old
    """
    from fourfold.cli.call import Invocation
    from fourfold.present.pages.compare import ComparePage
    from fourfold.questions.compare.comparison import compare

    call = Invocation(COMPARE, flags, files)
    call.deliver(ComparePage(compare(call.settings)))
