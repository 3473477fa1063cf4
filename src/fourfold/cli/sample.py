from typing import Any

from fourfold.cli.flags import Files, add_flags
from fourfold.options.questions import SAMPLE


@add_flags(SAMPLE)
def sample(files: Files = None, **flags: Any) -> None:
    """Which messages should I read, to measure a filter that has no labels?

    \b
    fourfold sample mail.log --size 500 -o sheet.xlsx
    fourfold sample --mailboxes /var/vmail --size 600 --focus lost -o sheet.csv
    """
    from fourfold.cli.call import Invocation
    from fourfold.present.pages.sample import SamplePage
    from fourfold.questions.sample.drawing import sample

    call = Invocation(SAMPLE, flags, files)
    call.deliver(SamplePage(sample(call.settings)))
