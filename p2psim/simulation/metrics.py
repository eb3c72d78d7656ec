"""The metrics of the simulated world, and the names that protocols may give their own."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from p2psim.core.errors import InputError, MetricNameError
from p2psim.core.metrics import Metric
from p2psim.core.names import is_word

MAX_NAMES = 1000
MAX_TABLES, MAX_COLUMNS = 20, 30
MAX_LOGGED_VALUES = 30_000_000  # in one table
_LONGEST_TABLE_NAME = 50  # as it names a file
PERCENTILES = (50, 90, 95, 99)

Summing = Literal["mean", "total"]
"""How a protocol's values under one name become its metric."""

CHURN = (
    Metric("churn.peers", "peers", "", "count", "Peers in the run."),
    Metric(
        "churn.availability",
        "share of time online",
        "%",
        "share",
        "The peers' time online over their observed time.",
    ),
)

OVERLAY = (
    Metric("overlay.shuffles", "gossip shuffles", "", "count", "Shuffles begun."),
    Metric("overlay.completed", "shuffles answered", "", "count", "Shuffles that got a reply."),
    Metric(
        "overlay.in_degree_mean",
        "mean in-degree",
        "",
        "count",
        "In how many online peers' views an online peer is. This and the next four are means "
        "over the snapshots.",
    ),
    Metric(
        "overlay.in_degree_std", "spread of the in-degree", "", "count", "Its standard deviation."
    ),
    Metric(
        "overlay.dead_links",
        "dead links in views",
        "%",
        "share",
        "Share of online peers' entries that name an offline or unreachable peer.",
    ),
    Metric(
        "overlay.largest_component",
        "largest component",
        "%",
        "share",
        "Share of online peers in the largest weakly connected part.",
    ),
    Metric(
        "overlay.clustering",
        "clustering",
        "%",
        "share",
        "Share of the ordered pairs of online peers in one view that are linked, over about "
        "1,000 views.",
    ),
)

LINKS = tuple(
    Metric(
        each.name.replace("overlay", "<protocol>.links"),
        each.label.replace(" in views", ""),
        each.unit,
        each.kind,
        f"As `{each.name}`, for the links that the protocol names.",
    )
    for each in OVERLAY[2:]
)

LEARNING = (
    Metric("prediction.trainings", "trainings", "", "count", "Times that a peer trained."),
    Metric(
        "prediction.histories_held",
        "histories held when training",
        "",
        "count",
        "The mean number of neighbours' histories in a training.",
    ),
    Metric(
        "prediction.untrained_share",
        "forecasts without a model",
        "%",
        "share",
        "Share of forecasts by peers with no model yet.",
    ),
    Metric(
        "prediction.watched_availability",
        "uptime of watched peers",
        "%",
        "share",
        "Mean uptime of the peers in watch lists.",
    ),
    Metric(
        "prediction.watched_bias",
        "excess uptime of watched peers",
        "",
        "number",
        "How far that is above the mean of all peers.",
    ),
)

PROBING = (
    Metric("probing.probes", "probes", "", "count", "Probes sent."),
    Metric(
        "probing.observed",
        "probes observed",
        "%",
        "share",
        "Share of the probes that a receiver saw, or knew to be lost.",
    ),
    Metric(
        "probing.pairs_observed",
        "probes observed by both of a pair",
        "%",
        "share",
        "The same, for both of a pair of receivers.",
    ),
    Metric(
        "probing.fewest_shared",
        "fewest probes shared by a pair",
        "",
        "count",
        "Probes that both observed, for the worst pair.",
    ),
)

TRAFFIC = (
    Metric("<part>.messages", "messages sent", "", "count", "Messages sent."),
    Metric(
        "<part>.delivered", "messages delivered", "", "count", "Those that reached a peer online."
    ),
    Metric(
        "<part>.lost",
        "messages lost",
        "",
        "count",
        "Those that a link dropped, or that reached a peer offline.",
    ),
    Metric("<part>.in_flight", "messages in flight", "", "count", "Those on their way at the end."),
    Metric("<part>.bytes", "bytes sent", "B", "count", "Their sizes, each with a 28-byte header."),
)

LOSSES = (
    Metric(
        "<part>.lost.on_link",
        "messages lost on a link",
        "",
        "count",
        "Those that a link lost at random, or that had no route. The four reasons are given "
        "on a network with rates, for all but the watch rounds.",
    ),
    Metric(
        "<part>.lost.in_buffer",
        "messages dropped by a buffer",
        "",
        "count",
        "Those that found a queue full.",
    ),
    Metric(
        "<part>.lost.sender_left",
        "messages lost with their sender",
        "",
        "count",
        "Those that had yet to leave, or to be sent again, when their sender left.",
    ),
    Metric(
        "<part>.lost.offline",
        "messages to offline peers",
        "",
        "count",
        "Those whose receiver was offline, or left before they were in.",
    ),
    Metric(
        "<part>.messages.resent",
        "messages sent again",
        "",
        "count",
        "Times that a reliable message was sent again. These count in `bytes`, and not in "
        "`messages`.",
    ),
)

QUEUES = (
    Metric(
        "network.<class>.<direction>.utilisation",
        "share of time busy",
        "%",
        "share",
        "Of a class's uplinks (`up`) or downlinks (`down`), while its peers were online.",
    ),
    Metric(
        "network.<class>.<direction>.wait",
        "wait in the queue",
        "s",
        "count",
        "The mean time until a message's turn came.",
    ),
    Metric(
        "network.<class>.<direction>.dropped",
        "messages dropped",
        "",
        "count",
        "Messages that found the queue full.",
    ),
    Metric(
        "network.busiest_link",
        "share of time that the busiest link is busy",
        "%",
        "share",
        "Of the links between routers that have a rate, in either direction.",
    ),
)


def agreed_unit(name: str, known: str, given: str) -> str:
    """One call is enough to give a metric its unit, but two must not differ."""
    if not isinstance(given, str):
        raise InputError(f"the unit of '{name}' must be text, such as 's', not {given!r}")
    if known and given and known != given:
        raise InputError(f"'{name}' has two units, '{known}' and '{given}'")
    return known or given


def check_table(
    name: str,
    columns: Sequence[str],
    known: Mapping[str, Sequence[str]],
    reserved: Collection[str] = (),
) -> None:
    """Refuse a row that does not fit the `known` tables' columns."""
    if not is_word(name) or len(name) > _LONGEST_TABLE_NAME:
        raise MetricNameError(f"a table's name is a few letters, digits, '-' and '_', not {name!r}")
    for column in set(columns).intersection(reserved):
        raise InputError(f"every row of '{name}' has a '{column}' already. Choose another name")
    if name in known and set(columns) != set(known[name]):
        given, usual = ", ".join(columns), ", ".join(known[name])
        raise InputError(f"this row has the columns ({given}), but '{name}' has ({usual})")
    if name not in known and (len(known) >= MAX_TABLES or len(columns) > MAX_COLUMNS):
        raise InputError(
            f"'{name}' is past the limit of {MAX_TABLES} tables of {MAX_COLUMNS} columns"
        )


def check_metric_name(name: str, taken: Collection[str]) -> None:
    """Refuse a name that a protocol, which has the `taken` ones, cannot give to a new metric."""
    if not is_word(name, also="."):
        raise MetricNameError(f"a metric's name is letters, digits, '.', '-' and '_', not {name!r}")
    if name in taken or any(metric.name == f"<part>.{name}" for metric in TRAFFIC + LOSSES):
        raise MetricNameError(f"the protocol has a metric '{name}' already. Choose another name")
    if len(taken) >= MAX_NAMES:
        raise InputError(f"'{name}' is past the limit of {MAX_NAMES:,} metrics a protocol")
