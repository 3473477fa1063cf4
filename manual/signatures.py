"""Writes the options into the public functions' signatures and docstrings.

An editor shows only what stands in the source, so each option is spelled out there. Its one
declaration is in `fourfold.options.settings`.
"""

import inspect
import json
import re
import textwrap
from pathlib import Path

import fourfold as ff
from fourfold.options import parsers
from fourfold.options.commands import Command
from fourfold.options.settings import OPTIONS, Settings

_MARK = """# "python -m manual" writes the rest from the options' declarations.\n"""
_ONLY_FLAGS = {"json", "output", "thresholds", "save_tally"}
_STATISTICS = {"interval", "level", "prevalence", "volume", "measure", "all"}
_OF_BATCHES = _STATISTICS | {
    *("multi_label", "relabel", "positive", "labels", "threshold", "lower_is_spam"),
    *("unsure_as", "unscanned_as", "mistakes", "decimals", "largest_cluster", "largest_weight"),
}
_ALL = OPTIONS.keys() - _ONLY_FLAGS
# Each function's command, and which of that command's options it takes.
FUNCTIONS = {
    ff.evaluate: (Command.REPORT, _ALL - {"require", "tp", "fp", "fn", "tn"}),
    ff.from_counts: (Command.REPORT, _STATISTICS),
    ff.Accumulator.__init__: (Command.REPORT, _OF_BATCHES),
    **{
        function: (Command[function.__name__.upper()], _ALL)
        for function in (
            ff.compare,
            ff.tune,
            ff.audit,
            ff.diff,
            ff.sample,
            ff.watch,
            ff.plan,
            ff.run,
            ff.scorer,
        )
    },
}
_TYPES_BY_PARSER = {
    parsers.parse_texts: "str | Sequence[str]",
    parsers.parse_values: "PathName | Sequence[PathName]",
    parsers.parse_comma_list: "str | Sequence[object]",
    parsers.parse_relabel_rules: "Mapping[Any, Any] | str | Sequence[str]",
    parsers.parse_thresholds: "float | str | Mapping[str, float]",
    parsers.parse_score_changes: "Mapping[str, float] | str | Sequence[str]",
}
_TYPES_BY_METAVAR = {
    **dict.fromkeys(("P", "W", "X", "SECONDS"), "float | str"),
    **dict.fromkeys(("COL", "FILE", "LABEL"), "Any"),
    "DATE": "date | str",
    "N": "int | str",
}
_TYPES_BY_NAME = {"cost": "float | str", "expect": "float | str | Sequence[str]"}


def _parameter(name):
    """Return an option as it stands in a signature, with its type and default."""
    option, default = OPTIONS[name], getattr(Settings, name)
    if not option.metavar:
        return f"{name}: bool = False"
    kind = _TYPES_BY_METAVAR.get(option.metavar, "str")
    kind = _TYPES_BY_NAME.get(name) or _TYPES_BY_PARSER.get(option.parse, kind)
    if default not in (None, ()):
        return f"{name}: {kind} = {json.dumps(default)}"
    return f"{name}: {kind}{'' if kind == 'Any' else ' | None'} = None"


def _explanation(name, command, indent):
    """Return an option's help as an entry of a docstring, with keywords in place of flags."""
    option = OPTIONS[name]
    text = option.help_for(command).replace(" Repeats.", " A list gives several.")
    text = re.sub(r"--([a-z-]+)", lambda flag: f"`{flag[1].replace('-', '_')}`", text)
    text = text.replace("Exit 1 unless", "Record whether")
    if option.metavar not in ("", "COL"):
        name += f" : {option.metavar}"
    lines = textwrap.wrap(text, 96 - len(indent))
    return f"{indent}{name}\n" + "".join(f"{indent}    {line}\n" for line in lines)


def _rewritten(source, function):
    """Return the source with the options in a function's signature and docstring written anew."""
    command, taken = FUNCTIONS[function]
    found = re.search(
        rf"(?ms)^( *)def {function.__name__}\((?P<own>.*?){_MARK}(?P<parameters>.*?)^ *\) ->"
        r'.*?Other Parameters\n *-+\n(?P<explanations>.*?)^(?:\n| *""")',
        source,
    )
    own, indent = re.findall(r"(\w+):", found["own"]), f"{found[1]}    "
    names = [n for n in OPTIONS if n in taken and command in OPTIONS[n].commands and n not in own]
    return "".join(
        [
            source[: found.start("parameters")],
            *(f"{indent}{_parameter(name)},\n" for name in names),
            source[found.end("parameters") : found.start("explanations")],
            *(_explanation(name, command, indent) for name in names),
            source[found.end("explanations") :],
        ]
    )


def sources():
    """Return what each file of the public functions should hold, by its path."""
    texts = {}
    for function in FUNCTIONS:
        path = Path(inspect.getfile(inspect.unwrap(function)))
        texts[path] = _rewritten(texts.get(path) or path.read_text(), function)
    return texts
