"""The evidence graph. Its nodes are positions in the inventory's rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

# From the surest to the weakest.
Kind = Literal[
    "identical",
    "copy",
    "user",
    "video",
    "terrain",
    "augmented",
    "capture",
    "look-alike",
    "overlap",
    "sequence",
    "palette",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
MEANINGS: dict[Kind, str] = {
    "identical": "the same file",
    "copy": "the same picture, saved again",
    "user": "a scene given by the user",
    "video": "frames of one video",
    "terrain": "clips of one terrain",
    "augmented": "augmented copies of one upload",
    "capture": "taken at one time and place",
    "look-alike": "near duplicates",
    "overlap": "views of the same ground",
    "sequence": "neighbours in a sequence",
    "palette": "shots with the same colours",
}
BEYOND_DISPUTE: tuple[Kind, ...] = ("identical", "copy", "user")
BY_LOOKS: tuple[Kind, ...] = ("look-alike", "overlap", "sequence", "palette")


class Link(NamedTuple):
    first: int
    second: int
    kind: Kind
    reason: str


class Components:
    """Union-find whose labels can be read as one array."""

    def __init__(self, size: int) -> None:
        self.of = np.arange(size)
        self._members: dict[int, list[int]] = {}

    def members(self, node: int) -> list[int]:
        return self._members.get(int(self.of[node]), [node])

    def together(self, first: int, second: int) -> bool:
        return bool(self.of[first] == self.of[second])

    def join(self, first: int, second: int) -> None:
        if self.together(first, second):
            return
        smaller, larger = sorted((self.members(first), self.members(second)), key=len)
        self._members.pop(int(self.of[smaller[0]]), None)
        self.of[smaller] = self.of[larger[0]]
        larger += smaller
        self._members[int(self.of[larger[0]])] = larger


class Graph(Components):
    """Keeps only the links that joined two groups, so exactly one chain of them leads between two images."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.links: list[Link] = []
        self._barred: dict[Kind, list[tuple[int, int]]] = defaultdict(list)

    def bar(self, first: int, second: int, kinds: Iterable[Kind]) -> None:
        """No link of these kinds may bring the two together, directly or through others."""
        for kind in kinds:
            self._barred[kind].append((first, second))

    def add(self, link: Link) -> bool:
        groups = {self.of[link.first], self.of[link.second]}
        if len(groups) == 1 or any({self.of[a], self.of[b]} == groups for a, b in self._barred[link.kind]):
            return False
        self.join(link.first, link.second)
        self.links.append(link)
        return True

    def add_all(self, links: Iterable[Link]) -> None:
        for link in links:
            self.add(link)


def star(nodes: Sequence[int], kind: Kind, reason: str) -> Iterator[Link]:
    return (Link(nodes[0], node, kind, reason) for node in nodes[1:])
