"""The reference of every public name, from the signatures and docstrings."""

import dataclasses
import inspect
import re
from functools import cached_property
from types import FunctionType

import fourfold as ff
from fourfold.analyses.audit.claims import Reading
from fourfold.analyses.compare.combining import Combined
from fourfold.analyses.compare.findings import Pair, Place, Recommendation
from fourfold.analyses.diff.changes import Changed
from fourfold.analyses.measuring.agreement import Agreement
from fourfold.analyses.measuring.curves import Curve
from fourfold.analyses.measuring.lookups import OneClass
from fourfold.analyses.measuring.mistakes import Effect, Mistake, Rule
from fourfold.analyses.measuring.outcomes import Filing, Suspect
from fourfold.analyses.measuring.runs import RunVariation, Spread
from fourfold.analyses.tune.choosing import Choice
from fourfold.analyses.tune.rescoring import Rescoring
from fourfold.analyses.watch.alarms import Alarm
from fourfold.api.evaluation import Measurable
from fourfold.api.plotting import Plottable
from fourfold.api.result import Result
from fourfold.stats.differences import Difference

# What results hand out. Their fields are promised, but not the places that they are imported from.
PARTS = (
    Agreement,
    Alarm,
    Changed,
    Choice,
    Combined,
    Curve,
    Difference,
    Effect,
    Filing,
    Mistake,
    OneClass,
    Pair,
    Place,
    Reading,
    Recommendation,
    Rescoring,
    Rule,
    RunVariation,
    Spread,
    Suspect,
)
_SHARED = {Result: "Every result", Measurable: "Requirements", Plottable: "Charts"}

OPENING = """# Library

These are all the public names, as `import fourfold as ff` gives them. They keep working in later
releases. Results are made by the functions, and not by calling their classes. Submodules, and names
with a leading underscore, are private. [Python](python.md) says what the functions take, and
`ff.__version__` is the release.
"""


def fields_of(kind):
    if dataclasses.is_dataclass(kind):
        return [f.name for f in dataclasses.fields(kind) if f.repr and f.name[0] != "_"]
    return list(getattr(kind, "_fields", ()))


def _arguments(function):
    signature = inspect.signature(function)
    own = (p for p in signature.parameters.values() if p.name != "self")
    bare = [p.replace(annotation=p.empty) for p in own]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty))


def _prose(thing):
    """A docstring's text, its own parameters as a list, and its example."""
    text, *parts = re.split(r"(?m)^([\w ]+)\n-+\n", f"{inspect.cleandoc(thing.__doc__ or '')}\n")
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    text, start, example = text.partition(">>> ")
    example = sections.get("Examples", start + example).strip()
    own = re.findall(r"(?m)^(\w[\w, ]*?)(?: : .*)?\n((?: .*\n)+)", sections.get("Parameters", ""))
    paragraphs = [
        text.strip(),
        "\n".join(f"- `{name}`: {' '.join(meaning.split())}" for name, meaning in own),
        "The other keywords are [options](options.md)." if "Other Parameters" in sections else "",
        f"```pycon\n{example}\n```" if example else "",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _signature_and_prose(name, function):
    line = f"ff.{name}{_arguments(function)}"
    wrapped = re.sub(r"(.{60,90},) (?=.{12})", "\\1\n    ", line)
    documented = function.__init__ if inspect.isclass(function) else function
    return f"```py\n{wrapped}\n```\n\n{_prose(documented)}"


def _link_returns(function):
    """The classes of this page that it returns, as links."""
    named = re.findall(r"\w+", str(inspect.signature(function).return_annotation))
    known = {*ff.__all__, *(part.__name__ for part in PARTS)}
    return ", ".join(f"[{n}](#{_anchor(n)})" for n in named if n in known and n[0].isupper())


def _anchor(name):
    return f"class-{name.lower()}"


def _member_row(name, member):
    function = (
        member.func if isinstance(member, cached_property) else getattr(member, "fget", member)
    )
    shown = name + _arguments(function) if function is member else name
    meaning = " ".join((function.__doc__ or "").split())
    return f"| `{shown}` | {meaning} | {_link_returns(function)} |\n"


def _members_table(owners):
    kinds = (property, cached_property, FunctionType)
    own = {n: m for owner in owners for n, m in vars(owner).items() if isinstance(m, kinds)}
    public = {name: own[name] for name in sorted(own) if name[0] != "_"}
    if not all(member.__doc__ for member in public.values()):  # the class's own text tells of them
        return f"\nIts members are {', '.join(f'`{name}`' for name in public)}.\n"
    rows = "".join(_member_row(*each) for each in public.items())
    return f"\n| Member | Is | Gives |\n|---|---|---|\n{rows}" if rows else ""


def _class_section(kind):
    text = f"### class {kind.__name__}\n\n"
    text += _prose(kind)
    if kind is ff.Accumulator:  # the only class that users call
        text += f"\n{_signature_and_prose(kind.__name__, kind)}"
    if fields := fields_of(kind):
        text += f"\nIts fields are {', '.join(f'`{name}`' for name in fields)}.\n"
    if shared := [title for base, title in _SHARED.items() if issubclass(kind, base)]:
        links = (f"[{title.lower()}](#{title.lower().replace(' ', '-')})" for title in shared)
        text += f"\nSee also: {', '.join(links)}.\n"
    ours = [c for c in kind.__mro__ if c.__module__.startswith("fourfold") and c not in _SHARED]
    return text + ("" if kind in PARTS else _members_table(ours[::-1]))


def page():
    public = {name: getattr(ff, name) for name in ff.__all__}
    functions = (
        f"### {name}\n\n{_signature_and_prose(name, each)}"
        + (f"\nIt gives: {gives}.\n" if (gives := _link_returns(each)) else "")
        for name, each in public.items()
        if inspect.isfunction(each)
    )
    shared = (
        f"### {title}\n\n{_prose(base)}{_members_table([base])}" for base, title in _SHARED.items()
    )
    sections = {
        "Functions": functions,
        "What results share": shared,
        "Classes": map(_class_section, filter(inspect.isclass, public.values())),
        "Parts of results": map(_class_section, PARTS),
    }
    return OPENING + "".join(f"\n## {t}\n\n" + "\n".join(parts) for t, parts in sections.items())
