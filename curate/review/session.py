"""One sitting: the cases that are open, and the actions that were taken and can be undone."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from curate import decisions
from curate.cache import Cache
from curate.decisions import Decision, read_decisions
from curate.errors import InputError
from curate.files import StrPath
from curate.groups.graph import Graph
from curate.inventory import Inventory, take_inventory
from curate.parallel import single_threaded_libraries
from curate.phrases import counted
from curate.pipeline import Pipeline
from curate.project import Project
from curate.recipe import Recipe, read_recipe
from curate.review.cases import Answer, Case
from curate.review.queues import queues_for
from curate.rows import Row
from curate.traces import Trace
from curate.workspace import Workspace


@dataclass(frozen=True)
class Action:
    id: str
    title: str
    cases: list[Case]
    removed: set[str]  # the contents that it drops or excludes
    parts_groups: bool


class Found(NamedTuple):
    after: int  # actions
    cases: list[Case]


class Session:
    """Finding cases takes seconds, so between two searches those that an action has settled are merely hidden."""

    def __init__(self, project: Project, recipe: Recipe, inventory: Inventory) -> None:
        self.project, self._recipe, self.inventory = project, recipe, inventory
        self.queues = queues_for(inventory, recipe.classes)
        self.actions: list[Action] = []
        self.open: dict[str, list[Case]] = {}  # for each queue that has been searched
        self._found: dict[str, Found] = {}
        self._graph: Graph | None = None

    def cases(self, queue: str) -> list[Case]:
        """The open cases. A queue that has run dry is searched again, since answers can raise new questions."""
        if queue not in self.open or (not self.open[queue] and self._found[queue].after < len(self.actions)):
            self._search(self.queues[queue].needs_groups)
        return self.open[queue]

    def answered(self, queue: str) -> int:
        return sum(case.queue == queue for action in self.actions for case in action.cases)

    def answer(self, title: str, answers: Sequence[Answer]) -> None:
        """Returns once the answers are on disk, as one action."""
        made = [decision for answer in answers for decision in self.queues[answer.case.queue].decisions(answer)]
        self._record(title, made, [answer.case for answer in answers])

    def row(self, index: int) -> Row:
        if not (0 <= index < len(self.inventory.rows) and self.inventory.rows[index].readable):
            raise InputError(f"There is no image with the id {index}.")
        return self.inventory.rows[index]

    def group_of(self, index: int) -> list[int]:
        self.row(index)
        graph = self._graph = self._graph or self._search_groups()
        return sorted(graph.members(index))

    def exclude_group(self, index: int) -> None:
        rows = [self.inventory.rows[member] for member in self.group_of(index)]
        traces = {row.content: Trace.of(row, self.inventory) for row in rows}
        decision = Decision(verdict="exclude", note="group", images=tuple(traces.values()))
        self._record(f"Exclude a group of {counted(len(rows), 'image')}", [decision], [])

    def undo(self) -> Action:
        if not self.actions:
            raise InputError("There is nothing to undo.")
        decisions.undo(self.project, self.actions[-1].id)
        action = self.actions.pop()
        self._found = {queue: found for queue, found in self._found.items() if found.after <= len(self.actions)}
        self.open = {queue: self._left(cases, self.actions[after:]) for queue, (after, cases) in self._found.items()}
        self._graph = None if action.parts_groups else self._graph
        return action

    def _record(self, title: str, made: list[Decision], cases: list[Case]) -> None:
        removed = {trace.content for decision in made for trace in decision.removed}
        parts_groups = any(decision.verdict in ("cut", "unrelated") for decision in made)
        self.actions.append(Action(decisions.record(self.project, made), title, cases, removed, parts_groups))
        self.open = {queue: self._left(cases, self.actions[-1:]) for queue, cases in self.open.items()}
        self._graph = None if parts_groups else self._graph

    def _search(self, needs_groups: bool) -> None:
        with self._workspace() as workspace:
            for queue in self.queues.values():
                if needs_groups or not queue.needs_groups:
                    self.open[queue.name] = list(queue.cases(workspace))
                    self._found[queue.name] = Found(len(self.actions), self.open[queue.name])
            self._graph = workspace.graph if needs_groups else self._graph

    def _search_groups(self) -> Graph:
        with self._workspace() as workspace:
            return workspace.graph

    @contextmanager
    def _workspace(self) -> Iterator[Workspace]:
        with _locked(self.project) as cache:
            pipeline = Pipeline(self._recipe, read_decisions(self.project), self.inventory, cache)
            yield Workspace(self.project, pipeline, self.project.read_manifest(), pipeline.recipe)

    def _left(self, cases: list[Case], actions: list[Action]) -> list[Case]:
        answered = {case.id for action in actions for case in action.cases}
        removed = {content for action in actions for content in action.removed}
        return [rest for case in cases if case.id not in answered and (rest := self._without(removed, case))]

    def _without(self, removed: set[str], case: Case) -> Case | None:
        """None if that leaves nothing to ask."""
        if case.contents.isdisjoint(removed):
            return case
        pictures = tuple(picture for picture in case.pictures if picture.row.content not in removed)
        if self.queues[case.queue].compares and (len(pictures) < 2 or pictures[0] is not case.pictures[0]):
            return None
        return replace(case, pictures=pictures) if pictures else None


@contextmanager
def open_session(folder: StrPath) -> Iterator[Session]:
    """The sources stay open, but the project is locked only for searches, so other commands can run meanwhile."""
    project = Project(folder)
    with ExitStack() as stack:
        with _locked(project) as cache:
            recipe = read_recipe(project.recipe)
            inventory = stack.enter_context(take_inventory(recipe, project.root, cache))
        yield Session(project, recipe, inventory)


@contextmanager
def _locked(project: Project) -> Iterator[Cache]:
    with project.exclusively(), single_threaded_libraries(), closing(Cache(project.cache)) as cache:
        yield cache
