"""Results go to standard output; progress and messages go to standard error."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from p2psim.core.progress import Progress
from p2psim.core.time_left import TimeLeft


def say(message: str, style: str | None = None) -> None:
    """A message for the user. Brackets in it are text, not markup."""
    from rich.console import Console

    # Rich redirects sys.stderr while bars are shown, so that messages appear above them.
    Console(file=sys.stderr).out(message, style=style, highlight=False)


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"note: {note}", style="yellow")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table whose first column is a label and whose others are figures. Nothing is cut off."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(Text(title), justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar per stage on a terminal. Also when piped: the time left, and a word on compiling."""
    from rich import progress
    from rich.console import Console

    from p2psim.core.compiling import on_compiling

    console = Console(stderr=True)
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    tasks: dict[str, progress.TaskID] = {}
    time_left = TimeLeft(say)

    def show(stage: str, done: float, total: float) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total)
        time_left(stage, done, total)

    announced: set[str] = set()

    def announce(part: str) -> None:
        if part not in announced:
            say(
                f"Compiling {part}." + ("" if announced else " Later runs will find it in a cache.")
            )
            announced.add(part)

    with bars, on_compiling(announce, time_left.forget):
        yield show
