"""What the page can do. Each step takes the page's query and returns what to show."""

from collections import Counter
from collections.abc import Callable

import msgspec

from curate.errors import InputError
from curate.phrases import counted, tally
from curate.review.cases import MOST_PICTURES, Answer, Offer
from curate.review.session import Session
from curate.review.views import View, page_view
from curate.sampling import evenly


class Query(msgspec.Struct, frozen=True):
    """Where the page is, and the arguments of whichever step it takes."""

    queue: str = ""
    position: int = 0
    keeper: int = 0
    case: str = ""
    words: list[str] = []
    offer: str = ""
    image: int = 0


def show(session: Session, query: Query) -> View:
    if not query.queue:
        quick = [name for name, queue in session.queues.items() if not queue.needs_groups]
        return page_view(session, next(filter(session.cases, quick), quick[0]), 0)
    return page_view(session, query.queue, query.position, query.keeper)


def answer(session: Session, query: Query) -> View:
    case = next((case for case in session.cases(query.queue) if case.id == query.case), None)
    if not case:
        raise InputError("That case has been settled meanwhile. Reload the page.")
    session.answer(tally(Counter(query.words)), [Answer(case, query.words)])
    return _saved(session, query)


def list_offers(session: Session, query: Query) -> View:
    return {"offers": list(_offers(session, query))}


def take_offer(session: Session, query: Query) -> View:
    # A title states its counts, so an offer that has changed since it was shown is not found.
    if not (offer := _offers(session, query).get(query.offer)):
        raise InputError("The queue has changed meanwhile. Reload the page.")
    session.answer(*offer)
    return _saved(session, query)


def show_group(session: Session, query: Query) -> View:
    members = session.group_of(query.image)
    sources = Counter(session.inventory.rows[index].source for index in members)
    return {
        "size": counted(len(members), "image"),
        "sources": ", ".join(f"{count:,} from {source}" for source, count in sources.items()),
        "sample": evenly(members, MOST_PICTURES),
    }


def exclude_group(session: Session, query: Query) -> View:
    session.exclude_group(query.image)
    return _saved(session, query)


def undo(session: Session, query: Query) -> View:
    action = session.undo()
    queue, position = query.queue, query.position
    if action.cases:
        queue, first = action.cases[0].queue, action.cases[0].id
        position = next((position for position, case in enumerate(session.cases(queue)) if case.id == first), 0)
    return page_view(session, queue, position, message=f"Undone: {action.title}")


STEPS: dict[str, Callable[[Session, Query], View]] = {
    step.__name__: step for step in (show, answer, list_offers, take_offer, show_group, exclude_group, undo)
}


def _saved(session: Session, query: Query) -> View:
    return page_view(session, query.queue, query.position, message=f"Saved: {session.actions[-1].title}")


def _offers(session: Session, query: Query) -> dict[str, Offer]:
    return {offer.title: offer for offer in session.queues[query.queue].offers(session.cases(query.queue))}
