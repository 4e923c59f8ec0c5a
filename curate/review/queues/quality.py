"""Images flagged as blurred, dark or overexposed. Those that are known to belong together share a case."""

from collections import defaultdict
from collections.abc import Iterator

from curate.phrases import counted
from curate.review.cases import Case, Picture, screenfuls
from curate.review.queues.base import Queue
from curate.workspace import Workspace


class Quality(Queue):
    name, title = "quality", "Quality"
    question = "Can a detector learn from these? Night scenes are dark and smoke is soft, so all stay unless you say."

    def cases(self, workspace: Workspace) -> Iterator[Case]:
        found, graph = workspace.pipeline.duplicates, workspace.pipeline.stated_graph()
        seen = found.verdicts.seen_in(self.name)
        related = defaultdict(list)
        for index, row in enumerate(found.rows):
            if row.flags and row.status == "kept" and row.content not in seen:
                related[graph.of[index], row.flags].append(
                    Picture(index, row, f"brightness {row.brightness:.0f} of 255")
                )
        for (_, flags), pictures in related.items():
            for some in screenfuls(pictures):
                yield Case.of(self.name, f"{counted(len(some), 'image')}: {', '.join(flags)}", some)
