"""The reference of the products, from the products' declarations."""

from fourfold.products.catalog import PRODUCTS, WITH_HEADERS

OPENING = """# Products

fourfold reads these filters' results from [mail and logs](mail.md), and `run` strips their marks
before it scans. A row that was checked against "documents" follows the maker's source or manual, or
archived mail, and has not met the product itself.
"""
ADVICE = "[tune](../commands/tune.md) prints the lines for a filter with one of these in its name."


def _checked(each):
    return "real output" if each.tried else "documents"


def _table(*rows):
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def page():
    dialects = (
        [
            f"`{name}`",
            ", ".join(dict.fromkeys(f"`{next(iter(f.patterns))}`" for f in p.headers.forms)),
            p.headers.counts,
            _checked(p.headers),
            p.headers.remark,
        ]
        for name, p in WITH_HEADERS.items()
    )
    logs = (
        [log.title, _checked(log), log.remark]
        for product in PRODUCTS
        for log in (*product.logs, *product.exports)
    )
    moves = " and ".join(move.title for product in PRODUCTS for move in product.moves)
    columns = ["`--headers`", "Fields", "Copy that counts", "Checked against", "Remarks"]
    advice = (
        [f"`{p.name}`", "yes" if own.rules else "", own.tried or "no; they follow its documents"]
        for p in PRODUCTS
        if (own := p.configuration)
    )
    return (
        f"{OPENING}\n## Headers\n\n{_table(columns, *dialects)}"
        f"\n## Logs\n\n{_table(['Log', 'Checked against', 'Remarks'], *logs)}"
        f"\nUsers' moves are read from {moves}.\n"
        f"\n## Advice\n\n{ADVICE}\n\n{_table(['Name', 'Rules too', 'Lines applied'], *advice)}"
    )
