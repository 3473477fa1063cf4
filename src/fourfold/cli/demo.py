from typing import Any

from fourfold.cli import options as shared
from fourfold.cli.options import sharing


@sharing(*shared.writing)
def demo(**options: Any) -> None:
    """See four real filters on 4,550 real messages.

    \b
    fourfold demo
    """
    from fourfold.analyses.demo import demo
    from fourfold.cli.output import Output

    Output.taken_from(options).deliver(demo())
