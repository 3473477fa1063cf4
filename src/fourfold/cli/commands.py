"""The subcommands. Each imports its analysis only when it runs, so that start-up stays quick."""

import shlex
import sys
from typing import Annotated, Any

import typer

from fourfold.cli.flags import Files, add_flags
from fourfold.errors import InputError
from fourfold.options.commands import (
    AUDIT,
    COMPARE,
    DEMO,
    DIFF,
    EXPLAIN,
    EXTRACT,
    PLAN,
    REPORT,
    REVIEW,
    RUN,
    SAMPLE,
    TUNE,
    WATCH,
)

PAGE = "fourfold-demo.html"


@add_flags(DEMO)
def demo(**flags: Any) -> None:
    """See four real filters on 4,550 real messages.

    It also writes the page fourfold-demo.html, unless -o names another file.

    \b
    fourfold demo
    """
    from fourfold.analyses.compare.comparison import demo
    from fourfold.cli.call import Invocation
    from fourfold.render.pages.compare import ComparePage

    if not flags["json"]:
        flags["output"] = flags["output"] or [PAGE]
    Invocation(DEMO, flags).deliver(ComparePage(demo()))


@add_flags(REPORT)
def report(files: Files = None, **flags: Any) -> None:
    """How much spam does it stop, and how much good mail does it lose?

    \b
    fourfold report results.csv
    fourfold report --tp 1022 --fp 1 --fn 394 --tn 3133
    """
    from fourfold.analyses.report import report
    from fourfold.cli.call import Invocation
    from fourfold.render.pages.report import make_report_page

    call = Invocation(REPORT, flags, files)
    call.deliver(make_report_page(report(call.settings)))


@add_flags(COMPARE)
def compare(files: Files = None, **flags: Any) -> None:
    """Is this filter really better than that one?

    \b
    fourfold compare results.csv
    fourfold compare old.csv new.csv --baseline old
    """
    from fourfold.analyses.compare.comparison import compare
    from fourfold.cli.call import Invocation
    from fourfold.render.pages.compare import ComparePage

    call = Invocation(COMPARE, flags, files)
    call.deliver(ComparePage(compare(call.settings)))


@add_flags(DIFF)
def diff(
    old: Annotated[str, typer.Argument(help="The results before: a table, a log or mail.")],
    new: Annotated[str, typer.Argument(help="Those after, for the same messages.")],
    **flags: Any,
) -> None:
    """What did my change do?

    \b
    fourfold diff old.csv new.csv
    """
    from fourfold.analyses.diff.changes import diff
    from fourfold.cli.call import Invocation
    from fourfold.render.pages.diff import DiffPage

    call = Invocation(DIFF, flags, [old, new], DiffPage.formats)
    call.deliver(DiffPage(diff(call.settings)))


@add_flags(WATCH)
def watch(files: Files = None, **flags: Any) -> None:
    """Has it gone bad? Adds mail to a history, and exits 1 on an alarm.

    It is made for cron. Mail that it has seen before counts once.

    \b
    fourfold watch /var/log/rspamd/rspamd.log --history mail.db -o fourfold.prom
    """
    from fourfold.analyses.watch.watching import watch
    from fourfold.cli.call import Invocation
    from fourfold.render.pages.watch import WatchPage

    call = Invocation(WATCH, flags, files, WatchPage.formats)
    call.deliver(WatchPage(watch(call.settings)))


@add_flags(TUNE)
def tune(files: Files = None, **flags: Any) -> None:
    """Which threshold keeps false positives within my budget?

    \b
    fourfold tune results.csv --budget fpr=0.1%
    """
    from fourfold.analyses.tune.tuning import tune
    from fourfold.cli.call import Invocation
    from fourfold.render.pages.tune import TunePage

    call = Invocation(TUNE, flags, files)
    call.deliver(TunePage(tune(call.settings)))


@add_flags(AUDIT)
def audit(files: Files = None, **flags: Any) -> None:
    """What does this vendor's figure mean, and can it be true?

    With files of your own results, it also says whether they support the claims.

    \b
    fourfold audit --claim sensitivity=94% --fp-rate 0.3% --prevalence 90%
    """
    from fourfold.analyses.audit.claim_tests import audit
    from fourfold.cli.call import Invocation
    from fourfold.render.pages.audit import make_audit_page

    call = Invocation(AUDIT, flags, files)
    call.deliver(make_audit_page(audit(call.settings)))


@add_flags(PLAN)
def plan(**flags: Any) -> None:
    """How much mail must I label?

    \b
    fourfold plan --budget fpr=0.1%
    """
    from fourfold.analyses.plan import plan
    from fourfold.cli.call import Invocation
    from fourfold.render.pages.plan import PlanPage

    call = Invocation(PLAN, flags)
    call.deliver(PlanPage(plan(call.settings)))


@add_flags(SAMPLE)
def sample(files: Files = None, **flags: Any) -> None:
    """Which messages should I read, to measure a filter that has no labels?

    \b
    fourfold sample mail.log --size 500 -o sheet.xlsx
    fourfold sample --mailboxes /var/vmail --suspects --focus lost -o sheet.csv
    """
    from fourfold.analyses.sample.drawing import sample
    from fourfold.cli.call import Invocation
    from fourfold.render.pages.sample import SamplePage

    call = Invocation(SAMPLE, flags, files)
    if call.settings.suspects:
        from fourfold.analyses.sample.suspects import sample_suspects
        from fourfold.render.pages.suspects import SuspectsPage

        call.deliver(SuspectsPage(sample_suspects(call.settings)))
    else:
        call.deliver(SamplePage(sample(call.settings)))


@add_flags(REVIEW)
def review(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A sheet from sample or diff, or the history of watch."
        ),
    ],
    **flags: Any,
) -> None:
    """Label a sheet, or a history's likeliest mistakes and a random share, one at a time.

    Each answer is saved at once, and the next call carries on.

    \b
    fourfold review mail.db
    fourfold review sheet.csv
    """
    from fourfold.analyses.sample.reviewing import LabellingSession, is_suspect
    from fourfold.analyses.sample.sitting import SittingFindings
    from fourfold.cli.call import Invocation, print_to_stderr
    from fourfold.render.document import make_printable
    from fourfold.render.pages.report import make_report_page
    from fourfold.render.pages.sitting import SittingPage
    from fourfold.render.screen import run_labelling_screen

    call = Invocation(REVIEW, flags, [file])
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        remedy = 'Run it in one, or fill in "truth" in a spreadsheet and run "fourfold report".'
        raise InputError("a review needs a terminal, and there is none", remedy)
    session = LabellingSession(call.settings)
    if not session.is_over:
        for account in session.finder.named_accounts:
            session.finder.allow(account)
        for account in session.accounts:  # anyone could have written them into the sheet
            if typer.confirm(make_printable(f"Log in to {account} to read the messages?")):
                session.finder.allow(account)
        run_labelling_screen(session)
    findings = session.conclude()
    if isinstance(findings, SittingFindings):
        call.deliver(SittingPage(findings))
        return
    name = shlex.quote(file)
    if session.answered < len(session):
        done = f"{session.answered:,} of {len(session):,} messages have an answer."
        print_to_stderr(f"{done} To carry on, run: fourfold review {name}")
    if findings:
        call.deliver(make_report_page(findings))
    elif session.answered and is_suspect(session.deck.deal(0) or {}):
        print_to_stderr(f"To see what to do, add --truth-from {name} to a call of watch.")
    elif session.answered:
        print_to_stderr(f"Now repeat your diff, with --truth-from {name}")


INTERRUPTED = 130


@add_flags(RUN)
def run(**flags: Any) -> None:
    """How would these filters do on my mail?

    If it is interrupted, the same command carries on.

    \b
    fourfold run --ham Inbox --spam Junk --filter sa=spamd:127.0.0.1:783 -o results.csv
    """
    from fourfold.analyses.run import run
    from fourfold.cli.call import Invocation, print_to_stderr
    from fourfold.render.pages.report import make_report_page

    call = Invocation(RUN, flags)
    try:
        call.deliver(make_report_page(run(call.settings)))
    except KeyboardInterrupt:
        print_to_stderr("Stopped. The same command carries on from here.")
        raise SystemExit(INTERRUPTED) from None


@add_flags(EXTRACT)
def extract(files: Files = None, **flags: Any) -> None:
    """Write mail or logs as a results table.

    \b
    fourfold extract mail.log --ham Inbox --spam Junk -o results.csv
    """
    from fourfold.analyses.extract import extract
    from fourfold.cli.call import Invocation
    from fourfold.render.pages.extract import ExtractPage

    call = Invocation(EXTRACT, flags, files)
    call.deliver(ExtractPage(extract(call.settings)))


@add_flags(EXPLAIN)
def explain(
    key: Annotated[
        str | None, typer.Argument(metavar="MEASURE", help="A key or an alias.", show_default=False)
    ] = None,
    **flags: Any,
) -> None:
    """What does a measure mean? Without one, list them all.

    \b
    fourfold explain fpr
    """
    from fourfold.analyses.explain import explain
    from fourfold.cli.call import Invocation
    from fourfold.render.pages.explain import ExplainPage

    call = Invocation(EXPLAIN, flags)
    call.deliver(ExplainPage(explain(key, call.settings)))
