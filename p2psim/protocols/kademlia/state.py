"""Kademlia's settings, and what each peer knows."""

from enum import IntEnum
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from p2psim.handlers import (
    Array,
    Count,
    Int16,
    Int32,
    PositiveDuration,
    Size,
    Whole,
    array_of,
    up_to,
)

ID_BITS = 62  # of `peer.hash`, which gives peers their node IDs and records their keys
MAX_BUCKETS = 24  # the last one covers all that is closer still
OUTLOOK_STEPS = 8  # a candidate holder gives its chance of being online at so many times


class Settings:
    k: Annotated[int, Field(ge=1, le=1000)] = 20  # contacts in a bucket, a reply and a result
    alpha: Count = 3  # requests that a lookup has in flight
    timeout: PositiveDuration = "10s"  # of a request
    refresh: PositiveDuration = "10min"  # a bucket that has had no lookup for so long gets one
    tables: Literal["full", "empty"] = "full"  # of the peers that are online at the start
    concurrency: Count = 8  # lookups, puts and gets that one peer runs at once

    lookups: Whole = 1000  # in all, each of a random key
    records: Whole = 0  # in all, each put by a random peer
    gets: Whole = lambda settings: 10 * settings.records  # type: ignore[assignment]

    size: Size = "1kB"  # of a record's value
    copies: Count = lambda settings: settings.k  # type: ignore[assignment]
    holders: Literal["distance", "uptime", "forecast"] = "distance"  # what they are chosen by
    candidates: Count = 10  # the closest peers, among which uptime or a forecast chooses
    republish: PositiveDuration = "22h"  # by its publisher, which renews the record
    replicate: PositiveDuration = "1h"  # by a holder, which does not
    expiry: PositiveDuration = "48h"
    capacity: Count = 1024  # records that a peer holds; and again, that it republishes


def check_settings(settings: Settings) -> None:
    if settings.copies > settings.k:
        raise ValueError(f"copies cannot be more than k, which is {settings.k}")
    if settings.gets and not settings.records:
        raise ValueError("gets needs some records to get")


class Bucket:
    """Bucket i holds peers whose IDs share exactly i leading bits with this peer's."""

    contacts: list[Int32] = up_to("k")  # the least recently seen comes first
    refresh_at: float
    is_pinging: bool


class Policy(IntEnum):
    DISTANCE = 0
    UPTIME = 1
    FORECAST = 2


class Record(NamedTuple):
    """It says how its publisher wants it held, so that its holders can do the same."""

    number: int
    expires: float
    due: float  # when the peer that has it will put it again
    copies: Int32
    policy: Int32


class Status(IntEnum):
    HEARD_OF = 0
    ASKED = 1
    ANSWERED = 2
    FAILED = 3


class Candidate(NamedTuple):
    peer: Int32
    hop: Int16  # 1 if it is from this peer's own table, 2 if one of those named it, and so on
    status: Int16


class Purpose(IntEnum):
    IDLE = 0
    LOOKUP = 1
    GET = 2
    PUT = 3
    REFRESH = 4
    REPUBLISH = 5


class Task(NamedTuple):
    """Why a lookup is made, and for which key."""

    purpose: Purpose
    target: int
    began: float
    number: int  # of the workload's lookup, or of the record


def most_candidates(settings: Any) -> int:
    return 0 if settings.holders == "distance" else int(settings.k)


class Lookup:
    """A slot for one lookup. The first slot is for maintenance, and the rest for the workload."""

    slot: int
    serial: int  # changes when a lookup ends, so that late replies can be told apart
    task: Task
    requests: int
    timeouts: int
    hops: int
    is_found: bool
    in_flight: list[Int32] = up_to("alpha")
    shortlist: list[Candidate] = up_to(lambda settings: 4 * settings.k + 16)  # the closest first

    # A put goes on to choose the record's holders.
    record: Record
    unanswered: int
    outlooks: Array[float] = array_of(most_candidates, OUTLOOK_STEPS)


def most_records(settings: Any) -> int:
    return int(min(settings.records, settings.capacity))


class State:
    node_id: int
    depth: int  # the index of the last bucket in use, whose range holds the peer's own ID
    maintenance_at: float
    maintenance_timer: int
    closest: list[Int32] = up_to("k")  # room for the result of `table.closest`
    buckets: Array[Bucket] = array_of(MAX_BUCKETS)
    lookups: Array[Lookup] = array_of(lambda settings: 1 + settings.concurrency)
    held: list[Record] = up_to(most_records)
    published: list[Record] = up_to(most_records)
