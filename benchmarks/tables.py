"""Tables of results, each written into the one place where the manual shows it.

A page keeps a place for a table with two comments, each on a line of its own:

    <!-- table: gossip-growth -->
    <!-- end of table -->
"""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from p2psim.core.version import __version__

ROOT = Path(__file__).resolve().parents[1]


def write_table(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print the table, and put it in its place above a line that says what measured it."""
    # Not at the top, as a measured process's peak memory is at least its parent's.
    from llvmlite.binding import get_host_cpu_name

    table = markdown(header, rows)
    print(f"\n{table}\n", flush=True)  # first, so that a missing place loses no measurement
    script = f"benchmarks/{Path(sys.argv[0]).name}"
    source = f"`{script}` on version {__version__}, with processor `{get_host_cpu_name()}`"
    replace_table(name, f"{table}\n\n*Measured by {source}.*")


def replace_table(name: str, text: str, root: Path = ROOT) -> None:
    place = re.compile(f"(<!-- table: {re.escape(name)} -->\n).*?(<!-- end of table -->)", re.S)
    manual = [*root.glob("*.md"), *root.glob("docs/*.md")]
    pages = [page for page in manual for _ in place.finditer(page.read_text("utf-8"))]
    if len(pages) != 1:
        sys.exit(f"the manual must have one place for the table '{name}', and has {len(pages)}")
    old = pages[0].read_text("utf-8")
    pages[0].write_text(place.sub(lambda at: f"{at[1]}\n{text}\n\n{at[2]}", old), "utf-8")


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ([str(cell).replace("|", r"\|") for cell in row] for row in [header, *rows])
    first, *rest = (f"| {' | '.join(cells)} |" for cells in lines)
    return "\n".join([first, "|---" * len(header) + "|", *rest])
