"""`decisions.jsonl`: what people decided. Lines are only ever added, and their order does not matter."""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

import msgspec
from filelock import FileLock

from curate.boxes import Box
from curate.files import extended_log, read_log, write_atomically
from curate.project import Project
from curate.traces import Trace

FORMAT_VERSION = 1
Verdict = Literal[
    "duplicate",  # the first image stays, and the others are dropped as its copies
    "distinct",  # they look alike, and all stay
    "unrelated",  # the first only happens to look like the others: all stay, and looks do not link them
    "cut",  # the first is not of the others' scene, whatever their names, times or looks say
    "join",  # they show one scene
    "exclude",  # none of them is exported
    "keep",  # seen in the queue named by `note`, and left as they are
    "labels",  # each has these `boxes`, or this `label`
    "undo",  # revokes every decision whose id is `note`
]


class Decision(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    id: str = ""  # shared by the decisions of one action, which are undone together
    time: datetime = datetime.min.replace(tzinfo=UTC)
    verdict: Verdict
    note: str = ""
    label: str | None = None
    boxes: tuple[Box, ...] = ()
    images: tuple[Trace, ...] = ()

    @property
    def removed(self) -> tuple[Trace, ...]:
        """The images that it takes out of the dataset."""
        return {"exclude": self.images, "duplicate": self.images[1:]}.get(self.verdict, ())


def read_decisions(project: Project) -> list[Decision]:
    """The decisions in force, oldest first."""
    decisions = read_log(project.decisions, Decision, FORMAT_VERSION)
    revoked = {decision.note for decision in decisions if decision.verdict == "undo"}
    standing = {decision: None for decision in decisions if decision.verdict != "undo" and decision.id not in revoked}
    return sorted(standing, key=lambda decision: (decision.time.astimezone(UTC), decision.id))


def record(project: Project, decisions: Sequence[Decision]) -> str:
    """Put the decisions on disk as one action, all or none, and return its id."""
    action, now = uuid.uuid4().hex[:16], datetime.now(UTC)
    stamped = [
        msgspec.structs.replace(decision, id=action, time=now + timedelta(microseconds=position))
        for position, decision in enumerate(decisions)
    ]
    with FileLock(project.lock_file("decisions")):
        write_atomically(project.decisions, extended_log(project.decisions, stamped))
    return action


def undo(project: Project, action: str) -> None:
    record(project, [Decision(verdict="undo", note=action)])
