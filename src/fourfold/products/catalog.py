"""Every product, found by its file."""

import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

from fourfold.errors import InputError, format_list, format_option, quote, suggest
from fourfold.labels.vocabulary import IS_SPAM, UNSURE_WORDS
from fourfold.products.dialect import HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Configuration, Product
from fourfold.products.scan import NUMBER, SCORE, Scan


def _declared() -> Iterator[Product]:
    for found in walk_packages([str(Path(__file__).parent)], f"{__package__}."):
        if found.name.count(".") == 3:  # a file or a folder, within the folder of its kind
            yield import_module(found.name).PRODUCT


PRODUCTS = tuple(sorted(_declared(), key=lambda product: product.name))
WITH_HEADERS = {product.name: product for product in PRODUCTS if product.headers.forms}


def find_configuration(name: str) -> Configuration | None:
    """How to configure a filter of this name. Of several in it, such as amavis-spamd, the first."""
    found = (
        (match.start(), product.configuration)
        for product in PRODUCTS
        for known in filter(None, (product.name, product.also_known_as))
        if product.configuration and (match := re.search(known, name.lower()))
    )
    return min(found, key=lambda each: each[0], default=(0, None))[1]


def _with_checked_score(parts: Parts) -> Scan:
    scan = Scan(**parts)
    if re.fullmatch(NUMBER, scan.score or "0"):
        return scan
    return scan._replace(score=None)


def _any_field(field: str) -> tuple[HeaderPattern, ...]:
    """A verdict, a number or both, unless a product is known to write that field otherwise."""
    known: list[HeaderPattern] = []
    for product in PRODUCTS:
        own = [form for form in product.headers.forms if form.field == field.lower()]
        if own and product.headers.refusal:
            raise unreadable_product_error(product, format_option("headers"))
        known += (form for form in own if form.misleading)
    words = "|".join(w for w in (*IS_SPAM, *UNSURE_WORDS) if w[0].isalpha() and len(w) > 1)
    verdict = rf"(?:(?P<verdict>{words})\b(?!-\d)[ ,;:(]*)?"
    text = rf"(?=\S){verdict}(?:(?:score[=:] ?)?{SCORE}(?![\w.]|,\d))?"
    return *known, HeaderPattern({field: text}, fallback=True)


def _by_pattern(field: str, pattern: str) -> tuple[HeaderPattern, ...]:
    form = HeaderPattern({field: f".*?(?:{pattern})"}, _with_checked_score)
    try:
        groups = form.compiled[0][1].groupindex.keys()
    except re.error as error:
        cause = f"this is no regular expression: {error.msg}"
        raise InputError(cause, "", format_option("pattern")) from None
    if not groups or groups - {"verdict", "score", "rules"}:
        remedy = r"Write it as in 'spamscore=(?P<score>\d+)'."
        raise InputError(
            "its groups must be named verdict, score or rules", remedy, format_option("pattern")
        )
    return (form,)


def unreadable_product_error(product: Product, place: str) -> InputError:
    remedy = 'Export its verdicts as a table, or scan the mail afresh with "fourfold run".'
    return InputError(product.headers.refusal, remedy, place)


def find_by_headers(name: str, pattern: str | None) -> Product:
    """A known product or, for a header field's name, one that writes that field."""
    if product := WITH_HEADERS.get(name.lower()):
        if product.headers.refusal:
            raise unreadable_product_error(product, format_option("headers"))
        return product
    if not re.fullmatch(r"\w+([-_.]\w+)+:?|\w+:", name, re.ASCII):
        raise InputError(
            f"there is no product {quote(name)}",
            f"{suggest(name, WITH_HEADERS)}Choose one of "
            f"{format_list(WITH_HEADERS, 40)}, or a field "
            "such as X-Score.",
            format_option("headers"),
        )
    field = name.rstrip(":")
    forms = _any_field(field) if pattern is None else _by_pattern(field, pattern)
    return Product(name=field, headers=HeaderDialect(forms=forms, counts="first"))
