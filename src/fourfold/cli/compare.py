from typing import Annotated, Any

from fourfold.cli import options as shared
from fourfold.cli.options import Files, option, sharing


@sharing(
    *shared.reading,
    shared.flagging,
    shared.grouping,
    shared.measuring,
    shared.confidence,
    *shared.writing,
)
def compare(
    files: Files = None,
    baseline: Annotated[str | None, option("NAME", "Test against this filter only.")] = None,
    rank_by: Annotated[str | None, option("KEY", "Rank by this measure.")] = None,
    cost: Annotated[
        str | None, option("N", "Rank by cost, if a lost good message costs N missed spams (50).")
    ] = None,
    **options: Any,
) -> None:
    """Is this filter really better than that one?

    \b
    fourfold compare results.csv
    fourfold compare old.csv new.csv --baseline old
    """
    from fourfold.analyses.compare import compare
    from fourfold.cli.output import Output

    output, inputs = Output.taken_from(options, files), shared.inputs(files, options)
    output.deliver(compare(**inputs, baseline=baseline, rank_by=rank_by, cost=cost, **options))
