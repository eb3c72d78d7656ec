"""Views that are given and not gossiped: uniform samples, and fixed graphs."""

import inspect
from pathlib import Path

import networkx as nx
import numpy as np

from p2psim.core.arrays import Ints
from p2psim.core.draws import below, draw_number
from p2psim.core.errors import InputError, suggestion
from p2psim.core.jit import no_alloc_kernel
from p2psim.core.streams import stream, stream_key
from p2psim.simulation.network.graphs import read_graph
from p2psim.simulation.settings import OverlaySettings


def uniform_samples(peers: int, size: int, counter: int) -> Ints:
    """(peers, size): for each peer, distinct other peers in random order."""
    samples = np.empty((peers, size), np.int32)
    _draw_samples(samples, np.full(peers, -1, np.int32), counter)
    return samples


@no_alloc_kernel
def _draw_samples(samples: Ints, last_chosen_by: Ints, counter: int) -> None:
    for peer in range(len(samples)):
        last_chosen_by[peer], count = peer, 0
        while count < samples.shape[1]:
            counter += 1
            other = below(draw_number(counter), len(samples))
            if last_chosen_by[other] != peer:
                last_chosen_by[other], samples[peer, count] = peer, other
                count += 1


def fixed_graph(settings: OverlaySettings, peers: int, seed: int) -> nx.Graph[int]:
    """Nodes are dealt to peers at random, since a trace's order and a graph's both mean things."""
    if isinstance(settings.graph, Path):
        graph = read_graph(settings.graph)
    elif settings.graph is None:
        graph = _generate("random_regular_graph", {"d": settings.view}, peers, seed)
    else:
        graph = _generate(settings.graph, settings.arguments, peers, seed)
    if len(graph) != peers:
        raise InputError(
            f"overlay.graph: {settings.graph} has {len(graph):,} nodes, and there are {peers:,} "
            "peers. Set churn.peers to match"
        )
    dealt = stream(seed, "overlay", "nodes").permutation(peers).tolist()
    number = dict(zip(graph, dealt, strict=True))
    numbered: nx.Graph[int] = nx.empty_graph(peers)
    numbered.add_edges_from((number[a], number[b]) for a, b in graph.edges() if a != b)
    return numbered


def _generate(name: str, arguments: dict[str, float], peers: int, seed: int) -> nx.Graph[str]:
    generators = [word for word in dir(nx.generators) if word.endswith(("_graph", "_tree"))]
    if name not in generators:
        hint = suggestion(name, generators)
        raise InputError(f"overlay.graph: NetworkX has no generator '{name}'. {hint}")
    generator = getattr(nx.generators, name)
    implied = {"n": peers, "seed": stream_key(seed, "overlay", "graph") % 2**32}
    accepted = inspect.signature(generator).parameters
    try:
        graph: nx.Graph[str] = generator(
            **{key: value for key, value in implied.items() if key in accepted}, **arguments
        )
    except (nx.NetworkXException, TypeError, ValueError) as error:
        raise InputError(f"overlay.graph: {name} for {peers:,} peers: {error}") from None
    return graph
