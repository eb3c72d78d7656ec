"""Gossip against textbook SimPy, and a user's SimPy protocol against bare SimPy.

python benchmarks/gossip.py
"""

import random
import time
from copy import deepcopy

import simpy
from processes import SCENARIOS
from tables import write_table

import p2psim

VIEW, SHUFFLE, PERIOD, MEAN_SESSION = 20, 8, 10, 1000


class BareNetwork:
    """SimPy as its tutorials teach it: a Store for each peer, and a process for each message."""

    def __init__(self, peers: int) -> None:
        self.env = simpy.Environment()
        self.inboxes = [simpy.Store(self.env) for _ in range(peers)]
        self.online = [True] * peers

    def send(self, receiver: int, message: object) -> None:
        self.env.process(self._carry(receiver, message))

    def _carry(self, receiver: int, message: object):
        yield self.env.timeout(random.uniform(0.01, 0.1))
        if self.online[receiver]:
            yield self.inboxes[receiver].put(message)


def textbook_cyclon(peers: int, duration: float) -> int:
    """The workload of gossip.yaml. Returns the number of shuffles."""
    network, shuffles = BareNetwork(peers), 0
    env = network.env

    def churn(peer):
        network.online[peer] = random.random() < 0.5
        while True:
            yield env.timeout(random.expovariate(1 / MEAN_SESSION))
            network.online[peer] = not network.online[peer]

    def sample(view, count):
        return {other: view[other] for other in random.sample(list(view), min(count, len(view)))}

    def shuffle(peer, view, sent):
        nonlocal shuffles
        yield env.timeout(random.uniform(0, PERIOD))
        while True:
            if network.online[peer]:
                shuffles += 1
                partner = min(view, key=view.get) if view else random.randrange(peers)
                view.pop(partner, None)
                offer = sample(view, SHUFFLE - 1)
                sent[:] = offer
                network.send(partner, (peer, offer | {peer: env.now}, False))
            yield env.timeout(PERIOD)

    def answer(peer, view, sent):
        while True:
            sender, entries, is_reply = yield network.inboxes[peer].get()
            if not is_reply:
                reply = sample(view, SHUFFLE)
                sent[:] = reply
                network.send(sender, (peer, reply, True))
            for other, stamp in entries.items():
                if other != peer and other not in view:
                    while len(view) >= VIEW and sent:
                        view.pop(sent.pop(), None)
                    if len(view) < VIEW:
                        view[other] = stamp

    for peer in range(peers):
        state = peer, dict.fromkeys(random.sample(range(peers), VIEW), 0.0), []
        for process in (churn(peer), shuffle(*state), answer(*state)):
            env.process(process)
    env.run(duration)
    return shuffles


def rate(work) -> float:
    """The best of three, in units of work a second."""
    rates = []
    for _ in range(3):
        began = time.perf_counter()
        rates.append(work() / (time.perf_counter() - began))
    return max(rates)


def row(workload: str, ours: float, theirs: float) -> list[str]:
    return [workload, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}"]


def against_textbook_simpy() -> list[str]:
    scenario, overrides = SCENARIOS / "gossip.yaml", ["churn.peers=10000"]
    ours = rate(lambda: p2psim.run(scenario, overrides).metrics["overlay.shuffles"])
    theirs = rate(lambda: textbook_cyclon(10_000, 200))
    return row("the built-in gossip among 10,000 peers, shuffles a second", ours, theirs)


CHATTERS, CHAT_TIME = 1000, 1000


def chat(peer):
    """A user's protocol: every period, ask another peer, and answer those that ask."""

    def ask():
        while True:
            peer.send(random.randrange(CHATTERS), ["question", peer.id], size=100)
            yield peer.sleep(PERIOD)

    peer.spawn(ask())
    while True:
        message = yield peer.receive()
        if message.payload[0] == "question":
            peer.send(message.sender, ["answer", peer.id], size=100)


def bare_chat() -> int:
    """The same, and quicker than the textbook: a callback for each message, not a process."""
    env, messages = simpy.Environment(), 0
    inboxes = [simpy.Store(env) for _ in range(CHATTERS)]

    def send(receiver, payload):
        nonlocal messages
        messages += 1
        arrival = env.timeout(random.uniform(0.01, 0.1), deepcopy(payload))
        arrival.callbacks.append(lambda event: inboxes[receiver].put(event.value))

    def ask(peer):
        while True:
            send(random.randrange(CHATTERS), ["question", peer])
            yield env.timeout(PERIOD)

    def answer(peer):
        while True:
            kind, sender = yield inboxes[peer].get()
            if kind == "question":
                send(sender, ["answer", peer])

    for peer in range(CHATTERS):
        env.process(ask(peer))
        env.process(answer(peer))
    env.run(CHAT_TIME)
    return messages


def against_bare_simpy() -> list[str]:
    scenario = {
        "duration": f"{CHAT_TIME}s",
        "churn": {"synthetic": "none", "peers": CHATTERS},
        "protocols": {"chat": {"code": f"{__file__}:chat"}},
    }
    ours, theirs = rate(lambda: p2psim.run(scenario).metrics["chat.messages"]), rate(bare_chat)
    return row("a user's generator among 1,000 peers, messages a second", ours, theirs)


if __name__ == "__main__":
    header = ["workload", "p2psim", "SimPy alone", "times faster"]
    write_table("simpy", header, [against_textbook_simpy(), against_bare_simpy()])
