"""rspamd. Its headers and logs are also those of mailcow."""

from fourfold.products.product import Product
from fourfold.products.scanners.rspamd.configuration import STOCK_GREYLIST, make_configuration
from fourfold.products.scanners.rspamd.headers import HEADERS
from fourfold.products.scanners.rspamd.logs import LOGS, MOVES

PRODUCT = Product(
    name="rspamd",
    headers=HEADERS,
    logs=LOGS,
    errors=r" (rspamd_redis_\w+|\w+\.lua)(?::\d+)?: "
    r"(?:got error|error getting|cannot (?:check|update|connect))",
    moves=MOVES,
    stale_headers=("x-rspamd", "x-spam", r"deliver-to(?=:\s*junk)", "x-virus(?=:)"),
    configuration=make_configuration("local.d", STOCK_GREYLIST),
)
