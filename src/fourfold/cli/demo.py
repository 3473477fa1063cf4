from typing import Any

from fourfold.cli.flags import add_flags
from fourfold.options.questions import DEMO

PAGE = "fourfold-demo.html"


@add_flags(DEMO)
def demo(**flags: Any) -> None:
    """See four real filters on 4,550 real messages.

    It also writes the page fourfold-demo.html, unless -o names another file.

    \b
    fourfold demo
    """
    from fourfold.cli.call import Invocation
    from fourfold.present.pages.compare import ComparePage
    from fourfold.questions.demo import demo

    if not flags["json"]:
        flags["output"] = flags["output"] or [PAGE]
    Invocation(DEMO, flags).deliver(ComparePage(demo()))
