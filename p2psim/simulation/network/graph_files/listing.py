"""A graph as its file lists it."""

from collections import Counter
from typing import Any, NamedTuple, Self

import networkx as nx

type Attributes = dict[str, Any]
type Link = tuple[Any, Any, Attributes]

_NAME_ATTRIBUTES = ("label", "Label", "name", "Name")


class GraphListing(NamedTuple):
    """Loops and parallel links are all there, and attributes are as they were written."""

    nodes: dict[Any, Attributes]  # by id
    links: list[Link]
    directed: bool
    attributes: Attributes  # of the whole graph

    @classmethod
    def from_networkx(cls, graph: nx.Graph[Any]) -> Self:
        nodes, links = dict(graph.nodes(data=True)), list(graph.edges(data=True))
        return cls(nodes, links, graph.is_directed(), graph.graph)

    def with_defaults(self, of_nodes: Attributes, of_links: Attributes) -> Self:
        """NetworkX reads the defaults that a file declares, but gives them to no node or link."""
        return self._replace(
            nodes={node: of_nodes | attributes for node, attributes in self.nodes.items()},
            links=[(one, other, of_links | attributes) for one, other, attributes in self.links],
        )

    def named(self) -> Self:
        """With labels in place of ids. A repeated label gets its node's id, as in None_7."""
        labels = {node: _label(node, attributes) for node, attributes in self.nodes.items()}
        uses, names = Counter(labels.values()), {}
        for node, name in labels.items():
            if uses[name] > 1:
                while name in uses:
                    name = f"{name}_{node}"
                uses[name] = 1
            names[node] = name
        return self._replace(
            nodes={names[node]: attributes for node, attributes in self.nodes.items()},
            links=[(names[one], names[other], attributes) for one, other, attributes in self.links],
        )


def is_missing(value: object) -> bool:
    """Exporters write an absent attribute as an empty text, or as NaN."""
    return str(value).strip().casefold() in ("", "nan", "na", "n/a", "#n/a", "none", "null")


def _label(node: object, attributes: Attributes) -> str:
    labels = (attributes.get(key) for key in _NAME_ATTRIBUTES)
    return next(filter(None, (str(text).strip() for text in labels if text is not None)), str(node))
