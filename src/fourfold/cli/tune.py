from typing import Annotated, Any

from fourfold.cli import options as shared
from fourfold.cli.options import Files, option, sharing


@sharing(*shared.reading, shared.measuring, shared.confidence, *shared.writing)
def tune(
    files: Files = None,
    budget: shared.Budgets = None,
    cost: Annotated[
        str | None, option("N", "Least cost, if a lost good message costs N missed spams (50).")
    ] = None,
    maximize: Annotated[str | None, option("KEY", "The best value of this measure.")] = None,
    **options: Any,
) -> None:
    """Which threshold keeps false positives within my budget?

    \b
    fourfold tune results.csv --budget fpr=0.1%
    """
    from fourfold.analyses.tune import tune
    from fourfold.cli.output import Output

    output, inputs = Output.taken_from(options, files), shared.inputs(files, options)
    output.deliver(tune(**inputs, budget=budget, cost=cost, maximize=maximize, **options))
