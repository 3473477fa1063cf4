from typing import Annotated, Any

from fourfold.cli import options as shared
from fourfold.cli.options import Files, option, sharing


@sharing(shared.stamps, shared.columns, shared.flagging, shared.confidence, shared.as_json)
def sample(
    size: Annotated[str, option("N", "How many messages you will read.")],
    output: Annotated[str, option("FILE", "The .csv or .xlsx sheet to write.", "-o", "--output")],
    files: Files = None,
    seed: Annotated[str | None, option("N", "Another seed draws another sample.")] = None,
    **options: Any,
) -> None:
    """Which messages should I read, to measure a filter that has no labels?

    \b
    fourfold sample mail.log --size 500 -o sheet.xlsx
    """
    from fourfold.analyses.sample import sample
    from fourfold.cli.output import Output

    printer = Output.taken_from(options)
    given = shared.given(size=size, output=output, seed=seed, **options)
    printer.deliver(sample(files or [], **given))
