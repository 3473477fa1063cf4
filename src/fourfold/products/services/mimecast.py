"""Mimecast."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern
from fourfold.products.product import Product
from fourfold.products.scan import SCORE

PRODUCT = Product(
    name="mimecast",
    headers=HeaderDialect(
        forms=(HeaderPattern({"X-Mimecast-Spam-Score": rf"{SCORE}$"}),), remark="scores only"
    ),
    stale_headers=("x-mimecast-spam",),
)
