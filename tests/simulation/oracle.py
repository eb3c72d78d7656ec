"""The engine's world in plain SimPy: a timeout for each message and timer, and lists for the rest.

It shares only the table of routes with the engine.
"""

from collections import Counter, defaultdict

import simpy

from p2psim.core.draws import first_counter

MASK = 2**64 - 1
SECOND = 10**9
CHURN = -1  # before all else at an instant


def split_mix(counter):
    bits = counter * 0x9E3779B97F4A7C15 & MASK
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & MASK
    return bits ^ bits >> 31


class Stream:
    """One peer's random numbers."""

    def __init__(self, key, name):
        for letter in name:
            key = split_mix(key ^ ord(letter))
        self.counter = key >> 2

    def bits(self):
        self.counter += 1
        return split_mix(self.counter)

    def random(self):
        return (self.bits() >> 11) / 2**53

    def integers(self, bound):
        return self.bits() * bound >> 64

    def choice(self, items):
        return items[self.integers(len(items))]

    def sample_to_front(self, items, count):
        for front in range(min(count, len(items))):
            chosen = front + self.integers(len(items) - front)
            items[front], items[chosen] = items[chosen], items[front]
        return items[:count]


def transit(routes, sender, receiver, draw):
    """The delay in ns, or None."""
    if len(routes.latency):
        least, most, survival = routes.latency.tolist()
        return (
            int(least + (draw >> 32) / 2**32 * (most - least))
            if draw % 2**32 < survival * 2**32
            else None
        )
    first, last = routes.access[sender], routes.access[receiver]
    paths, router = routes.paths[last["router"]], first["router"]
    legs = first, paths[router], last
    if (
        draw % 2**32
        >= float(legs[0]["survival"] * legs[1]["survival"] * legs[2]["survival"]) * 2**32
    ):
        return None
    links = [first, last]
    while router != last["router"]:
        links.append(paths[router])
        router = paths[router]["router"]
    delay = sum(float(leg["propagation"]) for leg in legs)
    for link in links:
        for quantiles in routes.quantiles:
            draw = (draw * 6364136223846793005 + 1442695040888963407) & MASK
            if (index := (draw >> 32) * len(quantiles) >> 32) < len(quantiles) - 1:
                break
        delay += float(link["queueing"]) * float(quantiles[index])
    return int(delay)


class Oracle:
    """A protocol is a subclass with `on_join`, and perhaps `on_leave`."""

    def __init__(self, world, label):
        self.env, self.end, self.peers = simpy.Environment(), world.end, world.trace.peers
        self.routes = [(epoch.start, world.network.routes(epoch)) for epoch in world.network.epochs]
        key = first_counter(world.seed, label, "peers")
        self.random = [Stream(key, name) for name in world.trace.names]
        self.draws = first_counter(world.seed, label, "messages")
        self.online, self.sessions = [], [0] * self.peers
        self.counts = Counter()
        self.env.process(self.churn(world.trace.up))

    def run(self):
        self.env.run(self.end)
        return self

    @property
    def now(self):
        return float(self.env.now) / SECOND

    def churn(self, up):
        changes = defaultdict(list)
        for peer in range(self.peers):
            for time in up.edges[up.offsets[peer] : up.offsets[peer + 1]].tolist():
                changes[time].append(peer)
        for time in sorted(changes.keys() - {self.end}):
            instant = self.env.event()
            instant._ok, instant._value = True, None
            self.env.schedule(instant, CHURN, time - self.env.now)
            yield instant
            for peer in changes[time]:
                self.sessions[peer] += 1
                if peer in self.online:
                    self.online[self.online.index(peer)] = self.online[-1]
                    self.online.pop()
                else:
                    self.online.append(peer)
            for peer in changes[time]:
                (self.on_join if peer in self.online else self.on_leave)(peer)

    def on_leave(self, peer):
        pass

    def bootstrap(self, peer, count):
        return self.random[peer].sample_to_front([p for p in self.online if p != peer], count)

    def set_timer(self, peer, delay, action):
        """Returns a list. Emptying it cancels the timer."""
        session, armed = self.sessions[peer], [True] if peer in self.online else []
        timer = self.env.timeout(round(delay * SECOND))
        timer.callbacks.append(lambda _: armed and session == self.sessions[peer] and action())
        return armed

    def send(self, sender, receiver, size, action):
        def arrive(_):
            self.counts["in_flight"] -= 1
            self.counts["delivered" if receiver in self.online else "lost"] += 1
            if receiver in self.online:
                action()

        self.counts.update(messages=1, bytes=28 + size)
        self.draws += 1
        routes = [table for start, table in self.routes if start <= self.env.now][-1]
        delay = transit(routes, sender, receiver, split_mix(self.draws))
        self.counts["lost" if delay is None else "in_flight"] += 1
        if delay is not None:
            self.env.timeout(delay).callbacks.append(arrive)
