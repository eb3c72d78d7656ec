"""Reading which peers a user means."""

import numbers
from typing import Any

import numpy as np

from p2psim.core.arrays import Ints
from p2psim.core.errors import InputError
from p2psim.traces.trace import Trace


def peer_numbers(peers: Any, trace: Trace) -> Ints:
    """Ascending, from one peer or several, by number or name, or from a flag for each peer."""
    listed: list[Any] = [peers] if isinstance(peers, str | numbers.Number) else list(peers)
    if listed and all(isinstance(each, bool | np.bool_) for each in listed):
        if len(listed) != trace.peers:
            raise InputError(f"there are {len(listed):,} flags for {trace.peers:,} peers")
        return np.flatnonzero(listed)
    has_names = any(isinstance(each, str) for each in listed)
    by_name = {name: number for number, name in enumerate(trace.names if has_names else ())}
    for each in listed:
        if isinstance(each, str) and each not in by_name:
            raise InputError(f"no peer is named '{each}'. The first is '{trace.names[0]}'")
        if each not in by_name and not (
            isinstance(each, int | np.integer) and 0 <= each < trace.peers
        ):
            raise InputError(f"there is no peer {each}. They are 0 to {trace.peers - 1}")
    return np.unique(np.array([by_name.get(each, each) for each in listed], np.int64))
