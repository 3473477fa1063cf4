from typing import Annotated, Any

from fourfold.cli import options as shared
from fourfold.cli.options import option, sharing, switch

INTERRUPTED = 130


@sharing(shared.mail, shared.as_json)
def run(
    filter: Annotated[
        list[str],
        option(
            "NAME=KIND:TARGET",
            "spamd:HOST:PORT, spamd:SOCKET, rspamd:URL, bogofilter:DIR or command:LINE. Repeats.",
        ),
    ],
    output: Annotated[str, option("FILE", "The .csv or .parquet file to write.", "-o", "--output")],
    train: Annotated[str | None, option("P", "Train on this share: the earliest mail.")] = None,
    online: Annotated[bool, switch("--online", "Classify, then train, in date order.")] = False,
    jobs: Annotated[str | None, option("N", "Messages to scan at once; 4 by default.")] = None,
    timeout: Annotated[str | None, option("SECONDS", "For each message; 60 by default.")] = None,
    **options: Any,
) -> None:
    """How would these filters do on my mail?

    If it is interrupted, the same command carries on.

    \b
    fourfold run --ham Inbox --spam Junk --filter sa=spamd:127.0.0.1:783 -o results.csv
    """
    from fourfold.analyses.run import run
    from fourfold.cli.output import Output, tell

    printer = Output.taken_from(options)
    given = shared.given(train=train, online=online, jobs=jobs, timeout=timeout, **options)
    try:
        printer.deliver(run(filter=filter, output=output, **given))
    except KeyboardInterrupt:
        tell("Stopped. The same command carries on from here.")
        raise SystemExit(INTERRUPTED) from None
