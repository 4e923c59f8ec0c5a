"""What the decisions amount to for the images that are here now. Where two clash, the later wins."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from curate.decisions import Decision, Verdict
from curate.errors import InputError
from curate.inventory import Inventory
from curate.recipe import class_key
from curate.rows import AWAITING_LABELS, Row
from curate.traces import successors

Pair = tuple[str, str]
# The notes that change what a decision means. Each is the name of the queue that it was made in.
CONFLICTS, UNLABELLED = "conflicts", "unlabelled"


@dataclass
class Verdicts:
    """Images are given by content."""

    classes: Sequence[str] = ()
    decisions: list[Decision] = field(default_factory=list)
    now_known_as: dict[str, str] = field(default_factory=dict)  # for judged files that were exported again
    copies: dict[str, list[str]] = field(default_factory=dict)  # each content's family of confirmed copies

    def shared_among(self, copies: Sequence[Pair]) -> "Verdicts":
        """These verdicts, holding also for each confirmed copy of a judged image, given as (copy, original)."""
        families: dict[str, list[str]] = {}
        for copy, original in copies:
            families[copy] = families.setdefault(original, [original])
            families[copy].append(copy)
        return Verdicts(self.classes, self.decisions, self.now_known_as, families)

    def applied_to(self, row: Row) -> Row:
        if not self.decisions or row.status not in ("kept", *AWAITING_LABELS):
            return row
        if row.content in self.excluded:
            return row.dropped("excluded", "excluded in review")
        decision = self._labels.get(row.content)
        # A label given for want of one must not overwrite the boxes that a copy has, or that its source gains.
        if decision and not (decision.note == UNLABELLED and row.status == "kept"):
            boxes = tuple(replace(box, label=self._class(box.label, row)) for box in decision.boxes)
            label = decision.label and self._class(decision.label, row)
            return replace(row, status="kept", reason=None, boxes=boxes, label=label)
        return row

    def keeper_of(self, content: str) -> str | None:
        """The image in whose favour a person dropped this one."""
        keeper = self._fates.get(content)
        while keeper and (better := self._fates.get(keeper)):
            keeper = better
        return keeper

    @cached_property
    def excluded(self) -> set[str]:
        return set(self._judged("exclude"))

    @cached_property
    def settled(self) -> set[str]:
        """Those that were in a cluster that a person judged."""
        return set(self._judged("duplicate", "distinct", "unrelated"))

    @cached_property
    def kept_apart(self) -> set[str]:
        """Those that a person chose to keep beside, or instead of, an image that turns out to be their copy."""
        return {
            content
            for decision in self._of("duplicate", "distinct", "unrelated")
            for content in self._contents(decision)
            if not self._fates[content] and len(set(self._family(content)) & set(self._contents(decision))) > 1
        }

    def seen_in(self, queue: str) -> set[str]:
        return {content for decision in self._of("keep") if decision.note == queue for content in self._all(decision)}

    @cached_property
    def relations(self) -> dict[Pair, Verdict]:
        """The last word on whether two images belong together."""
        relations: dict[Pair, Verdict] = {}
        for decision in self._of("duplicate", "distinct", "join", "unrelated", "cut"):
            first, *others = self._contents(decision)
            relations |= {(min(first, other), max(first, other)): decision.verdict for other in others}
        return relations

    @cached_property
    def _fates(self) -> dict[str, str | None]:
        """Each judged image's keeper, or None if it stays. A keeper is always newer than its copy, so none loop."""
        fates: dict[str, str | None] = {}
        for decision in self._of("duplicate", "distinct", "unrelated"):
            keeper, *others = contents = self._contents(decision)
            if decision.verdict == "duplicate":
                fates |= {copy: keeper for other in others for copy in self._family(other)}
                fates |= {copy: None for copy in self._family(keeper) if copy == keeper or copy not in others}
            else:
                fates |= {copy: None for content in contents for copy in self._family(content)}
        return fates

    @cached_property
    def _labels(self) -> dict[str, Decision]:
        return self._judged("labels")

    def _judged(self, *verdicts: Verdict) -> dict[str, Decision]:
        return {content: decision for decision in self._of(*verdicts) for content in self._all(decision)}

    def _of(self, *verdicts: Verdict) -> list[Decision]:
        return [decision for decision in self.decisions if decision.verdict in verdicts and decision.images]

    def _contents(self, decision: Decision) -> list[str]:
        return [self.now_known_as.get(trace.content, trace.content) for trace in decision.images]

    def _family(self, content: str) -> list[str]:
        return self.copies.get(content, [content])

    def _all(self, decision: Decision) -> list[str]:
        return [copy for content in self._contents(decision) for copy in self._family(content)]

    def _class(self, label: str, row: Row) -> str:
        for name in self.classes:
            if class_key(name) == class_key(label):
                return name
        raise InputError(
            f"data_manifests/decisions.jsonl labels {row.name} as {label!r}, which is no longer a class. "
            "Add the class again, or rename it in that file."
        )


def interpret(decisions: list[Decision], inventory: Inventory, classes: Sequence[str]) -> Verdicts:
    traces = {trace.content: trace for decision in decisions for trace in decision.images}
    found = successors([trace for content, trace in traces.items() if content not in inventory.scans], inventory)
    # An image that was judged under its own bytes was there all along, so it is no re-export.
    return Verdicts(classes, decisions, {old: new for old, new in found.items() if new not in traces})
