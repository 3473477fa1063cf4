"""SpamProbe, whose header is added by a delivery recipe."""

from collections.abc import Iterator

from fourfold.products.dialect import HeaderDialect, HeaderPattern
from fourfold.products.product import Configuration, Levels, Product, cannot_reject
from fourfold.products.scan import SCORE


def _format_levels(levels: Levels) -> Iterator[str]:
    yield "# SpamProbe: an option, wherever your delivery recipe calls it"
    yield f"spamprobe -l {levels.junk:f} receive"
    yield from cannot_reject(levels)


_FORM = HeaderPattern({"X-SpamProbe": rf"(?P<verdict>spam|good) {SCORE}"})
PRODUCT = Product(
    name="spamprobe",
    headers=HeaderDialect(forms=(_FORM,), tried=True, is_secondary=False),
    stale_headers=("x-spamprobe",),
    configuration=Configuration(
        _format_levels, decimals=7, is_probability=True, tried="in SpamProbe 1.4"
    ),
)
