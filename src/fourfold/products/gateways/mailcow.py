"""mailcow, whose rspamd has its own thresholds and configuration directory."""

from dataclasses import replace

from fourfold.products.product import Product
from fourfold.products.scanners.rspamd.configuration import MAILCOWS_GREYLIST, make_configuration

_CONFIGURATION = make_configuration("data/conf/rspamd/local.d", MAILCOWS_GREYLIST)
PRODUCT = Product(
    name="mailcow",
    configuration=replace(_CONFIGURATION, tried="in rspamd 3.4, on mailcow's levels"),
)
