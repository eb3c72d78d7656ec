"""How long jobs tell their caller where they are."""

from collections.abc import Callable

type Progress = Callable[[str, float, float], None]
"""Called with a stage's name, the work done, and the work in all."""

COMPILING = "Compiling. This takes seconds for a protocol, and up to a minute the first time."


def no_progress(stage: str, done: float, total: float) -> None:
    """Ignore the news."""
