from typing import Annotated, Any

from fourfold.cli import options as shared
from fourfold.cli.options import Files, option, sharing


def _figures(
    claim: Annotated[
        list[str] | None, option("KEY=X", "A figure as printed, such as sensitivity=94%. Repeats.")
    ] = None,
    fp_rate: Annotated[
        str | None, option("X", "A false-positive rate of unknown definition.")
    ] = None,
    spam_count: Annotated[str | None, option("N", "The spam in the vendor's test.")] = None,
    ham_count: Annotated[str | None, option("N", "The good mail in the vendor's test.")] = None,
    prevalence: Annotated[str | None, option("P", "The share of spam in that test.")] = None,
    vendors: Annotated[str | None, option("FILE", "A table of several vendors' figures.")] = None,
) -> None: ...


@sharing(
    _figures,
    shared.cells,
    *shared.reading,
    shared.flagging,
    shared.grid,
    shared.confidence,
    *shared.writing,
)
def audit(files: Files = None, **options: Any) -> None:
    """What does this vendor's figure mean, and can it be true?

    With files of your own results, it also says whether they support the claims.

    \b
    fourfold audit --claim sensitivity=94% --fp-rate 0.3% --prevalence 90%
    """
    from fourfold.analyses.audit import audit
    from fourfold.cli.output import Output

    output, inputs = Output.taken_from(options, files), shared.inputs(files, options)
    output.deliver(audit(**inputs, **options))
