"""A project at work: locked, with its pipeline open, and able to record what the stages found."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import msgspec
from msgspec.structs import replace

from curate.cache import Cache
from curate.decisions import read_decisions
from curate.errors import InputError
from curate.files import StrPath, sha256
from curate.groups.graph import Graph, Link
from curate.inventory import take_inventory
from curate.manifest import Header, Manifest, Stage
from curate.parallel import rare_garbage_collection, single_threaded_libraries
from curate.pipeline import Pipeline
from curate.project import Project
from curate.recipe import Recipe, read_recipe, recipe_file
from curate.rows import Row, count_statuses

STAGES = get_args(Stage)


@dataclass
class Workspace:
    project: Project
    pipeline: Pipeline
    previous: Manifest | None
    stored_recipe: Recipe  # before the command's options

    @cached_property
    def inputs_sha256(self) -> str:
        """Leaves out where the sources lie and all that is measured, which may differ between machines."""
        recipe = self.pipeline.recipe
        sources = [(name, replace(source, path="", scene_table=None)) for name, source in recipe.sources.items()]
        rows = [
            (row.place, row.sha256, row.status, row.label, row.boxes, row.scene, row.published_split)
            for row in self.pipeline.inventory.rows
        ]
        actions = [decision.id for decision in self.pipeline.decisions]
        return sha256(msgspec.json.encode([replace(recipe, sources={}), sources, rows, actions], order="sorted"))

    @cached_property
    def graph(self) -> Graph:
        """The pipeline's graph, with the links that the last split added to it."""
        self.pipeline.graph.add_all(self.late_links())
        return self.pipeline.graph

    def late_links(self) -> list[Link]:
        """Those that only the last split's own audit found, between images that are still here."""
        position = {row.content: index for index, row in enumerate(self.pipeline.inventory.rows)}
        return [
            Link(position[link.first], position[link.second], link.kind, link.reason)
            for link in (self.previous.header.late_links if self.previous else ())
            if link.first in position and link.second in position
        ]

    def is_recorded(self, stage: Stage) -> bool:
        """Whether the manifest has this stage's result, or a later one's, for the present inputs."""
        header = self.previous.header if self.previous else None
        return bool(
            header and header.inputs_sha256 == self.inputs_sha256 and header.stage in STAGES[STAGES.index(stage) :]
        )

    def header(self, stage: Stage, rows: list[Row]) -> Header:
        inventory = self.pipeline.inventory
        return Header(
            stage=stage,
            task=inventory.task,
            classes=self.pipeline.recipe.classes,
            sources={name: source.facts() for name, source in inventory.sources.items()},
            statuses=count_statuses(rows),
            inputs_sha256=self.inputs_sha256,
        )

    def record(self, stage: Stage, rows: Callable[[], list[Row]]) -> None:
        """Store a stage before the split. What describes `dataset/` is left alone until the next split."""
        if self.is_recorded(stage):
            self.commit({})
            return
        found = rows()
        header = self.header(stage, found)
        if self.previous and self.previous.header.counts:
            merged = {row.place: row for row in [*found, *self.previous.exported]}
            found = [merged[place] for place in sorted(merged)]
            header = replace(
                self.previous.header,
                stage=stage,
                sources=self.previous.header.sources | header.sources,
                statuses=count_statuses(found),
                inputs_sha256=self.inputs_sha256,
            )
        self.commit(Manifest(self.project.root, header, found).files())

    def commit(self, files: dict[str, bytes]) -> None:
        self.project.commit(files | recipe_file(self.pipeline.recipe, self.stored_recipe, self.project.recipe))


@contextmanager
def open_workspace(folder: StrPath, revise: Callable[[Recipe], Recipe] = lambda recipe: recipe) -> Iterator[Workspace]:
    """`revise` applies a command's options to the recipe. They are stored only if the command commits."""
    project = Project(folder)
    if not (project.manifests.exists() or revise(Recipe()).sources):
        raise _no_sources(project)
    with project.exclusively():
        previous, stored = project.read_manifest(), read_recipe(project.recipe)
        recipe = revise(stored)
        if not recipe.sources:
            raise _no_sources(project)
        decisions = read_decisions(project)
        with (
            single_threaded_libraries(),
            rare_garbage_collection(),
            closing(Cache(project.cache)) as cache,
            take_inventory(recipe, project.root, cache) as inventory,
        ):
            yield Workspace(project, Pipeline(recipe, decisions, inventory, cache), previous, stored)


def _no_sources(project: Project) -> InputError:
    return InputError(f"{project.root} has no sources yet. Run `curate ingest SOURCE`.")
