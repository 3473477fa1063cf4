from typing import Annotated, Any

import typer

from fourfold.cli import options as shared
from fourfold.cli.options import sharing, switch


@sharing(*shared.writing)
def explain(
    measure: Annotated[
        str | None, typer.Argument(help="A key or an alias.", show_default=False)
    ] = None,
    everything: Annotated[bool, switch("--all", "Explain every measure in full.")] = False,
    **options: Any,
) -> None:
    """What does a measure mean? Without one, list them all.

    \b
    fourfold explain fpr
    """
    from fourfold.analyses.explain import explain
    from fourfold.cli.output import Output

    Output.taken_from(options).deliver(explain(measure, everything))
