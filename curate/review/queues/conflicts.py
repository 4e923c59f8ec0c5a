"""Copies of one picture whose labels disagree."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from curate.decisions import Decision
from curate.errors import InputError
from curate.phrases import counted
from curate.review.cases import DROP, KEEP, Answer, Case, Mark, Offer, Picture
from curate.review.queues.base import Queue
from curate.verdicts import CONFLICTS
from curate.workspace import Workspace


class Conflicts(Queue):
    name, title = CONFLICTS, "Label conflicts"
    question = "Whose labels are right? One copy is exported, with the labels that you keep."
    compares = has_keeper = True

    @property
    def words(self) -> tuple[str, ...]:
        return KEEP, DROP

    def cases(self, workspace: Workspace) -> Iterator[Case]:
        found = workspace.pipeline.duplicates
        for copies in found.conflicts:
            # Not `found.rows`, in which the second of two identical files is already dropped.
            pictures = [Picture(index, found.verdicts.applied_to(self.inventory.rows[index])) for index in copies]
            yield Case.of(self.name, f"One picture, {len(copies)} copies", pictures)

    def proposal(self, case: Case, keeper: int = 0) -> list[Mark]:
        best = case.pictures[keeper]

        def mark(picture: Picture) -> Mark:
            lost = " and ".join(sorted(picture.row.classes - best.row.classes))
            return Mark(DROP, lost and f"It labels {lost}, and the keeper does not")

        return [Mark(KEEP) if picture is best else mark(picture) for picture in case.pictures]

    def offers(self, cases: Sequence[Case]) -> Iterator[Offer]:
        """For each two sources, in each direction. A source that disagrees with itself settles nothing."""
        between = defaultdict(list)
        for case in cases:
            rows = [picture.row for picture in case.pictures]
            sources = sorted({row.source for row in rows})
            for right, wrong in (sources, sources[::-1]) if len(sources) == 2 else ():
                keeper, *others = (position for position, row in enumerate(rows) if row.source == right)
                if all(rows[keeper].labels_agree(rows[other]) for other in others):
                    between[right, wrong].append(Answer(case, [mark.word for mark in self.proposal(case, keeper)]))
        for (right, wrong), answers in between.items():
            yield Offer(f"Take the labels of {right} over {wrong}: {counted(len(answers), 'conflict')}", answers)

    def _decisions(self, answer: Answer) -> Iterator[Decision]:
        pictures, kept = answer.case.pictures, answer.marked(KEEP)
        if len(kept) == 1:
            yield replace(self._decision("labels", pictures), label=kept[0].row.label, boxes=kept[0].row.boxes)
        elif len(kept) == len(pictures):
            yield self._decision("keep", pictures)
            yield self._decision("distinct", pictures)  # or they would come back as look-alikes
        else:
            raise InputError("Keep the one copy whose labels are right, or keep all to leave them as they are.")
