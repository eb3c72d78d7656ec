"""Gossip averaging: once a period, each peer evens out its number with one of its neighbours."""

from p2psim.handlers import Duration, Int32, Message, Outcome, Peer, Timer, up_to


class Settings:
    neighbours: int = 20
    period: Duration = "1s"


class State:
    value: float
    neighbours: list[Int32] = up_to("neighbours")


class Tick(Timer):
    pass


class Offer(Message):
    value: float


class Taken(Message):
    amount: float  # the offering peer gives up as much, so the sum is kept


def on_join(peer: Peer) -> None:
    if not peer.state.neighbours:
        peer.state.value = peer.random.random()
        peer.state.neighbours = peer.bootstrap(peer.settings.neighbours)
    peer.set_timer(Tick(), peer.random.uniform(0, peer.settings.period))


def on_tick(peer: Peer, tick: Tick) -> None:
    peer.send(peer.random.choice(peer.state.neighbours), Offer(peer.state.value), size=8)
    peer.set_timer(tick, peer.settings.period)


def on_offer(peer: Peer, offer: Offer) -> None:
    amount = (offer.value - peer.state.value) / 2
    peer.state.value += amount
    peer.send(offer.sender, Taken(amount), size=8)


def on_taken(peer: Peer, taken: Taken) -> None:
    peer.state.value -= taken.amount


def summary(run: Outcome) -> dict[str, float]:
    return {"spread": run.states.value.max() - run.states.value.min()}


def deviation(run: Outcome) -> None:
    """An observer: how far the online peers are from agreeing."""
    run.record("standard_deviation", run.states.value[run.online].std())
