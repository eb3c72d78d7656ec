"""Gossip learning: peers fit a logistic model together, and no example leaves its owner.

Once a period, each peer sends its model to a random neighbour. The neighbour averages it with its
own, and takes a gradient step on its one example. After Ormándi, Hegedűs and Jelasity, "Gossip
learning with linear models on fully distributed data" (2013).
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from p2psim.handlers import Array, Message, Outcome, Peer, PositiveDuration, Timer, array_of

# The task: a label is -1 or 1, and its features are standard normal around label * CENTRE.
# The centres lie 2 from the best boundary, so even that gets 2.3% of the labels wrong.
FEATURES = 20
CENTRE = np.full(FEATURES, 2 / np.sqrt(FEATURES))

# Examples that no peer learns from. They are the same in every run.
TEST_LABELS = np.resize([-1.0, 1.0], 2000)
TEST_NOISE = np.random.default_rng(0).normal(size=(len(TEST_LABELS), FEATURES))
TEST_FEATURES = np.outer(TEST_LABELS, CENTRE) + TEST_NOISE


class Settings:
    period: PositiveDuration = "10min"
    regularisation: Annotated[float, Field(gt=0)] = 0.01
    merge: bool = True  # without it, each model takes a random walk and learns alone


class State:
    label: int  # 0 until the peer first comes online
    features: Array[float] = array_of(FEATURES)
    age: int  # the gradient steps behind its model
    weights: Array[float] = array_of(FEATURES)


class Tick(Timer):
    pass


class Model(Message):
    age: int
    weights: Array[float] = array_of(FEATURES)


def on_join(peer: Peer) -> None:
    if peer.state.label == 0:
        draw_example(peer)
    peer.set_timer(Tick(), peer.random.uniform(0, peer.settings.period))


def on_tick(peer: Peer, tick: Tick) -> None:
    state = peer.state
    peer.record("error", error(state.weights), unit="%")
    if peer.view:
        model = Model(state.age, state.weights)
        peer.send(peer.random.choice(peer.view), model, size=8 + 8 * FEATURES)
    peer.set_timer(tick, peer.settings.period)


def on_model(peer: Peer, model: Model) -> None:
    state = peer.state
    if peer.settings.merge and state.age > 0:
        # Weighted by age, so that a peer back from a long absence does not undo the others' work.
        share = model.age / (model.age + state.age)
        state.weights += share * (model.weights - state.weights)
        state.age = max(state.age, model.age)
    else:
        state.weights = model.weights
        state.age = model.age
    learn(peer)


def summary(run: Outcome) -> dict[str, float]:
    errors = [error(weights) for weights in run.states.weights[run.online]]
    return {"final_error": float(np.mean(errors))} if errors else {}


def draw_example(peer: Peer) -> None:
    state = peer.state
    state.label = peer.random.choice([-1, 1])
    state.features = np.array([peer.random.normal(state.label * mean) for mean in CENTRE])


def learn(peer: Peer) -> None:
    """One step of stochastic gradient descent on the L2-regularised logistic loss."""
    state, regularisation = peer.state, peer.settings.regularisation
    state.age += 1
    margin = state.label * (state.features @ state.weights)
    doubt = (1 - np.tanh(margin / 2)) / 2  # 1 / (1 + exp(margin)), without overflow
    gradient = regularisation * state.weights - doubt * state.label * state.features
    state.weights -= gradient / (regularisation * state.age)


def error(weights: NDArray[np.float64]) -> float:
    """The share of the test examples that a model labels wrongly."""
    return float(np.mean((TEST_FEATURES @ weights > 0) != (TEST_LABELS > 0)))
