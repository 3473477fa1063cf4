from typing import Annotated, Any

from fourfold.cli import options as shared
from fourfold.cli.options import Files, option, sharing


@sharing(shared.mail, shared.stamps, shared.truths, shared.as_json)
def extract(
    output: Annotated[str, option("FILE", "The .csv or .parquet file to write.", "-o", "--output")],
    files: Files = None,
    **options: Any,
) -> None:
    """Write mail or logs as a results table.

    \b
    fourfold extract mail.log --ham Inbox --spam Junk -o results.csv
    """
    from fourfold.analyses.extract import extract
    from fourfold.cli.output import Output

    printer = Output.taken_from(options)
    request: Any = {"data": files, **options}
    printer.deliver(extract(request, output))
