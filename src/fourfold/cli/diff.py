from typing import Annotated, Any

import typer

from fourfold.cli.flags import add_flags
from fourfold.options.questions import DIFF


@add_flags(DIFF)
def diff(
    old: Annotated[str, typer.Argument(help="The results before: a table, a log or mail.")],
    new: Annotated[str, typer.Argument(help="Those after, for the same messages.")],
    **flags: Any,
) -> None:
    """What did my change do?

    \b
    fourfold diff old.csv new.csv
    """
    from fourfold.cli.call import Invocation
    from fourfold.present.pages.diff import DiffPage
    from fourfold.questions.diff.changes import diff

    call = Invocation(DIFF, flags, [old, new], DiffPage.formats)
    call.deliver(DiffPage(diff(call.settings)))
