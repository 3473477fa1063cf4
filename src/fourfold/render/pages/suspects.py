"""The page for `sample --suspects`."""

import shlex
from collections.abc import Iterator
from functools import partial

from fourfold.analyses.sample.suspects import SuspectFindings
from fourfold.render.document import Block, Details, Heading, Text
from fourfold.render.numbers import join_with_and, pluralize
from fourfold.render.pages.page import Page
from fourfold.render.parts.digest import suspect_blocks

_ON_SCREEN = 5
_TITLES = {"lost": "Good mail that was probably lost", "missed": "Spam that was probably missed"}


class SuspectsPage(Page[SuspectFindings]):
    def title(self) -> str:
        return f"The likeliest mistakes among {pluralize(self.findings.messages, 'message')}"

    def conclusion(self) -> str:
        suspects, path = self.findings.suspects, self.findings.settings_used["output"]
        counts = {
            side: sum(each.messages for each in suspects if each.kind == kind)
            for kind, side in (("lost", "flagged"), ("missed", "delivered"))
        }
        mail = join_with_and([pluralize(n, f"{side} message") for side, n in counts.items() if n])
        return (
            f"Wrote {pluralize(len(suspects), 'suspect')} to {path}: the senders and campaigns "
            f'behind {mail}. To label them, run "fourfold review {shlex.quote(path)}".'
        )

    def evidence(self) -> Iterator[Block]:
        for kind, title in _TITLES.items():
            suspects = [each for each in self.findings.suspects if each.kind == kind]
            brief = [Heading(title), *suspect_blocks(suspects[:_ON_SCREEN])]
            if len(suspects) > _ON_SCREEN:
                yield Details(f"{title}, in full", partial(suspect_blocks, suspects), brief)
            elif suspects:
                yield from brief
        yield Text("Such a list finds mistakes, but gives no rate.")
