"""`curate why` and `curate cut`"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from curate.decisions import Decision, record
from curate.errors import InputError
from curate.files import StrPath
from curate.groups.explain import as_forest, chain_between
from curate.groups.graph import BEYOND_DISPUTE, Link
from curate.groups.user import JUDGED_TOGETHER
from curate.phrases import some_of
from curate.traces import Trace
from curate.workspace import Workspace, open_workspace

MIN_DIGEST_DIGITS = 8


@dataclass(frozen=True)
class Step:
    first: str
    second: str
    kind: str
    reason: str


@dataclass(frozen=True)
class WhySummary:
    first: str
    second: str
    same_group: bool
    links: list[Step]

    def describe(self) -> Iterator[str]:
        if not self.same_group:
            yield f"No evidence links {self.first} and {self.second}: they are in different groups."
            return
        yield self.first
        for step in self.links:
            yield f"  | {step.kind}: {step.reason}"
            yield step.second
        yield "If a link is wrong: curate cut A B"


@dataclass(frozen=True)
class CutSummary:
    first: str
    second: str

    def describe(self) -> Iterator[str]:
        yield f"{self.first} and {self.second} will be kept in different groups."
        yield "Next: curate split (with --fresh, if they should be dealt anew)"


def why(first: str, second: str, *, project: StrPath = ".") -> WhySummary:
    """The chain of links between two images, each given by its name, the end of its path, or its SHA-256."""
    with open_workspace(project) as workspace:
        rows = workspace.pipeline.inventory.rows
        a, b = _find(first, workspace), _find(second, workspace)
        steps = [Step(rows[x].name, rows[y].name, kind, reason) for x, y, kind, reason in _chain(a, b, workspace)]
        return WhySummary(rows[a].name, rows[b].name, workspace.graph.together(a, b), steps)


def cut(first: str, second: str, *, project: StrPath = ".") -> CutSummary:
    """Record that two images are not of one scene, so that no evidence may bring them into one group."""
    with open_workspace(project) as workspace:
        inventory = workspace.pipeline.inventory
        a, b = _find(first, workspace), _find(second, workspace)
        chain = _chain(a, b, workspace)
        if a == b or (chain and all(link.kind in BEYOND_DISPUTE and link.reason != JUDGED_TOGETHER for link in chain)):
            raise InputError(f"{first} and {second} are one picture, or were given one scene, and cannot be parted.")
        traces = tuple(Trace.of(inventory.rows[index], inventory) for index in (a, b))
        record(workspace.project, [Decision(verdict="cut", images=traces)])
        return CutSummary(inventory.rows[a].name, inventory.rows[b].name)


def _chain(first: int, second: int, workspace: Workspace) -> list[Link]:
    graph = workspace.graph
    return chain_between(as_forest(graph.links), first, second) if graph.together(first, second) else []


def _find(spelling: str, workspace: Workspace) -> int:
    rows, root = workspace.pipeline.inventory.rows, workspace.project.root
    exported = {row.place: row.path for row in workspace.previous.exported} if workspace.previous else {}
    tail, on_disk = "/" + spelling.replace("\\", "/").removeprefix("./"), Path(spelling).resolve()
    locations = {
        name: source.media.tree.location.resolve() for name, source in workspace.pipeline.inventory.sources.items()
    }
    exact = [
        index
        for index, row in enumerate(rows)
        if f"/{row.name}".endswith(tail)
        or f"/{root.as_posix()}/{exported.get(row.place)}".endswith(tail)
        or locations[row.source] / row.source_path == on_disk
        or (len(spelling) >= MIN_DIGEST_DIGITS and row.content.startswith(spelling))
    ]
    # Roboflow's names are long, so their start will do.
    found = exact or [index for index, row in enumerate(rows) if tail in f"/{row.name}"]
    if not found:
        raise InputError(f"No image is named {spelling}. Give its file name, its path or its SHA-256.")
    if len({rows[index].content for index in found}) > 1:
        raise InputError(
            f"{spelling} could be {some_of([rows[index].name for index in found])}. Give more of its path."
        )
    if not rows[found[0]].readable:
        raise InputError(f"{rows[found[0]].name} cannot be read ({rows[found[0]].reason}), so it has no group.")
    return found[0]
