"""Kademlia with records of many kinds at once, for kademlia_holders.py.

One network then serves every combination of policy, copies and period, which costs far less than
a network for each. Only the workload differs from the built-in's. A record is put once, and is
asked for only within its period: that is one round in the life of a record whose publisher puts
it again each period, with no help from the copies of earlier rounds.
"""

from p2psim.handlers import Count
from p2psim.protocols import kademlia
from p2psim.protocols.kademlia import tasks
from p2psim.protocols.kademlia.state import Policy, Record

globals().update({name: value for name, value in vars(kademlia).items() if name[0] != "_"})

PERIODS = (3600.0, 6 * 3600.0, 22 * 3600.0)  # the paper's, one between, and libp2p's
COPIES = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20)
POLICIES = (Policy.FORECAST.value, Policy.UPTIME.value, Policy.DISTANCE.value)
GRACE = 120.0  # s; so that a record does not expire during a get that began in time


class Settings(kademlia.Settings):
    policies: Count = len(POLICIES)  # the first so many


def kind_of(number, policies):
    """A record's period, copies and policy."""
    rest, period = divmod(number, len(PERIODS))
    rest, copies = divmod(rest, len(COPIES))
    return PERIODS[period], COPIES[copies], POLICIES[rest % policies]


def on_put(peer, job):
    period, copies, policy = kind_of(job.number, peer.settings.policies)
    tasks.put(peer, Record(job.number, peer.now + period + GRACE, 0.0, copies, policy))


def on_get(peer, job):
    """For a record whose age is anything up to its period."""
    period = job.number % len(PERIODS)
    per_second = peer.settings.records / (peer.duration - peer.start)
    put_at = peer.now - peer.random.uniform(0, PERIODS[period])
    number = int((put_at - peer.start) * per_second)
    if number >= 0:
        tasks.get(peer, number - number % len(PERIODS) + period)
