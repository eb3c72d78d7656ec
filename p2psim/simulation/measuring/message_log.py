"""What became of the messages that chosen peers sent or were sent, as the table `messages`."""

from typing import Any

import numpy as np
import pandas as pd

from p2psim.core.errors import InputError, SettingError
from p2psim.core.progress import Progress
from p2psim.core.units import SECOND, nanoseconds
from p2psim.simulation import traffic
from p2psim.simulation.engine.accounts import log_send
from p2psim.simulation.engine.addresses import address_of
from p2psim.simulation.engine.records import LOGGED_MESSAGE, MESSAGE_LOG
from p2psim.simulation.part import Findings, Part
from p2psim.simulation.peer_numbers import peer_numbers
from p2psim.simulation.settings import MessageLogSettings
from p2psim.traces.trace import Trace

_REASONS = {
    traffic.DELIVERED: "",
    traffic.ON_LINK: "on_link",
    traffic.IN_BUFFER: "in_buffer",
    traffic.SENDER_LEFT: "sender_left",
    traffic.OFFLINE: "offline",
    traffic.NOT_RUNNING: "not_running",
}
_COLUMNS = ["time", "event", "protocol", "kind", "message", "sender", "receiver", "size", "reason"]


class ProtocolLog:
    """One protocol's part of the log. The engine writes it by its address, and SimPy by methods."""

    def __init__(self, record: Any, kinds: list[str]) -> None:
        self._record, self._kinds = record, kinds
        self._rows: Any = np.zeros(record["limit"][0], LOGGED_MESSAGE)
        record["rows"] = address_of(self._rows)
        self.address = address_of(record)

    @property
    def wanted(self) -> int:
        """How many messages were of the chosen peers and times, those past the limit included."""
        return int(self._record["wanted"][0])

    def send(self, now: int, sender: int, receiver: int, kind: str, size: int) -> int:
        """The message's number, or 0 if it is left out."""
        number = log_send(self.address, now, sender, receiver, 0, size)
        self.name(number, kind)
        return number

    def name(self, number: int, kind: str) -> None:
        """Say which kind of message it was, where the engine cannot know."""
        if 0 < number <= len(self._rows):
            if kind not in self._kinds:
                self._kinds.append(kind)
            self._rows["kind"][number - 1] = self._kinds.index(kind)

    def end(self, number: int, now: int, fate: int) -> None:
        self._rows["ended"][number - 1], self._rows["fate"][number - 1] = now, fate

    def messages(self) -> pd.DataFrame:
        table = pd.DataFrame(self._rows[: self.wanted])
        return table.assign(kind=np.array(self._kinds, object)[table["kind"]])


class MessageLog(Part):
    def __init__(self, settings: MessageLogSettings, trace: Trace) -> None:
        self._settings = settings
        self._logs: dict[str, ProtocolLog] = {}
        self._is_chosen = np.full(trace.peers + 1, not settings.peers)
        try:
            self._is_chosen[peer_numbers(settings.peers, trace)] = True
        except InputError as error:
            raise SettingError("message_log.peers", str(error)) from None
        self._end = trace.span if settings.end is None else nanoseconds(settings.end)

    def open(self, label: str, kinds: list[str]) -> ProtocolLog | None:
        """`kinds` are the names of the protocol's kinds of event, by number."""
        if label not in (self._settings.protocols or [label] * (label != "overlay")):
            return None
        record = np.zeros(1, MESSAGE_LOG)
        record["is_chosen"], record["limit"] = address_of(self._is_chosen), self._settings.limit
        record["start"], record["end"] = nanoseconds(self._settings.start), self._end
        return self._logs.setdefault(label, ProtocolLog(record, kinds))

    def finish(self, findings: Findings, progress: Progress) -> None:
        findings.tables["messages"] = self.table()
        wanted, limit = sum(log.wanted for log in self._logs.values()), self._settings.limit
        if wanted > limit:
            findings.notes.append(
                f"The message log holds the first {limit:,} of {wanted:,} messages. "
                "Choose fewer peers or a shorter time, or raise `message_log.limit`."
            )

    def table(self) -> pd.DataFrame:
        """A row for each send, and one for each end. The engine must be caught up."""
        if not self._logs:
            return pd.DataFrame(columns=_COLUMNS)
        each = [log.messages().assign(protocol=label) for label, log in self._logs.items()]
        sent = pd.concat(each).sort_values("sent", kind="stable").head(self._settings.limit)
        sent["message"] = np.arange(len(sent))
        ended = sent[sent["fate"] > 0]
        ends = ended.assign(
            time=ended["ended"],
            event=np.where(ended["fate"] == traffic.DELIVERED, "arrive", "drop"),
            reason=ended["fate"].map(_REASONS),
        )
        events = pd.concat([sent.assign(time=sent["sent"], event="send", reason=""), ends])
        events = events.sort_values(["time", "message"], kind="stable", ignore_index=True)
        return events.assign(time=events["time"] / SECOND)[_COLUMNS]
