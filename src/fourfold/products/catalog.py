"""The registry of products, discovered by importing the modules in each subpackage."""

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


def _discover_products() -> Iterator[Product]:
    for module in walk_packages([str(Path(__file__).parent)], f"{__package__}."):
        # Products are at fourfold.products.KIND.NAME; deeper modules are their parts.
        if module.name.count(".") == 3:
            yield import_module(module.name).PRODUCT


PRODUCTS = tuple(sorted(_discover_products(), key=lambda product: product.name))
WITH_HEADERS = {product.name: product for product in PRODUCTS if product.headers.forms}


def find_configuration(name: str) -> Configuration | None:
    """Return the configuration of the product mentioned in a filter's name, if any.

    If the name mentions several, as amavis-spamd does, the leftmost wins.
    """
    matches = (
        (match.start(), product.configuration)
        for product in PRODUCTS
        for alias in filter(None, (product.name, product.also_known_as))
        if product.configuration and (match := re.search(alias, name.lower()))
    )
    return min(matches, key=lambda pair: pair[0], default=(0, None))[1]


def _with_checked_score(parts: Parts) -> Scan:
    scan = Scan(**parts)
    if re.fullmatch(NUMBER, scan.score or "0"):
        return scan
    return scan._replace(score=None)


def _generic_forms(field: str) -> tuple[HeaderPattern, ...]:
    """Return patterns for a generic verdict or score, after any product's own for that field."""
    special_forms: list[HeaderPattern] = []
    for product in PRODUCTS:
        forms = [form for form in product.headers.forms if form.field == field.lower()]
        if forms and product.headers.unsupported_reason:
            raise unreadable_product_error(product, format_option("headers"))
        special_forms += (form for form in forms if form.misleading)
    words = "|".join(w for w in (*IS_SPAM, *UNSURE_WORDS) if w[0].isalpha() and len(w) > 1)
    verdict = rf"(?:(?P<verdict>{words})\b(?!-\d)[ ,;:(]*)?"
    text = rf"(?=\S){verdict}(?:(?:score[=:] ?)?{SCORE}(?![\w.]|,\d))?"
    return *special_forms, HeaderPattern({field: text}, fallback=True)


def _custom_forms(field: str, pattern: str) -> tuple[HeaderPattern, ...]:
    """Validate the user's regular expression, and return it as the pattern for a field."""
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
    return InputError(product.headers.unsupported_reason, remedy, place)


def find_by_headers(name: str, pattern: str | None) -> Product:
    """Return the product of this name or, given a header name, one that reads that header."""
    if product := WITH_HEADERS.get(name.lower()):
        if product.headers.unsupported_reason:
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
    forms = _generic_forms(field) if pattern is None else _custom_forms(field, pattern)
    return Product(name=field, headers=HeaderDialect(forms=forms, counts="first"))
