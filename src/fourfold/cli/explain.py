from typing import Annotated, Any

import typer

from fourfold.cli.flags import add_flags
from fourfold.options.questions import EXPLAIN


@add_flags(EXPLAIN)
def explain(
    key: Annotated[
        str | None, typer.Argument(metavar="MEASURE", help="A key or an alias.", show_default=False)
    ] = None,
    **flags: Any,
) -> None:
    """What does a measure mean? Without one, list them all.

    \b
    fourfold explain fpr
    """
    from fourfold.cli.call import Invocation
    from fourfold.present.pages.explain import ExplainPage
    from fourfold.questions.explain import explain

    call = Invocation(EXPLAIN, flags)
    call.deliver(ExplainPage(explain(key, call.settings)))
