"""What every queue does: find its cases, propose an answer, and turn an answer into decisions."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from curate.decisions import Decision, Verdict
from curate.errors import InputError
from curate.inventory import Inventory
from curate.review.cases import EXCLUDE, KEEP, Answer, Case, Mark, Offer, Picture
from curate.traces import Trace
from curate.workspace import Workspace


@dataclass(frozen=True)
class Queue(ABC):
    """Unless a subclass says otherwise, each image is kept or excluded, and the proposal is to keep it."""

    name: ClassVar[str]
    title: ClassVar[str]
    question: ClassVar[str]
    needs_groups: ClassVar[bool] = False  # which are slow to find, so such a queue is filled on demand
    compares: ClassVar[bool] = False  # its pictures are judged against the first, not each alone
    has_keeper: ClassVar[bool] = False

    inventory: Inventory
    classes: Sequence[str]

    @property
    def words(self) -> tuple[str, ...]:
        """What may be said of a picture. The first changes nothing."""
        return KEEP, EXCLUDE

    @abstractmethod
    def cases(self, workspace: Workspace) -> Iterator[Case]:
        """Those that no decision has answered."""

    def proposal(self, case: Case, keeper: int = 0) -> list[Mark]:
        return [Mark(self.words[0])] * len(case.pictures)

    def offers(self, cases: Sequence[Case]) -> Iterator[Offer]:
        yield from ()

    def decisions(self, answer: Answer) -> list[Decision]:
        if len(answer.words) != len(answer.case.pictures):
            raise InputError(f"The case has {len(answer.case.pictures)} images, and each needs a verdict.")
        for word in answer.words:
            if word not in self.words:
                raise InputError(f"{word!r} is no verdict for {self.name}. Choose from: {', '.join(self.words)}.")
        found = [*self._decisions(answer), self._decision("exclude", answer.marked(EXCLUDE))]
        return [decision for decision in found if decision.images]

    def _decisions(self, answer: Answer) -> Iterator[Decision]:
        yield self._decision("keep", answer.marked(self.words[0]))

    def _decision(self, verdict: Verdict, pictures: Iterable[Picture]) -> Decision:
        traces = {picture.row.content: Trace.of(picture.row, self.inventory) for picture in pictures}
        return Decision(verdict=verdict, note=self.name, images=tuple(traces.values()))
