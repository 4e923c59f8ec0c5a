"""The stages in order. Each runs when it is first asked for, and takes what it can from the cache."""

from dataclasses import dataclass
from functools import cached_property

from curate.cache import Cache
from curate.decisions import Decision
from curate.duplicates.clusters import Cluster, find_clusters
from curate.duplicates.resolution import Duplicates, resolve_duplicates
from curate.groups import augmented
from curate.groups.graph import Graph
from curate.groups.grouping import add_scene_evidence, stated_graph
from curate.inventory import Inventory
from curate.recipe import Recipe
from curate.verdicts import Verdicts, interpret


@dataclass
class Pipeline:
    recipe: Recipe
    decisions: list[Decision]
    inventory: Inventory
    cache: Cache

    @cached_property
    def verdicts(self) -> Verdicts:
        return interpret(self.decisions, self.inventory, self.recipe.classes)

    @cached_property
    def duplicates(self) -> Duplicates:
        return resolve_duplicates(self.inventory, self.verdicts, self.recipe.distance, self.cache)

    @cached_property
    def clusters(self) -> list[Cluster]:
        """The look-alikes that wait for a person."""
        rows, settled = self.duplicates.rows, self.duplicates.verdicts.settled
        kept = [index for index in self.duplicates.distinct if rows[index].status == "kept"]
        judged = {index for index in kept if rows[index].content in settled}
        clusters = find_clusters(self.inventory, kept, judged, self.uploads, self.recipe.distance)
        # What may be dropped depends on the labels, so a picture waits until its own are settled.
        disputed = {index for copies in self.duplicates.conflicts for index in copies}
        clusters = [Cluster(keeper, [m for m in members if m.row not in disputed]) for keeper, members in clusters]
        return [cluster for cluster in clusters if cluster.members and cluster.keeper not in disputed]

    @cached_property
    def uploads(self) -> list[list[int]]:
        """The sets of rows that Roboflow made from one upload."""
        return augmented.families(self.inventory)

    def stated_graph(self) -> Graph:
        return stated_graph(self.inventory, self.duplicates, self.uploads)

    @cached_property
    def graph(self) -> Graph:
        graph = self.stated_graph()
        add_scene_evidence(graph, self.inventory, self.duplicates, self.cache)
        return graph
