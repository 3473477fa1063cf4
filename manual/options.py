"""The reference of every flag, from the options' declarations."""

from fourfold.cli.app import command_line
from fourfold.errors import format_flag
from fourfold.options.commands import COMMANDS
from fourfold.options.settings import OPTIONS

OPENING = """# Options

An option has one name. In Python it is a keyword, with `_` for `-`, and one that repeats takes a
list. A rate can be written as `0.001`, `0.1%` or `1 in 1,000`. `fourfold COMMAND --help` lists the
flags of one command.

An option that cannot apply, as `--sheet` cannot to a CSV file, is an error. So is a flag that
takes one value and is given two.

| Flag | Meaning | Commands |
|---|---|---|
"""


def _rows():
    for name, option in sorted(OPTIONS.items()):
        commands = {}
        for command in option.commands & COMMANDS:
            commands.setdefault(option.help_for(command), []).append(str(command))
        flag = f"{format_flag(name)} {option.metavar}".strip()
        flags = f"`{flag}`, `{option.short}`" if option.short else f"`{flag}`"
        for help, names in commands.items():
            who = "all" if len(names) == len(COMMANDS) else ", ".join(names)
            yield f"| {flags} | {help.replace('<', '&lt;')} | {who} |\n"


def page():
    alone = "".join(f"| `{each.opts[0]}` | {each.help} |\n" for each in command_line().params)
    between = "\n## Without a command\n\n| Flag | Meaning |\n|---|---|\n"
    return OPENING + "".join(_rows()) + between + alone
