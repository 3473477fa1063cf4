from typing import Any

from fourfold.cli.flags import add_flags
from fourfold.options.questions import PLAN


@add_flags(PLAN)
def plan(**flags: Any) -> None:
    """How much mail must I label?

    \b
    fourfold plan --budget fpr=0.1%
    """
    from fourfold.cli.call import Invocation
    from fourfold.present.pages.plan import PlanPage
    from fourfold.questions.plan import plan

    call = Invocation(PLAN, flags)
    call.deliver(PlanPage(plan(call.settings)))
