"""A peer, as its handlers see it.

These methods run as they are in plain mode, and are compiled otherwise. Each mode supplies the
attributes, and the few methods that depend on the protocol's own classes.
"""

from typing import Any

from p2psim.core.units import SECOND
from p2psim.simulation.engine import hashes, services
from p2psim.simulation.handlers.declarations import Message, Timer
from p2psim.simulation.handlers.randomness import Random
from p2psim.simulation.handlers.tables import FIRST_VALUE_WORD


class Peer:
    """All that a protocol can know and do. Peers are numbered from 0, and times are seconds."""

    id: int
    population: int
    """The number of peers, online or not."""
    state: Any
    """This peer's `State`, which is kept while it is offline."""
    settings: Any
    random: Random

    _protocol: int  # the address of its PROTOCOL record
    _nanoseconds: int
    _warmup: int
    _start: int
    _end: int
    _salt: int
    _last_handle: int

    @property
    def now(self) -> float:
        return float(self._nanoseconds) / SECOND

    @property
    def warmup(self) -> float:
        """The time from which what is recorded counts."""
        return float(self._warmup) / SECOND

    @property
    def start(self) -> float:
        """The time at which the protocol begins."""
        return float(self._start) / SECOND

    @property
    def duration(self) -> float:
        """The time at which the run ends."""
        return float(self._end) / SECOND

    @property
    def view(self) -> list[int]:
        """A copy of the gossip view. Some of its peers may be offline."""
        return self._peers_at(services.copy_view(self._protocol))

    @property
    def region(self) -> int:
        """The number of its row in the table of latencies, or 0."""
        return services.region(self._protocol)

    @property
    def uptime(self) -> float:
        """The share of this peer's own samples so far at which it was online."""
        return services.uptime(self._protocol)

    def send(self, receiver: int, message: Message, size: int = 0, reliable: bool = False) -> None:
        """Send a copy of the message, counted as `size` bytes and a header.

        It may be lost or overtaken, unless it is `reliable`.
        """
        kind = self._message_kind(message)
        self._fill(services.send(self._protocol, kind, receiver, size, reliable), message)

    def set_timer(self, timer: Timer, delay: float) -> int:
        """Returns a handle for `cancel_timer`. The timer dies if the peer leaves first."""
        self.notify(self.id, timer, delay)
        return self._last_handle

    def notify(self, other: int, timer: Timer, delay: float) -> None:
        """Set a timer on another peer, if that one is online. Nothing crosses the network."""
        self._fill(services.set_timer(self._protocol, self._timer_kind(timer), other, delay), timer)

    def cancel_timer(self, handle: int) -> None:
        """Nothing happens if the timer is gone already, or if the handle is 0."""
        services.cancel_timer(self._protocol, handle)

    def bootstrap(self, count: int = 1) -> list[int]:
        """That many distinct other peers that are online now, or all if there are fewer."""
        return self._peers_at(services.bootstrap(self._protocol, count))

    def hash(self, number: int) -> int:
        """62 random bits, which depend only on the number and the seed: all peers get the same."""
        return hashes.salted_hash(self._salt, self.random._whole(number))

    def bootstrap_between(self, low: int, high: int, count: int = 1) -> list[int]:
        """As `bootstrap`, of the peers for which `low <= hash(other) < high`."""
        return self._peers_at(hashes.bootstrap_between(self._protocol, low, high, count))

    def record(self, name: str, value: float, unit: str = "") -> None:
        """Note a value. `<protocol>.<name>` is the mean of all peers', and has percentiles."""
        services.record(self._protocol, self._metric(name), value)

    def count(self, name: str, amount: float = 1, unit: str = "") -> None:
        """Add to the metric `<protocol>.<name>`, which is the total over all peers."""
        services.record(self._protocol, self._metric(name), amount)

    def log(self, table: str, /, **columns: float) -> None:
        """Add a row, with the time and this peer, to the table `<protocol>.<table>`."""
        raise NotImplementedError

    def _log(self, table: str, names: str, values: tuple[float, ...]) -> None:
        """`names` are the columns of the values, with commas between."""
        words = FIRST_VALUE_WORD + len(values)
        row = services.new_row(self._protocol, self._table(table), words)
        self._fill_row(row, table, names, values)

    def forecast(self, time: float) -> float:
        """The chance that this peer is up so long from now, by its own latest model."""
        return services.forecast(self._protocol, time)

    def _message_kind(self, message: Any) -> int:
        raise NotImplementedError

    def _timer_kind(self, timer: Any) -> int:
        raise NotImplementedError

    def _metric(self, name: str) -> int:
        raise NotImplementedError

    def _table(self, name: str) -> int:
        raise NotImplementedError

    def _fill_row(self, row: int, table: str, names: str, values: tuple[float, ...]) -> None:
        raise NotImplementedError

    def _fill(self, envelope: int, event: Any) -> None:
        """Copy the fields of a message or a timer into its envelope."""
        raise NotImplementedError

    def _peers_at(self, address: int) -> list[int]:
        """The full list of int64 that a service has made."""
        raise NotImplementedError
