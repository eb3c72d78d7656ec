"""Graphs from users' files, in the format that the file's ending names."""

import csv
import io
import json
import lzma
import zlib
from pathlib import Path
from typing import Any

import networkx as nx

from p2psim.core.errors import InputError
from p2psim.formats.textfile import OPENERS, open_text, plain_suffix
from p2psim.simulation.network.graph_files.edge_list import parse_edge_list
from p2psim.simulation.network.graph_files.gml import parse_gml
from p2psim.simulation.network.graph_files.graphml import parse_graphml
from p2psim.simulation.network.graph_files.listing import GraphListing
from p2psim.simulation.network.settings import EDGE_LIST_ENDINGS

type Graph = nx.Graph[str]

MAX_GRAPH_BYTES = 200_000_000  # after decompression

_UNREADABLE = (OSError, EOFError, zlib.error, lzma.LZMAError)
_MALFORMED = (nx.NetworkXException, SyntaxError, ValueError, RecursionError, csv.Error)
# NetworkX's readers meet a file of the wrong structure with whatever Python raises first.
_MISSHAPEN = (LookupError, TypeError, AttributeError)


def read_graph(path: Path) -> Graph:
    """Who is linked to whom: without directions, loops, parallel links or attributes."""
    listing = read_listing(path)
    graph: Graph = nx.empty_graph(listing.nodes)
    graph.add_edges_from((one, other) for one, other, _ in listing.links if one != other)
    return graph


def read_listing(path: Path) -> GraphListing:
    """All that the file says, with nodes by their names."""
    try:
        _check_size(path, path.stat().st_size)
        return _parse(path).named()
    except InputError:
        raise
    except _UNREADABLE as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}") from None
    except _MALFORMED as error:
        raise InputError(f"{path}: {str(error)[:300]}") from None
    except _MISSHAPEN as error:
        raise InputError(f"{path} is not laid out as a graph: {error!r:.200}") from None


def node_link_listing(document: dict[str, Any]) -> GraphListing:
    """NetworkX's node-link form, in which older versions and D3 call the edges links."""
    edges = "links" if "links" in document else "edges"
    graph = nx.node_link_graph(document | {"multigraph": True}, edges=edges)
    return GraphListing.from_networkx(graph)


def _parse(path: Path) -> GraphListing:
    ending = plain_suffix(path)
    if ending in (".graphml", ".xml"):
        return parse_graphml(_xml_bytes(path))
    if ending == ".gexf":
        return _parse_gexf(_xml_bytes(path))
    if ending == ".gml":
        return parse_gml(_text(path))
    if ending == ".json":
        return node_link_listing(json.loads(_text(path)))
    if ending not in (*EDGE_LIST_ENDINGS, ""):
        raise InputError(f"{path}: a graph cannot be read from a {ending} file")
    is_rocketfuel_latencies = ending == ".intra" and "latencies" in path.name.casefold()
    return parse_edge_list(_text(path), "latency" if is_rocketfuel_latencies else "weight")


def _parse_gexf(document: bytes) -> GraphListing:
    graph = nx.read_gexf(io.BytesIO(document))
    defaults = (graph.graph.get(f"{kind}_default", {}) for kind in ("node", "edge"))
    return GraphListing.from_networkx(graph).with_defaults(*defaults)


def _text(path: Path) -> str:
    with open_text(path) as file:
        text = file.read(MAX_GRAPH_BYTES + 1)
    _check_size(path, len(text))
    return text


def _xml_bytes(path: Path) -> bytes:
    """XML states its own encoding."""
    with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        document: bytes = file.read(MAX_GRAPH_BYTES + 1)
    _check_size(path, len(document))
    return document


def _check_size(path: Path, size: int) -> None:
    if size > MAX_GRAPH_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_GRAPH_BYTES:,} bytes for a graph")
