"""Look-alikes around a proposed keeper."""

from collections.abc import Iterator, Sequence

from curate.boxes import boxes_agree
from curate.decisions import Decision
from curate.errors import InputError
from curate.phrases import counted
from curate.review.cases import DROP, EXCLUDE, KEEP, MOST_PICTURES, Answer, Case, Mark, Offer, Picture, screenfuls
from curate.review.queues.base import Queue
from curate.workspace import Workspace

UNRELATED = "unrelated"
CONFIDENCES = (0.99, 0.95, 0.9, 0.8)
OTHER_LABELS = Mark(KEEP, "Other labels than the keeper's")
OTHER_PLACES = Mark(DROP, "Boxes placed differently")


class Duplicates(Queue):
    name, title = "duplicates", "Duplicates"
    question = "Are these copies of the keeper? Those that you keep share a group, unless you mark them unrelated."
    compares = has_keeper = True

    @property
    def words(self) -> tuple[str, ...]:
        return KEEP, DROP, UNRELATED, EXCLUDE

    def cases(self, workspace: Workspace) -> Iterator[Case]:
        found = workspace.pipeline.duplicates
        for keeper, members in workspace.pipeline.clusters:
            pictures = [
                Picture(row, found.rows[row], "shown flipped or turned" * bool(turn), turn, distance, similarity)
                for row, distance, turn, similarity in sorted(members, key=lambda member: member.similarity)
            ]
            for some in screenfuls(pictures, MOST_PICTURES - 1):
                title = f"{len(some) + 1} look-alikes, confidence {_confidence(some):.3f}"
                yield Case.of(self.name, title, [Picture(keeper, found.rows[keeper]), *some])

    def proposal(self, case: Case, keeper: int = 0) -> list[Mark]:
        """An image with other labels stays: a frame before ignition is no copy of one after it."""
        best = case.pictures[keeper]

        def mark(picture: Picture) -> Mark:
            if picture.labels != best.labels:
                return OTHER_LABELS
            return Mark(DROP) if boxes_agree(picture.boxes, best.boxes) else OTHER_PLACES

        return [Mark(KEEP) if picture is best else mark(picture) for picture in case.pictures]

    def offers(self, cases: Sequence[Case]) -> Iterator[Offer]:
        """The safest first. Clusters that would lose differently placed boxes are offered apart, and say so."""
        by_caveat: dict[str, list[Answer]] = {"loses no labels": [], "loses differently placed boxes": []}
        agreeing, differing = by_caveat.values()
        for case in cases:
            marks = self.proposal(case)
            (differing if OTHER_PLACES in marks else agreeing).append(Answer(case, [mark.word for mark in marks]))
        for caveat, answers in by_caveat.items():
            offered = 0
            for least in CONFIDENCES:
                sure = [answer for answer in answers if _confidence(answer.case.pictures) >= least]
                if len(sure) > offered:
                    offered, dropped = len(sure), counted(sum(answer.words.count(DROP) for answer in sure), "image")
                    title = f"Confidence {least} or more: accept {counted(offered, 'cluster')} and drop {dropped}"
                    yield Offer(f"{title} ({caveat})", sure)

    def _decisions(self, answer: Answer) -> Iterator[Decision]:
        """A later decision overrules an earlier one, so the copies come last."""
        kept, dropped, unrelated = answer.marked(KEEP), answer.marked(DROP), answer.marked(UNRELATED)
        if dropped and not kept:
            raise InputError("Keep at least one image for the dropped ones to be copies of, or exclude them all.")
        for position, picture in enumerate(unrelated, 1):
            yield self._decision("unrelated", [picture, *unrelated[position:], *kept, *dropped])
        if len(kept) > 1:
            yield self._decision("distinct", kept)
        keeper_with = {picture.labels: picture for picture in reversed(kept)}
        for keeper in kept:
            if copies := [picture for picture in dropped if keeper_with.get(picture.labels, kept[0]) is keeper]:
                yield self._decision("duplicate", [keeper, *copies])


def _confidence(pictures: Sequence[Picture]) -> float:
    return min(picture.similarity for picture in pictures if picture.similarity is not None)
