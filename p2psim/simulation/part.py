"""The one way in which a part of the model joins a run."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from p2psim.core.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

NEVER = 1 << 63


@dataclass
class Findings:
    """What the parts of a run have measured. In tables, times are seconds and delays are ms."""

    metrics: dict[str, float] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add_rows(self, name: str, *tables: pd.DataFrame) -> None:
        """Add to a table that several parts share. With no rows at all, there is no such table."""
        import pandas as pd

        if parts := [
            each for each in (self.tables.get(name), *tables) if each is not None and len(each)
        ]:
            self.tables[name] = pd.concat(parts, ignore_index=True)


class Part:
    """Made from the world and its own settings, when it also starts any processes of its own.

    It overrides the methods that it needs. Each peer's process calls the first three, and times
    are nanoseconds.
    """

    def peer_joined(self, peer: int) -> int:
        """Returns when `peer_woke` is to be called, unless the peer leaves first."""
        return NEVER

    def peer_woke(self, peer: int) -> int:
        """Returns when this is to be called again."""
        return NEVER

    def peer_left(self, peer: int) -> None:
        pass

    def finish(self, findings: Findings, progress: Progress) -> None:
        """The run is over: add this part's metrics, tables and notes."""
