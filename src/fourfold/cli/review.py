import shlex
import sys
from typing import Annotated, Any

import typer

from fourfold.cli.flags import add_flags
from fourfold.errors import InputError
from fourfold.options.questions import REVIEW


@add_flags(REVIEW)
def review(
    file: Annotated[str, typer.Argument(metavar="SHEET", help="A sheet from sample or diff.")],
    **flags: Any,
) -> None:
    """Label a sheet in the terminal, one message at a time.

    Each answer is saved at once, and the next call carries on.

    \b
    fourfold review sheet.csv
    """
    from fourfold.cli.call import Invocation, print_to_stderr
    from fourfold.present.document import make_printable
    from fourfold.present.pages.report import ReportPage
    from fourfold.present.screen import run_labelling_screen
    from fourfold.questions.sample.reviewing import LabellingSession

    call = Invocation(REVIEW, flags, [file])
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        remedy = 'Run it in one, or fill in "truth" in a spreadsheet and run "fourfold report".'
        raise InputError("a review needs a terminal, and there is none", remedy)
    sitting = LabellingSession(call.settings)
    if not sitting.is_over:
        for account in sitting.accounts:  # anyone could have written them into the sheet
            if typer.confirm(make_printable(f"Log in to {account} to read the messages?")):
                sitting.finder.allow(account)
        run_labelling_screen(sitting)
    done = f"{sitting.answered:,} of {len(sitting):,} messages have an answer."
    if sitting.answered < len(sitting):
        print_to_stderr(f"{done} To carry on, run: fourfold review {shlex.quote(file)}")
    if sitting.answered and sitting.sheet.is_sample:
        call.deliver(ReportPage(sitting.report()))
    elif sitting.answered:
        print_to_stderr(f"Now repeat your diff, with --truth-from {shlex.quote(file)}")
