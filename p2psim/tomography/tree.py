"""A logical routing tree over numbered receivers."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

type Link = int
"""A link, and the node at its lower end, named by the receivers below: bit r is receiver r."""


def link_of(receivers: Iterable[int]) -> Link:
    """The link that leads to exactly these receivers."""
    return sum({1 << int(receiver) for receiver in receivers})


def receivers_of(link: Link) -> list[int]:
    """The receivers below a link, in rising order."""
    found = []
    while link:
        found.append(first_receiver(link))
        link &= link - 1
    return found


def first_receiver(link: Link) -> int:
    """The lowest-numbered receiver below a link."""
    return (link & -link).bit_length() - 1


def is_leaf(link: Link) -> bool:
    """Whether the link ends at a receiver."""
    return link.bit_count() == 1


def is_within(link: Link, other: Link) -> bool:
    """Whether `link` is `other`, or lies below it."""
    return link & other == link


def nested(tips: Iterable[Link], routers: Iterable[Link]) -> dict[Link, tuple[Link, ...]]:
    """Each router's children among the tips and the other routers, the lowest routers first."""
    highest = {tip & -tip: tip for tip in tips}  # by the bit of its first receiver
    children = {}
    for link in sorted(routers):
        below, rest = [], link
        while rest:
            child = highest.pop(rest & -rest, 0)
            if not child or not is_within(child, rest):
                raise ValueError(f"the branch to {receivers_of(link)} overlaps another")
            below.append(child)
            rest ^= child
        children[link] = tuple(below)
        highest[link & -link] = link
    return children


def fan_outs(children: Mapping[Link, tuple[Link, ...]]) -> Counter[int]:
    """How many routers have each number of children."""
    return Counter(len(below) for below in children.values() if below)


@dataclass(frozen=True)
class Tree:
    """Equal trees compare and hash equal, whatever the order of children.

    The source's link and each receiver's own link are in every tree. The other links are its
    `branches`, so a tree without any is a star.
    """

    receivers: int
    branches: frozenset[Link] = frozenset()

    @classmethod
    def from_links(cls, receivers: int, links: Iterable[Link]) -> Tree:
        """The tree with these links, which must nest. Chains merge, and empty links vanish."""
        return cls(receivers, frozenset(k for k in links if 1 < k.bit_count() < receivers))

    @property
    def root(self) -> Link:
        """The source's link."""
        return (1 << self.receivers) - 1

    @cached_property
    def children(self) -> dict[Link, tuple[Link, ...]]:
        """Each link's children. A link comes after all those below it."""
        leaves = dict.fromkeys((1 << receiver for receiver in range(self.receivers)), ())
        return leaves | nested(leaves, (self.branches | {self.root}) - leaves.keys())

    @cached_property
    def parent(self) -> dict[Link, Link]:
        """The link above each link but the source's."""
        return {child: link for link, below in self.children.items() for child in below}

    @cached_property
    def links(self) -> tuple[Link, ...]:
        """Every link: the receivers' in order, then upwards, the source's last."""
        return tuple(self.children)

    @cached_property
    def fan_outs(self) -> Counter[int]:
        """How many routers have each number of children."""
        return fan_outs(self.children)

    def path(self, link: Link) -> list[Link]:
        """The link and all those above it."""
        links = [link]
        while links[-1] in self.parent:
            links.append(self.parent[links[-1]])
        return links

    def cover(self, receivers: Link) -> Link:
        """The lowest link that leads to all these receivers."""
        return next(k for k in self.path(receivers & -receivers) if is_within(receivers, k))

    def newick(
        self,
        names: Sequence[str] | None = None,
        support: Mapping[Link, float] | None = None,
        lengths: Mapping[Link, float] | None = None,
    ) -> str:
        """Newick text, in which an inner node's label is its branch's support."""
        text: dict[Link, str] = {}
        for link, below in self.children.items():
            if below:
                label = f"{support[link]:.3f}" if support and link in support else ""
                text[link] = f"({','.join(text.pop(child) for child in below)}){label}"
            else:
                receiver = first_receiver(link)
                text[link] = _quoted(str(receiver) if names is None else names[receiver])
            if lengths and link in lengths:
                text[link] += f":{lengths[link]:.6g}"
        return f"({text[self.root]});" if self.receivers == 1 else f"{text[self.root]};"


def induced_tree(tree: Tree, columns: Sequence[int]) -> Tree:
    """The tree of these receivers alone, numbered anew from 0."""
    return Tree.from_links(len(columns), (induced_link(link, columns) for link in tree.branches))


def induced_link(link: Link, columns: Sequence[int]) -> Link:
    """The link to those of its receivers that are among `columns`, numbered anew from 0."""
    return link_of(index for index, column in enumerate(columns) if link >> column & 1)


def widened_link(link: Link, columns: Sequence[int]) -> Link:
    """The inverse of `induced_link`: receiver k becomes `columns[k]`."""
    return link_of(columns[receiver] for receiver in receivers_of(link))


def rf_error(one: Tree, other: Tree) -> float:
    """The Robinson-Foulds error: the share of the two trees' branches that only one has."""
    return len(one.branches ^ other.branches) / max(1, len(one.branches) + len(other.branches))


def _quoted(name: str) -> str:
    # An underscore needs quotes too, as readers turn a bare one into a space.
    if re.fullmatch(r"[A-Za-z0-9.-]+", name):
        return name
    return "'" + name.replace("'", "''") + "'"
