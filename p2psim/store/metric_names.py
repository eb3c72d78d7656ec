"""The parts of a recorded value's metrics: `dht.latency.region.Europe.p95` has all of them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

SPLITS = ("region", "class", "role")
PERCENTILES = ("p50", "p90", "p95", "p99")

_NAME = re.compile(
    rf"(?P<base>[^.]+\..+?)(?:\.(?P<split>{'|'.join(SPLITS)})\.(?P<group>[^.]+))?"
    rf"(?:\.(?P<percentile>{'|'.join(PERCENTILES)}))?"
)


class NameParts(NamedTuple):
    """Those that a name lacks are empty."""

    base: str
    split: str = ""
    group: str = ""
    percentile: str = ""


def name_parts(name: str) -> NameParts:
    found = _NAME.fullmatch(name)
    return NameParts(**found.groupdict("")) if found else NameParts(name)


def given_unit(name: str, units: Mapping[str, str]) -> str:
    """The unit that a protocol gave to this metric, or to the one that it is a part of."""
    return units.get(name) or units.get(name_parts(name).base, "")
