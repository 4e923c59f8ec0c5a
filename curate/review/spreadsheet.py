"""The queues as a CSV file with a row for each image, and the verdicts read back from it."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from curate.errors import InputError
from curate.files import as_text
from curate.review.cases import Answer, Case
from curate.review.session import Session
from curate.tables import read_table

ACCEPT = "accept"
COLUMNS = (
    *("id", "verdict", "proposal", "choices", "warning", "image", "labels"),
    *("size", "sharpness", "distance", "similarity", "note", "case"),
)


class Cell(NamedTuple):
    line: int
    verdict: str


def queue_rows(session: Session, case: Case) -> Iterator[tuple[object, ...]]:
    """An id starts with letters, so that no spreadsheet takes it for a number or a date."""
    queue = session.queues[case.queue]
    for number, (picture, mark) in enumerate(zip(case.pictures, queue.proposal(case), strict=True), 1):
        row = picture.row
        yield (
            *(f"{case.id}-{number}", "", mark.word, " / ".join(queue.words), mark.warning, row.name, picture.labels),
            *(f"{row.width} x {row.height}", row.sharpness, picture.distance, picture.similarity),
            *(picture.note, case.title),
        )


def read_answers(path: Path, session: Session) -> tuple[list[Answer], int]:
    """The answers to open cases, and how many of the cases that the file answers are no longer open."""
    filled = _filled_cells(path, session)
    queues = {case_id.partition("-")[0] for case_id in filled}
    cases = [case for queue in session.queues if queue in queues for case in session.cases(queue) if case.id in filled]
    return [_answer(case, filled[case.id], session, path) for case in cases], len(filled) - len(cases)


def _filled_cells(path: Path, session: Session) -> dict[str, dict[int, Cell]]:
    """By case, and by the picture's number in it."""
    filled: dict[str, dict[int, Cell]] = defaultdict(dict)
    for line, cells in read_table(as_text(path.read_bytes(), path), ("id", "verdict"), path):
        if not (verdict := cells["verdict"].casefold()):
            continue
        case_id, _, number = cells["id"].casefold().rpartition("-")
        if case_id.partition("-")[0] not in session.queues or not number.isdecimal():
            raise InputError(f"{path}, line {line}: {cells['id']!r} is no id. Leave that column as it was written.")
        earlier = filled[case_id].setdefault(int(number), Cell(line, verdict))
        if earlier.verdict != verdict:
            raise InputError(f"{path}, lines {earlier.line} and {line}: one image has two verdicts. Delete one.")
    return filled


def _answer(case: Case, cells: dict[int, Cell], session: Session, path: Path) -> Answer:
    queue, first_line = session.queues[case.queue], min(cell.line for cell in cells.values())
    if set(cells) != set(range(1, len(case.pictures) + 1)):
        raise InputError(
            f"{path}, line {first_line}: {case.id} has {len(case.pictures)} rows. Give each a verdict, or none."
        )
    words = []
    for number, mark in enumerate(queue.proposal(case), 1):
        choices = {word.casefold(): word for word in queue.words} | {ACCEPT: mark.word}
        line, verdict = cells[number]
        if verdict not in choices:
            raise InputError(f"{path}, line {line}: {verdict!r} is no verdict. Choose from: {', '.join(choices)}.")
        words.append(choices[verdict])
    answer = Answer(case, words)
    try:
        queue.decisions(answer)
    except InputError as error:
        raise InputError(f"{path}, line {first_line}: {error}") from error
    return answer
