"""scenarios/averaging.py as a SimPy protocol, for handlers.py and simpy_speed.py."""

PEERS = 10_000


def averaging(peer, neighbours=20, period=1.0):
    state, others = peer.state, peer.random.integers(PEERS, size=neighbours).tolist()
    state["value"] = peer.random.random()

    def offer():
        yield peer.sleep(peer.random.uniform(0, period))
        while True:
            peer.send(others[peer.random.integers(neighbours)], ("offer", state["value"]), size=8)
            yield peer.sleep(period)

    peer.spawn(offer())
    while True:
        message = yield peer.receive()
        kind, number = message.payload
        if kind == "offer":
            amount = (number - state["value"]) / 2
            state["value"] += amount
            peer.send(message.sender, ("taken", amount), size=8)
        else:
            state["value"] -= number


def with_dicts(peer, neighbours=20, period=1.0):
    """The same, with a payload that has to be copied: a dict that holds a list of peers."""
    state, others = peer.state, peer.random.integers(PEERS, size=neighbours).tolist()
    state["value"] = peer.random.random()

    def offer():
        yield peer.sleep(peer.random.uniform(0, period))
        while True:
            payload = {"offer": state["value"], "peers": others[:8]}
            peer.send(others[peer.random.integers(neighbours)], payload, size=40)
            yield peer.sleep(period)

    peer.spawn(offer())
    while True:
        message = yield peer.receive()
        if "offer" in message.payload:
            amount = (message.payload["offer"] - state["value"]) / 2
            state["value"] += amount
            peer.send(message.sender, {"taken": amount, "peers": others[:8]}, size=40)
        else:
            state["value"] -= message.payload["taken"]


def with_calls(peer, neighbours=20, period=1.0):
    state, others = peer.state, peer.random.integers(PEERS, size=neighbours).tolist()
    state["value"] = peer.random.random()

    @peer.on("offer")
    def take(request):
        amount = (request.payload - state["value"]) / 2
        state["value"] += amount
        request.reply(amount, size=8)

    def offer():
        other = others[peer.random.integers(neighbours)]
        if reply := (yield peer.call(other, "offer", state["value"], size=8, timeout=period)):
            state["value"] -= reply.payload

    yield peer.every(period, offer)
