"""Keys and metrics in the words that a figure's reader would use."""

import re
from collections.abc import Collection, Iterable

from p2psim.simulation.settings import BUILT_IN_LABELS
from p2psim.store.metric_names import name_parts
from p2psim.store.metrics import declaration

# Keys that do not read well as they are.
_KEYS = {
    "churn.peers": "peers",
    "churn.synthetic": "churn",
    "churn.trace": "trace",
    "network.latency": "one-way latency",
    "network.loss": "loss on a link",
    "network.bandwidth": "bandwidth",
    "network.bandwidth.up": "uplink rate",
    "network.bandwidth.down": "downlink rate",
    "network.routers": "routers",
    "overlay.protocol": "overlay",
    "overlay.view": "view size",
    "overlay.shuffle": "shuffle length",
    "overlay.period": "gossip period",
    "prediction.neighbours": "neighbours watched",
    "prediction.train": "training period",
    "probing.probes": "probes",
    "probing.receivers": "receivers",
    "warmup": "warm-up",
}
_OF_EVENT = {"leave": "peers that leave", "join": "peers that join", "at": "time of the event"}
_EVENT = re.compile(rf"churn\.events\.(\d+)\.({'|'.join(_OF_EVENT)})")


def spaced(name: str) -> str:
    return name.replace(".", " ").replace("_", " ")


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def key_words(key: str, keys: Iterable[str]) -> str:
    """A protocol's setting goes without the protocol's label, unless two of the `keys` need it."""
    if key in _KEYS:
        return _KEYS[key]
    if event := _EVENT.fullmatch(key):
        alike = [other for other in keys if _EVENT.fullmatch(other) and other.endswith(event[2])]
        number = f" (event {int(event[1]) + 1})" if len(alike) > 1 else ""
        return _OF_EVENT[event[2]] + number
    section, _, inner = key.partition(".")
    if section != "protocols":
        return spaced(key.removeprefix("prediction.predictors."))
    setting = inner.partition(".")[2]
    alike = [other for other in keys if other.split(".", 2)[::2] == [section, setting]]
    is_clear = setting and len(alike) < 2
    return spaced(setting.removeprefix("roles.") if is_clear else inner)


def metric_words(name: str, names: Collection[str] = ()) -> str:
    """As in `95th percentile of latency`, among the other `names` of the same results."""
    if metric := declaration(name):
        owners = {each.partition(".")[0] for each in filter(metric.declares, names)} - set(
            BUILT_IN_LABELS
        )
        is_only_protocol = metric.name.startswith("<") and owners == {name.partition(".")[0]}
        return metric.label if is_only_protocol else metric.label_for(name)
    base, _, group, percentile = name_parts(name)
    own = base.partition(".")[2]
    is_shared = any(other != base and other.partition(".")[2] == own for other in names)
    words = spaced(base if is_shared or not own else own)
    if percentile:
        words = (
            f"median {words}"
            if percentile == "p50"
            else f"{percentile[1:]}th percentile of {words}"
        )
    return f"{words}, {spaced(group)}" if group else words
