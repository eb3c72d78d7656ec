"""The table in docs/validation.md, which sets our figures beside real clients'."""

import re

import gossipsub
import kademlia
from tables import write_table


def cells(source: str, quantity: str, theirs: str, ours: float) -> tuple[str, ...]:
    """There is a difference only where theirs is one number."""
    difference = ""
    if re.fullmatch(r"[\d,]+(\.\d+)?", theirs):
        difference = f"{ours / float(theirs.replace(',', '')) - 1:+z.0%}"
    return source, quantity, theirs, f"{ours:,.0f}" if ours >= 100 else f"{ours:.3g}", difference


if __name__ == "__main__":
    rows = (cells(*row) for protocol in (gossipsub, kademlia) for row in protocol.comparisons())
    write_table("validation", ("source", "quantity", "theirs", "ours", "difference"), rows)
