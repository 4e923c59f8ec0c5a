"""Finds the held-out images whose scene is also in another part."""

from typing import NamedTuple

import numpy as np

from curate.arrays import Floats
from curate.groups.explain import as_forest, chain_between
from curate.groups.graph import KINDS, Components, Graph, Kind, Link
from curate.imaging.likeness import pattern
from curate.inventory import Inventory
from curate.rows import HELD_OUT_PARTS, Part


class Leak(NamedTuple):
    row: int
    kind: Kind  # the weakest evidence that is needed to reach another part
    relatives: list[int]  # in other parts, reached by that evidence or surer


class Example(NamedTuple):
    row: int
    relative: int
    chain: list[Link]


def find_leaks(parts: list[Part | None], graph: Graph) -> list[Leak]:
    """Every val or test image whose group reaches into another part, the surest first."""
    components = Components(len(parts))
    unexplained = [index for index, part in enumerate(parts) if part in HELD_OUT_PARTS]
    leaks = []
    for kind in KINDS:
        for link in graph.links:
            if link.kind == kind:
                components.join(link.first, link.second)
        relatives: dict[tuple[int, Part | None], list[int]] = {}
        for index in unexplained:
            key = int(components.of[index]), parts[index]
            if key not in relatives:
                relatives[key] = [other for other in components.members(index) if parts[other] not in (None, key[1])]
            if relatives[key]:
                leaks.append(Leak(index, kind, relatives[key]))
        unexplained = [index for index in unexplained if not relatives[int(components.of[index]), parts[index]]]
    return leaks


def examples(leaks: list[Leak], inventory: Inventory, graph: Graph) -> list[Example]:
    """Each leak with the relative that looks most like it."""
    forest, found = as_forest(graph.links), []
    patterns: dict[int, Floats] = {}
    for row, _, relatives in leaks:
        patterns |= {index: pattern(inventory.scan(index).grey) for index in (row, *relatives) if index not in patterns}
        closest = relatives[int(np.argmax([patterns[row] @ patterns[index] for index in relatives]))]
        found.append(Example(row, closest, chain_between(forest, row, closest)))
    return found
