from typing import Any

from fourfold.cli.flags import Files, add_flags
from fourfold.options.questions import WATCH


@add_flags(WATCH)
def watch(files: Files = None, **flags: Any) -> None:
    """Has it gone bad? Adds mail to a history, and exits 1 on an alarm.

    It is made for cron. Mail that it has seen before counts once.

    \b
    fourfold watch /var/log/rspamd/rspamd.log --history mail.db -o fourfold.prom
    """
    from fourfold.cli.call import Invocation
    from fourfold.present.pages.watch import WatchPage
    from fourfold.questions.watch.watching import watch

    call = Invocation(WATCH, flags, files, WatchPage.formats)
    call.deliver(WatchPage(watch(call.settings)))
