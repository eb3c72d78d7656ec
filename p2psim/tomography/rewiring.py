"""Where two trees differ, found in time that grows with the difference and not with the trees."""

from dataclasses import dataclass
from functools import cached_property

from p2psim.tomography.tree import Link, Tree, nested


@dataclass(frozen=True)
class Rewiring:
    """The smallest connected piece of a tree outside which another tree agrees with it."""

    old: Tree
    before: dict[Link, tuple[Link, ...]]  # each router's children in the old tree
    children: dict[Link, tuple[Link, ...]]  # and in the new one

    @classmethod
    def of(cls, old: Tree, swapped: frozenset[Link]) -> Rewiring:
        """From the branches that only one of the two trees has. There must be some."""
        removed, added = swapped & old.branches, swapped - old.branches
        routers = {*removed, *(old.parent[k] for k in removed), *(old.cover(k) for k in added)}
        top = old.cover(_union(routers))
        for link in list(routers):
            while link != top and (link := old.parent[link]) not in routers:
                routers.add(link)
        before = {router: old.children[router] for router in routers}
        tips = {child for below in before.values() for child in below} - routers
        return cls(old, before, nested(tips, (routers - removed) | added))

    @cached_property
    def parent(self) -> dict[Link, Link]:
        """In the new tree, for each link but the piece's top."""
        return {child: link for link, below in self.children.items() for child in below}

    @cached_property
    def links(self) -> tuple[Link, ...]:
        """The new tree's links into and out of the routers. Each comes after those below it."""
        return tuple(sorted(self.parent.keys() | self.children.keys()))

    @property
    def only_adds(self) -> bool:
        """Whether the new tree has all the old one's branches."""
        return self.before.keys() <= self.children.keys()

    @property
    def only_removes(self) -> bool:
        """Whether the old tree has all the new one's branches."""
        return self.before.keys() >= self.children.keys()


def _union(links: set[Link]) -> Link:
    union = 0
    for link in links:
        union |= link
    return union
