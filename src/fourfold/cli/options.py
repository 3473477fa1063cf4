"""The flags that several commands share, each declared once.

Values stay text here: the library parses them, so both give the same messages.
"""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

_Command = TypeVar("_Command", bound=Callable[..., None])


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


def switch(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="FILE", help="Tables, logs or mail; - is standard input.", show_default=False
    ),
]


Budgets = Annotated[
    list[str] | None,
    option("KEY=X", "A limit on fpr, fdr or fp_share, or a floor on sensitivity. Repeats."),
]


def cells(
    tp: Annotated[str | None, option("N", "Spam stopped.")] = None,
    fp: Annotated[str | None, option("N", "Good mail lost.")] = None,
    fn: Annotated[str | None, option("N", "Spam missed.")] = None,
) -> None: ...


def mail(
    ham: Annotated[
        list[str] | None, option("PATH", "Mail that a person found good. Repeats.")
    ] = None,
    spam: Annotated[
        list[str] | None, option("PATH", "Mail that a person found spam. Repeats.")
    ] = None,
) -> None: ...


def stamps(
    headers: Annotated[
        list[str] | None, option("DIALECT", "The filter whose headers count, or a field. Repeats.")
    ] = None,
    pattern: Annotated[
        str | None, option("REGEX", "For such a field: groups named verdict and score.")
    ] = None,
) -> None: ...


def truths(
    truth: Annotated[str | None, option("COL", "The column of true classes.")] = None,
    truth_from: Annotated[str | None, option("FILE", "A table of id and truth, for a log.")] = None,
) -> None: ...


def columns(
    verdict: Annotated[list[str] | None, option("COL", "A column of verdicts. Repeats.")] = None,
    score: Annotated[list[str] | None, option("COL", "A column of scores. Repeats.")] = None,
    sheet: Annotated[str | None, option("NAME", "The workbook's sheet, if not the first.")] = None,
    encoding: Annotated[str | None, option("NAME", "The text's encoding, if not UTF-8.")] = None,
    lower_is_spam: Annotated[bool, switch("--lower-is-spam", "Low scores mean spam.")] = False,
) -> None: ...


def judging(
    count: Annotated[str | None, option("COL", "The column that counts identical rows.")] = None,
    campaign: Annotated[
        str | None, option("COL", "The column that groups near-duplicates.")
    ] = None,
    positive: Annotated[str | None, option("LABEL", "The class to take as spam.")] = None,
    labels: Annotated[str | None, option("A,B,...", "Every class, in order.")] = None,
    unsure_as: Annotated[str | None, option("AS", "ham (the default), spam or drop.")] = None,
    unscanned_as: Annotated[str | None, option("AS", "ham (the default), spam or drop.")] = None,
    decimals: Annotated[
        str | None, option("N", "Round scores toward ham, to save memory on huge data.")
    ] = None,
) -> None: ...


def flagging(
    threshold: Annotated[str | None, option("X", "Flag scores of X and above.")] = None,
) -> None: ...


def grid(
    matrix: Annotated[
        bool, switch("--matrix", "The file is a confusion matrix; --truth says rows or columns.")
    ] = False,
) -> None: ...


def grouping(
    by: Annotated[
        str | None, option("COL", "Break down by a column, or day, week or month.")
    ] = None,
    date_order: Annotated[
        str | None, option("ORDER", "dmy or mdy, for dates like 01/02/24.")
    ] = None,
    mistakes: Annotated[
        str | None, option("N", "List the N most confident mistakes of each kind.")
    ] = None,
) -> None: ...


def confidence(
    level: Annotated[str | None, option("P", "The confidence; 0.95 by default.")] = None,
) -> None: ...


def measuring(
    measure: Annotated[list[str] | None, option("KEY", "One more measure. Repeats.")] = None,
    interval: Annotated[
        str | None,
        option(
            "METHOD",
            "For proportions clopper-pearson (the default), wilson, jeffreys or agresti-coull; "
            "for the AUC delong.",
        ),
    ] = None,
    prevalence: Annotated[
        str | None, option("P", "Project onto mail with this share of spam, such as 90%.")
    ] = None,
) -> None: ...


def as_json(
    json: Annotated[bool, switch("--json", "Print JSON instead of the report.")] = False,
) -> None: ...


def saving(
    output: Annotated[
        str | None,
        option("FILE", "Also write an .html, .md, .json or .csv file.", "-o", "--output"),
    ] = None,
) -> None: ...


reading = (mail, stamps, truths, columns, judging)
writing = (as_json, saving)


def sharing(*groups: Callable[..., None]) -> Callable[[_Command], _Command]:
    """Give a command the flags of some groups above. It receives them as `**options`."""

    def add_flags(command: _Command) -> _Command:
        functions: list[Callable[..., None]] = [command, *groups]
        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for function in functions
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind is not parameter.VAR_KEYWORD
        ]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return add_flags


def inputs(files: list[str] | None, options: dict[str, Any]) -> dict[str, Any]:
    """Take out of the options what the library's functions have as arguments of their own."""
    columns = {role: options.pop(role) or None for role in ("truth", "verdict", "score")}
    return {"data": files or None, **columns}


def given(**options: Any) -> dict[str, Any]:
    """The flags that were used, so that the library's defaults stand for the rest."""
    return {name: value for name, value in options.items() if value is not None}
