"""Images held out for bad or missing labels, a folder at a time."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from curate.decisions import Decision
from curate.phrases import counted
from curate.review.cases import Answer, Case, Picture, screenfuls
from curate.review.queues.base import Queue
from curate.rows import AWAITING_LABELS
from curate.verdicts import UNLABELLED
from curate.workspace import Workspace

HOLD = "hold"


class Unlabelled(Queue):
    name, title = UNLABELLED, "Held out"
    question = "These have no usable labels, so they are not exported. Say what they show, or correct their source."

    @property
    def words(self) -> tuple[str, ...]:
        return HOLD, *self._labels

    @property
    def _labels(self) -> dict[str, str | None]:
        if self.inventory.task == "detect":
            return {"background": None}
        return {f"class {name}": name for name in self.classes}

    def cases(self, workspace: Workspace) -> Iterator[Case]:
        found = workspace.pipeline.duplicates
        copies = found.verdicts.copies
        labelled = {copy for row in found.rows if row.status == "kept" for copy in copies.get(row.content, ())}
        settled = labelled | found.verdicts.seen_in(self.name)
        folders = defaultdict(list)
        for index, row in enumerate(found.rows):
            if row.status in AWAITING_LABELS and row.content not in settled:
                folders[row.status, row.name.rpartition("/")[0]].append(Picture(index, row, row.reason or ""))
        for (status, folder), pictures in sorted(folders.items()):
            for some in screenfuls(pictures):
                yield Case.of(self.name, f"{counted(len(some), 'image')} in {folder}: {status}", some)

    def _decisions(self, answer: Answer) -> Iterator[Decision]:
        yield from super()._decisions(answer)
        for word, label in self._labels.items():
            yield replace(self._decision("labels", answer.marked(word)), label=label)
