"""Reads the graph for people: why two images share a group, and which links hold a large group together."""

from typing import TYPE_CHECKING, NamedTuple

from curate.groups.graph import BEYOND_DISPUTE, Graph, Link

if TYPE_CHECKING:  # Most runs explain nothing, and networkx takes as long to import as NumPy.
    import networkx as nx

MIN_SIDE = 5  # images; a link that holds fewer is not worth a look
MIN_SIDE_SHARE = 0.05


class Bridge(NamedTuple):
    link: Link
    smaller_side: int  # images that would leave the group without it, unless other evidence holds them


def as_forest(links: list[Link]) -> "nx.Graph[int]":
    import networkx as nx

    return nx.Graph((link.first, link.second, {"link": link}) for link in links)


def chain_between(forest: "nx.Graph[int]", first: int, second: int) -> list[Link]:
    """The links from one image to another of its group, each turned to point along the way."""
    import networkx as nx

    path = nx.shortest_path(forest, first, second) if first != second else []
    return [forest.edges[a, b]["link"]._replace(first=a, second=b) for a, b in nx.utils.pairwise(path)]


def weak_bridges(graph: Graph, node: int, most: int) -> list[Bridge]:
    """The disputable links of the node's group that would part it most evenly."""
    import networkx as nx

    size = len(graph.members(node))
    tree = as_forest([link for link in graph.links if graph.together(link.first, node)])
    below = dict.fromkeys(tree, 1)
    bridges = []
    for parent, child in reversed(list(nx.bfs_edges(tree, node))) if tree else ():
        below[parent] += below[child]
        bridge = Bridge(tree.edges[parent, child]["link"], min(below[child], size - below[child]))
        if bridge.link.kind not in BEYOND_DISPUTE and bridge.smaller_side >= max(MIN_SIDE, MIN_SIDE_SHARE * size):
            bridges.append(bridge)
    return sorted(bridges, key=lambda bridge: -bridge.smaller_side)[:most]
