from typing import Any

from fourfold.cli import options as shared
from fourfold.cli.options import sharing

PAGE = "fourfold-demo.html"


@sharing(*shared.writing)
def demo(**options: Any) -> None:
    """See four real filters on 4,550 real messages.

    It also writes the page fourfold-demo.html, unless -o names another file.

    \b
    fourfold demo
    """
    from fourfold.analyses.demo import demo
    from fourfold.cli.output import Output

    if not options["json"]:
        options["output"] = options["output"] or PAGE
    Output.taken_from(options).deliver(demo())
