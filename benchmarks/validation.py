"""Rewrite the table in docs/validation.md, which sets our figures beside real clients'."""

import re
from pathlib import Path

import gossipsub
import kademlia

PAGE = Path(__file__).resolve().parents[1] / "docs" / "validation.md"
HEADER = "| source | quantity | theirs | ours | difference |\n|---|---|--:|--:|--:|\n"


def line(source: str, quantity: str, theirs: str, ours: float) -> str:
    """There is a difference only where theirs is one number."""
    is_number = re.fullmatch(r"[\d,]+(\.\d+)?", theirs)
    difference = f"{ours / float(theirs.replace(',', '')) - 1:+.0%}" if is_number else ""
    shown = f"{ours:,.0f}" if ours >= 100 else f"{ours:.3g}"
    return f"| {source} | {quantity} | {theirs} | {shown} | {difference.replace('-0%', '+0%')} |\n"


def main() -> None:
    table = HEADER
    for protocol in (gossipsub, kademlia):
        for row in protocol.comparisons():
            print(line(*row), end="", flush=True)
            table += line(*row)
    before, _, rest = PAGE.read_text("utf-8").partition(HEADER)
    PAGE.write_text(before + table + re.sub(r"\A(\|.*\n)*", "", rest), "utf-8")


if __name__ == "__main__":
    main()
