"""`curate dedupe --review`, `--write-queue` and `--read-verdicts`"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import click

from curate.commands.dedupe import dedupe
from curate.errors import InputError
from curate.files import StrPath, write_atomically
from curate.phrases import counted
from curate.review.cases import by_queue
from curate.review.server import invite, serving
from curate.review.session import Session, open_session
from curate.review.spreadsheet import COLUMNS, queue_rows, read_answers
from curate.tables import write_table


@dataclass(frozen=True)
class ReviewSummary:
    answered: int  # cases
    removed: int  # images dropped or excluded
    open: dict[str, int]  # cases, in each queue that was searched
    skipped: int = 0  # cases of a CSV file that were no longer open

    @classmethod
    def of(cls, session: Session, skipped: int = 0) -> "ReviewSummary":
        return cls(
            answered=sum(map(session.answered, session.queues)),
            removed=len({content for action in session.actions for content in action.removed}),
            open={queue: len(cases) for queue, cases in session.open.items()},
            skipped=skipped,
        )

    def describe(self) -> Iterator[str]:
        yield f"Answered {counted(self.answered, 'case')}, and dropped or excluded {counted(self.removed, 'image')}."
        if self.skipped:
            yield f"Skipped {counted(self.skipped, 'case')}, answered or changed since the file was written."
        if waiting := by_queue(self.open):
            yield f"Cases still open: {waiting}. The split does not wait for them."
        yield "Next: curate split"


@dataclass(frozen=True)
class QueueSummary:
    path: Path
    cases: dict[str, int]

    def describe(self) -> Iterator[str]:
        if waiting := by_queue(self.cases):
            yield f"Wrote the open cases to {self.path}: {waiting}."
            yield f'Next: fill in its verdict column, then curate dedupe --read-verdicts "{self.path}"'
        else:
            yield f"Nothing awaits review, so {self.path} has only a header."
            yield "Next: curate split"


def serve_review(
    *,
    project: StrPath = ".",
    distance: int | None = None,
    port: int = 0,
    browser: bool = True,
    say: Callable[[str], None] = click.echo,
) -> ReviewSummary:
    """Serve the review page on loopback until Ctrl-C. `say` gets its address. Port 0 is any free one."""
    with _deduplicated(project, distance) as session:
        session.cases("duplicates")
        with serving(session, port) as address, suppress(KeyboardInterrupt):
            invite(address, browser, say)
            while True:
                time.sleep(60)  # unlike a wait for an event, Ctrl-C ends it on Windows too
        return ReviewSummary.of(session)


def write_queue(path: StrPath, *, project: StrPath = ".", distance: int | None = None) -> QueueSummary:
    """Write the open cases of every queue to a new CSV file, a row for each image, with a column for verdicts."""
    path = Path(path)
    if path.exists():
        raise InputError(f"{path} exists, and may hold verdicts. Delete it or choose another name.")
    if not path.absolute().parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist.")
    with _deduplicated(project, distance) as session:
        queues = {queue: session.cases(queue) for queue in session.queues}
        rows = [row for cases in queues.values() for case in cases for row in queue_rows(session, case)]
    write_atomically(path, write_table([COLUMNS, *rows]))
    return QueueSummary(path, {queue: len(cases) for queue, cases in queues.items()})


def read_verdicts(path: StrPath, *, project: StrPath = ".", distance: int | None = None) -> ReviewSummary:
    """Record the verdicts in a file from `write_queue`: all of them or, if one is wrong, none."""
    with _deduplicated(project, distance) as session:
        answers, skipped = read_answers(Path(path), session)
        if answers:
            session.answer(str(path), answers)
            session.cases("duplicates")  # settled labels may have released look-alikes, which the summary counts
        elif not skipped:
            raise InputError(f"{path} has no verdicts. Fill in its verdict column, and save it as CSV UTF-8.")
        return ReviewSummary.of(session, skipped)


@contextmanager
def _deduplicated(project: StrPath, distance: int | None) -> Iterator[Session]:
    dedupe(project=project, distance=distance)
    with open_session(project) as session:
        yield session
