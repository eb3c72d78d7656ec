"""The ports of a network: making them from the settings, and reporting their use."""

from typing import Any

import numpy as np
import pandas as pd

from p2psim.core.arrays import Floats, Ints
from p2psim.core.errors import SettingError
from p2psim.core.shares import deal
from p2psim.core.streams import stream
from p2psim.core.units import SECOND
from p2psim.simulation.engine.addresses import aligned_bytes
from p2psim.simulation.network.bandwidth_settings import BufferSize, class_names, class_shares
from p2psim.simulation.network.links import MILLISECOND, Network
from p2psim.simulation.network.ports import (
    DOWNLINK,
    NO_PORT,
    OPEN_FOR_GOOD,
    PORT,
    PORT_GROUP,
    UPLINK,
)
from p2psim.simulation.network.settings import NetworkSettings
from p2psim.simulation.part import Findings
from p2psim.traces.intervals import totals
from p2psim.traces.trace import Trace

_DIRECTIONS = ("up", "down")


class Queues:
    """Ports are grouped: each class's uplinks and downlinks, the prober's, a rated link's two."""

    def __init__(
        self, settings: NetworkSettings, network: Network, trace: Trace, seed: int
    ) -> None:
        self._network, self._trace = network, trace
        classes = list(settings.bandwidth)
        self.classes = class_names(settings.bandwidth) if classes else ["all"]
        shares = class_shares(settings.bandwidth) or [1]
        self.class_of = deal(shares, trace.peers, stream(seed, "network", "classes"))
        self.has_host_ports = bool(classes)
        if classes:  # the prober is a server, with the best of the hosts' rates
            fastest = {way: max(getattr(each, way) for each in classes) for way in _DIRECTIONS}
            classes.append(classes[0].model_copy(update=fastest))
        self._rated = _rated_links(settings, network)
        self.exist = bool(classes or self._rated)

        rates = [(getattr(each, way), each.buffer) for each in classes for way in _DIRECTIONS]
        rates += [each for each in self._rated.values() for _ in range(2)]
        self.groups: Any = np.zeros(len(rates), PORT_GROUP)
        self.groups["byte_time"] = [8 * SECOND / rate for rate, _ in rates]
        self.groups["buffer"] = [buffer.nanoseconds(rate) for rate, buffer in rates]

        hosts = np.append(self.class_of, len(classes) - 1) if classes else np.zeros(0, np.int64)
        self._first_link_port = 2 * len(hosts)
        self.ports: Any = aligned_bytes(2 * (len(hosts) + len(self._rated)) * PORT.itemsize).view(
            PORT
        )
        self.ports["group"][: 2 * len(hosts)] = (2 * hosts[:, None] + [UPLINK, DOWNLINK]).ravel()
        self.ports["group"][2 * len(hosts) :] = range(2 * len(classes), len(rates))
        self.ports["closes_at"][2 * trace.peers if classes else 0 :] = OPEN_FOR_GOOD

        self.link_ports = np.full(
            (len(network.routers) if self._rated else 0,) * 2, NO_PORT, np.int32
        )
        """(routers, routers): the port from one to the next. It is empty if no link has a rate."""
        for port, (first, second) in enumerate(self._link_ends(), self._first_link_port):
            self.link_ports[first, second] = port

    def retrace(self, trace: Trace, now: int, leaves_at: Ints) -> None:
        """The trace has changed, and each peer's session, if any, now ends at these times."""
        self._trace = trace
        if self.has_host_ports:
            ports = self.ports[: 2 * trace.peers]
            ports["closes_at"] = np.where(leaves_at < trace.span, leaves_at, OPEN_FOR_GOOD).repeat(
                2
            )
            cut = np.maximum(ports["free_at"] - np.maximum(ports["closes_at"], now), 0)
            ports["free_at"] -= cut
            self.groups["busy"] -= np.bincount(ports["group"], cut, len(self.groups))

    def report(self, findings: Findings) -> None:
        """Add the table `queues`, and the metrics of each class."""
        if not self.exist:
            return
        end, routers = self._trace.span, self._network.routers
        online = np.bincount(self.class_of, totals(self._trace.up), len(self.classes))
        peers = np.bincount(self.class_of, minlength=len(self.classes))
        past_the_end = np.maximum(self.ports["free_at"] - end, 0)
        busy = self.groups["busy"] - np.bincount(
            self.ports["group"], past_the_end, len(self.groups)
        )
        rows = [
            {
                "kind": way,
                "name": name,
                "peers": peers[index],
                **self._use(2 * index + side, busy, online[index]),
            }
            for index, name in enumerate(self.classes if self.has_host_ports else [])
            for side, way in enumerate(_DIRECTIONS)
        ]
        for row in rows:
            for figure, scale in ("utilisation", 1), ("wait", MILLISECOND / SECOND), ("dropped", 1):
                if not np.isnan(row[figure]):
                    name = f"network.{row['name']}.{row['kind']}.{figure}"
                    findings.metrics[name] = row[figure] * scale
        links = [
            {"kind": "link", "name": routers[first], "to": routers[second]}
            | self._use(self.ports["group"][port], busy, end)
            for port, (first, second) in enumerate(self._link_ends(), self._first_link_port)
        ]
        if links:
            findings.metrics["network.busiest_link"] = max(
                float(row["utilisation"]) for row in links
            )
        columns = [
            "kind",
            "name",
            "to",
            "peers",
            "rate",
            "utilisation",
            "wait",
            "messages",
            "dropped",
        ]
        findings.tables["queues"] = pd.DataFrame(rows + links, columns=columns).astype(
            {"peers": "Int64"}
        )
        if dropped := int(self.groups["dropped"].sum()):
            findings.notes.append(f"Full buffers dropped {dropped:,} messages: see queues.csv.")

    def _link_ends(self) -> list[tuple[int, int]]:
        """In the order of their ports."""
        ends = (self._network.ends[link] for link in self._rated)
        return [pair for first, second in ends for pair in ((first, second), (second, first))]

    def _use(self, index: int, busy: Floats, open_time: float) -> dict[str, float]:
        """A group's rate in bits a second, its share of time busy, and its mean wait in ms."""
        group = self.groups[index]
        return {
            "rate": round(8 * SECOND / group["byte_time"]),
            "utilisation": busy[index] / open_time if open_time else np.nan,
            "wait": group["waited"] / group["messages"] / MILLISECOND
            if group["messages"]
            else np.nan,
            "messages": int(group["messages"]),
            "dropped": int(group["dropped"]),
        }


def _rated_links(
    settings: NetworkSettings, network: Network
) -> dict[int, tuple[float, BufferSize]]:
    rates: Floats = np.full(len(network.ends), np.nan)
    if settings.link_rate == "topology":
        rates = network.stated_rates
        if np.isnan(rates).all():
            raise SettingError("network.link_rate", "the topology gives no link a rate")
    elif settings.link_rate is not None:
        rates[:] = float(settings.link_rate)
    rated = {int(link): (rates[link], settings.link_buffer) for link in np.flatnonzero(rates > 0)}
    for each in settings.links:
        link = network.find_link(each.between, "network.links")
        rated[link] = each.rate, settings.link_buffer if each.buffer is None else each.buffer
    return rated
