"""What the page is told, as plain values for JSON."""

from curate.review.cases import Case, Picture
from curate.review.queues.base import Queue
from curate.review.session import Session

View = dict[str, object]
CASES_AHEAD = 2  # whose images the page fetches early


def page_view(session: Session, queue: str, position: int, keeper: int = 0, message: str = "") -> View:
    cases = session.cases(queue)
    position %= len(cases) or 1
    return {
        "project": session.project.root.name,
        "queues": [_queue_view(session, each) for each in session.queues.values()],
        "queue": queue,
        "position": position,
        "case": _case_view(session.queues[queue], cases[position], keeper) if cases else None,
        "ahead": [[picture.index for picture in case.pictures] for case in cases[position + 1 :][:CASES_AHEAD]],
        "message": message,
    }


def _queue_view(session: Session, queue: Queue) -> View:
    cases = session.open.get(queue.name)
    return {
        "name": queue.name,
        "title": queue.title,
        "question": queue.question,
        "words": queue.words,
        "compares": queue.compares,
        "hasKeeper": queue.has_keeper,
        "open": None if cases is None else len(cases),
        "answered": session.answered(queue.name),
    }


def _case_view(queue: Queue, case: Case, keeper: int) -> View:
    keeper %= len(case.pictures)
    marked = zip(case.pictures, queue.proposal(case, keeper), strict=True)
    pictures = [_picture_view(picture) | mark._asdict() for picture, mark in marked]
    return {"id": case.id, "title": case.title, "keeper": keeper, "pictures": pictures}


def _picture_view(picture: Picture) -> View:
    row = picture.row
    return {
        "id": picture.index,
        "name": row.name,
        "width": row.width,
        "height": row.height,
        "sharpness": row.sharpness,
        "distance": picture.distance,
        "similarity": picture.similarity,
        "orientation": picture.orientation,
        "labels": picture.labels,
        "boxes": [{"label": box.label, "xyxy": box.xyxy} for box in picture.boxes],
        "note": picture.note,
    }
