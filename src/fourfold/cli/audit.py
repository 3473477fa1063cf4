from typing import Any

from fourfold.cli.flags import Files, add_flags
from fourfold.options.questions import AUDIT


@add_flags(AUDIT)
def audit(files: Files = None, **flags: Any) -> None:
    """What does this vendor's figure mean, and can it be true?

    With files of your own results, it also says whether they support the claims.

    \b
    fourfold audit --claim sensitivity=94% --fp-rate 0.3% --prevalence 90%
    """
    from fourfold.cli.call import Invocation
    from fourfold.present.pages.audit import make_audit_page
    from fourfold.questions.audit.trying import audit

    call = Invocation(AUDIT, flags, files)
    call.deliver(make_audit_page(audit(call.settings)))
