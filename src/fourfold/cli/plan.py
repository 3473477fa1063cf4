from typing import Annotated, Any

from fourfold.cli import options as shared
from fourfold.cli.options import option, sharing


@sharing(shared.confidence, *shared.writing)
def plan(
    budget: shared.Budgets = None,
    margin: Annotated[
        list[str] | None, option("KEY=X", "A margin of error, such as sensitivity=1%. Repeats.")
    ] = None,
    expect: Annotated[
        list[str] | None, option("KEY=X", "The true rate that you expect. Repeats.")
    ] = None,
    power: Annotated[
        str | None, option("P", "The chance of certifying at that rate; 0.8 by default.")
    ] = None,
    **options: Any,
) -> None:
    """How much mail must I label?

    \b
    fourfold plan --budget fpr=0.1%
    """
    from fourfold.analyses.plan import plan
    from fourfold.cli.output import Output

    output = Output.taken_from(options)
    given = shared.given(budget=budget, margin=margin, expect=expect, power=power, **options)
    output.deliver(plan(**given))
