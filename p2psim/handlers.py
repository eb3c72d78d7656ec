"""What a protocol of handlers imports. docs/handlers.md describes each name."""

from typing import TYPE_CHECKING, Any

from p2psim.core.settings import Count, Whole
from p2psim.simulation.handlers.declarations import (
    Array,
    Int8,
    Int16,
    Int32,
    Message,
    Timer,
    Workload,
    array_of,
    up_to,
)

if TYPE_CHECKING:
    from p2psim.simulation.handlers.peer import Peer
    from p2psim.simulation.measuring.outcome import Outcome

    # These are written as text and read as numbers, which no one type says.
    type Duration = Any
    type PositiveDuration = Any
    type Share = Any
    type Size = Any
else:
    from p2psim.core.settings import Duration, PositiveDuration, Share, Size

    # Only annotations use these. The classes themselves would load Numba, and slow `check`.
    Peer = Outcome = Any

__all__ = [
    "Array",
    "Count",
    "Duration",
    "Int8",
    "Int16",
    "Int32",
    "Message",
    "Outcome",
    "Peer",
    "PositiveDuration",
    "Share",
    "Size",
    "Timer",
    "Whole",
    "Workload",
    "array_of",
    "up_to",
]
